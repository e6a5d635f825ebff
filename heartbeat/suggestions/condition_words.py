"""Says a condition in plain words. A part that no phrase fits exactly is quoted."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple

from cron.duration import parse_duration
from cron.language import N_, _, ngettext
from cron.wording import worded_choice
from heartbeat.expressions.expression import Expression
from heartbeat.expressions.jinja import nodes, parse_expression
from heartbeat.expressions.syntax import called, constant, source_of, walk
from heartbeat.suggestions.subjects import SubjectWords
from heartbeat.suggestions.wording import length_words, number_words, period_words

_LEVELS = {
    "gt": N_("{value} is above {limit}"),
    "gteq": N_("{value} is at least {limit}"),
    "lt": N_("{value} is below {limit}"),
    "lteq": N_("{value} is at most {limit}"),
    "eq": N_("{value} is {limit}"),
    "ne": N_("{value} is not {limit}"),
}
_AMOUNTS = {
    "gt": N_("more than {amount}"),
    "gteq": N_("at least {amount}"),
    "lt": N_("less than {amount}"),
    "lteq": N_("at most {amount}"),
}
_OVER_A_SPAN = {
    "avg": N_("the average of {value} {span}"),
    "lowest": N_("the lowest of {value} {span}"),
    "highest": N_("the highest of {value} {span}"),
    "change": N_("the change in {value} {span}"),
    "increase": N_("the increase of {value} {span}"),
}
# The fields of a probe and of a check-in, with what is said when each is true, and when it is false.
_FIELDS = {
    "up": (N_("{owner} answers"), N_("{owner} does not answer")),
    "down": (N_("{owner} is late or has failed"), N_("{owner} is on time")),
}
_MIRRORED = {"gt": "lt", "gteq": "lteq", "lt": "gt", "lteq": "gteq", "eq": "eq", "ne": "ne"}
_HOURS = re.compile(r"now\(\) >= today_at\('(\d\d:\d\d)'\) (?:and|or) now\(\) < today_at\('(\d\d:\d\d)'\)")
_CLOCK = re.compile(r"now(?:\(\))? ([<>])=? today_at\('(\d\d?:\d\d)'\)")
_DAYS = re.compile(r"now(?:\(\))?\.weekday\(\) in \[([0-6](?:, [0-6])*)\]")
_TURNS_TRUE = re.compile(r"(\w+) and not before\(\1, '1s'\)")
_ANY_TRUE = re.compile(r"true in (\w+)\.values\(\)", re.IGNORECASE)


class _NoPhrase(Exception):
    pass


class _Quantity(NamedTuple):
    noun: str
    unit: str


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
        if words := self._idiom(node):
            return words
        parts: list[nodes.Expr]
        if isinstance(node, nodes.And | nodes.Or):
            joint, parts = node.operator, [node.left, node.right]
        elif isinstance(node, nodes.Compare) and len(node.ops) > 1:
            pairs = zip([node.expr, *(operand.expr for operand in node.ops)], node.ops, strict=False)
            joint, parts = "and", [nodes.Compare(left, [operand]) for left, operand in pairs]
        else:
            return self._term_or_quote(node)
        text = (_(" and ") if joint == "and" else _(" or ")).join(self._condition(part, joint) for part in parts)
        return text if within in (None, joint) else f"({text})"

    def _idiom(self, node: nodes.Expr) -> str | None:
        """Words what recipes write for a time of day, for days of the week and for a value that turns true."""
        source = source_of(node)
        if (hours := _HOURS.fullmatch(source)) and isinstance(node, nodes.And) == (hours[1] < hours[2]):
            return _("it is between {start} and {end}", start=hours[1], end=hours[2])
        if clock := _CLOCK.fullmatch(source):
            phrase = N_("it is after {time}") if clock[1] == ">" else N_("it is before {time}")
            return _(phrase, time=clock[2])
        if days := _DAYS.fullmatch(source):
            week = _("Monday Tuesday Wednesday Thursday Friday Saturday Sunday").split()
            return _("it is {days}", days=worded_choice([week[int(day)] for day in days[1].split(",")]))
        if (name := _TURNS_TRUE.fullmatch(source)) and name[1] in self._subjects:
            return _("{state} anew", state=self._subjects[name[1]].is_(truth=True))
        return None

    def _term_or_quote(self, node: nodes.Expr) -> str:
        try:
            return self._term(node)
        except _NoPhrase:
            self.quoted_names |= {each.name for each in walk(node) if isinstance(each, nodes.Name)}
            return _("{code} is true", code=f"`{source_of(node)}`")

    def _term(self, node: nodes.Node, truth: bool = True) -> str:
        match node:
            case nodes.Not():
                return self._term(node.node, not truth)
            case nodes.Name():
                return self._subject(node).is_(truth)
            case nodes.Getattr() if node.attr in _FIELDS:
                return _(_FIELDS[node.attr][not truth], owner=self._subject(node.node).noun)
            case nodes.Test(name="defined" | "undefined", args=[]):
                phrase = N_("{value} is known") if (node.name == "defined") == truth else N_("{value} is missing")
                return _(phrase, value=self._subject(node.node).noun)
            case nodes.Test(name="unavailable", args=[]) if truth:
                return _("{owner} is unavailable", owner=self._subject(node.node).owner)
            case nodes.Call(args=[name], kwargs=[]) if called(node) == "overdue" and truth:
                return _("{owner} has been silent for far longer than usual", owner=self._subject(name).owner)
            case nodes.Compare() if (members := _ANY_TRUE.fullmatch(source_of(node))) and (
                subject := self._subjects.get(f"{members[1]}.values")
            ):
                return subject.any_is(truth)
            case nodes.Compare(ops=[operand]) if truth:
                if _is_literal(node.expr) and operand.op in _MIRRORED:
                    return self._comparison(operand.expr, _MIRRORED[operand.op], node.expr)
                return self._comparison(node.expr, operand.op, operand.expr)
        raise _NoPhrase

    def _comparison(self, left: nodes.Expr, op: str, right: nodes.Expr) -> str:
        if words := self._tally(left, op, right):
            return words
        noun, unit = self._quantity(left)
        if op in ("in", "notin") and isinstance(right, nodes.List | nodes.Tuple) and right.items:
            choices = worded_choice([_literal_words(item, unit) for item in right.items])
            return _(_LEVELS["eq" if op == "in" else "ne"], value=noun, limit=choices)
        if op not in _LEVELS:
            raise _NoPhrase
        if op in ("eq", "ne") and isinstance(left, nodes.Name):
            subject, truth = self._subject(left), _truth_of(right)
            if subject.states and truth is not None:
                return subject.is_(truth == (op == "eq"))
        limit = _literal_words(right, unit) if _is_literal(right) else self._quantity(right).noun
        return _(_LEVELS[op], value=noun, limit=limit)

    def _tally(self, call: nodes.Expr, op: str, right: nodes.Expr) -> str | None:
        """Words a comparison of a function that gives seconds or a count."""
        limit = constant(right)
        if not isinstance(call, nodes.Call) or call.kwargs or limit is None or op not in _AMOUNTS:
            return None
        length = _(_AMOUNTS[op], amount=length_words(timedelta(seconds=limit)))
        match called(call), call.args:
            case "age", [name]:
                return _("{owner} was last heard {length} ago", owner=self._subject(name).owner, length=length)
            case "steady", [name]:
                return _("{value} last changed {length} ago", value=self._subject(name).noun, length=length)
            case "since", [name, state]:
                words = self._comparison(name, "eq", state)
                return _("it is {length} since the last time that {state}", length=length, state=words)
            case "time_in" | "time_above" as function, [name, state, span]:
                words = self._comparison(name, "eq" if function == "time_in" else "gt", state)
                return _("{state} for a total of {length} {span}", state=words, length=length, span=_span_words(span))
            case "times", [name, state, span]:
                count = _(_AMOUNTS[op], amount=ngettext("{count} time", "{count} times", int(limit)))
                words = self._comparison(name, "eq", state)
                return _(
                    "it has happened {count} {span} that {state}", count=count, span=_span_words(span), state=words
                )
        return None

    def _quantity(self, node: nodes.Node) -> _Quantity:
        match node:
            case nodes.Name():
                subject = self._subject(node)
                return _Quantity(subject.noun, subject.unit)
            case nodes.Call(args=[name, span], kwargs=[]) if called(node) in _OVER_A_SPAN:
                noun, unit = self._quantity(name)
                return _Quantity(_(_OVER_A_SPAN[str(called(node))], value=noun, span=_span_words(span)), unit)
            case nodes.Call(args=[name, span], kwargs=[]) if called(node) == "before":
                noun, unit = self._quantity(name)
                return _Quantity(_("{value} {length} ago", value=noun, length=length_words(_length(span))), unit)
            case nodes.Call(args=[inner], kwargs=[]) if called(node) == "usual":
                noun, unit = self._quantity(inner)
                return _Quantity(_("what {value} usually is at this time of day", value=noun), unit)
            case nodes.Mul() if _is_literal(node.left):
                noun, unit = self._quantity(node.right)
                return _Quantity(_("{factor} times {value}", factor=_literal_words(node.left), value=noun), unit)
        raise _NoPhrase

    def _subject(self, node: nodes.Node | None) -> SubjectWords:
        if isinstance(node, nodes.Name) and node.name in self._subjects:
            return self._subjects[node.name]
        raise _NoPhrase


def _literal(node: nodes.Node) -> object:
    """Returns the value of a constant, or None."""
    match node:
        case nodes.Const():
            return node.value
        case nodes.Neg(node=nodes.Const(value=int() | float() as number)):
            return -number
    return constant(node)


def _is_literal(node: nodes.Node) -> bool:
    return _literal(node) is not None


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
    return {"true": True, "on": True, "false": False, "off": False}.get(str(_literal(node)).lower())


def _length(span: nodes.Node) -> timedelta:
    try:
        return parse_duration(str(_literal(span)))
    except ValueError:
        raise _NoPhrase from None


def _span_words(span: nodes.Node) -> str:
    if str(_literal(span)).strip().lower() == "today":
        return _("since midnight")
    return _("in the last {period}", period=period_words(_length(span)))
