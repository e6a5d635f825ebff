"""Lays out the data of `check/chart` for the template. Places are in per cent, from the left and from the top."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from itertools import count, groupby

from bridge.operations.table import Data
from bridge.web.plain import state_words

_MIN_WIDTH = 0.4
# Labels that are nearer to each other would overlap.
_MIN_LABEL_DISTANCE = 12
_MARGIN = 10
_EDGE = 4
_MAX_TIME_LABELS = 5
_TIME_STEPS = [timedelta(minutes=each) for each in (1, 5, 15, 60, 180, 360, 720, 1440, 2 * 1440, 7 * 1440)]
_ENDS = ("resolved", "dismissed")


@dataclass(frozen=True, slots=True)
class ChartBand:
    """None at either end means that it reaches past the chart."""

    start: str | None
    end: str | None


@dataclass(frozen=True, slots=True)
class Band:
    left: float
    width: float


@dataclass(frozen=True, slots=True)
class Level:
    top: float
    label: str


@dataclass(frozen=True, slots=True)
class Moment:
    left: float
    label: str


@dataclass(frozen=True, slots=True)
class Curve:
    label: str
    path: str


@dataclass(frozen=True, slots=True)
class Chart:
    name: str
    start: str
    end: str
    curves: list[Curve]
    has_states: bool
    moments: list[Moment]
    ticks: list[Level]
    thresholds: list[Level]
    labelled_thresholds: list[Level]
    alerts: list[Band]
    gaps: list[Band]


def spans_of_backtest(result: Data) -> list[ChartBand]:
    notices = [ChartBand(each["time"], each["time"]) for each in result["notices"]]
    return [*(ChartBand(each["opened"], each["resolved"]) for each in result["alerts"]), *notices]


def spans_of_history(events: Sequence[Data], open_alerts: Iterable[Data], only_key: str | None) -> list[ChartBand]:
    """The events come newest first."""
    spans = [ChartBand(each["since"], None) for each in open_alerts if only_key in (None, each["key"])]
    ends: dict[str, str] = {}
    for event in (each for each in events if only_key in (None, each["key"])):
        if event["event"] in _ENDS:
            ends[event["key"]] = event["time"]
        elif event["event"] == "opened" and event["key"] in ends:
            spans.append(ChartBand(event["time"], ends.pop(event["key"])))
        elif event["event"] == "noticed":
            spans.append(ChartBand(event["time"], event["time"]))
    return [*spans, *(ChartBand(None, end) for end in ends.values())]


def charts_of(data: Data, alerts: Sequence[ChartBand], zone: tzinfo) -> list[Chart]:
    return [_chart(watch, data["to"], alerts, zone) for watch in data["watches"] if watch["series"]]


def _chart(watch: Data, end: str, alerts: Sequence[ChartBand], zone: tzinfo) -> Chart:
    states, thresholds = watch["states"], [] if watch["states"] else watch["thresholds"]
    seen = [value for series in watch["series"] for point in series["points"] if point for value in point]
    marks: dict[float, str] = {index: state_words(state, watch["field"]) for index, state in enumerate(states)}
    marks = marks or {value: f"{value:.6g}" for value in (min(seen), max(seen))}
    scale = _Scale(min([*marks, *thresholds]), max([*marks, *thresholds]))
    limits = [Level(scale.top(value), f"{value:.6g}") for value in thresholds]
    ticks = [Level(scale.top(value), label) for value, label in marks.items()]
    gaps = [ChartBand(*gap) for series in watch["series"] for gap in series["gaps"]]
    return Chart(
        name=watch["name"],
        start=watch["from"],
        end=end,
        curves=[Curve(series["label"], _path(series["points"], scale)) for series in watch["series"]],
        has_states=bool(states),
        moments=list(_moments(datetime.fromisoformat(watch["from"]), datetime.fromisoformat(end), zone)),
        ticks=ticks if states else _apart(ticks, limits),
        thresholds=limits,
        labelled_thresholds=_apart(limits, ()),
        alerts=_bands(alerts, watch["from"], end),
        gaps=_bands(gaps, watch["from"], end),
    )


@dataclass(frozen=True, slots=True)
class _Scale:
    low: float
    high: float

    def top(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return round(100 - _MARGIN - share * (100 - 2 * _MARGIN), 1)


def _moments(start: datetime, end: datetime, zone: tzinfo) -> Iterator[Moment]:
    """Round times of the home's clock. A label at the very edge would be cut off."""
    step = next((each for each in _TIME_STEPS if (end - start) / each <= _MAX_TIME_LABELS), _TIME_STEPS[-1])
    midnight = start.astimezone(zone).replace(hour=0, minute=0, second=0, microsecond=0)
    for moment in (midnight + number * step for number in count()):
        left = 100 * ((moment - start) / (end - start))
        if left > 100 - _EDGE:
            return
        if left >= _EDGE:
            label = f"{moment:%H:%M}" if moment.hour or moment.minute else f"{moment.day} {moment:%b}"
            yield Moment(round(left, 2), label)


def _apart(ticks: Iterable[Level], taken: Sequence[Level]) -> list[Level]:
    kept: list[Level] = []
    for tick in ticks:
        if all(abs(tick.top - other.top) >= _MIN_LABEL_DISTANCE for other in (*taken, *kept)):
            kept.append(tick)
    return kept


def _path(points: Sequence[Sequence[float] | None], scale: _Scale) -> str:
    """Along the highest values and back along the lowest, so that thinning hides no peak. A gap breaks it."""
    width, shapes = 100 / len(points), []
    for is_known, group in groupby(enumerate(points), lambda each: each[1] is not None):
        run = [(index, point) for index, point in group if point]
        if is_known:
            there = "".join(f"V{scale.top(high)}H{(index + 1) * width:.2f}" for index, (_, high) in run)
            back = "".join(f"V{scale.top(low)}H{index * width:.2f}" for index, (low, _) in reversed(run))
            first, (_, high) = run[0]
            shapes.append(f"M{first * width:.2f} {scale.top(high)}{there}{back}Z")
    return "".join(shapes)


def _bands(spans: Iterable[ChartBand], start: str, end: str) -> list[Band]:
    """Those that overlap become one."""
    bands: list[Band] = []
    for left, right in sorted(_places(spans, start, end)):
        if bands and left <= bands[-1].left + bands[-1].width:
            last = bands.pop()
            right = max(right, last.left + last.width)
            left = last.left
        bands.append(Band(round(left, 2), round(right - left, 2)))
    return bands


def _places(spans: Iterable[ChartBand], start: str, end: str) -> Iterator[tuple[float, float]]:
    first, last = datetime.fromisoformat(start), datetime.fromisoformat(end)

    def place(time: str) -> float:
        return 100 * ((datetime.fromisoformat(time) - first) / (last - first))

    for span in spans:
        if (right := place(span.end or end)) >= 0:
            left = min(max(place(span.start or start), 0), 100 - _MIN_WIDTH)
            yield left, min(max(right, left + _MIN_WIDTH), 100)
