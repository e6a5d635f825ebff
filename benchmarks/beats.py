"""What a beat asks of the model, which is a scripted server here."""

import json
import random

from benchmarks.figures import Figure
from benchmarks.rig import installation, start_watching
from benchmarks.week import prompt_tokens
from benchmarks.week_home import CHECKS, judge, readings
from tests.support.model import ScriptedModel

FIFTH_CHECK = """
    - name: Bedroom
      watch: {humidity: {topic: zigbee2mqtt/bedroom, field: humidity, tolerance: 10}}
      prompt: Is the bedroom too dry or too humid for good sleep?
"""


def measure(_):
    model, noise = ScriptedModel().start(), random.Random(1)
    model.always(judge)
    with installation() as home:
        start_watching(home, f"models: {json.dumps({'main': model.config()})}\n{CHECKS}{FIFTH_CHECK}")
        client = home.broker.client("heartbeat2mqtt/bridge/response/#", "heartbeat2mqtt/job/+/result")
        first, second = (_requests_of_a_beat(client, model, noise) for _ in range(2))
    model.stop()
    yield Figure("Model calls for a beat with five checks due", len(first))
    yield Figure("Prompt tokens for that beat", sum(map(prompt_tokens, first)))
    yield Figure("Model calls for the next, when only noise has come in", len(second), limit=0)


def _requests_of_a_beat(client, model, noise):
    before = len(model.requests)
    for name, payload in readings(0, noise).items():
        client.publish(f"/zigbee2mqtt/{name}", payload)
    client.wait("job/heartbeat/result", run_id=client.request("job/run", id="heartbeat")["data"]["run_id"])
    return model.requests[before:]
