"""Turns the messages of Zigbee devices into observations, live or in a replay."""

import zlib
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from heartbeat.devices.channels import channels_of
from heartbeat.devices.conversion import Converter, TemperatureUnit
from heartbeat.devices.device import Device
from heartbeat.devices.zigbee2mqtt import AVAILABILITY, DEVICE_LIST, MAX_DEVICES, DeviceList, entries
from heartbeat.kinds.device import channel_source, device_value
from heartbeat.values.gateways import LINK_QUALITY, ZIGBEE2MQTT_STATE, Resends, says_offline
from heartbeat.values.latest import Declaration, Observation, Sink, Values
from heartbeat.values.payload import decode_fields
from heartbeat.values.reading import Reading, device_time, message_reading
from heartbeat.values.silences import Silences
from heartbeat.values.trust import DERIVED, RESTORED, RETAINED, UNQUEUED
from heartbeat.values.types import ONLINE

_LAST_SEEN = "last_seen"
_CHECKSUM = "checksum"
"""By it, a message repeats another only if all of it does."""
_REVIEW_EVERY = timedelta(minutes=1)


@dataclass(slots=True)
class Presence:
    """Whether a Zigbee device is online. Times are seconds since the epoch."""

    available: bool | None = None
    """What its gateway says. Zigbee2MQTT says nothing unless its availability is turned on."""
    silences: Silences = field(default_factory=Silences)
    heard: float | None = None
    """Its last sign of life."""

    def note_heard(self, time: float) -> None:
        self.heard = max(self.heard or time, time)
        self.silences.heard(time)

    def is_pinged(self, device: Device) -> bool:
        """Returns whether its gateway asks it, so that it may well have nothing to say for weeks."""
        return device.powered and self.available is not None

    def is_online(self, device: Device, silent_seconds: float) -> bool:
        if device.left:
            return False
        if self.is_pinged(device):
            return bool(self.available)
        if device.reports_by_itself:
            is_overdue = silent_seconds > 0 and silent_seconds > self.silences.patient_deadline
            return self.available is not False and not is_overdue
        # Of a button, the gateway too knows only that nobody has pressed it.
        return self.available is not False or device.has_action


class ZigbeeReader:
    def __init__(self, values: Values, sink: Sink, converter: Converter) -> None:
        self._values = values
        self._sink = sink
        self._converter = converter
        self.presences: dict[str, Presence] = {}
        """By the key of the device."""

    def presence(self, device: Device) -> Presence:
        return self.presences.get(device.key) or self.presences.setdefault(device.key, Presence())

    def read_state(
        self, device: Device, payload: bytes, now: datetime, resends: Resends, *, retained: bool, queued: bool
    ) -> None:
        """Ignores an empty message: a gateway clears a topic when it renames or removes a device, as its list tells."""
        try:
            sent = decode_fields(payload, (*device.sources, _LAST_SEEN, LINK_QUALITY))
        except ValueError:
            sent = dict.fromkeys(device.sources)
        if sent is None:
            return
        known = self._values.readings.get(channel_source(device.key))
        last, checksum = (known and known.data) or {}, zlib.crc32(payload)
        sends_link_quality = last.get(LINK_QUALITY, device.has_link_quality)
        has_link_quality = sent.get(LINK_QUALITY) is not None
        lost = sends_link_quality and not has_link_quality
        if retained:
            # A broker that crashed goes back to its last save, where an alarm had not begun.
            is_kept = known is not None and known.queued and device.is_of_safety
            provenance = RESTORED if lost else UNQUEUED if is_kept else RETAINED
        else:
            provenance = resends.provenance(
                device.key, now, repeats=checksum == last.get(_CHECKSUM), lost_link_quality=lost
            )
        common: dict[Any, object] = {_CHECKSUM: checksum, LINK_QUALITY: sends_link_quality}
        presence, heard = self.presence(device), now
        if _LAST_SEEN in sent:
            common[_LAST_SEEN] = sent[_LAST_SEEN]
            heard = min(device_time(Reading(common, now), _LAST_SEEN, self._values.zone) or now, now)
        if provenance.is_sign_of_life:
            common[LINK_QUALITY] = has_link_quality
            common[ONLINE] = presence.is_online(device, (now - heard).total_seconds())
        values = self._converter.read(device, sent)
        for key in device.channel_keys:
            source = channel_source(key)
            before = self._values.readings.get(source) if retained else None
            reading = Reading({**values.get(key, {}), **common}, now, retained=retained, queued=queued)
            is_repeat = before is not None and reading.repeats(before)
            if self._sink(Observation(source, reading, provenance)) and not is_repeat:
                self._converter.remember(key)
                if provenance.is_sign_of_life:
                    presence.note_heard(heard.timestamp())

    def read_availability(self, device: Device, payload: bytes, now: datetime) -> bool:
        """Returns whether its presence has changed."""
        presence, data = self.presence(device), message_reading(payload, now, retained=False).data
        available = None if data is None else not says_offline(data)
        if available == presence.available:
            return False
        if available and presence.available is False:
            presence.note_heard(now.timestamp())
        presence.available = available
        self.review(device, now)
        return True

    def review(self, device: Device, now: datetime) -> None:
        """Works out whether it is online, which silence changes too."""
        presence, time = self.presence(device), now.timestamp()
        if presence.silences.current(time) is None:  # The silence of one that was never heard begins now.
            presence.silences.heard(time)
        online = presence.is_online(device, presence.silences.current(time) or 0)
        for key in device.channel_keys:
            known = device_value(self._values, key, ONLINE)
            if known.value != online if known else key == device.key or not online:
                self._sink(Observation(channel_source(key), Reading({ONLINE: online}, now), DERIVED))


