"""Makes devices of Home Assistant's registries and states."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from cron.text import encodable
from heartbeat.devices.device import Device, Sensor
from heartbeat.devices.device_classes import sensors_of_entity
from heartbeat.values.types import HOME_ASSISTANT, ONLINE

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
            if not entry.get("disabled_by") and entry.get("platform") != "group":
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

    def _device(self, device_id: str, entities: list[str]) -> Device | None:
        entry = self._registries.devices.get(device_id)
        if entry and _is_left_out(entry):
            return None
        name = entry and (entry.get("name") or entry.get("name_by_user"))
        name = name or self._entity_name(entities[0]) or self._names_before.get(device_id) or entities[0]
        sensors = self._with_channels([sensor for entity in entities for sensor in self._sensors(entity)], str(name))
        if entry is None:  # An entity that has no device stands for itself.
            area, labels = (sensors[0].area, sensors[0].labels) if sensors else ("", ())
            device = Device(device_id, device_id, _text(name), HOME_ASSISTANT, tuple(sensors), area, labels)
            return device if sensors else None
        if entry.get("entry_type") == "service" and not sensors:
            return None
        sensors = sensors or [Sensor(ONLINE, each, registry_id=self._entry(each)["id"]) for each in _stateful(entities)]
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

    def _sensors(self, entity: str) -> list[Sensor]:
        entry = self._entry(entity)
        registry_id = str(entry.get("id") or "")
        if entity in self._attributes:
            found: Iterable[Sensor] = sensors_of_entity(entity, self._attributes[entity])
        elif entry or entity not in self._gone:
            found = (each for each in self._before.get(registry_id or entity, ()) if each.type != ONLINE)
        else:
            found = ()
        area, labels = self._area(entry), self._labels(entry)
        return [replace(each, source=entity, registry_id=registry_id, area=area, labels=labels) for each in found]

    def _with_channels(self, sensors: list[Sensor], device_name: str) -> list[Sensor]:
        """An entity keeps the channel that it had. A new one takes the main channel of its type if that is free."""
        known = {
            (each.type, each.registry_id or each.source): each
            for sensor in sensors
            for each in self._before.get(sensor.registry_id or sensor.source, ())
        }
        placed, taken = [], set()
        for sensor in sorted(sensors, key=lambda s: ((s.type, s.registry_id or s.source) not in known, s.guessed)):
            identity = sensor.registry_id or sensor.source
            slot = (sensor.type, sensor.type == "battery_low" and bool(sensor.on))  # a flag goes with a level
            old = known.get((sensor.type, identity))
            is_main = slot not in taken and not (old and old.channel)
            if is_main:
                taken.add(slot)
                placed.append(replace(sensor, channel="", channel_name=""))
            else:
                name = self._entity_name(sensor.source).removeprefix(device_name).strip() or sensor.source
                placed.append(replace(sensor, channel=identity, channel_name=name))
        return sorted(placed, key=lambda sensor: (sensor.source, sensor.type))

    def _entity_name(self, entity: str) -> str:
        entry = self._entry(entity)
        shown = self._attributes.get(entity, {}).get("friendly_name")
        return _text(entry.get("name") or entry.get("original_name") or shown)

    def _area(self, entry: Entry) -> str:
        return _text(self._registries.areas.get(entry.get("area_id") or ""))

    def _labels(self, entry: Entry) -> tuple[str, ...]:
        return tuple(sorted(_text(self._registries.labels.get(each, each)) for each in entry.get("labels") or ()))


def _is_left_out(device: Entry) -> bool:
    """Disabled devices, those of any heartbeat2mqtt, and Zigbee2MQTT's coordinator and groups."""
    if device.get("disabled_by") or device.get("manufacturer") == "heartbeat2mqtt":
        return True
    names = _mqtt_identifiers(device)
    return any(name.startswith("zigbee2mqtt_") and not _ZIGBEE2MQTT_DEVICE.fullmatch(name) for name in names)


def _mqtt_identifiers(device: Entry) -> list[str]:
    return [str(each[-1]) for each in device.get("identifiers") or () if each[0] == "mqtt"]


def _stateful(entities: list[str]) -> list[str]:
    """One is enough to see whether a device without a type is online."""
    return [entity for entity in entities if entity.partition(".")[0] not in _STATELESS_DOMAINS][:1]


def _text(value: object) -> str:
    return encodable(str(value or ""))
