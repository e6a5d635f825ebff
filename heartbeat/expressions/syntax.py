"""Reads Jinja source into a tree that holds only what the sandbox can count, and notes what it depends on."""

from collections.abc import Iterable
from datetime import timedelta
from difflib import get_close_matches

from jinja2 import nodes
from jinja2.visitor import NodeTransformer

from heartbeat.expressions.sandbox import METHODS, environment
from heartbeat.values.payload import typed

AGE_PREFIX = "_age_of_"

_STATEMENTS = (nodes.Output, nodes.If, nodes.For, nodes.Assign)
_BY_THE_MINUTE = frozenset({"year", "month", "day", "hour", "minute", "weekday", "isoweekday"})
_SECOND, _MINUTE = timedelta(seconds=1), timedelta(minutes=1)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    close = get_close_matches(word[:100], list(known), n=1)
    return f"; did you mean '{close[0]}'?" if close else ""


def _filter(name: str, node: nodes.Node, *arguments: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, name, list(arguments), [], None, None, lineno=node.lineno)


class Rewriter(NodeTransformer):
    """Raises ValueError for what is not offered. `age(x)` becomes a name of its own, and `now()` becomes `now`."""

    def generic_visit(self, node: nodes.Node, *_: object, **__: object) -> nodes.Node:
        if isinstance(node, nodes.Stmt) and not isinstance(node, _STATEMENTS):
            raise ValueError("of Jinja's tags, only if, for and set are offered")
        return super().generic_visit(node)

    def visit_Call(self, call: nodes.Call) -> nodes.Node:
        if call.kwargs or call.dyn_args or call.dyn_kwargs:
            raise ValueError("a function takes only plain arguments, without names or '*'")
        function, arguments = call.node, [self.visit(argument) for argument in call.args]
        if isinstance(function, nodes.Getattr):
            offered = sorted(frozenset().union(*METHODS.values()))
            if function.attr not in offered:
                raise ValueError(f"unknown method '{function.attr}'; there are {', '.join(offered)}")
            return _filter("_method", self.visit(function.node), nodes.Const(function.attr), *arguments)
        match getattr(function, "name", None), arguments:
            case "now", []:
                return function
            case "age", [nodes.Name(name=name) | nodes.Const(value=str(name))] if name.isidentifier():
                return nodes.Name(AGE_PREFIX + name, "load", lineno=call.lineno)
            case "age", _:
                raise ValueError("age() takes the name of one watch, as in age(temp)")
            case "range", [first, *others]:
                return _filter("_range", first, *others)
            case name, _:
                raise ValueError(
                    f"unknown function '{name}'; there are now(), age(name) and range(). Values come from `watch`"
                )

    def visit_Filter(self, node: nodes.Filter) -> nodes.Node:
        offered = [name for name in environment.filters if not name.startswith("_")]
        if node.name not in offered:
            raise ValueError(f"unknown filter '{node.name}'{did_you_mean(node.name, offered)}")
        return self.generic_visit(node)

    def visit_Test(self, node: nodes.Test) -> nodes.Node:
        if node.name not in environment.tests:
            raise ValueError(f"unknown test '{node.name}'; to compare, write == and put text in quotes")
        return self.generic_visit(node)

    def visit_For(self, loop: nodes.For) -> nodes.Node:
        if loop.recursive:
            raise ValueError("a loop cannot be recursive")
        size = sum(1 for _ in loop.find_all(nodes.Node))
        self.generic_visit(loop)
        loop.iter = _filter("_looped", loop.iter, nodes.Const(size))
        return loop

    def visit_Output(self, output: nodes.Output) -> nodes.Node:
        output.nodes = [self._weighed(part) for part in output.nodes]
        return output

    def visit_Concat(self, concat: nodes.Concat) -> nodes.Node:
        concat.nodes = [self._weighed(part) for part in concat.nodes]
        return concat

    def visit_Compare(self, compare: nodes.Compare) -> nodes.Node:
        _refuse_test_for_missing(compare)
        compare.expr = self._compared(compare.expr)
        for operand in compare.ops:
            operand.expr = self._compared(operand.expr)
        return compare

    def visit_Pair(self, pair: nodes.Pair) -> nodes.Node:
        pair.key, pair.value = self._weighed(pair.key), self.visit(pair.value)
        return pair

    def visit_Getitem(self, node: nodes.Getitem) -> nodes.Node:
        self.generic_visit(node)
        return _filter("_weighed", node) if isinstance(node.arg, nodes.Slice) else node

    def _compared(self, node: nodes.Expr) -> nodes.Expr:
        if isinstance(node, nodes.List | nodes.Tuple):
            node.items = [self._compared(item) for item in node.items]
            return _filter("_weighed", node)
        if isinstance(node, nodes.Const) and isinstance(node.value, str) and type(typed(node.value)) is not str:
            return _filter("_quoted", node)
        return self._weighed(node)

    def _weighed(self, node: nodes.Expr) -> nodes.Expr:
        return node if isinstance(node, nodes.Const | nodes.TemplateData) else _filter("_weighed", self.visit(node))


