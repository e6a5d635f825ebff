"""`when` checks: they need no beat and no model."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from cron.duration import format_duration
from heartbeat.alerts import FULL, Alerts
from heartbeat.expressions.scope import Scope
from heartbeat.monitor import Monitor
from heartbeat.state import Condition

_STEPS_PER_KEY = 25
# A `for` timer outlasts the moment after a restart in which its source is not connected yet.
_RECONNECTING = timedelta(seconds=30)
_JUST_AFTER = timedelta(milliseconds=1)


class Look:
    """One look at a check's conditions. `next` is the earliest time at which the answer can change by itself."""

    def __init__(self, alerts: Alerts, started: datetime) -> None:
        self._started = started
        self._alerts = alerts
        self._monitor: Monitor = alerts.monitor
        self._scope = alerts.monitor.scope(alerts.now)
        self.next: datetime | None = None
        self.keys = 0

    @property
    def steps(self) -> int:
        return self._scope.steps.spent + self.keys * _STEPS_PER_KEY

    def at_all(self) -> None:
        monitor, state = self._monitor, self._monitor.state
        if not monitor.check.for_each:
            self.at("")
            return
        members = monitor.members()
        self._scope.steps.limit += _STEPS_PER_KEY * len(members)
        for key in sorted({*members, *state.alerts, *state.conditions, *state.doubts} - {""}):
            self.at(key)
        if problem := monitor.values.membership_problem(monitor.check.watch[monitor.check.for_each]):
            self._alerts.doubt("", problem)
        elif "" in state.doubts:
            self._alerts.trust("")

    def at(self, key: str) -> None:
        monitor, state, check = self._monitor, self._monitor.state, self._monitor.check
        if (
            check.for_each
            and key not in state.alerts
            and not monitor.values.is_member(check.watch[check.for_each], key)
        ):
            monitor.changed |= any([state.conditions.pop(key, None), state.doubts.pop(key, None)])
            return
        self.keys += 1
        scope = self._scope.of_member(key)
        condition = state.conditions.get(key) or Condition(active=key in state.alerts)
        before = (condition.active, condition.armed, condition.turning_since)
        if check.arm_when and not condition.armed and check.arm_when.test(scope).holds:
            condition.armed = True
        if monitor.in_hours(self._alerts.now):
            self._follow(key, condition, scope)
        else:
            condition.turning_since = None
        monitor.changed |= before != (condition.active, condition.armed, condition.turning_since)
        if condition == Condition():
            state.conditions.pop(key, None)
        else:
            state.conditions[key] = condition
        coming = (moment for moment in self._changes(condition, scope) if moment > self._alerts.now)
        self.next = min(filter(None, (self.next, *coming)), default=None)

    def _follow(self, key: str, condition: Condition, scope: Scope) -> None:
        now, check = self._alerts.now, self._monitor.check
        turning, cause = self._is_turning(condition, scope)
        if turning and not condition.active and self._alerts.is_full:
            turning, cause = None, FULL
        if turning is None:
            restored = condition.turning_since is not None and condition.turning_since < self._started
            if not restored or now >= self._started + _RECONNECTING:
                condition.turning_since = None
            self._alerts.doubt(key, cause)
            return
        condition.turning_since = min(condition.turning_since or now, now) if turning else None
        if condition.turning_since and now - condition.turning_since >= check.for_:
            self._turn(key, condition, scope)
        self._alerts.trust(key)

    def _is_turning(self, condition: Condition, scope: Scope) -> tuple[bool | None, str]:
        """Whether the values speak for the opposite of where the condition stands."""
        check = self._monitor.check
        assert check.when
        when = check.when.test(scope)
        counts = when.holds and (condition.armed or not check.arm_when)
        if condition.active and check.clear_when:
            clear = check.clear_when.test(scope)
            # While both hold, resolving would only open it again.
            if clear.holds or when.holds is not None:
                return clear.holds and not counts, clear.cause
        if when.holds is None:
            return None, when.cause
        return (not when.holds if condition.active else bool(counts)), ""

    def _turn(self, key: str, condition: Condition, scope: Scope) -> None:
        check = self._monitor.check
        lasting = f" for {format_duration(check.for_)}" if check.for_ else ""
        condition.active, condition.turning_since = not condition.active, None
        if not condition.active:
            ended = f"`{check.clear_when}` was true" if check.clear_when else f"`{check.when}` was false"
            self._alerts.resolve(key, f"{ended}{lasting}")
            return
        condition.armed = False
        if check.prompt:
            condition.asking = True
        else:
            why = f"`{check.when}` was true{lasting} ({scope.summary() or 'by the clock'})"
            self._alerts.open(key, self._monitor.alert_text(scope), why)

    def _changes(self, condition: Condition, scope: Scope) -> Iterator[datetime]:
        check, now = self._monitor.check, self._alerts.now
        if condition.turning_since:
            yield condition.turning_since + check.for_
            yield self._started + _RECONNECTING
        limits = [timedelta(seconds=limit) for each in check.conditions for limit in each.age_limits]
        for tick in filter(None, (each.tick for each in check.conditions)):
            yield now + tick - (now - datetime.fromtimestamp(0, UTC)) % tick
        if not limits and not any(watch.stale_after for watch in check.watch.values()):
            return
        for name, _, sample in scope.samples():
            if sample.heard:
                yield from (sample.heard + limit + _JUST_AFTER for limit in limits)
                if name in check.watch and (stale_after := check.watch[name].stale_after):
                    yield sample.heard + stale_after
