"""Knows which Zigbee devices are online, also across a restart."""

import asyncio
from datetime import UTC, datetime, timedelta
from itertools import islice

from bridge.devices.inventory import DEVICES_PER_TURN, Inventory
from bridge.intake.intake import Intake
from bridge.store.devices import DeviceStore
from heartbeat.devices.device import Device
from heartbeat.devices.zigbee_reader import ZigbeeReader
from heartbeat.kinds.device import device_value, gateway_link
from heartbeat.values.types import HOME_ASSISTANT, ONLINE


class Presences(ZigbeeReader):
    def __init__(self, store: DeviceStore, inventory: Inventory, intake: Intake) -> None:
        super().__init__(intake.values, intake.take, inventory.converter)
        self._store = store
        self._inventory = inventory
        self._intake = intake

    def load(self) -> None:
        self.presences = self._store.presences()
        self._intake.clock_stepped.connect(self._clock_stepped)

    def start(self) -> None:
        self._inventory.changed.connect(self._device_changed)
        for device in self._inventory:  # `init` lists them while no bridge runs
            if _is_followed(device) and device_value(self._values, device.key, ONLINE) is None:
                self.review(device, self._intake.now())

    def last_heard(self, device: Device) -> datetime | None:
        """Returns its last sign of life. A crash can lose an hour of these, but only minutes of a reading."""
        presence = self.presences.get(device.key)
        if presence and presence.heard is None:
            return None
        sensors = [each for each in device.sensors if each.type != ONLINE or not presence]
        times = [each.heard for s in sensors if (each := device_value(self._values, device.key_of(s), s.type))]
        if presence and presence.heard:
            times.append(datetime.fromtimestamp(presence.heard, UTC))
        return max(times, default=None)

    def is_pinged(self, device: Device) -> bool:
        presence = self.presences.get(device.key)
        return presence is not None and presence.is_pinged(device)

    def note_availability(self, device: Device, payload: bytes) -> None:
        now = self._intake.now()
        if self.read_availability(device, payload, now):
            self._store.put_presence(device.key, self.presence(device), now.timestamp())

    def note_sight(self, gateway: str, *, blind: bool) -> None:
        now = self._intake.now().timestamp()
        for device in self._inventory.listed_by(gateway).values():
            silences = self.presence(device).silences
            (silences.pause if blind else silences.resume)(now)
        for device in () if blind else self._inventory:
            if device.gateway == gateway:
                self.review(device, self._intake.now())

    async def review_all(self) -> None:
        devices = (device for device in self._inventory if _is_followed(device))
        while batch := list(islice(devices, DEVICES_PER_TURN)):
            now, outages = self._intake.now(), self._values.outages
            for device in batch:
                if device is self._inventory.get(device.id) and gateway_link(device.gateway) not in outages:
                    self.review(device, now)
            await asyncio.sleep(0)

    def save(self) -> None:
        now = self._intake.now().timestamp()
        with self._store.transaction():
            for key, presence in self.presences.items():
                self._store.put_presence(key, presence, now)

    def _device_changed(self, before: Device | None, device: Device | None) -> None:
        if before and before.key not in self._values.channels and self.presences.pop(before.key, None):
            self._store.remove_presence(before.key)
        if device and _is_followed(device) and gateway_link(device.gateway) not in self._values.outages:
            self.review(device, self._intake.now())

    def _clock_stepped(self, step: timedelta) -> None:
        for presence in self.presences.values():
            presence.silences.shift(step)
            presence.heard = presence.heard and presence.heard + step.total_seconds()


def _is_followed(device: Device) -> bool:
    """Returns False for a device of Home Assistant, which says itself whether that is online."""
    return device.gateway != HOME_ASSISTANT or device.left
