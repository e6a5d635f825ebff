import pytest

from bridge.channels.diagnose import TEST_MESSAGE
from tests.e2e.homeassistant.hass import BROKER_PORT, URL, until
from tests.e2e.homeassistant.house import COMMAND, ENVIRONMENT
from tests.support.terminal import terminal
from tests.support.zigbee import LEAK, address, device

ZIGBEE = "guided"


def discover(bridge, name, identifier, topic):
    config = {
        "name": None,
        "unique_id": f"guided_{name}",
        "device_class": "moisture",
        "state_topic": topic,
        "value_template": "{{ 'ON' if value_json.water_leak else 'OFF' }}",
        "device": {"identifiers": [identifier], "name": name, "suggested_area": "Laundry"},
    }
    bridge.publish(topic, {"water_leak": False}, retain=True)
    bridge.publish(f"homeassistant/binary_sensor/guided/{name}/config", config, retain=True)


@pytest.fixture
def bridge(hass, bridges):
    """Removes its devices afterwards, since the tests share one Home Assistant."""
    yield bridges("heartbeat2mqtt")
    for name in ("Basin", "Tank"):
        hass.call("mqtt.publish", topic=f"homeassistant/binary_sensor/guided/{name}/config", payload="", retain=True)


def test_the_guided_set_up_gets_each_leak_of_either_source_to_the_phone_once(hass, bridge, phone):
    bridge.publish(f"{ZIGBEE}/bridge/devices", [device(21, "Basin", LEAK)], retain=True)
    discover(bridge, "Basin", f"zigbee2mqtt_{address(21)}", f"{ZIGBEE}/Basin")
    discover(bridge, "Tank", "tank", "tank/state")
    until(lambda: sum(each["name"] in ("Basin", "Tank") for each in hass.command("config/device_registry/list")) == 2)

    with terminal([*COMMAND, "init"], bridge.folder, ENVIRONMENT) as screen:
        screen.answer("Its address", f"127.0.0.1:{BROKER_PORT}")
        screen.answer("User name")
        screen.answer("Zigbee2MQTT's base topic", ZIGBEE)
        screen.answer("May the bridge set that")
        screen.answer("Home Assistant's address", URL)
        screen.answer("access token", hass.token)
        screen.answer("Temperatures in")
        screen.expect("1  The phones")
        screen.answer("Choose")
        assert phone.next_push()["message"] == TEST_MESSAGE
        screen.answer("Did it arrive?")
        screen.answer("Accept them all?")
        screen.answer("Send it now?")
        phone.tap(phone.card_with("This is a test alarm"), "Acknowledge")
        screen.expect("Acknowledged by Test")
        screen.answer("Repeat it as a drill")
        assert screen.finish() == 0
    assert hass.token.strip() not in screen.screen + (bridge.folder / "config.yaml").read_text()

    def listed():
        devices = bridge.request("device/list")["data"]["devices"]
        ours = [each for each in devices if each["area"] == "Laundry" and each["online"] and "leak" in each["checks"]]
        return [(each["name"], each["source"]) for each in ours]

    bridge.start()
    until(lambda: listed() == [("Basin", "zigbee2mqtt"), ("Tank", "homeassistant")])
    for name, topic in (("Basin", f"{ZIGBEE}/Basin"), ("Tank", "tank/state")):
        # Retained, as `keep_alarms` has it sent: at its first start, the bridge answers before it has subscribed.
        bridge.publish(topic, {"water_leak": True}, retain=True)
        phone.card_with(f"Water at {name}!")
    until(lambda: len(bridge.alerts("leak")) == 2)
    assert len(phone.alarms()) == 3
    assert bridge.request("job/get", id="drill")["status"] == "ok"