def _refuse_test_for_missing(compare: nodes.Compare) -> None:
    """Home Assistant's habit, `x == 'unavailable'`, could never be true here."""
    subject, operand = compare.expr, compare.ops[0]
    if isinstance(subject, nodes.Name) and subject.name not in ("key", "label") and operand.op in ("eq", "in"):
        for item in getattr(operand.expr, "items", [operand.expr]):
            if isinstance(item, nodes.Const) and item.value in ("unavailable", "unknown"):
                raise ValueError(f"'{item.value}' counts as a missing value; write `{subject.name} is undefined`")


def free_names(tree: nodes.Node) -> frozenset[str]:
    names = list(tree.find_all(nodes.Name))
    bound = {name.name for name in names if name.ctx != "load"} | ({"loop"} if tree.find(nodes.For) else set())
    return frozenset(name.name for name in names) - bound


def names_tested_for_presence(tree: nodes.Node) -> frozenset[str]:
    """Those that stand before `is defined`, `is undefined` or `| default`."""
    return frozenset(
        node.node.name
        for node in (tree, *tree.find_all((nodes.Test, nodes.Filter)))
        if isinstance(node, nodes.Test | nodes.Filter)
        and node.name in ("defined", "undefined", "default", "d")
        and isinstance(node.node, nodes.Name)
    )


def time_dependence(tree: nodes.Node) -> tuple[frozenset[float], timedelta | None]:
    """The ages at which the answer may change, and how often it must be looked at apart from those.

    Knowing this, `age(x) > 7200` costs one timer, and `now.hour > 22` one look a minute.
    """
    limits: set[float] = set()
    ticks: list[timedelta] = []

    def walk(node: nodes.Node) -> None:
        if isinstance(node, nodes.Compare) and len(node.ops) == 1:
            for one, other in ((node.expr, node.ops[0].expr), (node.ops[0].expr, node.expr)):
                if _is_call(one, "age") and (limit := _constant(other)) is not None:
                    limits.add(limit)
                    return
        if isinstance(node, nodes.Getattr) and node.attr in _BY_THE_MINUTE and _is_now(node.node):
            ticks.append(_MINUTE)
        elif _is_now(node) or _is_call(node, "age"):
            ticks.append(_SECOND)
        else:
            for child in node.iter_child_nodes():
                walk(child)

    walk(tree)
    return frozenset(limits), min(ticks, default=None)


def _is_call(node: nodes.Node, name: str) -> bool:
    return isinstance(node, nodes.Call) and isinstance(node.node, nodes.Name) and node.node.name == name


def _is_now(node: nodes.Node) -> bool:
    return _is_call(node, "now") or (isinstance(node, nodes.Name) and node.name == "now")


def _constant(node: nodes.Node) -> float | None:
    """A number, or a product such as 2 * 3600, of up to a few decades in seconds."""
    number = node.value if isinstance(node, nodes.Const) else None
    if isinstance(node, nodes.Mul) and (left := _constant(node.left)) and (right := _constant(node.right)):
        number = left * right
    return number if isinstance(number, int | float) and 0 <= number < 1e9 else None
