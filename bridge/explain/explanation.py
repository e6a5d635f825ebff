"""Why a check is as it is, at one moment. It reads the engine's state, and changes nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from bridge.explain.values import LeftOut, SeenValue, left_out, seen_values
from bridge.store.alert_history import PastEvent
from cron.duration import format_duration
from cron.schedule import next_reminder
from heartbeat.alerts import steps_to_take
from heartbeat.check import Check
from heartbeat.check_values import members_of, scope_of
from heartbeat.expressions.scope import Scope
from heartbeat.state import EVERY_KEY, Alert, CheckState, Condition, Status
from heartbeat.values.view import ValueView

MAX_KEYS = 20
MAX_VALUES = 100

HoldKind = Literal[
    "paused",
    "ended",
    "active_hours",
    "unless",
    "not_armed",
    "snoozed",
    "acknowledged",
    "muted",
    "group",
    "quiet_hours",
    "deliver_none",
]


@dataclass(frozen=True, slots=True)
class RulePart:
    rule: str
    """`when`, `arm_when` or `clear_when`."""
    source: str
    holds: bool | None
    cause: str
    calls: dict[str, str]


@dataclass(frozen=True, slots=True)
class RunningTimer:
    kind: Literal["for", "clear_for", "remind", "escalate"]
    since: datetime
    until: datetime


@dataclass(frozen=True, slots=True)
class Hold:
    """Something that keeps a notification back, or would."""

    kind: HoldKind
    message: str
    until: datetime | None = None


@dataclass(frozen=True, slots=True)
class KeyExplanation:
    """Of one member of `for_each`, of one problem that a model named, or with the key "" of the whole check."""

    key: str
    device: str | None
    """Its name, for a watch by type, whose key is an address."""
    summary: str
    alert_since: datetime | None
    parts: list[RulePart]
    timers: list[RunningTimer]
    holds: list[Hold]


@dataclass(frozen=True, slots=True)
class Explanation:
    id: str
    name: str
    at: datetime
    status: Status
    rules: dict[str, str]
    values: list[SeenValue]
    left_out: list[LeftOut]
    keys: list[KeyExplanation]
    """Those that need attention come first."""
    more_keys: int
    holds: list[Hold]
    replayed: bool = False
    events: Sequence[PastEvent] = ()
    """What really happened up to then, newest first."""
    warnings: Sequence[str] = field(default=())


def explain(check: Check, state: CheckState, values: ValueView, now: datetime, key: str | None = None) -> Explanation:
    scope = scope_of(check, state, values, now)
    keys = [key] if key else _keys(check, state, values)
    shown = {*keys[:MAX_KEYS]}
    seen = [
        each
        for each in seen_values(check.id, scope)
        if each.name != check.for_each or each.source in shown or "" in shown
    ]
    return Explanation(
        id=check.id,
        name=check.name,
        at=now,
        status=state.status,
        rules={name: rule.source for name in ("when", "arm_when", "clear_when") if (rule := getattr(check, name))},
        values=seen[:MAX_VALUES],
        left_out=list(left_out(check.id, check.watch, values))[:MAX_VALUES],
        keys=[_explain_key(check, state, scope_of(check, state, values, now), each) for each in keys[:MAX_KEYS]],
        more_keys=max(len(keys) - MAX_KEYS, 0),
        holds=list(_holds(check, state, now)),
    )


def _keys(check: Check, state: CheckState, values: ValueView) -> list[str]:
    pending = (key for key, condition in state.conditions.items() if condition.pending_since)
    return list(dict.fromkeys([*state.alerts, *pending, *state.unknowns, *members_of(check, values)])) or [""]


def _explain_key(check: Check, state: CheckState, scope: Scope, key: str) -> KeyExplanation:
    condition, alert = state.conditions.get(key) or Condition(), state.alerts.get(key)
    scope = scope.of_member(key) if key else scope
    has_rule = bool(key or not check.for_each)
    rules = {"when": check.when, "arm_when": check.arm_when, "clear_when": check.clear_when} if has_rule else {}
    parts = [
        RulePart(name, part.source, part.holds, part.cause, dict(part.calls))
        for name, rule in rules.items()
        for part in (rule.explain(scope) if rule else ())
    ]
    timers = []
    if since := condition.pending_since:
        until = since + check.wait_before(resolving=condition.active)
        timers.append(RunningTimer("clear_for" if condition.active else "for", since, until))
    if alert and not alert.acknowledged:
        timers += _timers_of_alert(check, alert)
    holds = []
    if check.arm_when and has_rule and not (condition.armed or condition.active):
        holds.append(Hold("not_armed", "`arm_when` has not been true yet, so `when` does not count."))
    if snoozed := state.snoozes.get(key):
        holds.append(Hold("snoozed", "It is snoozed.", snoozed))
    if alert and alert.acknowledged:
        holds.append(Hold("acknowledged", "It is acknowledged, so there are no reminders or escalations."))
    holds_now = check.when.test(scope).holds if check.when and has_rule else None
    summary = _summary(check, state, key, condition, holds_now)
    watch = check.member_watch
    device = watch.own_name(key, scope.values) if key and watch else None
    return KeyExplanation(key, device, summary, alert.since if alert else None, parts, timers, holds)


def _timers_of_alert(check: Check, alert: Alert) -> Iterator[RunningTimer]:
    if check.remind:
        told = alert.told or alert.since
        yield RunningTimer("remind", told, next_reminder(told, check.remind, alert.reminders))
    if step := next(steps_to_take(check, alert), None):
        yield RunningTimer("escalate", alert.since, alert.since + step.after)


def _summary(check: Check, state: CheckState, key: str, condition: Condition, holds: bool | None) -> str:
    alert, unknown = state.alerts.get(key), state.unknowns.get(key)
    blind = f"It cannot be checked: {unknown.cause}." if unknown else ""
    if alert:
        untold = "" if alert.told else ", and has not been told"
        return f"{blind} An alert is open{untold}: {alert.message}".strip()
    if unknown or not state.checked:
        return blind or "It has not been checked yet."
    if not check.when:
        return f"No alert is open. The model's last verdict: {state.message or 'ok'}"
    if condition.pending_since and not condition.active:
        return f"The rule is true, but has not been for {format_duration(check.for_)} yet."
    if condition.awaiting_verdict:
        return "The rule has been true, and the model's verdict is awaited."
    if condition.judged:
        return "The rule is true, but the model found nothing wrong."
    if holds and check.tell == "each":
        return "The rule is true. With `tell: each`, only a new message is told."
    if holds:
        return "The rule is true, and that has been told." if condition.active else "The rule is true, but held back."
    return "The rule is false." if holds is False else "The rule cannot be worked out just now."


def _holds(check: Check, state: CheckState, now: datetime) -> Iterator[Hold]:
    if state.paused:
        yield Hold("paused", "The check is paused.", state.paused_until)
    if state.ended:
        yield Hold("ended", "It has `once`, and has told.")
    if check.active_hours and not check.in_hours(now):
        until = check.active_hours.next_start(now, check.zone)
        yield Hold("active_hours", f"It is outside its active_hours, {check.active_hours}.", until)
    if state.held_by:
        yield Hold("unless", f"{state.held_by} has an open alert, and is in its `unless`.")
    if snoozed := state.snoozes.get(EVERY_KEY):
        yield Hold("snoozed", "The whole check is snoozed.", snoozed)
    if state.grouped_until and state.grouped_until > now:
        yield Hold("group", "`group` gathers further notifications into one.", state.grouped_until)
