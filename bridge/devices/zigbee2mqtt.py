"""Follows one Zigbee2MQTT: its list of devices, its own state, and the messages of its devices."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable

from bridge.devices.inventory import DEVICES_PER_TURN, Inventory, with_known_keys
from bridge.devices.zigbee_values import ZigbeeValues
from bridge.mqtt.broker import Broker
from bridge.mqtt.message import Message
from bridge.util import lazy
from bridge.util.problems import Problems
from bridge.util.tasks import Tasks
from bridge.values.feed import ValueFeed
from bridge.values.retained_comparison import RetainedComparison
from heartbeat.devices.device import Device
from heartbeat.devices.json_list import entries
from heartbeat.devices.zigbee2mqtt import MAX_DEVICES, DeviceList, unlisted_device
from heartbeat.values.gateways import says_offline
from heartbeat.values.reading import Reading, message_reading
from heartbeat.values.watch import Source, is_device_topic

MAX_WAITING_PER_TOPIC = 10
MAX_WAITING_BYTES = 8 * 1024 * 1024
_LONG_LIST_BYTES = 1024 * 1024
_AVAILABILITY = "/availability"


class Zigbee2Mqtt:
    def __init__(
        self,
        base_topic: str,
        broker: Broker,
        problems: Problems,
        tasks: Tasks,
        feed: ValueFeed,
        inventory: Inventory,
        values: ZigbeeValues,
        comparison: RetainedComparison,
    ) -> None:
        self.gateway = f"{base_topic}/"
        self.nested: tuple[str, ...] = ()
        """The other gateways whose topics begin with ours."""
        self._filter = f"{base_topic}/#"
        self._problem = f"zigbee2mqtt:{base_topic}"
        self._broker = broker
        self._problems = problems
        self._tasks = tasks
        self._feed = feed
        self._inventory = inventory
        self._values = values
        self._comparison = comparison
        self._unsubscribe: Callable[[], None] | None = None
        self._by_name = {device.name: device for device in inventory.listed_by(self.gateway).values()}
        self._has_list = any(not device.unlisted for device in self._by_name.values())
        self._left_out: set[str] = set()
        self._groups: set[str] = set()
        self._is_offline = False
        self._was_cut_off = True
        self._unread_list: bytes | None = None
        self._reader: asyncio.Task[None] | None = None
        self._waiting: dict[str, deque[Message]] = {}
        """Messages on topics that the next list may explain, by what follows the base topic."""
        self._waiting_bytes = 0

    def open(self) -> None:
        self._unsubscribe = self._broker.subscribe(self._filter, self._receive, durable=True)
        self.sight_changed()

    def close(self) -> None:
        if self._unsubscribe:
            self._unsubscribe()
        if self._reader:
            self._reader.cancel()
        self._problems.clear(self._problem)
        self._feed.set_outages({self.gateway: None})

    def sight_changed(self) -> None:
        if self._broker.sees(self._filter):
            if self.gateway not in self._feed.values.outages:
                self._was_cut_off = True
                self._feed.values.retained.note_disconnect()
        elif not self._has_list and not self._reader:
            self._take_waiting()
        self._update_outage()

    def compare_with_retained(self, sources: Iterable[Source]) -> None:
        channels = [self._feed.values.channels.get(source.name, {}) for source in sources if source.kind == "device"]
        listed = self._inventory.listed_by(self.gateway)
        for device_id in {value.device_id for channel in channels for value in channel.values()} & listed.keys():
            device = listed[device_id]
            if not {"+", "#", "\0"}.intersection(device.name):
                own = {Source("device", key) for key in device.channel_keys}
                self._comparison.request(self.gateway + device.name, own, self._receive)

    def _update_outage(self, *, restart: bool = False) -> None:
        name, own = f"Zigbee2MQTT at {self.gateway[:-1]}", None
        if self._is_offline:
            own = f"{name} is offline"
        elif not self._has_list:
            own = f"{name} has not sent its list of devices on {self.gateway}bridge/devices"
        unseen = self._broker.sees(self._filter)
        if own and not unseen:  # The broker's loss is a problem of its own.
            self._problems.report(self._problem, f"{own}, so its devices cannot be seen.", grace=True)
        elif not own:
            self._problems.clear(self._problem)
        cause, known = unseen or own, self._feed.values.outages.get(self.gateway)
        if bool(cause) != bool(known):
            self._values.note_sight(self.gateway, blind=bool(cause))
        if restart or cause != (known and known.cause):
            self._feed.set_outages({self.gateway: cause}, restart=restart)

    def _receive(self, message: Message) -> None:
        if self.nested and message.topic.startswith(self.nested):
            return
        if self._was_cut_off:  # what the broker has queued counts, however long the outage was
            self._was_cut_off = False
            self._update_outage(restart=True)
        name = message.topic.removeprefix(self.gateway)
        if name == "bridge/devices":
            self._note_list(message.payload)
        elif name == "bridge/state":
            self._note_state(message)
        elif name == "bridge/groups":
            groups = self._read(message).data
            groups = groups if isinstance(groups, list) else []
            self._groups = {str(group.get("friendly_name")) for group in groups if isinstance(group, dict)}
        elif name in self._waiting and self._reader:
            self._hold(name, message)  # to keep the order
        elif not self._put(name, message) and is_device_topic(name):
            self._take_unknown(name, message)

    def _read(self, message: Message) -> Reading:
        return message_reading(message.payload, self._feed.now(), retained=message.retained)

    def _note_state(self, message: Message) -> None:
        self._is_offline = says_offline(self._read(message).data)
        if not message.retained:
            self._feed.values.note_announcement(message.topic, message.payload, self._feed.now())
        self._update_outage()

    def _put(self, name: str, message: Message) -> bool:
        """Whether it is of a known device."""
        if device := self._by_name.get(name):
            if not message.retained and (self._is_offline or not self._has_list):
                self._is_offline = False  # Its last will can come after it has connected again.
                self._update_outage(restart=True)
            self._values.put_message(device, self._read(message), message.payload)
        elif device := self._by_name.get(name.removesuffix(_AVAILABILITY)):
            self._values.put_availability(device, self._read(message))
        return device is not None

    def _take_unknown(self, name: str, message: Message) -> None:
        if name in self._left_out or name in self._groups:
            return
        # A retained alarm may be that of a device which was removed long ago, and the list will tell.
        may_be_new = not message.retained or not (self._has_list or self._broker.sees(self._filter))
        has_room = len(self._by_name) < MAX_DEVICES
        device = unlisted_device(self.gateway, name, self._read(message).data) if may_be_new and has_room else None
        if device and not self._reader:
            self._drop_waiting(name)
            self._by_name[name] = device
            self._inventory.add(device)
            self._update_outage(restart=True)
            self._put(name, message)
        else:
            self._hold(name, message)

    def _hold(self, name: str, message: Message) -> None:
        waiting = self._waiting.setdefault(name, deque())
        waiting.append(message)
        self._waiting_bytes += len(message.payload)
        if len(waiting) > (MAX_WAITING_PER_TOPIC if self._reader else 1):
            self._waiting_bytes -= len(waiting.popleft().payload)
        while self._waiting_bytes > MAX_WAITING_BYTES or len(self._waiting) > 2 * MAX_DEVICES:
            self._drop_waiting(next(iter(self._waiting)))

    def _drop_waiting(self, name: str) -> deque[Message]:
        messages = self._waiting.pop(name, deque())
        self._waiting_bytes -= sum(len(message.payload) for message in messages)
        return messages

    def _take_waiting(self) -> None:
        for name in list(self._waiting):
            for message in self._drop_waiting(name):
                if not self._put(name, message):
                    self._take_unknown(name, message)

    def _note_list(self, payload: bytes) -> None:
        """An empty message only clears the topic. It does not say that all devices are gone."""
        if payload:
            self._unread_list = payload
            self._reader = self._reader or self._tasks.spawn(self._read_lists(), "Zigbee2MQTT's devices")

    async def _read_lists(self) -> None:
        while (payload := self._unread_list) is not None:
            self._unread_list = None
            try:
                await self._take_list(await self._parse(payload))
            except _BrokenList as error:
                self._inventory.report_faults(self.gateway, [f"{error}, so the last list stays in use"])
        self._reader = None
        self._take_waiting()
        self._update_outage()

    async def _parse(self, payload: bytes) -> DeviceList:
        if len(payload) > _LONG_LIST_BYTES:
            (await lazy.load("bridge.util.memory")).free_large_blocks_at_once()
        found = DeviceList(self.gateway, self._inventory.listed_by(self.gateway))
        try:
            for position, entry in enumerate(entries(payload)):
                found.add(position, entry)
                if position % DEVICES_PER_TURN == 0:
                    await asyncio.sleep(0)
        except ValueError as error:
            raise _BrokenList(error) from None
        return found

    async def _take_list(self, found: DeviceList) -> None:
        before = dict(self._inventory.listed_by(self.gateway))
        devices = with_known_keys(found.devices.values(), before)
        for device in before.values():  # One whose entry has become malformed stays as it was.
            if not found.malformed.isdisjoint((device.id, device.name)):
                devices.setdefault(device.id, device)
        self._inventory.report_faults(self.gateway, found.faults)
        by_name = {device.name: device for device in devices.values()}
        # Until a device is in place, its messages wait.
        self._by_name = {name: each for name, each in self._by_name.items() if by_name.get(name) == each}
        await self._inventory.replace(self.gateway, devices)
        removed = {device.name for device in before.values() if not device.unlisted} - by_name.keys()
        self._left_out = {*found.left_out.values(), *removed}
        self._by_name = by_name
        self._has_list = True
        for count, name in enumerate(list(self._waiting)):
            if _device_of(name, by_name):
                for message in self._drop_waiting(name):
                    self._put(name, message)
            if count % DEVICES_PER_TURN == 0:
                await asyncio.sleep(0)


class _BrokenList(Exception):
    pass


def _device_of(name: str, by_name: dict[str, Device]) -> Device | None:
    return by_name.get(name) or by_name.get(name.removesuffix(_AVAILABILITY))
