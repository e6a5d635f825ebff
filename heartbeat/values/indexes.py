"""Sums, minimums and maximums over the entries of a series, which grow with it and are quick to ask."""

from array import array
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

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
