"""Finds the entities of a device that tell of one alarm or one battery."""

import re
from collections import Counter

from heartbeat.devices.device import Sensor
from heartbeat.devices.entities import Entity, Siblings
from heartbeat.values.types import ALARM_TYPES

COPYING_INTEGRATION = "battery_notes"
_JOINED_TYPES = (*ALARM_TYPES, "battery", "battery_low")
# These say what it senses. Any other word, such as a number or a room, says which of several it is.
_COMMON_WORDS = re.compile(
    r"alarm|detected|detector|sensor|state|status|active|location|provided|unknown|interconnected"
    r"|water|leak|flood|moisture|smoke|fire|gas|combustible|toxic|carbon|monoxide|co|heat|overheat"
    r"|battery|low|level|critical|alert|replace|charge|soon|now|is|plus"
)


def grouped(sensors: list[Sensor], siblings: Siblings) -> list[list[Sensor]]:
    """Gives a group for each value. Entities with the very same name are several of a kind, and stay apart."""
    entities = siblings.entities
    uses = Counter((sensor.type, bool(sensor.on), entities[sensor.source].name) for sensor in sensors)
    groups: dict[object, list[Sensor]] = {}
    for sensor in sorted(sensors, key=lambda sensor: entities[sensor.source].integration == COPYING_INTEGRATION):
        entity = entities[sensor.source]
        original = _original(sensor, groups) if entity.integration == COPYING_INTEGRATION else None
        if original:
            original.append(sensor)
        elif sensor.type in _JOINED_TYPES and uses[sensor.type, bool(sensor.on), entity.name] == 1:
            groups.setdefault((sensor.type, sensor.guessed, _which(entity, siblings)), []).append(sensor)
        else:
            groups[sensor] = [sensor]
    return list(groups.values())


def _original(copy: Sensor, groups: dict[object, list[Sensor]]) -> list[Sensor] | None:
    """A flag goes with a flag if there is one, and a level with a level."""
    alike = [group for group in groups.values() if group[0].type == copy.type and not group[0].guessed]
    return min(alike, key=lambda group: group[0].on != copy.on, default=None)


def _which(entity: Entity, siblings: Siblings) -> tuple[str, ...]:
    name = re.sub(r"alarm [12]$", "", entity.name) if entity.zigbee_property else entity.name  # a zone's two bits
    return tuple(word for word in siblings.own_words(name) if not _COMMON_WORDS.fullmatch(word))
