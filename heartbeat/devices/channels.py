"""A device as watches see it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from heartbeat.devices.conversion import TemperatureUnit, unit_of
from heartbeat.devices.device import Device, Sensor
from heartbeat.devices.entities import property_in
from heartbeat.devices.exposes import type_of_state
from heartbeat.values.types import ONLINE, SAFETY_TYPES, DeviceType, TypedValue


def merged(zigbee: Device, homeassistant: Device) -> Device:
    """Adds what the user set in Home Assistant. The values come from Zigbee2MQTT, which works without it."""
    twins = {sensor.type: sensor for sensor in homeassistant.sensors if not sensor.channel and not sensor.guessed}

    def described(sensor: Sensor) -> Sensor:
        twin = None if sensor.channel else twins.get(sensor.type)
        if twin is None:
            return sensor
        return replace(
            sensor,
            area=twin.area,
            labels=twin.labels,
            device_class=twin.device_class or sensor.device_class,
            battery_type=twin.battery_type,
        )

    return replace(
        zigbee,
        sensors=retyped(tuple(map(described, zigbee.sensors)), _shown_as(zigbee, homeassistant)),
        area=homeassistant.area,
        labels=homeassistant.labels,
        own_name=homeassistant.own_name,
    )


def _shown_as(zigbee: Device, homeassistant: Device) -> dict[str, list[Sensor]]:
    """Finds the properties whose entity has another class than their name gives it. True stays true."""
    changes = {}
    for twin in homeassistant.sensors:
        name = property_in(twin.unique_id, zigbee.gateway.rstrip("/"))
        if not (name and twin.on and twin.device_class) or twin.type == ONLINE:
            continue
        shown = next((sensor for sensor in zigbee.sensors if sensor.source == name and sensor.on), None)
        if shown is None and twin.type in SAFETY_TYPES:
            flag = Sensor(twin.type, name, on=(True, "ON"), off=(False, "OFF"), device_class=twin.device_class)
            changes[name] = [replace(flag, area=twin.area, labels=twin.labels)]
        elif shown and twin.type != type_of_state(name) and (twin.type != shown.type or twin.type in SAFETY_TYPES):
            for each in zigbee.sensors:
                if each.on and (each.type, each.channel) == (shown.type, shown.channel):
                    place = replace(each, area=twin.area, labels=twin.labels)
                    changes[each.source] = [
                        replace(place, type=twin.type, device_class=twin.device_class, guessed=False)
                    ]
    return changes


def retyped(sensors: Sequence[Sensor], changes: Mapping[str, Sequence[Sensor]]) -> tuple[Sensor, ...]:
    """Replaces the sensors of some properties or entities. Each keeps its channel, unless another value has it."""
    kept = [sensor for sensor in sensors if sensor.source not in changes]
    holders: dict[tuple[DeviceType, str], object] = {
        (each.type, each.channel): (each.type, each.channel) for each in kept
    }
    for source, replacements in changes.items():
        before = {(each.type, each.channel) for each in sensors if each.source == source}
        for sensor in replacements:
            place = (sensor.type, sensor.channel)
            origin = place if place in before else min(before, default=source)
            is_free = holders.setdefault(place, origin) == origin
            name = source.rpartition(".")[2].replace("_", " ")
            kept.append(sensor if is_free else replace(sensor, channel=sensor.registry_id or source, channel_name=name))
    return tuple(kept)


def channels_of(device: Device, temperature_unit: TemperatureUnit) -> dict[str, dict[DeviceType, TypedValue]]:
    names = (device.key, device.id, device.name, device.label)
    online = TypedValue(device.key, ONLINE, device.label, device.gateway, device.id, names, device.area, device.labels)
    channels = {device.key: {ONLINE: online._replace(guessed=not device.can_be_offline)}}
    for sensor in sorted(device.sensors, key=lambda sensor: sensor.guessed):
        key = device.key_of(sensor)
        value = TypedValue(
            key,
            sensor.type,
            f"{device.label} {sensor.channel_name}" if sensor.channel_name else device.label,
            device.gateway,
            device.id,
            names,
            sensor.area or device.area,
            device.labels + sensor.labels,
            sensor.device_class,
            unit_of(sensor.type, temperature_unit),
            sensor.guessed,
            sensor.battery_type,
            sensor.camera,
        )
        channels.setdefault(key, {}).setdefault(sensor.type, value)
    return channels