class ZigbeeCapture(ZigbeeReader):
    """Follows the devices of each Zigbee2MQTT whose list is among replayed messages."""

    def __init__(self, values: Values, sink: Sink, temperature_unit: TemperatureUnit) -> None:
        super().__init__(values, sink, Converter(values, temperature_unit))
        self._listed: dict[str, dict[str, Device]] = {}
        """By gateway and id."""
        self._by_topic: dict[str, Device] = {}
        self._resends = defaultdict[str, Resends](Resends)
        self._early: dict[str, tuple[bytes, bool]] = {}
        """The last message on each topic that a later list may explain, and whether it was retained."""
        self._reviewed: datetime | None = None

    def read(self, topic: str, payload: bytes, now: datetime, *, retained: bool) -> None:
        if topic.endswith(f"/{DEVICE_LIST}"):
            self._read_list(topic.removesuffix(DEVICE_LIST), payload, now)
        elif topic.endswith(f"/{ZIGBEE2MQTT_STATE}"):
            data = message_reading(payload, now, retained=retained).data
            self._resends[topic.removesuffix(ZIGBEE2MQTT_STATE)].note_state(data, now, retained=retained, queued=False)
        elif not self._read_device(topic, payload, now, retained=retained) and len(self._early) < 2 * MAX_DEVICES:
            self._early[topic] = payload, retained
        if self._reviewed is None or now - self._reviewed >= _REVIEW_EVERY:
            self._review_all(now)

    def _read_device(self, topic: str, payload: bytes, now: datetime, *, retained: bool) -> bool:
        if device := self._by_topic.get(topic):
            self.read_state(device, payload, now, self._resends[device.gateway], retained=retained, queued=False)
        elif device := self._by_topic.get(topic.removesuffix(AVAILABILITY)):
            self.read_availability(device, payload, now)
        return device is not None

    def _read_list(self, gateway: str, payload: bytes, now: datetime) -> None:
        found = DeviceList(gateway, self._listed.get(gateway, {}))
        try:
            for position, entry in enumerate(entries(payload)):
                found.add(position, entry)
        except ValueError:
            return
        self._listed[gateway] = found.with_known()
        devices = [device for listed in self._listed.values() for device in listed.values()]
        self._by_topic = {each.gateway + each.name: each for each in sorted(devices, key=lambda each: not each.left)}
        for device in self._listed[gateway].values():
            for key, channel in channels_of(device, self._converter.temperature_unit).items():
                self._sink(Declaration(channel_source(key), channel))
        self._review_all(now)
        for topic, (early, retained) in list(self._early.items()):
            if self._read_device(topic, early, now, retained=retained):
                del self._early[topic]

    def _review_all(self, now: datetime) -> None:
        self._reviewed = now
        for device in self._by_topic.values():
            self.review(device, now)
