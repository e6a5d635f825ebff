"""Turns the messages of Zigbee devices into observations. The live bridge and a replay share it."""

import zlib
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from heartbeat.devices.conversion import Converter
from heartbeat.devices.device import Device
from heartbeat.kinds.device import channel_source, device_value
from heartbeat.values.gateways import LINK_QUALITY, Resends, says_offline
from heartbeat.values.latest import Observation, Sink, Values
from heartbeat.values.payload import decode_fields
from heartbeat.values.reading import Reading, device_time, message_reading
from heartbeat.values.silences import Silences
from heartbeat.values.trust import DERIVED, RESTORED, RETAINED, UNQUEUED
from heartbeat.values.types import ONLINE

_LAST_SEEN = "last_seen"
_CHECKSUM = "checksum"
"""By it, a message repeats another only if all of it does."""


@dataclass(slots=True)
class Presence:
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
            return self.available is not False and silent_seconds <= self.silences.patient_deadline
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
        """A gateway clears a topic when it renames or removes a device, and then the list tells which."""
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
