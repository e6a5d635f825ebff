"""Fits the limits of each appliance to its recorded power, in the background, and keeps them."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from bridge.backtest.report import DEFAULT_SINCE
from bridge.config.current import CurrentConfig
from bridge.history.archive import Archive
from bridge.history.file import FAULTS
from bridge.store.key_value import KeyValueStore
from bridge.util.tasks import Tasks
from cron.clock import Clock
from heartbeat.kinds.device import channel_source
from heartbeat.suggestions.appliance import Power, Thresholds, fit
from heartbeat.values.past import Point, SourceField
from heartbeat.values.payload import is_number

log = logging.getLogger(__name__)

MAX_READINGS = 100_000
"""Of one machine. The latest count."""
_FIT_LIFETIME = timedelta(hours=1)


@dataclass
class ApplianceFits:
    _clock: Clock
    _current_config: CurrentConfig
    _tasks: Tasks
    _flush_history: Callable[[], Awaitable[object]]
    _kept: KeyValueStore
    _worker: asyncio.Task[None] | None = None

    def thresholds_of(self, key: str) -> Thresholds:
        return Thresholds(**self._kept.get(key, {}).get("thresholds", {}))

    async def refresh(self, keys: Sequence[str]) -> None:
        """It goes on if the caller stops waiting."""
        due = [key for key in keys if not self._is_recent(key)]
        if not due or not self._current_config.config.history.enabled:
            return
        if self._worker is None or self._worker.done():
            self._worker = self._tasks.spawn(self._work(due), "fitting appliances")
        await asyncio.wait([self._worker])

    def _is_recent(self, key: str) -> bool:
        row = self._kept.get(key)
        if row is None:
            return False
        return timedelta() <= self._clock.now() - datetime.fromisoformat(row["time"]) < _FIT_LIFETIME

    async def _work(self, keys: Sequence[str]) -> None:
        try:
            await self._flush_history()
            now = self._clock.now()
            fits = await asyncio.to_thread(self._fit, keys, now)
        except FAULTS as error:
            log.warning("The limits of appliances were not fitted, because the history cannot be read: %s", error)
            return
        for key, thresholds in fits.items():
            self._kept[key] = {"thresholds": asdict(thresholds), "time": now.isoformat()}
            await asyncio.sleep(0)

    def _fit(self, keys: Sequence[str], now: datetime) -> dict[str, Thresholds]:
        fields = {SourceField(channel_source(key), "power"): key for key in keys}
        since, until = (now - DEFAULT_SINCE).timestamp(), now.timestamp()
        archive = Archive(self._current_config.config.data_dir, fields.__contains__)
        try:
            return {
                key: fit([*deque(map(_power, archive.points(field, since, until)), MAX_READINGS), (until, None)])
                for field, key in fields.items()
            }
        finally:
            archive.close()


def _power(point: Point) -> Power:
    return point.time, float(point.value) if not point.gap and is_number(point.value) else None
