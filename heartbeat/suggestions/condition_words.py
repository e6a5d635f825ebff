"""A condition in plain words. A part that no phrase fits exactly is quoted."""

import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from cron.duration import parse_duration
from heartbeat.expressions.expression import Expression
from heartbeat.expressions.jinja import nodes, parse_expression
from heartbeat.expressions.syntax import called, constant, source_of, walk
from heartbeat.suggestions.subjects import SubjectWords
from heartbeat.suggestions.wording import duration_words, list_words, number_words, without_one

_LEVELS = {"gt": "above", "gteq": "at least", "lt": "below", "lteq": "at most", "eq": "", "ne": "not"}
_AMOUNTS = _LEVELS | {"gt": "more than", "lt": "less than", "eq": "exactly", "ne": "not exactly"}
_MIRRORED = {"gt": "lt", "gteq": "lteq", "lt": "gt", "lteq": "gteq", "eq": "eq", "ne": "ne"}
_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "gt": operator.gt,
    "gteq": operator.ge,
    "lt": operator.lt,
    "lteq": operator.le,
    "eq": operator.eq,
    "ne": operator.ne,
    "in": lambda item, items: item in items,
    "notin": lambda item, items: item not in items,
}
_HOURS = re.compile(r"now\(\) >= today_at\('(\d\d:\d\d)'\) (?:and|or) now\(\) < today_at\('(\d\d:\d\d)'\)")
_TURNS_TRUE = re.compile(r"(\w+) and not before\(\1, '1s'\)")
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_OVER_A_SPAN = {
    "avg": "the average of",
    "lowest": "the lowest of",
    "highest": "the highest of",
    "change": "the change in",
    "increase": "the increase of",
}


class _NoPhrase(Exception):
    pass


@dataclass(frozen=True, slots=True)
class _Quantity:
    noun: str
    unit: str = ""


