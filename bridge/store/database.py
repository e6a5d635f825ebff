"""Transactions on the SQLite file, or on a copy in memory while the file cannot be written."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from bridge.store import database_file
from bridge.store.database_file import StoreError as StoreError
from bridge.store.database_file import is_damage, is_disk_fault
from bridge.util.files import inode
from bridge.util.signals import Signal
from cron.clock import Clock
from cron.language import _

FILE_NAME = "heartbeat2mqtt.db"

# A command can wait for a lock. The bridge cannot, since the wait holds up its alerts.
_COMMAND_BUSY_SECONDS = 5
_BRIDGE_BUSY_SECONDS = 0.1
_IF_DAMAGED = "Restore it from a backup, or move it away to start without history and pauses."
_IF_UNWRITABLE = "Check that its disk has room, and that it can be written."


class Database:
    """What is in memory runs ahead of a transaction, so after one has failed, nothing more may be written."""

    def __init__(self, folder: Path, clock: Clock | None = None) -> None:
        self._clock = clock or Clock()
        self._failure: StoreError | None = None
        self._after_commit: list[Callable[[], object]] | None = None
        self._statements: list[tuple[str, Sequence[object]]] = []
        self._carry_on = False
        self._inode: int | None = None
        self._file_is_damaged = False
        self.path = folder / FILE_NAME
        self.fault: str | None = None
        """Why the file cannot be written, while the copy in memory is in use."""
        self.durability_changed: Signal[[]] = Signal()
        """It may come in the middle of a transaction, so a listener must not use the database."""
        self.committed: Signal[[]] = Signal()
        """Before the callbacks of `after_commit`, for what cannot wait for them."""
        self.failed: Signal[[StoreError]] = Signal()
        self.rolled_back: Signal[[BaseException]] = Signal()
        """An exception undid writes, so what their authors hold in memory is no longer what is stored."""

    @property
    def is_durable(self) -> bool:
        """Whether a commit reaches the disk."""
        return self.fault is None

    def open(self, *, carry_on: bool = False) -> None:
        """Opens the file. With `carry_on`, one that is damaged or cannot be written is no error, now or later."""
        self._carry_on = carry_on
        try:
            self._open()
        except (sqlite3.Error, OSError) as error:
            advice = _IF_DAMAGED if is_damage(error) else _IF_UNWRITABLE
            message = f"The database {self.path} cannot be opened: {error}. It was left as it is. {advice}"
            raise StoreError(message) from None

    def close(self) -> None:
        self._connection.close()

    def query(self, sql: str, *parameters: object) -> list[Any]:
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            self._move_to_memory(error)
            return self.query(sql, *parameters)

    def execute(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        if self._after_commit is None:
            with self.transaction():
                return self.execute(sql, *parameters)
        try:
            cursor = self._connection.execute(sql, parameters)
        except sqlite3.DatabaseError as error:
            self._move_to_memory(error)
            return self.execute(sql, *parameters)
        self._statements.append((sql, parameters))
        return cursor

    def replace(self, table: str, /, **row: object) -> None:
        """Inserts a row, in place of any with the same primary key."""
        self.execute(f"REPLACE INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", *row.values())

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            for row in rows:
                self.execute(sql, *row)

    def transaction(self) -> AbstractContextManager[None]:
        """Opens a transaction, or joins the one that is open. Nothing inside may await."""
        return self._outer_transaction() if self._after_commit is None else nullcontext()

    @contextmanager
    def _outer_transaction(self) -> Iterator[None]:
        if self._failure:
            raise self._failure
        callbacks: list[Callable[[], object]] = []
        self._after_commit = callbacks
        try:
            self.execute("BEGIN")
            yield
            if self._failure:
                raise self._failure
            if self._has_written:
                self.check_file()
            self.execute("COMMIT")
        except Exception as error:
            if self._has_written and not self._failure:
                self.rolled_back.emit(error)
            raise
        finally:
            self._after_commit = None
            self._statements.clear()
            if self._connection.in_transaction:
                self._connection.rollback()
        self.committed.emit()
        for callback in callbacks:
            callback()

    def after_commit(self, callback: Callable[[], object]) -> None:
        if self._after_commit is None:
            callback()
        else:
            self._after_commit.append(callback)

    def check_file(self) -> None:
        """Moves to memory if the file was deleted, since SQLite would go on writing to it and report no error."""
        if self.is_durable and inode(self.path) != self._inode:
            self._move_to_memory(OSError(_("it was deleted or replaced")))

    def return_to_disk(self) -> None:
        """Tries to write the copy in memory back. The caller must hold the data folder's lock."""
        if self.is_durable:
            return
        try:
            if self._file_is_damaged:
                database_file.set_aside(self.path, "corrupt", self._clock.now())
                self._file_is_damaged = False
            elif inode(self.path) not in (None, self._inode):
                database_file.set_aside(self.path, "replaced", self._clock.now())
            if not self.path.exists():
                database_file.create(self.path, self._connection)
                self._inode = inode(self.path)
            connection = database_file.write_back(self._connection, self.path, _BRIDGE_BUSY_SECONDS)
        except (sqlite3.Error, OSError) as error:
            self._file_is_damaged |= is_damage(error)
            return
        self._connection.close()
        self._use_file(connection)
        self.durability_changed.emit()

    def last_corruption(self) -> tuple[datetime, Path] | None:
        """Returns when a damaged file was last set aside, and where it is now."""
        return database_file.last_set_aside(self.path, "corrupt")

    def fail(self, error: StoreError) -> StoreError:
        """Refuses all further transactions. Returns the first such error."""
        if self._failure is None:
            self._failure = error
            self.failed.emit(error)
        return self._failure

    @property
    def _has_written(self) -> bool:
        return len(self._statements) > 1  # the first is BEGIN

    def _open(self) -> None:
        try:
            busy_seconds = _BRIDGE_BUSY_SECONDS if self._carry_on else _COMMAND_BUSY_SECONDS
            self._use_file(database_file.open_file(self.path, busy_seconds))
        except (sqlite3.Error, OSError) as error:
            if not self._can_carry_on(error):
                raise
            self._connection = self._read_or_start_empty(error)
            self._inode = inode(self.path)
            self.fault = str(error)
            if self._file_is_damaged:
                self.return_to_disk()

    def _read_or_start_empty(self, cause: Exception) -> sqlite3.Connection:
        if not is_damage(cause):
            try:
                return database_file.read_into_memory(self.path)
            except sqlite3.Error as error:
                if not is_damage(error):
                    raise
        self._file_is_damaged = True
        return database_file.empty_in_memory()

    def _use_file(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._inode = inode(self.path)
        self.fault = None

    def _can_carry_on(self, error: Exception) -> bool:
        return self._carry_on and self.is_durable and (is_disk_fault(error) or is_damage(error))

    def _move_to_memory(self, cause: Exception) -> None:
        """Goes on with a copy in memory, and repeats there what the open transaction has written so far."""
        failure = StoreError(f"The database {self.path} failed: {cause}. What it held before is kept.")
        if not self._can_carry_on(cause):
            raise self.fail(failure) from cause
        self.fault = str(cause)
        with closing(self._connection) as file:
            with suppress(sqlite3.Error):
                file.rollback()
            try:
                self._connection = database_file.copy_to_memory(file, self.path)
            except (sqlite3.Error, OSError):
                self._connection = database_file.salvage(file)
                self._file_is_damaged = True
        self._file_is_damaged |= is_damage(cause)
        try:
            for sql, parameters in self._statements:
                self._connection.execute(sql, parameters)
        except sqlite3.Error as error:
            raise self.fail(failure) from error
        self.durability_changed.emit()
