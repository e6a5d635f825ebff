"""The one list of the bridge's own problems: whatever keeps it from seeing or telling."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from bridge.util.signals import Signal
from cron.clock import Clock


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
        """In the order in which they began. Problems may be reported and cleared meanwhile."""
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
