"""A device as watches see it."""

from dataclasses import replace

from heartbeat.devices.device import Device, Sensor
from heartbeat.devices.units import TemperatureUnit, unit_of
from heartbeat.values.types import ONLINE, DeviceType, TypedValue


def merged(zigbee: Device, homeassistant: Device) -> Device:
    """The values come from Zigbee2MQTT, which works without Home Assistant. What the user set there is kept."""
    twins = {sensor.type: sensor for sensor in homeassistant.sensors if not sensor.channel and not sensor.guessed}

    def described(sensor: Sensor) -> Sensor:
        twin = None if sensor.channel else twins.get(sensor.type)
        return replace(sensor, area=twin.area, labels=twin.labels, device_class=twin.device_class) if twin else sensor

    return replace(
        zigbee,
        sensors=tuple(map(described, zigbee.sensors)),
        area=homeassistant.area,
        labels=homeassistant.labels,
        own_name=homeassistant.own_name,
    )


def channels_of(device: Device, temperature_unit: TemperatureUnit) -> dict[str, dict[DeviceType, TypedValue]]:
    names = (device.key, device.id, device.name, device.label)
    online = TypedValue(device.key, ONLINE, device.label, device.gateway, device.id, names, device.area, device.labels)
    channels = {device.key: {ONLINE: online}}
    for sensor in sorted(device.sensors, key=lambda sensor: sensor.guessed):
        key = device.key_of(sensor)
        value = TypedValue(
            key,
            sensor.type,
            f"{device.label} {sensor.channel_name}" if sensor.channel else device.label,
            device.gateway,
            device.id,
            names,
            sensor.area or device.area,
            device.labels + sensor.labels,
            sensor.device_class,
            unit_of(sensor.type, temperature_unit),
            sensor.guessed,
        )
        channels.setdefault(key, {}).setdefault(sensor.type, value)
    return channels
