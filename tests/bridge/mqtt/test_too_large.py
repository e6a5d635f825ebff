"""A message past the limit ends up as something that the user sees."""

import json

import pytest

from bridge.mqtt.message import MAX_MESSAGE_BYTES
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
