"""Arithmetic with times. Within one zone Python goes by the wall clock, which is an hour off when the clocks change."""

from datetime import UTC, datetime, timedelta
from typing import Any

_EPOCH = datetime.fromtimestamp(0, UTC)


class CalendarDays(timedelta):
    """A length that was given in days or weeks alone. Added to a time, it keeps the time of day."""

    __slots__ = ()


def instant(value: Any) -> Any:
    """Gives what a value is compared by. It tells the two 02:30s of an autumn night apart."""
    return value - _EPOCH if isinstance(value, datetime) else value


def add(left: Any, right: Any) -> Any:
    if isinstance(left, datetime) and type(right) is timedelta:
        return _later(left, right)
    if isinstance(right, datetime) and type(left) is timedelta:
        return _later(right, left)
    return left + right


def subtract(left: Any, right: Any) -> Any:
    if isinstance(left, datetime) and isinstance(right, datetime):
        return instant(left) - instant(right)
    if isinstance(left, datetime) and type(right) is timedelta:
        return _later(left, -right)
    return left - right


def _later(moment: datetime, length: timedelta) -> datetime:
    return (moment.astimezone(UTC) + length).astimezone(moment.tzinfo)
