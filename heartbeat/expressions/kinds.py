"""Which kinds of values can be compared, and how, and the arithmetic of times."""

import json
from datetime import UTC, datetime, timedelta
from typing import Any

from cron.duration import format_duration
from cron.schedule import EPOCH
from cron.text import encodable
from heartbeat.expressions.jinja import Undefined, require
from heartbeat.values.payload import Switch, typed, untyped

_MAX_SHOWN_LENGTH = 80
_NUMBERS = (int, float)
_LISTS = (list, tuple)
NONE_TEXT = "None"
"""What a template of Home Assistant's, or a Python script, sends when it has no value."""


class Blank(str):
    """A literal that asks whether there is a value, such as '' or 'none'. Any kind of value can be compared with it."""

    __slots__ = ()


class Table(dict[Any, Any]):
    """A mapping that is written in the expression. Its keys are matched as `==` would match them."""

    def __missing__(self, wanted: Any) -> Any:
        return next((value for key, value in self.items() if equal(key, wanted)), None)


def literal(value: Any) -> Any:
    if isinstance(value, str) and (value.lower() in ("", "none") or typed(value) is None):
        return Blank(value)
    return value


def equal(left: Any, right: Any) -> bool | None:
    """Tells whether two values are equal. None if they are of kinds that could never be equal."""
    require(left, right)
    if left is None or right is None:
        return left is right
    if isinstance(left, str):
        return _equals_text(right, left)
    if isinstance(right, str):
        return _equals_text(left, right)
    if isinstance(left, _LISTS) and isinstance(right, _LISTS):
        return len(left) == len(right) and all(map(equal, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(equal(value, right[key]) for key, value in left.items())
    return bool(instant(left) == instant(right)) if _same_kind(left, right) else None


def _equals_text(value: Any, text: str) -> bool | None:
    if isinstance(value, str):
        if value.casefold() == text.casefold():
            return True
        return None if NONE_TEXT in (value, text) and Blank not in (type(value), type(text)) else False
    if isinstance(text, Blank):
        return False
    meant = typed(text) if isinstance(value, _NUMBERS) else None
    if isinstance(meant, Switch):
        return bool(meant) == value if value in (0, 1) else None
    return value == meant if isinstance(meant, _NUMBERS) else None


def ordered(left: Any, right: Any) -> tuple[Any, Any] | None:
    """Returns the two as `<` takes them, or None if neither could be the greater."""
    require(left, right)
    if isinstance(left, str) and isinstance(right, str):
        # Any word is greater than '5', which nobody means.
        is_word = left[:1].isalpha() or right[:1].isalpha()
        is_numeric = isinstance(typed(left), _NUMBERS) or isinstance(typed(right), _NUMBERS)
        return None if (is_word and is_numeric) or NONE_TEXT in (left, right) else (left, right)
    left, right = (typed(side) if isinstance(side, str) else side for side in (left, right))
    return (instant(left), instant(right)) if _same_kind(left, right) else None


def _same_kind(left: Any, right: Any) -> bool:
    kinds = (_NUMBERS, datetime, timedelta, list, tuple)
    return any(isinstance(left, kind) and isinstance(right, kind) for kind in kinds)


def contains(container: Any, wanted: Any) -> bool | None:
    """Tells whether it holds the value. None if nothing in it is of a kind that could match."""
    require(wanted, container)
    if isinstance(container, str):
        if not isinstance(wanted, str):
            return None
        return wanted in container or (None if container == NONE_TEXT else False)
    if isinstance(container, dict) and not isinstance(container, Table):
        return None if isinstance(wanted, list | dict) else str(wanted) in container
    if not isinstance(container, list | tuple | Table):
        return None
    answers = set()
    for each in container:
        answer = equal(wanted, each)
        if answer:
            return True
        if each is not None and not isinstance(each, Blank):
            answers.add(answer)
    return None if answers == {None} else False


def describe(value: Any) -> str:
    """Words a value, as in `the text "warm"`. As JSON, a payload cannot break out of its sentence."""
    if value is None or isinstance(value, Undefined):
        return "no value"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, _NUMBERS):
        return f"the number {value}"[:_MAX_SHOWN_LENGTH]
    if isinstance(value, datetime):
        return f"the time {value.isoformat(timespec='seconds')}"
    if isinstance(value, timedelta):
        return f"the duration {format_duration(abs(value))}"
    kind = "text" if isinstance(value, str) else "mapping" if isinstance(value, dict) else "list"
    shown = encodable(json.dumps(untyped(value), ensure_ascii=False, skipkeys=True, default=str))
    return f"the {kind} {shown[:_MAX_SHOWN_LENGTH]}{'…' if len(shown) > _MAX_SHOWN_LENGTH else ''}"


class CalendarDays(timedelta):
    """A length that was given in days or weeks alone. Added to a time, it keeps the time of day."""

    __slots__ = ()


def instant(value: Any) -> Any:
    """Gives what a value is compared by. It tells the two 02:30s of an autumn night apart."""
    return value - EPOCH if isinstance(value, datetime) else value


def add(left: Any, right: Any) -> Any:
    """Adds time as it passes. Python goes by the wall clock, which is an hour off when the clocks change."""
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
