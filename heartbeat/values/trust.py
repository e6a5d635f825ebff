"""Decides what is news, what is in doubt, and what is saved at once.

An adapter says how a reading reached it: its provenance. All else follows from this table.

| Provenance | It is                               | Sign of life | Ends doubt up to | A changed value is     |
|------------|-------------------------------------|--------------|------------------|------------------------|
| LIVE       | a message from the sender           | yes          | any              | news                   |
| STATE      | a state from one who always has it  | yes          | any              | news                   |
| DERIVED    | a field that the adapter works out  | yes          | any              | news                   |
| RETAINED   | the broker's last message           | if it is new | QUEUE_LOST       | by its order, below    |
| UNQUEUED   | one that the queue did not bring    | if it is new | QUEUE_LOST       | in doubt, MAY_BE_OLDER |
| CACHED     | a gateway's cache, which is whole   | no           | SENDER_CUT_OFF   | news                   |
| RESTORED   | a cache that a crash may have aged  | no           | SENDER_CUT_OFF   | in doubt, MAY_BE_OLDER |
| RELAYED    | what another listener has heard     | no           | NOT_QUEUED       | news                   |
| RECEIVED   | a message to the bridge itself      | yes          | any              | news                   |
| INFERRED   | what follows from a silence         | no           | any              | news, but no event     |

A value in doubt can raise an alert, but can neither end one nor make a check `ok`. `Doubt` lists the causes.

MQTT gives a retained message no time, and under 3.1.1 does not say whether a live one was retained. So whenever a
live message matters to a rule, the broker is asked what it retains: that is the comparison. A retained message is

| If                                                                   | Order                     |
|----------------------------------------------------------------------|---------------------------|
| it repeats the last reading                                          | the same: it confirms it  |
| the source was heard live, with no gap since                         | old: it is dropped        |
| a comparison is outstanding, unless a queued message is known newer  | unknown: MAY_BE_OLDER     |
| the last comparison found this very message                          | old                       |
| otherwise                                                            | new                       |

To spare an SD card, readings are saved every five minutes. A changed value that a rule reads is saved sooner:

| Change                                                               | Saved                     |
|----------------------------------------------------------------------|---------------------------|
| it changes the state of a check                                      | with that state           |
| on or off, there or missing, or a number that crosses a limit        | at once                   |
| a rule combines it with another value, the clock or its past, and    |                           |
|   it is the first or second in five minutes, or a text that it had   | at once                   |
|   it keeps changing                                                  | later; a crash doubts it  |
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta, tzinfo
from typing import Any, Literal, NamedTuple

from heartbeat.values.payload import Switch, is_number
from heartbeat.values.reading import ABSENT, Doubt, FieldValue, Reading, Selector, Source, device_time


class Provenance(NamedTuple):
    name: str
    ends_doubt: Doubt
    is_sign_of_life: bool
    doubt_of_change: Doubt = Doubt.NONE
    doubt_of_first: Doubt = Doubt.NONE
    """That of a field which had no value before."""
    is_message: bool = False
    """Each one is an event for `tell: each`, also if it repeats a value."""
    is_on_broker: bool = False
    """It was published just now, so the broker may retain it, and nobody will say it again."""
    is_whole: bool = True
    """False if it brings only some fields, and leaves the last message as it is."""
    is_heard: bool = True
    """False if nobody has said it, so that it is no event for `tell: each`."""


LIVE = Provenance("live", Doubt.MAY_BE_OLDER, True, is_message=True, is_on_broker=True)
STATE = Provenance("state", Doubt.MAY_BE_OLDER, True)
DERIVED = Provenance("derived", Doubt.MAY_BE_OLDER, True, is_whole=False)
RETAINED = Provenance("retained", Doubt.QUEUE_LOST, True)
UNQUEUED = Provenance("unqueued", Doubt.QUEUE_LOST, True, Doubt.MAY_BE_OLDER)
CACHED = Provenance("cached", Doubt.SENDER_CUT_OFF, False, is_on_broker=True)
RESTORED = Provenance("restored", Doubt.SENDER_CUT_OFF, False, Doubt.MAY_BE_OLDER, is_on_broker=True)
RELAYED = Provenance("relayed", Doubt.NOT_QUEUED, False, is_whole=False)
RECEIVED = Provenance("received", Doubt.MAY_BE_OLDER, True, is_message=True)
INFERRED = Provenance("inferred", Doubt.MAY_BE_OLDER, False, is_heard=False)

Order = Literal["old", "same", "new", "unknown"]

SAVED_AFTER = timedelta(minutes=5)
MAX_CHANGES_SAVED = 2
_MAX_TEXTS_REMEMBERED = 8
_RETAINS_LIVE = "live"
"""As `last_retained`: the sender has retained changing states, so one that looks like an earlier one can be news."""


def is_after_gap(doubt: Doubt) -> bool:
    return Doubt.NONE < doubt < Doubt.MAY_BE_OLDER


def read_fields(
    reading: Reading,
    provenance: Provenance,
    selectors: Iterable[Selector],
    before: Mapping[Selector, FieldValue],
    zone: tzinfo,
) -> dict[Selector, FieldValue]:
    """Returns the values that a reading brings. A changed one is always new, whatever time the device gives it."""
    fields, received, time_field, heard = {}, reading.received, None, reading.received
    for selector in selectors:
        value = reading.value(selector.field)
        if value is ABSENT:
            continue
        old = before.get(selector)
        doubt = old.doubt if old and old.doubt > provenance.ends_doubt else Doubt.NONE
        if old and old.value != value:
            doubt = provenance.doubt_of_change or (doubt if is_after_gap(doubt) else Doubt.NONE)
            fields[selector] = FieldValue(value, received, None if reading.retained else received, doubt)
            continue
        if selector.time_field != time_field:
            time_field = selector.time_field
            heard = min(device_time(reading, time_field, zone) or received, received)
        if old:
            is_younger = provenance.is_sign_of_life and heard > old.heard
            fields[selector] = FieldValue(value, heard if is_younger else old.heard, old.changed, doubt)
        else:
            fields[selector] = FieldValue(value, heard, None, provenance.doubt_of_first)
    return fields


class Trust:
    """Keeps the order of live and retained messages. It alone sets `last_retained` and `awaits_comparison`."""

    def __init__(
        self, readings: dict[Source, Reading], unsaved: set[Source], is_out_of_sight: Callable[[Source], bool]
    ) -> None:
        self._readings = readings
        self._unsaved = unsaved
        self._is_out_of_sight = is_out_of_sight
        self._uncompared: set[Source] = set()
        """Those that were heard live since the broker last showed what it retains of them."""
        self._since_gap: dict[Source, Literal["live", "queued", "retained"]] = {}
        """How each source has been heard since the broker was last lost."""

    def admit(self, source: Source, reading: Reading, provenance: Provenance) -> tuple[Reading, Provenance] | None:
        """Returns the reading as it is to be kept and what it counts as, or None if it is old."""
        known = self._readings.get(source)
        if not reading.retained:
            if known and not reading.cleared and (known.last_retained or known.awaits_comparison):
                reading = reading._replace(last_retained=known.last_retained, awaits_comparison=known.awaits_comparison)
            return reading, provenance
        order, digest = self._order_of(source, reading, known) if known else "new", reading.digest
        self._uncompared.discard(source)
        has_changed = known is not None and known.last_retained not in (None, digest)
        last_retained = _RETAINS_LIVE if has_changed and order != "old" else digest
        if order in ("same", "new"):
            self._since_gap.setdefault(source, "retained")
        if order in ("same", "old"):
            self._update(source, last_retained=last_retained, awaits_comparison=False)
            known = self._readings[source]
            is_confirmed = order == "same" and any(each.doubt for each in known.fields.values())
            return (known, RETAINED._replace(is_sign_of_life=False)) if is_confirmed else None
        counted = provenance._replace(ends_doubt=RETAINED.ends_doubt, is_message=False, is_on_broker=False)
        if order == "unknown":
            counted = counted._replace(doubt_of_change=Doubt.MAY_BE_OLDER, doubt_of_first=Doubt.MAY_BE_OLDER)
        return reading._replace(last_retained=last_retained), counted

    def note_live(self, source: Source) -> None:
        """Notes that a message which was not replayed from the broker's store has been kept."""
        self._uncompared.add(source)
        if self._since_gap.get(source) != "live":
            self._since_gap[source] = "queued" if self._is_out_of_sight(source) else "live"

    def is_heard_since_gap(self, source: Source) -> bool:
        return source in self._since_gap

    def uncompared(self, sources: Iterable[Source]) -> set[Source]:
        """Returns those of which the broker may retain an older message that is not known as such.

        What is out of sight is left out: the broker cannot be asked, and its retained message is likely to be news.
        """
        found = self._uncompared.intersection(sources)
        return {each for each in found if self._since_gap.get(each) == "queued" or not self._is_out_of_sight(each)}

    def await_comparison(self, sources: Iterable[Source]) -> None:
        """Keeps a retained message from ending what these raised, should the bridge be cut off before the answer."""
        for source in self.uncompared(sources):
            self._uncompared.remove(source)
            self.put_order_in_doubt(source)

    def end_comparison(self, sources: Iterable[Source]) -> None:
        """Notes that all their live messages have arrived. What the broker retains is to be put next."""
        for source in self._readings.keys() & sources:
            self._since_gap[source] = "live"
            self._update(source, awaits_comparison=False)

    def put_order_in_doubt(self, source: Source) -> None:
        """Notes that until the next comparison, a retained message after a gap may be older or newer."""
        self._update(source, awaits_comparison=True)

    def note_disconnect(self) -> None:
        self._since_gap.clear()

    def note_dropped_messages(self) -> None:
        """Doubts the order again, since a retained message that was taken for an older one may be among them."""
        self.note_disconnect()
        for source, reading in list(self._readings.items()):
            if reading.last_retained not in (None, _RETAINS_LIVE) and reading.last_retained != reading.digest:
                self.put_order_in_doubt(source)

    def forget(self, source: Source) -> None:
        self._uncompared.discard(source)
        self._since_gap.pop(source, None)

    def _order_of(self, source: Source, retained: Reading, known: Reading) -> Order:
        heard = self._since_gap.get(source)
        if retained.repeats(known):
            return "same"
        if heard == "live":
            return "old"
        was_seen = retained.digest == known.last_retained
        # Had it been retained again after a queued message, it would have been queued too.
        if known.awaits_comparison and not (was_seen and heard == "queued"):
            return "unknown"
        return "old" if was_seen else "new"

    def _update(self, source: Source, **fields: Any) -> None:
        known = self._readings[source]
        if any(getattr(known, name) != value for name, value in fields.items()):
            self._readings[source] = known._replace(**fields)
            self._unsaved.add(source)


