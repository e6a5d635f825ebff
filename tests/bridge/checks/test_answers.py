"""Answers on the whole bridge: who gave them, and what a restart leaves of them."""

import json

import pytest

from bridge.homeassistant.devices import CONTROL_TOPIC, DiscoveryDevices
from tests.support.model import call

LEAK = """
heartbeat:
  tasks:
    - {name: leak, watch: {wet: z/leak}, when: wet > 0, priority: urgent, clear_for: 5m}
"""
ENTITIES = DiscoveryDevices("heartbeat2mqtt", "homeassistant").check("leak", "Leak")["components"]


@pytest.fixture
async def wet(home):
    await home.start(LEAK)
    await home.publish("z/leak", 1)


def kinds(home):
    return [each["kind"] for each in home.notifications(check="leak")]


@pytest.mark.parametrize(
    ("topic", "payload", "event", "by"),
    [
        ("check/leak/set", "ack", "acknowledged", "MQTT"),
        ("check/leak/set", "Snooze 1h by Ann", "snoozed", "Ann"),
        ("bridge/request/check/ack", {"id": "leak"}, "acknowledged", "MQTT"),
        ("check/leak/set", ENTITIES["acknowledge"]["payload_press"], "acknowledged", "Home Assistant"),
        ("check/leak/set", ENTITIES["snooze"]["payload_press"], "snoozed", "Home Assistant"),
        ("check/leak/set", ENTITIES["active"]["payload_off"], "paused", "Home Assistant"),
        (CONTROL_TOPIC, "ack", "acknowledged", "Home Assistant"),
    ],
)
async def test_the_history_says_who_answered(home, wet, topic, payload, event, by):
    state = home.features.checks.registry.states["leak"]
    await home.publish(f"heartbeat2mqtt/{topic}", payload)
    await home.until(lambda: home.features.checks.registry.states["leak"] is not state)
    newest = (await home.ask("alert/history"))["events"][0]
    assert (newest["event"], newest["by"]) == (event, by)


@pytest.mark.parametrize(
    ("verb", "body", "field"), [("ack", {}, "acknowledged"), ("snooze", {"for": "1h"}, "snoozed_until")]
)
async def test_an_answer_is_taken_back_on_the_topic(home, wet, verb, body, field):
    assert (await home.ask(f"check/{verb}", id="leak", **body))["alerts"][0][field]
    await home.publish("heartbeat2mqtt/check/leak/set", f"un{verb}")
    await home.until(lambda: not home.features.checks.state_of("leak")["alerts"][0][field])


async def test_an_acknowledgement_lapses_across_a_restart(home, wet):
    await home.ask("check/ack", id="leak")
    await home.publish("z/leak", 0)
    await home.advance("4m")
    await home.publish("z/leak", 1)
    await home.advance("3m")
    await home.restart()
    await home.publish("z/leak", 1)
    await home.advance("1m")
    assert kinds(home) == ["alert"]
    await home.advance("2m")
    assert kinds(home) == ["alert", "reminder"]


async def test_restarts_do_not_put_off_the_word_of_a_pause(home, wet):
    state = await home.ask("check/pause", id="leak")
    assert (state["status"], state["message"].splitlines()[0]) == ("unknown", "It is paused.")
    for _ in range(3):
        await home.restart(down_for="13h")
        await home.advance("2s")
    assert [each["message"] for each in home.notifications(check="leak")][1:] == [
        "leak is paused, so it would not alert you."
    ]


async def test_a_secret_in_an_alerts_key_is_in_no_field_of_its_notification(home, model):
    home.write("secrets.yaml", "token: hunter2-token")
    verdict = {"check": "log", "status": "alert", "message": "Odd login", "key": "hunter2-token"}
    model.always(lambda _: call("report", checks=[verdict]))
    await home.start(
        f"models: {json.dumps({'main': model.config()})}\ndream: {{enabled: false}}\n"
        "jobs: {a: {schedule: manual, message: !secret token}}\nheartbeat: {tasks: [{name: log, prompt: Odd}]}"
    )
    await home.advance("30m")
    assert [each["tag"] for each in home.notifications()] == ["check.log.[secret]"]
    assert "hunter2" not in str(home.posted)
