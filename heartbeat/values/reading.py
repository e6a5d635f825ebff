"""What is kept of one topic or entity: its last message, and the last value of each watched field."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta, tzinfo
from types import MappingProxyType
from typing import Any, NamedTuple

from heartbeat.values.payload import MAX_PAYLOAD_BYTES, decode, pick, typed
from heartbeat.values.watch import Selector

ABSENT: Any = object()
"""What `Reading.value` gives for a field that the message lacks."""

# An epoch above this is in milliseconds. In seconds it would be the year 5138.
_MAX_EPOCH_SECONDS = 1e11


class FieldValue(NamedTuple):
    value: Any
    heard: datetime
    changed: datetime | None = None
    """When a live message last brought another value than the one before."""
    in_doubt: bool = False
    """The device may have reported another since: it is from a retained message, or was stored before a crash."""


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

    def value(self, field: str | None) -> Any:
        if self.fault or self.cleared:
            return ABSENT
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


def message_reading(payload: bytes, now: datetime, *, retained: bool) -> Reading:
    if not payload:
        return Reading(None, now, cleared=True)
    try:
        return Reading(decode(payload), now, len(payload), retained=retained)
    except ValueError as fault:
        return Reading(None, now, fault=str(fault), retained=retained)


def entity_reading(state: object, attributes: Mapping[str, Any] | None, heard: datetime) -> Reading:
    if not attributes:
        return Reading(typed(state), heard, len(str(state)), {})
    try:
        size = len(json.dumps([state, attributes], default=str))
        if size > MAX_PAYLOAD_BYTES:
            return Reading(None, heard, fault=f"has more than {MAX_PAYLOAD_BYTES} bytes of attributes")
        return Reading(typed(state), heard, size, typed(dict(attributes)))
    except RecursionError:
        return Reading(None, heard, fault="has attributes that are nested too deeply")


def read_fields(
    reading: Reading,
    selectors: Iterable[Selector],
    before: Mapping[Selector, FieldValue],
    zone: tzinfo,
    *,
    may_be_older: bool = False,
) -> dict[Selector, FieldValue]:
    """The values that this message brings. A changed one is always new, whatever time the device gives it."""
    fields = {}
    for selector in selectors:
        value = reading.value(selector.field)
        if value is ABSENT:
            continue
        old = before.get(selector)
        if old and old.value != value:
            changed = None if reading.retained else reading.received
            fields[selector] = FieldValue(value, reading.received, changed, may_be_older)
            continue
        heard = min(device_time(reading, selector.time_field, zone) or reading.received, reading.received)
        if old:
            fields[selector] = FieldValue(value, max(heard, old.heard), old.changed, old.in_doubt and reading.retained)
        else:
            fields[selector] = FieldValue(value, heard, None, may_be_older)
    return fields


def device_time(reading: Reading, time_field: str, zone: tzinfo) -> datetime | None:
    """Tasmota and rtl_433 give local time without an offset."""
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
