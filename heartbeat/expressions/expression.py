"""Conditions and message templates over watched values."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from cron.language import _
from cron.text import encodable
from heartbeat.expressions import warnings
from heartbeat.expressions.compiler import Compiled, Compiler
from heartbeat.expressions.errors import ExpressionError, MissingValue, TooLittleHistory, TooMuchWork, WrongKind
from heartbeat.expressions.evaluation import Evaluation
from heartbeat.expressions.history_calls import (
    AGE_PREFIX,
    HISTORY_PREFIX,
    UNAVAILABLE_PREFIX,
    WORDS_PREFIXES,
    member_name,
)
from heartbeat.expressions.jinja import Missing, UndefinedError, nodes, parse_expression, parse_template
from heartbeat.expressions.names import MEMBER_FACTS, MEMBER_NAMES
from heartbeat.expressions.scope import Scope
from heartbeat.expressions.syntax import (
    called,
    check_depth,
    did_you_mean,
    fields_named,
    limits_of,
    names_judged,
    names_tested_for_presence,
    source_of,
    time_dependence,
    turning_times,
    walk,
)
from heartbeat.expressions.tags import TagCompiler
from heartbeat.values.sample import Gap

__all__ = ["Expression", "ExpressionError", "Part", "Template", "Truth"]

MAX_SOURCE_LENGTH = 4000
MAX_OUTPUT_LENGTH = 16_000
# How far back `since` and `steady` look, unless they are compared with a number.
_CONDITION_LOOKBACK, _TEMPLATE_LOOKBACK = timedelta(days=30), timedelta(days=1)
_PREFIX = re.compile(f"^({'|'.join((AGE_PREFIX, HISTORY_PREFIX, UNAVAILABLE_PREFIX, *WORDS_PREFIXES.values()))})")
_EPOCH = datetime.fromtimestamp(0, UTC)
_MAX_WAIT_SECONDS = 365 * 86400


class Truth(NamedTuple):
    """True, false, or None with a cause."""

    holds: bool | None
    cause: str = ""
    blind: bool = False
    """The cause is that the bridge cannot see a source."""
    tell_after: timedelta = timedelta()
    """If only history is lacking: for how long that is to be expected, and so not worth a notice."""
    next_change: datetime | None = None
    """When to look again though no reading came. `age_limits` and `tick` hold apart from this."""


class Part(NamedTuple):
    """What stands between the `and`s and `or`s of a rule."""

    source: str
    holds: bool | None
    cause: str
    calls: Mapping[str, str]
    """The source of each call in it, and what that gives, as a template would print it."""


_TRUE, _FALSE = Truth(True), Truth(False)


class _Input(NamedTuple):
    variable: str
    name: str

    @classmethod
    def all_of(cls, variables: Iterable[str]) -> "list[_Input]":
        return [cls(each, _PREFIX.sub("", each)) for each in sorted(variables)]


class _Source:
    def __init__(self, source: str) -> None:
        if len(source) > MAX_SOURCE_LENGTH:
            raise ValueError(f"is longer than {MAX_SOURCE_LENGTH:,} characters")
        self.source = source.strip()
        self._assigned: Collection[str] = ()

    def _note(self, tree: nodes.Node, compilers: Iterable[Compiler], own_names: Collection[str] = ()) -> None:
        self._tested_for_presence = names_tested_for_presence(tree)
        self._variables: set[str] = set()
        self.history_needed: dict[str, timedelta] = {}
        """For each name, as it is written, how much of its past can be of use."""
        self.history_required = timedelta()
        """With less history kept than this, some function in it can never have a value."""
        self.silence_names: frozenset[str] = frozenset()
        """Those under `overdue`, whose series must be told each time that their source is heard."""
        for compiler in compilers:
            self._variables |= compiler.variables
            self.silence_names |= compiler.silence_names
            for call in compiler.history_calls:
                needed = self.history_needed.get(call.name, timedelta())
                self.history_needed[call.name] = max(needed, call.history_needed)
                self.history_required = max(self.history_required, call.history_required)
        self.history_needed = dict.fromkeys(self.silence_names, timedelta()) | self.history_needed
        self._inputs = _Input.all_of(self._variables)
        self._variables -= set(own_names)
        self.names = frozenset(each.name for each in _Input.all_of(self._variables))
        self.uses_age = any(variable.startswith(AGE_PREFIX) for variable in self._variables)

    def __str__(self) -> str:
        return self.source

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.source!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and other.source == self.source

    def __hash__(self) -> int:
        return hash(self.source)

    def reads(self, name: str) -> bool:
        """Whether it uses the value or its history, and not only its age."""
        return name in self._variables or HISTORY_PREFIX + name in self._variables

    def tests_presence(self, name: str) -> bool:
        """Whether it tests the name with `defined`, `undefined` or `default`."""
        return name in self._tested_for_presence

    def check_names(self, known: Collection[str]) -> None:
        for name in sorted(self.names - {*known, *self._assigned, "now"}):
            hint = did_you_mean(name, known) or f"; the names here are {', '.join([*known, 'now'])}. Text needs quotes"
            raise ValueError(f"unknown name '{name}'{hint}")


class Expression(_Source):
    """A condition in three-valued logic: one true side of an `or` is enough, though the other is missing."""

    def __init__(self, source: str) -> None:
        super().__init__(source)
        text = self.source
        if text.startswith("{{") and text.endswith("}}"):
            text = text[2:-2]
        self._tree = parse_expression(text)
        check_depth(self._tree)
        self._root = _condition(self._tree)
        self._note(self._tree, (term.compiler for term in self._root.terms()))
        self.age_limits, self.tick = time_dependence(self._tree)
        self._turning_times = turning_times(self._tree) if self.tick else None
        self.names_judged, self.fields_named = names_judged(self._tree), fields_named(self._tree)

    def test(self, scope: Scope) -> Truth:
        """Never false while a value that it names is missing."""
        evaluation = Evaluation(scope, True)
        gaps = _read(self._inputs, evaluation)
        truth = self._root.test(evaluation, gaps)
        if gaps and not truth.holds:
            truth = Truth(None, *min(gaps.values(), key=lambda gap: gap.blind))
        elif truth.holds is None and not truth.tell_after:
            truth = Truth(None, _("`{rule}` failed: {cause}", rule=self.source[:200], cause=truth.cause))
        if evaluation.lasts == math.inf:
            return truth
        # In UTC, as a local time would count the hour that the clocks skip or repeat.
        wait = min(max(evaluation.lasts, 1), _MAX_WAIT_SECONDS)
        return Truth(*truth[:-1], datetime.fromtimestamp(scope.now.timestamp() + wait, UTC))

    def next_tick(self, now: datetime) -> datetime | None:
        """Returns when the clock alone may next change the answer. `now` is in the check's zone."""
        if self._turning_times:
            days = (now.date(), now.date() + timedelta(days=1))
            times = (datetime.combine(day, each, now.tzinfo) for day in days for each in self._turning_times)
            return min(moment for each in times if (moment := each.astimezone(UTC)) > now.astimezone(UTC))
        return now.astimezone(UTC) + self.tick - (now - _EPOCH) % self.tick if self.tick else None

    def limits(self, name: str) -> frozenset[float] | None:
        """The only numbers at which the value of this name can change the answer. None if they are not known."""
        uses = (node for node in walk(self._tree) if isinstance(node, nodes.Name) and node.name == name)
        return limits_of(uses, self._tree)

    def explain(self, scope: Scope) -> list[Part]:
        evaluation = Evaluation(scope, True)
        gaps = _read(self._inputs, evaluation)
        parts = []
        for term in self._root.terms():
            truth = term.test(evaluation, gaps)
            gap = next((gap for variable, gap in gaps.items() if variable in term.compiler.variables), None)
            if gap and not truth.holds:
                truth = Truth(None, *gap)
            calls = {source_of(node): _printed(node, evaluation) for node in walk(term.tree) if called(node)}
            parts.append(Part(source_of(term.tree), truth.holds, truth.cause, calls))
        return parts

    def takes_as_truth(self, name: str) -> bool:
        """Returns whether this name stands alone as a condition."""
        return any(isinstance(node, nodes.Name) and node.name == name for node in warnings.taken_as_truth(self._tree))

    def warnings(self) -> list[str]:
        """What can be told from the source alone."""
        return list(dict.fromkeys(warnings.from_source(self._tree)))

    def warnings_for(self, scope: Scope) -> list[str]:
        """Why it can never be true, or always is, for the kinds of values in the scope."""
        evaluation = Evaluation(scope, True)
        _read(self._inputs, evaluation)
        found: list[str] = []
        for term in self._root.terms():
            faults = (term.answer(evaluation), evaluation.doubt)
            if not any(warnings.from_source(term.tree)):
                found += (str(fault) for fault in faults if isinstance(fault, WrongKind))
        for node in warnings.taken_as_truth(self._tree):
            found += warnings.for_bare_value(node, _value_of(node, evaluation), evaluation)
        for node, words in warnings.compared_with_words(self._tree):
            found += warnings.for_words(node, _value_of(node, evaluation), words, evaluation)
        return [f"in `{self.source[:200]}`, {warning}" for warning in dict.fromkeys(found)]


