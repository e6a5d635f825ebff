"""The table of functions."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from functools import partial
from typing import Any

from cron.duration import format_duration
from heartbeat.expressions import history
from heartbeat.expressions.errors import ExpressionError, TooMuchWork
from heartbeat.expressions.jinja import Undefined, require
from heartbeat.expressions.kinds import CalendarDays, describe, equal, instant
from heartbeat.values.payload import is_number, typed

MAX_RANGE_ITEMS = 1000
_MAX_EPOCH_SECONDS = 1e11
_NO_DEFAULT: Any = object()
_TRUE_WORDS, _FALSE_WORDS = ("on", "true", "yes", "enable", 1), ("off", "false", "no", "disable", 0)


@dataclass(frozen=True, slots=True)
class Function:
    """A function of its arguments. It needs no history."""

    example: str
    compute: Callable[..., Any]
    takes_now: bool = False
    """Whether `compute` gets the present time first."""
    is_filter: bool = True
    """Whether its first argument may also stand before it, as in `x | log`."""


@dataclass(frozen=True, slots=True)
class HistoryFunction:
    """A function of a watch's past. It needs its span of history, and each answer says for how long it holds."""

    example: str
    compute: Callable[..., history.Bounds]
    parameters: tuple[str, ...] = ("span",)
    """Those after the watch's name. Without a span, it looks back as far as its comparison needs."""
    needs_number: bool = False


@dataclass(frozen=True, slots=True)
class SpecialForm:
    """Its argument is not evaluated, so the compiler has a method for it."""

    example: str


class NoNumber(Exception):
    """The first argument should have been a number. The caller knows where it came from."""


def _given(value: Any) -> Any:
    require(value)
    return value


def _or_default(default: Any, error: Exception) -> Any:
    if default is _NO_DEFAULT:
        raise error
    return default


def _float(value: Any, default: Any = _NO_DEFAULT) -> Any:
    try:
        number = float(_given(value))
    except (TypeError, ValueError):
        number = math.nan
    return number if math.isfinite(number) else _or_default(default, NoNumber())


def _int(value: Any, default: Any = _NO_DEFAULT, base: int = 10) -> Any:
    try:
        return int(value, base) if isinstance(value, str) else int(_given(value))
    except (TypeError, ValueError):
        number = _float(value, None)
    return _or_default(default, NoNumber()) if number is None else int(number)


def _bool(value: Any, default: Any = _NO_DEFAULT) -> Any:
    if is_number(value) or any(equal(value, word) for word in _TRUE_WORDS):
        return value != 0
    if any(equal(value, word) for word in _FALSE_WORDS):
        return False
    return _or_default(default, ExpressionError(f"{describe(value)} is neither true nor false"))


def _is_number(value: Any) -> bool:
    return is_number(typed(value) if isinstance(value, str) else value)


def _iif(condition: Any, if_true: Any = True, if_false: Any = False, if_none: Any = _NO_DEFAULT) -> Any:
    if if_none is not _NO_DEFAULT and (condition is None or isinstance(condition, Undefined)):
        return if_none
    return if_true if condition else if_false


def _log(value: Any, base: float = math.e, default: Any = _NO_DEFAULT) -> Any:
    if default is not _NO_DEFAULT and not (_is_number(_given(value)) and float(value) > 0):
        return default
    return math.log10(_float(value)) if base == 10 else math.log(_float(value), base)


def _sqrt(value: Any, default: Any = _NO_DEFAULT) -> Any:
    if default is not _NO_DEFAULT and not (_is_number(_given(value)) and float(value) >= 0):
        return default
    return math.sqrt(_float(value))


def _of_numbers(combine: Callable[[list[Any]], Any]) -> Callable[..., Any]:
    """Takes a list, or several values."""

    def compute(first: Any, *others: Any, default: Any = _NO_DEFAULT) -> Any:
        if isinstance(first, list | tuple) and len(others) == 1:
            default = others[0]
        values = [_given(value) for value in (first if isinstance(first, list | tuple) else (first, *others))]
        if not values:
            return _or_default(default, ExpressionError("its list is empty"))
        for value in values:
            if not isinstance(value, int | float | datetime | timedelta):
                return _or_default(default, ExpressionError(f"{describe(value)} is no number"))
        return combine(values)

    return compute


def _range(first: int, *others: int) -> list[int]:
    numbers = range(first, *others)
    if numbers[MAX_RANGE_ITEMS:]:
        raise TooMuchWork(f"a range has at most {MAX_RANGE_ITEMS:,} numbers")
    return list(numbers)


def _timedelta(
    days: float = 0,
    seconds: float = 0,
    *,
    milliseconds: float = 0,
    minutes: float = 0,
    hours: float = 0,
    weeks: float = 0,
) -> timedelta:
    kind = timedelta if any((seconds, milliseconds, minutes, hours)) else CalendarDays
    return kind(days, seconds, 0, milliseconds, minutes, hours, weeks)


def duration(seconds: Any) -> str:
    return format_duration(seconds if isinstance(seconds, timedelta) else timedelta(seconds=_float(seconds)))


