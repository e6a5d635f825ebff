"""What a person can do to a check and its alerts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from cron.clock import readable
from cron.language import _
from heartbeat.alerts import end_snooze
from heartbeat.check_values import full_key
from heartbeat.conditions import stop_timers
from heartbeat.state import EVERY_KEY
from heartbeat.transition import Transition

_MAX_KEYS_NAMED = 20
_DAY = timedelta(days=1)

Verb = Literal["pause", "resume", "ack", "unack", "snooze", "unsnooze", "resolve"]


class NoSuchAlert(ValueError):
    pass


@dataclass(frozen=True, slots=True)
class Command:
    verb: Verb
    until: datetime | None = None
    """The end of a snooze or a pause."""
    key: str | None = None
    keys: Sequence[str] = ()
    """Those of a grouped message, of which some may have resolved since."""
    by: str | None = None

    def __call__(self, t: Transition) -> None:
        _COMMANDS[self.verb](t, self)


def _acknowledge(t: Transition, command: Command) -> None:
    for key in _named_alerts(t, command):
        alert = t.state.alerts[key]
        t.set_alert(key, replace(alert, acknowledged=True, returned=None, reminder_owed=False))
        if not alert.acknowledged:
            t.record("acknowledged", key, alert.message, command.by)


def _unacknowledge(t: Transition, command: Command) -> None:
    for key in _named_alerts(t, command):
        if (alert := t.state.alerts[key]).acknowledged:
            t.set_alert(key, replace(alert, acknowledged=False))
            t.record("unacknowledged", key, alert.message, command.by)
            t.wake(key, t.now)


def _snooze(t: Transition, command: Command) -> None:
    """Snoozes the open alerts, so that a new problem is still told, or else the whole check, unless that is urgent.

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
    if t.check.priority == "urgent":
        keys = [each for each in keys if each in t.state.alerts]
    for each in keys:
        t.set_snooze(each, command.until)
        t.record("snoozed", "" if each == EVERY_KEY else each, _until(t, command.until), command.by)
        if alert := t.state.alerts.get(each):
            t.set_alert(each, replace(alert, acknowledged=False, returned=None))
    t.wake(EVERY_KEY, t.now)


def _unsnooze(t: Transition, command: Command) -> None:
    named = [full_key(t.check, t.state, t.values, key) for key in command.keys or filter(None, [command.key])]
    keys = [key for key in t.state.snoozes if not named or key in (*named, EVERY_KEY)]
    for key in keys:
        t.record("unsnoozed", "" if key == EVERY_KEY else key, by=command.by)
    _end_snoozes(t, keys)


def _end_snoozes(t: Transition, keys: list[str]) -> None:
    for key in keys:
        if t.state.paused:  # its reminder must wait until the check has looked again
            t.set_snooze(key, t.now)
        else:
            end_snooze(t, key)
    t.wake(EVERY_KEY, t.now)


def _dismiss(t: Transition, command: Command) -> None:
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


def _pause(t: Transition, command: Command) -> None:
    t.update(paused=True, paused_until=command.until, pause_told=t.now)
    t.record("paused", "", _until(t, command.until), command.by)
    stop_timers(t)
    follow_pause(t)


def _resume(t: Transition, command: Command) -> None:
    if t.state.paused or t.state.snoozes:
        t.record("resumed", "", by=command.by)
    _end_snoozes(t, list(t.state.snoozes))
    end_pause(t)


def end_pause(t: Transition) -> None:
    """Leaves the check unknown until it has looked again."""
    if t.state.paused:
        t.update(paused=False, paused_until=None, pause_told=None, checked=False)


def follow_pause(t: Transition) -> None:
    """Tells of a paused urgent check once a day, so that it is not forgotten."""
    told = t.state.pause_told or t.now  # earlier releases stored none
    if t.check.priority == "urgent":
        if told + _DAY <= t.now:
            told = t.now
            text = _("{check} is paused, so it would not alert you.", check=t.check.name)
            if not t.state.muted:  # but in spite of a snooze, which cannot end during the pause
                t.find("unknown", text, t.note("failure", "", text))
        t.wake(EVERY_KEY, told + _DAY)
    t.update(pause_told=told)
    t.wake(EVERY_KEY, t.state.paused_until)


def ask_again(t: Transition) -> None:
    """Asks for a fresh verdict on each key for which `when` holds without an alert."""
    for key, condition in list(t.state.conditions.items()) if t.check.prompt and t.check.opens_alerts else ():
        if condition.active and key not in t.state.alerts:
            t.set_condition(key, replace(condition, awaiting_verdict=True, judged=None, judged_values=None))


def _until(t: Transition, moment: datetime | None) -> str:
    return f"Until {readable(moment, t.check.zone)}" if moment else ""


def _named_alerts(t: Transition, command: Command) -> list[str]:
    return _listed_keys(t, command) if command.keys else _open_keys(t, _key(t, command.key))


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


_COMMANDS = {
    "pause": _pause,
    "resume": _resume,
    "ack": _acknowledge,
    "unack": _unacknowledge,
    "snooze": _snooze,
    "unsnooze": _unsnooze,
    "resolve": _dismiss,
}
