"""Conditions and message templates over watched values."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from jinja2 import TemplateSyntaxError, UndefinedError, nodes
from jinja2.parser import Parser

from heartbeat.expressions.errors import ExpressionError
from heartbeat.expressions.sandbox import Missing, environment, steps
from heartbeat.expressions.scope import Scope
from heartbeat.expressions.steps import StepCounter, TooMuchWork
from heartbeat.expressions.syntax import (
    AGE_PREFIX,
    Rewriter,
    did_you_mean,
    free_names,
    names_tested_for_presence,
    time_dependence,
)
from heartbeat.values.sample import Gap

__all__ = ["Expression", "ExpressionError", "Template", "Truth"]

MAX_SOURCE_LENGTH = 4000
MAX_OUTPUT_LENGTH = 16_000


class Truth(NamedTuple):
    """True, false, or None with a cause."""

    holds: bool | None
    cause: str = ""
    blind: bool = False
    """The cause is that the bridge cannot see a source."""


class _Source:
    def __init__(self, source: str) -> None:
        if len(source) > MAX_SOURCE_LENGTH:
            raise ValueError(f"is longer than {MAX_SOURCE_LENGTH:,} characters")
        self.source = source.strip()
        self._variables: frozenset[str] = frozenset()
        self._tested_for_presence: frozenset[str] = frozenset()

    def __str__(self) -> str:
        return self.source

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.source!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and other.source == self.source

    def __hash__(self) -> int:
        return hash(self.source)

    @property
    def names(self) -> frozenset[str]:
        return frozenset(name.removeprefix(AGE_PREFIX) for name in self._variables)

    def reads(self, name: str) -> bool:
        """Whether it uses the value, and not only its age."""
        return name in self._variables

    @property
    def uses_age(self) -> bool:
        return any(name.startswith(AGE_PREFIX) for name in self._variables)

    def tests_presence(self, name: str) -> bool:
        """Whether it tests the name with `defined`, `undefined` or `default`."""
        return name in self._tested_for_presence

    def check_names(self, known: Collection[str]) -> None:
        for name in sorted(self.names - {*known, "now"}):
            hint = did_you_mean(name, known) or f"; the names here are {', '.join([*known, 'now'])}. Text needs quotes"
            raise ValueError(f"unknown name '{name}'{hint}")


class Expression(_Source):
    """A condition in three-valued logic: one true side of an `or` is enough, though the other is missing."""

    def __init__(self, source: str) -> None:
        super().__init__(source)
        text = self.source
        if text.startswith("{{") and text.endswith("}}"):
            text = text[2:-2]
        with _explained():
            parser = Parser(environment, text, state="variable")
            tree = parser.parse_expression()
            if not parser.stream.eos:
                extra = str(parser.stream.current)
                hint = "; compare with ==" if extra == "=" else ""
                raise ValueError(f"is not a valid expression: unexpected '{extra}'{hint}")
            self.age_limits, self.tick = time_dependence(tree)
            self._tested_for_presence = names_tested_for_presence(tree)
            self._root = _Term(tree)
        self._variables = self._root.variables

    def test(self, scope: Scope) -> Truth:
        """Never false while a value that it names is missing."""
        context, gaps = _context(self._variables, scope)
        steps.set(scope.steps)
        truth = self._root.test(context, gaps)
        if truth.holds:
            return truth
        if gaps:
            return Truth(None, *min(gaps.values(), key=lambda gap: gap.blind))
        return truth if truth.holds is False else Truth(None, f"`{self.source[:200]}` failed: {truth.cause}")


class _Term:
    def __init__(self, tree: nodes.Expr) -> None:
        self._decisive = isinstance(tree, nodes.Or)
        self._sides = [_Term(tree.left), _Term(tree.right)] if isinstance(tree, nodes.And | nodes.Or) else []
        self.variables: frozenset[str] = frozenset().union(*(side.variables for side in self._sides))
        if not self._sides:
            answer = nodes.CondExpr(Rewriter().visit(tree), nodes.Const("true"), nodes.Const(""))
            template = nodes.Template([nodes.Output([answer])]).set_lineno(1)
            self.variables = free_names(template)
            self._template = _compile(template)

    def test(self, context: dict[str, Any], gaps: dict[str, Gap]) -> Truth:
        if self._sides:
            truths = [side.test(context, gaps) for side in self._sides]
            if any(truth.holds is self._decisive for truth in truths):
                return Truth(self._decisive)
            return next((truth for truth in truths if truth.holds is None), truths[0])
        if gaps and any(
            gaps[name].blind and isinstance(context[name], Missing) for name in self.variables & gaps.keys()
        ):
            return Truth(None)  # `x is undefined` would be true of the bridge, and not of the device
        try:
            return Truth(_render(self._template, context) == "true")
        except ExpressionError as error:
            return Truth(None, str(error))


class Template(_Source):
    def __init__(self, source: str) -> None:
        super().__init__(source)
        with _explained():
            tree = environment.parse(self.source)
            self._tested_for_presence = names_tested_for_presence(tree)
            tree = Rewriter().visit(tree)
            self._variables = free_names(tree)
            self._template = _compile(tree)

    def render(self, scope: Scope) -> str:
        """A missing value reads `unknown`. Calculating with one is an ExpressionError, like any other fault."""
        context, _ = _context(self._variables, scope)
        steps.set(scope.steps)
        return _render(self._template, context).strip()


def _compile(tree: Any) -> Any:
    steps.set(StepCounter(limit=0))  # Jinja tries to work out constants while it compiles, and gives up on any fault
    return environment.from_string(tree.set_environment(environment))


def _render(template: Any, context: dict[str, Any]) -> str:
    try:
        steps.get().spend(1)
        # `render` would rebuild the traceback of each fault, which costs a hundred times the evaluation.
        text = "".join(template.root_render_func(template.new_context(context, shared=True)))
    except (UndefinedError, TooMuchWork) as error:
        raise ExpressionError(str(error)) from None
    except Exception as error:  # any operator or filter can meet a value of the wrong type
        raise ExpressionError(f"{type(error).__name__}: {str(error)[:200]}") from None
    if len(text) > MAX_OUTPUT_LENGTH:
        raise ExpressionError(f"it makes more than {MAX_OUTPUT_LENGTH:,} characters")
    return text.encode(errors="replace").decode()


def _context(variables: frozenset[str], scope: Scope) -> tuple[dict[str, Any], dict[str, Gap]]:
    context: dict[str, Any] = {}
    gaps = {}
    for variable in sorted(variables):
        name = variable.removeprefix(AGE_PREFIX)
        value, gap = scope.value(name) if name == variable else scope.age(name)
        context[variable] = Missing(gap and gap.cause) if value is None else value
        if gap:
            gaps[variable] = gap
    return context, gaps


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except TemplateSyntaxError as error:
        hint = "; retype the curly quotes as straight ones" if re.search("char '[“”„‘’]", error.message or "") else ""
        raise ValueError(f"is not valid Jinja: {error.message}{hint}") from None
    except (RecursionError, SyntaxError, MemoryError):
        raise ValueError("is nested too deeply") from None
