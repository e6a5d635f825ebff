"""How readings become a series. Live, recorded and replayed readings all take this way, so they agree."""

import math
from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any, Literal, NamedTuple

from heartbeat.values.reading import Source
from heartbeat.values.series import Series
from heartbeat.values.watch import Watch


class SourceField(NamedTuple):
    """What has a recorded past. All watches of one field share it."""

    source: Source
    field: str | None


class Point(NamedTuple):
    """How a field stood from some time on. Times are seconds since the epoch."""

    time: float
    value: Any = None
    """None if it was missing. A value that was only stale is given, as each watch has a `stale_after` of its own."""
    heard: float | None = None
    gap: Literal["offline", "blind"] | None = None


class Past:
    """The series of one member of one watch."""

    __slots__ = ("_heard", "_stale_seconds", "series")

    def __init__(self, keep: timedelta, stale_after: timedelta | None) -> None:
        self.series = Series(keep)
        self._stale_seconds = stale_after.total_seconds() if stale_after else math.inf
        self._heard: float | None = None

    def add(self, point: Point) -> None:
        time, value, heard, gap = point
        self.expire(time)
        silences = self.series.silences
        if gap == "blind":
            silences.pause(time)
        else:
            silences.resume(time)
        if heard is not None:
            self._heard = heard
            silences.heard(heard)
            if time - heard >= self._stale_seconds:
                value = None
        self.series.append(time, value)

    def expire(self, now: float) -> None:
        """Ends a value that has gone stale, since no reading says so."""
        if self._heard is not None and now - self._heard >= self._stale_seconds:
            self.series.append(self._heard + self._stale_seconds, None)

    def prepend(self, earlier: Series, until: float) -> None:
        """Takes all up to that time from another series, and with it what that has learnt of silences."""
        earlier.append(until, self.series.between(until, until).last_value)
        for time, value in self.series:
            if time > until:
                earlier.append(time, value)
        earlier.keep = self.series.keep
        self.series = earlier

    def shift(self, step: timedelta) -> None:
        self.series.shift(step)
        if self._heard is not None:
            self._heard += step.total_seconds()


class Pasts:
    """The series of all members of the watches that need one."""

    def __init__(self) -> None:
        self.spans: Mapping[Watch, timedelta] = {}
        """How far back the series of each watch reach."""
        self.unloaded: set[tuple[Watch, str]] = set()
        """The members whose series may lack a past that `prepend` could give them."""
        self.by_member: dict[tuple[Watch, str], Past] = {}

    def __iter__(self) -> Iterator[tuple[Watch, str, Series]]:
        return ((watch, name, past.series) for (watch, name), past in self.by_member.items())

    def keep(self, spans: Mapping[Watch, timedelta]) -> None:
        """Forgets the series of all other watches."""
        self.spans = spans
        self.by_member = {key: past for key, past in self.by_member.items() if key[0] in spans}
        self.unloaded &= self.by_member.keys()
        for (watch, name), past in self.by_member.items():
            if spans[watch] > past.series.keep:
                self.unloaded.add((watch, name))
            past.series.keep = spans[watch]

    def add(self, watch: Watch, name: str, point: Point) -> None:
        past = self.by_member.get((watch, name))
        if past is None:
            past = self.by_member[watch, name] = Past(self.spans[watch], watch.stale_after)
            self.unloaded.add((watch, name))
        past.add(point)

    def remove(self, watch: Watch, name: str) -> None:
        self.by_member.pop((watch, name), None)
        self.unloaded.discard((watch, name))
