"""`device/list` and `device/forget`."""

import asyncio
from collections.abc import Callable, Collection
from typing import Literal

from bridge.config.sections import keys
from bridge.devices.adapter import DeviceAdapter
from bridge.devices.coverage import DeviceCoverage
from bridge.devices.inventory import DEVICES_PER_TURN, find_device
from bridge.operations.table import Data, Operations, Request, RequestError, by_id
from cron.clock import iso
from heartbeat.check import Check
from heartbeat.devices.device import Device, Sensor
from heartbeat.kinds.device import DeviceWatch
from heartbeat.values.types import ONLINE

_ONLINE = DeviceWatch(type=ONLINE, guesses=True)

State = Literal["online", "offline", "left", "unheard"]


class DeviceListing:
    def __init__(self, devices: DeviceAdapter, checks: Callable[[], Collection[Check]]) -> None:
        self._current_config = devices.services.current_config
        self._inventory = devices.inventory
        self._presences = devices.presences
        self._intake = devices.services.intake
        self._coverage = DeviceCoverage(devices.inventory, self._intake.values)
        self._checks = checks

    def register(self, operations: Operations) -> None:
        operations.register("device/list", self._list, keys({}), "read")
        operations.register("device/forget", self._forget, by_id(), "edit")

    async def _list(self, request: Request) -> Data:
        devices, checks = [], self._checks()
        for count, device in enumerate(sorted(self._inventory, key=lambda device: device.label.casefold())):
            devices.append(self._describe(device, checks))
            if count % DEVICES_PER_TURN == DEVICES_PER_TURN - 1:
                await asyncio.sleep(0)
        return {"devices": devices, "enabled": self._current_config.config.devices.enabled}

    def _forget(self, request: Request) -> Data:
        device = find_device(self._inventory, request.body["id"])
        name = self._current_config.redact(device.label)
        if device.is_listed:
            gateway = "Zigbee2MQTT" if device.source == "zigbee2mqtt" else "Home Assistant"
            raise RequestError(f"{gateway} still lists {name}, so it would come back; remove it there", "refused")
        self._inventory.forget(device.id)
        return {"id": device.key, "name": name}

    def _describe(self, device: Device, checks: Collection[Check]) -> Data:
        coverage, heard = self._coverage.of(device, checks), self._presences.last_heard(device)
        sample = self._intake.sample(_ONLINE, device.key)
        online = None if sample.problem else bool(sample.value)
        return {
            "id": device.key,
            "name": self._current_config.redact(device.label),
            "source": device.source,
            "area": device.area or None,
            "labels": list(device.labels),
            "model": device.model or None,
            "types": device.types,
            "guessed_types": device.guessed_types,
            "state": _state(device, online, is_heard=bool(heard) or self._presences.is_pinged(device)),
            "online": online,
            "heard": iso(heard, self._current_config.config.timezone),
            "checks": coverage.checks,
            "uncovered": coverage.uncovered,
            "sensors": [self._describe_sensor(device, sensor) for sensor in device.sensors],
            "can_forget": not device.is_listed,
        }

    def _describe_sensor(self, device: Device, sensor: Sensor) -> Data:
        return {
            "sensor": sensor.source,
            "type": sensor.type,
            "guessed": sensor.guessed,
            "key": device.key_of(sensor),
            "name": self._current_config.redact(f"{device.label} {sensor.channel_name}".strip()),
        }


def _state(device: Device, online: bool | None, *, is_heard: bool) -> State | None:
    """Returns None if it may have changed while its gateway cannot be seen."""
    if device.left:
        return "left"
    if online is False:
        return "offline"
    return "unheard" if not is_heard else "online" if online else None
