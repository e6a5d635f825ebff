"""All that is taken from Jinja: its parser, its tree, and its filters and tests.

No other file imports Jinja. `Parser`, `call_filter` and `_fail_with_undefined_error` are not promised to stay as they
are, which is why pyproject.toml caps its version.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from jinja2 import Environment, StrictUndefined, TemplateSyntaxError, Undefined, UndefinedError, nodes
from jinja2.exceptions import FilterArgumentError
from jinja2.parser import Parser

from heartbeat.expressions.errors import MissingValue

__all__ = ["Undefined", "UndefinedError", "nodes"]


class Missing(StrictUndefined):
    """Fails in any calculation, and reads `unknown` in a text."""

    __slots__ = ()

    def __str__(self) -> str:  # type: ignore[override]  # StrictUndefined's never returns
        return "unknown"


def require(*values: Any) -> None:
    """Raises MissingValue for the first of these that is missing."""
    for value in values:
        if isinstance(value, Undefined):
            try:
                value._fail_with_undefined_error()
            except UndefinedError as error:
                raise MissingValue(str(error)) from None


def item(owner: Any, key: Any) -> Any:
    """Looks up a key or a position, and never an attribute of Python's."""
    require(owner)
    try:
        found = owner[key]
    except (LookupError, TypeError):
        found = None
    return Missing(f"there is no value for '{str(key)[:80]}'") if found is None else found


class _Environment(Environment):
    def getitem(self, obj: Any, argument: Any) -> Any:
        """Filters such as `sort` look up their `attribute` with this."""
        return item(obj, argument)


_environment = _Environment(undefined=Missing)
TESTS: Mapping[str, Any] = {name: test for name, test in _environment.tests.items() if name not in ("filter", "test")}


def call_filter(name: str, value: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    try:
        return _environment.call_filter(name, value, arguments, keywords)
    except FilterArgumentError as error:
        raise ValueError(name) from error


def parse_expression(source: str) -> nodes.Expr:
    with _syntax_errors_explained():
        parser = Parser(_environment, source, state="variable")
        tree = parser.parse_expression()
        if not parser.stream.eos:
            extra = str(parser.stream.current)
            hint = "; compare with ==" if extra == "=" else ""
            raise ValueError(f"is not a valid expression: unexpected '{extra}'{hint}")
        return tree


def parse_template(source: str) -> nodes.Template:
    with _syntax_errors_explained():
        return _environment.parse(source)


@contextmanager
def _syntax_errors_explained() -> Iterator[None]:
    try:
        yield
    except TemplateSyntaxError as error:
        hint = "; retype the curly quotes as straight ones" if re.search("char '[“”„‘’]", error.message or "") else ""
        raise ValueError(f"is not valid Jinja: {error.message}{hint}") from None
    except (RecursionError, SyntaxError, MemoryError):
        raise ValueError("is nested too deeply") from None
