"""Makes devices of Home Assistant's registries and states."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from cron.text import encodable
from heartbeat.devices.device import Device, Sensor
from heartbeat.devices.entities import Entity, Siblings, grouped
from heartbeat.devices.entity_types import sensors_among
from heartbeat.values.types import HOME_ASSISTANT, ONLINE, STATE_TYPES

Entry = Mapping[str, Any]

_ZIGBEE2MQTT_DEVICE = re.compile(r"zigbee2mqtt_(0x[0-9a-f]{16})")
# Their state says nothing of whether the device can be reached.
_STATELESS_DOMAINS = ("button", "update", "notify", "scene", "device_tracker")


@dataclass(frozen=True, slots=True)
class Registries:
    devices: Mapping[str, Entry]
    entities: Mapping[str, Entry]
    """By entity id."""
    areas: Mapping[str, str]
    """Names by id, as are the labels."""
    labels: Mapping[str, str]


class DeviceBuilder:
    def __init__(
        self, registries: Registries, attributes: Mapping[str, Entry], before: Iterable[Device], gone: Collection[str]
    ) -> None:
        """While Home Assistant starts, entities have no state yet. They keep their types unless they are `gone`."""
        self._registries = registries
        self._attributes = attributes
        self._gone = gone
        self._names_before = {device.id: device.name for device in before}
        self._before: dict[str, list[Sensor]] = {}
        for device in before:
            for sensor in device.sensors:
                self._before.setdefault(sensor.registry_id or sensor.source, []).append(sensor)
        self.faults: list[str] = []

    def devices(self) -> Iterator[Device]:
        unregistered = (each[0].source for each in self._before.values() if not each[0].registry_id)
        groups: dict[str, list[str]] = {}
        for entity in dict.fromkeys([*self._registries.entities, *self._attributes, *unregistered]):
            entry = self._entry(entity)
            if entry.get("platform") != "group":
                groups.setdefault(str(entry.get("device_id") or entry.get("id") or entity), []).append(entity)
        for device_id, entities in groups.items():
            try:
                device = self._device(device_id, entities)
            except (LookupError, TypeError, AttributeError, ValueError):
                self.faults.append(f"{entities[0]} has a registry entry that cannot be read")
                continue
            if device:
                yield device

    def _entry(self, entity: str) -> Entry:
        return self._registries.entities.get(entity, {})

    def _device(self, device_id: str, all_entities: list[str]) -> Device | None:
        entry = self._registries.devices.get(device_id)
        entities = [entity for entity in all_entities if not self._entry(entity).get("disabled_by")]
        if not entities or (entry and _is_left_out(entry)):
            return None
        name = entry and (entry.get("name") or entry.get("name_by_user"))
        name = name or self._entity_name(entities[0]) or self._names_before.get(device_id) or entities[0]
        siblings = Siblings(
            {each: Entity(each, self._entry(each), self._attributes.get(each, {})) for each in all_entities},
            _text(entry and entry.get("name")),
            _text(entry and entry.get("model")),
        )
        found = [sensor for entity in entities for sensor in self._sensors(siblings.entities[entity], siblings)]
        typed = grouped([sensor for sensor in found if sensor.type != ONLINE], siblings)
        sensors = self._with_channels(typed, str(name))
        if entry is None:  # An entity that has no device stands for itself.
            area, labels = (sensors[0].area, sensors[0].labels) if sensors else ("", ())
            device = Device(device_id, device_id, _text(name), HOME_ASSISTANT, tuple(sensors), area, labels)
            return device if sensors else None
        statuses = [sensor for sensor in found if sensor.type == ONLINE]
        if any(sensor.type not in STATE_TYPES for sensor in sensors):
            sensors += statuses
        elif entry.get("entry_type") != "service":
            sensors += self._presence_sensors(entities, statuses)
        parent = self._registries.devices.get(entry.get("parent_device_id") or "", {})
        address = next(filter(None, map(_ZIGBEE2MQTT_DEVICE.fullmatch, _mqtt_identifiers(entry))), None)
        key = address[1] if address else device_id
        device = Device(
            key,
            key,
            _text(name),
            HOME_ASSISTANT,
            tuple(sensors),
            self._area(entry) or self._area(parent),
            self._labels(entry),
            _text(entry.get("model")),
            _text(entry.get("name_by_user")),
        )
        return device if sensors else None

    def _presence_sensors(self, entities: list[str], statuses: list[Sensor]) -> list[Sensor]:
        """Serves a device that measures nothing, where `connectivity` is mostly of something else, such as a host."""
        statuses = [each for each in statuses if each.device_class != "connectivity"]
        stateful = [entity for entity in entities if entity.partition(".")[0] not in _STATELESS_DOMAINS]
        others = [entity for entity in stateful if all(entity != each.source for each in statuses)][:1]  # one is enough
        return [*(Sensor(ONLINE, each, registry_id=self._entry(each)["id"]) for each in others), *statuses]

    def _sensors(self, entity: Entity, siblings: Siblings) -> list[Sensor]:
        entry = entity.entry
        registry_id = str(entry.get("id") or "")
        if entity.id in self._attributes:
            found: Iterable[Sensor] = sensors_among(entity, siblings)
        elif entry or entity.id not in self._gone:
            found = (each for each in self._before.get(registry_id or entity.id, ()) if each.type != ONLINE or each.on)
        else:
            found = ()
        unique_id = entity.unique_id if entity.zigbee_property else ""
        return [
            replace(
                each,
                source=entity.id,
                registry_id=registry_id,
                unique_id=unique_id,
                area=self._area(entry),
                labels=self._labels(entry),
                battery_type=(_text(siblings.battery_type) or each.battery_type) if each.type == "battery_low" else "",
                camera=siblings.camera if each.type == "doorbell" else "",
            )
            for each in found
        ]

    def _with_channels(self, groups: list[list[Sensor]], device_name: str) -> list[Sensor]:
        """Gives each group the channel that it had. A new one takes the main channel of its type if that is free."""
        placed: list[Sensor] = []
        taken: set[object] = set()
        counts = Counter(group[0].type for group in groups)
        for group in sorted(groups, key=lambda group: (not self._channels_before(group), group[0].guessed)):
            first, before = group[0], self._channels_before(group)
            slots = {(each.type, each.type == "battery_low" and bool(each.on)) for each in group}  # a flag and a level
            own_name = self._entity_name(first.source).removeprefix(device_name).strip()
            # The device's name alone would not say which ink is low, or which of its lamps is on.
            needs_name = first.type in ("supply", "problem") or (first.type in STATE_TYPES and counts[first.type] > 1)
            if taken.isdisjoint(slots) and ("" in before if before else not (needs_name and own_name)):
                taken |= slots
                channel = name = ""
            else:
                channel = next(filter(None, before), first.registry_id or first.source)
                name = own_name or first.source
            placed += (replace(each, channel=channel, channel_name=name) for each in group)
        return sorted(placed, key=lambda sensor: (sensor.source, sensor.type))

    def _channels_before(self, group: list[Sensor]) -> list[str]:
        known = (old for each in group for old in self._before.get(each.registry_id or each.source, ()))
        return [old.channel for old in known if old.type == group[0].type]

    def _entity_name(self, entity: str) -> str:
        entry = self._entry(entity)
        shown = self._attributes.get(entity, {}).get("friendly_name")
        return _text(entry.get("name") or entry.get("original_name") or shown)

    def _area(self, entry: Entry) -> str:
        return _text(self._registries.areas.get(entry.get("area_id") or ""))

    def _labels(self, entry: Entry) -> tuple[str, ...]:
        return tuple(sorted(_text(self._registries.labels.get(each, each)) for each in entry.get("labels") or ()))


def _is_left_out(device: Entry) -> bool:
    """Leaves out disabled devices, those of any heartbeat2mqtt, and Zigbee2MQTT's coordinator and groups."""
    if device.get("disabled_by") or device.get("manufacturer") == "heartbeat2mqtt":
        return True
    names = _mqtt_identifiers(device)
    return any(name.startswith("zigbee2mqtt_") and not _ZIGBEE2MQTT_DEVICE.fullmatch(name) for name in names)


def _mqtt_identifiers(device: Entry) -> list[str]:
    return [str(each[-1]) for each in device.get("identifiers") or () if each[0] == "mqtt"]


def _text(value: object) -> str:
    return encodable(str(value or ""))
