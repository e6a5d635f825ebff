"""What a check would have done, gathered from the updates of a replay."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from cron.decision import Kind
from heartbeat.check import Check
from heartbeat.events import AlertEvent, Finding, RunJob
from heartbeat.rule_runner import Update
from heartbeat.state import CheckState


@dataclass(slots=True)
class PastAlert:
    key: str
    opened: datetime
    message: str
    resolved: datetime | None = None


@dataclass(frozen=True, slots=True)
class PastNotification:
    time: datetime
    kind: Kind
    key: str
    message: str
    keys: tuple[str, ...] | None = None
    """Of a grouped one."""


@dataclass(slots=True)
class CheckResult:
    check: Check
    problem: str | None = None
    """Why it was not replayed. Its empty lists then say nothing about the past."""
    known: float = 0
    """The share of the span in which it was not unknown."""
    time_in_alert: timedelta = timedelta()
    unknown_cause: str | None = None
    """The one that lasted longest."""
    without_readings: list[str] = field(default_factory=list)
    """What it watches, and the recording lacks."""
    alerts: list[PastAlert] = field(default_factory=list)
    notifications: list[PastNotification] = field(default_factory=list)
    job_runs: list[tuple[datetime, str]] = field(default_factory=list)
    """When a step of `escalate` would have run which job."""
    alert_count: int = 0
    notification_count: int = 0
    """The counts go on when the lists are full."""
    pending: list[tuple[str, datetime]] = field(default_factory=list)
    """The keys whose `for` is still running at the end, and since when."""
    held_count: int = 0
    """How many notifications still wait for their `group` at the end."""

    @property
    def notices(self) -> list[PastNotification]:
        return [each for each in self.notifications if each.kind == "notice"]

    @property
    def truncated(self) -> bool:
        return self.alert_count > len(self.alerts) or self.notification_count > len(self.notifications)


class ResultBuilder:
    def __init__(self, check: Check, start: datetime, max_listed: int) -> None:
        self._result = CheckResult(check)
        self._start = start
        self._max_listed = max_listed
        self._open: dict[str, PastAlert] = {}
        self._counted_until = start
        self._unknown_seconds: defaultdict[str, float] = defaultdict(float)

    def take(self, update: Update) -> None:
        self._count_time(update.before, update.time)
        for event in update.events:
            if isinstance(event, AlertEvent):
                self._take_alert_event(event, update.time)
            elif isinstance(event, Finding) and (note := event.note):
                told = PastNotification(update.time, note.kind, note.key or "", note.message, note.keys)
                self._take_notification(told)
            elif isinstance(event, RunJob) and len(self._result.job_runs) < self._max_listed:
                self._result.job_runs.append((update.time, event.job))

    def finish(self, state: CheckState, end: datetime) -> CheckResult:
        self._count_time(state, end)
        result, seconds = self._result, (end - self._start).total_seconds()
        unknown = self._unknown_seconds
        result.known = max(1 - sum(unknown.values()) / seconds, 0) if seconds else float(state.status != "unknown")
        result.unknown_cause = max(unknown, key=unknown.__getitem__, default=None) or None
        waiting = ((key, each.pending_since) for key, each in state.conditions.items() if not each.active)
        result.pending = [(key, since) for key, since in waiting if since][: self._max_listed]
        result.held_count = len(state.held)
        return result

    def _count_time(self, state: CheckState, until: datetime) -> None:
        if state.status == "unknown" and (length := until - self._counted_until) > timedelta():
            cause = next((unknown.cause for unknown in state.unknowns.values()), "")
            self._unknown_seconds[cause] += length.total_seconds()
        elif state.status == "alert":
            self._result.time_in_alert += until - self._counted_until
        self._counted_until = until

    def _take_alert_event(self, event: AlertEvent, time: datetime) -> None:
        result = self._result
        if event.kind == "opened":
            result.alert_count += 1
            if len(result.alerts) < self._max_listed:
                self._open[event.key] = PastAlert(event.key, time, event.message)
                result.alerts.append(self._open[event.key])
        elif event.kind in ("resolved", "dismissed") and (alert := self._open.pop(event.key, None)):
            alert.resolved = time

    def _take_notification(self, notification: PastNotification) -> None:
        self._result.notification_count += 1
        if len(self._result.notifications) < self._max_listed:
            self._result.notifications.append(notification)
