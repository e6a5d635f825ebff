from tests.e2e.homeassistant.hass import rig, until
from tests.support.zigbee import LEAK, address, binary, device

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


def test_show_as_wins_over_the_gateway_and_the_registry_tells_what_a_class_does_not(hass, bridge):
    zigbee, home = f"sensors/{bridge.base_topic}z", f"{bridge.base_topic}_station"

    def announce(domain, name, identifier, **config):
        topic = f"homeassistant/{domain}/{bridge.base_topic}/{name.replace(' ', '_')}/config"
        defaults = {"name": name, "unique_id": f"{home}_{name}", "state_topic": f"sensors/{home}/{name}"}
        about = {"identifiers": [identifier], "name": "Station" if identifier == home else "Drain"}
        bridge.publish(topic, defaults | config | {"device": about}, retain=True)

    def types():
        devices = bridge.request("device/list")["data"]["devices"]
        return [each["types"] for each in devices if each["name"] in ("Drain", "Station")]

    unique_id = f"{address(8)}_contact_{zigbee}"
    announce("binary_sensor", "Door", f"zigbee2mqtt_{address(8)}", unique_id=unique_id, device_class="door")
    announce("binary_sensor", "Rain state", home, device_class="moisture")
    chip = {"device_class": "temperature", "unit_of_measurement": "°C", "entity_category": "diagnostic"}
    announce("sensor", "Warmth", home, **chip)
    bridge.publish(f"{zigbee}/bridge/devices", [device(8, "Drain", binary("contact", on=False, off=True))])
    leaks = LEAKS | {"watch": {"all": {"type": "leak"}}, "message": "Water at {{ label }}"}
    bridge.start(devices={"zigbee2mqtt": zigbee, "homeassistant": True}, heartbeat={"tasks": [leaks]})
    until(lambda: types() == [["online", "open"], ["online", "rain"]])

    [entry] = [each for each in hass.command("config/entity_registry/list") if each["unique_id"] == unique_id]
    hass.command("config/entity_registry/update", entity_id=entry["entity_id"], device_class="moisture")
    until(lambda: types()[0] == ["leak", "online"])
    bridge.publish(f"{zigbee}/Drain", {"contact": False})
    until(lambda: "Water at Drain" in [each["message"] for each in bridge.said("notify/default")])
