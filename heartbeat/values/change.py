"""What a reading has changed, so that only the checks which could come to another answer need to look."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from heartbeat.values.payload import is_number
from heartbeat.values.reading import FieldValue, Reading, Source
from heartbeat.values.watch import Known, Watch


class Move(NamedTuple):
    """A message has brought another value."""

    watch: Watch
    before: Any
    after: Any


class Change(NamedTuple):
    source: Source | None
    """None if any value of these watches may have changed."""
    moved: tuple[Watch, ...]
    """Those whose value is another, or may have gone missing or come back."""
    heard: tuple[Watch, ...] = ()
    """Those to which a live message brought a value, be it the same."""
    repeated: tuple[Watch, ...] = ()
    """Those whose value is as it was, though it may be younger."""
    ranges: tuple[tuple[Watch, tuple[float, float]], ...] = ()
    """Of those that only moved from one number to another: the lower and the higher of the two."""
    moves: tuple[Move, ...] = ()
    plain: Reading | None = None
    """The reading, if each sample is just its field, so that nobody needs to take one."""

    @property
    def watches(self) -> tuple[Watch, ...]:
        return self.moved + self.repeated


def change_between(
    source: Source,
    watches: Iterable[Watch],
    before: Reading,
    after: Reading,
    known: Known,
    now: datetime,
    *,
    is_in_sight: bool,
) -> Change:
    """Compares two readings field by field, taking the second for a live message.

    A watch counts as moved unless its value is sound and the same in both.
    """
    moved, repeated, heard, ranges, moves = [], [], [], [], []
    is_comparable = is_plain = is_in_sight and before.data is not None and after.data is not None
    for watch in watches:
        old, new = before.fields.get(watch.selector), after.fields.get(watch.selector)
        was: Any = old and old.value
        value: Any = new and new.value
        if new and new is not old:
            heard.append(watch)
            if old is None or was != value:
                moves.append(Move(watch, was, value))
        shows_field = is_comparable and watch.has_plain_samples(source.name, before, after, known)
        if shows_field and new is old:
            repeated.append(watch)
        elif not (shows_field and old and new and _stays_sound(watch, old, new, now)):
            moved.append(watch)
            is_plain = False
        elif was == value and type(was) is type(value):
            repeated.append(watch)
        else:
            moved.append(watch)
            if is_number(was) and is_number(value):
                ranges.append((watch, (was, value) if was < value else (value, was)))
    plain = after if is_plain else None
    return Change(source, tuple(moved), tuple(heard), tuple(repeated), tuple(ranges), tuple(moves), plain)


def _stays_sound(watch: Watch, old: FieldValue, new: FieldValue, now: datetime) -> bool:
    if old.value is None or new.value is None or old.doubt or new.doubt:
        return False
    return not watch.stale_after or now - watch.stale_after < old.heard <= new.heard
