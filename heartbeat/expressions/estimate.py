"""Numbers that move with time, or of which only bounds are known.

With these, a comparison can tell when it may next turn, and can stand though part of the history is missing.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from heartbeat.expressions.errors import TooLittleHistory
from heartbeat.expressions.evaluation import JUST_AFTER_SECONDS, Evaluation
from heartbeat.expressions.jinja import Missing


class Line(NamedTuple):
    """A number, and the least and the most by which it grows in a second."""

    value: Any
    min_slope: float = 0
    max_slope: float = 0

    def plus(self, other: "Line") -> "Line":
        return Line(self.value + other.value, self.min_slope + other.min_slope, self.max_slope + other.max_slope)

    def scaled(self, times: float, divided_by: float) -> "Line":
        slopes = (self.min_slope * times / divided_by, self.max_slope * times / divided_by)
        value = self.value * times if divided_by == 1 else self.value * times / divided_by
        return Line(value, min(slopes), max(slopes))

    def seconds_to(self, limit: float, resolution: float) -> float:
        """Returns the fewest seconds in which it can pass the limit."""
        distance = limit - self.value
        if distance >= 0 and self.max_slope > 0:
            seconds = distance / self.max_slope
        elif distance <= 0 and self.min_slope < 0:
            seconds = distance / self.min_slope
        else:
            return math.inf
        # With an uncertain slope, it would come ever closer in ever smaller steps.
        return seconds + JUST_AFTER_SECONDS if self.min_slope == self.max_slope else max(seconds, resolution)


BOTTOM, TOP = Line(-math.inf), Line(math.inf)


class Estimate(NamedTuple):
    low: Line
    high: Line
    resolution: float = math.inf
    """How many seconds late a change may be seen."""
    shortfall: TooLittleHistory | None = None
    """Without one, `low` and `high` are the same."""

    @classmethod
    def of(cls, number: "Estimate | float") -> "Estimate":
        return number if isinstance(number, Estimate) else cls(Line(number), Line(number))

    def plus(self, other: "Estimate") -> "Estimate":
        resolution = min(self.resolution, other.resolution)
        shortfall = self.shortfall or other.shortfall
        return Estimate(self.low.plus(other.low), self.high.plus(other.high), resolution, shortfall)

    def scaled(self, times: float, divided_by: float = 1) -> "Estimate":
        low, high = self.low.scaled(times, divided_by), self.high.scaled(times, divided_by)
        if times / divided_by < 0:
            low, high = high, low
        return Estimate(low, high, self.resolution, self.shortfall)

    def watch(self, limit: float, evaluation: Evaluation) -> None:
        """Notes when either bound may pass the limit."""
        evaluation.may_change_in(self.low.seconds_to(limit, self.resolution))
        if self.shortfall:
            evaluation.may_change_in(self.high.seconds_to(limit, self.resolution))


def settle(value: Any, evaluation: Evaluation) -> Any:
    """Returns a plain value for an operation that cannot follow an estimate. That costs a look at each resolution."""
    if not isinstance(value, Estimate):
        return value
    if value.shortfall:
        evaluation.doubt = evaluation.doubt or value.shortfall
        return Missing(str(value.shortfall))
    if value.low.min_slope or value.low.max_slope:
        evaluation.may_change_in(value.resolution)
    return value.low.value


def calculate(operator: str, left: Any, right: Any) -> Estimate | None:
    """Applies an operator, or returns None if the result would not move in a line."""
    if not all(isinstance(side, Estimate | int | float) for side in (left, right)):
        return None
    if operator in ("+", "-"):
        return Estimate.of(left).plus(Estimate.of(right).scaled(1 if operator == "+" else -1))
    if operator == "*" and isinstance(right, Estimate):
        left, right = right, left
    if operator not in ("*", "/") or isinstance(right, Estimate) or not right:
        return None
    return Estimate.of(left).scaled(right) if operator == "*" else Estimate.of(left).scaled(1, right)


def compare(
    holds: Callable[[Any, Any], bool], left: Estimate | float, right: Estimate | float, evaluation: Evaluation
) -> bool:
    """Compares, or raises TooLittleHistory if the bounds allow either answer."""
    if isinstance(left, Estimate) and not isinstance(right, Estimate):
        estimate, limit = left, right
    else:
        estimate, limit = Estimate.of(left).plus(Estimate.of(right).scaled(-1)), 0
    estimate.watch(limit, evaluation)
    low, high = estimate.low.value, estimate.high.value
    answer = holds(low, limit)
    if holds(high, limit) != answer or (low < limit < high and holds(limit, limit) != answer):
        assert estimate.shortfall
        raise estimate.shortfall
    return answer


def absolute(estimate: Estimate, evaluation: Evaluation) -> Estimate:
    estimate.watch(0, evaluation)
    if estimate.low.value >= 0:
        return estimate
    if estimate.high.value <= 0:
        return estimate.scaled(-1)
    return estimate._replace(low=Line(0), high=TOP)


def in_steps(estimate: Estimate, step: float, rounded: Callable[[Any], Any], evaluation: Evaluation) -> Estimate:
    """Applies a rounding, whose result changes only at multiples of the step."""
    bounds = []
    for bound in (estimate.low, estimate.high):
        if math.isfinite(bound.value):
            edges = (math.floor(bound.value / step) * step, math.ceil(bound.value / step) * step)
            soonest = min(bound.seconds_to(edge, estimate.resolution) for edge in edges)
            evaluation.may_change_in(max(soonest, estimate.resolution))
            bound = Line(rounded(bound.value))
        bounds.append(bound)
    return estimate._replace(low=bounds[0], high=bounds[1])


def printed(estimate: Estimate, show: Callable[[Any], str] = str) -> str:
    low, high = estimate.low.value, estimate.high.value
    if not estimate.shortfall:
        return show(low)
    if math.isfinite(low) and low != 0:
        return f"at least {show(low)}"
    return f"at most {show(high)}" if math.isfinite(high) and math.isinf(low) else "unknown"
