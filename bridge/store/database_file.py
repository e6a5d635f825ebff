"""The SQLite file: making it, checking and migrating it, copying it, and setting it aside."""

import shutil
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from bridge.util.files import sync_folder
from cron.errors import CodedError
from cron.language import _

_MIGRATIONS = Path(__file__).parent / "migrations"
_TIME_FORMAT = "%Y%m%dT%H%M%S.%fZ"
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_DISK_FAULTS = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
)
# So that a disk with a few free blocks is not taken for one that has room again.
_SPARE_BYTES = 256 * 1024


class StoreError(CodedError):
    pass


class Damaged(sqlite3.DatabaseError):
    """Damage that our own checks found, and not SQLite."""


def is_damage(error: Exception) -> bool:
    return isinstance(error, Damaged) or _code(error) in _DAMAGE


def is_disk_fault(error: Exception) -> bool:
    return isinstance(error, OSError) or _code(error) in _DISK_FAULTS


def open_file(path: Path, busy_seconds: float) -> sqlite3.Connection:
    if not path.exists():
        create(path)
    elif path.stat().st_size == 0:
        raise Damaged("the file is empty")
    connection = _connect(path, busy_seconds)
    try:
        _check(connection, path)
        _configure(connection)
        _migrate(connection)
    except BaseException:
        connection.close()
        raise
    return connection


def empty_in_memory() -> sqlite3.Connection:
    memory = _connect(":memory:")
    _initialise(memory)
    return memory


def copy_to_memory(source: sqlite3.Connection, path: Path) -> sqlite3.Connection:
    memory = _connect(":memory:")
    try:
        _copy(source, memory)
        _check(memory, path)
        _migrate(memory)
    except BaseException:
        memory.close()
        raise
    return memory


def read_into_memory(path: Path) -> sqlite3.Connection:
    """Takes no lock and writes nothing, where an ordinary reader needs room for the index of SQLite's log."""
    if not path.exists():
        return empty_in_memory()
    options = "mode=ro&vfs=unix-none" if Path(f"{path}-wal").exists() else "immutable=1"
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{options}", uri=True)) as source:
        source.execute("PRAGMA locking_mode=EXCLUSIVE")
        return copy_to_memory(source, path)


def salvage(source: sqlite3.Connection) -> sqlite3.Connection:
    """Makes a sound database in memory, with each table's rows up to the first that cannot be read."""
    memory = empty_in_memory()
    tables = [name for (name,) in memory.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    for table in sorted(tables, key=lambda name: name != "sqlite_sequence"):
        with suppress(sqlite3.Error):
            for row in source.execute(f"SELECT * FROM {table}"):
                memory.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
    return memory


def write_back(memory: sqlite3.Connection, path: Path, busy_seconds: float) -> sqlite3.Connection:
    """Replaces all that the file holds, in one step."""
    (size,) = memory.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()
    if shutil.disk_usage(path.parent).free < size + _SPARE_BYTES:
        raise OSError(_("the disk is full"))
    connection = _connect(path, 0)
    try:
        _configure(connection)
        _copy(memory, connection)
        connection.execute(f"PRAGMA busy_timeout={int(busy_seconds * 1000)}")
    except BaseException:
        connection.close()
        raise
    return connection


def set_aside(path: Path, label: str, now: datetime) -> None:
    name = f"{path}.{label}-{now.astimezone(UTC):{_TIME_FORMAT}}"
    for suffix in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{name}{suffix}")


def last_set_aside(path: Path, label: str) -> tuple[datetime, Path] | None:
    found = []
    for each in path.parent.glob(f"{path.name}.{label}-*Z"):
        with suppress(ValueError):
            found.append((datetime.strptime(each.name.rpartition("-")[2], _TIME_FORMAT).replace(tzinfo=UTC), each))
    return max(found, default=None)


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _connect(path: Path | str, busy_seconds: float = 0) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=busy_seconds, isolation_level=None, cached_statements=256)


def _initialise(connection: sqlite3.Connection) -> None:
    # A run changes a row in each of a dozen pages, and each is written whole.
    connection.execute("PRAGMA page_size=2048")
    _migrate(connection)


def _configure(connection: sqlite3.Connection) -> None:
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA journal_size_limit=8388608")


def _copy(source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    def refuse_to_wait(status: int, remaining: int, total: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise OSError("database is locked")

    source.backup(target, progress=refuse_to_wait)


def create(path: Path, content: sqlite3.Connection | None = None) -> None:
    """Makes the file under another name first, so that an empty one is damage, and not a first start cut short."""
    draft = path.with_suffix(".new")
    # SQLite would apply a log that an earlier file left behind.
    for leftover in (draft, Path(f"{draft}-journal"), Path(f"{path}-wal"), Path(f"{path}-shm")):
        leftover.unlink(missing_ok=True)
    draft.touch(0o600)
    with closing(_connect(draft)) as connection:
        if content:
            _copy(content, connection)
        else:
            _initialise(connection)
    draft.replace(path)
    sync_folder(path.parent)


def _check(connection: sqlite3.Connection, path: Path) -> None:
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > len(_versions()):
        raise StoreError(f"The database {path} is from a newer release. Upgrade, or restore a backup.")
    if version == 0:
        raise Damaged("it was not written by heartbeat2mqtt")
    verdict = connection.execute("PRAGMA quick_check(1)").fetchone()[0]
    if verdict != "ok":
        raise Damaged(" ".join(verdict.split()))


def _versions() -> list[Path]:
    return sorted(_MIGRATIONS.glob("[0-9][0-9][0-9]"))


def _migrate(connection: sqlite3.Connection) -> None:
    current = connection.execute("PRAGMA user_version").fetchone()[0]
    for folder in _versions()[current:]:
        script = "\n".join(file.read_text(encoding="utf-8") for file in sorted(folder.glob("*.sql")))
        connection.executescript(f"BEGIN; {script}\nPRAGMA user_version={int(folder.name)}; COMMIT;")
