"""What can be read from the tree of an expression without evaluating it."""

import re
from collections.abc import Iterable, Iterator
from datetime import time, timedelta

from heartbeat.expressions.evaluation import Operand
from heartbeat.expressions.functions import SECONDS_IN
from heartbeat.expressions.jinja import nodes
from heartbeat.values.payload import is_number

MAX_DEPTH = 100

_BY_THE_MINUTE = frozenset({"year", "month", "day", "hour", "minute", "weekday", "isoweekday"})
_SECOND, _MINUTE = timedelta(seconds=1), timedelta(minutes=1)
_FIXED_TIME = re.compile(r"(?<![-+*] )now\(\) (?:>=|<) today_at\('([01]\d|2[0-3]):([0-5]\d)'\)(?! [-+*<>=|])")
_WEEKDAY = re.compile(r"now\(\)\.weekday\(\)")
# These give a number on the same scale as the value, which `change` and `age` do not.
_SAME_SCALE_CALLS = ("avg", "lowest", "highest", "before", "float", "int")
_SAME_SCALE_FILTERS = ("float", "int", "round", "default")
_SYMBOLS = {"eq": "==", "ne": "!=", "gt": ">", "gteq": ">=", "lt": "<", "lteq": "<=", "in": "in", "notin": "not in"}
_PRECEDENCE: tuple[tuple[type[nodes.Node], ...], ...] = (
    (nodes.CondExpr,),
    (nodes.Or,),
    (nodes.And,),
    (nodes.Not,),
    (nodes.Compare,),
    (nodes.Add, nodes.Sub),
    (nodes.Concat,),
    (nodes.Mul, nodes.Div, nodes.FloorDiv, nodes.Mod),
    (nodes.Pow,),
    (nodes.Filter, nodes.Test),
    (nodes.Neg, nodes.Pos),
)


def check_depth(tree: nodes.Node) -> None:
    """Refuses a tree so deep that walking it could overflow Python's stack."""
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in node.iter_child_nodes()]
    if level:
        raise ValueError("is nested too deeply")


def walk(tree: nodes.Node) -> Iterator[nodes.Node]:
    yield tree
    yield from tree.find_all(nodes.Node)


def called(node: nodes.Node) -> str | None:
    """Returns the function's name, if it is a call of one."""
    return node.node.name if isinstance(node, nodes.Call) and isinstance(node.node, nodes.Name) else None


def is_now(node: nodes.Node) -> bool:
    return called(node) in ("now", "utcnow") or (isinstance(node, nodes.Name) and node.name == "now")


def comparisons(node: nodes.Node) -> Iterator[tuple[nodes.Expr, str, nodes.Expr]]:
    """Yields each side of a comparison, with the operator and the other side."""
    if isinstance(node, nodes.Compare):
        left = node.expr
        for operand in node.ops:
            yield left, operand.op, operand.expr
            yield operand.expr, operand.op, left
            left = operand.expr


def constant(node: nodes.Node) -> float | None:
    """Reads a number, a product such as 2 * 3600, or hours(2), of up to a few decades in seconds."""
    number = node.value if isinstance(node, nodes.Const) else None
    if isinstance(node, nodes.Mul) and (left := constant(node.left)) and (right := constant(node.right)):
        number = left * right
    if isinstance(node, nodes.Call) and len(node.args) == 1 and (unit := SECONDS_IN.get(called(node) or "")):
        number = (amount := constant(node.args[0])) and amount * unit
    return number if isinstance(number, int | float) and 0 <= number < 1e9 else None


def subject(node: nodes.Expr) -> Operand:
    is_literal = not any(isinstance(each, nodes.Name) for each in walk(node))
    return Operand(source_of(node)[:80], node.name if isinstance(node, nodes.Name) else None, is_literal)


def names_tested_for_presence(tree: nodes.Node) -> frozenset[str]:
    """Returns the names that stand before `is defined`, `is undefined` or `| default`."""
    return frozenset(
        node.node.name
        for node in walk(tree)
        if isinstance(node, nodes.Test | nodes.Filter)
        and node.name in ("defined", "undefined", "default", "d")
        and isinstance(node.node, nodes.Name)
    )


