"""Turns the messages of Zigbee devices into values by type, and knows which devices are online."""

import asyncio
import zlib
from datetime import timedelta
from itertools import islice
from typing import Any

from bridge.devices.inventory import DEVICES_PER_TURN, Inventory
from bridge.store.devices import DeviceStore
from bridge.values.feed import ValueFeed
from heartbeat.devices.device import Device
from heartbeat.devices.presence import Presence
from heartbeat.values.gateways import says_offline
from heartbeat.values.reading import Reading, device_time
from heartbeat.values.types import HOME_ASSISTANT, ONLINE


class ZigbeeValues:
    def __init__(self, store: DeviceStore, inventory: Inventory, feed: ValueFeed) -> None:
        self._store = store
        self._inventory = inventory
        self._feed = feed
        self._presences: dict[str, Presence] = {}

    def load(self) -> None:
        self._presences = self._store.presences()
        self._feed.clock_stepped.connect(self._clock_stepped)

    def start(self) -> None:
        self._inventory.changed.connect(self._device_changed)
        for device in self._inventory:  # `init` lists them while no bridge runs
            if self._feed.values.device_value(device.key, ONLINE) is None:
                self._device_changed(None, device)

    def put_message(self, device: Device, message: Reading, payload: bytes) -> None:
        """A gateway clears a topic when it renames or removes a device, and then the list tells which."""
        if message.cleared or not (message.fault or isinstance(message.data, dict)):
            return
        sent = dict.fromkeys(sensor.source for sensor in device.sensors) if message.fault else message.data
        values, batteries = self._inventory.read(device, sent)
        presence = self._presence(device)
        heard = min(device_time(message, "last_seen", self._feed.values.zone) or message.received, message.received)
        # By the checksum, a message repeats another only if all of it does.
        common = {"last_seen": sent.get("last_seen"), "checksum": zlib.crc32(payload)}
        online = presence.is_online(device, (message.received - heard).total_seconds())
        for key in device.channel_keys:
            data: dict[Any, object] = {**values.get(key, {}), ONLINE: online, **common}
            reading = Reading(data, message.received, retained=message.retained)
            if self._feed.put_device_message(key, device.gateway + device.name, reading):
                self._inventory.remember(key, batteries)
                presence.silences.heard(heard.timestamp())

    def put_availability(self, device: Device, message: Reading) -> None:
        presence = self._presence(device)
        available = None if message.data is None else not says_offline(message.data)
        if available == presence.available:
            return
        if available and presence.available is False:
            presence.silences.heard(message.received.timestamp())
        presence.available = available
        self._store.put_presence(device.key, presence, message.received.timestamp())
        self._put_online(device)

    def note_sight(self, gateway: str, *, blind: bool) -> None:
        now = self._feed.now().timestamp()
        for device in self._inventory.listed_by(gateway).values():
            silences = self._presence(device).silences
            (silences.pause if blind else silences.resume)(now)

    async def find_overdue(self) -> None:
        devices = (device for device in self._inventory if device.gateway != HOME_ASSISTANT)
        while batch := list(islice(devices, DEVICES_PER_TURN)):
            for device in batch:
                if device is self._inventory.get(device.id) and device.gateway not in self._feed.values.outages:
                    self._put_online(device)
            await asyncio.sleep(0)

    def save(self) -> None:
        now = self._feed.now().timestamp()
        with self._store.transaction():
            for key, presence in self._presences.items():
                self._store.put_presence(key, presence, now)

    def _presence(self, device: Device) -> Presence:
        return self._presences.setdefault(device.key, Presence())

    def _put_online(self, device: Device) -> None:
        presence, now = self._presence(device), self._feed.now().timestamp()
        if presence.silences.current(now) is None:  # The silence of one that was never heard begins now.
            presence.silences.heard(now)
        online = presence.is_online(device, presence.silences.current(now) or 0)
        for key in device.channel_keys:
            known = self._feed.values.device_value(key, ONLINE)
            if known.value != online if known else key == device.key:
                self._feed.put_device_value(key, ONLINE, online)

    def _device_changed(self, before: Device | None, device: Device | None) -> None:
        if before and before.key not in self._feed.values.channels and self._presences.pop(before.key, None):
            self._store.remove_presence(before.key)
        if device and device.gateway != HOME_ASSISTANT:
            self._put_online(device)

    def _clock_stepped(self, step: timedelta) -> None:
        for presence in self._presences.values():
            presence.silences.shift(step)
