from tests.e2e.homeassistant.hass import rig, until
from tests.support.zigbee import LEAK, address, device

LEAKS = {"name": "Leak", "watch": {"all": {"type": "leak"}}, "for_each": "all", "when": "value"}
DEAD = {"name": "Dead", "watch": {"all": "binary_sensor.*"}, "for_each": "all", "when": "value is undefined"}


def discover(bridge, name, identifier):
    config = {
        "name": None,
        "unique_id": f"{bridge.base_topic}_{name}",
        "device_class": "moisture",
        "state_topic": f"sensors/{bridge.base_topic}/{name}",
        "payload_on": 1,
        "payload_off": 0,
        "device": {"identifiers": [identifier], "name": name, "suggested_area": "Cellar"},
    }
    bridge.publish(config["state_topic"], 0)
    bridge.publish(f"homeassistant/binary_sensor/{bridge.base_topic}/{name}/config", config, retain=True)


def test_devices_of_both_sources_count_once_and_outlast_a_restart_of_home_assistant(hass, bridge):
    zigbee = f"sensors/{bridge.base_topic}z"
    discover(bridge, "Boiler", "boiler")
    bridge.publish(f"{zigbee}/bridge/devices", [device(7, "Sink", LEAK)])
    bridge.publish(f"{zigbee}/Sink", {"water_leak": False})
    leaks = LEAKS | {"message": "{{ label }} in {{ area }}"}
    dead = DEAD | {"watch": {"all": "binary_sensor.*boiler"}}
    own = DEAD | {"name": "Own", "watch": {"all": "binary_sensor.*_connection"}, "deliver": "none"}
    bridge.start(devices={"zigbee2mqtt": zigbee, "homeassistant": True}, heartbeat={"tasks": [leaks, dead, own]})
    discover(bridge, "Sink", f"zigbee2mqtt_{address(7)}")

    def listed():
        devices = bridge.request("device/list")["data"]["devices"]
        return [(each["name"], each["source"], each["area"]) for each in devices if "leak" in each["types"]]

    until(lambda: listed() == [("Boiler", "homeassistant", "Cellar"), ("Sink", "zigbee2mqtt", "Cellar")])
    bridge.shows("binary_sensor.check_leak_problem", "off")
    bridge.shows("binary_sensor.check_dead_problem", "off")
    connections = [each for each in hass.command("get_states") if each["entity_id"].endswith("_connection")]
    assert bridge.said("check/own/state")[-1]["members"] == len(connections) - 1

    rig("stop-hass")
    rig("start-hass")
    until(lambda: bridge.said("check/leak/state")[-1]["status"] == "ok")
    bridge.publish(f"sensors/{bridge.base_topic}/Boiler", 1)
    until(lambda: bridge.said("notify/default"))
    assert [each["message"] for each in bridge.said("notify/default")] == ["Boiler in Cellar"]

    boiler = next(each for each in hass.command("config/device_registry/list") if each["name"] == "Boiler")
    hass.command("config/device_registry/update", device_id=boiler["id"], name_by_user="Heater")
    until(lambda: listed()[0][0] == "Heater")
    assert [alert["key"] for alert in bridge.alerts("leak")] == [boiler["id"]]
    hass.command("config/device_registry/update", device_id=boiler["id"], disabled_by="user")
    until(lambda: not bridge.alerts("leak"))
