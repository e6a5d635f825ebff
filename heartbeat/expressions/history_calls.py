"""Calls of the functions over time: what their arguments must be, and how they get their series."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from cron.duration import parse_duration
from cron.language import N_, _
from cron.wording import worded_duration
from heartbeat.expressions import history
from heartbeat.expressions.errors import ExpressionError, TooLittleHistory
from heartbeat.expressions.estimate import Estimate
from heartbeat.expressions.evaluation import JUST_AFTER_SECONDS, Evaluation, Operand
from heartbeat.expressions.functions import FUNCTIONS, HistoryFunction
from heartbeat.expressions.history import MIN_USUAL_DAYS, TODAY, USUAL_DAYS, Span
from heartbeat.expressions.jinja import Missing, Undefined, nodes, require
from heartbeat.expressions.kinds import describe, equal
from heartbeat.expressions.scope import Scope
from heartbeat.expressions.syntax import called, source_of
from heartbeat.values.payload import is_number
from heartbeat.values.series import BRIEF_ZERO_SECONDS, Series
from heartbeat.values.silences import FIRST_DEADLINE_SECONDS

_BARE_NAME = HistoryFunction("usual(power)", history.number, (), needs_number=True)


@dataclass(frozen=True, slots=True)
class HistoryCall:
    function: HistoryFunction
    name: str
    argument: Callable[[Evaluation], Any] | None
    span: Span
    is_usual: bool
    source: str
    limits: frozenset[float] | None
    """The numbers that it is compared with, if nothing else is done with it."""

    @classmethod
    def read(
        cls,
        call: nodes.Call,
        lookback: timedelta,
        limits: frozenset[float] | None,
        compile_value: Callable[[nodes.Expr], Callable[[Evaluation], Any]],
    ) -> "HistoryCall":
        """Reads a call, or raises ValueError if it could never work. `lookback` is for a function without a span."""
        is_usual, inner = called(call) == "usual", call
        if is_usual and len(call.args) == 1 and not call.kwargs and isinstance(call.args[0], nodes.Call):
            inner = call.args[0]
        function = _BARE_NAME if is_usual and inner is call else FUNCTIONS.get(called(inner) or "")
        if not isinstance(function, HistoryFunction):
            raise ValueError(f"usual() takes a name or a function over time, as in {FUNCTIONS['usual'].example}")
        name = watch_name(inner, 1 + len(function.parameters))
        given = dict(zip(function.parameters, inner.args[1:], strict=True))
        if "span" in given:
            span = _span(given.pop("span"), function)
        else:
            span = Span(timedelta() if function is _BARE_NAME else lookback, Span.of(lookback / 2).resolution)
        argument = next(map(compile_value, given.values()), None)
        return cls(function, name, argument, span, is_usual, source_of(call), limits)

    @property
    def history_needed(self) -> timedelta:
        """All that it can use. A day with a change of the clocks has an hour more."""
        # A span that starts in a drop to zero needs the level from before that.
        lead = timedelta(seconds=BRIEF_ZERO_SECONDS if self.function.compute is history.increase else 0)
        return self.span.length + lead + (timedelta(days=USUAL_DAYS, hours=1) if self.is_usual else timedelta())

    @property
    def history_required(self) -> timedelta:
        """The least with which it has a value."""
        span = self.span.length if "span" in self.function.parameters else timedelta()
        return span + (timedelta(days=MIN_USUAL_DAYS) if self.is_usual else timedelta())

    def __call__(self, evaluation: Evaluation) -> Any:
        series = _series(evaluation.scope, self.name)
        if series is None:
            return _no_history(evaluation, self.name)
        arguments = () if self.argument is None else (self.argument(evaluation),)
        self._check_kinds(arguments, evaluation)
        compute, span, now = self.function.compute, self.span, evaluation.scope.now
        if self.is_usual:
            evaluation.steps.spend(USUAL_DAYS // 2)
            low, high, lasts, max_speed = history.usual(lambda then: compute(series, then, span, *arguments), now)
        else:
            evaluation.steps.spend(1)
            low, high, lasts, max_speed = compute(series, now, span, *arguments)
        if self.limits and 0 < max_speed < math.inf:  # far from a limit, it needs no look as each reading leaves
            lasts = max(lasts, min(abs(limit - low.value) for limit in self.limits) / max_speed)
        evaluation.may_change_in(lasts)
        resolution = 60 if self.is_usual else span.resolution
        if high is not None:
            return Estimate(low, high, resolution, self._shortfall())
        return Estimate(low, low, resolution) if low.min_slope or low.max_slope else low.value

    def _check_kinds(self, arguments: tuple[Any, ...], evaluation: Evaluation) -> None:
        require(*arguments)
        for argument in arguments:
            if not isinstance(argument, int | float if self.function.needs_number else str | int | float):
                raise ExpressionError(f"{self.source} cannot take {describe(argument)}; write {self.function.example}")
        value = evaluation.names[f"member_value:{self.name}"]
        if isinstance(value, Undefined):
            return
        if self.function.needs_number and not is_number(value):
            raise evaluation.no_number(self._subject(evaluation.scope), value)
        if "state" in self.function.parameters and equal(value, arguments[0]) is None:
            raise evaluation.wrong_kind(self._subject(evaluation.scope), value, arguments[0])

    def _subject(self, scope: Scope) -> Operand:
        return Operand(self.name, scope.member_name(self.name))

    def _shortfall(self) -> TooLittleHistory:
        compares_two = self.function.compute in (history.before, history.change, history.increase)
        if self.is_usual:
            needs = N_("{call} needs {days} days of the history of {name}")
        elif "span" not in self.function.parameters:
            needs = N_("{call} needs more of the history of {name}")
        elif compares_two and self.span.is_today:
            needs = N_("{call} needs the value that {name} had at midnight")
        elif compares_two:
            needs = N_("{call} needs the value that {name} had {duration} ago")
        elif self.span.is_today:
            needs = N_("{call} needs {name} to be known for four fifths of today")
        else:
            needs = N_("{call} needs {name} to be known for four fifths of the last {duration}")
        cause = _(
            needs, call=self.source, name=self.name, days=MIN_USUAL_DAYS, duration=worded_duration(self.span.length)
        )
        # A first reading comes a little after the check starts, and `usual` counts from that.
        wait = self.history_required + timedelta(days=1) if self.is_usual else self.span.length
        return TooLittleHistory(cause, wait)


def watch_name(call: nodes.Call, arguments: int = 1) -> str:
    match call.args:
        case [nodes.Name(name=name) | nodes.Const(value=str(name)), *_] if name.isidentifier():
            if len(call.args) == arguments and not call.kwargs:
                return name
    takes = "the name of one watch" if arguments == 1 else f"the name of a watch and {arguments - 1} more"
    raise ValueError(f"{called(call)}() takes {takes}, as in {FUNCTIONS[called(call) or ''].example}")


def overdue(name: str, evaluation: Evaluation) -> Any:
    scope = evaluation.scope
    series = _series(scope, name)
    silence = None if series is None else series.silences.current(scope.now.timestamp())
    if silence is None:
        silence = evaluation.names[f"age:{name}"]
    if isinstance(silence, Undefined):
        return silence
    left = (FIRST_DEADLINE_SECONDS if series is None else series.silences.deadline) - silence
    if left >= 0:
        evaluation.may_change_in(left + JUST_AFTER_SECONDS)
    return left < 0


def _series(scope: Scope, name: str) -> Series | None:
    name = scope.member_name(name)
    if name in scope.watches and scope.watches[name].is_wildcard:
        raise ExpressionError(f"{name} stands for many values; add `for_each: {name}`, and write `value` for it")
    return scope.series(name)


def _no_history(evaluation: Evaluation, name: str) -> Missing:
    cause = f"no history is kept of {name}; only watches have one, and only while `history` is on"
    evaluation.doubt = evaluation.doubt or ExpressionError(cause)
    return Missing(cause)


def _span(node: nodes.Expr, function: HistoryFunction) -> Span:
    if not (isinstance(node, nodes.Const) and isinstance(node.value, str)):
        raise ValueError(f"a span is a duration in quotes, or 'today', as in {function.example}")
    if node.value.strip().lower() == "today":
        return TODAY
    length = parse_duration(node.value)
    if length < timedelta(seconds=1):
        raise ValueError(f"a span is at least a second, as in {function.example}")
    return Span.of(length)
