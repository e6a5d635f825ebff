"""The sources of values, and what is kept of each: its last message, and the last value of each watched field."""

import hashlib
import json
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, tzinfo
from enum import IntEnum
from types import MappingProxyType
from typing import Any, NamedTuple

from heartbeat.values.payload import decode, pick

ABSENT: Any = object()
"""What `Reading.value` gives for a field that the message lacks."""

# An epoch above this is in milliseconds. In seconds it would be the year 5138.
_MAX_EPOCH_SECONDS = 1e11


class Source(NamedTuple):
    """One topic, entity or channel of a device."""

    kind: str
    name: str


class Selector(NamedTuple):
    """The part of a message that a watch reads. Watches that agree on it share one value."""

    field: str | None
    time_field: str = "last_seen"


class Link(NamedTuple):
    """A way by which sources of one kind are seen, and which fails for all of them at once, such as a gateway."""

    kind: str
    name: str = ""


class Doubt(IntEnum):
    """Why a device may have reported another value since. Each takes more to end than the one before, and is stored."""

    NONE = 0
    NOT_QUEUED = 1
    """The bridge was away, and the broker does not queue this sender's messages."""
    QUEUE_LOST = 2
    SENDER_CUT_OFF = 3
    """Its gateway had no broker, and dropped what it heard."""
    MAY_BE_OLDER = 4
    """It is from a store that may be behind: the broker's, a gateway's or, after a crash, our own."""


class FieldValue(NamedTuple):
    value: Any
    heard: datetime
    changed: datetime | None = None
    """When a live message last brought another value than the one before."""
    doubt: Doubt = Doubt.NONE


class Reading(NamedTuple):
    data: Any
    received: datetime
    size: int = 0
    attributes: Mapping[str, Any] | None = None
    """Of an entity."""
    fault: str | None = None
    """What was sent instead of a value, as a phrase."""
    cleared: bool = False
    """The message was empty, or the entity was removed."""
    retained: bool = False
    """It came from the broker's store, and not live."""
    last_retained: str | None = None
    """The digest of what the broker was last known to retain. Replayed after this one, that is no news."""
    fields: Mapping[Selector, FieldValue] = MappingProxyType({})
    """Also those that the last message lacks, so that one odd message ends no membership of a wildcard."""
    awaits_comparison: bool = False
    """A live message that matters to a rule has come, and the broker has not shown since what it retains."""
    queued: bool = False
    """It came at a QoS at which the broker queues messages for a bridge that is away."""
    unavailable: bool = False
    """Its source says that it is out of reach. It says so again at each connect, so this is not stored."""

    def value(self, field: str | None) -> Any:
        if self.fault or self.cleared:
            return ABSENT
        if self.attributes is None and type(self.data) is dict and field and "." not in field:
            return self.data.get(field, ABSENT)
        if field is None or (field == "state" and self.attributes is not None):
            return self.data
        try:
            return pick(self.data if self.attributes is None else self.attributes, field)
        except LookupError:
            return ABSENT

    def repeats(self, other: "Reading") -> bool:
        return (self.data, self.fault, self.cleared) == (other.data, other.fault, other.cleared)

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([self.data, self.fault], sort_keys=True).encode()).hexdigest()[:16]

    def shifted(self, step: timedelta) -> "Reading":
        fields = {
            selector: each._replace(heard=each.heard + step, changed=each.changed and each.changed + step)
            for selector, each in self.fields.items()
        }
        return self._replace(received=self.received + step, fields=fields)


def message_reading(payload: bytes, now: datetime, *, retained: bool, queued: bool = False) -> Reading:
    if not payload:
        return Reading(None, now, cleared=True)
    try:
        return Reading(decode(payload), now, len(payload), retained=retained, queued=queued)
    except ValueError as fault:
        return Reading(None, now, fault=str(fault), retained=retained, queued=queued)


def device_time(reading: Reading, time_field: str, zone: tzinfo) -> datetime | None:
    """Returns the time that a message gives itself. Tasmota and rtl_433 give local time without an offset."""
    stamp = reading.value(time_field)
    if stamp is ABSENT:
        return None
    try:
        if isinstance(stamp, str):
            moment = datetime.fromisoformat(stamp)
            return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
        return datetime.fromtimestamp(stamp / 1000 if stamp > _MAX_EPOCH_SECONDS else stamp, UTC)
    except (TypeError, ValueError, OverflowError, OSError):
        return None
