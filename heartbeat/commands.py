"""What a person can do to a check and its alerts."""

from dataclasses import replace
from datetime import datetime

from cron.clock import readable
from heartbeat.alerts import end_snooze
from heartbeat.check_values import full_key
from heartbeat.conditions import stop_timers
from heartbeat.inputs import Acknowledge, AskAgain, Command, Dismiss, Pause, Resume, Snooze
from heartbeat.state import EVERY_KEY
from heartbeat.transition import Transition

_MAX_KEYS_NAMED = 20


class NoSuchAlert(ValueError):
    pass


def acknowledge(t: Transition, command: Acknowledge) -> None:
    for key in _listed_keys(t, command) if command.keys else _open_keys(t, _key(t, command.key)):
        alert = t.state.alerts[key]
        if not alert.acknowledged:
            t.set_alert(key, replace(alert, acknowledged=True))
            t.record("acknowledged", key, alert.message, command.by)


def snooze(t: Transition, command: Snooze) -> None:
    """Without a key: the open alerts, so that a new problem is still told, or else the whole check.

    It replaces the snoozes that run, so that a shorter one shortens them.
    """
    key, watch = _key(t, command.key), t.check.member_watch
    if command.keys:
        keys = _listed_keys(t, command)
    elif key is None:
        keys = list(dict.fromkeys([*t.state.alerts, *t.state.snoozes])) or [EVERY_KEY]
    else:
        is_known = key in t.state.snoozes or (watch and t.values.is_member(watch, key))
        keys = [key] if is_known else _open_keys(t, key)
    for each in keys:
        t.set_snooze(each, command.until)
        t.record("snoozed", "" if each == EVERY_KEY else each, _until(t, command.until), command.by)
        if alert := t.state.alerts.get(each):
            t.set_alert(each, replace(alert, acknowledged=False))
    t.wake(EVERY_KEY, t.now)


def dismiss(t: Transition, command: Dismiss) -> None:
    """Closes by hand, without a notification. A problem that still holds opens again."""
    key, watch = _key(t, command.key), t.check.member_watch
    is_known = key is not None and (key in t.state.unknowns or (watch and watch.is_gone(key, t.values)))
    for each in _listed_keys(t, command) if command.keys else [str(key)] if is_known else _open_keys(t, key):
        if alert := t.state.alerts.get(each):
            t.record("dismissed", each, alert.message, command.by)
        forget_key(t, each)
        t.set_snooze(each, None)
    t.update(judged_values=None, flagged=False)
    t.wake(EVERY_KEY, t.now)


def forget_key(t: Transition, key: str) -> None:
    t.set_alert(key, None)
    t.set_condition(key, None)
    t.set_unknown(key, None)


def pause(t: Transition, command: Pause) -> None:
    t.update(paused=True, paused_until=command.until)
    t.record("paused", "", _until(t, command.until), command.by)
    stop_timers(t)
    t.wake(EVERY_KEY, command.until)


def resume(t: Transition, command: Resume) -> None:
    if t.state.paused or t.state.snoozes:
        t.record("resumed", "", by=command.by)
    t.update(paused=False, paused_until=None)
    for key in list(t.state.snoozes):
        end_snooze(t, key)
    t.wake(EVERY_KEY, t.now)


def ask_again(t: Transition, _: AskAgain) -> None:
    for key, condition in list(t.state.conditions.items()) if t.check.prompt and t.check.opens_alerts else ():
        if condition.active and key not in t.state.alerts:
            t.set_condition(key, replace(condition, awaiting_verdict=True, judged=None, judged_values=None))


def _until(t: Transition, moment: datetime | None) -> str:
    return f"Until {readable(moment, t.check.zone)}" if moment else ""


def _listed_keys(t: Transition, command: Command) -> list[str]:
    keys = (full_key(t.check, t.state, t.values, key) for key in command.keys)
    return [key for key in keys if key in t.state.alerts]


def _key(t: Transition, key: str | None) -> str | None:
    return full_key(t.check, t.state, t.values, key) if key else None


def _open_keys(t: Transition, key: str | None) -> list[str]:
    alerts = t.state.alerts
    if key is not None and key not in alerts:
        known = ", ".join(filter(None, list(alerts)[:_MAX_KEYS_NAMED])) or "none"
        raise NoSuchAlert(f"{t.check.id} has no open alert with the key '{key[:100]}'; its keys are: {known}")
    return list(alerts) if key is None else [key]
