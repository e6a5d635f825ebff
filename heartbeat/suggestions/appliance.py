"""When a washer, a dryer or a dishwasher has finished, by its power."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

Power = tuple[float, float | None]
"""From a time on, in seconds since the epoch, the watts, or None while they are not known."""

MIN_CYCLES = 3
_MIN_CYCLE_SECONDS = 10 * 60
_MAX_PAUSE_SECONDS = 30 * 60
# Work of this length on both sides of a stop is two loads in a row, and the stop is no pause.
_WHOLE_LOAD_SECONDS = 20 * 60
_MIN_STOP_SECONDS = 3 * 60
_MAX_STANDBY_WATTS = 30
# A shorter history may be mostly one wash.
_MIN_HISTORY_SECONDS = 6 * 3600
_MIN_IDLE_MINUTES = 3


@dataclass(frozen=True, slots=True)
class Thresholds:
    """The defaults wait long, since nothing is known of the machine's pauses."""

    running_watts: int = 100
    idle_watts: int = 5
    idle_minutes: int = 10
    cycles: int = 0
    """How many they were fitted to."""

    @property
    def inputs(self) -> dict[str, object]:
        """Returns them as the recipe `finished` takes them."""
        return {"running": self.running_watts, "idle": self.idle_watts, "for": f"{self.idle_minutes}m"}


class _Work(NamedTuple):
    start: float
    end: float
    peak_watts: float
    longest_pause: float = 0

    @property
    def seconds(self) -> float:
        return self.end - self.start


def fit(readings: Sequence[Power]) -> Thresholds:
    """Idle is a little above standby, and lasts longer than any pause within a cycle did."""
    general, standby = Thresholds(), _standby_watts(readings)
    if standby is None or standby > _MAX_STANDBY_WATTS:
        return general
    idle_watts = max(general.idle_watts, math.ceil(standby * 1.2 + 4))
    loads = _joined(_joined(list(_work_above(idle_watts, readings)), _MIN_STOP_SECONDS), _MAX_PAUSE_SECONDS)
    cycles = [load for load in loads if load.seconds >= _MIN_CYCLE_SECONDS and load.peak_watts >= 4 * idle_watts]
    if len(cycles) < MIN_CYCLES:
        return Thresholds(idle_watts=idle_watts)
    half_of_lowest_peak = int(min(cycle.peak_watts for cycle in cycles) / 2)
    running_watts = max(min(general.running_watts, half_of_lowest_peak), 2 * idle_watts)
    longest_pause = max(cycle.longest_pause for cycle in cycles)
    idle_minutes = max(_MIN_IDLE_MINUTES, math.ceil(longest_pause * 1.25 / 60) + 1)
    return Thresholds(running_watts, idle_watts, idle_minutes, len(cycles))


def _standby_watts(readings: Sequence[Power]) -> float | None:
    """The median over time: such a machine stands still for most of a week."""
    held = sorted((watts, end - start) for (start, watts), (end, _) in pairwise(readings) if watts is not None)
    known = sum(seconds for _, seconds in held)
    if known < _MIN_HISTORY_SECONDS:
        return None
    left = known / 2
    for watts, seconds in held:
        left -= seconds
        if left <= 0:
            return watts
    return None


def _work_above(idle_watts: float, readings: Sequence[Power]) -> Iterator[_Work]:
    for (start, watts), (end, _) in pairwise(readings):
        if watts is not None and watts >= idle_watts:
            yield _Work(start, end, watts)


def _joined(pieces: Sequence[_Work], max_pause: float) -> list[_Work]:
    joined: list[_Work] = []
    for piece in pieces:
        last = joined[-1] if joined else None
        pause = piece.start - last.end if last else math.inf
        is_next_load = last and pause >= _MIN_STOP_SECONDS and min(last.seconds, piece.seconds) >= _WHOLE_LOAD_SECONDS
        if last and pause < max_pause and not is_next_load:
            longest_pause = max(last.longest_pause, pause, piece.longest_pause)
            joined[-1] = _Work(last.start, piece.end, max(last.peak_watts, piece.peak_watts), longest_pause)
        else:
            joined.append(piece)
    return joined
