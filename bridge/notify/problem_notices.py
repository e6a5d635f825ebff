"""Tells of each problem once when it begins, and once when it is over."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Protocol

from bridge.config.current import CurrentConfig
from bridge.notify.notifier import Notifier
from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.util.problems import Downtime, Problem, Problems
from bridge.util.signals import Signal
from cron.clock import Alarm, Clock
from cron.decision import Kind, Note
from cron.language import _

log = logging.getLogger(__name__)

# How long a problem must be gone before that is told, in `blind_after`s: the first time, the second, and from then on.
_RECOVERY_DELAYS = (0, 5, 30)
# After this long without it, a problem that returns counts as the first again.
_FORGET_AFTER = timedelta(hours=6)
# After a start, a source that is still down needs this long to fail again.
_MIN_STARTUP = timedelta(seconds=30)
_SOURCES = ("broker", "homeassistant", "zigbee2mqtt")
"""The problems of not seeing, by what stands before any colon. Their short outages add up."""
_ON_THE_BROKER = ("broker", "broker-unstable", "zigbee2mqtt")


class Aftermath(Protocol):
    """Knows what a gap in the sight of the broker has left in doubt, so that the notice of the gap can say it too."""

    def settling(self) -> timedelta: ...

    def take_sentences(self) -> str: ...


@dataclass(slots=True)
class _Tracked:
    """What was told of one problem. Its times are `Clock.elapsed`, so that setting the clock changes nothing."""

    changed: timedelta
    is_open: bool = False
    told: str | None = None
    """The message of a failure whose recovery is not told yet."""
    recoveries: int = 0
    from_last_run: bool = False
    """It was told before this start, and nothing has shown since whether it is over."""
    downtime: Downtime = field(default_factory=Downtime)


@dataclass
class ProblemNotices:
    _clock: Clock
    _database: Database
    _current_config: CurrentConfig
    _problems: Problems
    _notifier: Notifier
    targets: list[Callable[[], Iterable[str]]]
    """Each gives targets that a notice goes to."""

    def __post_init__(self) -> None:
        self._told = KeyValueStore(self._database, "problem")
        self._tracked: dict[str, _Tracked] = {}
        self._alarm = Alarm(self._clock)
        self.aftermath: Aftermath | None = None
        self.recovered: Signal[[str]] = Signal()
        """The user was told that the problem with this id is over."""

    def load(self) -> None:
        now = self._clock.elapsed()
        for problem_id, message in self._told.everything().items():
            self._tracked[problem_id] = _Tracked(now, told=message, from_last_run=True)
        self._problems.changed.connect(self._track)
        self._current_config.reloaded.connect(self._alarm.ring)
        self._track()

    def mark_checked(self, *problem_ids: str) -> None:
        """Notes that these were looked for, so one from before the start that is not open now is over."""
        for problem_id in self._tracked.keys() & problem_ids:
            self._tracked[problem_id].from_last_run = False
        self._alarm.ring()

    def every_target(self) -> tuple[str, ...]:
        """Lists the ways by which the bridge tells of itself."""
        return tuple(dict.fromkeys(target for targets in self.targets for target in targets()))

    def is_told(self, problem_id: str) -> bool:
        """Says whether the user has heard of it, and not yet of its end."""
        return problem_id in self._tracked and self._tracked[problem_id].told is not None

    def tell_past(self, problem_id: str, message: str) -> None:
        """Tells of a problem that is over by the time it is known. It is not listed, and has no recovery."""
        log.warning("%s", message)
        self._send("failure", problem_id, message)

    def tell_gap(self, message: str) -> None:
        """Tells of a time in which messages of sensors may have been missed."""
        with self._database.transaction():
            self.tell_past("gap", self._with_aftermath(message))

    def awaits_source(self) -> bool:
        """Returns whether the user has heard that the broker or a gateway is out, and not yet that it is back."""
        return any(_family(each) in _ON_THE_BROKER and self.is_told(each) for each in self._tracked)

    async def run(self) -> None:
        while True:
            for problem_id, tracked in list(self._tracked.items()):
                due = self._due(problem_id, tracked)
                if due is not None and due <= self._clock.elapsed():
                    self._advance(problem_id, tracked)
            waits = [due for each in self._tracked.items() if (due := self._due(*each)) is not None]
            await self._alarm.wait(self._clock.now() + (min(waits) - self._clock.elapsed()) if waits else None)

    def _track(self) -> None:
        """Only takes note, since a problem may be reported in the middle of a transaction."""
        now, blind_after = self._clock.elapsed(), self._current_config.config.notify.blind_after
        for problem in self._problems:
            self._tracked.setdefault(problem.id, _Tracked(now))
        for problem_id, tracked in self._tracked.items():
            is_open = self._problems.get(problem_id) is not None
            if is_open != tracked.is_open:
                tracked.is_open = is_open
                tracked.changed = now
                tracked.from_last_run = False
                if _family(problem_id) in _SOURCES:
                    (tracked.downtime.begin if is_open else tracked.downtime.end)(now, blind_after)
        self._alarm.ring()

    def _due(self, problem_id: str, tracked: _Tracked) -> timedelta | None:
        blind_after = self._current_config.config.notify.blind_after
        if problem := self._problems.get(problem_id):
            if tracked.told is not None:
                return None
            if problem.cause and (cause := self._tracked.get(problem.cause)):
                return None if cause.is_open else max(tracked.changed, cause.changed + blind_after)
            return tracked.changed + blind_after - tracked.downtime.earlier if problem.grace else tracked.changed
        if tracked.told is None:
            return tracked.changed + _FORGET_AFTER
        if tracked.from_last_run:
            return tracked.changed + max(blind_after, _MIN_STARTUP)
        returns = max(tracked.recoveries, bool(tracked.downtime.earlier))  # Outages that add up have returned already.
        delay = blind_after * _RECOVERY_DELAYS[min(returns, len(_RECOVERY_DELAYS) - 1)]
        if self.aftermath and _family(problem_id) in _ON_THE_BROKER:
            delay = max(delay, self.aftermath.settling())
        return tracked.changed + delay

    def _advance(self, problem_id: str, tracked: _Tracked) -> None:
        if problem := self._problems.get(problem_id):
            self._tell_failure(problem, tracked)
        elif tracked.told is not None:
            self._tell_recovery(problem_id, tracked)
        else:
            del self._tracked[problem_id]

    def _tell_failure(self, problem: Problem, tracked: _Tracked) -> None:
        tracked.told = self._current_config.redact(problem.message)
        with self._database.transaction():
            self._told[problem.id] = tracked.told
            self._send("failure", problem.id, tracked.told)

    def _tell_recovery(self, problem_id: str, tracked: _Tracked) -> None:
        text = _("This problem is over: {problem}", problem=tracked.told)
        with self._database.transaction():
            self._told.pop(problem_id, None)
            self._send(
                "recovery", problem_id, self._with_aftermath(text) if _family(problem_id) in _ON_THE_BROKER else text
            )
        tracked.told = None
        tracked.recoveries += 1
        self.recovered.emit(problem_id)

    def _with_aftermath(self, text: str) -> str:
        return f"{text} {self.aftermath.take_sentences()}".rstrip() if self.aftermath else text

    def _send(self, kind: Kind, problem_id: str, message: str) -> None:
        deliver = self.every_target()
        self._notifier.announce(Note(kind, message, deliver=deliver, priority="normal", tag=f"problem.{problem_id}"))


def _family(problem_id: str) -> str:
    return problem_id.partition(":")[0]
