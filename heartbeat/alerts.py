"""The life of an alert: told once when it opens, once when it resolves, and in between only as the user asked."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from cron.clock import readable
from cron.decision import Note
from cron.duration import format_duration
from cron.language import _
from cron.schedule import next_reminder
from cron.wording import worded_duration
from heartbeat.check import Check, Escalation
from heartbeat.check_values import MAX_MESSAGE_LENGTH, alert_facts, alert_text
from heartbeat.events import Finding, RunJob
from heartbeat.notices import give_notice
from heartbeat.state import EVERY_KEY, Alert
from heartbeat.telling import hold, release, silence, take_held, tell
from heartbeat.transition import Transition

MAX_ALERTS = 500
_SECOND = timedelta(seconds=1)


def reason_for_no_room(t: Transition) -> str | None:
    return f"{MAX_ALERTS} alerts are open, which is the limit" if len(t.state.alerts) >= MAX_ALERTS else None


def open_alert(t: Transition, key: str, message: str, why: str) -> None:
    subject, message = t.subject(key), message[:MAX_MESSAGE_LENGTH]
    if alert := t.state.alerts.get(key):
        t.set_alert(key, replace(alert, message=message))
        t.find("already_open", f"{subject}: open since {readable(alert.since, t.check.zone)}")
    elif not t.check.opens_alerts:
        give_notice(t, key, message, why)
    elif no_room := reason_for_no_room(t):
        t.find("unknown", f"{subject}: {why}, but {no_room}")
    elif silenced := silence(t, key):
        # If the end of the last one is still untold, then to the user it has been open all along.
        ends = take_held(t, [name for name, held in t.state.held.items() if (held.kind, held.key) == ("resolved", key)])
        t.set_alert(key, Alert(message, t.now, told=t.now if ends else None))
        t.record("opened", key, message)
        t.find(silenced[0], f"{subject}: {why}, but {silenced[1]}")
    else:
        t.set_alert(key, Alert(message, t.now, told=t.now))
        t.record("opened", key, message)
        tell(t, f"{subject}: {why}", t.note("alert", key, message))


def resolve_alert(t: Transition, key: str, why: str, *, is_gone: bool = False) -> None:
    if not (alert := t.state.alerts.get(key)):
        return
    t.set_alert(key, None)
    if t.check.priority == "urgent" and key in t.state.snoozes:
        end_snooze(t, key)
    reason = f"{t.subject(key)}: {why}"
    lasted = worded_duration(t.now - alert.since) if t.now - alert.since >= _SECOND else _("less than a second")
    if not is_gone:
        text = _("Resolved after {duration}. It was: {message}", duration=lasted, message=alert.message)
    else:
        text = _(
            "The device is gone or no longer watched, so this ended after {duration}. It was: {message}",
            duration=lasted,
            message=alert.message,
        )
    t.record("resolved", key, text)
    note = _to_all_who_were_told(alert, t.note("resolved", key, text))
    if not alert.told and (silenced := silence(t, key)):
        if not t.state.snoozed_until(key):  # a snooze is for this problem; the mute is for all, so it keeps a list
            hold(t, t.note("notice", key, " ".join([alert.message, _("This has since resolved.")])))
        t.find(silenced[0], f"{reason}, and {silenced[1]}")
    elif t.check.notify_resolved:
        tell(t, reason, note)
    else:
        t.events.append(Finding("resolved", f"{reason}; notify_resolved is off", note_if_held=note))


def end_doubt(t: Transition, key: str) -> None:
    """Reminds of a problem that is there again. It may be a new one, of which an answer to the old one says nothing."""
    t.set_unknown(key, None)  # the reminder says well enough that it can be checked again
    _withdraw_answers(t, key)
    t.set_alert(key, replace(t.state.alerts[key], in_doubt=False))
    _remind(t, key, "it may have ended while the bridge could not see, and is reported again")


def note_return(t: Transition, key: str) -> None:
    """Starts the time after which an answer lapses, when a problem comes back before its alert has resolved."""
    if (alert := t.state.alerts.get(key)) and _has_lapsing_answer(t, key):
        t.set_alert(key, replace(alert, returned=t.now))


def end_snooze(t: Transition, key: str) -> None:
    """Tells what it held back, and reminds of each alert that is open."""
    t.set_snooze(key, None)
    for each in list(t.state.alerts) if key == EVERY_KEY else [key]:
        alert = t.state.alerts.get(each)
        if alert and not alert.acknowledged and not silence(t, each):
            _remind(t, each, "its snooze ended and it is still open")
    release(t)
    t.wake(key, t.now)  # for the reminders and escalations that waited


def end_idle_snoozes(t: Transition) -> None:
    """For a check that is not looking just now. A snooze with no alert to remind of still owes what it held back."""
    for key, until in list(t.state.snoozes.items()):
        if until > t.now:
            t.wake(key, until)
        elif not (t.state.alerts if key == EVERY_KEY else key in t.state.alerts):
            end_snooze(t, key)


def follow_up(t: Transition, key: str) -> None:
    """Does what time has brought for one key, and asks for a wake at what comes next."""
    if (until := t.state.snoozes.get(key)) and until <= t.now:
        end_snooze(t, key)
    t.wake(key, t.state.snoozes.get(key))
    if key not in t.state.alerts:
        return
    _let_answers_lapse(t, key)
    if not t.state.alerts[key].acknowledged and not silence(t, key):
        _remind_if_due(t, key)
        _escalate(t, key, t.state.alerts[key])


def _has_lapsing_answer(t: Transition, key: str) -> bool:
    return t.state.alerts[key].acknowledged or (t.check.priority == "urgent" and key in t.state.snoozes)


def _let_answers_lapse(t: Transition, key: str) -> None:
    returned = t.state.alerts[key].returned
    if not returned or not _has_lapsing_answer(t, key) or _is_clearing(t, key):
        return
    if (lapses := returned + t.check.wait_before(resolving=True)) > t.now:
        t.wake(key, lapses)
    elif _rule_holds(t, key):
        _withdraw_answers(t, key)
        _remind(t, key, "it had gone and is back, so the answer to it has lapsed")


def _withdraw_answers(t: Transition, key: str) -> None:
    alert = t.state.alerts[key]
    t.set_alert(key, replace(alert, acknowledged=False, returned=None))
    if alert.acknowledged:
        t.record("unacknowledged", key, alert.message)
    if t.check.priority == "urgent" and key in t.state.snoozes:
        t.set_snooze(key, None)
        t.record("unsnoozed", key, alert.message)
        t.wake(key, t.now)  # for what it held back


def _is_clearing(t: Transition, key: str) -> bool:
    """Tells whether the problem has gone, and its alert only waits for `clear_for`."""
    condition = t.state.conditions.get(key)
    return bool(condition and condition.active and condition.pending_since)


def _rule_holds(t: Transition, key: str) -> bool | None:
    return t.check.when.test(t.scope().of_member(key)).holds if t.check.when else None


def _remind_if_due(t: Transition, key: str) -> None:
    def due() -> datetime | None:
        alert = t.state.alerts[key]
        if alert.reminder_owed:
            return t.now
        return next_reminder(alert.told or alert.since, t.check.remind, alert.reminders) if t.check.remind else None

    if not _is_clearing(t, key):
        if (moment := due()) and moment <= t.now:
            _remind(t, key, "it is still open and not acknowledged")
        t.wake(key, due())
    elif take_held(t, [name for name, held in t.state.held.items() if (held.kind, held.key) == ("reminder", key)]):
        t.set_alert(key, replace(t.state.alerts[key], reminder_owed=True))


def _remind(t: Transition, key: str, why: str) -> None:
    """Tells of an open alert again, but never says that a problem stands while its rule is false."""
    check, alert = t.check, t.state.alerts[key]
    if _is_clearing(t, key):
        t.set_alert(key, replace(alert, reminder_owed=True))
        return
    holds = None if alert.in_doubt else _rule_holds(t, key)
    is_current = holds and not check.prompt and not check.clear_when
    message = alert_text(check, t.scope().of_member(key)) if is_current else alert.message
    t.set_alert(key, replace(alert, message=message, told=t.now, reminders=alert.reminders + 1, reminder_owed=False))
    if holds is False:  # `clear_when` keeps it open
        message = _("This has eased, but has not ended yet. It was: {message}", message=message)
    tell(t, f"{t.subject(key)}: {why}", t.note("reminder", key, message))


def _escalate(t: Transition, key: str, alert: Alert) -> None:
    """Takes the steps that are due. The alert lists each, and commits with what it does, so none is taken twice."""
    for step in steps_to_take(t.check, alert):
        if alert.since + step.after > t.now:
            t.wake(key, alert.since + step.after)
            return
        if _is_clearing(t, key):  # a valve is shut all the same, but nobody is roused unless the problem comes back
            step = replace(step, deliver=())
        jobs = (*alert.jobs_run, step.run) if step.run else alert.jobs_run
        alert = replace(alert, escalated_to=(*alert.escalated_to, *step.deliver), jobs_run=jobs)
        t.set_alert(key, alert)
        reason = f"{t.subject(key)}: open and not acknowledged after {format_duration(step.after)}"
        if step.deliver:
            t.record("escalated", key, f"Told to {', '.join(step.deliver)}")
            tell(t, reason, replace(t.note("alert", key, alert.message), deliver=step.deliver))
        if step.run:
            t.record("escalated", key, f"Ran the job {step.run}")
            t.events.append(RunJob(step.run, alert_facts(t.check, t.values, key, alert.message)))
            t.find("escalated", f"{reason}, so the job {step.run} is run")


def steps_to_take(check: Check, alert: Alert) -> Iterator[Escalation]:
    """What is left of `escalate`. A step is known by what it does, since an edit may give it another place or time."""
    told, ran = list(alert.escalated_to), list(alert.jobs_run)
    for step in check.escalate:
        deliver = tuple(target for target in step.deliver if not _cross_off(told, target))
        run = step.run if step.run and not _cross_off(ran, step.run) else None
        if deliver or run:
            yield Escalation(step.after, deliver, run)


def _cross_off(done: list[str], name: str) -> bool:
    if was_done := name in done:
        done.remove(name)
    return was_done


def _to_all_who_were_told(alert: Alert, note: Note) -> Note:
    targets = tuple(dict.fromkeys([*(note.deliver or ()), *alert.escalated_to]))
    return replace(note, deliver=targets) if alert.escalated_to else note
