"""Follows one Zigbee2MQTT: its list of devices, its own state, and the messages of its devices."""

import asyncio
import zlib
from collections import deque
from collections.abc import Callable, Iterable

from bridge.devices.alarm_keeping import AlarmKeeping
from bridge.devices.inventory import DEVICES_PER_TURN, Inventory
from bridge.devices.presences import Presences
from bridge.devices.sensor_notices import SensorNotices
from bridge.intake.adapter import Services
from bridge.mqtt.message import MAX_MESSAGE_BYTES, Message
from bridge.util import lazy
from cron.language import _
from heartbeat.devices.device import Device
from heartbeat.devices.zigbee2mqtt import (
    AVAILABILITY,
    DEVICE_LIST,
    MAX_DEVICES,
    SETTINGS,
    DeviceList,
    GatewaySettings,
    entries,
    read_settings,
    removed_by,
    unlisted_device,
)
from heartbeat.kinds.device import channel_source, gateway_link
from heartbeat.kinds.topic import is_device_topic
from heartbeat.values.gateways import ZIGBEE2MQTT_STATE, Resends, says_offline, says_online
from heartbeat.values.reading import Doubt, Reading, Source, message_reading

_LONG_LIST_BYTES = 1024 * 1024
MAX_PER_TOPIC = 10
MAX_BYTES = 8 * 1024 * 1024


