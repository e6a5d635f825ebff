"""The types that say what a thing is doing, such as a lock, a lamp or a person, from Home Assistant's entities."""

import re
from typing import NamedTuple

from heartbeat.devices.device import Sensor
from heartbeat.devices.entities import Entity, Siblings
from heartbeat.values.types import DeviceType


class _Meaning(NamedTuple):
    type: DeviceType
    on: tuple[str, ...] = ("on",)
    off: tuple[str, ...] = ()
    """Without any, every other state means false."""


_ARMED = ("armed_home", "armed_away", "armed_night", "armed_vacation", "armed_custom_bypass")
_BY_DOMAIN: dict[str, list[_Meaning]] = {
    "person": [_Meaning("home", ("home",))],
    "lock": [
        _Meaning("unlocked", ("unlocked", "unlocking", "locking", "open", "opening", "jammed"), ("locked",)),
        _Meaning("jammed", ("jammed",)),
    ],
    "alarm_control_panel": [
        _Meaning("armed", (*_ARMED, "pending", "triggered", "disarming"), ("disarmed", "arming")),
        _Meaning("triggered", ("triggered",)),
    ],
    **{domain: [_Meaning("problem", ("error",))] for domain in ("vacuum", "lawn_mower")},
    **{domain: [_Meaning("on", off=("off",))] for domain in ("light", "switch", "fan")},
    "update": [_Meaning("update", off=("off",))],
}
STATE_DOMAINS = (*_BY_DOMAIN, "event")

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
    meanings = _BY_DOMAIN[entity.domain]
    return [Sensor(kind, entity.id, on=on, off=off, device_class=entity.domain) for kind, on, off in meanings]


def _binary(kind: DeviceType, entity: Entity) -> Sensor:
    return Sensor(kind, entity.id, on=("on",), off=("off",), device_class=kind)


def _flag(entity: Entity) -> Sensor | None:
    kinds: dict[str, DeviceType] = {"problem": "problem", "update": "update"}
    is_flag = entity.domain == "binary_sensor" and entity.device_class in kinds
    return _binary(kinds[entity.device_class], entity) if is_flag else None


def _doorbell(entity: Entity, siblings: Siblings) -> Sensor | None:
    """Some integrations show one ring both as an event and as a binary sensor."""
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
