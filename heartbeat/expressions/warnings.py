"""Rules that load, but can never be true, or always are."""

from collections.abc import Iterator
from typing import Any

from heartbeat.expressions.evaluation import Evaluation, number_instead_of
from heartbeat.expressions.functions import FUNCTIONS, HistoryFunction
from heartbeat.expressions.jinja import nodes
from heartbeat.expressions.kinds import literal
from heartbeat.expressions.syntax import called, comparisons, is_now, source_of, subject, walk
from heartbeat.values.payload import Switch, is_number, typed

_TWO_STATE_WORDS = frozenset(
    "open opened closed shut wet dry online offline home not_home away locked unlocked detected clear yes no".split()  # noqa: SIM905
)


def from_source(tree: nodes.Expr) -> Iterator[str]:
    for node in walk(tree):
        for one, operator, other in comparisons(node):
            if operator not in ("in", "notin") and (cure := _cure(one, other)):
                yield f"`{source_of(node)}` can never be judged, as {cure}"
        match node:
            case nodes.Or(left=nodes.Compare() as left, right=nodes.Const() as right) if right.value:
                options = f"{source_of(left.ops[0].expr)}, {source_of(right)}"
                yield f"`{source_of(node)}` is always true; write `{source_of(left.expr)} in [{options}]`"


def _cure(one: nodes.Expr, other: nodes.Expr) -> str | None:
    given = other.value if isinstance(other, nodes.Const) else None
    is_text = isinstance(given, str) and type(literal(given)) is str and not is_number(typed(given))
    if is_now(one) and (is_text or is_number(given)):
        at = given if is_text and ":" in str(given)[:3] else "10:00"
        return f"{source_of(one)} is a date with a time; compare it with today_at('{at}')"
    if isinstance(one, nodes.Getattr) and is_now(one.node) and is_text:
        return f"{source_of(one)} is a number; compare it with a number, or now() with today_at('10:00')"
    name = called(one) or ""
    gives_number = name in ("age", "usual") or (isinstance(FUNCTIONS.get(name), HistoryFunction) and name != "before")
    if gives_number and is_text:
        return f"{source_of(one)} is a number; {number_instead_of(given)}"
    if gives_number and called(other) == "timedelta":
        return f"{source_of(one)} is a number of seconds; compare it with minutes(), hours() or days()"
    return None


def taken_as_truth(tree: nodes.Expr) -> Iterator[nodes.Expr]:
    """The values that stand alone as a condition."""
    if isinstance(tree, nodes.And | nodes.Or | nodes.Not):
        for child in tree.iter_child_nodes():
            assert isinstance(child, nodes.Expr)
            yield from taken_as_truth(child)
    elif isinstance(tree, nodes.Name | nodes.Getattr | nodes.Getitem):
        yield tree


def for_bare_value(node: nodes.Expr, value: Any, evaluation: Evaluation) -> Iterator[str]:
    about = subject(node)
    if isinstance(value, dict) and value:
        cure = evaluation.cure(about, value, True)
        yield f"{evaluation.seen(about, value)}, and any mapping with something in it counts as true; {cure}"
    elif isinstance(value, str) and value and not isinstance(value, Switch):
        cure = f"compare it, as in `{about.text} == {value[:40]!r}`"
        yield f"{evaluation.seen(about, value)}, and any text but an empty one counts as true; {cure}"


def compared_with_words(tree: nodes.Expr) -> Iterator[tuple[nodes.Expr, list[str]]]:
    """The values that are tested for being some text, and those texts."""
    for node in walk(tree):
        for one, operator, other in comparisons(node):
            items = getattr(other, "items", []) if operator in ("in", "notin") else [other]
            words = [item.value for item in items if isinstance(item, nodes.Const) and type(literal(item.value)) is str]
            if words and operator in ("eq", "ne", "in", "notin"):
                yield one, words
        if isinstance(node, nodes.Call) and called(node) in ("time_in", "times", "since"):
            name, state = node.args[:2]
            if isinstance(name, nodes.Name) and isinstance(state, nodes.Const) and isinstance(state.value, str):
                yield name, [state.value]


def for_words(node: nodes.Expr, value: Any, words: list[str], evaluation: Evaluation) -> Iterator[str]:
    switches = [isinstance(typed(word), Switch) for word in words]
    if isinstance(value, Switch) and not any(switches):
        # A thermostat that is off now may well be 'heat' later.
        suspect = str(value) != "off" or any(word.lower() in _TWO_STATE_WORDS for word in words)
        cure = "compare it with 'on' or 'off'" if value.lower() in ("on", "off") else "compare it with true or false"
    else:
        suspect = isinstance(value, str) and value.lower() in _TWO_STATE_WORDS and all(switches)
        cure = f"compare it with words such as {str(value)[:40]!r}"
    if suspect:
        yield f"{evaluation.seen(subject(node), value)}, so it may never be {words[0]!r}; {cure}"