class Zigbee2Mqtt:
    def __init__(
        self, base_topic: str, services: Services, inventory: Inventory, presences: Presences, notices: SensorNotices
    ) -> None:
        self.gateway = f"{base_topic}/"
        self.nested: tuple[str, ...] = ()
        """The other gateways whose topics begin with ours."""
        self.resends = Resends()
        self.keeping = AlarmKeeping(services, self.gateway, self._devices_to_keep)
        self.is_started = False
        """A command that only learns the devices changes no setting, and has had no gap."""
        self._services = services
        self._broker = services.broker
        self._intake = services.intake
        self._inventory = inventory
        self._presences = presences
        self._notices = notices
        self._filter = f"{base_topic}/#"
        self._problem = f"zigbee2mqtt:{base_topic}"
        self._link = gateway_link(self.gateway)
        self._ids: dict[str, str] = {}
        """Of the devices, by name."""
        self._index()
        self._has_list = any(device.is_listed for device in self._listed())
        self._left_out: set[str] = set()
        self._groups: set[str] = set()
        self._removed: set[str] = set()
        """The ids or names that it has answered a removal with."""
        self._unread_settings: GatewaySettings | None = None
        """Only settings that are newer than its leaving can show that a device was removed."""
        self._is_offline = False
        self._has_spoken = False
        """Whether anything since the last connect shows that it runs. A broker that restarts may forget its will."""
        self._was_cut_off = True
        self._connection: object = None
        """The last one through which it was seen."""
        self._list_checksum: int | None = None
        self._unread_list: bytes | None = None
        self._list_reader: asyncio.Task[None] | None = None
        self._waiting = WaitingMessages()
        self._own_topics: dict[str, Callable[[Message], None]] = {
            DEVICE_LIST: self._note_list,
            ZIGBEE2MQTT_STATE: self._note_state,
            SETTINGS: self._note_settings,
            "bridge/logging": lambda message: None,  # one comes with each state
            "bridge/groups": self._note_groups,
            "bridge/response/device/remove": self._note_removal,
        }
        self._unsubscribe = self._broker.subscribe(self._filter, self._receive, durable=True)

    def close(self) -> None:
        self._unsubscribe()
        if self._list_reader:
            self._list_reader.cancel()
        self.keeping.stop()
        self._services.problems.clear(self._problem)
        self._intake.set_sight({self._link: None})

    def sight_changed(self) -> None:
        if self._broker.sees(self._filter):
            if self._connection is not None:
                self._connection, self._was_cut_off, self._has_spoken = None, True, False
                self._intake.values.trust.note_disconnect()
                self._notices.note_broker_lost()
        elif self._connection is not self._broker.watch_client:
            self._connection = self._broker.watch_client
            self._notices.note_broker_back()
            if self.is_started:
                self._intake.note_return(self.sources(), self._is_queued, kept=self._broker.has_kept_queue)
            self._catch_up()
        self._update_outage()

    async def until_list_is_read(self) -> None:
        if self._list_reader:
            await asyncio.wait([self._list_reader])

    def sources(self) -> list[Source]:
        return [channel_source(key) for device in self._devices() for key in device.channel_keys]

    def compare_with_retained(self, sources: Iterable[Source]) -> None:
        for device in {self._inventory.owner_of(source) for source in sources}:
            if device and device.gateway == self.gateway and not {"+", "#", "\0"}.intersection(device.name):
                own = set(map(channel_source, device.channel_keys))
                self._services.comparison.request(self.gateway + device.name, own, self._receive)

    def _listed(self) -> list[Device]:
        return list(self._inventory.listed_by(self.gateway).values())

    def _devices(self) -> list[Device]:
        """Returns them with what Home Assistant and the owner have added."""
        return [device for device in self._inventory if device.gateway == self.gateway]

    def _devices_to_keep(self) -> list[Device]:
        can_ask = self.is_started and not self._list_reader and self._link not in self._intake.values.outages
        return [device for device in self._devices() if device.is_of_safety] if can_ask else []

    def _index(self) -> None:
        """Lists the ids by name. A name belongs to a device that has left only until another takes it."""
        self._ids = {device.name: device.id for device in sorted(self._listed(), key=lambda device: not device.left)}

    def _is_queued(self, source: Source) -> bool:
        device, settings = self._inventory.owner_of(source), self.keeping.settings
        if device and settings:
            return settings.is_queued(device)
        reading = self._intake.values.readings.get(source)
        return reading is not None and reading.queued

    def _update_outage(self, *, restart: bool = False) -> None:
        name = "Zigbee2MQTT" if self.gateway == "zigbee2mqtt/" else f"Zigbee2MQTT ({self.gateway[:-1]})"
        own, unseen = None, self._broker.sees(self._filter)
        if self._is_offline:
            own = _("{name} is offline", name=name)
        elif not self._has_list:
            own = _("{name} has not sent its list of devices on {topic}", name=name, topic=self.gateway + DEVICE_LIST)
        elif not self._has_spoken:
            own = _("{name} has not been heard since the broker was connected", name=name)
        if own and not unseen:  # The broker's loss is a problem of its own.
            self._services.problems.report(
                self._problem, _("{cause}, so its devices cannot be seen.", cause=own), grace=True
            )
        elif not own or not self._services.notices.is_told(self._problem):  # A broker that stops sends all wills.
            self._services.problems.clear(self._problem)
        cause, known = unseen or own, self._intake.values.outages.get(self._link)
        if bool(cause) != bool(known):
            self._presences.note_sight(self.gateway, blind=bool(cause))
        if restart or cause != (known and known.cause):
            self._intake.set_sight({self._link: cause}, restart=restart)
            self.keeping.ask()

    def _receive(self, message: Message) -> None:
        if self.nested and message.topic.startswith(self.nested):
            return
        if self._was_cut_off:  # what the broker has queued counts, however long the outage was
            self._was_cut_off = False
            self._update_outage(restart=True)
        name = message.topic[len(self.gateway) :]
        if note := self._own_topics.get(name):
            note(message)
        elif self._list_reader and name in self._waiting.by_name:
            self._waiting.hold(name, message, only_last=False)  # to keep the order
        elif not self._put(name, message) and is_device_topic(name):
            self._take_unknown(name, message)

    def _read(self, message: Message) -> Reading:
        return message_reading(message.payload, self._intake.now(), retained=message.retained)

    def _note_state(self, message: Message) -> None:
        data, now = self._read(message).data, self._intake.now()
        self._is_offline, self._has_spoken = says_offline(data), True
        self.resends.note_state(data, now, retained=message.retained, queued=message.qos > 0)
        if self._is_offline:
            self._notices.suspects_crash = message.qos > 0  # Only its last will comes at QoS 1.
        elif says_online(data) and not message.retained:  # What it hears without a broker, it sends only if it starts.
            self.keeping.stop()
            self._intake.note_gap(self.sources(), Doubt.SENDER_CUT_OFF)
        self._update_outage()

    def _note_settings(self, message: Message) -> None:
        if settings := read_settings(message.payload):
            self.keeping.settings = self._notices.settings[self.gateway] = self._unread_settings = settings
            if not message.retained:
                self._notices.await_cache()
            self._catch_up()

    def _note_groups(self, message: Message) -> None:
        groups = self._read(message).data
        groups = groups if isinstance(groups, list) else []
        self._groups = {str(group.get("friendly_name")) for group in groups if isinstance(group, dict)}

    def _note_removal(self, message: Message) -> None:
        if not message.retained and (name := removed_by(message.payload)):
            self._removed.add(name)
            self._catch_up()

    def _put(self, name: str, message: Message) -> bool:
        """Returns whether it is of a known device."""
        if device := self._inventory.get(self._ids.get(name, "")):
            if not message.retained and (self._is_offline or not self._has_spoken or not self._has_list):
                self._is_offline, self._has_spoken = False, True  # Its last will can come after it has connected again.
                self._update_outage(restart=True)
            now, retained, queued = self._intake.now(), message.retained, message.qos > 0
            self._presences.read_state(device, message.payload, now, self.resends, retained=retained, queued=queued)
        elif device := self._inventory.get(self._ids.get(name.removesuffix(AVAILABILITY), "")):
            self._presences.note_availability(device, message.payload)
        return device is not None

    def _take_unknown(self, name: str, message: Message) -> None:
        if name in self._left_out or name in self._groups:
            return
        if self._list_reader or self._connection is None:  # The list is about to tell.
            self._waiting.hold(name, message, only_last=False)
            return
        # A retained alarm may be that of a device which was removed long ago.
        may_be_new = not (message.retained and self._has_list) and len(self._ids) < MAX_DEVICES
        if may_be_new and (device := unlisted_device(self.gateway, name, self._read(message).data)):
            self._waiting.take(name)
            self._ids[name] = device.id
            self._inventory.put(self.gateway, {device.id: device})
            self._update_outage(restart=True)
            self._put(name, message)
        else:
            self._waiting.hold(name, message, only_last=True)

    def _is_removed(self, device: Device) -> bool:
        if device.is_listed:
            return False
        is_answered, settings = not self._removed.isdisjoint((device.id, device.name)), self._unread_settings
        return is_answered or bool(settings and settings.has_removed(device))

    def _catch_up(self) -> None:
        """Does what has to wait until the newest list is read."""
        if self._list_reader or self._connection is None:
            return
        for device in filter(self._is_removed, self._listed()):
            self._inventory.put(self.gateway, {device.id: None})
            self._index()
        self._removed.clear()
        self._unread_settings = None
        for name in list(self._waiting.by_name):
            for message in self._waiting.take(name):
                if not self._put(name, message):
                    self._take_unknown(name, message)
        self.keeping.ask()

    def _note_list(self, message: Message) -> None:
        """Has a new list read. An empty message only clears the topic, and does not say that all devices are gone."""
        if not message.payload:
            return
        checksum, self._list_checksum = self._list_checksum, zlib.crc32(message.payload)
        self._has_spoken = True
        if message.too_large:
            fault = f"it is larger than {MAX_MESSAGE_BYTES // 2**20} MiB, so the last list stays in use"
            self._inventory.report_faults(self.gateway, [fault])
        elif checksum != self._list_checksum:  # It sends the same list again for many reasons.
            self._unread_list = message.payload
            self._list_reader = self._list_reader or self._services.tasks.spawn(
                self._read_lists(), "Zigbee2MQTT's devices"
            )
        self._update_outage()

    async def _read_lists(self) -> None:
        while (payload := self._unread_list) is not None:
            self._unread_list = None
            try:
                found = await self._parse(payload)
            except ValueError as error:
                self._inventory.report_faults(self.gateway, [f"{error}, so the last list stays in use"])
            else:
                await self._take_list(found)
        self._list_reader = None
        self._catch_up()
        self._update_outage()

    async def _parse(self, payload: bytes) -> DeviceList:
        if len(payload) > _LONG_LIST_BYTES:
            (await lazy.load("bridge.util.memory")).free_large_blocks_at_once()
        found = DeviceList(self.gateway, dict(self._inventory.listed_by(self.gateway)))
        for position, entry in enumerate(entries(payload)):
            found.add(position, entry)
            if position % DEVICES_PER_TURN == 0:
                await asyncio.sleep(0)
        return found

    async def _take_list(self, found: DeviceList) -> None:
        before = found.known
        devices = {id_: device for id_, device in found.with_known().items() if not self._is_removed(device)}
        self._inventory.report_faults(self.gateway, found.faults)
        # Until a device is in place, its messages wait.
        self._ids = {name: id_ for name, id_ in self._ids.items() if devices.get(id_) == before.get(id_)}
        self._has_list = True
        self._update_outage()  # Afterwards, the first list's devices would all come into sight in one turn.
        await self._inventory.replace(self.gateway, devices)
        self._left_out = set(found.left_out.values())
        self._index()
        for device in devices.values():
            if device.id in before and before[device.id].name != device.name:
                self.resends.note_renaming(device.key, self._intake.now())
        for count, name in enumerate(list(self._waiting.by_name)):
            if name in self._ids or name.removesuffix(AVAILABILITY) in self._ids:
                for message in self._waiting.take(name):
                    self._put(name, message)
            if count % DEVICES_PER_TURN == 0:
                await asyncio.sleep(0)


class WaitingMessages:
    """Messages that the next list of devices may explain, by what follows the base topic. The oldest make room."""

    def __init__(self) -> None:
        self.by_name: dict[str, deque[Message]] = {}
        self._bytes = 0

    def hold(self, name: str, message: Message, *, only_last: bool) -> None:
        waiting = self.by_name.setdefault(name, deque())
        waiting.append(message)
        self._bytes += len(message.payload)
        while len(waiting) > (1 if only_last else MAX_PER_TOPIC):
            self._bytes -= len(waiting.popleft().payload)
        while self._bytes > MAX_BYTES or len(self.by_name) > 2 * MAX_DEVICES:
            self.take(next(iter(self.by_name)))

    def take(self, name: str) -> deque[Message]:
        messages = self.by_name.pop(name, deque())
        self._bytes -= sum(len(message.payload) for message in messages)
        return messages
