"""Holds the states of many checks, and gives each its inputs: the changes that concern it, and its wakes.

It has no clock and no I/O, so the live bridge and a replay drive it alike.
"""

import heapq
import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from graphlib import TopologicalSorter
from typing import NamedTuple

from cron.language import _
from heartbeat.check import Check
from heartbeat.commands import NoSuchAlert
from heartbeat.engine import ValueChanged, put_in_service, set_held_by, shift_timers, step, tick
from heartbeat.events import Event, Unmuted
from heartbeat.state import EVERY_KEY, CheckState
from heartbeat.telling import Mute, set_muted, summaries
from heartbeat.transition import Input
from heartbeat.unknowns import mark_unknown
from heartbeat.values.change import Change
from heartbeat.values.reading import Source
from heartbeat.values.view import ValueView
from heartbeat.values.watch import Gap
from heartbeat.watchers import Watchers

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
    waiting: dict[Source, ValueChanged] = field(default_factory=dict)
    """The changes that have not been evaluated."""


class RuleRunner:
    def __init__(self, values: ValueView) -> None:
        self._values = values
        self.checks: dict[str, Check] = {}
        self.states: dict[str, CheckState] = {}
        self.mute: Mute | None = None
        self._ranks: dict[str, int] = {}
        """A check goes before those that it can hold, so that one cause gives one message."""
        self._dependents: dict[str, list[str]] = {}
        self.watchers = Watchers(())
        self._wakes: dict[tuple[str, str], datetime] = {}
        self._queue: list[tuple[datetime, str, str]] = []
        """The wakes as a heap, with those that an earlier one has replaced."""
        self._first_wakes: dict[str, datetime] = {}
        self._rests: dict[str, _Rest] = {}

    def define(self, checks: Iterable[Check], stored: Mapping[str, CheckState], now: datetime) -> list[Update]:
        """Replaces the checks, which then each need a `wake`. The values must already want their watches."""
        self.checks = {check.id: check for check in checks}
        holders = {id_: [each for each in check.unless if each in self.checks] for id_, check in self.checks.items()}
        self._ranks = {id_: rank for rank, id_ in enumerate(TopologicalSorter(holders).static_order())}
        self._dependents = {id_: [each for each in holders if id_ in holders[each]] for id_ in self.checks}
        self.states = {id_: stored.get(id_) or CheckState(now) for id_ in self.checks}
        self.watchers = Watchers(self.checks.values())
        self._forget_wakes()
        updates = [update for check_id in self.checks for update in self.apply(check_id, put_in_service, now)]
        return updates + self._update_holds(self.checks, now) + self.set_mute(self.mute, now)

    def set_mute(self, mute: Mute | None, now: datetime) -> list[Update]:
        """Starts or ends the mute. The common message at its end goes with the last update."""
        self.mute = mute
        updates = []
        for check_id, check in self.checks.items():
            updates += self.apply(check_id, partial(set_muted, muted=mute is not None and mute.covers(check)), now)
        reports = [(each.check, event) for each in updates for event in each.events if isinstance(event, Unmuted)]
        if reports:
            updates[-1] = updates[-1]._replace(events=(*updates[-1].events, *summaries(reports)))
        return updates

    def apply(self, check_id: str, input: Input, now: datetime) -> list[Update]:
        check, before = self.checks[check_id], self.states[check_id]
        try:
            result = step(check, before, input, now, self._values, self._is_told_elsewhere)
        except NoSuchAlert:
            raise
        except Exception as error:  # one check's fault must neither end the bridge nor leave the check at `ok`
            log.exception("The check %s could not be evaluated", check_id)
            key = input.key if isinstance(input, ValueChanged) and input.key else ""
            cause = _("the bridge failed to evaluate it ({error}); the log has more", error=type(error).__name__)
            result = step(check, before, partial(mark_unknown, key=key, gap=Gap(cause)), now, self._values)
        for key, moment in result.wakes.items():
            self.wake(check_id, moment, key)
        if result.cost > CHEAP_STEPS:
            self._rest(check_id, result.cost, now, each_member=isinstance(input, ValueChanged) and bool(input.key))
        if result.state is before and not result.events:
            return []
        self.states[check_id] = result.state
        updates = [Update(check, now, before, result.state, tuple(result.events))]
        if _holds_others(check, before) != _holds_others(check, result.state):
            updates += self._update_holds(self._dependents[check_id], now)
        return updates

    def before_change(self, source: Source, now: datetime) -> list[Update]:
        """Lets each resting check see the value of this source before a new reading replaces it."""
        updates = []
        for check_id, rest in list(self._rests.items()):
            if source in rest.waiting:
                if rest.until - now > MAX_REST:
                    updates += self.apply(check_id, partial(mark_unknown, key="", gap=Gap(OVERLOADED)), now)
                else:
                    updates += self._catch_up(check_id, now)
        return updates

    def take_changes(self, changes: Iterable[Change], now: datetime) -> list[Update]:
        updates = []
        for change in changes:
            concerned = self.watchers.concerned(change)
            for check_id in sorted(concerned, key=self._ranks.__getitem__):
                input, rest = concerned[check_id], self._rests.get(check_id)
                first_wake = self._first_wakes.get(check_id, now)
                if rest and now < rest.until and change.source and (input.key is None or rest.each_member):
                    rest.waiting[change.source] = input
                    self.wake(check_id, rest.until)
                elif now < first_wake and not change.source:
                    self.wake(check_id, first_wake)  # again, since an earlier wake may have taken its place
                else:
                    updates += self.apply(check_id, input, now)
        return updates

    def wake_first_at(self, check_id: str, moment: datetime) -> None:
        """Sets a check's first wake. Until then, only a value that arrives makes the check look."""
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
        wake = self._queue[0][0] if self._queue else None
        mute_ends = self.mute.until if self.mute else None
        return min(wake, mute_ends) if wake and mute_ends else wake or mute_ends

    def take_wakes(self, now: datetime) -> list[Update]:
        is_mute_over = self.mute and self.mute.until and self.mute.until <= now
        updates = self.set_mute(None, now) if is_mute_over else []
        due: dict[str, list[str]] = {}
        while (moment := self.next_wake) and moment <= now:
            _, check_id, key = heapq.heappop(self._queue)
            del self._wakes[check_id, key]
            due.setdefault(check_id, []).append(key)
        for check_id in sorted(due, key=self._ranks.__getitem__):
            keys = due[check_id]
            if EVERY_KEY in keys and check_id in self._rests:
                updates += self._catch_up(check_id, now) if self.checks[check_id].tell == "each" else []
                del self._rests[check_id]
            updates += self.apply(check_id, tick if EVERY_KEY in keys else partial(tick, keys=keys), now)
        return updates

    def step_clock(self, by: timedelta, now: datetime) -> list[Update]:
        """Shifts all timers when the clock was set. `now` is the new time. The values are shifted by their owner."""
        if self.mute and self.mute.until:
            self.mute = replace(self.mute, until=self.mute.until + by)
        self._forget_wakes()
        return [update for id_ in self.checks for update in self.apply(id_, partial(shift_timers, by=by), now)]

    def _is_told_elsewhere(self, check: Check, sender: str) -> bool:
        """Tells whether another check speaks of a failed sender: one that finds it offline, or a more urgent one."""
        return any(
            other is not check
            and {*(check.deliver or ())} <= {*(other.deliver or ())}
            and self._speaks_of(other, sender, outranks=other.urgency > check.urgency)
            for other in self.checks.values()
        )

    def _speaks_of(self, check: Check, sender: str, *, outranks: bool) -> bool:
        state, values = self.states[check.id], self._values
        if state.paused or not check.enabled:
            return False
        watch = check.member_watch or next(iter(check.watch.values()), None)
        if watch and watch.is_of_presence and check.opens_alerts:
            keys = [*state.alerts, *(key for key, each in state.conditions.items() if each.pending_since)]
            if any(watch.sender(key or values.only_member(watch), values) == sender for key in keys):
                return True
        is_due = outranks and not state.held_by and not check.active_hours
        return any(each.sender == sender and (each.told or is_due) for each in state.unknowns.values())

    def _catch_up(self, check_id: str, now: datetime) -> list[Update]:
        """Evaluates the changes that wait: with one look for all, unless each message counts."""
        rest = self._rests[check_id]
        live = [input for input in rest.waiting.values() if input.live]
        rest.waiting.clear()
        return [update for input in live or [ValueChanged()] for update in self.apply(check_id, input, now)]

    def _update_holds(self, check_ids: Iterable[str], now: datetime) -> list[Update]:
        updates = []
        for check_id in check_ids:
            holders = (each for each in self.checks[check_id].unless if each in self.states)
            holder = next((each for each in holders if _holds_others(self.checks[each], self.states[each])), None)
            if holder != self.states[check_id].held_by:
                updates += self.apply(check_id, partial(set_held_by, check_id=holder), now)
        return updates

    def _forget_wakes(self) -> None:
        for times in (self._wakes, self._queue, self._first_wakes, self._rests):
            times.clear()

    def _rest(self, check_id: str, cost: int, now: datetime, *, each_member: bool) -> None:
        rest = self._rests.setdefault(check_id, _Rest(now, each_member))
        rest.until = max(rest.until, now) + cost * REST_PER_STEP
        rest.each_member |= each_member


def _holds_others(check: Check, state: CheckState) -> bool:
    """Tells whether `unless` counts a check. One that does not look would never see its alert end."""
    return bool(state.alerts) and check.enabled and not state.paused
