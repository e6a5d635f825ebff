"""When a check needs the model, what it is asked, and what its verdicts do."""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from cron.duration import format_duration
from heartbeat.alerts import NOTICE_KEPT, Alerts
from heartbeat.expressions.scope import Scope
from heartbeat.judging.report import COULD_NOT_TELL, Question, Verdict, match_key, told_line
from heartbeat.monitor import Monitor
from heartbeat.values.payload import Switch

# Beats that are woken or run by hand come a moment off the grid.
_SLACK = timedelta(milliseconds=500)
_NOTICES_SHOWN = 5
_MAX_KEPT_TEXT_LENGTH = 80


@dataclass(frozen=True, slots=True)
class Case:
    """A question, with the values as they were when it was put."""

    monitor: Monitor
    question: Question
    definition: str
    values: dict[str, Any]
    gaps: dict[str, str]
    """Why a key cannot be called ok; under "", the whole check."""
    keys: tuple[str, ...] = ()
    """Of a `when` check: those that turned true."""

    @property
    def is_current(self) -> bool:
        return self.definition == self.monitor.state.definition


def is_due(monitor: Monitor, slot: datetime) -> bool:
    last, interval = monitor.state.last_due, monitor.check.interval
    return last is None or interval is None or last > slot or slot - last >= interval - _SLACK


def make_case(monitor: Monitor, now: datetime, keys: Sequence[str] = ()) -> Case:
    check, state, scope = monitor.check, monitor.state, monitor.scope(now)
    gaps: dict[str, str] = {}
    values: dict[str, Any] = {}
    for name, member, sample in scope.samples():
        if sample.problem:
            gaps.setdefault(member if member and name == check.for_each else "", sample.problem)
        else:
            values.setdefault(name, {})[member or ""] = _comparable(sample.value)
    recent = [notice for notice in state.notices if now - notice.last_said < NOTICE_KEPT][-_NOTICES_SHOWN:]
    question = Question(
        monitor.id,
        check.prompt or "",
        _described(scope, keys),
        check.name,
        () if keys else tuple((key, alert.message) for key, alert in state.alerts.items()),
        tuple(told_line(format_duration(now - each.told), each.key, each.message) for each in recent),
        by_member=bool(check.for_each),
    )
    if keys:
        question = replace(question, prompt=f"{question.prompt}\nYou are asked because `{check.when}` became true.")
    return Case(monitor, question, state.definition, values, gaps, tuple(keys))


def _described(scope: Scope, keys: Sequence[str]) -> str:
    lines = (line for key in keys for line in scope.of_member(key).describe().split("\n"))
    return "\n".join(dict.fromkeys(lines)) if keys else scope.describe()


def reason_not_to_ask(case: Case, now: datetime) -> str | None:
    check, state = case.monitor.check, case.monitor.state
    if not check.has_values:
        return None
    if not case.values:
        return "no values to judge"
    # A model that cannot tell gets further tries, but only until the user has heard of it.
    given_up = all(doubt.told for doubt in state.doubts.values()) and bool(state.doubts)
    before = state.judged_values or (case.monitor.puzzling if given_up else None)
    if state.judged is None or before is None or state.judged > now:
        return None
    if check.recheck and now - state.judged >= check.recheck - _SLACK:
        return None
    for name in case.values.keys() | before.keys():
        tolerance = check.watch[name].tolerance if name in check.watch else 0
        if _moved(before.get(name), case.values.get(name), tolerance):
            return None
    return "nothing moved since the last verdict"


def _comparable(value: Any) -> Any:
    """Small enough to store, and equal after a trip through JSON."""
    if isinstance(value, dict):
        return {key: _comparable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_comparable(item) for item in value]
    if isinstance(value, str) and len(value) > _MAX_KEPT_TEXT_LENGTH:
        return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
    return value.lower() if isinstance(value, Switch) else value


def _moved(old: Any, new: Any, tolerance: float) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() != new.keys() or any(_moved(old[key], new[key], tolerance) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) != len(new) or any(_moved(a, b, tolerance) for a, b in zip(old, new, strict=True))
    if {type(old), type(new)} <= {int, float} and max(abs(old), abs(new)) < 1e300:
        return bool(round(abs(new - old), 9) > tolerance)  # 20.6 - 20.1 is a hair over 0.5
    return bool(old != new)


def settle_doubts(alerts: Alerts, doubts: dict[str, str]) -> None:
    for key in {"", *alerts.monitor.state.doubts} - doubts.keys():
        alerts.trust(key)
    for key, cause in doubts.items():
        alerts.doubt(key, cause)


def record_verdict(alerts: Alerts, case: Case, slot: datetime, *, conclusive: bool) -> None:
    state, alerts.monitor.changed = alerts.monitor.state, True
    state.last_due, state.judged, state.checked = slot, slot, True
    state.judged_values, alerts.monitor.puzzling = case.values if conclusive else None, None


