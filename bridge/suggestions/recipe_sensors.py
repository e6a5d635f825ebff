"""Turns the devices, entities or topic that the owner names in a recipe into a watch."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bridge.config import rules
from bridge.config.sections import MAX_ITEMS, list_of
from bridge.config.watches import WATCH
from cron.text import did_you_mean
from heartbeat.devices.conversion import TemperatureUnit
from heartbeat.kinds.device import DeviceWatch
from heartbeat.kinds.entity import is_entity_pattern
from heartbeat.suggestions.purposes import Use, uses_of
from heartbeat.values.types import TYPES, DeviceChannel, DeviceType, TypedValue

_MAX_NAME_LENGTH = 120
# The state of such an entity is the value itself. That of a person or a lock is a word, which any rule takes for true.
_PLAIN_DOMAINS = (
    "binary_sensor",
    "sensor",
    "input_boolean",
    "input_number",
    "number",
    "switch",
    "light",
    "fan",
    "event",
)
_FORMS = "give a device's name, an entity id or a topic"


@dataclass(frozen=True, slots=True)
class Home:
    """What a recipe needs to know of the home."""

    temperature_unit: TemperatureUnit = "°C"
    channels: Mapping[str, DeviceChannel] = field(default_factory=dict)
    entities: Mapping[tuple[str, DeviceType], str] = field(default_factory=dict)
    """The channel key of each entity that has a type."""

    def entities_of(self, kind: DeviceType | None, domains: Collection[str]) -> dict[str, str]:
        """Returns those in these domains, by their channel keys."""
        return {
            key: entity
            for (entity, own_kind), key in self.entities.items()
            if own_kind == kind and entity.partition(".")[0] in domains
        }

    def labels_of(self, kind: DeviceType, use: Use) -> list[str]:
        channels = (channel for channel in self.channels.values() if kind in channel)
        uses = (each for channel in channels for each in uses_of(channel, None, self.temperature_unit))
        return sorted({value.label for own_use, value in uses if own_use == use})[:MAX_ITEMS]


@dataclass(frozen=True, slots=True)
class Sensors:
    watch: Mapping[str, Any]
    name: str | None = None
    """What to call it, if it is only one."""


def find_sensors(
    given: str | list[Any] | dict[str, Any], kind: DeviceType | None, home: Home, *, many: bool, without: Use | None
) -> Sensors:
    """Takes `all`, names with commas and an optional `:field`, a list of names, or the keys of a watch."""
    if isinstance(given, dict):
        watch = WATCH(given)
        found = Sensors(given, None if watch.is_wildcard else _plain_name(watch.given_names[0]))
    elif isinstance(given, list):
        found = _from_names(list_of(rules.text)(given), None, kind, home)
    elif given == "all" and kind:
        left_out = home.labels_of(kind, without) if without else []
        found = Sensors({"type": kind, "exclude": left_out} if left_out else {"type": kind})
    elif _devices_named(given, kind, home):  # its name may have a comma, a colon or a slash
        found = _from_names([given], None, kind, home)
    else:
        names, _, part = given.rpartition(":") if ":" in given else (given, "", "")
        found = _from_names([name.strip() for name in names.split(",")], part.strip() or None, kind, home)
    if not (many or found.name):
        raise ValueError("takes only one sensor")
    return found


def entity_ids(names: list[str], domains: Collection[str], *, globs: bool) -> list[str]:
    for name in names:
        is_entity = is_entity_pattern(name) and (globs or not re.search("[*?]", name))
        if not is_entity or (domains and name.partition(".")[0] not in domains):
            raise ValueError(f"'{name[:80]}' is not an entity id such as {next(iter(domains), 'sensor')}.garden")
    return names


def _from_names(names: Sequence[str], part: str | None, kind: DeviceType | None, home: Home) -> Sensors:
    """`part` is a device's type, an entity's attribute or a topic's field."""
    if not names:
        raise ValueError(f"is empty; {_FORMS}")
    wanted = next((each for each in TYPES if each == part), None) if part else kind
    devices = {name: _devices_named(name, wanted, home) for name in names}
    if all(devices.values()):
        return _of_devices(devices)
    own_field = {"field": part} if part else {}
    if all(map(is_entity_pattern, names)):
        for name in (name for name in names if kind and not part and name.partition(".")[0] not in _PLAIN_DOMAINS):
            raise ValueError(
                f"'{name}' is not known to have the type {kind}; `heartbeat2mqtt device list` shows who has"
            )
        is_one = len(names) == 1 and not re.search("[*?]", names[0])
        watch = {"entity": names[0] if len(names) == 1 else list(names)} | own_field
        return Sensors(watch, _plain_name(names[0]) if is_one else None)
    if len(names) == 1 and "/" in names[0]:
        topic = rules.topic_filter.convert(names[0])
        return Sensors({"topic": topic} | own_field, None if re.search("[+#]", topic) else _plain_name(topic))
    raise ValueError(_why_unknown(next(name for name, found in devices.items() if not found), wanted, home))


def _devices_named(name: str, kind: DeviceType | None, home: Home) -> list[TypedValue]:
    if kind is None:
        return []
    if value := home.channels.get(home.entities.get((name, kind), name), {}).get(kind):
        return [value]
    watch = DeviceWatch(type=kind, device=name)
    values = [channel[kind] for channel in home.channels.values() if watch.takes(channel)]
    return [value for value in values if value.label.casefold() == name.casefold()] or values


def _of_devices(devices: Mapping[str, list[TypedValue]]) -> Sensors:
    """Names them by their keys, which a renaming does not change."""
    values = {value.key: value for found in devices.values() for value in found}
    [first, *others] = values.values()
    if others:
        return Sensors({"type": first.type, "device": list(values)})
    name = " ".join(first.label.split())[:_MAX_NAME_LENGTH] or first.key
    return Sensors({"type": first.type, "device": first.key}, name)


def _why_unknown(name: str, kind: DeviceType | None, home: Home) -> str:
    if is_entity_pattern(name) or "/" in name:
        return "takes either devices, or entities, or one topic, and not a mixture"
    values = [value for channel in home.channels.values() for value in channel.values()]
    if types := sorted({value.type for value in values if value.label.casefold() == name.casefold()}):
        if kind:
            return f"'{name}' has no type {kind}, only {', '.join(types)}"
        return f"say which value of '{name}' is meant, as in '{name}:{types[-1]}'; it has {', '.join(types)}"
    hint = did_you_mean(name, (value.label for value in values if kind in (None, value.type)))
    return f"there is no device '{name[:80]}'{hint or f'; {_FORMS}'}"


def _plain_name(source: str) -> str:
    words = source.partition(".")[2] if is_entity_pattern(source) else source.rpartition("/")[2]
    name = " ".join(words.replace("_", " ").split())[:_MAX_NAME_LENGTH] or source[:_MAX_NAME_LENGTH]
    return name[0].upper() + name[1:]
