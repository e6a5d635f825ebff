from dataclasses import replace

import pytest

from heartbeat.devices.channels import channels_of, merged
from heartbeat.devices.device import Device
from heartbeat.devices.exposes import sensors_of
from heartbeat.devices.homeassistant import DeviceBuilder, Registries
from tests.support.values import Converting
from tests.support.zigbee import BATTERY, LEAK, address, binary, enum

UNITS = {"battery": "%", "temperature": "°C", "power": "W"}
DIAGNOSTIC = {"entity_category": "diagnostic"}


def entity(entity_id, device_class=None, name=None, platform="mqtt", **entry):
    attributes = {"device_class": device_class, "unit_of_measurement": UNITS.get(device_class)}
    entry |= {"id": f"id.{entity_id}", "entity_id": entity_id, "device_id": "d", "platform": platform}
    return entry | {"original_name": name}, attributes


def flag(device_class, name=None, platform="mqtt", **entry):
    return entity(f"binary_sensor.{(name or device_class).lower()}", device_class, name, platform, **entry)


def level(name="Battery", platform="mqtt", **entry):
    return entity(f"sensor.{name.lower()}", "battery", name, platform, **entry)


def announced(name, device_class):
    return entity(f"binary_sensor.renamed_{len(name)}", device_class, unique_id=f"{address(1)}_{name}_my_home")


def built(*entities, before=(), stateless=False, **device):
    entries = {entry["entity_id"]: entry for entry, _ in entities}
    attributes = {} if stateless else {entry["entity_id"]: each for entry, each in entities}
    registries = Registries({"d": {"id": "d", "name": "Fridge leak"} | device}, entries, {}, {})
    [found] = DeviceBuilder(registries, attributes, before, ()).devices()
    return found


def types(*entities, **device):
    return [kind for kind in built(*entities, **device).types if kind != "online"]


def read(device, *messages):
    converting = Converting()
    return [converting.read(device, message) for message in messages]


@pytest.mark.parametrize(
    ("entities", "meant"),
    [
        ([flag("moisture", "Rain State Piezo", "ecowitt")], ["rain"]),
        ([flag("moisture", "Regen", "matter", translation_key="rain")], ["rain"]),
        ([flag("moisture", "Sensor", "rachio")], ["rain"]),
        ([entity("binary_sensor.station_rain", "moisture")], ["rain"]),
        ([entity("binary_sensor.rain_barrel", "moisture")], ["leak"]),
        ([flag("moisture", "Leak under the rain")], ["leak"]),
        ([flag("moisture", "Hot water tank")], ["leak"]),
        ([flag("moisture", "Water", "homee", **DIAGNOSTIC)], ["leak"]),
        ([flag("moisture", "Soil")], []),
        ([flag("moisture", "Tank"), entity("vacuum.robot", disabled_by="user")], []),
        ([flag("moisture", "Water level dropped", "zwave_js")], ["alarm"]),
        ([flag("smoke", "Test Mode", "deconz", **DIAGNOSTIC)], []),
        ([flag("smoke", "Smoke test")], ["smoke"]),
        ([flag("gas", "Triggered", "simplisafe")], ["carbon_monoxide"]),
        ([flag("gas", "Carbon dioxide detected", "zwave_js")], ["alarm"]),
        ([flag("gas", "Gas and CO")], ["gas"]),
        ([flag("heat", "Heat alarm")], ["heat"]),
        ([flag("heat", "Overheat detected", **DIAGNOSTIC), flag("smoke")], ["heat", "smoke"]),
        ([flag("heat", "Underheat detected"), flag("smoke")], ["smoke"]),
        ([flag("heat", "Overheat detected", **DIAGNOSTIC)], []),
        ([flag("heat", "Flame", "opentherm_gw")], []),
        ([flag("heat", "Demand"), entity("water_heater.tank")], []),
        ([flag("heat", "Hot")], ["alarm"]),
        ([flag("safety", "Intrusion")], ["alarm"]),
        ([flag("safety", "Warning 1", "nina")], []),
        ([flag("safety", "Over-current detected", **DIAGNOSTIC)], []),
        ([flag("safety", "Safety", "tuya", unique_id="tuya.a1co_status")], ["carbon_monoxide"]),
        ([announced("rain_status", "moisture")], ["rain"]),
        ([entity("binary_sensor.a", unique_id=f"{address(1)}_alarm_1_zigbee2mqtt")], ["alarm"]),
        ([entity("sensor.a", "temperature", "Temperature", **DIAGNOSTIC)], []),
        ([entity("sensor.a", "temperature", "CPU temperature")], []),
        ([entity("sensor.a", "temperature", "Temperature")], ["temperature"]),
    ],
)
def test_a_class_is_read_in_the_light_of_its_integration_its_name_and_its_device(entities, meant):
    assert types(*entities) == meant


