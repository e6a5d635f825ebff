"""From what a device sends to the value of each type."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from heartbeat.devices.device import Device, Sensor
from heartbeat.devices.units import TemperatureUnit, convert
from heartbeat.kinds.device import device_value
from heartbeat.values.payload import is_number
from heartbeat.values.types import DeviceType
from heartbeat.values.watch import Known

LOW_BELOW_PERCENT = 15
FINE_ABOVE_PERCENT = 40

Value = bool | float | None
"""None is a value that is missing, or that the device's definition does not have."""


@dataclass(slots=True)
class Memory:
    """What a channel's values depend on besides the newest message, where several sensors make one value."""

    low: bool = False
    """A level sags and recovers with the temperature, so a battery that was low stays so until it is clearly not."""
    last: dict[str, bool | float] = field(default_factory=dict)
    """The last value that each such property or entity had."""
    missing: set[str] = field(default_factory=set)

    def note(self, source: str, value: Value) -> None:
        if value is None:
            self.missing.add(source)
        else:
            self.missing.discard(source)
            self.last[source] = value

    def battery_low(self, sources: list[str]) -> Value:
        is_low = stays_low = is_known = is_present = False
        for source in sources:
            if (value := self.last.get(source)) is not None:
                is_level = not isinstance(value, bool)
                is_low |= value < LOW_BELOW_PERCENT if is_level else bool(value)
                stays_low |= is_level and value <= FINE_ABOVE_PERCENT
                is_known, is_present = True, is_present or source not in self.missing
        self.low = is_low or (self.low and (stays_low or not is_known))
        return self.low if is_present else None

    def any_true(self, sources: list[str]) -> Value:
        """One that was true and is now missing leaves the answer open."""
        present = [self.last[source] for source in sources if source in self.last and source not in self.missing]
        if any(present):
            return True
        return False if present and not any(self.last.get(source) for source in sources) else None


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


def read_values(
    device: Device, sent: Mapping[str, Any], memories: Mapping[str, Memory], temperature_unit: TemperatureUnit
) -> tuple[dict[str, dict[DeviceType, Value]], dict[str, Memory]]:
    """By channel key: the values that were sent, and the memories after them. `sent` is by property or entity."""
    values: dict[str, dict[DeviceType, Value]] = {}
    after: dict[str, Memory] = {}
    for key, kind, sensors in device.sensor_groups:
        if kind != "battery_low" and len(sensors) == 1:
            if sensors[0].source in sent:
                values.setdefault(key, {})[kind] = read_sensor(sensors[0], sent[sensors[0].source], temperature_unit)
            continue
        read = {
            each.source: read_sensor(each, sent[each.source], temperature_unit)
            for each in sensors
            if each.source in sent
        }
        if read and kind != "battery_low" and not sensors[0].on:
            values.setdefault(key, {})[kind] = next(iter(read.values()))
        elif read:
            if key not in after:
                before = memories.get(key) or Memory()
                after[key] = Memory(before.low, dict(before.last), set(before.missing))
            for source, each in read.items():
                after[key].note(source, each)
            combine = after[key].battery_low if kind == "battery_low" else after[key].any_true
            values.setdefault(key, {})[kind] = combine([sensor.source for sensor in sensors])
    return values, after


class Converter:
    def __init__(self, known: Known, temperature_unit: TemperatureUnit) -> None:
        self._known = known
        self._memories: dict[str, Memory] = {}
        self._latest: Mapping[str, Memory] = {}
        self.temperature_unit = temperature_unit

    def read(self, device: Device, sent: Mapping[str, Any]) -> dict[str, dict[DeviceType, Value]]:
        """Returns the values by channel key. `sent` is by property or entity.

        A gateway sends null for what a device has never reported, which is no loss of a value.
        """
        for key in device.channel_keys:
            if key not in self._memories:
                stored = device_value(self._known, key, "battery_low")
                self._memories[key] = Memory(low=bool(stored and stored.value))
        values, self._latest = read_values(device, sent, self._memories, self.temperature_unit)
        for key, own in values.items():
            for kind in [kind for kind, value in own.items() if value is None] if None in own.values() else ():
                if device_value(self._known, key, kind) is None:
                    del own[kind]
        return values

    def remember(self, key: str) -> None:
        """Call it for each channel whose values of the last `read` have turned out to be news."""
        if key in self._latest:
            self._memories[key] = self._latest[key]

    def forget(self, key: str) -> None:
        self._memories.pop(key, None)
