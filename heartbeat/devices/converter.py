"""Turns what devices send into values by type, with what it must remember of their earlier messages."""

from collections.abc import Mapping
from typing import Any

from heartbeat.devices.conversion import Memory, Value, read_values
from heartbeat.devices.device import Device
from heartbeat.devices.units import TemperatureUnit
from heartbeat.kinds.device import device_value
from heartbeat.values.known import Known
from heartbeat.values.types import DeviceType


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