def _as_datetime(now: datetime, value: Any, default: Any = _NO_DEFAULT) -> Any:
    try:
        if is_number(value):
            # Zigbee2MQTT counts milliseconds.
            return datetime.fromtimestamp(value / 1000 if value > _MAX_EPOCH_SECONDS else value, now.tzinfo)
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(_given(value))
    except (TypeError, ValueError, OverflowError, OSError):
        return _or_default(default, ExpressionError(f"{describe(value)} is no time such as 2030-01-31T18:00:00"))
    return moment if moment.tzinfo else moment.replace(tzinfo=now.tzinfo)


def _as_timestamp(now: datetime, value: Any, default: Any = _NO_DEFAULT) -> Any:
    moment = _as_datetime(now, value, default)
    return moment.timestamp() if isinstance(moment, datetime) else moment


def _as_local(now: datetime, value: Any) -> Any:
    return _as_datetime(now, value).astimezone(now.tzinfo)


def _timestamp_custom(now: datetime, value: Any, format: str = "%Y-%m-%d %H:%M:%S", local: bool = True) -> Any:
    return _as_datetime(now, value).astimezone(now.tzinfo if local else UTC).strftime(format)


def _today_at(now: datetime, at: Any = "00:00") -> datetime:
    try:
        of_day = time(*map(int, _given(at).split(":", 2)))  # type: ignore[arg-type]  # there are at most three
    except (AttributeError, ValueError):
        raise ExpressionError(f"{describe(at)} is no time of day such as '10:00'") from None
    return datetime.combine(now.date(), of_day, now.tzinfo)


SECONDS_IN = {"minutes": 60, "hours": 3600, "days": 86400}


def _in_seconds(unit: str) -> Callable[[Any], float]:
    return lambda amount: (amount if is_number(amount) else _float(amount)) * SECONDS_IN[unit]


FUNCTIONS: dict[str, Function | HistoryFunction | SpecialForm] = {
    "now": SpecialForm("now()"),
    "age": SpecialForm("age(temp)"),
    "label_of": SpecialForm("label_of(temp)"),
    "with_unit": SpecialForm("with_unit(temp)"),
    "avg": HistoryFunction("avg(temp, '20m')", history.average, needs_number=True),
    "lowest": HistoryFunction("lowest(temp, '24h')", history.lowest, needs_number=True),
    "highest": HistoryFunction("highest(temp, 'today')", history.highest, needs_number=True),
    "before": HistoryFunction("before(temp, '1h')", history.before),
    "change": HistoryFunction("change(temp, '10m')", history.change, needs_number=True),
    "increase": HistoryFunction("increase(meter, '24h')", history.increase, needs_number=True),
    "time_in": HistoryFunction("time_in(pump, 'on', '24h')", history.time_in, ("state", "span")),
    "time_above": HistoryFunction("time_above(power, 50, '6h')", history.time_above, ("limit", "span"), True),
    "times": HistoryFunction("times(pump, 'on', '1h')", history.times, ("state", "span")),
    "since": HistoryFunction("since(motion, 'on')", history.since, ("state",)),
    "steady": HistoryFunction("steady(temp)", history.steady, ()),
    "usual": SpecialForm("usual(power) or usual(avg(power, '1h'))"),
    "overdue": SpecialForm("overdue(temp)"),
    "minutes": Function("minutes(20)", _in_seconds("minutes"), is_filter=False),
    "hours": Function("hours(2)", _in_seconds("hours"), is_filter=False),
    "days": Function("days(3)", _in_seconds("days"), is_filter=False),
    "duration": Function("duration(5400)", duration),
    "timedelta": Function("timedelta(minutes=10)", _timedelta, is_filter=False),
    "today_at": Function("today_at('10:00')", _today_at, takes_now=True),
    "utcnow": Function("utcnow()", lambda now: now.astimezone(UTC), takes_now=True, is_filter=False),
    "as_datetime": Function("as_datetime(seen)", _as_datetime, takes_now=True),
    "as_timestamp": Function("as_timestamp(seen)", _as_timestamp, takes_now=True),
    "as_local": Function("as_local(seen)", _as_local, takes_now=True),
    "timestamp_custom": Function("timestamp_custom(seen, '%H:%M')", _timestamp_custom, takes_now=True),
    "timestamp_local": Function("timestamp_local(seen)", lambda now, x: _as_local(now, x).isoformat(), takes_now=True),
    "float": Function("float(temp, 0)", _float),
    "int": Function("int(temp, 0)", _int),
    "bool": Function("bool(door)", _bool),
    "is_number": Function("is_number(temp)", _is_number),
    "iif": Function("iif(door, 'open', 'shut')", _iif),
    "log": Function("log(lux, 10)", _log),
    "sqrt": Function("sqrt(area)", _sqrt),
    "min": Function("min(inside, outside)", _of_numbers(partial(min, key=instant)), is_filter=False),
    "max": Function("max(inside, outside)", _of_numbers(partial(max, key=instant)), is_filter=False),
    "average": Function("average(inside, outside)", _of_numbers(statistics.fmean)),
    "median": Function("median(one, two, three)", _of_numbers(statistics.median)),
    "range": Function("range(3)", _range, is_filter=False),
}

HINTS = dict.fromkeys(
    ("states", "is_state", "has_value", "expand"),
    "name the entity under `watch`, as in `temp: sensor.freezer`, and write `temp` here",
) | dict.fromkeys(
    ("state_attr", "is_state_attr"),
    "name the attribute under `watch`, as in `temp: {entity: climate.hall, field: temperature}`, and write `temp` here",
)
"""For the functions of Home Assistant's that have another form here."""
