"""Reads Zigbee2MQTT's `bridge/devices`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from cron.text import encodable
from heartbeat.devices.device import Device
from heartbeat.devices.exposes import sensors_of

MAX_DEVICES = 5000
MAX_NAME_CHARS = 500
_ALARMS = ("water_leak", "smoke", "gas", "carbon_monoxide")


@dataclass(slots=True)
class DeviceList:
    gateway: str
    known: Mapping[str, Device] = field(default_factory=dict)
    """By id. One that has not changed is taken from here, so that it is in memory only once."""
    devices: dict[str, Device] = field(default_factory=dict)
    """By id."""
    left_out: dict[str, str] = field(default_factory=dict)
    """The names of the coordinator and the disabled devices, by id."""
    faults: list[str] = field(default_factory=list)
    malformed: set[str] = field(default_factory=set)
    """The ids and names that could be read of the malformed entries."""

    def add(self, position: int, entry: Any) -> None:
        facts = entry if isinstance(entry, dict) else {}
        address, name = _text(facts.get("ieee_address")), _text(facts.get("friendly_name"))
        if facts.get("type") == "Coordinator" or facts.get("disabled") is True:
            self.left_out[address] = name
        elif not (address and name):
            self._note_fault(position, address, name, "has no ieee_address or no friendly_name")
        elif address in self.devices:
            self._note_fault(position, address, name, "has the ieee_address of another")
        elif len(self.devices) >= MAX_DEVICES:
            self._note_fault(position, address, name, f"is past the limit of {MAX_DEVICES} devices")
        else:
            try:
                self.devices[address] = self._device(address, name, facts)
            except (LookupError, TypeError, AttributeError):
                self._note_fault(position, address, name, "has a definition that cannot be read")

    def _device(self, address: str, name: str, entry: Mapping[str, Any]) -> Device:
        definition = entry.get("definition") or {}  # It has none until its interview is over.
        description = _text(definition.get("description"))
        sensors = sensors_of(definition.get("exposes") or [], description)
        on_mains = _text(entry.get("power_source")).startswith("Mains")
        device = Device(address, address, name, self.gateway, sensors, model=description, mains_powered=on_mains)
        return self.known[address] if self.known.get(address) == device else device

    def _note_fault(self, position: int, address: str, name: str, fault: str) -> None:
        self.faults.append(f"{name or address or f'entry {position + 1}'} {fault}")
        self.malformed |= {address, name}


def unlisted_device(gateway: str, name: str, data: Any) -> Device | None:
    """For a message with an alarm from a device that is in no list, which must not wait for one."""
    if not isinstance(data, dict) or not any(data.get(alarm) is True for alarm in _ALARMS):
        return None
    exposes = [{"type": "binary", "property": alarm} for alarm in _ALARMS if isinstance(data.get(alarm), bool)]
    return Device(gateway + name, gateway + name, name, gateway, sensors_of(list(exposes)), unlisted=True)


def _text(value: object) -> str:
    return encodable(value[:MAX_NAME_CHARS]) if isinstance(value, str) else ""
