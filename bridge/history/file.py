"""The history's SQLite file, and its format."""

import sqlite3
import zlib
from pathlib import Path

from bridge.store.database_file import Damaged, StoreError, is_damage

FILE_NAME = "history.db"
FORMAT = 1
FAULTS = (sqlite3.Error, OSError, zlib.error, ValueError, StoreError)
"""What reading or writing it can raise."""

# Times are in ticks. `uptime` is for how many seconds bridges had recorded in all, which no wrong clock can change.
_TABLES = f"""
PRAGMA auto_vacuum=INCREMENTAL;
BEGIN;
CREATE TABLE runs (id INTEGER PRIMARY KEY, first INTEGER NOT NULL, last INTEGER NOT NULL, uptime REAL NOT NULL);
CREATE TABLE batches (id INTEGER PRIMARY KEY, first INTEGER NOT NULL, uptime REAL NOT NULL, data BLOB NOT NULL);
CREATE TABLE periods (id INTEGER PRIMARY KEY, first INTEGER NOT NULL, uptime REAL NOT NULL);
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY, period INTEGER NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, last INTEGER NOT NULL,
    data BLOB NOT NULL
);
CREATE INDEX chunks_by_source ON chunks (kind, name, last);
CREATE INDEX chunks_by_period ON chunks (period);
CREATE TABLE silences (key BLOB PRIMARY KEY, time REAL NOT NULL, uptime REAL NOT NULL, state TEXT NOT NULL);
CREATE TABLE channels (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
PRAGMA user_version={FORMAT};
COMMIT;
"""


def is_damaged(error: Exception) -> bool:
    return is_damage(error) or isinstance(error, zlib.error | ValueError)


def open_to_write(path: Path) -> sqlite3.Connection:
    path.touch(0o600)
    connection = sqlite3.connect(path, isolation_level=None)
    try:
        if not _has_tables(connection):
            connection.executescript(_TABLES)
        # A power cut may cost the last batch, and then its run ends earlier too.
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA journal_size_limit=0")
        connection.executescript("PRAGMA cache_size=-512; PRAGMA wal_autocheckpoint=128")
    except BaseException:
        connection.close()
        raise
    return connection


def open_to_read(path: Path) -> sqlite3.Connection | None:
    """It sees the file as it is now, whatever is written later. None if nothing was ever recorded."""
    if not path.exists():
        return None
    address = f"{path.absolute().as_uri()}?mode=rw"  # a read-only connection would leave SQLite's log files behind
    connection = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
    try:
        connection.executescript("PRAGMA query_only=ON; PRAGMA cache_size=-512; BEGIN")
        if _has_tables(connection):
            return connection
    except BaseException:
        connection.close()
        raise
    connection.close()
    return None


def _has_tables(connection: sqlite3.Connection) -> bool:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise StoreError("it is from a newer release; upgrade, or move it away")
    if version == 0 and connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise Damaged("it was not written by heartbeat2mqtt")
    return bool(version)
