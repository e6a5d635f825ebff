"""The scripted model's part in turning a sentence into a rule."""

import json

from tests.support.model import say


def form(*states):
    """The state of each listed sensor in which to alert."""
    return say(json.dumps({"alert": [{"n": number, "is": state} for number, state in enumerate(states, start=1)]}))
