"""A backtest's outcome for people: what would have been told and when, and then a summary of each check."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta

from bridge.backtest.report import Report
from bridge.util.redaction import Redactor
from cron.duration import format_duration
from heartbeat.replay_result import CheckResult


def report_lines(report: Report, redact: Redactor) -> Iterator[str]:
    length = format_duration(report.end - report.start)
    yield f"From {_time(report.start, report)} to {_time(report.end, report)} ({length}), in {report.zone} time."
    yield from map(redact, report.warnings)
    told = [(each, result.check.id) for result in report.results for each in result.notifications]
    width = max((len(check_id) for _, check_id in told), default=0)
    if told:
        yield ""
    for each, check_id in sorted(told, key=lambda pair: pair[0].time):
        start = f"{_time(each.time, report)}  {check_id:{width}}  {each.kind:8}  "
        yield start + redact(each.message).replace("\n", "\n" + " " * len(start))
    yield ""
    for result in report.results:
        yield from map(redact, _summary(result, report))


def _summary(result: CheckResult, report: Report) -> Iterator[str]:
    if result.problem:
        yield f"{result.check.id}: not replayable, because {result.problem}."
        return
    # Rounded down, so that 100 % means all of it.
    known = f"{math.floor(round(result.known * 1000, 6)) / 10:g} %"
    if result.known or result.alert_count:
        counts = f"{_count(result.alert_count, 'alert')} and {_count(result.notification_count, 'notification')}"
        yield f"{result.check.id}: {counts}. It could be checked {known} of the time."
    else:
        yield f"{result.check.id}: it could not be checked at any time, so nothing is known of its alerts."
    if result.without_readings:
        yield f"  There are no readings of {', '.join(result.without_readings)}."
    if result.unknown_cause:
        yield f"  When it could not, that was mostly because {result.unknown_cause}."
    if result.truncated:
        yield f"  Only its first {len(result.notifications):,} notifications are listed."
    elif result.alerts:
        lengths = sorted((alert.resolved or report.end) - alert.opened for alert in result.alerts)
        still_open = sum(alert.resolved is None for alert in result.alerts)
        yield f"  {_lengths(lengths)}" + (f" Still open at the end: {still_open}." if still_open else "")


def _lengths(lengths: list[timedelta]) -> str:
    longest = format_duration(lengths[-1])
    if len(lengths) == 1:
        return f"The alert lasted {longest}."
    median = format_duration(lengths[(len(lengths) - 1) // 2])
    return f"Half of the alerts lasted {median} or less, and the longest {longest}."


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _time(moment: datetime, report: Report) -> str:
    return f"{moment.astimezone(report.zone):%a %Y-%m-%d %H:%M:%S}"
