"""The life of an alert: told once when it opens, once when it resolves, and in between only as the user asked."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from cron.clock import readable
from cron.decision import Kind, Note
from cron.duration import format_duration
from heartbeat.findings import Findings
from heartbeat.monitor import EVERY_KEY, MAX_MESSAGE_LENGTH, Monitor
from heartbeat.state import Alert, Doubt, Notice

MAX_ALERTS = 500
FULL = f"{MAX_ALERTS} alerts are open, which is the limit"
MAX_NOTICES = 20
NOTICE_KEPT = timedelta(days=7)
# Under a day, so that a daily check can give the same notice daily.
NOTICE_REPEAT = timedelta(hours=23)
_CAUSES_NAMED = 5


@dataclass(frozen=True, slots=True)
class Alerts:
    """Changes one check's state at one moment, and adds what that means for the user to the findings."""

    monitor: Monitor
    now: datetime
    findings: Findings

    @property
    def is_full(self) -> bool:
        return len(self.monitor.state.alerts) >= MAX_ALERTS

    def open(self, key: str, message: str, why: str) -> None:
        monitor, alerts = self.monitor, self.monitor.state.alerts
        subject, message, monitor.changed = monitor.subject(key), message[:MAX_MESSAGE_LENGTH], True
        monitor.state.doubts.pop(key, None)
        if alert := alerts.get(key):
            alert.message = message
            self.findings.add("already_open", f"{subject}: open since {readable(alert.since, monitor.zone)}")
        elif self.is_full:
            self.findings.add("unknown", f"{subject}: {why}, but {FULL}")
        elif until := monitor.snoozed_until(key):
            alerts[key] = Alert(message, self.now)
            self.findings.add("snoozed", f"{subject}: {why}, but it is snoozed until {readable(until, monitor.zone)}")
        else:
            alerts[key] = Alert(message, self.now, told=self.now)
            self.findings.add("alert", f"{subject}: {why}", self._note("alert", key, message))

    def resolve(self, key: str, why: str) -> None:
        monitor = self.monitor
        if not (alert := monitor.state.alerts.pop(key, None)):
            return
        subject, monitor.changed = monitor.subject(key), True
        if monitor.snoozed_until(key):
            self.findings.add("snoozed", f"{subject}: {why}, during a snooze")
        elif not monitor.check.notify_resolved and not monitor.is_held(self._tag("check", key)):
            self.findings.add("resolved", f"{subject}: {why}; notify_resolved is off")
        else:
            text = f"Resolved after {format_duration(self.now - alert.since)}. It was: {alert.message}"
            self.findings.add("resolved", f"{subject}: {why}", self._note("resolved", key, text))

    def notice(self, key: str, message: str, *, on_news: bool = False) -> None:
        """For as long as the model keeps saying it, under the same key or in the same words, it is told once.

        `on_news` only the words count, since the second letter may well get the key of the first.
        """
        state, subject = self.monitor.state, self.monitor.subject(key)
        message, self.monitor.changed = message[:MAX_MESSAGE_LENGTH], True
        state.notices = [notice for notice in state.notices if self.now - notice.last_said < NOTICE_KEPT]
        for notice in state.notices:
            same_key = key and notice.key == key and not on_news
            same = same_key or notice.message.casefold().split() == message.casefold().split()
            if same and self.now - notice.last_said < NOTICE_REPEAT:
                notice.last_said = self.now
                self.findings.add("duplicate", f"{subject}: already told at {readable(notice.told, self.monitor.zone)}")
                return
        state.notices.sort(key=lambda notice: notice.last_said)
        state.notices = [*state.notices, Notice(key, message, self.now, self.now)][-MAX_NOTICES:]
        self.say(key, message)

    def say(self, key: str, message: str) -> None:
        reason = f"{self.monitor.subject(key)}: the model had something to say once"
        self.findings.add("notice", reason, self._note("notice", key, message[:MAX_MESSAGE_LENGTH]))

    def doubt(self, key: str, cause: str) -> None:
        doubt = self.monitor.state.doubts.setdefault(key, Doubt(""))
        if doubt.cause != cause:
            doubt.cause, self.monitor.changed = cause, True

    def trust(self, key: str) -> None:
        monitor = self.monitor
        if not monitor.state.checked:
            monitor.state.checked = monitor.changed = True
        if not (doubt := monitor.state.doubts.pop(key, None)):
            return
        monitor.changed = True
        if doubt.told and monitor.check.notify_resolved and not monitor.snoozed_until(key):
            text = f"{monitor.subject(key)} can be checked again."
            self.findings.add("recovery", text, self._note("recovery", key, text))

    def count_beat(self, failure_after: int) -> None:
        """Tell of the keys that have been unknown for long enough, in one notification."""
        monitor, ripe = self.monitor, {}
        for key, doubt in monitor.state.doubts.items():
            if not doubt.told:
                doubt.beats, monitor.changed = doubt.beats + 1, True
                if doubt.beats >= failure_after and not monitor.snoozed_until(key):
                    doubt.told, ripe[key] = True, doubt
        if not monitor.state.doubts:
            return
        causes = list(dict.fromkeys(doubt.cause for doubt in (ripe or monitor.state.doubts).values()))
        more = f"; and {len(causes) - _CAUSES_NAMED} more" if len(causes) > _CAUSES_NAMED else ""
        key = next(iter(ripe)) if len(ripe) == 1 else ""
        text = f"{monitor.subject(key)} cannot be checked: {'; '.join(causes[:_CAUSES_NAMED]).rstrip('.')}{more}."
        self.findings.add("unknown", text, *([self._note("failure", key, text)] if ripe else []))

    def acknowledge(self, key: str | None) -> None:
        for each in self._open_keys(key):
            self.monitor.state.alerts[each].acknowledged = self.monitor.changed = True

    def snooze(self, key: str | None, until: datetime) -> None:
        """Without a key: the open alerts, so that a new problem is still told. With none open: the whole check."""
        state = self.monitor.state
        known = key is not None and (key in state.snoozes or key in self.monitor.members())
        for each in [key] if key is not None and known else self._open_keys(key) or [EVERY_KEY]:
            state.snoozes[each], self.monitor.changed = until, True
            if alert := state.alerts.get(each):
                alert.acknowledged = False

    def dismiss(self, key: str | None) -> None:
        """Close by hand, as for a device that is gone. A problem that still holds opens again."""
        state = self.monitor.state
        keys = [*state.alerts] if key is None else [key] if key in state.doubts else self._open_keys(key)
        for each in keys:
            for keyed in (state.alerts, state.conditions, state.doubts, state.snoozes):
                keyed.pop(each, None)
        state.judged_values, state.flagged, self.monitor.changed = None, False, True

    def remind(self) -> None:
        monitor, state = self.monitor, self.monitor.state
        snoozed = [key for key in state.alerts if monitor.snoozed_until(key)]
        for key in [key for key, until in state.snoozes.items() if until <= self.now]:
            del state.snoozes[key]
            monitor.changed = True
        for key, alert in state.alerts.items():
            if alert.told and alert.told > self.now:  # the clock was set back
                alert.told, monitor.changed = self.now, True
            if alert.acknowledged or monitor.snoozed_until(key):
                continue
            if key in snoozed:
                self._remind_of(key, alert, "its snooze ended and it is still open")
            elif (due := self._next_reminder(key, alert)) and due <= self.now:
                self._remind_of(key, alert, "it is still open and not acknowledged")

    def next_reminder(self) -> datetime | None:
        state = self.monitor.state
        times = [self._next_reminder(key, alert) for key, alert in state.alerts.items()]
        return min(filter(None, [*times, *state.snoozes.values()]), default=None)

    def _next_reminder(self, key: str, alert: Alert) -> datetime | None:
        every = self.monitor.check.remind
        if not every or alert.acknowledged or self.monitor.snoozed_until(key):
            return None
        return (alert.told or alert.since) + every

    def _remind_of(self, key: str, alert: Alert, why: str) -> None:
        monitor = self.monitor
        condition = monitor.state.conditions.get(key)
        still_true = condition and not condition.turning_since and key not in monitor.state.doubts
        if still_true and not monitor.check.prompt and not monitor.check.clear_when:
            alert.message = monitor.alert_text(monitor.scope(self.now).of_member(key))
        alert.told, monitor.changed = self.now, True
        self.findings.add("reminder", f"{monitor.subject(key)}: {why}", self._note("reminder", key, alert.message))

    def _open_keys(self, key: str | None) -> list[str]:
        alerts = self.monitor.state.alerts
        if key is not None and key not in alerts:
            known = ", ".join(filter(None, list(alerts)[:20])) or "none"
            raise ValueError(f"{self.monitor.id} has no open alert with the key '{key[:100]}'; its keys are: {known}")
        return list(alerts) if key is None else [key]

    def _note(self, kind: Kind, key: str, message: str) -> Note:
        check, about_itself = self.monitor.check, kind in ("failure", "recovery")
        # Tags of their own, so that these never replace the card of an open alert.
        family = "unknown" if about_itself else "notice" if kind == "notice" else "check"
        return Note(
            kind,
            message,
            title=check.name,
            check=self.monitor.id,
            key=key or None,
            deliver=check.deliver,
            priority=check.priority,
            tag=self._tag(family, key),
            by_model=not check.when and not about_itself,
        )

    def _tag(self, family: str, key: str) -> str:
        return ".".join(filter(None, (family, self.monitor.id, key)))
