"""All devices of all gateways, each once. It keeps the store and the watches in step with them."""

import asyncio
import logging
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

from bridge.config.current import CurrentConfig
from bridge.store.devices import DeviceStore
from bridge.util.problems import Problems
from bridge.util.signals import Signal
from bridge.values.feed import ValueFeed
from heartbeat.devices.channels import channels_of, merged
from heartbeat.devices.conversion import Battery, Value, read_values
from heartbeat.devices.device import Device
from heartbeat.values.types import HOME_ASSISTANT, DeviceType

DEVICES_PER_TURN = 10
"""How many are dealt with before other work, such as an alert, has its turn."""
_MAX_FAULTS_NAMED = 10

log = logging.getLogger(__name__)


class Inventory:
    def __init__(self, current_config: CurrentConfig, problems: Problems, store: DeviceStore, feed: ValueFeed) -> None:
        self._current_config = current_config
        self._problems = problems
        self._store = store
        self._feed = feed
        self._listed: dict[str, dict[str, Device]] = {}
        """By gateway and id."""
        self._devices: dict[str, Device] = {}
        """By id."""
        self._batteries: dict[str, Battery] = {}
        self.changed: Signal[[Device | None, Device | None]] = Signal()
        """With a device as it was and as it is."""

    def __iter__(self) -> Iterator[Device]:
        return iter(list(self._devices.values()))

    def get(self, device_id: str) -> Device | None:
        return self._devices.get(device_id)

    def listed_by(self, gateway: str) -> Mapping[str, Device]:
        """By id, and as that gateway knows them."""
        return self._listed.get(gateway, {})

    def load(self, gateways: Collection[str]) -> None:
        for device in self._store.devices():
            self._listed.setdefault(device.gateway, {})[device.id] = device
        self.keep_only(gateways)

    def keep_only(self, gateways: Collection[str]) -> None:
        """Also takes up a new temperature unit."""
        ids = {device_id for listed in self._listed.values() for device_id in listed}
        with self._store.transaction():
            for gateway in self._listed.keys() - set(gateways):
                for device in self._listed.pop(gateway).values():
                    self._store.remove(device)
                self.report_faults(gateway, [])
        for device_id in ids:
            self._publish(device_id)

    async def replace(self, gateway: str, devices: Mapping[str, Device]) -> None:
        """Those that are new come first, so that one which takes another's key leaves no gap."""
        ids = iter([*devices, *(self.listed_by(gateway).keys() - devices.keys())])
        while batch := list(islice(ids, DEVICES_PER_TURN)):
            self._put(gateway, {device_id: devices.get(device_id) for device_id in batch})
            await asyncio.sleep(0)

    def add(self, device: Device) -> None:
        self._put(device.gateway, {device.id: device})

    def report_faults(self, gateway: str, faults: list[str]) -> None:
        problem = f"devices:{gateway}"
        if not faults:
            self._problems.clear(problem)
            return
        more = f"; and {len(faults) - _MAX_FAULTS_NAMED} more" if len(faults) > _MAX_FAULTS_NAMED else ""
        named = "; ".join(faults[:_MAX_FAULTS_NAMED])
        message = f"The list of devices from {gateway.rstrip('/')} has a fault: {named}{more}."
        if not (known := self._problems.get(problem)) or known.message != message:
            log.warning("%s", message)
        self._problems.report(problem, message, grace=True)

    def read(
        self, device: Device, sent: Mapping[str, Any]
    ) -> tuple[dict[str, dict[DeviceType, Value]], dict[str, Battery]]:
        """The values by channel key, and what `remember` takes for each channel whose values turn out to be new."""
        for key in device.channel_keys:
            if key not in self._batteries and (stored := self._feed.values.device_value(key, "battery_low")):
                self._batteries[key] = Battery(low=bool(stored.value))
        return read_values(device, sent, self._batteries, self._current_config.config.temperature_unit)

    def remember(self, key: str, batteries: Mapping[str, Battery]) -> None:
        if key in batteries:
            self._batteries[key] = batteries[key]

    def _put(self, gateway: str, devices: Mapping[str, Device | None]) -> None:
        listed = self._listed.setdefault(gateway, {})
        changed = {device_id: device for device_id, device in devices.items() if listed.get(device_id) != device}
        with self._feed.gathering(), self._store.transaction():
            for device_id, device in changed.items():
                if device:
                    listed[device_id] = device
                    self._store.put(device)
                else:
                    self._store.remove(listed.pop(device_id))
                self._publish(device_id)

    def _publish(self, device_id: str) -> None:
        before, device = self._devices.pop(device_id, None), self._merged(device_id)
        channels = channels_of(device, self._current_config.config.temperature_unit) if device else {}
        if device:
            self._devices[device_id] = device
        for key, channel in channels.items():
            self._feed.set_channel(key, channel)
        for key in set(before.channel_keys if before else ()) - channels.keys():
            if all(value.device_id == device_id for value in self._feed.values.channels.get(key, {}).values()):
                self._batteries.pop(key, None)
                self._feed.set_channel(key, None)
        if before != device:
            self.changed.emit(before, device)

    def _merged(self, device_id: str) -> Device | None:
        known = {gateway: listed[device_id] for gateway, listed in self._listed.items() if device_id in listed}
        twin = known.pop(HOME_ASSISTANT, None)
        zigbee = next(iter(known.values()), None)
        return merged(zigbee, twin) if zigbee and twin else zigbee or twin


def with_known_keys(devices: Iterable[Device], before: Mapping[str, Device]) -> dict[str, Device]:
    """By id. A device keeps its key, also the one that it had before its gateway listed it."""
    unlisted = {device.name: device for device in before.values() if device.unlisted}
    keyed = {}
    for device in devices:
        known = before.get(device.id) or unlisted.get(device.name)
        keyed[device.id] = replace(device, key=known.key) if known and known.key != device.key else device
    return keyed
