"""Holds the states of many checks, and gives each its inputs: the changes that concern it, and its wakes.

It has no clock and no I/O, so the live bridge and a replay drive it alike.
"""

import heapq
import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from heartbeat.check import Check
from heartbeat.commands import NoSuchAlert
from heartbeat.engine import step
from heartbeat.events import Event
from heartbeat.inputs import ClockStepped, Defined, Failed, Input, Tick, ValueChanged
from heartbeat.state import EVERY_KEY, CheckState
from heartbeat.values.latest import Change, Values
from heartbeat.values.watch import Source, Watch

log = logging.getLogger(__name__)

# A step that costs more than this is followed by a rest, in which changes are gathered and evaluated as one.
CHEAP_STEPS = 500
REST_PER_STEP = timedelta(microseconds=10)
# A check that is this far behind is given up until it has rested, so that it cannot take the bridge for itself.
MAX_REST = timedelta(seconds=5)
OVERLOADED = "its values change faster than its rule can be evaluated; simplify the rule, or use `for_each`"


class Update(NamedTuple):
    """A step that changed a state or had events."""

    check: Check
    time: datetime
    before: CheckState
    after: CheckState
    events: tuple[Event, ...]


@dataclass(slots=True)
class _Rest:
    until: datetime
    each_member: bool
    """Even one member costs too much."""
    waiting: set[Source] = field(default_factory=set)
    """Those whose change has not been evaluated."""


class _Watcher(NamedTuple):
    check: Check
    by_member: bool
    """A change of one member leaves the keys of all the others as they were."""
    on_repeats: bool
    """It must also look at a value that is heard again unchanged."""


class RuleRunner:
    def __init__(self, values: Values) -> None:
        self._values = values
        self.checks: dict[str, Check] = {}
        self.states: dict[str, CheckState] = {}
        self._watchers: dict[Watch, list[_Watcher]] = {}
        self._wakes: dict[tuple[str, str], datetime] = {}
        self._queue: list[tuple[datetime, str, str]] = []
        """The wakes as a heap, with those that an earlier one has replaced."""
        self._first_wakes: dict[str, datetime] = {}
        self._rests: dict[str, _Rest] = {}

    def define(self, checks: Iterable[Check], stored: Mapping[str, CheckState], now: datetime) -> list[Update]:
        """The values must want their watches already. Each check then needs a `wake`."""
        self.checks = {check.id: check for check in checks}
        self.states = {id_: stored.get(id_) or CheckState(now) for id_ in self.checks}
        self._watchers = {}
        self._forget_wakes()
        for check in self.checks.values():
            for watch in set(check.watch.values()):
                self._watchers.setdefault(watch, []).append(_watcher(check, watch))
        return [update for check_id in self.checks for update in self.apply(check_id, Defined(), now)]

    def apply(self, check_id: str, input: Input, now: datetime) -> list[Update]:
        check, before = self.checks[check_id], self.states[check_id]
        try:
            result = step(check, before, input, now, self._values)
        except NoSuchAlert:
            raise
        except Exception as error:  # one check's fault must neither end the bridge nor leave the check at `ok`
            log.exception("The check %s could not be evaluated", check_id)
            key = input.key if isinstance(input, ValueChanged) and input.key else ""
            cause = f"the bridge failed to evaluate it ({type(error).__name__}); the log has more"
            result = step(check, before, Failed(key, cause), now, self._values)
        for key, moment in result.wakes.items():
            self.wake(check_id, moment, key)
        if result.cost > CHEAP_STEPS:
            self._rest(check_id, result.cost, now, each_member=isinstance(input, ValueChanged) and bool(input.key))
        if result.state is before and not result.events:
            return []
        self.states[check_id] = result.state
        return [Update(check, now, before, result.state, tuple(result.events))]

    def before_change(self, source: Source, now: datetime) -> list[Update]:
        """Call it before a new reading is put. A resting check then sees the value that is about to be replaced."""
        updates = []
        for check_id, rest in list(self._rests.items()):
            if source in rest.waiting:
                overloaded = rest.until - now > MAX_REST
                rest.waiting.clear()
                updates += self.apply(check_id, Failed("", OVERLOADED) if overloaded else ValueChanged(), now)
        return updates

    def take_changes(self, changes: Iterable[Change], now: datetime) -> list[Update]:
        updates = []
        for change in changes:
            for check_id, key in self._concerned(change).items():
                rest = self._rests.get(check_id)
                if rest and now < rest.until and change.source and (key is None or rest.each_member):
                    rest.waiting.add(change.source)
                    self.wake(check_id, rest.until)
                elif change.source or now >= self._first_wakes.get(check_id, now):
                    updates += self.apply(check_id, ValueChanged(key), now)
        return updates

    def wake_first_at(self, check_id: str, moment: datetime) -> None:
        """Until then, only a value that arrives makes the check look."""
        self._first_wakes[check_id] = moment
        self.wake(check_id, moment)

    def wake(self, check_id: str, moment: datetime, key: str = EVERY_KEY) -> None:
        known = self._wakes.get((check_id, key))
        if known is None or moment < known:
            self._wakes[check_id, key] = moment
            heapq.heappush(self._queue, (moment, check_id, key))

    @property
    def next_wake(self) -> datetime | None:
        while self._queue and self._wakes.get(self._queue[0][1:]) != self._queue[0][0]:
            heapq.heappop(self._queue)
        return self._queue[0][0] if self._queue else None

    def take_wakes(self, now: datetime) -> list[Update]:
        due: dict[str, list[str]] = {}
        while (moment := self.next_wake) and moment <= now:
            _, check_id, key = heapq.heappop(self._queue)
            del self._wakes[check_id, key]
            due.setdefault(check_id, []).append(key)
        updates = []
        for check_id, keys in due.items():
            if EVERY_KEY in keys:
                self._rests.pop(check_id, None)
            updates += self.apply(check_id, Tick(None if EVERY_KEY in keys else keys), now)
        return updates

    def step_clock(self, by: timedelta, now: datetime) -> list[Update]:
        """`now` is the time after the step."""
        self._values.shift(by)
        self._forget_wakes()
        return [update for check_id in self.checks for update in self.apply(check_id, ClockStepped(by), now)]

    def _forget_wakes(self) -> None:
        for times in (self._wakes, self._queue, self._first_wakes, self._rests):
            times.clear()

    def _concerned(self, change: Change) -> dict[str, str | None]:
        """The checks, each with its one key if no other is concerned."""
        concerned: dict[str, str | None] = {}
        repeated = (
            [watch for watch in change.heard if watch not in change.moved] if change.heard != change.moved else []
        )
        for watches, is_repeat in ((change.moved, False), (repeated, True)):
            for watch in watches:
                for check, by_member, on_repeats in self._watchers.get(watch, ()):
                    if (on_repeats or not is_repeat) and (check.when or not change.source):
                        is_alone = change.source and by_member and check.id not in concerned
                        concerned[check.id] = change.source.name if change.source and is_alone else None
        return concerned

    def _rest(self, check_id: str, cost: int, now: datetime, *, each_member: bool) -> None:
        rest = self._rests.setdefault(check_id, _Rest(now, each_member))
        rest.until = max(rest.until, now) + cost * REST_PER_STEP
        rest.each_member |= each_member


def _watcher(check: Check, watch: Watch) -> _Watcher:
    names = [name for name, each in check.watch.items() if each == watch]
    by_member = names == [check.for_each] and not check.reads_all_members
    return _Watcher(check, by_member, any(each.uses_age for each in check.conditions))
