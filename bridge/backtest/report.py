"""The outcome of a backtest, as JSON and as text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from operator import itemgetter
from typing import Any

from bridge.util.redaction import Redactor
from bridge.util.text import counted, percent
from cron.clock import iso
from cron.duration import format_duration
from heartbeat.replay_result import CheckResult, PastNotification

DEFAULT_SINCE = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class Report:
    start: datetime
    end: datetime
    zone: tzinfo
    results: Sequence[CheckResult]
    warnings: Sequence[str]

    def to_json(self) -> dict[str, Any]:
        """Returns it with its secrets, which the caller takes out."""
        return {
            "from": iso(self.start, self.zone),
            "to": iso(self.end, self.zone),
            "checks": [self._check(result) for result in self.results],
            "warnings": list(self.warnings),
        }

    def _check(self, result: CheckResult) -> dict[str, Any]:
        alerts = [
            {
                "key": alert.key,
                "opened": iso(alert.opened, self.zone),
                "resolved": iso(alert.resolved, self.zone),
                "message": alert.message,
            }
            for alert in result.alerts
        ]
        return {
            "id": result.check.id,
            "name": result.check.name,
            "replayed": result.problem is None,
            "problem": result.problem,
            "known": round(result.known, 4),
            "unknown_cause": result.unknown_cause,
            "without_readings": result.without_readings,
            "notifications": result.notification_count,
            "alerts": alerts,
            "notices": [self._notification(each) for each in result.notices],
            "told": [self._notification(each) for each in result.notifications],
            "job_runs": [{"time": iso(time, self.zone), "job": job} for time, job in result.job_runs],
            "pending": [{"key": key, "since": iso(since, self.zone)} for key, since in result.pending],
            "held": result.held_count,
            "truncated": result.truncated,
        }

    def _notification(self, told: PastNotification) -> dict[str, Any]:
        fields = {"time": iso(told.time, self.zone), "kind": told.kind, "key": told.key, "message": told.message}
        return fields | ({"keys": list(told.keys)} if told.keys else {})


def report_lines(report: Report, redact: Redactor) -> Iterator[str]:
    length = format_duration(report.end - report.start)
    yield f"From {_time(report.start, report)} to {_time(report.end, report)} ({length}), in {report.zone} time."
    yield from map(redact, report.warnings)
    rows = sorted((row for result in report.results for row in _rows(result)), key=itemgetter(0))
    width = max((len(check_id) for _, check_id, _, _ in rows), default=0)
    if rows:
        yield ""
    for time, check_id, kind, message in rows:
        start = f"{_time(time, report)}  {check_id:{width}}  {kind:8}  "
        yield start + redact(message).replace("\n", "\n" + " " * len(start))
    yield ""
    for result in report.results:
        yield from map(redact, _summary(result, report))


def _rows(result: CheckResult) -> Iterator[tuple[datetime, str, str, str]]:
    for each in result.notifications:
        yield each.time, result.check.id, each.kind, each.message
    for time, job in result.job_runs:
        yield time, result.check.id, "run", f"The job {job} would have been run."


def _summary(result: CheckResult, report: Report) -> Iterator[str]:
    if result.problem:
        yield f"{result.check.id}: not replayable, because {result.problem}."
        return
    if result.known or result.alert_count or result.notices:
        alerts = f"{counted(result.alert_count, 'alert')} and " if result.check.opens_alerts else ""
        counts = alerts + counted(result.notification_count, "notification")
        yield f"{result.check.id}: {counts}. It could be checked {percent(result.known)} of the time."
    else:
        yield f"{result.check.id}: it could not be checked at any time, so nothing is known of its alerts."
    if result.unknown_cause:
        yield f"  While it was unknown, that was mostly because {result.unknown_cause}."
    if result.without_readings:
        yield f"  There are no readings of {', '.join(result.without_readings)}."
    if result.truncated:
        yield f"  Only its first {len(result.notifications):,} notifications are listed."
    elif result.alerts:
        lengths = sorted((alert.resolved or report.end) - alert.opened for alert in result.alerts)
        still_open = sum(alert.resolved is None for alert in result.alerts)
        yield f"  {_lengths(lengths)}" + (f" Still open at the end: {still_open}." if still_open else "")
    yield from _unfinished(result, report)


def _unfinished(result: CheckResult, report: Report) -> Iterator[str]:
    """Names what was on its way when the readings ended, and so is in no count."""
    for key, since in result.pending:
        whose = f" for {key}" if key else ""
        held, needed = format_duration(report.end - since), format_duration(result.check.for_)
        yield f"  At the end, the rule{whose} had been true for {held}, and its `for` of {needed} was still running."
    if result.held_count:
        yield f"  At the end, its `group` still held back {counted(result.held_count, 'notification')}."


def _lengths(lengths: list[timedelta]) -> str:
    longest = format_duration(lengths[-1])
    if len(lengths) == 1:
        return f"The alert lasted {longest}."
    median = format_duration(lengths[(len(lengths) - 1) // 2])
    return f"Half of the alerts lasted {median} or less, and the longest {longest}."


def _time(moment: datetime, report: Report) -> str:
    return f"{moment.astimezone(report.zone):%a %Y-%m-%d %H:%M:%S}"
