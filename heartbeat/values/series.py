"""The past of one value, in memory. Times are seconds since the epoch.

A question about a month costs about as much as one about a minute: each kind of question gets an index when it is
first asked, and after that the index grows by one entry for each change of the value.
"""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator
from datetime import timedelta
from typing import Any, Generic, TypeVar

from heartbeat.values.discrete import as_state, same_state
from heartbeat.values.payload import is_number
from heartbeat.values.silences import Silences

_BLOCK = 16

S = TypeVar("S")
Measure = Callable[[S, int, Any], float]
"""Takes a series, the number of one of its entries, and a test or None."""
Combine = Callable[[Iterable[float]], float]


class RunningTotal(Generic[S]):
    """For each entry, the sum of a measure up to it."""

    __slots__ = ("_measure", "_measures_time_before", "_test", "totals")

    def __init__(self, measure: Measure[S], test: object, *, measures_time_before: bool) -> None:
        self._measure = measure
        self._test = test
        self._measures_time_before = measures_time_before
        self.totals = array("d", [0])

    def catch_up(self, series: S, entry_count: int) -> None:
        totals = self.totals
        for entry in range(len(totals), entry_count):
            totals.append(totals[-1] + self._measure(series, entry, self._test))

    def drop(self, first_kept: int) -> None:
        # The first entry that is kept now follows a gap, which lasts no counted seconds.
        self.totals[0] = self.totals[first_kept if self._measures_time_before else first_kept - 1]
        del self.totals[1:first_kept]


