"""Jinja's sandbox, narrowed so that all work is counted.

Jinja's own sandbox keeps a template away from Python's internals, but not from looping or allocating for ever.
Here only listed filters and methods exist, and each operation pays for the size of what it reads and makes.
"""

import functools
import re
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from datetime import datetime, timedelta
from typing import Any

from jinja2 import StrictUndefined, Undefined
from jinja2.filters import FILTERS
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.tests import TESTS

from cron.duration import format_duration
from heartbeat.expressions.steps import CHARACTERS_PER_STEP, StepCounter, TooMuchWork
from heartbeat.values.payload import Quoted

MAX_RANGE_ITEMS = 1000

_FILTERS = (
    "abs capitalize count d default dictsort first float format int items join last length list lower map max min "
    "reject rejectattr replace reverse round select selectattr sort string sum title trim truncate unique upper"
)
METHODS: dict[type, frozenset[str]] = {
    dict: frozenset({"get", "items", "keys", "values"}),
    str: frozenset({"capitalize", "endswith", "lower", "replace", "split", "startswith", "strip", "title", "upper"}),
    datetime: frozenset({"isoformat", "isoweekday", "strftime", "timestamp", "weekday"}),
}
_ATTRIBUTES: dict[type, frozenset[str]] = {
    datetime: frozenset({"year", "month", "day", "hour", "minute", "second"}),
    LoopContext: frozenset({"index", "index0", "first", "last", "length"}),
}
_WIDE_FORMAT = re.compile(r"%[-+ #0-9.]{0,20}?(?:\*|[0-9]{3}|\(|[-+ #0-9.]{20})")


steps: ContextVar[StepCounter] = ContextVar("meter")


class Missing(StrictUndefined):
    """Fails in any calculation, and reads `unknown` in a text."""

    __slots__ = ()

    def __str__(self) -> str:  # type: ignore[override]  # StrictUndefined's never returns
        return "unknown"


def _before_replace(text: object, old: object, new: object, count: object = None) -> None:
    steps.get().spend(str(text).count(str(old)) * len(str(new)) // CHARACTERS_PER_STEP)


def _before_join(items: Any, d: object = "", attribute: object = None) -> None:
    steps.get().spend(len(items) * len(str(d)) // CHARACTERS_PER_STEP)


def _before_format(text: object, *_: object, **__: object) -> None:
    if _WIDE_FORMAT.search(str(text)):
        raise TooMuchWork("a format may have no names, and a width of at most 99")


def _before_round(number: object, precision: int = 0, method: object = None) -> None:
    if abs(precision) > 99:
        raise TooMuchWork("it rounds to more than 99 digits")


def _before_sum(items: object, attribute: object = None, start: object = 0) -> None:
    if not isinstance(start, int | float):
        raise TypeError("sum adds only numbers")


def _before_strip(text: object, chars: object = None) -> None:
    steps.get().spend(len(str(text)) * len(str(chars)) // CHARACTERS_PER_STEP**2)


# These can cost far more than the size of their arguments, so they pay first.
_BEFORE: dict[str, Callable[..., None]] = {
    "replace": _before_replace,
    "join": _before_join,
    "format": _before_format,
    "strftime": _before_format,
    "round": _before_round,
    "sum": _before_sum,
    "trim": _before_strip,
    "strip": _before_strip,
}


def _metered(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    before = _BEFORE.get(name)
    first_argument = 1 if hasattr(function, "jinja_pass_arg") else 0

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        steps.get().weigh(*arguments, *keywords.values())
        if before:
            before(*arguments[first_argument:], **keywords)
        result = function(*arguments, **keywords)
        # As a list it can be counted, and is false when empty, which a generator never is.
        return _weighed(list(result) if isinstance(result, Iterator) else result)

    return call


def _weighed(value: Any) -> Any:
    steps.get().weigh(value)
    return value


def _looped(items: Any, steps_each: int) -> Any:
    steps.get().spend(len(items) * steps_each)
    return items


def _method(owner: Any, name: str, *arguments: Any) -> Any:
    if isinstance(owner, Undefined):
        owner._fail_with_undefined_error()
    if not any(isinstance(owner, kind) and name in names for kind, names in METHODS.items()):
        raise TypeError(f"a {type(owner).__name__} has no method '{name}'")
    if isinstance(owner, dict):
        return _weighed(owner.get(*arguments) if name == "get" else list(getattr(owner, name)()))
    return _metered(name, getattr(type(owner), name))(owner, *arguments)


def _range(*arguments: int) -> list[int]:
    numbers = range(*arguments)
    if numbers[MAX_RANGE_ITEMS:]:
        raise TooMuchWork(f"a range has at most {MAX_RANGE_ITEMS:,} numbers")
    return list(numbers)


def _duration(seconds: float) -> str:
    return format_duration(timedelta(seconds=seconds))


def _percent(left: Any, right: Any) -> Any:
    if isinstance(left, str):
        _before_format(left)
    return left % right


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"+", "*", "**", "%"})

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        """Keys and listed attributes. Methods exist only where they are called, so a key always wins."""
        if isinstance(obj, Undefined):
            obj._fail_with_undefined_error()
        steps.get().weigh(argument)
        if argument in _ATTRIBUTES.get(type(obj), ()):
            return getattr(obj, argument)
        try:
            found = obj[argument]
        except (LookupError, TypeError):
            found = None
        return Missing(f"there is no value for '{str(argument)[:80]}'") if found is None else found

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        steps.get().weigh(left, right)
        if operator == "**" and isinstance(right, int | float) and abs(right) > 64:
            raise TooMuchWork("an exponent can be at most 64")
        if operator == "*":
            for sequence, times in ((left, right), (right, left)):
                if isinstance(sequence, str | list | tuple) and isinstance(times, int):
                    steps.get().spend(max(len(sequence) * times, 0))
        return _weighed(_percent(left, right) if operator == "%" else self.binop_table[operator](left, right))


def _is_divisible(value: Any, by: Any = 2) -> bool:
    return bool(_percent(value, by) == 0)


def _environment() -> _Sandbox:
    sandbox = _Sandbox(undefined=Missing, optimized=False)
    filters: dict[str, Any] = {name: FILTERS[name] for name in _FILTERS.split()} | {"duration": _duration}
    # On text, Jinja's versions of these three would be formatting without a limit.
    tests: dict[str, Any] = TESTS | {
        "divisibleby": _is_divisible,
        "even": _is_divisible,
        "odd": lambda value: _percent(value, 2) == 1,
    }
    sandbox.globals = {}
    sandbox.tests = {name: _metered("", test) for name, test in tests.items()}
    sandbox.filters = {name: _metered(name, function) for name, function in filters.items()}
    sandbox.filters |= {"_weighed": _weighed, "_looped": _looped, "_method": _method, "_quoted": Quoted}
    sandbox.filters["_range"] = _metered("", _range)
    return sandbox


environment = _environment()
