"""A backtest's outcome for people: what would have been told and when, and then a summary of each check."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from operator import itemgetter

from bridge.backtest.report import Report
from bridge.util.redaction import Redactor
from bridge.util.text import counted, percent
from cron.duration import format_duration
from heartbeat.replay_result import CheckResult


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
