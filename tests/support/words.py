"""The scripted model's part in turning a sentence into a rule."""

from tests.support.model import call


def form(*states):
    """The state of each listed sensor in which to alert."""
    return call("rule", alert=[{"n": number, "is": state} for number, state in enumerate(states, start=1)])
