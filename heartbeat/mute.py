"""The mute, which holds the notifications of many checks, and the one message at its end."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from cron.decision import Note
from cron.language import _
from heartbeat.check import Check
from heartbeat.check_values import without_name
from heartbeat.events import Finding, Unmuted
from heartbeat.state import EVERY_KEY, HeldNote
from heartbeat.telling import as_lines, take_held
from heartbeat.transition import Transition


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
