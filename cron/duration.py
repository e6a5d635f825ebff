"""Lengths of time as people write them."""

import re
from datetime import timedelta

MAX_DURATION = timedelta(days=36500)

_SPELLINGS = {
    604800: "w wk wks week weeks",
    86400: "d day days",
    3600: "h hr hrs hour hours",
    60: "m min mins minute minutes",
    1: "s sec secs second seconds",
    0.001: "ms",
}
_SECONDS = {unit: seconds for seconds, units in _SPELLINGS.items() for unit in units.split()}
_PART = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,6})?) ?([a-z]+)(?:,? and |, | )?")
_STOPWATCH = re.compile(r"([0-9]{1,4}):([0-5][0-9]):([0-5][0-9])")


def parse_duration(text: str) -> timedelta:
    """Read `90s`, `2h30m`, `20 minutes` or `00:05:00`. Anything else is a ValueError that says why."""
    words = " ".join(text.lower().split())
    if words == "0":
        return timedelta()
    if stopwatch := _STOPWATCH.fullmatch(words):
        return timedelta(hours=int(stopwatch[1]), minutes=int(stopwatch[2]), seconds=int(stopwatch[3]))
    parts = _PART.findall(words[:100])
    if not parts or _PART.sub("", words) or any(unit not in _SECONDS for _, unit in parts):
        problem = "needs a unit" if words.isdecimal() else "is not a duration"
        raise ValueError(f"'{text[:60]}' {problem}; write it like 90s, 30m, 2h30m, 1d or 00:05:00")
    seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in parts)
    if seconds > MAX_DURATION.total_seconds():
        raise ValueError(f"'{text[:60]}' is longer than 100 years")
    return timedelta(seconds=seconds)


def format_duration(duration: timedelta) -> str:
    """Writes the two largest units, such as `2h30m`."""
    left = round(duration.total_seconds())
    if left < 1:
        return f"{round(max(duration.total_seconds(), 0), 3):g}s"
    parts: list[str] = []
    for unit in "dhms":
        amount, left = divmod(left, int(_SECONDS[unit]))
        if amount or parts:
            parts.append(f"{amount}{unit}" if amount else "")
    return "".join(parts[:2])
