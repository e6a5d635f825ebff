"""The check engine: one pure function, which the live bridge, a replay and the tests all call.

Its inputs are the public functions here and the `take_` functions of `verdicts`, a `Command`, `ask_again`,
`set_muted`, `count_beat` at the end of a beat, `release_all` when a check is retired, and `mark_unknown` for a fault.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from cron.language import _
from heartbeat import commands, verdicts
from heartbeat.alerts import end_idle_snoozes, end_snooze, follow_up
from heartbeat.check import Check
from heartbeat.check_values import members_of
from heartbeat.conditions import evaluate, stop_timers
from heartbeat.state import EVERY_KEY, CheckState, Condition, ScriptOutput, Status
from heartbeat.telling import release
from heartbeat.transition import Input, ToldElsewhere, Transition
from heartbeat.unknowns import mark_unknown, tell_if_overdue
from heartbeat.values.view import ValueView
from heartbeat.values.watch import Gap


def step(
    check: Check,
    state: CheckState,
    input: Input,
    now: datetime,
    values: ValueView,
    is_told_elsewhere: ToldElsewhere = lambda check, sender: False,
) -> Transition:
    """Works out what one input does to a check, and changes nothing. Raises NoSuchAlert for an unknown key."""
    t = Transition(check, state, now, values, is_told_elsewhere)
    input(t)
    if (t.state is not state or (state.alerts and state.unknowns)) and (status := _status(t)) != t.state.status:
        t.update(status=status, since=now)
    return t


def _status(t: Transition) -> Status:
    state, watch = t.state, t.check.member_watch
    if state.ended:
        return "ok"
    if "" in state.unknowns or not state.checked or state.paused:
        return "unknown"
    if watch and state.unknowns and len(state.unknowns) >= t.values.member_count(watch):
        return "unknown"
    if state.alerts or state.flagged:
        return "alert"
    awaits_verdict = t.check.prompt and any(each.awaiting_verdict for each in state.conditions.values())
    return "unknown" if state.unknowns or awaits_verdict else "ok"


def put_in_service(t: Transition) -> None:
    """Adopts the definition. After an edit, alerts stay open, but timers and verdicts start afresh."""
    check = t.check
    if check.priority == "urgent":  # it may have become so, and an earlier release let it be snoozed as a whole
        for key in sorted(t.state.snoozes.keys() - t.state.alerts.keys()):
            end_snooze(t, key)
    if check.digest == t.state.digest:
        t.update(ended=t.state.ended and check.once)
        return
    t.update(digest=check.digest, last_due=None, judged_values=None, inconclusive_values=None, ended=False)
    t.update(script=t.state.script if check.script else None)
    for key in sorted({*t.state.alerts, *t.state.conditions, *t.state.unknowns}):
        if not _can_have(t, key):
            if alert := t.state.alerts.get(key):
                t.record("dismissed", key, alert.message)
            commands.forget_key(t, key)
    for key, old in list(t.state.conditions.items()):
        kept = Condition(
            active=key in t.state.alerts or (old.active and check.tell == "notice"),
            armed=old.armed or old.awaiting_verdict,
        )
        t.set_condition(key, kept if check.when else None)


def _can_have(t: Transition, key: str) -> bool:
    watch = t.check.member_watch
    return bool(key) and watch.matches(key, t.values) if watch else not (key and t.check.when)


@dataclass(frozen=True, slots=True)
class ValueChanged:
    key: str | None = None
    """The one member that it concerns, if it leaves all the others as they were."""
    live: bool = False
    """A live message brought a watched value."""

    def __call__(self, t: Transition) -> None:
        if _is_on_duty(t):
            _look(t, _all_keys(t) if self.key is None else (self.key,), live=self.live)


def _is_on_duty(t: Transition) -> bool:
    return t.check.enabled and not t.state.paused and not t.state.ended


def tick(t: Transition, keys: Sequence[str] | None = None) -> None:
    """Does what time has brought for the keys whose wake has come, or for all."""
    check = t.check
    if t.state.paused_until and t.state.paused_until <= t.now:
        commands.end_pause(t)
        keys = None
    release(t)
    if not (_is_on_duty(t) and check.in_hours(t.now)):
        end_idle_snoozes(t)
    if not _is_on_duty(t):
        stop_timers(t)
        if not check.enabled:
            mark_unknown(t, "", Gap(_("its heartbeat is not enabled"), blind=True))
        if t.state.paused:
            commands.follow_pause(t)
        return
    _look(t, _all_keys(t) if keys is None else keys)
    if keys is None and _may_follow_up(t):
        follow_up(t, EVERY_KEY)
        for key in list(t.state.unknowns):
            tell_if_overdue(t, key)
    if hours := check.active_hours:
        t.wake(EVERY_KEY, min(hours.next_start(t.now, check.zone), hours.next_end(t.now, check.zone)))


def _all_keys(t: Transition) -> list[str]:
    state = t.state
    keys = {"", *members_of(t.check, t.values), *state.alerts, *state.conditions, *state.unknowns, *state.snoozes}
    return sorted(keys - {EVERY_KEY})


def _look(t: Transition, keys: Sequence[str], *, live: bool = False) -> None:
    if t.check.when:
        evaluate(t, keys if t.check.for_each else ("",), live=live)
    else:
        verdicts.follow_outages(t)
    state = t.state
    if (state.alerts or state.snoozes or state.unknowns) and _may_follow_up(t):
        for key in keys:
            follow_up(t, key)
            tell_if_overdue(t, key)
        tell_if_overdue(t, "")


def _may_follow_up(t: Transition) -> bool:
    return not t.state.held_by and t.check.in_hours(t.now)


def set_held_by(t: Transition, check_id: str | None) -> None:
    t.update(held_by=check_id)
    t.wake(EVERY_KEY, t.now)


def take_script_output(t: Transition, output: ScriptOutput, slot: datetime) -> None:
    t.update(script=output)
    if t.check.when:
        t.update(last_due=slot)


def shift_timers(t: Transition, by: timedelta) -> None:
    t.state = _shifted(t.state, by)
    t.wake(EVERY_KEY, t.now)


def _shifted(value: Any, by: timedelta) -> Any:
    """Moves every time in a state, so that each timer has as long to go as it had."""
    if isinstance(value, datetime):
        return value + by
    if isinstance(value, dict):
        return {key: _shifted(item, by) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(_shifted(item, by) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{field.name: _shifted(getattr(value, field.name), by) for field in fields(value)})
    return value
