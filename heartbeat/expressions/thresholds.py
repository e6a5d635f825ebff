"""The numbers that a rule compares its values with."""

from collections.abc import Iterator

from heartbeat.expressions.expression import Expression
from heartbeat.expressions.jinja import nodes, parse_expression
from heartbeat.expressions.syntax import called, comparisons, signed_number, walk

# These give a number on the same scale as the value, which `change` and `age` do not.
_SAME_SCALE_CALLS = ("avg", "lowest", "highest", "before", "float", "int")
_SAME_SCALE_FILTERS = ("float", "int", "round", "default")


def thresholds(expression: Expression) -> Iterator[tuple[str, float]]:
    """Each with the name of its value."""
    source = expression.source
    for node in walk(parse_expression(source[2:-2] if source.startswith("{{") and source.endswith("}}") else source)):
        pairs = [(one, other) for one, _, other in comparisons(node)]
        if isinstance(node, nodes.Call) and called(node) == "time_above" and len(node.args) > 1:
            pairs.append((node.args[0], node.args[1]))
        for one, other in pairs:
            if (name := _name(one)) and (number := signed_number(other)) is not None:
                yield name, number


def _name(node: nodes.Node | None) -> str | None:
    if isinstance(node, nodes.Filter) and node.name in _SAME_SCALE_FILTERS:
        return _name(node.node)
    if isinstance(node, nodes.Call) and called(node) in _SAME_SCALE_CALLS and node.args:
        return _name(node.args[0])
    return node.name if isinstance(node, nodes.Name) else None
