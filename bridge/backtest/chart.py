"""The request `check/chart`: a check's recorded values, thinned, with their gaps and thresholds."""

import asyncio
import math
import threading
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import chain, dropwhile

from bridge.backtest.candidates import as_if_in_service
from bridge.backtest.history import read_history
from bridge.backtest.service import Backtests
from bridge.backtest.thinning import Thinned, Thinning
from bridge.checks.registry import CheckRegistry
from bridge.config import rules
from bridge.config.checks import CHECK
from bridge.config.current import CurrentConfig
from bridge.config.sections import keys
from bridge.intake.intake import Intake
from bridge.operations.table import Data, Operations, Request, RequestError
from cron.clock import Clock, iso
from cron.duration import format_duration
from heartbeat.check import Check
from heartbeat.expressions.thresholds import thresholds
from heartbeat.recording import RecordedPoints, Recording
from heartbeat.values.past import Point
from heartbeat.values.watch import Watch

MAX_WAITING_CHARTS = 4
MAX_CHART_TIME = timedelta(minutes=2)
MAX_WATCHES = 6
DEFAULT_SINCE = timedelta(days=7)
_MIN_SPAN_SECONDS = 60


@dataclass(frozen=True, slots=True)
class _Drawn:
    start: float
    series: dict[str, Thinned]
    states: list[str]
    members: int


class Charts:
    def __init__(
        self,
        clock: Clock,
        current_config: CurrentConfig,
        registry: CheckRegistry,
        intake: Intake,
        backtests: Backtests,
        flush_history: Callable[[], Awaitable[object]],
    ) -> None:
        self._clock = clock
        self._current_config = current_config
        self._registry = registry
        self._intake = intake
        self._backtests = backtests
        self._flush_history = flush_history
        self._turn = asyncio.Lock()
        self._waiting = 0

    def register(self, operations: Operations) -> None:
        which = {"id": rules.text, "definition": CHECK, "key": rules.text}
        rule = keys(which | {"since": rules.interval, "backtest": rules.boolean})
        operations.register("check/chart", self._request, rule, "read")

    async def _request(self, request: Request) -> Data:
        check = self._check(request)
        if self._waiting >= MAX_WAITING_CHARTS:
            raise RequestError(f"{MAX_WAITING_CHARTS} charts are being made; try again later", "too_many")
        self._waiting += 1
        try:
            async with self._clock.timeout(MAX_CHART_TIME), self._turn:
                data: Data = self._current_config.redact.data(await self._chart(check, request.body))
                return data
        except TimeoutError:
            limit = format_duration(MAX_CHART_TIME)
            raise RequestError(f"the chart took more than {limit}; take a shorter span", "failed") from None
        finally:
            self._waiting -= 1

    def _check(self, request: Request) -> Check:
        body = request.body
        if ("id" in body) == ("definition" in body):
            raise RequestError("give either 'id' or 'definition'")
        if "id" in body:
            return self._registry.require(body["id"])
        check = body["definition"]
        # config.yaml may watch what `allow` does not grant, and other numbers on the same watches show nothing new.
        in_service = self._registry.checks.get(check.id)
        if not (request.by_owner or (in_service and in_service.watch == check.watch)):
            self._current_config.permissions.check_watches(check.watch)
        return as_if_in_service([check], self._current_config.config)[0]

    async def _chart(self, check: Check, body: Data) -> Data:
        config, since = self._current_config.config, body.get("since", DEFAULT_SINCE)
        await self._flush_history()
        end, watches, warnings, starts = self._clock.now(), [], [], []
        for name, watch in list(check.watch.items())[:MAX_WATCHES]:
            recording = await read_history(config, {watch: timedelta()}, end - since, end)
            drawn = await _draw_off_the_loop(recording, watch, body.get("key") if name == check.for_each else None)
            watches.append(self._described(check, name, drawn))
            starts += [datetime.fromtimestamp(drawn.start, UTC)] if drawn.series else []
            warnings += [f"{name}: {each}" if len(check.watch) > 1 else each for each in recording.warnings]
        if len(check.watch) > MAX_WATCHES:
            warnings.append(f"Only its first {MAX_WATCHES} watches are drawn.")
        start = min(starts, default=end - since)
        data = {"from": iso(start, config.timezone), "to": iso(end, config.timezone), "watches": watches}
        if body.get("backtest"):
            report = await self._backtests.run([check], end - start)
            return data | {"warnings": warnings, "backtest": report.to_json()["checks"][0]}
        return data | {"warnings": warnings}

    def _described(self, check: Check, name: str, drawn: _Drawn) -> Data:
        watch, names = check.watch[name], (name, "value") if name == check.for_each else (name,)
        limits = {number for rule in check.conditions for each, number in thresholds(rule) if each in names}
        series = [
            {
                "key": key or None,
                "label": watch.label(key, self._intake.values) if key else f"lowest to highest of {drawn.members:,}",
                "points": thinned.points,
                "gaps": [[self._iso(start), self._iso(end)] for start, end in thinned.gaps],
            }
            for key, thinned in drawn.series.items()
        ]
        about = {"name": name, "field": watch.field or watch.charted_field, "from": self._iso(drawn.start)}
        return about | {"thresholds": sorted(limits), "states": drawn.states, "series": series}

    def _iso(self, time: float) -> str | None:
        return iso(datetime.fromtimestamp(time, UTC), self._current_config.config.timezone)


async def _draw_off_the_loop(recording: Recording, watch: Watch, key: str | None) -> _Drawn:
    given_up = threading.Event()
    try:
        return await asyncio.to_thread(_draw, recording, watch, _points(recording, key, given_up))
    finally:
        given_up.set()


def _points(recording: Recording, key: str | None, given_up: threading.Event) -> Iterator[tuple[str, Point]]:
    for record in recording.records:
        if given_up.is_set():
            return
        if isinstance(record, RecordedPoints) and key in (None, record.source.name):
            yield from ((record.source.name, point) for point in record.points.values())


def _charted(watch: Watch, point: Point) -> Point:
    has_fields = watch.charted_field and isinstance(point.value, dict)
    return point._replace(value=point.value.get(watch.charted_field)) if has_fields else point


def _draw(recording: Recording, watch: Watch, points: Iterator[tuple[str, Point]]) -> _Drawn:
    """From the first value on, so that a young history is not squeezed into a corner."""
    start, end = recording.start.timestamp(), recording.end.timestamp()
    points = dropwhile(lambda each: each[1].value is None, ((name, _charted(watch, point)) for name, point in points))
    if (first := next(points, None)) is None:
        return _Drawn(start, {}, [], 0)
    start = max(start, min(first[1].time, end - _MIN_SPAN_SECONDS))
    thinning = Thinning(start, end, watch.stale_after.total_seconds() if watch.stale_after else math.inf)
    for name, point in chain([first], points):
        thinning.add(name, point)
    return _Drawn(start, thinning.finish(), thinning.states, thinning.member_count)
