"""The types of an entity of Home Assistant, from its device class."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from heartbeat.devices.device import Sensor
from heartbeat.devices.entity_states import STATE_DOMAINS
from heartbeat.devices.units import is_convertible
from heartbeat.values.reading import Reading
from heartbeat.values.types import DeviceType

DOMAINS = ("binary_sensor", "sensor", "cover", "climate", *STATE_DOMAINS)
TYPE_ATTRIBUTES = ("device_class", "unit_of_measurement", "friendly_name", "battery_type", "battery_quantity")

_BINARY: dict[str, DeviceType] = {
    "moisture": "leak",
    "smoke": "smoke",
    "gas": "gas",
    "carbon_monoxide": "carbon_monoxide",
    "heat": "heat",
    "safety": "alarm",
    "battery": "battery_low",
    **dict.fromkeys(("motion", "occupancy"), "motion"),
    **dict.fromkeys(("opening", "door", "window", "garage_door"), "open"),
}
_NUMBERS: dict[str, DeviceType] = {
    "battery": "battery",
    "humidity": "humidity",
    "temperature": "temperature",
    "carbon_dioxide": "co2",
    "power": "power",
}
_CLASSES = (*_BINARY.items(), *_NUMBERS.items())
_COVERS = ("door", "garage", "gate", "window")
# What a thermostat is doing, or its mode if it does not say. `auto` and `heat_cool` tell neither.
_HEATING = ("heating", "preheating", "heat")
_NOT_HEATING = ("idle", "off", "cooling", "drying", "fan", "defrosting", "cool", "dry", "fan_only")
# For an entity without a device class: the words of its id that suggest a type.
_BINARY_WORDS: dict[DeviceType, str] = {
    "battery_low": "battery_low|low_battery",
    "leak": "leak|flood",
    "smoke": "smoke",
    "carbon_monoxide": "carbon_monoxide|co",
    "gas": "gas",
    "heat": "heat_alarm|heat_detector",
    "rain": "rain|raining",
    "motion": "motion|occupancy",
    "open": "door|window",
}
_NUMBER_WORDS: dict[DeviceType, str] = {
    "battery": "battery",
    "humidity": "humidity",
    "temperature": "temperature|temp",
    "co2": "co2",
    "power": "power",
}
_SETTING_WORDS = "setpoint|set_point|threshold|offset|calibration|target_temperature|limit"


def sensors_of_entity(entity: str, attributes: Mapping[str, Any]) -> tuple[Sensor, ...]:
    domain, _, name = entity.partition(".")
    device_class, unit = str(attributes.get("device_class") or ""), str(attributes.get("unit_of_measurement") or "")
    guessed = not device_class
    if domain == "cover" and device_class in _COVERS:
        return (Sensor("open", entity, on=("open", "opening", "closing"), off=("closed",), device_class=device_class),)
    if domain == "climate":
        return (Sensor("heating", entity, on=_HEATING, off=_NOT_HEATING),)
    if domain == "binary_sensor" and (kind := _guess(name, _BINARY_WORDS) if guessed else _BINARY.get(device_class)):
        return (Sensor(kind, entity, on=("on",), off=("off",), guessed=guessed, device_class=device_class),)
    if domain != "sensor" or _has_word(name, _SETTING_WORDS):
        return ()
    kind = _guess(name, _NUMBER_WORDS) if guessed else _NUMBERS.get(device_class)
    if kind is None or not is_convertible(kind, unit):
        return ()
    sensor = Sensor(kind, entity, unit=unit, guessed=guessed, device_class=device_class)
    return (sensor, replace(sensor, type="battery_low")) if kind == "battery" else (sensor,)


def class_of(kind: DeviceType) -> str:
    """Gives the device class that Home Assistant has for a type."""
    return "moisture" if kind == "rain" else next((c for c, each in _CLASSES if each == kind), kind)


def with_unit_of(sensor: Sensor, reading: Reading) -> Sensor:
    """Returns the sensor with the unit of this state, which can change along with the number."""
    unit = str((reading.attributes or {}).get("unit_of_measurement") or sensor.unit)
    if sensor.on or unit == sensor.unit:
        return sensor
    # No state is among the `on` or `off` of one whose unit is of no use, so its value is missing.
    return replace(sensor, unit=unit) if is_convertible(sensor.type, unit) else replace(sensor, on=("",), off=("",))


def sent_by(entity: str, reading: Reading) -> object:
    """What its sensors read."""
    if entity.startswith("climate.") and reading.data is not None:
        return (reading.attributes or {}).get("hvac_action") or reading.data
    if entity.startswith("person.") and "zone.home" in ((reading.attributes or {}).get("in_zones") or ()):
        return "home"  # The state names the smallest zone, which may lie within the home.
    return reading.data


def _guess(name: str, words: Mapping[DeviceType, str]) -> DeviceType | None:
    return next((kind for kind, pattern in words.items() if _has_word(name, pattern)), None)


def _has_word(name: str, words: str) -> bool:
    return bool(re.search(f"(^|_)({words})(_|$)", name))