class _Term:
    def __init__(self, tree: nodes.Expr) -> None:
        self.tree = tree
        self.compiler = Compiler(_CONDITION_LOOKBACK)
        self._holds = self.compiler.truth(tree)
        self._denies_membership = _denies_membership(tree)

    def terms(self) -> "Iterator[_Term]":
        yield self

    def answer(self, evaluation: Evaluation) -> bool | ExpressionError:
        evaluation.doubt = None
        try:
            holds = _run(self._holds, evaluation)
        except MissingValue as error:
            return evaluation.doubt or error
        except ExpressionError as error:
            return error
        return True if holds else evaluation.doubt or False

    def test(self, evaluation: Evaluation, gaps: Mapping[str, Gap]) -> Truth:
        for name in self.compiler.variables & gaps.keys() if gaps else ():
            if gaps[name].blind and isinstance(evaluation.names[name], Missing):
                return Truth(None)  # `x is undefined` would be true of the bridge, and not of the device
            if self._denies_membership and (watch := evaluation.scope.watches.get(name)) and watch.is_wildcard:
                return Truth(None)  # the member that is missing may be the one who is at home
        answer = self.answer(evaluation)
        if isinstance(answer, bool):
            return _TRUE if answer else _FALSE
        tell_after = answer.tell_after if isinstance(answer, TooLittleHistory) else timedelta()
        return Truth(None, str(answer), tell_after=tell_after)


