"""A message past the limit ends up as something that the user sees."""

import json
from types import SimpleNamespace

import pytest

from bridge.mqtt.message import MAX_MESSAGE_BYTES
from bridge.mqtt.rejections import REMEMBER_SECONDS, Rejections
from bridge.util.problems import Problems
from tests.support.clock import FakeClock
from tests.support.zigbee import LEAK, device


@pytest.fixture(params=["3.1.1", "5"])
def mqtt(request, mosquitto, broker):
    broker.stop()
    broker.start(f"allow_anonymous true\nmax_packet_size {2 * MAX_MESSAGE_BYTES}")
    return f"mqtt: {{url: '{broker.url}', version: '{request.param}'}}\n"


async def test_a_list_of_devices_is_refused_as_a_problem_and_the_last_one_stays(home, broker, mqtt):
    await home.start(f"{mqtt}devices: {{zigbee2mqtt: zigbee2mqtt}}")
    await home.publish("zigbee2mqtt/bridge/devices", json.dumps([device(1, "old", LEAK)]))
    too_large = json.dumps([device(2, "new", LEAK)]).ljust(MAX_MESSAGE_BYTES + 1)
    broker.client("none").publish("/zigbee2mqtt/bridge/devices", too_large)
    await home.until(lambda: any(each.id.startswith("devices:") for each in home.core.problems))
    assert [each["name"] for each in (await home.ask("device/list"))["devices"]] == ["old"]


async def test_a_reading_makes_its_check_unknown_and_does_not_end_its_alert(home, broker, mqtt):
    await home.start(f"{mqtt}heartbeat: {{tasks: [{{name: leak, watch: {{wet: leak}}, when: wet == 1}}]}}")
    await home.publish("leak", "1")
    broker.client("none").publish("/leak", "0".ljust(MAX_MESSAGE_BYTES + 1))
    await home.publish("other", "")
    await home.core.broker.confirm_sight()
    assert f"sent {MAX_MESSAGE_BYTES + 1} bytes" in json.dumps(await home.ask("check/list"))
    assert [each["kind"] for each in home.notifications()] == ["alert"]


async def test_a_size_that_was_found_out_holds_for_an_hour_from_the_last_hang_up(monkeypatch):
    time, rejections = SimpleNamespace(monotonic=lambda: now), Rejections(Problems(FakeClock()))
    monkeypatch.setattr("bridge.mqtt.rejections.time", time)
    now, payload = 0, "x" * 3000
    rejections.note_hang_up("a", payload * 2)
    now = 100
    rejections.note_hang_up("a", payload)
    now = REMEMBER_SECONDS + 50
    assert rejections.fit("a", payload, None) is None
    now += 100
    assert rejections.fit("a", payload, None) == payload
