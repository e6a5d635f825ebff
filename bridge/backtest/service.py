"""Backtests inside the running bridge, for the request `check/backtest`. They run in slices, so no alert waits."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

from bridge.backtest.history import read_history
from bridge.backtest.plan import Plan, as_if_in_service
from bridge.backtest.report import DEFAULT_SINCE, Report
from bridge.checks.registry import CheckRegistry
from bridge.config import rules
from bridge.config.checks import CHECK
from bridge.config.sections import keys
from bridge.history.recorder import Recorder
from bridge.intake.adapter import Services
from bridge.operations.table import Data, Request, RequestError
from cron.clock import Clock
from cron.duration import format_duration
from heartbeat.check import Check
from heartbeat.replay import Recording, Replay
from heartbeat.values.watch import Watch

MAX_RUNNING_BACKTESTS = 2
MAX_TIME = timedelta(minutes=2)
# Of all checks together, so that the response is quick to write and the broker takes it.
MAX_LISTED_IN_RESPONSE = 500
# An alert takes several turns of the loop. The pause leaves room for all of them before the next slice.
_SLICE_SECONDS = 0.004
_PAUSE_SECONDS = 0.002


_T = TypeVar("_T")


@dataclass
class Limit:
    """Bounds how many of some work are under way at once, and how long each may take."""

    clock: Clock
    at_once: int
    plural: str
    _running: int = 0

    @asynccontextmanager
    async def admit(self) -> AsyncIterator[None]:
        if self._running >= self.at_once:
            raise RequestError(f"{self.at_once} {self.plural} are running; try again later", "too_many")
        self._running += 1
        try:
            async with self.clock.timeout(MAX_TIME):
                yield
        except TimeoutError:
            cure = "take a shorter span, or use the command `backtest`, which has no such limit"
            raise RequestError(f"it took more than {format_duration(MAX_TIME)}; {cure}", "failed") from None
        finally:
            self._running -= 1


class Backtests:
    def __init__(self, services: Services, registry: CheckRegistry, recorder: Recorder) -> None:
        self._clock = services.clock
        self._current_config = services.current_config
        self._registry = registry
        self._recorder = recorder
        self._limit = Limit(services.clock, MAX_RUNNING_BACKTESTS, "backtests")
        rule = keys({"id": rules.text, "definition": CHECK, "since": rules.interval})
        services.operations.register("check/backtest", self._request, rule, "read")

    async def run(self, checks: Sequence[Check], since: timedelta = DEFAULT_SINCE) -> Report:
        """Replays the recorded history. The checks are in service, or come from `as_if_in_service`."""
        now = self._clock.now()
        plan = Plan(checks, self._registry.checks, self._current_config.config)
        max_listed = max(MAX_LISTED_IN_RESPONSE // max(len(checks), 1), 1)
        recording, replay = await self._replay(plan, now - since, now, max_listed)
        return plan.report(recording, replay.results())

    async def replay_until(self, check: Check, start: datetime, end: datetime) -> tuple[Recording, Replay]:
        """Replays one check, for its state and its values at the end."""
        return await self._replay(Plan([check], self._registry.checks, self._current_config.config), start, end, 1)

    async def read(self, watches: Mapping[Watch, timedelta], start: datetime, end: datetime) -> Recording:
        """Reads the history, with what has not been written yet."""
        await self._recorder.flush()
        return await read_history(self._current_config.config, watches, start, end)

    async def _replay(self, plan: Plan, start: datetime, end: datetime, max_listed: int) -> tuple[Recording, Replay]:
        async with self._limit.admit():
            recording = await self.read(plan.watches, start, end)
            replay = plan.new_replay(recording, max_listed)
            async for _ in in_slices(replay.steps()):
                pass
            return recording, replay

    async def _request(self, request: Request) -> Data:
        report = await self.run(self._checks(request.body), request.body.get("since", DEFAULT_SINCE))
        data: Data = self._current_config.redact.data(report.to_json())
        return data

    def _checks(self, body: Data) -> list[Check]:
        if "id" in body and "definition" in body:
            raise RequestError("give either 'id' or 'definition'")
        if "definition" in body:
            self._current_config.permissions.check_watches(body["definition"].watch)
            return as_if_in_service([body["definition"]], self._current_config.config)
        return [self._registry.require(body["id"])] if "id" in body else list(self._registry.checks.values())


async def in_slices(steps: Iterable[_T]) -> AsyncIterator[_T]:
    """Pauses between the steps now and then. It goes by the host's own clock, since it shares out the processor."""
    pause_at = time.perf_counter() + _SLICE_SECONDS
    for step in steps:
        yield step
        if time.perf_counter() >= pause_at:
            await asyncio.sleep(_PAUSE_SECONDS)
            pause_at = time.perf_counter() + _SLICE_SECONDS
