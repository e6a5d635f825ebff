"""What a check sees and why it is as it is, at one moment. It reads the engine's state, and changes nothing."""

from collections.abc import Iterator
from datetime import datetime

from bridge.operations.table import Data
from cron.duration import format_duration
from cron.schedule import next_reminder
from heartbeat.alerts import steps_to_take
from heartbeat.check import Check
from heartbeat.check_values import members_of, scope_of
from heartbeat.expressions.scope import Scope
from heartbeat.state import EVERY_KEY, Alert, CheckState, Condition
from heartbeat.values.payload import untyped
from heartbeat.values.reading import Source
from heartbeat.values.view import ValueView

MAX_KEYS = 20
MAX_VALUES = 100


def explain(check: Check, state: CheckState, values: ValueView, now: datetime, key: str | None) -> Data:
    """Explains one key, or else the first few, starting with those that need attention."""
    scope = scope_of(check, state, values, now)
    pending = (each for each, condition in state.conditions.items() if condition.pending_since)
    known = list(dict.fromkeys([*state.alerts, *pending, *state.unknowns, *members_of(check, values)]))
    keys = [key] if key else known or [""]
    shown = keys[:MAX_KEYS]
    seen = seen_values(check.id, scope)
    of_shown = [each for each in seen if each["name"] != check.for_each or each["source"] in shown or "" in shown]
    return {
        "id": check.id,
        "name": check.name,
        "at": now,
        "status": state.status,
        "rules": {name: rule.source for name, rule in check.conditions_by_key.items()},
        "values": of_shown[:MAX_VALUES],
        "left_out": list(left_out(check.id, scope))[:MAX_VALUES],
        "keys": [_explain_key(check, state, scope_of(check, state, values, now), each) for each in shown],
        "more_keys": len(keys) - len(shown),
        "holds": list(_holds(check, state, now)),
    }


def hold(kind: str, message: str, until: datetime | None = None) -> Data:
    """Describes something that keeps a notification back, or would."""
    return {"kind": kind, "message": message, "until": until}


def _explain_key(check: Check, state: CheckState, scope: Scope, key: str) -> Data:
    """Explains one member of `for_each`, one problem that a model named, or with the key "" the whole check."""
    condition, alert = state.conditions.get(key) or Condition(), state.alerts.get(key)
    scope = scope.of_member(key) if key else scope
    rules = check.conditions_by_key if key or not check.for_each else {}
    holds = []
    if "arm_when" in rules and not (condition.armed or condition.active):
        holds.append(hold("not_armed", "`arm_when` has not been true yet, so `when` does not count."))
    if snoozed := state.snoozes.get(key):
        holds.append(hold("snoozed", "It is snoozed.", snoozed))
    if alert and alert.acknowledged:
        holds.append(hold("acknowledged", "It is acknowledged, so there are no reminders or escalations."))
    return {
        "key": key,
        "device": check.member_watch.own_name(key, scope.values) if key and check.member_watch else None,
        "summary": _summary(check, state, key, condition, rules["when"].test(scope).holds if rules else None),
        "alert_since": alert.since if alert else None,
        "parts": [{"rule": name, **part._asdict()} for name, rule in rules.items() for part in rule.explain(scope)],
        "timers": list(_timers(check, condition, alert)),
        "holds": holds,
    }


def _timers(check: Check, condition: Condition, alert: Alert | None) -> Iterator[Data]:
    if since := condition.pending_since:
        until = since + check.wait_before(resolving=condition.active)
        yield {"kind": "clear_for" if condition.active else "for", "since": since, "until": until}
    if not alert or alert.acknowledged:
        return
    if check.remind:
        told = alert.told or alert.since
        yield {"kind": "remind", "since": told, "until": next_reminder(told, check.remind, alert.reminders)}
    if step := next(steps_to_take(check, alert), None):
        yield {"kind": "escalate", "since": alert.since, "until": alert.since + step.after}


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


def _holds(check: Check, state: CheckState, now: datetime) -> Iterator[Data]:
    if state.paused:
        yield hold("paused", "The check is paused.", state.paused_until)
    if state.ended:
        yield hold("ended", "It has `once`, and has told.")
    if check.active_hours and not check.in_hours(now):
        until = check.active_hours.next_start(now, check.zone)
        yield hold("active_hours", f"It is outside its active_hours, {check.active_hours}.", until)
    if state.held_by:
        yield hold("unless", f"{state.held_by} has an open alert, and is in its `unless`.")
    if snoozed := state.snoozes.get(EVERY_KEY):
        yield hold("snoozed", "The whole check is snoozed.", snoozed)
    if state.grouped_until and state.grouped_until > now:
        yield hold("group", "`group` gathers further notifications into one.", state.grouped_until)


def seen_values(check_id: str, scope: Scope) -> Iterator[Data]:
    """Describes each value. One with a problem is the last that was known, which no rule uses."""
    for name, member, sample in scope.samples():
        watch, value, heard = scope.watches.get(name), sample.value, sample.heard
        source = member or (watch.description if watch else "its script")
        reading = scope.values.readings.get(Source(watch.kind, source)) if watch else None
        if watch and reading and sample.blind and (last := reading.fields.get(watch.selector)):
            value, heard = last.value, last.heard
        yield {
            "check": check_id,
            "name": name,
            "source": source,
            "device": watch.own_name(member or scope.values.only_member(watch), scope.values) if watch else None,
            "field": watch.field if watch else None,
            "value": untyped(value),
            "unit": sample.unit,
            "age": round(max((scope.now - heard).total_seconds(), 0), 1) if heard else None,
            "problem": sample.problem,
            "in_doubt": sample.in_doubt,
        }


def left_out(check_id: str, scope: Scope) -> Iterator[Data]:
    """Describes what was heard near a wildcard, and is no member."""
    for name, watch in scope.watches.items():
        for source, reason in scope.values.left_out(watch) if watch.is_wildcard else ():
            yield {"check": check_id, "name": name, "source": source, "reason": reason}
