"""Thins the recorded points of one watch to what a chart can draw. Times are seconds since the epoch."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from heartbeat.values.past import Point
from heartbeat.values.payload import is_number

STEPS = 240
MAX_SERIES = 6
MAX_STATES = 6
MAX_STATE_CHARACTERS = 100
_OTHER = "other"


@dataclass(slots=True)
class Thinned:
    points: list[tuple[float, float] | None] = field(default_factory=lambda: [None] * STEPS)
    """The lowest and the highest value in each step, so that no peak is lost."""
    gaps: list[tuple[float, float]] = field(default_factory=list)
    """Those that are less than a step apart are one."""


@dataclass(slots=True, kw_only=True)
class _Member(Thinned):
    since: float
    level: float | None = None
    stale_at: float = math.inf


class Thinning:
    def __init__(self, start: float, end: float, stale_seconds: float) -> None:
        self.start = start
        self._end = end
        self._step = (end - start) / STEPS
        self._stale_seconds = stale_seconds
        self.members: dict[str, _Member] = {}
        self._has_numbers = False
        self.states: list[str] = []
        """If the values are no numbers, a point holds positions in this list."""
        self.series: dict[str, Thinned] = {}
        """Each member, once it is finished. Too many to tell apart come as one, with an empty name."""

    def add(self, name: str, point: Point) -> None:
        """Takes the points in the order of time."""
        if name not in self.members:
            self.members[name] = _Member(since=self.start)
        member = self.members[name]
        self._advance(member, point.time)
        member.level = None if point.gap else self._level(point.value)
        member.stale_at = (point.heard or point.time) + self._stale_seconds

    def finish(self) -> Iterator[None]:
        """Fills `series` in short steps, since a watch may have thousands of members."""
        for name, member in self.members.items():
            self._advance(member, self._end)
            if any(member.points):
                self.series[name] = member
            yield
        if len(self.series) > MAX_SERIES:
            yield from self._join_series()

    def _level(self, value: object) -> float | None:
        """The first value says whether this is a chart of numbers or of states. One of the other kind is a gap."""
        if value is None or isinstance(value, list | dict):
            return None
        if isinstance(value, int | float) and is_number(value):
            self._has_numbers = not self.states
            return float(value) if self._has_numbers and abs(value) < 1e300 else None
        if self._has_numbers:
            return None
        state = str(value).lower() if isinstance(value, bool) else str(value)
        if not self.states and state.lower() in ("true", "on"):  # so that it is drawn above its opposite
            self.states.append({"true": "false", "on": "off", "ON": "OFF"}.get(state, "off"))
        if len(state) > MAX_STATE_CHARACTERS or (state not in self.states and len(self.states) >= MAX_STATES):
            state = _OTHER
        if state not in self.states:
            self.states.append(state)
        return self.states.index(state)

    def _advance(self, member: _Member, until: float) -> None:
        if until < member.since:
            return
        known_until = member.since
        if member.level is not None and member.stale_at >= member.since:
            known_until = min(until, member.stale_at)
            self._hold(member, member.level, member.since, known_until)
        if until > known_until:
            self._miss(member, known_until, until)
        member.since = until

    def _hold(self, thinned: Thinned, level: float, start: float, end: float) -> None:
        first = min(int((start - self.start) / self._step), STEPS - 1)
        after = min(max(math.ceil((end - self.start) / self._step), first + 1), STEPS)
        flat = level, level  # one for all the steps, which saves most of the memory
        for index in range(first, after):
            point = thinned.points[index]
            thinned.points[index] = (min(point[0], level), max(point[1], level)) if point else flat

    def _miss(self, thinned: Thinned, start: float, end: float) -> None:
        if thinned.gaps and start - thinned.gaps[-1][1] < self._step:
            start = thinned.gaps.pop()[0]
        thinned.gaps.append((start, end))

    def _join_series(self) -> Iterator[None]:
        """Makes one band of them, which has a gap where all have one."""
        together = Thinned()
        for index in range(STEPS):
            if known := [point for member in self.series.values() if (point := member.points[index])]:
                together.points[index] = min(low for low, _ in known), max(high for _, high in known)
            else:
                self._miss(together, self.start + index * self._step, self.start + (index + 1) * self._step)
            yield
        self.series = {"": together}