class ConditionWords:
    def __init__(self, subjects: Mapping[str, SubjectWords]) -> None:
        self._subjects = subjects
        self.quoted_names: set[str] = set()
        """Those that stand in a quoted part, and so need explaining."""

    def of(self, expression: Expression) -> str:
        source = expression.source
        is_wrapped = source.startswith("{{") and source.endswith("}}")
        return self._condition(parse_expression(source[2:-2] if is_wrapped else source))

    def _condition(self, node: nodes.Expr, within: str | None = None) -> str:
        parts: list[nodes.Expr]
        if (hours := _HOURS.fullmatch(source_of(node))) and isinstance(node, nodes.And) == (hours[1] < hours[2]):
            return f"it is between {hours[1]} and {hours[2]}"
        if (
            isinstance(node, nodes.And)
            and (name := _TURNS_TRUE.fullmatch(source_of(node)))
            and name[1] in self._subjects
        ):
            return f"{self._subjects[name[1]].is_(truth=True)} anew"
        if isinstance(node, nodes.And | nodes.Or):
            joint, parts = node.operator, [node.left, node.right]
        elif isinstance(node, nodes.Compare) and len(node.ops) > 1:
            lefts = [node.expr, *(operand.expr for operand in node.ops)]
            joint, parts = (
                "and",
                [nodes.Compare(left, [operand]) for left, operand in zip(lefts, node.ops, strict=False)],
            )
        else:
            return self._term_or_quote(node)
        text = f" {joint} ".join(self._condition(part, joint) for part in parts)
        return text if within in (None, joint) else f"({text})"

    def _term_or_quote(self, node: nodes.Expr) -> str:
        try:
            return self._term(node)
        except _NoPhrase:
            self.quoted_names |= {each.name for each in walk(node) if isinstance(each, nodes.Name)}
            return f"`{source_of(node)}` is true"

    def _term(self, node: nodes.Node, truth: bool = True) -> str:
        match node:
            case nodes.Not():
                return self._term(node.node, not truth)
            case nodes.Name():
                return self._subject(node).is_(truth)
            case nodes.Test(name="defined" | "undefined", args=[]):
                is_there = (node.name == "defined") == truth
                return f"{self._subject(node.node).noun} is {'known' if is_there else 'missing'}"
            case nodes.Test(name="unavailable", args=[]):
                return f"{self._subject(node.node).owner} is {'unavailable' if truth else 'available'}"
            case nodes.Call(args=[name], kwargs=[]) if called(node) == "overdue" and truth:
                return f"{self._subject(name).owner} has been silent for far longer than usual"
            case nodes.Compare(ops=[nodes.Operand(op="in")]) if subject := self._members_tested(node):
                return subject.any_is(truth)
            case nodes.Compare(ops=[operand]) if truth:
                if _is_literal(node.expr) and operand.op in _MIRRORED:
                    return self._comparison(operand.expr, _MIRRORED[operand.op], node.expr)
                return self._comparison(node.expr, operand.op, operand.expr)
        raise _NoPhrase

    def _members_tested(self, node: nodes.Compare) -> SubjectWords | None:
        """Returns the wildcard of `true in people.values()`."""
        name = re.fullmatch(r"true in (\w+)\.values\(\)", source_of(node), re.IGNORECASE)
        return self._subjects.get(f"{name[1]}.values") if name else None

    def _comparison(self, left: nodes.Expr, op: str, right: nodes.Expr) -> str:
        if words := _time_words(left, op, right) or self._tally(left, op, right):
            return words
        if op in ("in", "notin") and isinstance(right, nodes.List | nodes.Tuple) and right.items:
            quantity = self._quantity(left)
            choices = list_words((_literal_words(item, quantity.unit) for item in right.items), "or")
            return f"{quantity.noun} is {'' if op == 'in' else 'not '}{choices}"
        if op not in _LEVELS:
            raise _NoPhrase
        if op in ("eq", "ne") and isinstance(left, nodes.Name):
            subject, truth = self._subject(left), _truth_of(right)
            if subject.states and truth is not None:
                return subject.is_(truth == (op == "eq"))
        quantity = self._quantity(left)
        other = _literal_words(right, quantity.unit) if _is_literal(right) else self._quantity(right).noun
        return " ".join(filter(None, (quantity.noun, "is", _LEVELS[op], other)))

    def _tally(self, call: nodes.Expr, op: str, right: nodes.Expr) -> str | None:
        """Of the functions that give seconds or a count."""
        limit = constant(right)
        if not isinstance(call, nodes.Call) or call.kwargs or limit is None or op not in _AMOUNTS:
            return None
        length = f"{_AMOUNTS[op]} {duration_words(timedelta(seconds=limit))}"
        match called(call), call.args:
            case "age", [name]:
                return f"{self._subject(name).owner} was last heard {length} ago"
            case "steady", [name]:
                return f"{self._subject(name).noun} last changed {length} ago"
            case "since", [name, state]:
                return f"it is {length} since the last time that {self._state(name, state)}"
            case "time_in", [name, state, span]:
                return f"{self._state(name, state)} for a total of {length} {_span_words(span, 'in')}"
            case "time_above", [name, level, span]:
                subject = self._subject(name)
                above = f"{subject.noun} is above {_literal_words(level, subject.unit)}"
                return f"{above} for a total of {length} {_span_words(span, 'in')}"
            case "times", [name, state, span]:
                count = f"{_AMOUNTS[op]} {number_words(limit)} {'time' if limit == 1 else 'times'}"
                return f"it has happened {count} {_span_words(span, 'in')} that {self._state(name, state)}"
        return None

    def _state(self, name: nodes.Expr, state: nodes.Expr) -> str:
        return self._comparison(name, "eq", state)

    def _quantity(self, node: nodes.Node) -> _Quantity:
        match node:
            case nodes.Name():
                subject = self._subject(node)
                return _Quantity(subject.noun, subject.unit)
            case nodes.Call(args=[name, span], kwargs=[]) if called(node) in _OVER_A_SPAN:
                subject = self._subject(name)
                noun = f"{_OVER_A_SPAN[str(called(node))]} {subject.noun} {_span_words(span, 'over')}"
                return _Quantity(noun, subject.unit)
            case nodes.Call(args=[name, span], kwargs=[]) if called(node) == "before":
                subject, length = self._subject(name), _span_length(span)
                return _Quantity(f"{subject.noun} {f'{length} ago' if length else 'at midnight'}", subject.unit)
            case nodes.Call(args=[inner], kwargs=[]) if called(node) == "usual":
                quantity = self._quantity(inner)
                return _Quantity(f"what {quantity.noun} usually is at this time of day", quantity.unit)
            case nodes.Mul() if _is_literal(node.left):
                quantity = self._quantity(node.right)
                return _Quantity(f"{_literal_words(node.left)} times {quantity.noun}", quantity.unit)
        raise _NoPhrase

    def _subject(self, node: nodes.Node | None) -> SubjectWords:
        if isinstance(node, nodes.Name) and node.name in self._subjects:
            return self._subjects[node.name]
        raise _NoPhrase