class BlockTree(Generic[S]):
    """A measure of each entry, then of each 16 entries, of each 16 of those, and so on.

    Sums of values stand here too, as one absurd reading would take the precision from a running total for good.
    """

    __slots__ = ("_combine", "_levels", "_measure")

    def __init__(self, measure: Measure[S], combine: Combine) -> None:
        self._measure = measure
        self._combine = combine
        self._levels = [array("d")]

    def catch_up(self, series: S, entry_count: int) -> None:
        leaves = self._levels[0]
        for entry in range(len(leaves), entry_count):
            leaves.append(self._measure(series, entry, None))
            if len(leaves) % _BLOCK == 0:
                self._fill_levels()

    def drop(self, first_kept: int) -> None:
        del self._levels[0][1:first_kept], self._levels[1:]
        self._fill_levels()

    def over(self, start: int, stop: int) -> float:
        parts = array("d")
        for level in self._levels:
            if stop - start < 2 * _BLOCK:
                parts += level[start:stop]
                break
            first_block, end_block = -(-start // _BLOCK), stop // _BLOCK
            parts += level[start : first_block * _BLOCK]
            parts += level[end_block * _BLOCK : stop]
            start, stop = first_block, end_block
        return self._combine(parts)

    def _fill_levels(self) -> None:
        for depth, level in enumerate(self._levels):
            if len(level) < _BLOCK:
                return
            if depth + 1 == len(self._levels):
                self._levels.append(array("d"))
            above = self._levels[depth + 1]
            for block in range(len(above), len(level) // _BLOCK):
                above.append(self._combine(level[block * _BLOCK : (block + 1) * _BLOCK]))


MAX_ENTRIES = 500_000
_MAX_INDEXES = 16
# A counter that is back at its level within this many seconds has not been reset.
BRIEF_ZERO_SECONDS = 2 * 86400
# A small one may well reach its old level in one step, as the count of a day's washes does, so it gets less time.
_SMALL_LEVEL, _BRIEF_ZERO_SECONDS_IF_SMALL = 100, 6 * 3600
# One that keeps more than this share of its level has only been corrected.
_DIP = 0.9
_LONG_AGO = -1e12
_NUMBER = object()

Test = Callable[[Any], bool]
"""Is never asked about a gap. Equal tests share an index, so give a function of a module or a frozen dataclass."""
_Index = RunningTotal["Series"] | BlockTree["Series"]


class Series:
    """Each value holds until the next. None is a gap: the value was missing, or the bridge was blind."""

    __slots__ = ("_highest", "_indexes", "_lowest", "_numbers", "_states", "_times", "keep", "silences")

    def __init__(self, keep: timedelta = timedelta.max) -> None:
        self.keep = keep
        """How far back it must answer. What is older goes as new values come."""
        self.silences = Silences()
        """Fed apart from the values, as a source can be heard without a change, and a value restored unheard."""
        # The first entry is the gap before anything was known, so that every time falls in some entry.
        self._times = array("d", [_LONG_AGO])
        self._numbers = array("d", [0])
        self._states: list[Any] = [None]
        self._indexes: dict[Hashable, _Index] = {}
        self._lowest = math.inf
        self._highest = -math.inf

    def __len__(self) -> int:
        return len(self._times) - 1

    def __iter__(self) -> Iterator[tuple[float, Any]]:
        return ((self._times[entry], self._value(entry)) for entry in range(1, len(self._times)))

    @property
    def start(self) -> float | None:
        return self._times[1] if len(self) else None

    @property
    def spread(self) -> float:
        """No two of its numbers are further apart. Those that it has dropped still count."""
        return max(self._highest - self._lowest, 0)

    def append(self, time: float, value: Any) -> None:
        """Give a value as `typed` makes it. A time before the last one counts as the last one."""
        number, state = (float(value), _NUMBER) if is_number(value) else (0.0, as_state(value))
        if number == self._numbers[-1] and same_state(state, self._states[-1]):
            return
        if state is _NUMBER and not self._lowest <= number <= self._highest:
            self._lowest = min(self._lowest, number)
            self._highest = max(self._highest, number)
        times = self._times
        times.append(max(time, times[-1]))
        self._numbers.append(number)
        self._states.append(state)
        # Dropping moves all the rest, so it waits until an eighth can go.
        eighth = len(times) // 8 + 3
        if len(times) > MAX_ENTRIES:
            self._drop(eighth)
        elif eighth < len(times) and times[eighth] < (needed := time - self.keep.total_seconds()):
            self.drop_before(needed)

    def drop_before(self, time: float) -> None:
        """Keeps the value at that time, and the one before it, which tells whether it was a change."""
        self._drop(self._previous(bisect_left(self._times, time) - 1))

    def shift(self, delta: timedelta) -> None:
        """Follows a step of the clock, so that all stays as long ago as it was."""
        seconds = delta.total_seconds()
        self._times = array("d", (time + seconds for time in self._times))
        self.silences.shift(delta)

    def between(self, start: float, end: float) -> "Period":
        return Period(self, start, end)

    def last_had(self, test: Test, now: float) -> float | None:
        """The last moment at which the test held."""
        last = bisect_right(self._times, now) - 1
        entry = self._last_counted(self._totals(_holds, test), last)
        if entry is None:
            return None
        return now if entry == last else self._times[entry + 1]

    def last_change(self, now: float) -> float | None:
        """The first value is no change, nor is the same value after a gap."""
        entry = self._last_counted(self._totals(_changes, None), bisect_right(self._times, now) - 1)
        return None if entry is None else self._times[entry]

    def known_since(self, now: float) -> float:
        """The end of the last gap."""
        last = bisect_right(self._times, now) - 1
        entry = self._last_counted(self._totals(_is_gap, None), last) or 0
        return now if entry == last else self._times[entry + 1]

    def _value(self, entry: int) -> Any:
        state = self._states[entry]
        if state is not _NUMBER:
            return state
        number = self._numbers[entry]
        return int(number) if number.is_integer() else number

    def _passes(self, entry: int, test: Test) -> bool:
        state = self._states[entry]
        return state is not None and test(self._numbers[entry] if state is _NUMBER else state)

    def _previous(self, entry: int) -> int:
        """The nearest earlier entry that is no gap, or else the first."""
        return max(entry - 2 if entry > 0 and self._states[entry - 1] is None else entry - 1, 0)

    def _drop(self, first_kept: int) -> None:
        if first_kept <= 1:
            return
        for index in self._indexes.values():
            index.catch_up(self, len(self._times))
            index.drop(first_kept)
        del self._times[1:first_kept], self._numbers[1:first_kept], self._states[1:first_kept]

    def _totals(self, measure: Measure["Series"], test: Test | None) -> "array[float]":
        index = self._indexes.get((measure, test))
        if index is None:
            index = RunningTotal(measure, test, measures_time_before=measure is _seconds_before)
            self._add_index((measure, test), index)
        assert isinstance(index, RunningTotal)
        index.catch_up(self, len(self._times))
        return index.totals

    def _tree(self, measure: Measure["Series"], combine: Combine) -> BlockTree["Series"]:
        index = self._indexes.get(measure) or self._add_index(measure, BlockTree(measure, combine))
        assert isinstance(index, BlockTree)
        index.catch_up(self, len(self._times))
        return index

    def _add_index(self, key: Hashable, index: _Index) -> _Index:
        if len(self._indexes) >= _MAX_INDEXES:
            del self._indexes[next(iter(self._indexes))]
        self._indexes[key] = index
        return index

    @staticmethod
    def _last_counted(totals: "array[float]", last: int) -> int | None:
        return bisect_left(totals, totals[last]) or None


class Period:
    """A series between two times. It is valid until the series next changes."""

    __slots__ = ("_first", "_last", "_series", "end", "first_value", "last_value", "start")

    def __init__(self, series: Series, start: float, end: float) -> None:
        self.start = start
        self.end = end
        self._series = series
        self._first = bisect_right(series._times, start) - 1
        self._last = bisect_right(series._times, end) - 1
        self.first_value = series._value(self._first)
        self.last_value = series._value(self._last)

    @property
    def first_value_lasts(self) -> float:
        """Seconds from the start to the next entry."""
        return self._entry_end(self._first) - self.start

    @property
    def last_value_lasts(self) -> float:
        """Seconds from the end to the next entry, which only a period in the past has."""
        return self._entry_end(self._last) - self.end

    def seconds(self, test: Test) -> float:
        """For how long the test held."""
        series = self._series
        totals = series._totals(_seconds_before, test)
        seconds = totals[self._last] - totals[self._first]
        if series._passes(self._first, test):
            seconds -= self.start - series._times[self._first]
        if series._passes(self._last, test):
            seconds += self.end - series._times[self._last]
        return seconds

    def turns(self, test: Test) -> int:
        """How often after the start the test turned true."""
        totals = self._series._totals(_turns, test)
        return int(totals[self._last] - totals[self._first])

    def changes(self) -> int:
        totals = self._series._totals(_changes, None)
        return int(totals[self._last] - totals[self._first])

    def integral(self) -> float:
        """The sum of each number times the seconds for which it held."""
        series, first, last = self._series, self._first, self._last
        times, numbers = series._times, series._numbers
        if first == last:
            return numbers[first] * (self.end - self.start)
        edges = numbers[first] * (times[first + 1] - self.start) + numbers[last] * (self.end - times[last])
        return edges + series._tree(_area_before, sum).over(first + 2, last + 1)

    def rise(self) -> float:
        """How far a counter has risen, from the first number on."""
        first = self._first + (not is_number(self.first_value))
        return self._series._tree(_rise, sum).over(first + 1, self._last + 1) if first < self._last else 0

    def lowest(self) -> float:
        """Infinite if there was no number."""
        return self._series._tree(_number_or_top, min).over(self._first, self._last + 1)

    def highest(self) -> float:
        return self._series._tree(_number_or_bottom, max).over(self._first, self._last + 1)

    def values(self) -> Iterator[tuple[Any, float]]:
        """Each value or gap, with its seconds. This alone costs more for a longer period."""
        for entry in range(self._first, self._last + 1):
            start = max(self._series._times[entry], self.start)
            yield self._series._value(entry), min(self._entry_end(entry), self.end) - start

    def _entry_end(self, entry: int) -> float:
        times = self._series._times
        return times[entry + 1] if entry + 1 < len(times) else math.inf


def _seconds_before(series: Series, entry: int, test: Test) -> float:
    return series._times[entry] - series._times[entry - 1] if series._passes(entry - 1, test) else 0


def _holds(series: Series, entry: int, test: Test) -> float:
    return series._passes(entry, test)


def _is_gap(series: Series, entry: int, _: None) -> float:
    return series._states[entry] is None


def _turns(series: Series, entry: int, test: Test) -> float:
    previous = series._previous(entry)
    return series._passes(entry, test) and series._states[previous] is not None and not series._passes(previous, test)


def _changes(series: Series, entry: int, _: None) -> float:
    previous, states = series._previous(entry), series._states
    if states[entry] is None or states[previous] is None:
        return 0
    return series._numbers[entry] != series._numbers[previous] or not same_state(states[entry], states[previous])


def _area_before(series: Series, entry: int, _: None) -> float:
    return series._numbers[entry - 1] * (series._times[entry] - series._times[entry - 1]) if entry else 0


def counter_step(before: float, after: float) -> float:
    """Returns how far a counter has risen between two readings. After a reset, it has counted from zero."""
    return after - before if after >= before * _DIP or before < 0 else after


def _rise(series: Series, entry: int, _: None) -> float:
    numbers, states, times = series._numbers, series._states, series._times
    if not numbers[entry]:  # a gap, a text or a zero
        return 0
    earlier, seconds_at_zero, has_been_zero = entry - 1, 0.0, False
    while earlier > 0 and not numbers[earlier]:
        if states[earlier] is _NUMBER:
            seconds_at_zero += times[earlier + 1] - times[earlier]
            has_been_zero = True
        earlier -= 1
    brief = BRIEF_ZERO_SECONDS if numbers[earlier] >= _SMALL_LEVEL else _BRIEF_ZERO_SECONDS_IF_SMALL
    if earlier <= 0 or seconds_at_zero > brief:
        return numbers[entry] if has_been_zero else 0
    return counter_step(numbers[earlier], numbers[entry])


def _number_or_top(series: Series, entry: int, _: None) -> float:
    return series._numbers[entry] if series._states[entry] is _NUMBER else math.inf


def _number_or_bottom(series: Series, entry: int, _: None) -> float:
    return series._numbers[entry] if series._states[entry] is _NUMBER else -math.inf
