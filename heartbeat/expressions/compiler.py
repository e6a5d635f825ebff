"""Turns Jinja's tree into nested Python functions.

Jinja's own compiler could not name the watch in a fault, nor follow a value that moves with time.
"""

import inspect
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from operator import ne
from typing import Any

from cron.text import did_you_mean
from heartbeat.expressions import estimate, sandbox
from heartbeat.expressions.errors import ExpressionError
from heartbeat.expressions.estimate import Estimate, settle
from heartbeat.expressions.evaluation import JUST_AFTER_SECONDS, Compiled, Evaluation
from heartbeat.expressions.functions import FUNCTIONS, HINTS, Function, HistoryFunction, duration
from heartbeat.expressions.history_calls import HistoryCall, overdue, watch_name
from heartbeat.expressions.jinja import Undefined, nodes
from heartbeat.expressions.kinds import Table, describe, literal
from heartbeat.expressions.syntax import (
    called,
    comparisons,
    constant,
    is_against_time_of_day,
    is_now,
    limits_of,
    subject,
    walk,
)

_PLAIN_NUMBERS = (int, float)


class Compiler:
    """Raises ValueError for what is not offered, and notes what the source reads."""

    def __init__(self, lookback: timedelta) -> None:
        self.variables: set[str] = set()
        """What it reads, as `Evaluation.names` has it."""
        self.history_calls: list[HistoryCall] = []
        self.silence_names: set[str] = set()
        self._default_lookback = lookback
        self._lookbacks: dict[int, timedelta] = {}
        self._limits: dict[int, frozenset[float] | None] = {}

    def value(self, node: nodes.Expr) -> Compiled:
        """Compiles a node to give a plain value."""
        compiled = self._moving(node)
        return (lambda run: settle(compiled(run), run)) if _may_move(node) else compiled

    def truth(self, node: nodes.Expr) -> Compiled:
        compiled = self._moving(node)
        if isinstance(node, nodes.Compare | nodes.Not | nodes.Test):
            return compiled

        def truth(run: Evaluation) -> bool:
            value = compiled(run)
            return estimate.compare(ne, value, 0, run) if isinstance(value, Estimate) else bool(value)

        return truth

    def text(self, node: nodes.Expr) -> Compiled:
        compiled = self._moving(node)

        def text(run: Evaluation) -> str:
            value = compiled(run)
            if isinstance(value, Estimate):
                settle(value, run)
                return estimate.printed(value)
            run.steps.weigh(value)
            return str(value)

        return text

    def _moving(self, node: nodes.Expr) -> Compiled:
        """Compiles a node that may give an Estimate."""
        for kind, method in _METHODS:
            if isinstance(node, kind):
                return method(self, node)
        raise ValueError("a slice must stand alone in its brackets")

    def _literal(self, node: nodes.Const) -> Compiled:
        value = literal(node.value)
        return lambda _: value

    def _name(self, node: nodes.Name) -> Compiled:
        return self._variable(node.name)

    def _variable(self, name: str) -> Compiled:
        self.variables.add(name)
        return lambda run: run.names[name]

    def _list(self, node: nodes.List | nodes.Tuple) -> Compiled:
        items = [self.value(item) for item in node.items]
        kind = list if isinstance(node, nodes.List) else tuple
        return lambda run: kind([item(run) for item in items])

    def _table(self, node: nodes.Dict) -> Compiled:
        pairs = [(self.value(pair.key), self.value(pair.value)) for pair in node.items]

        def table(run: Evaluation) -> Table:
            made = Table()
            for key_of, value_of in pairs:
                key = key_of(run)
                run.steps.weigh(key)
                if isinstance(key, list | dict):
                    raise ExpressionError(f"{describe(key)} cannot be a key")
                made[key] = value_of(run)
            return made

        return table

    def _attribute(self, node: nodes.Getattr) -> Compiled:
        owner, key = self.value(node.node), node.attr
        return lambda run: sandbox.look_up(owner(run), key, run.steps)

    def _item(self, node: nodes.Getitem) -> Compiled:
        owner = self.value(node.node)
        if not isinstance(node.arg, nodes.Slice):
            key = self.value(node.arg)
            return lambda run: sandbox.look_up(owner(run), key(run), run.steps)
        ends = [self.value(end or nodes.Const(None)) for end in (node.arg.start, node.arg.stop, node.arg.step)]
        return lambda run: sandbox.cut(owner(run), [end(run) for end in ends], run)

    def _logic(self, node: nodes.And | nodes.Or) -> Compiled:
        left, right = self.value(node.left), self.value(node.right)
        if isinstance(node, nodes.And):
            return lambda run: left(run) and right(run)
        return lambda run: left(run) or right(run)

    def _not(self, node: nodes.Not) -> Compiled:
        holds = self.truth(node.node)
        return lambda run: not holds(run)

    def _choice(self, node: nodes.CondExpr) -> Compiled:
        holds, then = self.truth(node.test), self._moving(node.expr1)
        otherwise = self._moving(node.expr2) if node.expr2 else lambda _: Undefined("an `if` has no `else`")
        return lambda run: then(run) if holds(run) else otherwise(run)

    def _concat(self, node: nodes.Concat) -> Compiled:
        parts = [self.text(part) for part in node.nodes]
        return lambda run: "".join([part(run) for part in parts])

    def _sign(self, node: nodes.Neg | nodes.Pos) -> Compiled:
        if isinstance(node.node, nodes.Const) and isinstance(node.node.value, int | float):
            return self._literal(nodes.Const(-node.node.value if isinstance(node, nodes.Neg) else node.node.value))
        return self._calculation(node.operator, nodes.Const(0), node.node)

    def _arithmetic(self, node: nodes.BinExpr) -> Compiled:
        return self._calculation(node.operator, node.left, node.right)

    def _calculation(self, symbol: str, *sides: nodes.Expr) -> Compiled:
        left_of, right_of = map(self._moving, sides)
        subjects = [subject(side) for side in sides]

        def calculation(run: Evaluation) -> Any:
            left, right = left_of(run), right_of(run)
            if isinstance(left, Estimate) or isinstance(right, Estimate):
                if moving := estimate.calculate(symbol, left, right):
                    return moving
                left, right = settle(left, run), settle(right, run)
            return sandbox.calculate(symbol, left, right, subjects, run)

        return calculation

    def _comparison(self, node: nodes.Compare) -> Compiled:
        _refuse_test_for_missing(node)
        for one, _, other in comparisons(node):
            if called(one):
                self._limits[id(one)] = limits_of([one], node)
            if limit := constant(other):
                # Twice the limit leaves room for gaps.
                self._lookbacks[id(one)] = max(timedelta(seconds=2 * limit), self._lookbacks.get(id(one), timedelta()))
        sides = [node.expr, *(operand.expr for operand in node.ops)]
        first, *others = map(self._moving, sides)
        by_the_clock = is_against_time_of_day(node)
        links = [_link(operand.op, sides[index : index + 2], by_the_clock) for index, operand in enumerate(node.ops)]
        if len(links) == 1:
            link, second = links[0], others[0]
            return lambda run: link(first(run), second(run), run)

        def chain(run: Evaluation) -> bool:
            left = first(run)
            for link, right_of in zip(links, others, strict=True):
                right = right_of(run)
                if not link(left, right, run):
                    return False
                left = right
            return True

        return chain

    def _filter(self, node: nodes.Filter) -> Compiled:
        name = node.name
        if name not in sandbox.FILTERS:
            hint = f"; write it as {FUNCTIONS[name].example}" if name in FUNCTIONS else ""
            raise ValueError(f"unknown filter '{name}'{hint or did_you_mean(name, sandbox.FILTERS)}")
        assert node.node
        value_of, rest_of, about = self._moving(node.node), self._arguments(node), subject(node.node)

        def filtered(run: Evaluation) -> Any:
            value = value_of(run)
            arguments, keywords = rest_of(run)

            def apply(plain: Any) -> Any:
                return sandbox.call_filter(name, (plain, *arguments), keywords, about, run)

            if isinstance(value, Estimate):
                return _filter_moving(name, value, keywords.get("precision", next(iter(arguments), 0)), apply, run)
            return apply(value)

        return filtered

    def _test(self, node: nodes.Test) -> Compiled:
        name = node.name
        if name == "unavailable":
            if not isinstance(node.node, nodes.Name) or node.args:
                raise ValueError("`is unavailable` takes the name of a watch, as in `freezer is unavailable`")
            return self._variable(f"is_unavailable:{node.node.name}")
        if name not in sandbox.TESTS:
            raise ValueError(f"unknown test '{name}'; to compare, write == and put text in quotes")
        arguments_of, about = self._arguments(node, node.node), subject(node.node)
        return lambda run: sandbox.call_test(name, *arguments_of(run), about, run)

    def _call(self, call: nodes.Call) -> Compiled:
        if call.dyn_args or call.dyn_kwargs:
            raise ValueError("a function takes only plain arguments, without '*'")
        if isinstance(call.node, nodes.Getattr):
            return self._method(call, call.node)
        name = called(call) or subject(call.node).text
        function = FUNCTIONS.get(name)
        if function is None:
            hint = f"; {HINTS[name]}" if name in HINTS else did_you_mean(name, FUNCTIONS)
            raise ValueError(f"unknown function '{name}'{hint or '; there are ' + ', '.join(FUNCTIONS)}")
        if isinstance(function, Function):
            return self._function(name, function, call)
        if name == "now":
            if call.args or call.kwargs:
                raise ValueError("now() takes nothing")
            return self._variable("now")
        if name in ("age", "label_of", "with_unit"):
            return self._variable(f"{name}:{watch_name(call)}")
        if name == "overdue":
            self.silence_names.add(watch := watch_name(call))
            self.variables.add(f"age:{watch}")
            return partial(overdue, watch)
        lookback = self._lookbacks.get(id(call), self._default_lookback)
        over_time = HistoryCall.read(call, lookback, self._limits.get(id(call)), self.value)
        self.variables.add(f"member_value:{over_time.name}")
        self.history_calls.append(over_time)
        return over_time

    def _function(self, name: str, function: Function, call: nodes.Call) -> Compiled:
        try:
            given = [None] * function.takes_now + [*call.args]
            inspect.signature(function.compute).bind(*given, **{each.key: None for each in call.kwargs})
        except TypeError:
            raise ValueError(f"{name}() does not take these arguments; write it as {function.example}") from None
        arguments_of, about = self._arguments(call), subject(call.args[0] if call.args else call)
        return lambda run: sandbox.call_function(name, *arguments_of(run), about, run)

    def _method(self, call: nodes.Call, method: nodes.Getattr) -> Compiled:
        offered = sorted(frozenset().union(*sandbox.METHODS.values()))
        if method.attr not in offered:
            raise ValueError(f"unknown method '{method.attr}'; there are {', '.join(offered)}")
        if call.kwargs:
            raise ValueError("a method takes only plain arguments, without names")
        owner, arguments_of, about = self.value(method.node), self._arguments(call), subject(method.node)
        return lambda run: sandbox.call_method(method.attr, owner(run), arguments_of(run)[0], about, run)

    def _arguments(
        self, node: nodes.Call | nodes.Filter | nodes.Test, *first: nodes.Expr
    ) -> Callable[[Evaluation], tuple[list[Any], dict[str, Any]]]:
        if node.dyn_args or node.dyn_kwargs:
            raise ValueError("a filter or a test takes only plain arguments, without '*'")
        plain = [self.value(argument) for argument in (*first, *node.args)]
        named = {str(each.key): self.value(each.value) for each in node.kwargs}
        return lambda run: ([each(run) for each in plain], {key: each(run) for key, each in named.items()})


