"""The request `check/chart`: a check's recorded values, thinned, with their gaps and thresholds."""

import asyncio
import math
from datetime import UTC, datetime, timedelta

from bridge.backtest.plan import as_if_in_service
from bridge.backtest.service import Backtests, Limit, in_slices
from bridge.backtest.thinning import Thinning
from bridge.checks.registry import CheckRegistry
from bridge.config import rules
from bridge.config.checks import CHECK
from bridge.config.sections import keys
from bridge.intake.adapter import Services
from bridge.operations.table import Data, Request, RequestError
from cron.clock import iso
from heartbeat.check import Check
from heartbeat.replay import RecordedPoints, Recording
from heartbeat.values.watch import Watch

MAX_WAITING_CHARTS = 4
MAX_WATCHES = 6
DEFAULT_SINCE = timedelta(days=7)
_MIN_SPAN_SECONDS = 60


class Charts:
    def __init__(self, services: Services, registry: CheckRegistry, backtests: Backtests) -> None:
        self._services = services
        self._current_config = services.current_config
        self._registry = registry
        self._backtests = backtests
        self._limit = Limit(services.clock, MAX_WAITING_CHARTS, "charts")
        self._turn = asyncio.Lock()
        which = {"id": rules.text, "definition": CHECK, "key": rules.text}
        rule = keys(which | {"since": rules.interval, "backtest": rules.boolean})
        services.operations.register("check/chart", self._request, rule, "read")

    async def _request(self, request: Request) -> Data:
        check = self._check(request)
        async with self._limit.admit(), self._turn:
            data: Data = self._current_config.redact.data(await self._chart(check, request.body))
            return data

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
        end, since = self._services.clock.now(), body.get("since", DEFAULT_SINCE)
        watches, warnings, starts = [], [], []
        for name, watch in list(check.watch.items())[:MAX_WATCHES]:
            recording = await self._backtests.read({watch: timedelta()}, end - since, end)
            thinning = await _thin(recording, watch, body.get("key") if name == check.for_each else None)
            watches.append(self._described(check, name, thinning))
            starts += [thinning.start] if thinning.series else []
            warnings += [f"{name}: {each}" if len(check.watch) > 1 else each for each in recording.warnings]
        if len(check.watch) > MAX_WATCHES:
            warnings.append(f"Only its first {MAX_WATCHES} watches are drawn.")
        start = min(starts, default=(end - since).timestamp())
        data = {"from": self._iso(start), "to": self._iso(end.timestamp()), "watches": watches, "warnings": warnings}
        if body.get("backtest"):
            report = await self._backtests.run([check], end - datetime.fromtimestamp(start, UTC))
            data["backtest"] = report.to_json()["checks"][0]
        return data

    def _described(self, check: Check, name: str, thinning: Thinning) -> Data:
        watch, names = check.watch[name], (name, "value") if name == check.for_each else (name,)
        limits = {number for rule in check.conditions for each, number in rule.thresholds if each in names}
        together = f"lowest to highest of {len(thinning.members):,}"
        series = [
            {
                "key": key or None,
                "label": watch.label(key, self._services.intake.values) if key else together,
                "points": thinned.points,
                "gaps": [[self._iso(start), self._iso(end)] for start, end in thinned.gaps],
            }
            for key, thinned in thinning.series.items()
        ]
        about = {"name": name, "field": watch.field or watch.charted_field, "from": self._iso(thinning.start)}
        return about | {"thresholds": sorted(limits), "states": thinning.states, "series": series}

    def _iso(self, time: float) -> str | None:
        return iso(datetime.fromtimestamp(time, UTC), self._current_config.config.timezone)


async def _thin(recording: Recording, watch: Watch, key: str | None) -> Thinning:
    """Begins at the first value, so that a young history is not squeezed into a corner."""
    start, end = recording.start.timestamp(), recording.end.timestamp()
    stale_seconds = watch.stale_after.total_seconds() if watch.stale_after else math.inf
    thinning = None
    async for record in in_slices(recording.records):
        if not isinstance(record, RecordedPoints) or key not in (None, record.source.name):
            continue
        for point in record.points.values():
            if watch.charted_field and isinstance(point.value, dict):
                point = point._replace(value=point.value.get(watch.charted_field))
            if thinning is None and point.value is not None:
                thinning = Thinning(max(start, min(point.time, end - _MIN_SPAN_SECONDS)), end, stale_seconds)
            if thinning:
                thinning.add(record.source.name, point)
    thinning = thinning or Thinning(start, end, stale_seconds)
    async for _ in in_slices(thinning.finish()):
        pass
    return thinning
