"""What a reading has changed, so that only the checks which could come to another answer need to look."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from heartbeat.values.payload import is_number
from heartbeat.values.reading import FieldValue, Reading
from heartbeat.values.sample import Sample
from heartbeat.values.source import Selector, Source
from heartbeat.values.watch import Watch

COMPOUND = object()


class Move(NamedTuple):
    """A message has brought another value. A list or a mapping stands as `COMPOUND`, which can be hashed."""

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
    samples: Iterable[tuple[Watch, Sample, Sample]],
    heard: tuple[Watch, ...],
    moves: tuple[Move, ...] = (),
) -> Change:
    """From the sample of each watch before a reading and after it."""
    moved, repeated, ranges = [], [], []
    for watch, old, new in samples:
        if not _differ_only_in_value(old, new):
            moved.append(watch)
        elif old.value == new.value and type(old.value) is type(new.value):
            repeated.append(watch)
        else:
            moved.append(watch)
            if is_number(old.value) and is_number(new.value):
                ranges.append((watch, (old.value, new.value) if old.value < new.value else (new.value, old.value)))
    return Change(source, tuple(moved), heard, tuple(repeated), tuple(ranges), moves)


def plain_change(
    source: Source, watches: Iterable[Watch], before: Reading, after: Reading, now: datetime
) -> Change | None:
    """Compares fields instead of samples. Returns None if a value is missing, stale or in doubt, before or after."""
    moved, repeated, ranges, moves = [], [], [], []
    old_fields, new_fields = before.fields, after.fields
    for watch in watches:
        old, new = old_fields.get(watch.selector), new_fields.get(watch.selector)
        if old is None or new is None or new is old or old.doubt or new.doubt:
            return None
        was, value = old.value, new.value
        if was is None or value is None or (watch.stale_after and now - min(old.heard, new.heard) >= watch.stale_after):
            return None
        if was == value and type(was) is type(value):
            repeated.append(watch)
            continue
        moved.append(watch)
        if is_number(was) and is_number(value):
            ranges.append((watch, (was, value) if was < value else (value, was)))
        if was != value:
            moves.append(Move(watch, _hashable(was), _hashable(value)))
    heard = (*moved, *repeated)
    return Change(source, tuple(moved), heard, tuple(repeated), tuple(ranges), tuple(moves), after)


def moves_between(
    watches: Iterable[Watch], before: Mapping[Selector, FieldValue], after: Mapping[Selector, FieldValue]
) -> tuple[Move, ...]:
    moves = []
    for watch in watches:
        old, new = before.get(watch.selector), after[watch.selector].value
        if old is None or old.value != new:
            moves.append(Move(watch, _hashable(old.value) if old else None, _hashable(new)))
    return tuple(moves)


def _hashable(value: Any) -> Any:
    return COMPOUND if isinstance(value, dict | list) else value


def _differ_only_in_value(old: Sample, new: Sample) -> bool:
    if old.problem or new.problem or old.blind or new.blind or not (old.heard and new.heard):
        return False
    return new.heard >= old.heard and new.label == old.label and not (old.in_doubt or new.in_doubt)
