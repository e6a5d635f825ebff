"""What Home Assistant says of an entity, and of the others of its device."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from heartbeat.devices.device import Sensor
from heartbeat.values.types import ALARM_TYPES

_ZIGBEE2MQTT_ID = re.compile(r"0x[0-9a-f]{16}_(.+?)_(zigbee2mqtt.*|[^_]+)")
_SIDE_CAMERA = re.compile(r"\b(last|recording|package)\b")
COPYING_INTEGRATION = "battery_notes"
_JOINED_TYPES = (*ALARM_TYPES, "battery", "battery_low")
# These say what it senses. Any other word, such as a number or a room, says which of several it is.
_COMMON_WORDS = re.compile(
    r"alarm|detected|detector|sensor|state|status|active|location|provided|unknown|interconnected"
    r"|water|leak|flood|moisture|smoke|fire|gas|combustible|toxic|carbon|monoxide|co|heat|overheat"
    r"|battery|low|level|critical|alert|replace|charge|soon|now|is|plus"
)


def words_of(text: object) -> str:
    return " ".join(re.findall(r"[^\W_]+", str(text or "").casefold()))


def property_in(unique_id: str, base_topic: str = "") -> str:
    """Returns the property in a unique id that Zigbee2MQTT made of an address, a property and its base topic."""
    found = _ZIGBEE2MQTT_ID.fullmatch(unique_id)
    if found and base_topic and unique_id.endswith(f"_{base_topic}"):
        return unique_id.partition("_")[2].removesuffix(f"_{base_topic}")
    return found[1] if found else ""


@dataclass(frozen=True)
class Entity:
    id: str
    entry: Mapping[str, Any]
    """In the registry. It is empty for an entity that has none."""
    attributes: Mapping[str, Any]

    @property
    def domain(self) -> str:
        return self.id.partition(".")[0]

    @property
    def integration(self) -> str:
        return str(self.entry.get("platform") or "")

    @property
    def device_class(self) -> str:
        return str(self.attributes.get("device_class") or "")

    @property
    def is_diagnostic(self) -> bool:
        return self.entry.get("entity_category") == "diagnostic"

    @property
    def unique_id(self) -> str:
        return str(self.entry.get("unique_id") or "")

    @cached_property
    def zigbee_property(self) -> str:
        """Empty unless Zigbee2MQTT announced it."""
        return property_in(self.unique_id)

    @cached_property
    def name(self) -> str:
        """The words that its integration calls it by. The owner's name says where it is rather than what it is."""
        given = self.zigbee_property or self.entry.get("original_name") or self.entry.get("translation_key")
        return words_of(given or self.id.partition(".")[2])

    @cached_property
    def key(self) -> str:
        """Like its name, but the same in every language where the integration allows."""
        return words_of(self.entry.get("translation_key")) or self.name

    def is_called(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(self.key) or pattern.search(self.name))


@dataclass(frozen=True)
class Siblings:
    """All entities of one device, with those that are disabled."""

    entities: Mapping[str, Entity]
    device_name: str
    model: str

    @cached_property
    def domains(self) -> set[str]:
        return {entity.domain for entity in self.entities.values()}

    @cached_property
    def classes(self) -> set[str]:
        return {entity.device_class for entity in self.entities.values()}

    @cached_property
    def battery_type(self) -> str:
        """Battery Notes and some integrations give it as an attribute."""
        for attributes in (entity.attributes for entity in self.entities.values()):
            if (kind := attributes.get("battery_type")) and isinstance(kind, str):
                quantity = attributes.get("battery_quantity")
                return f"{quantity}x {kind}" if isinstance(quantity, int) and quantity > 1 else kind
        return ""

    @cached_property
    def camera(self) -> str:
        """Prefers the live picture of the visitor to a recording, or to a second lens for parcels."""
        cameras = [each for each in self.entities.values() if each.domain == "camera"]
        enabled = [(each.is_called(_SIDE_CAMERA), each.id) for each in cameras if not each.entry.get("disabled_by")]
        return min(enabled)[1] if enabled else ""

    def own_words(self, name: str) -> list[str]:
        """Takes the device's name from the front of an entity's."""
        return f"{name} ".removeprefix(f"{words_of(self.device_name)} ").split()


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
    """Finds the group that a copy repeats. A flag goes with a flag if there is one, and a level with a level."""
    alike = [group for group in groups.values() if group[0].type == copy.type and not group[0].guessed]
    return min(alike, key=lambda group: group[0].on != copy.on, default=None)


def _which(entity: Entity, siblings: Siblings) -> tuple[str, ...]:
    name = re.sub(r"alarm [12]$", "", entity.name) if entity.zigbee_property else entity.name  # a zone's two bits
    return tuple(word for word in siblings.own_words(name) if not _COMMON_WORDS.fullmatch(word))