def _is_literal(node: nodes.Node) -> bool:
    return isinstance(node.node if isinstance(node, nodes.Neg) else node, nodes.Const) or constant(node) is not None


def _literal(node: nodes.Node) -> Any:
    match node:
        case nodes.Const():
            return node.value
        case nodes.Neg(node=nodes.Const(value=int() | float() as number)):
            return -number
        case nodes.List() | nodes.Tuple():
            return [_literal(item) for item in node.items]
    if (product := constant(node)) is None:
        raise _NoPhrase
    return product


def _literal_words(node: nodes.Node, unit: str = "") -> str:
    value = _literal(node)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float) and abs(value) < 1e15:
        return f"{number_words(value)} {unit}".rstrip()
    if isinstance(value, str):
        return f'"{value}"'
    raise _NoPhrase


def _truth_of(node: nodes.Node) -> bool | None:
    text = str(node.value).lower() if isinstance(node, nodes.Const) else ""
    return {"true": True, "on": True, "false": False, "off": False}.get(text)


def _span_length(span: nodes.Node) -> str | None:
    """None for today."""
    text = str(_literal(span))
    try:
        return None if text.strip().lower() == "today" else duration_words(parse_duration(text))
    except ValueError:
        raise _NoPhrase from None


def _span_words(span: nodes.Node, preposition: str) -> str:
    length = _span_length(span)
    return f"{preposition} the last {without_one(length)}" if length else "since midnight"


def _time_words(left: nodes.Expr, op: str, right: nodes.Expr) -> str | None:
    part = re.fullmatch(r"now(?:\(\))?(?:\.(hour|weekday\(\)|isoweekday\(\)))?", source_of(left))
    if not part:
        return None
    if not part[1]:
        moment = re.fullmatch(r"today_at\('(\d\d?:\d\d)'\)", source_of(right))
        phrase = {"gt": "after {}", "gteq": "{} or later", "lt": "before {}", "lteq": "{} or earlier"}.get(op)
        return f"it is {phrase.format(moment[1])}" if moment and phrase else None
    numbers = range(24) if part[1] == "hour" else range(1, 8) if part[1] == "isoweekday()" else range(7)
    limit = _literal(right)
    limits = limit if isinstance(limit, list) else [limit]
    if isinstance(limit, list) != (op in ("in", "notin")) or any(type(each) not in (int, float) for each in limits):
        return None
    held = [index for index, number in enumerate(numbers) if _OPERATORS[op](number, limit)]
    if not held or len(held) == len(numbers):
        return None
    return _hours_words(held) if part[1] == "hour" else f"it is {list_words((_WEEKDAYS[day] for day in held), 'or')}"


def _hours_words(hours: list[int]) -> str | None:
    start, end = hours[0], hours[-1] + 1
    if len(hours) != end - start:
        return None
    if start == 0:
        return f"it is before {end:02}:00"
    return f"it is {start:02}:00 or later" if end == 24 else f"it is between {start:02}:00 and {end:02}:00"
