"""The operators, filters, tests and methods that are offered. Each pays for the size of what it reads and makes.

Nothing else of Python's can be reached, and nothing can loop or allocate for ever.
"""

import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from heartbeat.expressions import jinja, kinds
from heartbeat.expressions.errors import ExpressionError, TooMuchWork, WrongKind
from heartbeat.expressions.evaluation import Evaluation, Operand
from heartbeat.expressions.functions import FUNCTIONS, Function, NoNumber
from heartbeat.expressions.jinja import Missing, Undefined, require
from heartbeat.expressions.kinds import NONE_TEXT, Table, contains, describe, equal, ordered
from heartbeat.expressions.scope import CHARACTERS_PER_STEP, StepCounter
from heartbeat.values.payload import NumericText, Switch

_JINJA_FILTERS = (
    "abs capitalize count d default dictsort first format items join last length list lower max min "
    "replace reverse round sort string sum title trim truncate unique upper"
)
_SELECTIONS = ("select", "reject", "selectattr", "rejectattr")
_FUNCTION_FILTERS = {name for name, each in FUNCTIONS.items() if isinstance(each, Function) and each.is_filter}
FILTERS = frozenset({*_JINJA_FILTERS.split(), *_SELECTIONS, "map", *_FUNCTION_FILTERS})
METHODS: dict[type, frozenset[str]] = {
    dict: frozenset({"get", "items", "keys", "values"}),
    str: frozenset({"capitalize", "endswith", "lower", "replace", "split", "startswith", "strip", "title", "upper"}),
    datetime: frozenset({"isoformat", "isoweekday", "strftime", "timestamp", "weekday"}),
    timedelta: frozenset({"total_seconds"}),
}
_ATTRIBUTES: dict[type, tuple[str, ...]] = {
    datetime: ("year", "month", "day", "hour", "minute", "second"),
    timedelta: ("days", "seconds"),
    kinds.CalendarDays: ("days", "seconds"),
}
ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": kinds.add,
    "-": kinds.subtract,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
}
COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "gt": operator.gt,
    "gteq": operator.ge,
    "lt": operator.lt,
    "lteq": operator.le,
}
# Jinja offers each operator as a test, under several names such as `gt`, `greaterthan` and `>`.
_COMPARISON_TESTS = {"in": "in"} | {
    name: comparison for name, test in jinja.TESTS.items() for comparison, holds in COMPARISONS.items() if test is holds
}
TESTS = frozenset({*jinja.TESTS, "is_number"})
_WIDE_FORMAT = re.compile(r"%[-+ #0-9.]{0,20}?(?:\*|[0-9]{3}|\(|[-+ #0-9.]{20})")
_WIDE_TIME_FORMAT = re.compile(r"%[-_^#0]*[0-9]{3}")
_FAULTS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, AssertionError, RuntimeError, OSError)


def look_up(owner: Any, key: Any, steps: StepCounter) -> Any:
    """Looks up a key or a listed attribute. Methods exist only where they are called, so a key always wins."""
    steps.weigh(key)
    if isinstance(owner, Table):
        steps.spend(len(owner))
    elif isinstance(key, Switch):
        key = str(key)
    if key in _ATTRIBUTES.get(type(owner), ()):
        return getattr(owner, key)
    return jinja.item(owner, key)


def cut(owner: Any, ends: Sequence[Any], evaluation: Evaluation) -> Any:
    whole = owner.text if isinstance(owner, NumericText) else owner
    return _paid("[:]", lambda: whole[slice(*ends)], (whole,), {}, evaluation)


def compare(name: str, left: Any, right: Any, subjects: Sequence[Operand], evaluation: Evaluation) -> bool:
    """Compares two values. Those of the wrong kinds raise WrongKind, but in a template are simply not equal."""
    evaluation.steps.weigh(left, right)
    if name in ("eq", "ne"):
        answer = equal(left, right)
    elif name in ("in", "notin"):
        answer = contains(right, left)
    elif pair := ordered(left, right):
        return COMPARISONS[name](*pair)
    else:
        raise _wrong_kinds(left, right, subjects, evaluation)
    has_no_items = name in ("in", "notin") and not isinstance(right, str | list | tuple | dict)
    if answer is None and (evaluation.is_condition or has_no_items):
        if name in ("in", "notin") and isinstance(right, list | tuple | Table):
            right = next((each for each in right if equal(left, each) is None), right)
        raise _wrong_kinds(left, right, subjects, evaluation)
    return bool(answer) != (name in ("ne", "notin"))


def _wrong_kinds(left: Any, right: Any, subjects: Sequence[Operand], evaluation: Evaluation) -> ExpressionError:
    def suspicion(subject: Operand, value: Any) -> tuple[bool, ...]:
        is_text = isinstance(value, str)
        return not subject.is_literal, isinstance(value, dict | list), is_text and value == NONE_TEXT, is_text

    if suspicion(subjects[1], right) > suspicion(subjects[0], left):
        return evaluation.wrong_kind(subjects[1], right, left)
    return evaluation.wrong_kind(subjects[0], left, right)


