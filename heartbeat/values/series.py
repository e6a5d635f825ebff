"""The past of one value, in memory. Times are seconds since the epoch.

A question about a month costs about as much as one about a minute: each kind of question gets an index when it is
first asked, and after that the index grows by one entry for each change of the value.
"""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from typing import Any

from heartbeat.values.payload import as_state, is_number, same_state
from heartbeat.values.silences import Silences

MAX_ENTRIES = 500_000
_MAX_RUNNING_TOTALS = 16
_BLOCK = 16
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
_Measure = Callable[["Series", int], float]
"""Takes the number of an entry."""
_TestedMeasure = Callable[["Series", int, Any], float]


class Series:
    """Each value holds until the next. None is a gap: the value was missing, or the bridge was blind."""

    __slots__ = ("_highest", "_lowest", "_numbers", "_running", "_states", "_times", "_trees", "keep", "silences")

    def __init__(self, keep: timedelta = timedelta.max) -> None:
        self.keep = keep
        """How far back it must answer. What is older goes as new values come."""
        self.silences = Silences()
        """Fed apart from the values, as a source can be heard without a change, and a value restored unheard."""
        # The first entry is the gap before anything was known, so that every time falls in some entry.
        self._times = array("d", [_LONG_AGO])
        self._numbers = array("d", [0])
        self._states: list[Any] = [None]
        self._running: dict[tuple[_TestedMeasure, Test | None], array[float]] = {}
        self._trees: dict[_Measure, list[array[float]]] = {}
        """The measure of each entry, then of each 16 entries, of each 16 of those, and so on."""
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
        """Adds a value as `typed` makes it. A time before the last one counts as the last one."""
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
            # The value at that time stays, and the one before it, which tells whether it was a change.
            self._drop(self._previous(bisect_left(times, needed) - 1))

    def shift(self, delta: timedelta) -> None:
        """Follows a step of the clock, so that all stays as long ago as it was."""
        seconds = delta.total_seconds()
        self._times = array("d", (time + seconds for time in self._times))
        self.silences.shift(delta)

    def between(self, start: float, end: float) -> "Period":
        return Period(self, start, end)

    def last_had(self, test: Test, now: float) -> float | None:
        """Returns the last moment at which the test held."""
        last = bisect_right(self._times, now) - 1
        entry = self._last_counted(self._totals(Series._passes, test), last)
        if entry is None:
            return None
        return now if entry == last else self._times[entry + 1]

    def last_change(self, now: float) -> float | None:
        """Returns its time. The first value is no change, nor is the same value after a gap."""
        entry = self._last_counted(self._totals(_changes, None), bisect_right(self._times, now) - 1)
        return None if entry is None else self._times[entry]

    def known_since(self, now: float) -> float:
        """Returns the end of the last gap."""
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
        """Returns the nearest earlier entry that is no gap, or else the first."""
        return max(entry - 2 if entry > 0 and self._states[entry - 1] is None else entry - 1, 0)

    def _drop(self, first_kept: int) -> None:
        if first_kept <= 1:
            return
        for measure, test in self._running:
            totals = self._totals(measure, test)
            # The first entry that is kept now follows a gap, which lasts no counted seconds.
            totals[0] = totals[first_kept if measure is _seconds_before else first_kept - 1]
            del totals[1:first_kept]
        for levels in map(self._tree, self._trees):
            del levels[0][1:first_kept], levels[1:]
        del self._times[1:first_kept], self._numbers[1:first_kept], self._states[1:first_kept]

    def _totals(self, measure: _TestedMeasure, test: Test | None) -> "array[float]":
        """Returns for each entry the sum of a measure up to it."""
        if (totals := self._running.get((measure, test))) is None:
            if len(self._running) >= _MAX_RUNNING_TOTALS:
                del self._running[next(iter(self._running))]
            totals = self._running[measure, test] = array("d", [0])
        for entry in range(len(totals), len(self._times)):
            totals.append(totals[-1] + measure(self, entry, test))
        return totals

    def _tree(self, measure: _Measure) -> "list[array[float]]":
        levels = self._trees.get(measure) or self._trees.setdefault(measure, [array("d")])
        for entry in range(len(levels[0]), len(self._times)):
            levels[0].append(measure(self, entry))
        return levels

    def _combine(self, combine: Callable[[Iterable[float]], float], measure: _Measure, start: int, stop: int) -> float:
        """Combines a measure over some entries. Sums come this way too, as one absurd value spoils a running total."""
        levels, parts, depth = self._tree(measure), array("d"), 0
        while stop - start >= 2 * _BLOCK:
            if depth + 1 == len(levels):
                levels.append(array("d"))
            level, above = levels[depth], levels[depth + 1]
            for block in range(len(above), len(level) // _BLOCK):
                above.append(combine(level[block * _BLOCK : (block + 1) * _BLOCK]))
            first_block, end_block = -(-start // _BLOCK), stop // _BLOCK
            parts += level[start : first_block * _BLOCK] + level[end_block * _BLOCK : stop]
            start, stop, depth = first_block, end_block, depth + 1
        return combine(parts + levels[depth][start:stop])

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
        """Returns for how long the test held."""
        series = self._series
        totals = series._totals(_seconds_before, test)
        seconds = totals[self._last] - totals[self._first]
        if series._passes(self._first, test):
            seconds -= self.start - series._times[self._first]
        if series._passes(self._last, test):
            seconds += self.end - series._times[self._last]
        return seconds

    def turns(self, test: Test) -> int:
        """Returns how often after the start the test turned true."""
        totals = self._series._totals(_turns, test)
        return int(totals[self._last] - totals[self._first])

    def changes(self) -> int:
        totals = self._series._totals(_changes, None)
        return int(totals[self._last] - totals[self._first])

    def integral(self) -> float:
        """Returns the sum of each number times the seconds for which it held."""
        series, first, last = self._series, self._first, self._last
        times, numbers = series._times, series._numbers
        if first == last:
            return numbers[first] * (self.end - self.start)
        edges = numbers[first] * (times[first + 1] - self.start) + numbers[last] * (self.end - times[last])
        return edges + series._combine(sum, _area_before, first + 2, last + 1)

    def rise(self) -> float:
        """Returns how far a counter has risen, from the first number on."""
        first = self._first + (not is_number(self.first_value))
        return self._series._combine(sum, _rise, first + 1, self._last + 1) if first < self._last else 0

    def lowest(self) -> float:
        """Returns infinity if there was no number."""
        return self._series._combine(min, _number_or_top, self._first, self._last + 1)

    def highest(self) -> float:
        return self._series._combine(max, _number_or_bottom, self._first, self._last + 1)

    def values(self) -> Iterator[tuple[Any, float]]:
        """Yields each value or gap, with its seconds. This alone costs more for a longer period."""
        for entry in range(self._first, self._last + 1):
            start = max(self._series._times[entry], self.start)
            yield self._series._value(entry), min(self._entry_end(entry), self.end) - start

    def _entry_end(self, entry: int) -> float:
        times = self._series._times
        return times[entry + 1] if entry + 1 < len(times) else math.inf


def _seconds_before(series: Series, entry: int, test: Test) -> float:
    return series._times[entry] - series._times[entry - 1] if series._passes(entry - 1, test) else 0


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


def _area_before(series: Series, entry: int) -> float:
    return series._numbers[entry - 1] * (series._times[entry] - series._times[entry - 1]) if entry else 0


def counter_step(before: float, after: float) -> float:
    """Returns how far a counter has risen between two readings. After a reset, it has counted from zero."""
    return after - before if after >= before * _DIP or before < 0 else after


def _rise(series: Series, entry: int) -> float:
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


def _number_or_top(series: Series, entry: int) -> float:
    return series._numbers[entry] if series._states[entry] is _NUMBER else math.inf


def _number_or_bottom(series: Series, entry: int) -> float:
    return series._numbers[entry] if series._states[entry] is _NUMBER else -math.inf
