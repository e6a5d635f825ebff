"""Numbers, durations and lists in plain English. Nothing is rounded."""

from collections.abc import Iterable
from datetime import timedelta

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))
_TWO_DAYS = 2 * 86400


def number_words(number: float) -> str:
    return str(int(number)) if number == int(number) else str(number)


def count_words(count: float, noun: str) -> str:
    return f"{number_words(count)} {noun}{'' if count == 1 else 's'}"


def duration_words(duration: timedelta) -> str:
    seconds, parts = duration.total_seconds(), []
    for unit, length in _UNITS if seconds >= _TWO_DAYS else _UNITS[1:]:
        count, seconds = divmod(seconds, length)
        if count:
            parts.append(count_words(count, unit))
    if seconds or not parts:
        parts.append(count_words(round(seconds, 6), "second"))
    return " ".join(parts)


def list_words(items: Iterable[str], joint: str = "and") -> str:
    *others, last = items
    return f"{', '.join(others)} {joint} {last}" if others else last


def without_one(duration: str) -> str:
    """For "every hour" and "the last minute"."""
    return duration.removeprefix("1 ") if duration.count(" ") == 1 else duration


def as_text(name: str) -> str:
    """Escapes a text for a template. Each of Jinja's delimiters begins with a brace."""
    return name.replace("{", "{{ '{' }}")
