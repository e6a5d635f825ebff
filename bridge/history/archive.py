"""Reads the history. It takes no lock, so another process can use it while the bridge records."""

import json
import zlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import dropwhile, zip_longest
from pathlib import Path
from typing import Any

from bridge.history.columns import TICKS_PER_SECOND, Columns, field_of, key_of, read_points, tick_of, unpack
from bridge.history.file import FILE_NAME, open_to_read
from heartbeat.values.past import Point, SourceField
from heartbeat.values.reading import Source
from heartbeat.values.silences import Silences
from heartbeat.values.types import DeviceChannel, DeviceType, TypedValue


def from_first_sight(points: Iterator[Point]) -> Iterator[Point]:
    return dropwhile(lambda point: point.heard is None, points)


class Archive:
    """The history as it is when this is made. Making it blocks, and any call may raise one of `file.FAULTS`."""

    def __init__(self, folder: Path, wanted: Callable[[SourceField], bool]) -> None:
        self._database = open_to_read(folder / FILE_NAME)
        self._recent: defaultdict[bytes, Columns] = defaultdict(lambda: Columns(0))
        is_wanted = cache(lambda key: wanted(field_of(key)))
        for (data,) in self._rows("SELECT data FROM batches ORDER BY id"):
            for key, line in unpack(data):
                if is_wanted(key):
                    self._recent[key].extend(line)
        runs = list(self._rows("SELECT first, last FROM runs ORDER BY id"))
        ends = (run[1] for run, following in zip_longest(runs, runs[1:]) if not following or following[0] != run[1])
        self._stops = sorted(tick / TICKS_PER_SECOND for tick in ends)

    def close(self) -> None:
        if self._database:
            self._database.close()

    def sources(self) -> set[Source]:
        compacted = {Source(*row) for row in self._rows("SELECT DISTINCT kind, name FROM chunks")}
        return compacted | {field_of(key).source for key in self._recent}

    def channels(self) -> dict[str, DeviceChannel]:
        channels: defaultdict[str, dict[DeviceType, TypedValue]] = defaultdict(dict)
        for (data,) in self._rows("SELECT data FROM channels"):
            for saved in json.loads(zlib.decompress(data)):
                value = TypedValue(**saved | {name: tuple(saved[name]) for name in ("device_names", "labels")})
                channels[value.key][value.type] = value
        return dict(channels)

    def silences(self, field: SourceField) -> tuple[float, Silences] | None:
        """Returns what was learnt of its silences, and up to when."""
        for time, state in self._rows("SELECT time, state FROM silences WHERE key = ?", key_of(field)):
            return time, Silences.from_json(json.loads(state))
        return None

    def points(self, field: SourceField, since: float, until: float) -> Iterator[Point]:
        """Gives the points in the order of time, from the last one before `since` on."""
        earlier = None
        for point in self._with_stops(field, since, tick_of(until) / TICKS_PER_SECOND):
            if point.time < since:
                earlier = point
                continue
            if earlier:
                yield earlier
                earlier = None
            yield point
        if earlier:
            yield earlier

    def _with_stops(self, field: SourceField, since: float, until: float) -> Iterator[Point]:
        """Adds a gap wherever the bridge stopped. Where the clock was set back, the first points written stand."""
        last = None
        for line in self._lines(field, tick_of(since)):
            for point in read_points(line):
                if point.time <= until and (last is None or point.time >= last.time):
                    if last and (stop := self._stop_between(last.time, point.time)):
                        yield stop
                    yield point
                    last = point
        if last and (stop := self._stop_between(last.time, until)):
            yield stop

    def _stop_between(self, start: float, end: float) -> Point | None:
        index = bisect_left(self._stops, start)
        return Point(self._stops[index], gap="blind") if index < len(self._stops) and self._stops[index] < end else None

    def _lines(self, field: SourceField, since: int) -> Iterator[bytes]:
        key = key_of(field)
        chunks = sorted(self._rows("SELECT id, last FROM chunks WHERE kind = ? AND name = ?", *field.source))
        first = next((index for index, (_, last) in enumerate(chunks) if last >= since), len(chunks))
        for chunk, _ in chunks[max(first - 1, 0) :]:
            [(data,)] = self._rows("SELECT data FROM chunks WHERE id = ?", chunk)
            if line := dict(unpack(data)).get(key):
                yield line
        if key in self._recent:
            yield self._recent[key].line()

    def _rows(self, sql: str, *parameters: object) -> Iterator[Any]:
        return self._database.execute(sql, parameters) if self._database else iter(())
