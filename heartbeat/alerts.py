"""The life of an alert: told once when it opens, once when it resolves, and in between only as the user asked."""

from dataclasses import replace

from cron.clock import readable
from cron.duration import format_duration
from cron.reminder import next_reminder
from heartbeat.check_values import MAX_MESSAGE_LENGTH, alert_text
from heartbeat.events import Finding
from heartbeat.state import EVERY_KEY, Alert
from heartbeat.transition import Transition

MAX_ALERTS = 500


def reason_for_no_room(t: Transition) -> str | None:
    return f"{MAX_ALERTS} alerts are open, which is the limit" if len(t.state.alerts) >= MAX_ALERTS else None


def open_alert(t: Transition, key: str, message: str, why: str) -> None:
    subject, message, zone = t.check.subject(key), message[:MAX_MESSAGE_LENGTH], t.check.zone
    if alert := t.state.alerts.get(key):
        t.set_alert(key, replace(alert, message=message))
        t.find("already_open", f"{subject}: open since {readable(alert.since, zone)}")
        return
    if no_room := reason_for_no_room(t):
        t.find("unknown", f"{subject}: {why}, but {no_room}")
        return
    t.record("opened", key, message)
    if until := t.state.snoozed_until(key):
        # The user has not heard of the last one's end, so to them it is still open.
        t.set_alert(key, Alert(message, t.now, told=t.now if key in t.state.untold_ends else None))
        t.set_untold_end(key, None)
        t.find("snoozed", f"{subject}: {why}, but it is snoozed until {readable(until, zone)}")
    else:
        t.set_alert(key, Alert(message, t.now, told=t.now))
        t.find("alert", f"{subject}: {why}", t.note("alert", key, message))


def resolve_alert(t: Transition, key: str, why: str, *, headline: str = "Resolved") -> None:
    if not (alert := t.state.alerts.get(key)):
        return
    t.set_alert(key, None)
    reason = f"{t.check.subject(key)}: {why}"
    text = f"{headline} after {format_duration(t.now - alert.since)}. It was: {alert.message}"
    t.record("resolved", key, text)
    if t.state.snoozed_until(key):
        t.set_untold_end(key, text if alert.told and t.check.notify_resolved else None)
        t.find("snoozed", f"{reason}, during a snooze")
    elif t.check.notify_resolved:
        t.find("resolved", reason, t.note("resolved", key, text))
    else:
        t.events.append(Finding("resolved", f"{reason}; notify_resolved is off", None, t.note("resolved", key, text)))


def end_snooze(t: Transition, key: str) -> None:
    """Tells what it held back: a reminder of each alert that is open, and the end of each that was told."""
    t.set_snooze(key, None)
    covered = [*t.state.alerts, *t.state.untold_ends] if key == EVERY_KEY else [key]
    for each in (each for each in covered if not t.state.snoozed_until(each)):
        if (alert := t.state.alerts.get(each)) and not alert.acknowledged:
            _remind(t, each, alert, "its snooze ended and it is still open")
        elif text := t.state.untold_ends.get(each):
            t.set_untold_end(each, None)
            t.find("resolved", f"{t.check.subject(each)}: it ended during its snooze", t.note("resolved", each, text))


def follow_up(t: Transition, key: str) -> None:
    """Does what time has brought for one key, and asks for a wake at what comes next."""
    if (until := t.state.snoozes.get(key)) and until <= t.now:
        end_snooze(t, key)
    t.wake(key, t.state.snoozes.get(key))
    alert = t.state.alerts.get(key)
    if not alert or not t.check.remind or alert.acknowledged or t.state.snoozed_until(key):
        return
    due = next_reminder(alert.told or alert.since, t.check.remind)
    if due <= t.now:
        _remind(t, key, alert, "it is still open and not acknowledged")
        due = next_reminder(t.now, t.check.remind)
    t.wake(key, due)


def _remind(t: Transition, key: str, alert: Alert, why: str) -> None:
    check, condition = t.check, t.state.conditions.get(key)
    still_true = condition and not condition.pending_since and key not in t.state.unknowns
    is_current = still_true and not check.prompt and not check.clear_when
    message = alert_text(check, t.scope().of_member(key)) if is_current else alert.message
    t.set_alert(key, replace(alert, message=message, told=t.now))
    t.find("reminder", f"{check.subject(key)}: {why}", t.note("reminder", key, message))
