"""Lays out the data of `check/chart` for the template. Places are in per cent, from the left and from the top."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta, tzinfo
from functools import partial
from itertools import count, groupby
from typing import NamedTuple

from bridge.operations.table import Data
from bridge.web.rendering import state_words

_MIN_WIDTH = 0.4
# Labels that are nearer to each other would overlap.
_MIN_LABEL_DISTANCE = 12
_MARGIN = 10
_EDGE = 4
_MAX_TIME_LABELS = 5
_TIME_STEPS = [timedelta(minutes=each) for each in (1, 5, 15, 60, 180, 360, 720, 1440, 2 * 1440, 7 * 1440)]
_ENDS = ("resolved", "dismissed")

Span = tuple[str | None, str | None]
"""Two times. None at either end means that it reaches past the chart."""


class Label(NamedTuple):
    place: float
    text: str


def spans_of_backtest(result: Data) -> list[Span]:
    notices = [(each["time"], each["time"]) for each in result["notices"]]
    return [*((each["opened"], each["resolved"]) for each in result["alerts"]), *notices]


def spans_of_history(events: Sequence[Data], open_alerts: Iterable[Data], only_key: str | None) -> list[Span]:
    """Pairs the start and the end of each alert. The events come newest first."""
    spans: list[Span] = [(each["since"], None) for each in open_alerts if only_key in (None, each["key"])]
    ends: dict[str, str] = {}
    for event in (each for each in events if only_key in (None, each["key"])):
        if event["event"] in _ENDS:
            ends[event["key"]] = event["time"]
        elif event["event"] == "opened" and event["key"] in ends:
            spans.append((event["time"], ends.pop(event["key"])))
        elif event["event"] == "noticed":
            spans.append((event["time"], event["time"]))
    return [*spans, *((None, end) for end in ends.values())]


def charts_of(data: Data, alerts: Sequence[Span], zone: tzinfo) -> list[Data]:
    return [_chart(watch, data["to"], alerts, zone) for watch in data["watches"] if watch["series"]]


def _chart(watch: Data, end: str, alerts: Sequence[Span], zone: tzinfo) -> Data:
    states, thresholds = watch["states"], [] if watch["states"] else watch["thresholds"]
    seen = [value for series in watch["series"] for point in series["points"] if point for value in point]
    marks: dict[float, str] = {index: state_words(state, watch["field"]) for index, state in enumerate(states)}
    marks = marks or {value: f"{value:.6g}" for value in (min(seen), max(seen))}
    top = partial(_top, min([*marks, *thresholds]), max([*marks, *thresholds]))
    limits = [Label(top(value), f"{value:.6g}") for value in thresholds]
    ticks = [Label(top(value), text) for value, text in marks.items()]
    first, last = datetime.fromisoformat(watch["from"]), datetime.fromisoformat(end)
    return watch | {
        "curves": [(series["label"], _path(series["points"], top)) for series in watch["series"]],
        "moments": list(_moments(first, last, zone)),
        "ticks": ticks if states else _apart(ticks, limits),
        "thresholds": limits,
        "labelled_thresholds": _apart(limits, ()),
        "alerts": _bands(alerts, first, last),
        "gaps": _bands((gap for series in watch["series"] for gap in series["gaps"]), first, last),
    }


def _top(lowest: float, highest: float, value: float) -> float:
    share = (value - lowest) / (highest - lowest) if highest > lowest else 0.5
    return round(100 - _MARGIN - share * (100 - 2 * _MARGIN), 1)


def _moments(start: datetime, end: datetime, zone: tzinfo) -> Iterator[Label]:
    """Labels round times of the home's clock. A label at the very edge would be cut off."""
    step = next((each for each in _TIME_STEPS if (end - start) / each <= _MAX_TIME_LABELS), _TIME_STEPS[-1])
    midnight = start.astimezone(zone).replace(hour=0, minute=0, second=0, microsecond=0)
    for moment in (midnight + number * step for number in count()):
        left = 100 * ((moment - start) / (end - start))
        if left > 100 - _EDGE:
            return
        if left >= _EDGE:
            label = f"{moment:%H:%M}" if moment.hour or moment.minute else f"{moment.day} {moment:%b}"
            yield Label(round(left, 2), label)


def _apart(ticks: Iterable[Label], taken: Sequence[Label]) -> list[Label]:
    kept: list[Label] = []
    for tick in ticks:
        if all(abs(tick.place - other.place) >= _MIN_LABEL_DISTANCE for other in (*taken, *kept)):
            kept.append(tick)
    return kept


def _path(points: Sequence[Sequence[float] | None], top: Callable[[float], float]) -> str:
    """Draws along the highest values and back along the lowest, so that thinning hides no peak. A gap breaks it."""
    width, shapes = 100 / len(points), []
    for is_known, group in groupby(enumerate(points), lambda each: each[1] is not None):
        run = [(index, point) for index, point in group if point]
        if is_known:
            there = "".join(f"V{top(high)}H{(index + 1) * width:.2f}" for index, (_, high) in run)
            back = "".join(f"V{top(low)}H{index * width:.2f}" for index, (low, _) in reversed(run))
            first, (_, high) = run[0]
            shapes.append(f"M{first * width:.2f} {top(high)}{there}{back}Z")
    return "".join(shapes)


def _bands(spans: Iterable[Span], first: datetime, last: datetime) -> list[tuple[float, float]]:
    """Returns the left edge and the width of each span. Those that overlap become one."""

    def place(time: str) -> float:
        return 100 * ((datetime.fromisoformat(time) - first) / (last - first))

    edges: list[tuple[float, float]] = []
    for start, end in sorted((place(start) if start else 0, place(end) if end else 100) for start, end in spans):
        left = min(max(start, 0), 100 - _MIN_WIDTH)
        right = min(max(end, left + _MIN_WIDTH), 100)
        if end < 0:
            continue
        if edges and left <= edges[-1][1]:
            left, earlier_right = edges.pop()
            right = max(right, earlier_right)
        edges.append((left, right))
    return [(round(left, 2), round(right - left, 2)) for left, right in edges]
