"""Gives each series its past: from the history, and for an entity, the time before that from Home Assistant."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta
from itertools import chain
from typing import NamedTuple

from bridge.config.homeassistant import HomeAssistantSettings
from bridge.history.archive import Archive, from_first_sight
from bridge.history.columns import TICKS_PER_SECOND
from bridge.history.file import FAULTS
from bridge.history.recorder import Recorder
from bridge.intake.adapter import Services
from cron.run import RunError
from heartbeat.values.change import Change
from heartbeat.values.past import Past, Point, SourceField
from heartbeat.values.reading import Source
from heartbeat.values.series import Series
from heartbeat.values.silences import MAX_DAYS
from heartbeat.values.watch import Watch

log = logging.getLogger(__name__)

FIRST_RETRY = timedelta(seconds=10)
MAX_RETRY = timedelta(hours=1)

FetchPast = Callable[[HomeAssistantSettings, SourceField, float, float], Awaitable[list[Point]]]
"""An entity's points from one time to another. Raises RunError."""


class _Member(NamedTuple):
    watch: Watch
    name: str

    @property
    def field(self) -> SourceField:
        return SourceField(Source(self.watch.kind, self.name), self.watch.field)


class Preloading:
    def __init__(self, services: Services, recorder: Recorder, fetch: FetchPast) -> None:
        self._clock = services.clock
        self._current_config = services.current_config
        self._intake = services.intake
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
                    settings = self._current_config.config.homeassistant
                    if earlier := await self._fetch(settings, member.field, since, until):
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
                if (live := values.series(*member)) is None:
                    continue
                keep = live.keep
                series, first_seen = await asyncio.to_thread(_read, archive, member, keep, until, earlier)
                if keep >= live.keep:  # or else a rule has asked for more in the meantime
                    if not earlier and first_seen > until - keep.total_seconds():
                        self._want_earlier(member, first_seen)
                    self._intake.preload(*member, series, until)
            archive.close()
        except FAULTS as error:
            values.pasts.unloaded.difference_update(members)
            await self._recorder.report_unreadable(error)

    def _want_earlier(self, member: _Member, first_seen: float) -> None:
        if member.watch.in_home_assistants_history and self._current_config.config.homeassistant.url:
            self._to_fetch[member] = first_seen
            self._fetch_needed.set()


def _read(
    archive: Archive, member: _Member, keep: timedelta, until: float, earlier: Sequence[Point]
) -> tuple[Series, float]:
    """Returns the series, and when the history first has a reading of it."""
    # Silences are learnt from four weeks of points only once. After that, the saved ones are brought up to date.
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
    return past.series, first.time if first else until