def names_judged(tree: nodes.Node) -> frozenset[str]:
    """Returns the names of which more is asked than whether they are there, or how old."""
    skipped = {id(each) for node in walk(tree) if called(node) in ("age", "overdue") for each in walk(node)}
    tests = (
        node
        for node in walk(tree)
        if isinstance(node, nodes.Test) and node.name in ("defined", "undefined", "unavailable")
    )
    skipped.update(id(node.node) for node in tests)
    return frozenset(node.name for node in walk(tree) if isinstance(node, nodes.Name) and id(node) not in skipped)


def fields_named(tree: nodes.Node) -> frozenset[str]:
    """Returns what may be the name of a field: each attribute, and each text."""
    words = (getattr(node, "attr", None) or getattr(node, "value", None) for node in walk(tree))
    return frozenset(word for word in words if isinstance(word, str))


def limits_of(parts: Iterable[nodes.Node], tree: nodes.Node) -> frozenset[float] | None:
    """Returns the numbers that these parts of the tree are compared with, or None if anything else is done with one."""
    uses = set(map(id, parts))
    pairs = [(one, other) for node in walk(tree) for one, _, other in comparisons(node) if id(one) in uses]
    numbers = [signed_number(other) for _, other in pairs]
    if None in numbers or uses != {id(one) for one, _ in pairs}:
        return None
    return frozenset(number for number in numbers if number is not None)


def signed_number(node: nodes.Node) -> float | None:
    if isinstance(node, nodes.Neg):
        return (number := signed_number(node.node)) and -number
    return node.value if isinstance(node, nodes.Const) and is_number(node.value) and abs(node.value) < 1e300 else None


def thresholds(tree: nodes.Node) -> Iterator[tuple[str, float]]:
    """Yields the numbers that values are compared with, each with the name of its value."""
    for node in walk(tree):
        pairs = [(one, other) for one, _, other in comparisons(node)]
        if isinstance(node, nodes.Call) and called(node) == "time_above" and len(node.args) > 1:
            pairs.append((node.args[0], node.args[1]))
        for one, other in pairs:
            if (name := _scaled_name(one)) and (number := signed_number(other)) is not None:
                yield name, number


def _scaled_name(node: nodes.Node | None) -> str | None:
    if isinstance(node, nodes.Filter) and node.name in _SAME_SCALE_FILTERS:
        return _scaled_name(node.node)
    if isinstance(node, nodes.Call) and called(node) in _SAME_SCALE_CALLS and node.args:
        return _scaled_name(node.args[0])
    return node.name if isinstance(node, nodes.Name) else None


def time_dependence(tree: nodes.Node) -> tuple[frozenset[float], timedelta | None]:
    """Returns the ages at which the answer may change, and how often it must be looked at apart from those.

    Knowing this, `age(x) > 7200` costs one timer, and `now.hour > 22` one look a minute.
    """
    limits: set[float] = set()
    ticks: list[timedelta] = []

    def visit(node: nodes.Node) -> None:
        rest = list(node.iter_child_nodes())
        for one, _, other in comparisons(node):
            if called(one) == "age" and len(rest) == 2 and (limit := constant(other)) is not None:
                limits.add(limit)
                return
        if isinstance(node, nodes.Compare) and is_against_time_of_day(node):
            ticks.append(_MINUTE)
            rest = [side for side, _, _ in comparisons(node) if not is_now(side)]
        if isinstance(node, nodes.Getattr) and node.attr in _BY_THE_MINUTE and is_now(node.node):
            ticks.append(_MINUTE)
        elif is_now(node) or called(node) == "age":
            ticks.append(_SECOND)
        else:
            ticks.extend([_MINUTE] if _is_today_at(node) else [])
            for child in dict(zip(map(id, rest), rest, strict=True)).values():
                visit(child)

    visit(tree)
    return frozenset(limits), min(ticks, default=None)


