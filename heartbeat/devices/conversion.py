"""From what a device sends to the value of each type. Each type of number has one unit, whatever was sent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from heartbeat.devices.device import Device, Sensor
from heartbeat.kinds.device import device_value
from heartbeat.values.payload import is_number
from heartbeat.values.types import DeviceType
from heartbeat.values.watch import Known

LOW_BELOW_PERCENT = 15
FINE_ABOVE_PERCENT = 40

Value = bool | float | None
"""None is a value that is missing, or that the device's definition does not have."""
TemperatureUnit = Literal["°C", "°F"]

_FACTORS: dict[DeviceType, dict[str, float]] = {
    "battery": {"%": 1},
    "battery_low": {"%": 1},
    "humidity": {"%": 1},
    "supply": {"%": 1},
    "co2": {"ppm": 1},
    "power": {"W": 1, "mW": 0.001, "kW": 1000, "MW": 1_000_000},
}
_TEMPERATURE_UNITS = ("°C", "°F", "K")


def is_convertible(kind: DeviceType, unit: str) -> bool:
    return unit in (_TEMPERATURE_UNITS if kind == "temperature" else _FACTORS.get(kind, ()))


def unit_of(kind: DeviceType, temperature_unit: TemperatureUnit) -> str:
    if kind == "temperature":
        return temperature_unit
    return "" if kind == "battery_low" else next(iter(_FACTORS.get(kind, ())), "")


def convert(kind: DeviceType, number: float, unit: str, temperature_unit: TemperatureUnit) -> float:
    if kind != "temperature":
        factor = _FACTORS[kind][unit]
        return number if factor == 1 else round(number * factor, 3)
    if unit == temperature_unit:
        return number
    celsius = {"°C": number, "°F": (number - 32) / 1.8, "K": number - 273.15}[unit]
    return round(celsius if temperature_unit == "°C" else celsius * 1.8 + 32, 2)


@dataclass(slots=True)
class Memory:
    """What a channel's values depend on besides the newest message, where several sensors make one value."""

    low: bool = False
    """A level sags and recovers with the temperature, so a battery that was low stays so until it is clearly not."""
    last: Mapping[str, bool | float] = field(default_factory=dict)
    """The last value that each such property or entity had."""
    present: Mapping[str, Value] = field(default_factory=dict)
    """The same, but None for one that is missing now."""

    def with_values(self, read: Mapping[str, Value]) -> "Memory":
        sound = {source: value for source, value in read.items() if value is not None}
        return Memory(self.low, {**self.last, **sound}, {**self.present, **read})

    def battery_low(self, sensors: Sequence[Sensor]) -> Value:
        is_low = stays_low = is_known = is_present = False
        for sensor in sensors:
            if (value := self.last.get(sensor.source)) is not None:
                is_level = not isinstance(value, bool)
                is_low |= value < LOW_BELOW_PERCENT if is_level else bool(value)
                stays_low |= is_level and value <= FINE_ABOVE_PERCENT
                is_known, is_present = True, is_present or self.present[sensor.source] is not None
        self.low = is_low or (self.low and (stays_low or not is_known))
        return self.low if is_present else None

    def any_true(self, sensors: Sequence[Sensor]) -> Value:
        """Returns None if one that was true is now missing, and no other is true."""
        present = [value for each in sensors if (value := self.present.get(each.source)) is not None]
        if any(present):
            return True
        return False if present and not any(self.last.get(each.source) for each in sensors) else None


def read_sensor(sensor: Sensor, raw: Any, temperature_unit: TemperatureUnit) -> Value:
    if sensor.type == "update" and isinstance(raw, dict):  # Zigbee2MQTT's has the versions too.
        raw = raw.get("state")
    elif sensor.type == "mains" and isinstance(raw, str):  # A UPS gives several flags, such as `OB DISCHRG`.
        raw = next((word for word in raw.split() if word in (*sensor.on, *sensor.off)), raw)
    if raw is None:
        return None
    if sensor.on:
        return True if raw in sensor.on else False if raw in sensor.off or not sensor.off else None
    return convert(sensor.type, raw, sensor.unit, temperature_unit) if is_number(raw) else None


class Converter:
    """Turns what devices send into values by type, with what it must remember of their earlier messages."""

    def __init__(self, known: Known, temperature_unit: TemperatureUnit) -> None:
        self._known = known
        self._memories: dict[str, Memory] = {}
        self._latest: dict[str, Memory] = {}
        self.temperature_unit = temperature_unit

    def read(self, device: Device, sent: Mapping[str, Any]) -> dict[str, dict[DeviceType, Value]]:
        """Returns the values by channel key. `sent` is by property or entity.

        A gateway sends null for what a device has never reported, which is no loss of a value.
        """
        values: dict[str, dict[DeviceType, Value]] = {}
        self._latest, unit = {}, self.temperature_unit
        for key, kind, sensors in device.sensor_groups:
            read = {}
            for sensor in sensors:
                if sensor.source in sent:
                    read[sensor.source] = read_sensor(sensor, sent[sensor.source], unit)
            if not read:
                continue
            if kind == "battery_low" or (len(sensors) > 1 and sensors[0].on):
                memory = self._latest[key] = (self._latest.get(key) or self._memory(key)).with_values(read)
                value = memory.battery_low(sensors) if kind == "battery_low" else memory.any_true(sensors)
            else:
                value = next(iter(read.values()))
            if value is not None or device_value(self._known, key, kind):
                values.setdefault(key, {})[kind] = value
        return values

    def remember(self, key: str) -> None:
        """Keeps what the last `read` has learnt of a channel, once that has turned out to be news."""
        if key in self._latest:
            self._memories[key] = self._latest[key]

    def forget(self, key: str) -> None:
        self._memories.pop(key, None)

    def _memory(self, key: str) -> Memory:
        if memory := self._memories.get(key):
            return memory
        stored = device_value(self._known, key, "battery_low")
        return Memory(low=bool(stored and stored.value))
