"""What a model's verdicts, or the lack of one, do to a check."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from heartbeat.alerts import open_alert, resolve_alert
from heartbeat.check_values import alert_text, full_key, members_of
from heartbeat.judging.questions import MAX_CALLS_AN_HOUR, Case, differs, read_values
from heartbeat.judging.report import Verdict, match_key
from heartbeat.notices import give_model_notice, give_notice
from heartbeat.state import EVERY_KEY
from heartbeat.transition import Transition
from heartbeat.unknowns import mark_unknown, set_unknowns
from heartbeat.values.watch import Gap

_MAX_VERDICT_LENGTH = 500


def take_verdicts(t: Transition, case: Case, verdicts: Sequence[Verdict], slot: datetime) -> None:
    """Takes the answer at a beat in the mode `report`."""
    check, before = t.check, t.state.judged_values
    verdicts = _with_known_keys(t, verdicts)
    problems = _problems(verdicts)
    known = {*t.state.alerts, *members_of(check, t.values)}
    unsure = {each.key if each.key in known else "": each for each in verdicts if each.status == "unknown"}
    gaps = {key: Gap(verdict.message) for key, verdict in unsure.items()} | dict(case.gaps)
    for key in [key for key in t.state.alerts if key not in problems and not {"", key} & gaps.keys()]:
        resolve_alert(t, key, "the model no longer finds the problem")
    for key, message in problems.items():
        text = message or (t.state.alerts[key].message if key in t.state.alerts else "")
        if check.message or not text:
            text = alert_text(check, t.scope().of_member(key))
        if key not in gaps:
            t.set_unknown(key, None)  # the alert says well enough that it can be checked again
        if check.tell == "notice" and key not in t.state.alerts:
            give_model_notice(t, key, text, is_news=False)
        else:
            open_alert(t, key, text, "the model found a problem")
    # A number that drifts is the same story; other text, such as a script's output, is a new one.
    is_news = before is not None and differs(before, case.values, math.inf)
    for verdict in verdicts:
        if verdict.status == "notice":
            give_model_notice(t, verdict.key, verdict.message, is_news=is_news)
    set_unknowns(t, gaps)
    said = next((each.message for each in verdicts if each.status == "ok"), "")
    _record(t, case, slot, said, flagged=False)
    if unsure:
        could_not_tell = all(verdict.could_not_tell for verdict in unsure.values())
        t.update(judged_values=None, inconclusive_values=case.values if could_not_tell else None)
    if not gaps and all(verdict.status == "ok" for verdict in verdicts):
        t.find("all_clear", f"{check.name}: the model found nothing wrong")


def take_text(t: Transition, case: Case, text: str, told: bool, slot: datetime) -> None:
    """Takes the answer at a beat in a mode that gives one text for all checks."""
    for key in () if told or case.gaps else list(t.state.alerts):
        resolve_alert(t, key, "the model found nothing wrong")
    set_unknowns(t, case.gaps)
    _record(t, case, slot, text, flagged=told)


def take_no_verdict(t: Transition, case: Case, slot: datetime | None) -> None:
    """Lets the last verdict stand, unless a value has gone missing since. Without a slot, the check was not due."""
    judged = t.state.judged_values
    if slot is None:
        if case.gaps or (judged and judged.keys() == case.values.keys()):
            set_unknowns(t, case.gaps)
        return
    if not case.values:
        t.update(inconclusive_values=None)
    if not t.state.inconclusive_values:
        set_unknowns(t, case.gaps)
    if t.check.interval and (case.values or t.check.script):
        t.update(last_due=slot)


def follow_outages(t: Transition) -> None:
    """Makes a judged check unknown while its values cannot be seen, however far off the next beat is."""
    outages = (t.values.outage(watch) for watch in t.check.watch.values())
    unknown = t.state.unknowns.get("")
    if outage := next((outage for outage in outages if outage and not outage.brief), None):
        if unknown is None:
            mark_unknown(t, "", Gap(outage.cause, blind=True))
    elif unknown and unknown.blind and t.state.judged_values is not None:
        set_unknowns(t, read_values(t.check, t.scope())[1])


def take_confirmation(t: Transition, case: Case, verdicts: Sequence[Verdict], called: bool = True) -> None:
    """Takes the model's word on a `when` that holds. Only a clear verdict keeps the alert from opening."""
    check = t.check
    if called:
        t.update(model_calls=(*t.state.model_calls, t.now)[-MAX_CALLS_AN_HOUR:])
    named = [replace(each, key=_known_key(t, each.key) if check.for_each else "") for each in verdicts]
    general = [verdict for verdict in named if verdict.key not in case.values_by_key]
    for key, values in case.values_by_key.items():
        if not (condition := t.state.conditions.get(key)) or not condition.awaiting_verdict:
            continue
        condition = replace(condition, awaiting_verdict=False)
        own = [verdict for verdict in named if verdict.key == key] or general
        unsure = next((verdict.message for verdict in own if verdict.status == "unknown"), None)
        problems = _problems([replace(verdict, key=key) for verdict in own])
        if problems or unsure or not own:
            text = problems.get(key) or alert_text(check, t.scope().of_member(key))
            opinion = "the model found a problem" if problems else f"there is no verdict: {unsure or 'it was left out'}"
            open_alert(t, key, text, f"`{check.when}` was true, and {opinion}")
            if not condition.active:
                resolve_alert(t, key, "it ended while the model was being asked")
        elif notices := [verdict.message for verdict in own if verdict.status == "notice"]:
            give_notice(t, key, " ".join(notices), "the model had something to say once")  # each turning true is news
        else:
            t.find("all_clear", f"{t.subject(key)}: `{check.when}` was true, but the model found nothing wrong")
            condition = replace(condition, judged=t.now, judged_values=values) if condition.active else condition
        t.set_condition(key, condition)
    t.wake(EVERY_KEY, t.now)


def _record(t: Transition, case: Case, slot: datetime, said: str, *, flagged: bool) -> None:
    t.update(last_due=slot, judged=slot, judged_values=case.values, inconclusive_values=None)
    t.update(checked=True, flagged=flagged, message=said[:_MAX_VERDICT_LENGTH] or None)
    t.wake(EVERY_KEY, t.now)


def _with_known_keys(t: Transition, verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Mends the model's keys. An alert with none, or a new key and old words, is an open one that it left out."""
    verdicts = [replace(verdict, key=_known_key(t, verdict.key)) for verdict in verdicts]
    if t.check.for_each:
        return verdicts
    alerts, named = t.state.alerts, _problems(verdicts)
    unnamed = {alert.message: key for key, alert in alerts.items() if key not in named}

    def meant(verdict: Verdict) -> str:
        if verdict.status != "alert" or verdict.key in alerts:
            return verdict.key
        if not verdict.key and len(alerts) == len(unnamed) == 1:
            return next(iter(alerts))
        return unnamed.get(verdict.message, verdict.key)

    return [replace(verdict, key=meant(verdict)) for verdict in verdicts]


def _known_key(t: Transition, key: str) -> str:
    known = [*t.state.alerts, *members_of(t.check, t.values), *(each.key for each in t.state.notices)]
    return match_key(full_key(t.check, t.state, t.values, key), known)


def _problems(verdicts: Sequence[Verdict]) -> dict[str, str]:
    messages: dict[str, list[str]] = {}
    for verdict in verdicts:
        if verdict.status == "alert":
            messages.setdefault(verdict.key, []).append(verdict.message)
    return {key: " ".join(dict.fromkeys(texts)).strip() for key, texts in messages.items()}