def turning_times(tree: nodes.Node) -> frozenset[time] | None:
    """Returns the only times of day at which the clock can change the answer, or None if they are not known."""
    source = source_of(tree)
    times = {time(int(hour), int(minute)) for hour, minute in _FIXED_TIME.findall(source)}
    rest = _FIXED_TIME.sub("", _WEEKDAY.sub("", source))
    return None if re.search(r"now|today_at|\bage\b", rest) else frozenset({time(), *times})


def is_against_time_of_day(compare: nodes.Compare) -> bool:
    """Tells whether it is like `now() > today_at('10:00')`."""
    others = [other for one, _, other in comparisons(compare) if is_now(one)]
    return bool(others) and all(any(map(_is_today_at, walk(other))) for other in others)


def _is_today_at(node: nodes.Node) -> bool:
    return called(node) == "today_at" or (isinstance(node, nodes.Filter) and node.name == "today_at")


def source_of(node: nodes.Node | None, within: int = 0) -> str:
    """Writes a node as text, with the brackets that it needs. Jinja keeps no columns to cut it from the source."""
    if node is None:
        return ""
    rank = next((rank for rank, kinds in enumerate(_PRECEDENCE) if isinstance(node, kinds)), len(_PRECEDENCE))
    text = _operation_source(node, rank) if rank < len(_PRECEDENCE) else _operand_source(node, rank)
    return f"({text})" if rank < within else text


def _operation_source(node: nodes.Node, rank: int) -> str:
    match node:
        case nodes.BinExpr():
            return f"{source_of(node.left, rank)} {node.operator} {source_of(node.right, rank + 1)}"
        case nodes.Not(node=nodes.Test() as test):
            return f"{source_of(test.node, len(_PRECEDENCE) - 2)} is not {test.name}{_arguments_source(test)}"
        case nodes.UnaryExpr():
            return f"{'not ' if isinstance(node, nodes.Not) else node.operator}{source_of(node.node, rank)}"
        case nodes.Compare():
            others = (f"{_SYMBOLS[each.op]} {source_of(each.expr, rank + 1)}" for each in node.ops)
            return " ".join([source_of(node.expr, rank + 1), *others])
        case nodes.Concat():
            return " ~ ".join(source_of(part, rank + 1) for part in node.nodes)
        case nodes.Filter() | nodes.Test():
            joint = "|" if isinstance(node, nodes.Filter) else "is"
            return f"{source_of(node.node, rank)} {joint} {node.name}{_arguments_source(node)}"
    assert isinstance(node, nodes.CondExpr)
    otherwise = f" else {source_of(node.expr2)}" if node.expr2 else ""
    return f"{source_of(node.expr1, 1)} if {source_of(node.test, 1)}{otherwise}"


def _operand_source(node: nodes.Node, rank: int) -> str:
    match node:
        case nodes.Name():
            return node.name
        case nodes.Const():
            return repr(node.value) if isinstance(node.value, str) else str(node.value).lower()
        case nodes.Getattr():
            return f"{source_of(node.node, rank)}.{node.attr}"
        case nodes.Getitem():
            return f"{source_of(node.node, rank)}[{source_of(node.arg)}]"
        case nodes.Slice():
            return ":".join(map(source_of, (node.start, node.stop, node.step))).removesuffix(":")
        case nodes.Call():
            return f"{source_of(node.node, rank)}{_arguments_source(node) or '()'}"
        case nodes.Dict():
            return "{" + ", ".join(f"{source_of(pair.key)}: {source_of(pair.value)}" for pair in node.items) + "}"
    assert isinstance(node, nodes.List | nodes.Tuple)
    items = ", ".join(map(source_of, node.items))
    return f"[{items}]" if isinstance(node, nodes.List) else f"({items}{',' if len(node.items) == 1 else ''})"


def _arguments_source(node: nodes.Call | nodes.Filter | nodes.Test) -> str:
    arguments = [*map(source_of, node.args), *(f"{each.key}={source_of(each.value)}" for each in node.kwargs)]
    return f"({', '.join(arguments)})" if arguments else ""
