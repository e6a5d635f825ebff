"""What an expression and a template have in common: their text, and what they read."""

from collections.abc import Collection, Sequence
from datetime import timedelta

from cron.text import did_you_mean
from heartbeat.expressions.compiler import Compiler
from heartbeat.expressions.evaluation import Variable
from heartbeat.expressions.jinja import nodes
from heartbeat.expressions.syntax import (
    names_tested_for_presence,
)

MAX_SOURCE_LENGTH = 4000


class Parsed:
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
