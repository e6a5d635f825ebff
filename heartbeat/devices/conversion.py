"""From what a device sends to the value of each type."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from heartbeat.devices.device import Device, Sensor
from heartbeat.devices.units import TemperatureUnit, convert
from heartbeat.values.payload import is_number
from heartbeat.values.types import DeviceType

LOW_BELOW_PERCENT = 15
FINE_ABOVE_PERCENT = 40

Value = bool | float | None
"""None is a value that is missing, or that the device's definition does not have."""


@dataclass(slots=True)
class Battery:
    """A level sags and recovers with the temperature, so one that was low stays so until it is clearly not."""

    low: bool = False
    inputs: dict[str, bool | float] = field(default_factory=dict)
    """The last flag, state and level."""
    missing: set[str] = field(default_factory=set)

    def after(self, inputs: Mapping[str, Value]) -> "Battery":
        known = self.inputs | {source: value for source, value in inputs.items() if value is not None}
        missing = (self.missing - inputs.keys()) | {source for source, value in inputs.items() if value is None}
        levels = [value for value in known.values() if not isinstance(value, bool)]
        low = any(value is True for value in known.values()) or any(level < LOW_BELOW_PERCENT for level in levels)
        stays_low = self.low and (not known or any(level <= FINE_ABOVE_PERCENT for level in levels))
        return Battery(low or stays_low, known, missing)

    @property
    def value(self) -> Value:
        return self.low if self.inputs.keys() - self.missing else None


def read_sensor(sensor: Sensor, raw: Any, temperature_unit: TemperatureUnit) -> Value:
    if raw is None:
        return None
    if sensor.on:
        return True if raw in sensor.on else False if raw in sensor.off else None
    return convert(sensor.type, raw, sensor.unit, temperature_unit) if is_number(raw) else None


def read_values(
    device: Device, sent: Mapping[str, Any], batteries: Mapping[str, Battery], temperature_unit: TemperatureUnit
) -> tuple[dict[str, dict[DeviceType, Value]], dict[str, Battery]]:
    """By channel key: the values that were sent, and the batteries after them. `sent` is by property or entity."""
    values: dict[str, dict[DeviceType, Value]] = {}
    inputs: dict[str, dict[str, Value]] = {}
    for sensor in device.sensors:
        if sensor.source not in sent or sensor.type == "online":
            continue
        key, value = device.key_of(sensor), read_sensor(sensor, sent[sensor.source], temperature_unit)
        if sensor.type == "battery_low":
            inputs.setdefault(key, {})[sensor.source] = value
        else:
            values.setdefault(key, {})[sensor.type] = value
    after = {key: batteries.get(key, Battery()).after(each) for key, each in inputs.items()}
    for key, battery in after.items():
        values.setdefault(key, {})["battery_low"] = battery.value
    return values, after
