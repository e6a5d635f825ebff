"""Writes batches, compacts them, and drops the oldest. It blocks, so it belongs on a thread of its own."""

import json
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from bridge.config.settings import HistorySettings
from bridge.history.columns import Columns, field_of, pack, tick_of, unpack
from bridge.history.file import FILE_NAME, open_to_write
from bridge.store.database_file import set_aside
from bridge.util.files import inode
from heartbeat.values.reading import Source
from heartbeat.values.types import DeviceChannel

WRITTEN_AFTER = timedelta(minutes=5)
# A longer period compresses better, and takes more memory while it is compacted.
COMPACTED_AFTER = timedelta(hours=6)
MAX_BATCHES_BYTES = 16 * 10**6
# Each pass holds only its share of the sources in memory.
_COMPACTION_PASSES = 4
_WRITE_DELAY = timedelta(minutes=1)


@dataclass(frozen=True, slots=True)
class Batch:
    run_start: float
    """Since when all was recorded. Values do not hold from one run into the next."""
    until: float
    seconds: float
    """How much time has passed since the batch before."""
    columns: Mapping[bytes, Columns]
    silences: Mapping[bytes, dict[str, Any]]
    channels: Mapping[str, DeviceChannel] = field(default_factory=dict)
    """The devices as they are now, which a replay needs to tell what a watch by type means."""


class Writer:
    def __init__(self, folder: Path, last_alive: datetime | None) -> None:
        self.path = folder / FILE_NAME
        self._marker = folder / "history.open"
        """It is there while all that is older than WRITTEN_AFTER has been written."""
        self._last_alive = last_alive
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._run: tuple[int, float] | None = None
        """Its row and its start."""
        self._uptime = 0.0
        self._channels: Mapping[str, DeviceChannel] | None = None

    def write(self, batch: Batch) -> None:
        if self._connection and inode(self.path) != self._inode:
            raise OSError("it was deleted or replaced")
        until = tick_of(batch.until)
        with self._transaction() as database:
            self._uptime += batch.seconds
            if self._run is None or self._run[1] != batch.run_start:
                row = database.execute("INSERT INTO runs VALUES (NULL, ?, 0, 0)", (tick_of(batch.run_start),))
                self._run = row.lastrowid or 0, batch.run_start
            database.execute("UPDATE runs SET last = ?, uptime = ? WHERE id = ?", (until, self._uptime, self._run[0]))
            if batch.columns:
                first = min(each.first for each in batch.columns.values())
                values = (first, self._uptime, pack(batch.columns))
                database.execute("INSERT INTO batches VALUES (NULL, ?, ?, ?)", values)
            states = ((key, batch.until, self._uptime, json.dumps(state)) for key, state in batch.silences.items())
            database.executemany("REPLACE INTO silences VALUES (?, ?, ?, ?)", states)
            if batch.channels != self._channels:
                values_of_types = [each._asdict() for channel in batch.channels.values() for each in channel.values()]
                database.execute(
                    "REPLACE INTO channels VALUES (1, ?)", (zlib.compress(json.dumps(values_of_types).encode()),)
                )
                self._channels = batch.channels
        if not self._marker.exists():
            self._marker.touch()

    def clean_up(self, settings: HistorySettings) -> bool:
        """Returns whether a new period has begun."""
        with self._transaction() as database:
            oldest, size = database.execute("SELECT min(uptime), total(length(data)) FROM batches").fetchone()
            is_large = size > min(MAX_BATCHES_BYTES, settings.max_size / 10)
            is_old = oldest is not None and self._uptime - oldest >= min(COMPACTED_AFTER, settings.keep).total_seconds()
            if is_large or is_old:
                self._compact(database)
            has_dropped = self._drop_oldest(database, settings)
        if has_dropped and self._size(database, "page_count") > settings.max_size:
            database.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(PASSIVE)")
        return bool(is_large or is_old)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
        self._run = None
        self._channels = None
        self._last_alive = None
        with suppress(OSError):  # on a disk that is read-only, the time of the last sign of life stands still too
            self._marker.unlink()

    def set_aside(self, now: datetime) -> None:
        self.close()
        set_aside(self.path, "corrupt", now)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        database = self._connection or self._open()
        with database:
            database.execute("BEGIN IMMEDIATE")
            yield database

    def _open(self) -> sqlite3.Connection:
        self._connection = database = open_to_write(self.path)
        self._inode = inode(self.path)
        run, self._uptime = database.execute("SELECT max(id), coalesce(uptime, 0) FROM runs").fetchone()
        if self._last_alive and self._marker.exists():
            # It was killed. It wrote nothing in a time in which nothing changed, so that time is no gap.
            complete = tick_of((self._last_alive - WRITTEN_AFTER - _WRITE_DELAY).timestamp())
            database.execute("UPDATE runs SET last = max(last, ?) WHERE id = ?", (complete, run))
        return database

    def _compact(self, database: sqlite3.Connection) -> None:
        """The fields of one source share a chunk, where the times that they have in common cost nothing."""
        period = database.execute("INSERT INTO periods SELECT NULL, min(first), max(uptime) FROM batches").lastrowid
        source_of = {key: field_of(key).source for key in {key for key, _ in _batched_lines(database)}}
        sources = sorted(set(source_of.values()))
        for index in range(_COMPACTION_PASSES):
            joined: dict[Source, defaultdict[bytes, Columns]] = {
                source: defaultdict(lambda: Columns(0)) for source in sources[index::_COMPACTION_PASSES]
            }
            for key, line in _batched_lines(database):
                if source_of[key] in joined:
                    joined[source_of[key]][key].extend(line)
            for source, fields in joined.items():
                row = (period, *source, max(each.last for each in fields.values()), pack(fields))
                database.execute("INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?)", row)
        database.execute("DELETE FROM batches")

    def _drop_oldest(self, database: sqlite3.Connection, settings: HistorySettings) -> bool:
        expired, has_dropped = self._uptime - settings.keep.total_seconds(), False
        for period, uptime in database.execute("SELECT id, uptime FROM periods ORDER BY id").fetchall():
            if uptime >= expired and self._size(database, "page_count - freelist_count") <= settings.max_size:
                break
            database.execute("DELETE FROM chunks WHERE period = ?", (period,))
            database.execute("DELETE FROM periods WHERE id = ?", (period,))
            has_dropped = True
        if has_dropped:
            database.execute("DELETE FROM silences WHERE uptime < ?", (expired,))
            database.execute(
                "DELETE FROM runs WHERE id < (SELECT max(id) FROM runs) AND last < "
                "(SELECT min(first) FROM (SELECT first FROM periods UNION ALL SELECT first FROM batches))"
            )
        return has_dropped

    @staticmethod
    def _size(database: sqlite3.Connection, pages: str) -> int:
        tables = "pragma_page_count, pragma_freelist_count, pragma_page_size"
        size: int = database.execute(f"SELECT ({pages}) * page_size FROM {tables}").fetchone()[0]
        return size


def _batched_lines(database: sqlite3.Connection) -> Iterator[tuple[bytes, bytes]]:
    for (data,) in database.execute("SELECT data FROM batches ORDER BY id"):
        yield from unpack(data)
