"""Gives each series its past: from the history, and for an entity, the time before that from Home Assistant."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta
from itertools import chain
from typing import NamedTuple

from bridge.config.current import CurrentConfig
from bridge.history.archive import Archive, from_first_sight
from bridge.history.columns import TICKS_PER_SECOND
from bridge.history.file import FAULTS
from bridge.history.recorder import Recorder
from bridge.intake.intake import Intake
from cron.clock import Clock
from cron.run import RunError
from heartbeat.values.change import Change
from heartbeat.values.past import Past, Point, SourceField
from heartbeat.values.series import Series
from heartbeat.values.silences import MAX_DAYS
from heartbeat.values.source import Source
from heartbeat.values.watch import Watch

log = logging.getLogger(__name__)

FIRST_RETRY = timedelta(seconds=10)
MAX_RETRY = timedelta(hours=1)

FetchPast = Callable[[SourceField, float, float], Awaitable[list[Point]]]
"""An entity's points from one time to another. Raises RunError."""


class _Member(NamedTuple):
    watch: Watch
    name: str

    @property
    def field(self) -> SourceField:
        return SourceField(Source(self.watch.kind, self.name), self.watch.field)


class _Loaded(NamedTuple):
    series: Series
    first_seen: float
    """When the history first has a reading."""


class Preloading:
    def __init__(
        self, clock: Clock, current_config: CurrentConfig, intake: Intake, recorder: Recorder, fetch: FetchPast
    ) -> None:
        self._clock = clock
        self._current_config = current_config
        self._intake = intake
        self._recorder = recorder
        self._fetch = fetch
        self._needed = asyncio.Event()
        self._to_fetch: dict[_Member, float] = {}
        """The entities whose history is too short, and when it begins."""
        self._fetch_needed = asyncio.Event()
        self.done = asyncio.Event()
        """Set while every series has all that the history holds."""

    def start(self) -> None:
        self._intake.series_changed.connect(self._look)
        self.done.set()
        self._look()

    async def run(self) -> None:
        values = self._intake.values
        while True:
            await self._needed.wait()
            self._needed.clear()
            if values.pasts.unloaded:
                await self._load([_Member(*each) for each in values.pasts.unloaded])
            if not values.pasts.unloaded:
                self.done.set()

    async def fetch_earlier(self) -> None:
        pause = FIRST_RETRY
        while True:
            await self._fetch_needed.wait()
            self._fetch_needed.clear()
            if error := await self._fetch_all():
                log.warning("The past of an entity could not be fetched, and is tried again later: %s", error)
                await self._clock.sleep(pause)
                self._fetch_needed.set()
            pause = min(pause * 2, MAX_RETRY) if error else FIRST_RETRY

    def take_changes(self, changes: list[Change], now: datetime) -> None:
        """A change may have brought a new member, whose series lacks its past."""
        self._look()

    def _look(self) -> None:
        if self._intake.values.pasts.unloaded:
            self.done.clear()
            self._needed.set()

    async def _fetch_all(self) -> RunError | None:
        """One entity that fails holds up no other."""
        failure = None
        for member, until in list(self._to_fetch.items()):
            try:
                if (series := self._intake.values.series(*member)) is not None:
                    since = (self._intake.now() - series.keep).timestamp()
                    if earlier := await self._fetch(member.field, since, until):
                        await self._load([member], earlier)
                del self._to_fetch[member]
            except RunError as error:
                failure = error
        return failure

    async def _load(self, members: Sequence[_Member], earlier: Sequence[Point] = ()) -> None:
        values, fields = self._intake.values, {member.field for member in members}
        until = (await self._recorder.flush()).timestamp()
        try:
            archive = await asyncio.to_thread(Archive, self._current_config.config.data_dir, fields.__contains__)
            for member in members:
                if (live := values.series(*member)) is not None:
                    keep = live.keep
                    loaded = await asyncio.to_thread(_read, archive, member, keep, until, earlier)
                    if keep >= live.keep:  # or else a rule has asked for more in the meantime
                        self._take(member, loaded, until, may_fetch=not earlier)
            archive.close()
        except FAULTS as error:
            values.pasts.unloaded.difference_update(members)
            await self._recorder.report_unreadable(error)

    def _take(self, member: _Member, loaded: _Loaded, until: float, *, may_fetch: bool) -> None:
        is_short = loaded.first_seen > until - loaded.series.keep.total_seconds()
        if (
            may_fetch
            and is_short
            and member.watch.in_home_assistants_history
            and self._current_config.config.homeassistant.url
        ):
            self._to_fetch[member] = loaded.first_seen
            self._fetch_needed.set()
        self._intake.preload(*member, loaded.series, until)


def _read(archive: Archive, member: _Member, keep: timedelta, until: float, earlier: Sequence[Point]) -> _Loaded:
    """Silences are learnt from four weeks of points only once. After that, the saved ones are brought up to date."""
    learnt_until, silences = archive.silences(member.field) or (until - MAX_DAYS * 86400, None)
    if learnt_until > until:
        learnt_until, silences = until - MAX_DAYS * 86400, None
    since = min(until - keep.total_seconds(), learnt_until)
    recorded = from_first_sight(archive.points(member.field, since, until))
    first = next(recorded, None)
    past = Past(keep, member.watch.stale_after)
    for point in chain(earlier, [first] if first else [], recorded):
        if silences and point.time >= learnt_until - 1 / TICKS_PER_SECOND:
            past.series.silences, silences = silences, None
        past.add(point)
    past.series.silences = silences or past.series.silences
    past.expire(until)
    return _Loaded(past.series, first.time if first else until)
