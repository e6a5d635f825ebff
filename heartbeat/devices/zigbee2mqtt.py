"""Reads what Zigbee2MQTT says of its devices: their list, their settings, and that one was removed."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from cron.text import encodable
from heartbeat.devices.device import Device, Sensor
from heartbeat.devices.exposes import sensors_of
from heartbeat.values.gateways import LINK_QUALITY

DEVICE_LIST = "bridge/devices"
SETTINGS = "bridge/info"
AVAILABILITY = "/availability"
MAX_DEVICES = 5000
MAX_NAME_CHARS = 500
_ALARMS = ("water_leak", "smoke", "gas", "carbon_monoxide")
_UPDATE = Sensor("update", "update", on=("available", "scheduled", "updating"), off=("idle",), device_class="update")
# As one text, the list would take up to four times its size again.
WINDOW_CHARS = 64 * 1024
_BETWEEN_ENTRIES = re.compile(r"\s*,?\s*")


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
    undefined: set[str] = field(default_factory=set)
    """The ids of those that have no definition, as during an interview."""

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

    def with_known(self) -> dict[str, Device]:
        """Returns the devices by id, with the known ones that this list lacks. Each keeps the key that it had."""
        unlisted = {device.name: device for device in self.known.values() if device.unlisted}
        devices = {}
        for device in self.devices.values():
            known = self.known.get(device.id) or unlisted.get(device.name)
            if known and known.sensors and device.id in self.undefined:
                device = replace(known, id=device.id, name=device.name, left=not known.unlisted, unlisted=False)
            devices[device.id] = replace(device, key=known.key) if known and known.key != device.key else device
        taken = {*(device.key for device in devices.values()), *self.left_out}
        for known in self.known.values():
            if taken.isdisjoint((known.key, known.id)) and not (
                known.unlisted and known.name in self.left_out.values()
            ):
                stays = known.unlisted or not self.malformed.isdisjoint((known.id, known.name))
                devices[known.id] = known if stays else replace(known, left=True)
        return devices

    def _device(self, address: str, name: str, entry: Mapping[str, Any]) -> Device:
        definition = entry.get("definition") or {}
        description, exposes = _text(definition.get("description")), definition.get("exposes") or []
        properties, power = {expose.get("property") for expose in exposes}, _text(entry.get("power_source"))
        device = Device(
            address,
            address,
            name,
            self.gateway,
            (*sensors_of(exposes, description), *([_UPDATE] if definition.get("supports_ota") else [])),
            model=description,
            powered=power != "Battery" and (entry.get("type") == "Router" or power not in ("", "Unknown")),
            has_action="action" in properties,
            has_link_quality=LINK_QUALITY in properties,
        )
        if not definition:
            self.undefined.add(address)
        return self.known[address] if self.known.get(address) == device else device

    def _note_fault(self, position: int, address: str, name: str, fault: str) -> None:
        self.faults.append(f"{name or address or f'entry {position + 1}'} {fault}")
        self.malformed |= {address, name}


@dataclass(frozen=True, slots=True)
class GatewaySettings:
    """What matters of `bridge/info`."""

    options: Mapping[str, Mapping[str, object]]
    """The `qos` and `retain` of each device that it has settings for, as far as they are set, by id."""
    defaults: Mapping[str, object]

    def has_removed(self, device: Device) -> bool:
        """Goes by its settings, which one that leaves by itself keeps. With none at all, the file was lost."""
        return bool(self.options) and device.id not in self.options and not device.unlisted

    def is_queued(self, device: Device) -> bool:
        return self._of(device).get("qos") in (1, 2)

    def options_to_keep(self, device: Device) -> dict[str, object]:
        """Returns what it lacks for the broker to keep its alarms. A retained `action` would be done again."""
        if not (device.is_of_safety and device.is_listed):
            return {}
        wanted: dict[str, object] = {"qos": 1} if device.has_action else {"qos": 1, "retain": True}
        return {name: value for name, value in wanted.items() if name not in self._of(device)}

    def _of(self, device: Device) -> dict[str, object]:
        return {**self.defaults, **self.options.get(device.id, {})}


def read_settings(payload: bytes) -> GatewaySettings | None:
    try:
        config = json.loads(payload)["config"]
        options = {address: _delivery_options(own) for address, own in config["devices"].items()}
        return GatewaySettings(options, _delivery_options(config.get("device_options")))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _delivery_options(options: Any) -> dict[str, object]:
    return {name: options[name] for name in ("qos", "retain") if options and options.get(name) is not None}


def removed_by(response: bytes) -> str | None:
    """Returns the id or the name in an answer to `bridge/request/device/remove`, if the removal has worked."""
    try:
        answer = json.loads(response)
        return str(answer["data"]["id"]) if answer["status"] == "ok" else None
    except (ValueError, LookupError, TypeError, RecursionError):
        return None


def unlisted_device(gateway: str, name: str, data: Any) -> Device | None:
    """Makes a device of a message with an alarm, which must not wait until a list has its sender."""
    if not isinstance(data, dict) or not any(data.get(alarm) is True for alarm in _ALARMS):
        return None
    exposes = [{"type": "binary", "property": alarm} for alarm in _ALARMS if isinstance(data.get(alarm), bool)]
    return Device(gateway + name, gateway + name, name, gateway, sensors_of(list(exposes)), unlisted=True)


def _text(value: object) -> str:
    return encodable(value[:MAX_NAME_CHARS]) if isinstance(value, str) else ""


def entries(payload: bytes) -> Iterator[Any]:
    """Yields a JSON list an entry at a time, so that other work goes on in between. Raises ValueError."""
    file = io.TextIOWrapper(io.BytesIO(payload), encoding="utf-8-sig", errors="replace", newline="")
    text, decoder = file.read(WINDOW_CHARS), json.JSONDecoder()
    if not text.lstrip().startswith("["):
        raise ValueError("it is not a JSON list")
    position, dropped = text.index("[") + 1, 0
    while (gap := _BETWEEN_ENTRIES.match(text, position)) and not text.startswith("]", gap.end()):
        try:
            entry, end = decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError):
            end = 0
        may_be_cut = end in (0, len(text))
        if may_be_cut and (more := file.read(max(WINDOW_CHARS, len(text) - position))):
            text, position, dropped = text[position:] + more, 0, dropped + position
        elif end:
            yield entry
            position = end
        else:
            raise ValueError(f"its JSON is broken after character {dropped + gap.end()}")
