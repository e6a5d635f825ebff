"""The conditions of rules, which are true, false, or unknown with a cause."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from cron.language import _
from cron.schedule import EPOCH
from cron.text import did_you_mean, encodable
from heartbeat.expressions import warnings
from heartbeat.expressions.compiler import Compiler
from heartbeat.expressions.errors import ExpressionError, MissingValue, TooLittleHistory, WrongKind
from heartbeat.expressions.evaluation import Evaluation, Variable
from heartbeat.expressions.jinja import Missing, nodes, parse_expression
from heartbeat.expressions.scope import Scope
from heartbeat.expressions.syntax import (
    called,
    check_depth,
    fields_named,
    limits_of,
    names_judged,
    names_tested_for_presence,
    source_of,
    thresholds,
    time_dependence,
    turning_times,
    walk,
)
from heartbeat.values.watch import Gap

# How far back `since` and `steady` look, unless they are compared with a number.
_LOOKBACK = timedelta(days=30)
_MAX_WAIT_SECONDS = 365 * 86400

MAX_SOURCE_LENGTH = 4000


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


class Parsed:
    """What an expression and a template have in common: their text, and what they read."""

    def __init__(self, source: str) -> None:
        if len(source) > MAX_SOURCE_LENGTH:
            raise ValueError(f"is longer than {MAX_SOURCE_LENGTH:,} characters")
        self.source = source.strip()
        self._assigned: Collection[str] = ()

    def _note_reads(self, tree: nodes.Node, compilers: Sequence[Compiler], own_names: Collection[str] = ()) -> None:
        variables = {variable for compiler in compilers for variable in compiler.variables}
        calls = [call for compiler in compilers for call in compiler.history_calls]
        self._inputs = sorted(map(Variable.parse, variables))
        self._variables = variables - set(own_names)
        self._tested_for_presence = names_tested_for_presence(tree)
        self.names = frozenset(each.name for each in self._inputs if each.text in self._variables)
        self.uses_age = any(each.method == "age" for each in self._inputs)
        self.silence_names = frozenset(name for compiler in compilers for name in compiler.silence_names)
        """Those under `overdue`, whose series must be told each time that their source is heard."""
        self.history_required = max((call.history_required for call in calls), default=timedelta())
        """With less history kept than this, some function in it can never have a value."""
        self.history_needed = dict.fromkeys(self.silence_names, timedelta())
        """For each name, as it is written, how much of its past can be of use."""
        for call in calls:
            self.history_needed[call.name] = max(call.history_needed, self.history_needed.get(call.name, timedelta()))

    def __str__(self) -> str:
        return self.source

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.source!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and other.source == self.source

    def __hash__(self) -> int:
        return hash(self.source)

    def reads(self, name: str) -> bool:
        """Tells whether it uses the value or its history, and not only its age."""
        return name in self._variables or f"member_value:{name}" in self._variables

    def tests_presence(self, name: str) -> bool:
        """Tells whether it tests the name with `defined`, `undefined` or `default`."""
        return name in self._tested_for_presence

    def check_names(self, known: Collection[str]) -> None:
        for name in sorted(self.names - {*known, *self._assigned, "now"}):
            hint = did_you_mean(name, known) or f"; the names here are {', '.join([*known, 'now'])}. Text needs quotes"
            raise ValueError(f"unknown name '{name}'{hint}")


class Expression(Parsed):
    """A condition in three-valued logic: one true side of an `or` is enough, though the other is missing."""

    def __init__(self, source: str) -> None:
        super().__init__(source)
        is_wrapped = self.source.startswith("{{") and self.source.endswith("}}")
        self.tree = parse_expression(self.source[2:-2] if is_wrapped else self.source)
        check_depth(self.tree)
        self._root = _condition(self.tree)
        self._note_reads(self.tree, [term.compiler for term in self._root.terms()])
        self.age_limits, self.tick = time_dependence(self.tree)
        self._turning_times = turning_times(self.tree) if self.tick else None
        self.names_judged, self.fields_named = names_judged(self.tree), fields_named(self.tree)
        self.thresholds = frozenset(thresholds(self.tree))

    def test(self, scope: Scope) -> Truth:
        """Evaluates it. It is never false while a value that it names is missing."""
        evaluation = Evaluation(scope, True)
        gaps = evaluation.read(self._inputs)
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
        return now.astimezone(UTC) + self.tick - (now - EPOCH) % self.tick if self.tick else None

    def limits(self, name: str) -> frozenset[float] | None:
        """Returns the only numbers at which this name's value can change the answer, or None if they are not known."""
        uses = (node for node in walk(self.tree) if isinstance(node, nodes.Name) and node.name == name)
        return limits_of(uses, self.tree)

    def explain(self, scope: Scope) -> list[Part]:
        evaluation = Evaluation(scope, True)
        gaps = evaluation.read(self._inputs)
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
        return any(isinstance(node, nodes.Name) and node.name == name for node in warnings.taken_as_truth(self.tree))

    def warnings(self) -> list[str]:
        """Returns the warnings that follow from the source alone."""
        return list(dict.fromkeys(warnings.from_source(self.tree)))

    def warnings_for(self, scope: Scope) -> list[str]:
        """Returns why it can never be true, or always is, for the kinds of values in the scope."""
        evaluation = Evaluation(scope, True)
        evaluation.read(self._inputs)
        found: list[str] = []
        for term in self._root.terms():
            faults = (term.answer(evaluation), evaluation.doubt)
            if not any(warnings.from_source(term.tree)):
                found += (str(fault) for fault in faults if isinstance(fault, WrongKind))
        for node in warnings.taken_as_truth(self.tree):
            found += warnings.for_bare_value(node, _value_of(node, evaluation), evaluation)
        for node, words in warnings.compared_with_words(self.tree):
            found += warnings.for_words(node, _value_of(node, evaluation), words, evaluation)
        return [f"in `{self.source[:200]}`, {warning}" for warning in dict.fromkeys(found)]


class _Term:
    def __init__(self, tree: nodes.Expr) -> None:
        self.tree = tree
        self.compiler = Compiler(_LOOKBACK)
        self._holds = self.compiler.truth(tree)
        self._denies_membership = _denies_membership(tree)

    def terms(self) -> "Iterator[_Term]":
        yield self

    def answer(self, evaluation: Evaluation) -> bool | ExpressionError:
        evaluation.doubt = None
        try:
            holds = evaluation.run(self._holds)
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


def _value_of(node: nodes.Expr, evaluation: Evaluation) -> Any:
    try:
        return evaluation.run(Compiler(_LOOKBACK).value(node))
    except ExpressionError:
        return None


def _printed(call: nodes.Node, evaluation: Evaluation) -> str:
    assert isinstance(call, nodes.Call)
    try:
        return encodable(evaluation.run(Compiler(_LOOKBACK).text(call))[:200])
    except ExpressionError:
        return "unknown"
