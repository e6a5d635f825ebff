"""Words numbers, durations and lists. Nothing is rounded."""

from collections.abc import Callable, Iterable
from datetime import timedelta

from cron.language import _, ngettext

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))
_TWO_DAYS = 2 * 86400


def number_words(number: float) -> str:
    return str(int(number)) if number == int(number) else str(number)


def count_words(count: float, noun: str) -> str:
    return f"{number_words(count)} {noun}{'' if count == 1 else 's'}"


def duration_words(duration: timedelta, amount: Callable[[float, str], str] = count_words) -> str:
    """Words it in English, unless `amount` words each unit otherwise."""
    seconds, parts = duration.total_seconds(), []
    for unit, length in _UNITS if seconds >= _TWO_DAYS else _UNITS[1:]:
        count, seconds = divmod(seconds, length)
        if count:
            parts.append(amount(count, unit))
    if seconds or not parts:
        parts.append(amount(round(seconds, 6), "second"))
    return " ".join(parts)


def length_words(duration: timedelta) -> str:
    """Words it in the language of the home."""
    return duration_words(duration, _translated_amount)


def period_words(duration: timedelta) -> str:
    """Words it in the language of the home, to follow "every" or "the last"."""
    return {timedelta(hours=1): _("hour"), timedelta(minutes=1): _("minute")}.get(duration) or length_words(duration)


def _translated_amount(count: float, unit: str) -> str:
    whole, number = 1 if count == 1 else 2, number_words(count)
    return {
        "day": ngettext("{number} day", "{number} days", whole, number=number),
        "hour": ngettext("{number} hour", "{number} hours", whole, number=number),
        "minute": ngettext("{number} minute", "{number} minutes", whole, number=number),
        "second": ngettext("{number} second", "{number} seconds", whole, number=number),
    }[unit]


def list_words(items: Iterable[str], joint: str = "and") -> str:
    """Joins one or more items in English."""
    *others, last = items
    return f"{', '.join(others)} {joint} {last}" if others else last


def without_one(duration: str) -> str:
    """Drops the 1 of an English duration, as in "every hour"."""
    return duration.removeprefix("1 ") if duration.count(" ") == 1 else duration


def as_text(name: str) -> str:
    """Escapes a text for a template. Each of Jinja's delimiters begins with a brace."""
    return name.replace("{", "{{ '{' }}")
