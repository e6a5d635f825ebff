"""What the functions over time make of a series."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from heartbeat.expressions.estimate import BOTTOM, TOP, Line
from heartbeat.expressions.evaluation import JUST_AFTER_SECONDS
from heartbeat.expressions.kinds import equal
from heartbeat.values.payload import is_number
from heartbeat.values.series import Period, Series, Test

KNOWN_SHARE = 0.8
USUAL_DAYS = 28
MIN_USUAL_DAYS = 7
_HALF_HOUR = 1800


class Span(NamedTuple):
    """A length of time up to now, or the local day so far."""

    length: timedelta
    resolution: float
    """How many seconds late a change may be seen."""
    is_today: bool = False

    @classmethod
    def of(cls, length: timedelta) -> "Span":
        return cls(length, 1 if length < timedelta(hours=1) else 60)

    def period(self, series: Series, now: datetime) -> tuple[Period, float]:
        """Returns the period, and for how many seconds its ends stay in the same entries."""
        end = now.timestamp()
        if self.is_today:
            midnight = now.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
            period = series.between(midnight.timestamp(), end)
            return period, min(period.last_value_lasts, (midnight + timedelta(days=1)).timestamp() - end)
        period = series.between(end - self.length.total_seconds(), end)
        return period, max(min(period.first_value_lasts, period.last_value_lasts), self.resolution)


TODAY = Span(timedelta(hours=25), 60, is_today=True)


class Bounds(NamedTuple):
    low: Line
    high: Line | None
    """Only if too little is known. Otherwise `low` is the answer."""
    lasts: float
    """For how many seconds the slopes hold, if no reading comes."""
    max_speed: float = math.inf
    """The most by which the answer moves in a second, for as long as no reading comes."""


@dataclass(frozen=True, slots=True)
class _Is:
    state: Any

    def __call__(self, value: Any) -> bool:
        return bool(equal(value, self.state))


@dataclass(frozen=True, slots=True)
class _ComparesWith:
    state: Any

    def __call__(self, value: Any) -> bool:
        return equal(value, self.state) is not None


@dataclass(frozen=True, slots=True)
class _IsAbove:
    limit: float

    def __call__(self, value: Any) -> bool:
        return is_number(value) and value > self.limit


def _anything(_: Any) -> bool:
    return True


class _Coverage:
    """How much of a period is known, and for how long that stays enough, or too little."""

    __slots__ = ("enough", "known", "lasts", "period", "slides", "slope")

    def __init__(self, period: Period, lasts: float, slides: bool, is_known: Test) -> None:
        self.period = period
        self.slides = slides
        self.known = period.seconds(is_known)
        self.slope = self.slope_of(is_known)
        surplus = round(self.known - KNOWN_SHARE * (period.end - period.start), 4)
        growth = self.slope if slides else self.slope - KNOWN_SHARE
        self.enough = surplus >= 0 and (self.known > 0 or self.slope > 0)
        turning = growth < 0 if self.enough else growth > 0
        self.lasts = min(lasts, abs(surplus / growth) + JUST_AFTER_SECONDS) if turning else lasts

    @classmethod
    def of(cls, series: Series, now: datetime, span: Span, is_known: Test) -> "_Coverage":
        return cls(*span.period(series, now), not span.is_today, is_known)

    def slope_of(self, test: Test) -> int:
        """Returns by how much the seconds for which the test held grow in a second."""
        first, last = self.period.first_value, self.period.last_value
        return (last is not None and test(last)) - (self.slides and first is not None and test(first))


def average(series: Series, now: datetime, span: Span) -> Bounds:
    coverage = _Coverage.of(series, now, span, is_number)
    period, known = coverage.period, coverage.known
    if not coverage.enough:
        return Bounds(BOTTOM, TOP, coverage.lasts)
    if not known:
        return Bounds(Line(period.last_value), None, coverage.lasts)
    mean = _tidy(period.integral() / known)
    entering = period.last_value - mean if is_number(period.last_value) else 0
    leaving = period.first_value - mean if coverage.slides and is_number(period.first_value) else 0
    slope = (entering - leaving) / known
    # While the known time grows, the mean slows down. While that shrinks, to four fifths at most, it speeds up.
    later = slope if not coverage.slope else 0 if coverage.slope > 0 else slope / KNOWN_SHARE**2
    stays_known = coverage.slides and is_number(period.last_value) and period.last_value_lasts == math.inf
    max_speed = series.spread / known if stays_known else math.inf
    return Bounds(Line(mean, min(slope, later), max(slope, later)), None, coverage.lasts, max_speed)


def lowest(series: Series, now: datetime, span: Span) -> Bounds:
    coverage = _Coverage.of(series, now, span, is_number)
    seen = Line(_whole(coverage.period.lowest()))
    return Bounds(seen, None, coverage.lasts) if coverage.enough else Bounds(BOTTOM, seen, coverage.lasts)


def highest(series: Series, now: datetime, span: Span) -> Bounds:
    coverage = _Coverage.of(series, now, span, is_number)
    return Bounds(Line(_whole(coverage.period.highest())), None if coverage.enough else TOP, coverage.lasts)


def before(series: Series, now: datetime, span: Span) -> Bounds:
    period, lasts = span.period(series, now)
    return Bounds(BOTTOM, TOP, lasts) if period.first_value is None else Bounds(Line(period.first_value), None, lasts)


def change(series: Series, now: datetime, span: Span) -> Bounds:
    period, lasts = span.period(series, now)
    if not (is_number(period.first_value) and is_number(period.last_value)):
        return Bounds(BOTTOM, TOP, lasts)
    return Bounds(Line(round(period.last_value - period.first_value, 9)), None, lasts)


def increase(series: Series, now: datetime, span: Span) -> Bounds:
    period, lasts = span.period(series, now)
    is_whole = is_number(period.first_value) and is_number(period.last_value)
    return Bounds(Line(_whole(round(max(period.rise(), 0), 9))), None if is_whole else TOP, lasts)


def time_in(series: Series, now: datetime, span: Span, state: Any) -> Bounds:
    return _time_for(_Is(state), _Coverage.of(series, now, span, _ComparesWith(state)))


def time_above(series: Series, now: datetime, span: Span, limit: float) -> Bounds:
    return _time_for(_IsAbove(limit), _Coverage.of(series, now, span, is_number))


def _time_for(test: Test, coverage: _Coverage) -> Bounds:
    period = coverage.period
    seconds = period.seconds(test)
    seen = _seconds(seconds, coverage.slope_of(test))
    if coverage.enough:
        return Bounds(seen, None, coverage.lasts)
    unknown = period.end - period.start - coverage.known
    unknown_slope = (0 if coverage.slides else 1) - coverage.slope
    return Bounds(seen, _seconds(seconds + unknown, seen.max_slope + unknown_slope), coverage.lasts)


def times(series: Series, now: datetime, span: Span, state: Any) -> Bounds:
    coverage = _Coverage.of(series, now, span, _ComparesWith(state))
    period = coverage.period
    if span.is_today:
        period = series.between(math.nextafter(period.start, 0), period.end)  # midnight itself belongs to the day
    return Bounds(Line(period.turns(_Is(state))), None if coverage.enough else TOP, coverage.lasts)


def since(series: Series, now: datetime, _: Span, state: Any) -> Bounds:
    end = now.timestamp()
    present = series.between(end, end)
    if present.last_value is not None and equal(present.last_value, state):
        return Bounds(Line(0), None, present.last_value_lasts)
    return _elapsed(series, series.last_had(_Is(state), end), end)


def steady(series: Series, now: datetime, _: Span) -> Bounds:
    end = now.timestamp()
    return _elapsed(series, series.last_change(end), end)


def _elapsed(series: Series, event: float | None, end: float) -> Bounds:
    """Counts the seconds since the event. If none was seen, it was before the series began, or in a long gap."""
    start = event if event is not None else end if series.start is None else min(series.start, end)
    period = series.between(start, end)
    coverage = _Coverage(period, period.last_value_lasts, False, _anything)
    whole = _seconds(end - start, 1)
    if coverage.enough:
        return Bounds(whole, TOP if event is None else None, coverage.lasts)
    unbroken = _seconds(end - series.known_since(end), coverage.slope)
    return Bounds(unbroken, TOP if event is None else whole, coverage.lasts)


def number(series: Series, now: datetime, _: Span) -> Bounds:
    present = series.between(now.timestamp(), now.timestamp())
    if not is_number(present.last_value):
        return Bounds(BOTTOM, TOP, present.last_value_lasts)
    return Bounds(Line(present.last_value), None, present.last_value_lasts)


def usual(answer_at: Callable[[datetime], Bounds], now: datetime) -> Bounds:
    answers = [answer_at(now - timedelta(days=days)) for days in range(1, USUAL_DAYS + 1)]
    lines = [answer.low for answer in answers if answer.high is None and is_number(answer.low.value)]
    # Clocks change on the half hour, now or on one of those days, and the same time of day then jumps.
    lasts = min(max(min(answer.lasts for answer in answers), 60), _HALF_HOUR - now.timestamp() % _HALF_HOUR)
    if len(lines) < MIN_USUAL_DAYS:
        return Bounds(BOTTOM, TOP, lasts)
    median = _tidy(statistics.median(line.value for line in lines))
    slopes = (min(line.min_slope for line in lines), max(line.max_slope for line in lines))
    return Bounds(Line(median, *slopes), None, lasts)


def _seconds(seconds: float, slope: float) -> Line:
    return Line(_whole(round(seconds, 3)), slope, slope)


def _tidy(number: float) -> float:
    """Rounds off float noise, so that the mean of nothing but 20.1 is not more than 20.1."""
    return _whole(float(f"{number:.12g}"))


def _whole(number: float) -> float:
    return int(number) if number % 1 == 0 else number
