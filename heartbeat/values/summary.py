"""A value's past in a few words, for a prompt."""

import json
from collections import Counter
from datetime import datetime, timedelta

from cron.duration import format_duration
from heartbeat.values.payload import is_number
from heartbeat.values.series import Period, Series

_MAX_STATES = 2
_MAX_STATE_BYTES = 11
# Some models spend a token on each digit.
_MAX_MEANS_LENGTH = 24
_PARTS = 4


def summarise(series: Series | None, span: timedelta, now: datetime) -> str:
    """Returns one line of at most 60 tokens."""
    heading = f"last {format_duration(span)}"
    end = now.timestamp()
    period = (series or Series()).between(end - span.total_seconds(), end)
    known = period.seconds(_anything)
    if series is None or not known:
        return f"{heading}: no history"
    share = int(100 * known / span.total_seconds())
    if share < 99:
        heading += f" ({share}% known)"
    is_numeric = period.seconds(is_number) > known / 2
    return f"{heading}: {_numbers(series, period) if is_numeric else _states(series, period, known)}"


def _anything(_: object) -> bool:
    return True


def _numbers(series: Series, period: Period) -> str:
    lowest, highest = period.lowest(), period.highest()
    if lowest == highest:
        return f"always {_short(lowest)}"
    length = (period.end - period.start) / _PARTS
    starts = (period.start + part * length for part in range(_PARTS))
    means = " ".join(_mean(series.between(start, start + length)) for start in starts)
    course = f"means oldest first {means}" if len(means) <= _MAX_MEANS_LENGTH else f"mean {_mean(period)}"
    return f"min {_short(lowest)}, max {_short(highest)}, {course}"


def _mean(period: Period) -> str:
    known = period.seconds(is_number)
    return _short(period.integral() / known) if known else "?"


def _short(number: float) -> str:
    return f"{number:.0f}" if 1000 <= abs(number) < 1e7 else f"{number:.3g}"


def _states(series: Series, period: Period, known: float) -> str:
    seconds: Counter[str] = Counter()
    for value, held in period.values():
        if value is not None:
            seconds[str(value).lower()] += held  # type: ignore[assignment]  # a Counter adds floats as well
    shares = ", ".join(f"{_quoted(state)} {held / known:.0%}" for state, held in seconds.most_common(_MAX_STATES))
    changes, last = period.changes(), series.last_change(period.end)
    if not changes or last is None:
        return f"{shares}, no change"
    ago = format_duration(timedelta(seconds=round(period.end - last)))
    return f"{shares}, {changes} change{'s' if changes > 1 else ''}, the last {ago} ago"


def _quoted(state: str) -> str:
    # As JSON, a payload cannot break out of its line.
    printable = "".join(filter(str.isprintable, state))
    return json.dumps(printable.encode()[:_MAX_STATE_BYTES].decode(errors="ignore"), ensure_ascii=False)