def calculate(symbol: str, left: Any, right: Any, subjects: Sequence[Operand], evaluation: Evaluation) -> Any:
    steps = evaluation.steps
    steps.weigh(left, right)
    _before_operator(symbol, left, right, steps)
    try:
        result = ARITHMETIC[symbol](left, right)
    except _FAULTS as fault:
        if isinstance(fault, TypeError) and not (symbol == "%" and subjects[0].is_literal):
            for subject, value in zip(subjects, (left, right), strict=True):
                if not subject.is_literal and isinstance(value, str | list | dict):
                    raise evaluation.no_number(subject, value) from None
        raise _explained(fault, symbol, (left, right)) from None
    if isinstance(result, complex):
        raise ExpressionError("it takes the root of a negative number")
    steps.weigh(result)
    return result


def _before_operator(symbol: str, left: Any, right: Any, steps: StepCounter) -> None:
    if symbol == "**" and isinstance(right, int | float) and abs(right) > 64:
        raise TooMuchWork("an exponent can be at most 64")
    if symbol == "%" and isinstance(left, str):
        _before_format(steps, left)
    if symbol == "*":
        for sequence, count in ((left, right), (right, left)):
            if isinstance(sequence, str | list | tuple) and isinstance(count, int):
                steps.spend(max(len(sequence) * count, 0))


def call_function(
    name: str, arguments: Sequence[Any], keywords: Mapping[str, Any], subject: Operand, evaluation: Evaluation
) -> Any:
    function = FUNCTIONS[name]
    assert isinstance(function, Function)
    given = (evaluation.scope.now,) if function.takes_now else ()
    try:
        return _paid(name, lambda: function.compute(*given, *arguments, **keywords), arguments, keywords, evaluation)
    except NoNumber:
        error = evaluation.no_number(subject, arguments[0] if arguments else None)
        if evaluation.is_condition:
            raise error from None
        return Missing(str(error))


def call_filter(
    name: str, arguments: Sequence[Any], keywords: Mapping[str, Any], subject: Operand, evaluation: Evaluation
) -> Any:
    """The first argument is what stands before the filter."""
    if name in _FUNCTION_FILTERS:
        return call_function(name, arguments, keywords, subject, evaluation)
    if name not in FILTERS:
        raise ExpressionError(f"there is no filter '{str(name)[:40]}'")
    value, *others = arguments
    if name in ("abs", "round") and isinstance(value, str | list | dict):
        raise evaluation.no_number(subject, value)

    def compute() -> Any:
        if name not in (*_SELECTIONS, "map"):
            return jinja.call_filter(name, value, others, keywords)
        each = Operand(f"an item of {subject.text}")
        if name == "map":
            return _map(value, others, keywords, each, evaluation)
        return _select(name, value, others, each, evaluation)

    return _paid(name, compute, arguments, keywords, evaluation)


def call_test(
    name: str, arguments: Sequence[Any], keywords: Mapping[str, Any], subject: Operand, evaluation: Evaluation
) -> bool:
    if name in _COMPARISON_TESTS and len(arguments) == 2:
        return compare(_COMPARISON_TESTS[name], arguments[0], arguments[1], (subject, _ARGUMENT), evaluation)
    if name not in TESTS:
        raise ExpressionError(f"there is no test '{str(name)[:40]}'")
    if name == "is_number":
        return bool(call_function(name, arguments, keywords, subject, evaluation))
    # On text, these three would be formatting without a limit.
    if name in ("even", "odd", "divisibleby") and isinstance(arguments[0], str):
        _before_format(evaluation.steps, arguments[0])
        raise evaluation.no_number(subject, arguments[0])
    return bool(_paid(name, lambda: jinja.TESTS[name](*arguments, **keywords), arguments, keywords, evaluation))


_ARGUMENT = Operand("its argument", is_literal=True)


def call_method(name: str, owner: Any, arguments: Sequence[Any], subject: Operand, evaluation: Evaluation) -> Any:
    require(owner)
    if isinstance(owner, NumericText):
        owner = owner.text
    if not any(isinstance(owner, kind) and name in names for kind, names in METHODS.items()):
        raise ExpressionError(f"{evaluation.seen(subject, owner)}, which has no {name}()")
    if not isinstance(owner, dict):
        return _paid(name, lambda: getattr(owner, name)(*arguments), (owner, *arguments), {}, evaluation)
    if name != "get":
        return _paid(name, lambda: list(getattr(owner, name)()), (), {}, evaluation)
    if not 1 <= len(arguments) <= 2 or isinstance(arguments[0], list | dict):
        raise ExpressionError("get() takes a key, and may take a default")
    key, default = (*arguments, None)[:2]
    require(key)
    found = look_up(owner, key, evaluation.steps)
    return owner.get(key, default) if isinstance(found, Undefined) else found