def apply_verdicts(alerts: Alerts, case: Case, verdicts: Sequence[Verdict], slot: datetime) -> None:
    monitor, state = alerts.monitor, alerts.monitor.state
    verdicts = _with_known_keys(monitor, verdicts)
    problems = _problems(verdicts)
    known = {*state.alerts, *monitor.members()}
    unsure = {v.key if v.key in known else "": v.message for v in verdicts if v.status == "unknown"}
    doubts = unsure | case.gaps
    for key in [key for key in state.alerts if key not in problems and not {"", key} & doubts.keys()]:
        alerts.resolve(key, "the model no longer finds the problem")
    kept = {key: doubt for key, doubt in state.doubts.items() if key in doubts}
    for key, message in problems.items():
        text = message or (state.alerts[key].message if key in state.alerts else "")
        if monitor.check.message or not text:
            text = monitor.alert_text(monitor.scope(alerts.now).of_member(key))
        alerts.open(key, text, "the model found a problem")
    state.doubts |= kept
    # A number that drifts is the same story; other text, such as a script's output, is a new one.
    on_news = state.judged_values is not None and _moved(state.judged_values, case.values, math.inf)
    for verdict in verdicts:
        if verdict.status == "notice":
            alerts.notice(verdict.key, verdict.message, on_news=on_news)
    settle_doubts(alerts, doubts)
    record_verdict(alerts, case, slot, conclusive=not unsure)
    if unsure and all(cause.startswith(COULD_NOT_TELL) for cause in unsure.values()):
        monitor.puzzling = case.values
    state.flagged, state.message = False, next((v.message for v in verdicts if v.status == "ok"), "")[:500] or None
    if not doubts and all(verdict.status == "ok" for verdict in verdicts):
        alerts.findings.add("all_clear", f"{monitor.check.name}: the model found nothing wrong")


def apply_second_opinion(alerts: Alerts, case: Case, verdicts: Sequence[Verdict]) -> None:
    """For `when` with `prompt`: only a clear verdict keeps the alert from opening."""
    monitor = alerts.monitor
    named = [replace(verdict, key=_key(monitor, verdict) if monitor.check.for_each else "") for verdict in verdicts]
    general = [verdict for verdict in named if verdict.key not in case.keys]
    for key in case.keys:
        if not (condition := monitor.state.conditions.get(key)) or not condition.asking:
            continue
        condition.asking, monitor.changed = False, True
        mine = [verdict for verdict in named if verdict.key == key] or general
        unsure = next((verdict.message for verdict in mine if verdict.status == "unknown"), None)
        problems = _problems([replace(verdict, key=key) for verdict in mine])
        if problems or unsure or not mine:
            text = problems.get(key) or monitor.alert_text(monitor.scope(alerts.now).of_member(key))
            opinion = "the model found a problem" if problems else f"there is no verdict: {unsure or 'it was left out'}"
            alerts.open(key, text, f"`{monitor.check.when}` was true, and {opinion}")
            if not condition.active:
                alerts.resolve(key, "it ended while the model was being asked")
        elif notices := [verdict for verdict in mine if verdict.status == "notice"]:
            alerts.say(key, " ".join(verdict.message for verdict in notices))  # each turning true is news
        else:
            reason = f"{monitor.subject(key)}: `{monitor.check.when}` was true, but the model found nothing wrong"
            alerts.findings.add("all_clear", reason)


def _with_known_keys(monitor: Monitor, verdicts: Sequence[Verdict]) -> list[Verdict]:
    """An alert with no key, or with a new key and old words, is an open one that no other verdict names."""
    verdicts = [replace(verdict, key=_key(monitor, verdict)) for verdict in verdicts]
    if monitor.check.for_each:
        return verdicts
    alerts, named = monitor.state.alerts, _problems(verdicts)
    unnamed = {alert.message: key for key, alert in alerts.items() if key not in named}

    def meant(verdict: Verdict) -> str:
        if verdict.status != "alert" or verdict.key in alerts:
            return verdict.key
        if not verdict.key and len(alerts) == len(unnamed) == 1:
            return next(iter(alerts))
        return unnamed.get(verdict.message, verdict.key)

    return [replace(verdict, key=meant(verdict)) for verdict in verdicts]


def _key(monitor: Monitor, verdict: Verdict) -> str:
    state, key = monitor.state, verdict.key
    return match_key(monitor.full_key(key), [*state.alerts, *monitor.members(), *(each.key for each in state.notices)])


def _problems(verdicts: Sequence[Verdict]) -> dict[str, str]:
    messages: dict[str, list[str]] = {}
    for verdict in verdicts:
        if verdict.status == "alert":
            messages.setdefault(verdict.key, []).append(verdict.message)
    return {key: " ".join(dict.fromkeys(texts)).strip() for key, texts in messages.items()}
