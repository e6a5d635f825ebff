"""The SQLite file: opening it, migrating it, and transactions."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bridge.util.signals import Signal
from cron.errors import CodedError

FILE_NAME = "heartbeat2mqtt.db"

_MIGRATIONS = Path(__file__).parent / "migrations"
_IF_DAMAGED = "Restore it from a backup, or move it away to start without history and pauses."
_IF_UNWRITABLE = "Check that its disk has room, and that it can be written."


class StoreError(CodedError):
    pass


class Database:
    """What is in memory runs ahead of a transaction, so after one has failed, nothing more may be written."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        self.failed: Signal[[StoreError]] = Signal()
        self._failure: StoreError | None = None
        self._after_commit: list[Callable[[], object]] | None = None

    def open(self) -> None:
        try:
            if not self.path.exists():
                self._create()
            elif self.path.stat().st_size == 0:
                raise sqlite3.DatabaseError("the file is empty")
            self._connection = sqlite3.connect(self.path, isolation_level=None, cached_statements=256)
            self._check()
            self._connection.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA journal_size_limit=8388608"
            )
            _migrate(self._connection)
        except (sqlite3.Error, OSError) as error:
            advice = _IF_UNWRITABLE if isinstance(error, sqlite3.OperationalError | OSError) else _IF_DAMAGED
            message = f"The database {self.path} cannot be opened: {error}. It was left as it is. {advice}"
            raise StoreError(message) from None

    def close(self) -> None:
        self._connection.close()

    def query(self, sql: str, *parameters: object) -> list[Any]:
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._fail(error) from error

    def execute(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        if self._after_commit is None:
            with self.transaction():
                return self.execute(sql, *parameters)
        try:
            return self._connection.execute(sql, parameters)
        except sqlite3.DatabaseError as error:
            raise self._fail(error) from error

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            for row in rows:
                self.execute(sql, *row)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """An inner one joins the outer one. Nothing inside may await."""
        if self._after_commit is not None:
            yield
            return
        if self._failure:
            raise self._failure
        callbacks: list[Callable[[], object]] = []
        self._after_commit = callbacks
        try:
            self.execute("BEGIN")
            yield
            if self._failure:
                raise self._failure
            self.execute("COMMIT")
        finally:
            self._after_commit = None
            if self._connection.in_transaction:
                self._connection.rollback()
        for callback in callbacks:
            callback()

    def after_commit(self, callback: Callable[[], object]) -> None:
        if self._after_commit is None:
            callback()
        else:
            self._after_commit.append(callback)

    def _create(self) -> None:
        """Made under another name, so that an empty file is always damage and never a first start cut short."""
        draft = self.path.with_suffix(".new")
        draft.unlink(missing_ok=True)
        draft.touch(0o600)
        connection = sqlite3.connect(draft, isolation_level=None)
        # A run changes a row in each of a dozen pages, and each is written whole.
        connection.execute("PRAGMA page_size=2048")
        _migrate(connection)
        connection.close()
        draft.replace(self.path)

    def _check(self) -> None:
        version = self._connection.execute("PRAGMA user_version").fetchone()[0]
        if version > len(_versions()):
            raise StoreError(f"The database {self.path} is from a newer release. Upgrade, or restore a backup.")
        if version == 0:
            raise sqlite3.DatabaseError("it was not written by heartbeat2mqtt")
        verdict = self._connection.execute("PRAGMA quick_check(1)").fetchone()[0]
        if verdict != "ok":
            raise sqlite3.DatabaseError(" ".join(verdict.split()))

    def _fail(self, error: sqlite3.Error) -> StoreError:
        if self._failure is None:
            self._failure = StoreError(f"The database {self.path} failed: {error}. What it held before is kept.")
            self.failed.emit(self._failure)
        return self._failure


def _versions() -> list[Path]:
    return sorted(_MIGRATIONS.glob("[0-9][0-9][0-9]"))


def _migrate(connection: sqlite3.Connection) -> None:
    current = connection.execute("PRAGMA user_version").fetchone()[0]
    for folder in _versions()[current:]:
        script = "\n".join(file.read_text(encoding="utf-8") for file in sorted(folder.glob("*.sql")))
        connection.executescript(f"BEGIN; {script}\nPRAGMA user_version={int(folder.name)}; COMMIT;")
