"""What one evaluation of an expression or a template reads, and what it notes on its way."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from cron.duration import parse_duration
from heartbeat.expressions.errors import ExpressionError, MissingValue, TooMuchWork, WrongKind
from heartbeat.expressions.jinja import Missing, UndefinedError
from heartbeat.expressions.kinds import NONE_TEXT, describe, equal
from heartbeat.expressions.scope import Scope
from heartbeat.values.watch import Gap

JUST_AFTER_SECONDS = 0.002

Compiled = Callable[["Evaluation"], Any]


class Operand(NamedTuple):
    """The part of the source that gave a value, for a message about that value."""

    text: str
    name: str | None = None
    """Set if it is a bare name."""
    is_literal: bool = False


class Variable(NamedTuple):
    """What a source reads of a name: `temp` is its value, and `age:temp` is what `Scope.age` gives for it."""

    method: str
    name: str
    text: str

    @classmethod
    def parse(cls, text: str) -> "Variable":
        method, _, name = text.rpartition(":")
        return cls(method or "value", name, text)


class Evaluation:
    __slots__ = ("doubt", "is_condition", "lasts", "names", "scope", "steps")

    def __init__(self, scope: Scope, is_condition: bool) -> None:
        self.scope = scope
        self.steps = scope.steps
        self.is_condition = is_condition
        self.names: dict[str, Any] = {}
        """By the text of each Variable."""
        self.doubt: ExpressionError | None = None
        """Why something was left out. A true answer stands in spite of it, and a false one does not."""
        self.lasts = math.inf
        """For how many seconds time alone cannot change the answer."""

    def read(self, variables: Iterable[Variable]) -> dict[str, Gap]:
        """Fills `names` from the scope. Returns what is wrong with each that is missing, wholly or in part."""
        gaps = {}
        for method, name, text in variables:
            value, gap = getattr(self.scope, method)(name)
            self.names[text] = Missing(gap and gap.cause) if value is None else value
            if gap:
                gaps[text] = gap
        return gaps

    def run(self, compiled: Compiled) -> Any:
        try:
            self.steps.spend(1)
            return compiled(self)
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

    def may_change_in(self, seconds: float) -> None:
        if seconds < self.lasts:
            self.lasts = seconds

    def wrong_kind(self, subject: Operand, value: Any, other: Any) -> WrongKind:
        fault = f"which cannot be compared with {describe(other)}"
        return WrongKind(f"{self.seen(subject, value)}, {fault}; {self.cure(subject, value, other)}")

    def no_number(self, subject: Operand, value: Any) -> WrongKind:
        return WrongKind(f"{self.seen(subject, value)}, which is no number; {self.cure(subject, value, 0)}")

    def seen(self, subject: Operand, value: Any) -> str:
        scope = self.scope
        is_member = subject.name == "value" and scope.key
        return f"{f'{scope.for_each} ({scope.key})' if is_member else subject.text} is {describe(value)}"

    def cure(self, subject: Operand, value: Any, other: Any) -> str:
        if isinstance(value, dict):
            return self._pick(subject, _likely_key(value, subject, other))
        if isinstance(value, list | tuple):
            return f"{self._pick(subject, '0')}, or look into the list with `in`"
        if isinstance(value, bool):
            return "compare it with true or false"
        if isinstance(value, str):
            if value in ("", NONE_TEXT):
                return f"if that is normal, begin the rule with `{subject.text} != '{value.lower()}' and`"
            return "compare it with text in quotes, or watch a `field` that holds what you mean"
        if isinstance(value, int | float):
            return number_instead_of(other)
        return "compare a time with a time, such as today_at('10:00'), and a duration with timedelta(hours=2)"

    def _pick(self, subject: Operand, key: str) -> str:
        scope = self.scope
        is_member = subject.name == "value" and scope.key
        watch = scope.watches.get((scope.for_each if is_member else subject.name) or "")
        if watch is None:
            return f"pick one part, as in `{subject.text}.{key}`"
        if watch.is_wildcard and not is_member:
            return f"add `for_each: {subject.name}`, and write `value` for it"
        return f"give its watch `field: {watch.field}.{key}`" if watch.field else f"add `field: {key}` to its watch"


def number_instead_of(other: Any) -> str:
    """Returns the cure for comparing a number with something else."""
    try:
        seconds = parse_duration(other).total_seconds() if isinstance(other, str) else 0
    except ValueError:
        seconds = 0
    for function, unit in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds and seconds % unit == 0:
            return f"write {function}({seconds / unit:g}), without quotes"
    return f"write {seconds:g}, without quotes" if seconds else "compare it with a number"


def _likely_key(mapping: dict[Any, Any], subject: Operand, other: Any) -> str:
    fitting = [key for key, value in mapping.items() if value is not None and equal(value, other) is not None]
    usual = [key for key in (subject.text, "state", "value") if key in (fitting or mapping)]
    return str(next(iter(usual or fitting or mapping), "state"))[:40]