_METHODS: tuple[tuple[Any, Callable[[Compiler, Any], Compiled]], ...] = (
    (nodes.Const, Compiler._literal),
    (nodes.Name, Compiler._name),
    (nodes.List | nodes.Tuple, Compiler._list),
    (nodes.Dict, Compiler._table),
    (nodes.Getattr, Compiler._attribute),
    (nodes.Getitem, Compiler._item),
    (nodes.And | nodes.Or, Compiler._logic),
    (nodes.Not, Compiler._not),
    (nodes.CondExpr, Compiler._choice),
    (nodes.Concat, Compiler._concat),
    (nodes.Neg | nodes.Pos, Compiler._sign),
    (nodes.BinExpr, Compiler._arithmetic),
    (nodes.Compare, Compiler._comparison),
    (nodes.Filter, Compiler._filter),
    (nodes.Test, Compiler._test),
    (nodes.Call, Compiler._call),
)


def _may_move(tree: nodes.Node) -> bool:
    names = (called(node) or "" for node in walk(tree))
    return any(name == "usual" or isinstance(FUNCTIONS.get(name), HistoryFunction) for name in names)


def _link(name: str, sides: Sequence[nodes.Expr], by_the_clock: bool) -> Callable[[Any, Any, Evaluation], bool]:
    """Compiles one operator of a comparison."""
    subjects = [subject(side) for side in sides]
    of_numbers = sandbox.COMPARISONS.get(name)
    wakes = by_the_clock and any(map(is_now, sides))

    def link(left: Any, right: Any, run: Evaluation) -> bool:
        if of_numbers and type(left) in _PLAIN_NUMBERS and type(right) in _PLAIN_NUMBERS:
            return of_numbers(left, right)
        if isinstance(left, Estimate) or isinstance(right, Estimate):
            if of_numbers and isinstance(left, Estimate | int | float) and isinstance(right, Estimate | int | float):
                return estimate.compare(of_numbers, left, right, run)
            left, right = settle(left, run), settle(right, run)
        if wakes and isinstance(left, datetime) and isinstance(right, datetime):
            # A look on the very minute finds `now() > today_at('10:00')` still false.
            ahead = max(left.timestamp(), right.timestamp()) - run.scope.now.timestamp()
            if ahead > 0 or left.timestamp() == right.timestamp():
                run.may_change_in(ahead + JUST_AFTER_SECONDS)
        return sandbox.compare(name, left, right, subjects, run)

    return link


def _filter_moving(name: str, value: Estimate, digits: Any, apply: Callable[[Any], Any], run: Evaluation) -> Any:
    """The everyday filters keep what is known of an estimate."""
    if name == "float":
        return value
    if name == "abs":
        return estimate.absolute(value, run)
    if name == "int":
        return estimate.in_steps(value, 1, apply, run)
    if name == "round" and isinstance(digits, int) and abs(digits) < 10:
        return estimate.in_steps(value, 10**-digits / 2, apply, run)
    if name == "duration" and not run.is_condition:
        return estimate.printed(value, duration)
    return apply(settle(value, run))


def _refuse_test_for_missing(compare: nodes.Compare) -> None:
    """Home Assistant's habit, `x == 'unavailable'`, could never be true here."""
    name, operand = compare.expr, compare.ops[0]
    if isinstance(name, nodes.Name) and name.name not in ("key", "label") and operand.op in ("eq", "in"):
        for item in getattr(operand.expr, "items", [operand.expr]):
            if isinstance(item, nodes.Const) and item.value in ("unavailable", "unknown"):
                cure = f"`{name.name} is undefined`, or `{name.name} is unavailable` to leave out what is only unknown"
                raise ValueError(f"'{item.value}' counts as a missing value; write {cure}")