class _Junction:
    """An `and` or an `or`."""

    def __init__(self, tree: nodes.And | nodes.Or) -> None:
        self._decisive = _TRUE if isinstance(tree, nodes.Or) else _FALSE
        self._left = _condition(tree.left)
        self._right = _condition(tree.right)

    def terms(self) -> Iterator[_Term]:
        yield from self._left.terms()
        yield from self._right.terms()

    def test(self, evaluation: Evaluation, gaps: Mapping[str, Gap]) -> Truth:
        left = self._left.test(evaluation, gaps)
        if left is self._decisive:
            return left
        right = self._right.test(evaluation, gaps)
        if right is self._decisive or left.holds is not None:
            return right
        # A fault is told at once, though the other side only waits for history.
        is_worse = right.holds is None and left.tell_after and not timedelta() < right.tell_after <= left.tell_after
        return right if is_worse else left


def _condition(tree: nodes.Expr) -> _Term | _Junction:
    return _Junction(tree) if isinstance(tree, nodes.And | nodes.Or) else _Term(tree)


def _denies_membership(tree: nodes.Expr) -> bool:
    """Tells whether it is `not (x in y)` or `x not in y`."""
    test, op = (tree.node, "in") if isinstance(tree, nodes.Not) else (tree, "notin")
    return isinstance(test, nodes.Compare) and test.ops[0].op == op


class Template(_Source):
    def __init__(self, source: str) -> None:
        super().__init__(source)
        tree = parse_template(self.source)
        check_depth(tree)
        compiler = Compiler(_TEMPLATE_LOOKBACK)
        tags = TagCompiler(compiler)
        self._text = tags.block(tree.body)
        self._assigned = tags.assigned
        self._note(tree, [compiler], tags.own_names)

    def render(self, scope: Scope) -> str:
        """A missing value reads `unknown`. Calculating with one is an ExpressionError, like any other fault."""
        evaluation = Evaluation(scope, False)
        given = {*scope.watches, *((*MEMBER_NAMES, *MEMBER_FACTS) if scope.key else ()), "script", "now"}
        unset = {name: Missing(f"'{name}' is not set") for name in self._assigned if name not in given}
        evaluation.names.update(unset)
        _read((each for each in self._inputs if each.variable not in unset), evaluation)
        text: str = _run(self._text, evaluation)
        if len(text) > MAX_OUTPUT_LENGTH:
            raise TooMuchWork(f"it makes more than {MAX_OUTPUT_LENGTH:,} characters")
        return encodable(text).strip()


def _read(inputs: Iterable[_Input], evaluation: Evaluation) -> dict[str, Gap]:
    """Gives the evaluation its names. Returns what is wrong with each that is missing, wholly or in part."""
    scope, gaps = evaluation.scope, {}
    for variable, name in inputs:
        if variable == name:
            value, gap = scope.value(name)
        elif variable.startswith(AGE_PREFIX):
            value, gap = scope.age(name)
        elif variable.startswith(UNAVAILABLE_PREFIX):
            value, gap = scope.is_unavailable(name)
        elif variable.startswith(WORDS_PREFIXES["label_of"]):
            value, gap = scope.label(name), None
        elif variable.startswith(WORDS_PREFIXES["with_unit"]):
            value, gap = scope.with_unit(name)
        else:
            value, gap = scope.value(member_name(scope, name))
        evaluation.names[variable] = Missing(gap and gap.cause) if value is None else value
        if gap:
            gaps[variable] = gap
    return gaps


def _run(compiled: Compiled, evaluation: Evaluation) -> Any:
    try:
        evaluation.steps.spend(1)
        return compiled(evaluation)
    except ExpressionError:
        raise
    except UndefinedError as error:
        raise MissingValue(str(error)) from None
    except OverflowError:
        raise ExpressionError("it makes a number that is too large") from None
    except RecursionError:
        raise TooMuchWork("it makes a value that is nested too deeply") from None
    except Exception as error:  # no mix of values may stop the bridge
        raise ExpressionError("it cannot be worked out with these values") from error


def _value_of(node: nodes.Expr, evaluation: Evaluation) -> Any:
    try:
        return _run(Compiler(_CONDITION_LOOKBACK).value(node), evaluation)
    except ExpressionError:
        return None


def _printed(call: nodes.Node, evaluation: Evaluation) -> str:
    assert isinstance(call, nodes.Call)
    try:
        return encodable(_run(Compiler(_CONDITION_LOOKBACK).text(call), evaluation)[:200])
    except ExpressionError:
        return "unknown"
