"""Backtests inside the running bridge, for the request `check/backtest`. They run in slices, so no alert waits."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from datetime import datetime, timedelta

from bridge.backtest.candidates import as_if_in_service
from bridge.backtest.history import read_history
from bridge.backtest.plan import Plan
from bridge.backtest.report import DEFAULT_SINCE, Report
from bridge.checks.registry import CheckRegistry
from bridge.config import rules
from bridge.config.checks import CHECK
from bridge.config.current import CurrentConfig
from bridge.config.sections import keys
from bridge.operations.table import Data, Operations, Request, RequestError
from cron.clock import Clock
from cron.duration import format_duration
from heartbeat.check import Check
from heartbeat.recording import Recording
from heartbeat.replay import Replay

MAX_RUNNING_BACKTESTS = 2
MAX_BACKTEST_TIME = timedelta(minutes=2)
# Of all checks together, so that the response is quick to write and the broker takes it.
MAX_LISTED_IN_RESPONSE = 500
# An alert takes several turns of the loop. The pause leaves room for all of them before the next slice.
_SLICE_SECONDS = 0.004
_PAUSE_SECONDS = 0.002


class Backtests:
    def __init__(
        self,
        clock: Clock,
        current_config: CurrentConfig,
        registry: CheckRegistry,
        flush_history: Callable[[], Awaitable[object]],
    ) -> None:
        self._flush_history = flush_history
        self._clock = clock
        self._current_config = current_config
        self._registry = registry
        self._running = 0

    def register(self, operations: Operations) -> None:
        rule = keys({"id": rules.text, "definition": CHECK, "since": rules.interval})
        operations.register("check/backtest", self._request, rule, "read")

    async def run(self, checks: Sequence[Check], since: timedelta = DEFAULT_SINCE) -> Report:
        """Over the recorded history. The checks are in service, or come from `as_if_in_service`."""
        now = self._clock.now()
        plan = Plan(checks, self._registry.checks, self._current_config.config)
        max_listed = max(MAX_LISTED_IN_RESPONSE // max(len(checks), 1), 1)
        recording, replay = await self._replay(plan, now - since, now, max_listed)
        return plan.report(recording, replay.results())

    async def replay_until(self, check: Check, start: datetime, end: datetime) -> tuple[Recording, Replay]:
        """For its state and its values at the end."""
        return await self._replay(Plan([check], self._registry.checks, self._current_config.config), start, end, 1)

    async def _replay(self, plan: Plan, start: datetime, end: datetime, max_listed: int) -> tuple[Recording, Replay]:
        if self._running >= MAX_RUNNING_BACKTESTS:
            raise RequestError(f"{MAX_RUNNING_BACKTESTS} backtests are running; try again later", "too_many")
        self._running += 1
        try:
            async with self._clock.timeout(MAX_BACKTEST_TIME):
                await self._flush_history()
                recording = await read_history(self._current_config.config, plan.watches, start, end)
                replay = plan.new_replay(recording, max_listed)
                await _in_slices(replay.steps())
                return recording, replay
        except TimeoutError:
            cure = "give a shorter 'since', or use the command, which has no such limit"
            raise RequestError(f"it took more than {format_duration(MAX_BACKTEST_TIME)}; {cure}", "failed") from None
        finally:
            self._running -= 1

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


async def _in_slices(steps: Iterator[None]) -> None:
    """By the host's own clock, since this shares out the processor and times nothing."""
    pause_at = time.perf_counter() + _SLICE_SECONDS
    for _ in steps:
        if time.perf_counter() >= pause_at:
            await asyncio.sleep(_PAUSE_SECONDS)
            pause_at = time.perf_counter() + _SLICE_SECONDS
