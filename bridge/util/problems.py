"""The one list of the bridge's own problems: whatever keeps it from seeing or telling."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from bridge.util.signals import Signal
from cron.clock import Clock

FORGIVEN_AFTER = 5
"""So many `blind_after`s without an outage wipe out the earlier ones."""


@dataclass(frozen=True, slots=True)
class Problem:
    id: str
    message: str
    since: datetime
    grace: bool
    """Whether it is told only once it has lasted `notify.blind_after`."""
    cause: str | None = None
    """The id of another problem that would explain it. While there is that one, only that is told."""


class Problems:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._open: dict[str, Problem] = {}
        self.changed: Signal[[]] = Signal()

    def __iter__(self) -> Iterator[Problem]:
        """Yields them in the order in which they began. Problems may be reported and cleared meanwhile."""
        return iter(list(self._open.values()))

    def get(self, id: str) -> Problem | None:
        return self._open.get(id)

    def report(self, id: str, message: str, *, grace: bool = False, cause: str | None = None) -> bool:
        """Opens or rewords a problem, and returns whether that is news. One that is open keeps its `since`."""
        known = self._open.get(id)
        problem = Problem(id, message, known.since if known else self._clock.now(), grace, cause)
        if problem != known:
            self._open[id] = problem
            self.changed.emit()
        return problem != known

    def clear(self, id: str) -> None:
        if id in self._open:
            del self._open[id]
            self.changed.emit()


@dataclass(slots=True)
class Downtime:
    """Adds up a source's short outages by a steady clock, so that one which keeps failing does not pass as working."""

    earlier: timedelta = timedelta()
    """How long the outages before this one lasted, as far as they still count."""
    _changed: timedelta = timedelta()

    def begin(self, now: timedelta, blind_after: timedelta) -> None:
        if now - self._changed >= FORGIVEN_AFTER * blind_after:
            self.earlier = timedelta()
        self._changed = now

    def end(self, now: timedelta, blind_after: timedelta) -> None:
        """One that was long enough by itself has been dealt with, and counts no further."""
        length = now - self._changed
        self.earlier = timedelta() if length >= blind_after else self.earlier + length
        self._changed = now
