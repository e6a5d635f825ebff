import pytest

from heartbeat.devices.corrections import Correction, Misfit, corrected, meant_sources, sensors_after
from heartbeat.devices.device import Device, Sensor
from heartbeat.devices.exposes import sensors_of
from tests.support.values import Converting
from tests.support.zigbee import BATTERY, LEAK, TEMPERATURE, binary, enum

CONTACT = binary("contact", on=False, off=True)
SMOKE = [binary("smoke"), enum("smoke_state", "alarm", "normal")]


def zigbee(*exposes):
    return Device("0x1", "0x1", "Sink", "z/", sensors_of(list(exposes)))


def read(device, sent, **corrections):
    return Converting().read(corrected(device, {"0x1": corrections}), sent)


def test_what_was_true_stays_true_unless_the_values_are_given():
    assert read(zigbee(CONTACT), {"contact": False}, contact=Correction("leak")) == {"0x1:leak": True}
    probes = Correction("leak", on=(True,), off=(False,))
    assert read(zigbee(CONTACT), {"contact": False}, contact=probes) == {"0x1:leak": False}


def test_a_corrected_sensor_takes_no_key_from_another_and_two_of_one_alarm_stay_one():
    sent = {"contact": False, "water_leak": False}
    assert read(zigbee(CONTACT, LEAK), sent, contact=Correction("leak")) == {
        "0x1:leak": False,
        "0x1/contact:leak": True,
    }
    heat = Correction("heat")
    assert read(zigbee(*SMOKE), {"smoke": False, "smoke_state": "alarm"}, smoke=heat, smoke_state=heat) == {
        "0x1:heat": True
    }


def test_an_ignored_property_no_longer_counts_though_it_was_true():
    device = zigbee(*SMOKE)
    converting = Converting()
    converting.read(device, {"smoke": False, "smoke_state": "alarm"})
    device = corrected(device, {"sink": {"smoke_state": Correction(None)}})
    assert converting.read(device, {"smoke": False}) == {"0x1:smoke": False}


def test_a_property_without_a_type_gets_one_with_its_values_or_its_unit():
    corrections = {"input": Correction("leak", ("ON",), ("OFF",)), "chip": Correction("temperature", unit="°F")}
    assert read(zigbee(), {"input": "ON", "chip": 50}, **corrections) == {"0x1:leak": True, "0x1:temperature": 10}


def test_an_id_wins_over_a_name_and_a_correction_that_does_not_fit_changes_nothing():
    corrections = {
        "0X1": {"contact": Correction("leak"), "battery": Correction("gas")},
        "Sink": {"contact": Correction(None)},
    }
    assert corrected(zigbee(CONTACT, BATTERY), corrections).types == ["battery", "battery_low", "leak", "online"]


def test_an_entity_is_found_after_a_renaming_and_its_device_is_still_seen_when_it_is_ignored():
    sensor = Sensor("leak", "binary_sensor.new", on=("on",), off=("off",), registry_id="r1")
    device = Device("d", "d", "Sink", "homeassistant", (sensor,))
    after = corrected(device, {"d": {"binary_sensor.old": Correction(None, registry_id="r1")}})
    assert [(each.type, each.source) for each in after.sensors] == [("online", "binary_sensor.new")]


@pytest.mark.parametrize(
    ("exposes", "kind", "meant"),
    [
        ([CONTACT, binary("battery_low"), TEMPERATURE], "leak", ["contact"]),
        ([*SMOKE, BATTERY], "heat", ["smoke", "smoke_state"]),
        ([LEAK, BATTERY], None, ["water_leak"]),
        ([BATTERY, binary("battery_low")], None, ["battery", "battery_low"]),
        ([CONTACT, binary("flood")], "leak", ["flood"]),
    ],
)
def test_the_sensor_need_not_be_named_if_only_one_can_be_meant(exposes, kind, meant):
    assert meant_sources(zigbee(*exposes), kind) == meant


@pytest.mark.parametrize(
    ("exposes", "kind", "error"),
    [
        ([CONTACT, LEAK], "gas", r"several sensors; name one. Its sensors are contact \(open\), water_leak \(leak\)"),
        ([LEAK, TEMPERATURE], None, "several sensors"),
        ([binary("battery_low")], "leak", "no sensor that can have the type leak"),
    ],
)
def test_else_the_error_lists_the_sensors(exposes, kind, error):
    with pytest.raises(Misfit, match=error):
        meant_sources(zigbee(*exposes), kind)


@pytest.mark.parametrize(
    ("source", "correction", "error"),
    [
        ("contakt", Correction("leak"), "no sensor 'contakt'. Its sensors are contact"),
        ("contact", Correction("power"), "is true or false"),
        ("contact", Correction("leak", ("ON",), ("OFF",)), "never sends ON, OFF; it sends false, true"),
        ("temperature", Correction("leak"), "is a number in °C"),
        ("other", Correction("power", unit="°C"), "is a number in °C"),
    ],
)
def test_a_correction_that_cannot_work_says_why(source, correction, error):
    with pytest.raises(Misfit, match=error):
        sensors_after(zigbee(CONTACT, TEMPERATURE), source, correction)