class Use(NamedTuple):
    """What the rules do with the value of one watch."""

    limits: tuple[float, ...]
    """The numbers that they compare it with, in order."""
    is_combined: bool
    """It can decide a rule later, once another value has changed or time has passed."""


@dataclass(slots=True)
class Streak:
    """The changes of one source that follow each other within `SAVED_AFTER`, by a steady clock."""

    last_change: timedelta
    changes: int = 0
    texts: set[str] = field(default_factory=set)

    def add(self, steps: Sequence[tuple[Any, Any]], now: timedelta) -> bool:
        """Takes each combined value of a message, before and after. Returns whether it is saved at once."""
        self.last_change = now
        self.changes += 1
        has_returned = any(isinstance(after, str) and after in self.texts for _, after in steps)
        if len(self.texts) < _MAX_TEXTS_REMEMBERED:
            self.texts.update(before for before, _ in steps if isinstance(before, str))
        return has_returned or self.changes <= MAX_CHANGES_SAVED


def switches(before: Any, after: Any, limits: tuple[float, ...]) -> bool:
    """Returns whether a value turns on or off, comes or goes, or crosses a limit."""
    if is_number(before) and is_number(after):
        low, high = (before, after) if before < after else (after, before)
        return (low, high) == (0, 1) or bisect_left(limits, low) != bisect_right(limits, high)
    return before is None or after is None or isinstance(after, bool | Switch) or is_number(before) != is_number(after)
