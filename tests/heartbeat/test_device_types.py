import pytest

from heartbeat.devices.conversion import read_values
from heartbeat.devices.device import Device
from heartbeat.devices.device_classes import sensors_of_entity
from heartbeat.devices.exposes import sensors_of
from heartbeat.values.payload import typed
from tests.support.zigbee import BATTERY, LEAK, TEMPERATURE, binary, enum, numeric


def values(exposes, *messages, unit="°C"):
    device, batteries, found = Device("d", "d", "Device", "z/", sensors_of(exposes)), {}, []
    for message in messages:
        read, batteries = read_values(device, typed(message), batteries, unit)
        found.append({f"{key}:{kind}": value for key, each in read.items() for kind, value in each.items()})
    return found


@pytest.mark.parametrize(
    ("expose", "sent", "meant"),
    [
        (LEAK, True, {"d:leak": True}),
        (LEAK, "damp", {"d:leak": None}),
        (enum("water_warning", "none", "alarm"), "alarm", {"d:leak": True}),
        (enum("water_warning", "none", "alarm"), "none", {"d:leak": False}),
        (binary("input_1_leak_detect", "Leak", "Dry"), "Dry", {"d:leak": False}),
        (binary("carbon_monoxide", "ON", "OFF"), "ON", {"d:carbon_monoxide": True}),
        (enum("smoke_state", "alarm", "normal", "unknown"), "unknown", {"d:smoke": None}),
        (binary("contact", False, True), False, {"d:open": True}),
        (binary("contact", True, False), True, {"d:open": False}),
        (binary("window", "CLOSE", "OPEN"), "OPEN", {"d:open": True}),
        (enum("battery_state", "low", "medium", "high"), "medium", {"d:battery_low": False}),
        (numeric("power", "kW"), 1.5, {"d:power": 1500}),
        (numeric("temperature", "°F"), 50, {"d:temperature": 10}),
        (numeric("gas", "m³"), 5, {}),
        (numeric("temperature", "°C", access=7), 21, {}),
        (binary("water_leak", category="config"), True, {}),
        (numeric("device_temperature", "°C"), 40, {}),
    ],
)
def test_an_expose_is_read_by_its_own_values_and_unit(expose, sent, meant):
    assert values([expose], {expose["property"]: sent}) == [meant]


def test_temperatures_come_in_the_unit_of_the_home():
    assert values([TEMPERATURE], {"temperature": -18}, unit="°F") == [{"d:temperature": -0.4}]


def test_each_channel_has_a_value_of_its_own():
    exposes = [LEAK | {"property": f"water_leak_{wire}", "endpoint": wire} for wire in ("a", "b")]
    assert values(exposes, {"water_leak_a": False, "water_leak_b": True}) == [
        {"d/water_leak_a:leak": False, "d/water_leak_b:leak": True}
    ]


def test_a_low_battery_stays_low_until_it_is_above_40_and_its_flag_is_down():
    messages = [{"battery": level} for level in (30, 14, 30, 40, 41)]
    messages += [{"battery_low": True}, {"battery": 100}, {"battery_low": False}]
    found = [each["d:battery_low"] for each in values([BATTERY, binary("battery_low")], *messages)]
    assert found == [False, True, True, True, False, True, True, False]


@pytest.mark.parametrize(
    ("entity", "attributes", "types"),
    [
        ("binary_sensor.sink", {"device_class": "moisture"}, [("leak", False)]),
        ("binary_sensor.sink_leak", {}, [("leak", True)]),
        ("sensor.soil", {"device_class": "moisture", "unit_of_measurement": "%"}, []),
        ("sensor.meter", {"device_class": "gas", "unit_of_measurement": "m³"}, []),
        ("sensor.valve_setpoint", {"device_class": "temperature", "unit_of_measurement": "°C"}, []),
        ("number.warm", {"device_class": "temperature", "unit_of_measurement": "°C"}, []),
        ("cover.garage", {"device_class": "garage"}, [("open", False)]),
    ],
)
def test_an_entity_has_the_type_of_its_device_class_or_a_guess(entity, attributes, types):
    assert [(each.type, each.guessed) for each in sensors_of_entity(entity, attributes)] == types