@pytest.mark.parametrize(
    ("entities", "by_hand"),
    [
        ([level()], True),
        ([level(**DIAGNOSTIC), entity("sensor.meter", "power")], True),
        ([level(), entity("device_tracker.client", platform="unifi")], True),
        ([level(), level("Battery+", "battery_notes")], True),
        ([level(platform="mobile_app", **DIAGNOSTIC)], False),
        ([level(platform="mobile_app"), flag("battery", "Battery low", "battery_notes")], False),
        ([level(platform="renault")], False),
        ([level(platform="nut")], False),
        ([level("State of charge")], False),
        ([level(), entity("sensor.charging", "power")], False),
        ([level(), entity("device_tracker.car"), entity("sensor.odometer", "distance")], False),
        ([level(**DIAGNOSTIC), entity("lawn_mower.robot")], False),
    ],
)
def test_only_a_battery_that_needs_a_hand_can_be_low(entities, by_hand):
    assert ("battery_low" in types(*entities), "battery" in types(*entities)) == (by_hand, True)


def test_a_copy_of_a_battery_is_the_same_battery_and_either_counts():
    copies = [level("Batterie+", "battery_notes"), flag("battery", "Schwach", "battery_notes")]
    device = built(level("Batterie"), flag("battery", "Leer"), *copies)
    assert device.channel_keys == ("d",)
    messages = [{"sensor.batterie": 90}, {"binary_sensor.schwach": "on"}, {"binary_sensor.leer": "off"}]
    assert [each["d:battery_low"] for each in read(device, *messages)] == [False, True, True]


def test_two_entities_of_one_alarm_are_one_value_also_in_a_home_that_knew_them_apart():
    entities = [flag("smoke", "Smoke"), flag("smoke", "Interconnected smoke alarm")]
    first, second = built(*entities).sensors
    before = replace(built(*entities), sensors=(replace(first, channel=first.registry_id), second))
    device = built(*entities, before=[before])
    messages = [{first.source: "on"}, {second.source: "off"}, {first.source: "off"}]
    assert read(device, *messages) == [{"d:smoke": True}, {"d:smoke": True}, {"d:smoke": False}]


@pytest.mark.parametrize("names", [("Leak 1", "Leak 2"), ("Sink leak", "Boiler leak"), ("Moisture", "Moisture")])
def test_several_probes_stay_apart_and_keep_their_keys(names):
    entities = [entity(f"binary_sensor.p{number}", "moisture", name) for number, name in enumerate(names)]
    before = built(entities[1])
    device = built(*entities, before=[before])
    assert [device.key_of(each) for each in device.sensors] == ["d/id.binary_sensor.p0", "d"]


def statuses(device):
    return [(each.source, each.off) for each in device.sensors if each.type == "online" and each.off]


@pytest.mark.parametrize("other", [flag("moisture"), entity("switch.pump")])
def test_the_status_of_a_node_says_whether_it_is_online_also_while_home_assistant_starts(other):
    entities = [entity("sensor.node", None, "Knotenstatus", "zwave_js", translation_key="node_status"), other]
    device = built(*entities)
    assert statuses(device) == [("sensor.node", ("dead",))]
    assert built(*entities, before=[device], stateless=True) == device


@pytest.mark.parametrize(
    ("link", "counts"),
    [
        (flag("connectivity", "Status", "esphome"), True),
        (flag("connectivity", "Fridge leak online"), True),
        (flag("connectivity", "Cloud", "shelly"), False),
        (flag("connectivity", "Mop attached"), False),
        (flag("connectivity", "Connection", translation_key="cloud_connection"), False),
        (flag("connectivity", "Status", "tessie"), False),
    ],
)
def test_only_the_link_of_the_device_itself_says_whether_it_is_online(link, counts):
    assert bool(statuses(built(link, flag("moisture")))) == counts
    assert not statuses(built(link))


def both(exposes, *entities, model=""):
    zigbee = Device(address(1), "d", "Sink", "my_home/", sensors_of(exposes, model))
    return merged(zigbee, built(*entities))


def test_a_contact_that_is_shown_as_moisture_is_wet_when_home_assistant_shows_it_so():
    device = both([binary("contact", False, True), BATTERY], announced("contact", "moisture"))
    assert device.types == ["battery", "battery_low", "leak", "online"]
    assert read(device, {"contact": False}, {"contact": True}) == [{"d:leak": True}, {"d:leak": False}]


def test_show_as_takes_both_properties_of_an_alarm_and_one_that_had_no_type():
    exposes = [binary("smoke"), enum("smoke_state", "alarm", "normal"), binary("io", "ON", "OFF")]
    device = both(exposes, announced("smoke", "heat"), announced("io", "gas"))
    assert read(device, {"smoke_state": "alarm", "io": "ON"}) == [{"d:heat": True, "d:gas": True}]


def test_show_as_does_not_take_the_key_of_another_sensor():
    device = both(
        [binary("contact", False, True), LEAK], announced("contact", "moisture"), announced("water_leak", "moisture")
    )
    assert {key: each["leak"].label for key, each in channels_of(device, "°C").items()} == {
        "d": "Sink",
        "d/contact": "Sink contact",
    }


def test_a_class_that_only_the_name_of_a_property_gave_changes_nothing():
    assert both([binary("smoke")], announced("smoke", "smoke"), model="Siren").guessed_types == ["smoke"]
    assert both([binary("alarm")], announced("alarm", None), model="Heat alarm").types == ["heat", "online"]