def _select(name: str, items: Any, arguments: list[Any], subject: Operand, evaluation: Evaluation) -> list[Any]:
    """In a condition, an item of the wrong kind is left out like a missing one, so that it hides no other."""
    path = arguments.pop(0) if name.endswith("attr") else None
    selected = []
    for each in items or ():
        value = each if path is None else _follow(each, path, evaluation.steps)
        try:
            passes = call_test(arguments[0], (value, *arguments[1:]), {}, subject, evaluation) if arguments else value
        except WrongKind as error:
            if not evaluation.is_condition:
                raise
            evaluation.doubt = evaluation.doubt or error
            continue
        if bool(passes) == name.startswith("select"):
            selected.append(each)
    return selected


def _map(
    items: Any, arguments: list[Any], keywords: Mapping[str, Any], subject: Operand, evaluation: Evaluation
) -> list[Any]:
    if arguments:
        return [
            call_filter(arguments[0], (each, *arguments[1:]), keywords, subject, evaluation) for each in items or ()
        ]
    found = [_follow(each, keywords["attribute"], evaluation.steps) for each in items or ()]
    default = keywords.get("default")
    return [default if default is not None and isinstance(each, Undefined) else each for each in found]


def _follow(value: Any, path: Any, steps: StepCounter) -> Any:
    for key in str(path).split("."):
        value = look_up(value, int(key) if key.isdecimal() else key, steps)
    return value


def _paid(
    name: str, compute: Callable[[], Any], arguments: Sequence[Any], keywords: Mapping[str, Any], evaluation: Evaluation
) -> Any:
    steps = evaluation.steps
    steps.weigh(*arguments, *keywords.values())
    try:
        if before := _BEFORE.get(name):
            before(steps, *arguments, **keywords)
        result = compute()
        # As a list it can be counted, and is false when empty, which a generator never is.
        result = list(result) if isinstance(result, Iterator) else result
    except _FAULTS as fault:
        raise _explained(fault, name, (*arguments, *keywords.values())) from None
    steps.weigh(result)
    return result


def _explained(fault: Exception, name: str, values: Sequence[Any]) -> ExpressionError:
    """Words a fault for the user, to whom Python's own words mean nothing."""
    require(*values)
    if isinstance(fault, ZeroDivisionError):
        return ExpressionError("it divides by zero")
    if isinstance(fault, OverflowError):
        return ExpressionError("it makes a number that is too large")
    return ExpressionError(f"`{name}` does not work with {' and '.join(map(describe, values[:3])) or 'nothing'}")


def _before_replace(steps: StepCounter, text: object, old: object, new: object, count: object = None) -> None:
    steps.spend(str(text).count(str(old)) * len(str(new)) // CHARACTERS_PER_STEP)


def _before_lookups(steps: StepCounter, items: Any, *arguments: object, **keywords: object) -> None:
    """Any text among the arguments may be a path, which is followed for each item."""
    paths = "".join(each for each in (*arguments, *keywords.values()) if isinstance(each, str))
    if paths and isinstance(items, str | list | tuple | dict):
        steps.spend(len(items) * (paths.count(".") + paths.count(",") + len(paths) // CHARACTERS_PER_STEP))


def _before_join(steps: StepCounter, items: Any, d: object = "", attribute: object = None) -> None:
    steps.spend(len(items) * len(str(d)) // CHARACTERS_PER_STEP)
    _before_lookups(steps, items, attribute)


def _before_format(_: StepCounter, text: object, *arguments: object, **keywords: object) -> None:
    if _WIDE_FORMAT.search(str(text)):
        raise TooMuchWork("a format may have no names, and a width of at most 99")


def _before_strftime(_: StepCounter, moment: object, format: object = "", local: object = None) -> None:
    if _WIDE_TIME_FORMAT.search(str(format)):
        raise TooMuchWork("a format may have a width of at most 99")


def _before_round(_: StepCounter, number: object, precision: int = 0, method: object = None) -> None:
    if abs(precision) > 99:
        raise TooMuchWork("it rounds to more than 99 digits")


def _before_sum(steps: StepCounter, items: object, attribute: object = None, start: object = 0) -> None:
    if not isinstance(start, int | float):
        raise ExpressionError("`sum` adds only numbers")
    _before_lookups(steps, items, attribute)


def _before_strip(steps: StepCounter, text: object, chars: object = None) -> None:
    steps.spend(len(str(text)) * len(str(chars)) // CHARACTERS_PER_STEP**2)


# These can cost far more than the size of their arguments, so they pay first.
_BEFORE: dict[str, Callable[..., None]] = {
    "replace": _before_replace,
    "join": _before_join,
    "format": _before_format,
    "strftime": _before_strftime,
    "timestamp_custom": _before_strftime,
    "round": _before_round,
    "sum": _before_sum,
    "trim": _before_strip,
    "strip": _before_strip,
    **dict.fromkeys(("sort", "unique", "min", "max"), _before_lookups),
}
