"""The types of an entity of Home Assistant, from its domain and its device class."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from heartbeat.devices.conversion import is_convertible
from heartbeat.devices.device import Sensor
from heartbeat.devices.entities import Entity, Siblings
from heartbeat.values.reading import Reading
from heartbeat.values.types import DeviceType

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
    """Returns what the sensors of an entity read of its state."""
    if entity.startswith("climate.") and reading.data is not None:
        return (reading.attributes or {}).get("hvac_action") or reading.data
    if entity.startswith("person.") and "zone.home" in ((reading.attributes or {}).get("in_zones") or ()):
        return "home"  # The state names the smallest zone, which may lie within the home.
    return reading.data


def _guess(name: str, words: Mapping[DeviceType, str]) -> DeviceType | None:
    return next((kind for kind, pattern in words.items() if _has_word(name, pattern)), None)


def _has_word(name: str, words: str) -> bool:
    return bool(re.search(f"(^|_)({words})(_|$)", name))


_ARMED = ("armed_home", "armed_away", "armed_night", "armed_vacation", "armed_custom_bypass")
# Each entity of the domain gets a copy of these, with its id as the source.
_BY_DOMAIN: dict[str, list[Sensor]] = {
    "person": [Sensor("home", "", on=("home",))],
    "lock": [
        Sensor("unlocked", "", on=("unlocked", "unlocking", "locking", "open", "opening", "jammed"), off=("locked",)),
        Sensor("jammed", "", on=("jammed",)),
    ],
    "alarm_control_panel": [
        Sensor("armed", "", on=(*_ARMED, "pending", "triggered", "disarming"), off=("disarmed", "arming")),
        Sensor("triggered", "", on=("triggered",)),
    ],
    **{domain: [Sensor("problem", "", on=("error",))] for domain in ("vacuum", "lawn_mower")},
    **{domain: [Sensor("on", "", on=("on",), off=("off",))] for domain in ("light", "switch", "fan")},
    "update": [Sensor("update", "", on=("on",), off=("off",))],
}
DOMAINS = ("binary_sensor", "sensor", "cover", "climate", *_BY_DOMAIN, "event")

_OTHER_LOCK = re.compile(r"\b(child|cable|key|keypad|panel) ?lock\b")
_BELL = re.compile(r"\b(door ?bell|ding|visitor)( (button|pressed|ring))*$")
_MAINS = re.compile(r"\b(mains|grid|utility power|ac power)\b(?! (services|charg))")
_PANELS_WITH_MAINS = ("sia", "totalconnect")
_SUPPLY = re.compile(
    r"\b(ink|toner|marker|cartridge|drum|salt|filter|brush|tank|fuel|oil|pellets?|food|litter|detergent|rinse aid"
    r"|water level|lifespan)\b"
)
_NO_SUPPLY = re.compile(r"\b(used|usage|waste|septic|sump|dirty|full|output|setting|speed|target|load|position)\b")


def state_sensors(entity: Entity, siblings: Siblings) -> list[Sensor]:
    """Returns nothing for a setting, such as a plug's child lock or its indicator light."""
    if entity.domain not in _BY_DOMAIN:
        sensor = _doorbell(entity, siblings) or _mains(entity) or _flag(entity) or _supply(entity)
        return [sensor] if sensor else []
    if entity.domain != "update" and (entity.entry.get("entity_category") or entity.is_called(_OTHER_LOCK)):
        return []
    return [replace(each, source=entity.id, device_class=entity.domain) for each in _BY_DOMAIN[entity.domain]]


def _binary(kind: DeviceType, entity: Entity) -> Sensor:
    return Sensor(kind, entity.id, on=("on",), off=("off",), device_class=kind)


def _flag(entity: Entity) -> Sensor | None:
    kinds: dict[str, DeviceType] = {"problem": "problem", "update": "update"}
    is_flag = entity.domain == "binary_sensor" and entity.device_class in kinds
    return _binary(kinds[entity.device_class], entity) if is_flag else None


def _doorbell(entity: Entity, siblings: Siblings) -> Sensor | None:
    """Finds a bell. Some integrations show one ring both as an event and as a binary sensor."""
    if entity.domain == "event":
        return _binary("doorbell", entity) if entity.device_class == "doorbell" else None
    is_bell = entity.domain == "binary_sensor" and entity.device_class in ("", "occupancy", "sound")
    if is_bell and "doorbell" not in siblings.classes and entity.is_called(_BELL):
        return _binary("doorbell", entity)
    return None


def _mains(entity: Entity) -> Sensor | None:
    if (entity.integration, entity.key) == ("nut", "ups status"):
        return Sensor("mains", entity.id, on=("OL",), off=("OB",), device_class="mains")
    if entity.domain != "binary_sensor":
        return None
    is_named = entity.device_class in ("power", "plug") and entity.is_called(_MAINS)
    is_of_panel = entity.device_class == "power" and entity.integration in _PANELS_WITH_MAINS
    return _binary("mains", entity) if is_named or is_of_panel or entity.integration == "apcupsd" else None


def _supply(entity: Entity) -> Sensor | None:
    if entity.domain != "sensor" or entity.attributes.get("unit_of_measurement") != "%":
        return None
    is_named = not entity.device_class and entity.is_called(_SUPPLY) and not entity.is_called(_NO_SUPPLY)
    if is_named or entity.device_class == "moisture":
        return Sensor("supply", entity.id, unit="%", device_class=entity.device_class or "supply")
    return None
