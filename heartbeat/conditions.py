"""Evaluates the checks that have a `when`, and runs their timers. They need no beat and no model."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from cron.duration import format_duration
from cron.language import _
from cron.wording import sentence
from heartbeat.alerts import end_doubt, note_return, open_alert, reason_for_no_room, resolve_alert
from heartbeat.check_values import alert_text, facts_of
from heartbeat.expressions.scope import EXTRA_STEPS_PER_MEMBER, Scope
from heartbeat.judging.questions import has_moved, next_call_allowed, read_values
from heartbeat.notices import give_notice_of_message
from heartbeat.state import EVERY_KEY, Condition
from heartbeat.transition import IDLE, Transition
from heartbeat.unknowns import clear_unknown, mark_unknown
from heartbeat.values.reading import Source
from heartbeat.values.watch import Gap

if TYPE_CHECKING:  # Jinja is loaded only for those who use it
    from heartbeat.expressions.expression import Expression, Truth

_JUST_AFTER = timedelta(milliseconds=1)


def evaluate(t: Transition, keys: Iterable[str], *, live: bool = False) -> None:
    check, scope, watch = t.check, t.scope(), t.check.member_watch
    in_hours, evaluated = check.in_hours(t.now), 0
    for key in keys:
        if watch is None:
            _evaluate_key(t, key, scope, in_hours=in_hours, live=live)
        elif key and (t.values.is_member(watch, key) or (key in t.state.alerts and not watch.is_gone(key, t.values))):
            scope.steps.limit += EXTRA_STEPS_PER_MEMBER
            _evaluate_key(t, key, scope.of_member(key), in_hours=in_hours, live=live)
        elif key and not t.state.held_by:
            resolve_alert(t, key, "it is gone", is_gone=True)
            t.set_condition(key, None)
            t.set_unknown(key, None)
        evaluated += 1
    if watch and (gap := t.values.membership_gap(watch)):
        mark_unknown(t, "", gap)
    elif watch and "" in t.state.unknowns:
        clear_unknown(t, "")
    t.cost += scope.steps.spent + evaluated * EXTRA_STEPS_PER_MEMBER
    for expression in check.conditions:
        if expression.tick:
            t.wake(EVERY_KEY, expression.next_tick(scope.now))


def stop_timers(t: Transition) -> None:
    for key, condition in list(t.state.conditions.items()):
        _set_condition(t, key, replace(condition, pending_since=None))


def _set_condition(t: Transition, key: str, condition: Condition) -> None:
    before = t.state.conditions.get(key, IDLE)
    if before.active and before.pending_since and not condition.pending_since:
        note_return(t, key)
    t.set_condition(key, condition)


def _evaluate_key(t: Transition, key: str, scope: Scope, *, in_hours: bool, live: bool) -> None:
    check = t.check
    condition = t.state.conditions.get(key) or (Condition(active=True) if key in t.state.alerts else IDLE)
    if check.arm_when and not condition.armed and _test(t, key, check.arm_when, scope).holds:
        condition = replace(condition, armed=True)
    if not in_hours:
        condition = replace(condition, pending_since=None)
    elif check.tell == "each":
        _follow_message(t, key, scope, live=live)
    else:
        condition = _follow(t, key, condition, scope)
    _set_condition(t, key, condition)
    if (
        condition.pending_since
        and (due := condition.pending_since + check.wait_before(resolving=condition.active)) > t.now
    ):
        t.wake(key, due)
    _wake_for_ages(t, key, scope)


def _follow_message(t: Transition, key: str, scope: Scope, *, live: bool) -> None:
    truth = _test(t, key, t.check.when, scope)
    if truth.holds is None and not any(sample.awaited for _name, _key, sample in scope.samples()):
        _mark_unknown(t, key, truth)
        return
    clear_unknown(t, key)
    if truth.holds and live and not t.state.held_by:
        give_notice_of_message(t, key, scope)


def _follow(t: Transition, key: str, condition: Condition, scope: Scope) -> Condition:
    turning = _is_turning(t, key, condition, scope)
    if key in t.state.alerts:
        turning = _keep_open_in_doubt(t, key, turning)
    if turning.holds and not condition.active and (obstacle := _reason_not_to_open(t)):
        turning = turning._replace(holds=None, cause=obstacle)
    if turning.holds is None:
        _mark_unknown(t, key, turning)
        keeps_timer = not condition.pending_since or (turning.blind and _outages_are_brief(t))
        return condition if keeps_timer else replace(condition, pending_since=None)
    since = min(condition.pending_since or t.now, t.now)
    if not turning.holds or t.state.held_by:
        condition = replace(condition, pending_since=None) if condition.pending_since else condition
        condition = _ask_again_if_due(t, key, condition, scope) if condition.judged else condition
    elif t.now - since >= t.check.wait_before(resolving=condition.active) and not _waits_for_backlog(t, condition):
        condition = _end(t, key, condition) if condition.active else _begin(t, key, scope, since)
    elif since != condition.pending_since:
        condition = replace(condition, pending_since=since)
    _review_sight(t, key, condition, scope)
    return condition


def _review_sight(t: Transition, key: str, condition: Condition, scope: Scope) -> None:
    """Ends `unknown`, unless `for` runs on a value in doubt. That needs no notice, since the alert will follow."""
    assert t.check.when
    doubts = scope.doubts(t.check.when.reads) if condition.pending_since and not condition.active else []
    if gap := next(filter(None, doubts), None):
        mark_unknown(t, key, gap._replace(blind=True))
    else:
        clear_unknown(t, key)


def _is_turning(t: Transition, key: str, condition: Condition, scope: Scope) -> "Truth":
    """Tells whether the values speak for the opposite of where the condition stands."""
    check = t.check
    when = _test(t, key, check.when, scope)
    counts = bool(when.holds and (condition.armed or not check.arm_when))
    if condition.active and check.clear_when:
        clear = _test(t, key, check.clear_when, scope)
        if clear.holds:
            return clear._replace(holds=not counts)  # while both hold, resolving would only open it again
        if counts and Gap(clear.cause) in scope.doubts(check.clear_when.reads):
            return when._replace(holds=False)  # a value in doubt still shows the problem, as it would without this rule
        return when if when.holds is None else clear
    turning = not when.holds if condition.active else counts
    return when if when.holds in (None, turning) else when._replace(holds=turning)


def _keep_open_in_doubt(t: Transition, key: str, ending: "Truth") -> "Truth":
    alert = t.state.alerts[key]
    if ending.holds is False:
        if alert.in_doubt and not t.state.held_by:
            end_doubt(t, key)
        return ending
    rules = [rule for rule in (t.check.when, t.check.clear_when) if rule]
    doubts = t.scope().of_member(key).doubts(lambda name: any(rule.reads(name) for rule in rules))
    if not doubts:
        return ending
    t.set_alert(key, replace(alert, in_doubt=True))
    lacks_a_value = ending.holds is None and Gap(ending.cause) not in doubts
    return ending if lacks_a_value else ending._replace(holds=False)


def _test(t: Transition, key: str, expression: "Expression | None", scope: Scope) -> "Truth":
    assert expression
    truth = expression.test(scope)
    t.wake(key, truth.next_change)
    return truth


def _mark_unknown(t: Transition, key: str, truth: "Truth") -> None:
    mark_unknown(t, key, Gap(truth.cause, truth.blind), truth.tell_after)


def _reason_not_to_open(t: Transition) -> str | None:
    if t.state.held_by:
        return f"its rule holds, but the check {t.state.held_by} has an open alert"
    return reason_for_no_room(t) if t.check.opens_alerts else None


def _outages_are_brief(t: Transition) -> bool:
    return all(outage.brief for outage in map(t.values.outage, t.check.watch.values()) if outage)


def _waits_for_backlog(t: Transition, condition: Condition) -> bool:
    """Tells whether a timer that has run out must wait for what the source has queued, which may say otherwise.

    Only an alert that falls due during the outage does not wait, since a false alarm is the lesser harm.
    """
    if not condition.pending_since:
        return False
    due = condition.pending_since + t.check.wait_before(resolving=condition.active)
    outages = filter(None, map(t.values.outage, t.check.watch.values()))
    return any(outage.brief and (condition.active or due < outage.since) for outage in outages)


def _begin(t: Transition, key: str, scope: Scope, since: datetime) -> Condition:
    check = t.check
    if not check.prompt:
        t.set_unknown(key, None)  # the alert says well enough that it can be checked again
        why = f"`{check.when}` was true{_lasting(check.for_)} ({facts_of(check, scope) or 'by the clock'})"
        text = alert_text(check, scope)
        if check.for_ and _is_unheard_since_gap(t, scope, since):
            doubt = _("This may be out of date, because a message from the sensor may have been lost.")
            text = f"{sentence(text)} {doubt}"
        open_alert(t, key, text, why)
    return Condition(active=True, awaiting_verdict=bool(check.prompt))


def _is_unheard_since_gap(t: Transition, scope: Scope, since: datetime) -> bool:
    """Tells whether the report that would have stopped a timer may have been lost while it ran."""
    for name, member, sample in scope.samples():
        watch = t.check.watch.get(name)
        gap = t.values.last_gaps.get(Source(watch.kind, member or t.values.only_member(watch))) if watch else None
        if gap and sample.heard and max(sample.heard, since) < gap:
            return True
    return False


def _end(t: Transition, key: str, condition: Condition) -> Condition:
    check = t.check
    ended = f"`{check.clear_when}` was true" if check.clear_when else f"`{check.when}` was false"
    resolve_alert(t, key, f"{ended}{_lasting(check.wait_before(resolving=True))}")
    return Condition(armed=condition.armed, awaiting_verdict=condition.awaiting_verdict)


def _lasting(duration: timedelta) -> str:
    return f" for {format_duration(duration)}" if duration else ""


def _ask_again_if_due(t: Transition, key: str, condition: Condition, scope: Scope) -> Condition:
    """Asks for a new verdict once the values that the model found ok have moved, or `recheck` has passed."""
    check = t.check
    assert condition.judged
    due = condition.judged + check.recheck if check.recheck else None
    if has_moved(check, condition.judged_values or {}, read_values(check, scope)[0]):
        due = t.now
    due = due and max(due, next_call_allowed(t.state) or due)
    if due and due <= t.now:
        return replace(condition, awaiting_verdict=True, judged=None, judged_values=None)
    t.wake(key, due)
    return condition


def _wake_for_ages(t: Transition, key: str, scope: Scope) -> None:
    check = t.check
    if not check.depends_on_ages:
        return
    limits = [timedelta(seconds=limit) + _JUST_AFTER for each in check.conditions for limit in each.age_limits]
    for name, _key, sample in scope.samples():
        stale_after = check.watch[name].stale_after if name in check.watch else None
        for age in (*limits, stale_after) if stale_after else limits:
            if sample.heard and sample.heard + age > t.now:
                t.wake(key, sample.heard + age)
