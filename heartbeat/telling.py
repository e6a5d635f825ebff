"""The one way out for a check's notes. A snooze, the mute or a group holds them, and nothing that is held is lost."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from cron.clock import readable
from cron.decision import DecisionRule, Kind, Note
from cron.language import _
from heartbeat.check import Check
from heartbeat.check_values import MAX_MESSAGE_LENGTH, without_name
from heartbeat.events import Finding, Unmuted
from heartbeat.state import EVERY_KEY, HeldNote
from heartbeat.transition import Transition

# Past this, all that is held goes out as one message.
MAX_HELD_NOTES = 2000

# A grouped message has the first of these kinds that is among its notes.
_RULES: dict[Kind, DecisionRule] = {
    "alert": "alert",
    "reminder": "reminder",
    "notice": "notice",
    "failure": "unknown",
    "resolved": "resolved",
    "recovery": "recovery",
}


def silence(t: Transition, key: str) -> tuple[DecisionRule, str] | None:
    """Returns why the user hears nothing of this key for now, if so: for the decision, and as a phrase."""
    if until := t.state.snoozed_until(key):
        return "snoozed", f"it is snoozed until {readable(until, t.check.zone)}"
    return ("muted", "the checks are muted") if t.state.muted else None


def tell(t: Transition, reason: str, note: Note) -> None:
    grouped_until = t.state.grouped_until
    if silenced := silence(t, note.key or ""):
        hold(t, note)
        t.find(silenced[0], f"{reason.rstrip('.')}, but {silenced[1]}")
    elif grouped_until and (t.now < grouped_until or t.state.held):
        hold(t, note)
        t.find("grouped", f"{reason.rstrip('.')}; it is told with others at {readable(grouped_until, t.check.zone)}")
        t.wake(EVERY_KEY, grouped_until)
    else:
        t.find(_RULES[note.kind], reason, note)
        start_group(t, t.check.group)


def start_group(t: Transition, length: timedelta | None) -> None:
    t.update(grouped_until=t.now + length if length else None)


def hold(t: Transition, note: Note) -> None:
    """Holds a note back. It takes the place of an earlier one of its kind and key, unless it is other news."""
    news = note.message if note.kind in ("notice", "failure") else ""
    name = hashlib.sha256(repr((note.kind, note.key, note.deliver, news)).encode()).hexdigest()[:16]
    earlier = t.state.held.get(name)
    t.set_held(name, None)
    count = earlier.count + 1 if earlier else 1
    t.set_held(name, HeldNote(note.kind, note.key or "", note.message, note.deliver, t.now, count))
    if len(t.state.held) > MAX_HELD_NOTES:
        _send_as_one(t, take_held(t, list(t.state.held)))


def take_held(t: Transition, names: Sequence[str]) -> list[HeldNote]:
    notes = [t.state.held[name] for name in names]
    for name in names:
        t.set_held(name, None)
    return notes


def release(t: Transition) -> None:
    """Tells what nothing holds any more."""
    state = t.state
    if not state.held or state.held_by:
        return
    if state.grouped_until and t.now < state.grouped_until:
        t.wake(EVERY_KEY, state.grouped_until)
        return
    notes = take_held(t, [name for name, held in state.held.items() if not silence(t, held.key)])
    if t.check.group or state.grouped_until:
        _send_as_one(t, notes)
    else:
        t.events += [Finding(_RULES[held.kind], _reason(t, [held]), _note(t, held)) for held in notes]
    start_group(t, t.check.group if notes else None)


def release_all(t: Transition) -> None:
    _send_as_one(t, take_held(t, list(t.state.held)))


def as_lines(lines: Sequence[str]) -> str:
    """Joins as many lines as fit into a message, and counts the others."""
    room = MAX_MESSAGE_LENGTH
    for index, line in enumerate(lines):
        if index and len(line) > room:
            return "\n".join([*lines[:index], _("And {count} more.", count=len(lines) - index)])
        room -= len(line) + 1
    return "\n".join(lines)


def _send_as_one(t: Transition, notes: Sequence[HeldNote]) -> None:
    """Tells these notes in one message for each target, since an escalation has its own."""
    by_target: dict[str, list[HeldNote]] = {}
    for held in notes:
        for target in held.deliver or ("",):
            by_target.setdefault(target, []).append(held)
    for target, own in by_target.items():
        kind = next(kind for kind in _RULES if any(held.kind == kind for held in own))
        note = _note(t, own[0])
        if len(own) > 1:  # a tag of its own, so that it replaces no card on a phone
            tag = f"group.{t.check.id}.{int(t.now.timestamp())}"
            note = replace(t.note(kind, "", as_lines([held.text for held in own])), tag=tag)
        keys = tuple(dict.fromkeys(held.key for held in own if held.key))
        t.find(_RULES[kind], _reason(t, own), replace(note, deliver=(target,) if target else None, keys=keys))


def _note(t: Transition, held: HeldNote) -> Note:
    return replace(t.note(held.kind, held.key, held.text), deliver=held.deliver)


def _reason(t: Transition, notes: Sequence[HeldNote]) -> str:
    subject = t.subject(notes[0].key) if len(notes) == 1 else t.check.name
    return f"{subject}: what was held since {readable(min(held.time for held in notes), t.check.zone)} is told now"


@dataclass(frozen=True, slots=True)
class Mute:
    until: datetime | None = None
    urgent_too: bool = False

    def covers(self, check: Check) -> bool:
        return self.urgent_too or check.priority != "urgent"


def set_muted(t: Transition, muted: bool) -> None:
    """Mutes or unmutes a check. Its open alerts and held notices go into the common message, and the rest apart."""
    if muted == t.state.muted:
        return
    t.update(muted=muted)
    t.wake(EVERY_KEY, t.now)
    if muted:
        return
    state = t.state
    still_open = {key: alert for key, alert in state.alerts.items() if not state.snoozed_until(key)}
    for key, alert in still_open.items():
        t.set_alert(key, replace(alert, told=t.now))
    take_held(t, [name for name, held in state.held.items() if held.key in still_open and _is_outdated(t, held)])
    names = [name for name, held in state.held.items() if held.kind == "notice" and not state.snoozed_until(held.key)]
    meanwhile = tuple(held.text for held in take_held(t, names))
    if still_open or meanwhile:
        t.events.append(Unmuted(tuple(alert.message for alert in still_open.values()), meanwhile))


def _is_outdated(t: Transition, held: HeldNote) -> bool:
    """Tells whether a note that a group held would repeat, or contradict, that its alert is still open."""
    return held.kind in ("alert", "reminder", "resolved") and held.deliver == t.check.deliver


def summaries(reports: Iterable[tuple[Check, Unmuted]]) -> list[Finding]:
    """Returns the message at the end of the mute for each target, which hears only of its own checks."""
    by_target: dict[str, list[tuple[Check, Unmuted]]] = {}
    for check, report in reports:
        for target in check.deliver or ("default",):
            by_target.setdefault(target, []).append((check, report))
    return [Finding("notice", "The mute ended", _summary(target, own)) for target, own in by_target.items()]


def _summary(target: str, reports: list[tuple[Check, Unmuted]]) -> Note:
    reports = sorted(reports, key=lambda each: -each[0].urgency)
    still_open = [_line(check, text) for check, report in reports for text in report.still_open]
    meanwhile = [_line(check, text) for check, report in reports for text in report.meanwhile]
    lines = [
        _("The mute has ended. Still open:") if still_open else _("The mute has ended, and nothing is open."),
        *still_open,
    ]
    message = as_lines([*lines, _("Meanwhile:"), *meanwhile] if meanwhile else lines)
    priority = reports[0][0].priority or "normal"
    return Note("notice", message, title=_("The mute has ended"), deliver=(target,), priority=priority, tag="mute")


def _line(check: Check, text: str) -> str:
    return f"- {check.name}: {without_name(check, text)}"
