import pytest

from heartbeat.devices.device import Device
from heartbeat.devices.device_classes import sensors_of_entity
from heartbeat.devices.exposes import sensors_of
from heartbeat.values.payload import typed
from tests.support.values import Converting
from tests.support.zigbee import BATTERY, LEAK, TEMPERATURE, binary, enum, numeric


def values(exposes, *messages, unit="°C"):
    device, converting = Device("d", "d", "Device", "z/", sensors_of(exposes)), Converting(unit)
    return [converting.read(device, typed(message)) for message in messages]


@pytest.mark.parametrize(
    ("expose", "sent", "meant"),
    [
        (LEAK, True, {"d:leak": True}),
        (LEAK, "damp", {"d:leak": None}),
        (enum("water_warning", "none", "alarm"), "alarm", {}),
        (enum("valve", "normal", "water_shortage", "water_leakage"), "water_leakage", {"d:leak": True}),
        (enum("valve", "normal", "water_shortage", "water_leakage"), "water_shortage", {"d:leak": False}),
        (binary("rain"), True, {"d:rain": True}),
        (enum("rainwater", "none", "raining"), "raining", {"d:rain": True}),
        (enum("rain_sensor_status", "rain", "no_rain"), "no_rain", {"d:rain": False}),
        (binary("heat"), True, {"d:heat": True}),
        (binary("overheat"), True, {}),
        (binary("sos"), True, {"d:alarm": True}),
        (binary("alarm_1"), True, {"d:alarm": True}),
        (binary("alarm_1", description="Water shortage warning"), True, {}),
        (binary("alarm", access=3), True, {}),
        (binary("garage_door_contact"), True, {"d:open": False}),
        (binary("garage_door_contact", False, True), True, {"d:open": False}),
        (binary("contact_alarm_1"), False, {"d/contact_alarm_1:open": True}),
        (numeric("temperature", "°C", description="Temperature of the CPU"), 40, {}),
        (numeric("temperature", "°C", category="diagnostic"), 40, {}),
        (numeric("humidity", "%", description="Measured soil moisture"), 80, {}),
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


@pytest.mark.parametrize(
    ("model", "expose", "kind", "guessed"),
    [
        ("Smart heat alarm", binary("alarm"), "heat", False),
        ("Smoke sensor", binary("alarm_1"), "smoke", False),
        ("Water leakage alarm sensor", enum("alarm_status", "normal", "alarm"), "leak", False),
        ("Water leakage/lack alarm sensor", enum("alarm_status", "normal", "alarm"), "alarm", False),
        ("Automatically generated definition", binary("alarm_1"), "alarm", False),
        ("Door sensor", binary("alarm_1"), "open", True),
        ("Customizable siren", binary("smoke"), "smoke", True),
        ("Smoke detector with siren", binary("smoke"), "smoke", False),
        ("Arrival sensor", binary("presence"), "motion", True),
    ],
)
def test_the_description_of_a_model_tells_what_its_alarm_is_of(model, expose, kind, guessed):
    assert [(each.type, each.guessed) for each in sensors_of([expose], model)] == [(kind, guessed)]


def test_two_properties_of_one_alarm_make_one_value_and_either_counts():
    exposes = [enum("smoke_state", "alarm", "normal", "unknown"), binary("smoke")]
    messages = [
        ({"smoke": False}, False),
        ({"smoke": False, "smoke_state": "unknown"}, False),
        ({"smoke": True, "smoke_state": "normal"}, True),
        ({"smoke": False, "smoke_state": "alarm"}, True),
        ({"smoke": False}, True),
        ({"smoke_state": "unknown"}, None),
        ({"smoke_state": "normal"}, False),
    ]
    assert values(exposes, *(sent for sent, _ in messages)) == [{"d:smoke": meant} for _, meant in messages]


def test_the_two_bits_of_a_zone_are_one_value_under_the_key_of_the_first():
    exposes = [binary("gas_alarm_1"), binary("gas_alarm_2")]
    assert values(exposes, {"gas_alarm_1": False, "gas_alarm_2": True}) == [{"d/gas_alarm_1:gas": True}]


def test_numbered_inputs_stay_apart():
    exposes = [binary("input_1_leak_detect"), binary("input_2_leak_detect")]
    assert [each.channel for each in sensors_of(exposes)] == ["input_1_leak_detect", "input_2_leak_detect"]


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
