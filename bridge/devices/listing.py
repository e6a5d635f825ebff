"""`device/list`: each device, and the checks that watch it."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime

from bridge.config.current import CurrentConfig
from bridge.config.sections import keys
from bridge.devices.inventory import DEVICES_PER_TURN, Inventory
from bridge.operations.table import Data, Operations, Request
from bridge.values.feed import ValueFeed
from cron.clock import iso
from heartbeat.check import Check
from heartbeat.devices.device import Device
from heartbeat.values.types import HOME_ASSISTANT, ONLINE, DeviceType
from heartbeat.values.watch import Watch

_ONLINE = Watch(type=ONLINE, guesses=True)


@dataclass(frozen=True, slots=True)
class DeviceChecks:
    checks: list[str]
    uncovered: list[DeviceType]
    """The types of which some channel is watched by no check."""


class DeviceListing:
    def __init__(
        self,
        current_config: CurrentConfig,
        inventory: Inventory,
        feed: ValueFeed,
        checks: Callable[[], Iterable[Check]],
    ) -> None:
        self._current_config = current_config
        self._inventory = inventory
        self._feed = feed
        self._checks = checks

    def register(self, operations: Operations) -> None:
        operations.register("device/list", self._list, keys({}), "read")

    def coverage(self, device: Device) -> DeviceChecks:
        checks: list[str] = []
        covered: set[tuple[str, DeviceType]] = set()
        for check in self._checks():
            seen = [each for watch in check.watch.values() if (each := self._seen_by(watch, device)) is not None]
            if seen and check.enabled:
                checks.append(check.id)
                covered.update(*seen)
        own = {(device.key_of(sensor), sensor.type) for sensor in device.sensors if not sensor.guessed}
        uncovered = {kind for _, kind in (own | {(device.key, ONLINE)}) - covered}
        if "battery_low" not in uncovered or ("battery" in device.types and "battery" not in uncovered):
            uncovered -= {"battery", "battery_low"}  # Either tells of a battery that runs out.
        return DeviceChecks(checks, sorted(uncovered))

    def is_online(self, device: Device) -> bool | None:
        """None while its gateway cannot be seen."""
        sample = self._feed.sample(_ONLINE, device.key)
        return None if sample.problem else bool(sample.value)

    async def _list(self, request: Request) -> Data:
        devices = []
        for count, device in enumerate(sorted(self._inventory, key=lambda device: device.label.casefold())):
            devices.append(self._describe(device))
            if count % DEVICES_PER_TURN == DEVICES_PER_TURN - 1:
                await asyncio.sleep(0)
        return {"devices": devices, "enabled": self._current_config.config.devices.enabled}

    def _describe(self, device: Device) -> Data:
        coverage = self.coverage(device)
        return {
            "id": device.key,
            "name": self._current_config.redact(device.label),
            "source": device.source,
            "area": device.area or None,
            "labels": list(device.labels),
            "model": device.model or None,
            "types": device.types,
            "guessed_types": device.guessed_types,
            "online": self.is_online(device),
            "heard": iso(self._last_heard(device), self._current_config.config.timezone),
            "checks": coverage.checks,
            "uncovered": coverage.uncovered,
        }

    def _last_heard(self, device: Device) -> datetime | None:
        """Of its measured values. That it is online is also worked out while it is silent."""
        sensors = (each for each in device.sensors if each.type != ONLINE)
        values = (self._feed.values.device_value(device.key_of(each), each.type) for each in sensors)
        return max((each.heard for each in values if each), default=None)

    def _seen_by(self, watch: Watch, device: Device) -> set[tuple[str, DeviceType]] | None:
        """The channel keys and types that a watch sees of a device. None if it does not watch the device at all."""
        if watch.type:
            channels = self._feed.values.channels
            return {(key, watch.type) for key in device.channel_keys if watch.takes(channels.get(key, {}))} or None
        if watch.entity:
            twin = self._inventory.listed_by(HOME_ASSISTANT).get(device.id)
            sensors = [sensor for sensor in twin.sensors if watch.matches(sensor.source)] if twin else []
            return {(device.key_of(sensor), sensor.type) for sensor in sensors} or None
        topic = device.gateway + device.name
        if device.gateway == HOME_ASSISTANT:
            return None
        if not watch.matches(topic):
            return {(device.key, ONLINE)} if watch.matches(f"{topic}/availability") else None
        seen = {(device.key_of(each), each.type) for each in device.sensors if watch.field in (None, each.source)}
        if watch.stale_after and (seen or self._feed.values.is_member(watch, topic)):
            seen.add((device.key, ONLINE))
        return seen if seen or not watch.is_wildcard or self._feed.values.is_member(watch, topic) else None
