"""The recorded history, as readings to replay."""

import asyncio
import heapq
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import chain, groupby, islice, zip_longest
from operator import itemgetter

from bridge.config.load import Config
from bridge.history.archive import Archive, from_first_sight
from bridge.history.file import FAULTS
from bridge.homeassistant.recorder import fetch_past, find_entities
from bridge.store.database import StoreError
from cron.clock import readable
from cron.run import RunError
from heartbeat.kinds.entity import EntityWatch
from heartbeat.replay import RecordedPoints, Recording
from heartbeat.values.past import Point, SourceField
from heartbeat.values.reading import Source
from heartbeat.values.watch import Known, Watch

MAX_FETCHED_POINTS = 1_000_000
_OFF = "No history is recorded, since `history` is off. The command can replay a file, with --readings."


async def read_history(config: Config, watches: Mapping[Watch, timedelta], start: datetime, end: datetime) -> Recording:
    """For the command and the request alike, so it takes no lock and writes nothing. Have the bridge flush first.

    Each watch has how far its rules look back, and so how long before `start` its records begin.
    The running bridge draws the records one at a time between its other work, so each must come quickly.
    """
    if not config.history.enabled:
        return Recording(start, end, warnings=(_OFF,))
    reader = _Reader(config, watches, start, end)
    try:
        await asyncio.to_thread(reader.open)
        await reader.fetch_earlier()
        return await asyncio.to_thread(reader.recording)
    except FAULTS as error:
        raise _unreadable(error) from None


class _Reader:
    def __init__(self, config: Config, watches: Mapping[Watch, timedelta], start: datetime, end: datetime) -> None:
        self._config = config
        self._since = {watch: (start - span).timestamp() for watch, span in watches.items()}
        self._frame = Recording(start, end)
        self._known = Known()
        self._end = end.timestamp()
        self._streams: dict[SourceField, Iterator[Point]] = {}
        self._first_seen: dict[SourceField, float] = {}
        self._warnings: list[str] = []

    def open(self) -> None:
        archive = Archive(self._config.data_dir, self._is_wanted)
        self._frame = replace(self._frame, channels=archive.channels())
        self._known.channels.update(self._frame.channels)
        for field, since in self._fields(archive.sources()).items():
            points = from_first_sight(archive.points(field, since, self._end))
            if first := next(points, None):
                self._prepend(field, [first], points)

    async def fetch_earlier(self) -> None:
        settings = self._config.homeassistant
        watches = [watch for watch in self._since if watch.in_home_assistants_history]
        if not (watches and settings.url):
            return
        try:
            entities = await find_entities(settings, [pattern for watch in watches for pattern in watch.patterns])
            room = MAX_FETCHED_POINTS
            for field, since in self._fields(Source(EntityWatch.kind, name) for name in entities).items():
                if room <= 0:
                    raise RunError(f"it has more than {MAX_FETCHED_POINTS:,} readings; take a shorter span")
                if earlier := await fetch_past(settings, field, since, self._first_seen.get(field, self._end)):
                    self._prepend(field, earlier, self._streams.get(field, ()))
                    room -= len(earlier)
        except RunError as error:
            self._warnings.append(f"The past from Home Assistant's recorder is incomplete: {error}.")

    def recording(self) -> Recording:
        """Each field is blind until its first point, so that the time before says nothing about a device."""
        if not self._streams:
            nothing = "The history has no readings for this. The command can replay a file, with --readings."
            return replace(self._frame, warnings=(*self._warnings, nothing))
        first_seen, start = min(self._first_seen.values()), self._frame.start.timestamp()
        if first_seen > start:
            moment = datetime.fromtimestamp(first_seen, UTC)
            self._warnings.append(f"The history begins at {readable(moment, self._config.timezone)}.")
        unseen = Point(min(first_seen, start - 1), gap="blind")
        by_source = sorted(self._streams, key=lambda field: field.source)
        streams = (map(partial(_entry, field), chain([unseen], self._streams[field])) for field in by_source)
        records = _records(heapq.merge(*streams, key=itemgetter(0)))
        primed = list(islice(records, 1))  # the first one starts every stream
        return replace(self._frame, records=chain(primed, records), warnings=tuple(self._warnings))

    def _is_wanted(self, field: SourceField) -> bool:
        """The devices are not known yet, so a watch without patterns may want any source."""
        watches = [watch for watch in self._since if (watch.kind, watch.field) == (field.source.kind, field.field)]
        return any(not watch.patterns or watch.matches(field.source.name, self._known) for watch in watches)

    def _fields(self, sources: Iterable[Source]) -> dict[SourceField, float]:
        """Those of the sources that are watched, and from when on they are needed."""
        fields: dict[SourceField, float] = {}
        for source in sources:
            for watch, since in self._since.items():
                if watch.kind == source.kind and watch.matches(source.name, self._known):
                    field = SourceField(source, watch.field)
                    fields[field] = min(since, fields.get(field, since))
        return fields

    def _prepend(self, field: SourceField, earlier: list[Point], later: Iterable[Point]) -> None:
        self._streams[field] = chain(earlier, later)
        self._first_seen[field] = earlier[0].time


def _entry(field: SourceField, point: Point) -> tuple[float, SourceField, Point]:
    return point.time, field, point


def _records(entries: Iterator[tuple[float, SourceField, Point]]) -> Iterator[RecordedPoints]:
    """The fields that one message brought come together again."""
    try:
        for (time, source), group in groupby(entries, lambda entry: (entry[0], entry[1].source)):
            by_field: dict[str | None, list[Point]] = {}
            for _, field, point in group:
                by_field.setdefault(field.field, []).append(point)
            moment = datetime.fromtimestamp(time, UTC)
            for points in zip_longest(*by_field.values()):
                yield RecordedPoints(moment, source, {name: p for name, p in zip(by_field, points, strict=True) if p})
    except FAULTS as error:
        raise _unreadable(error) from None


def _unreadable(error: Exception) -> StoreError:
    return StoreError(f"the history cannot be read: {error}")
