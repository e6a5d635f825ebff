"""Reads another tool's files, within limits, and trusts nothing about their shape."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import Any

from bridge.config.job import MAX_JOBS
from bridge.config.rules import to_boolean
from bridge.util.encoding import from_json
from cron.schedule import EPOCH

MAX_STORE_BYTES = 32 * 1024 * 1024
MAX_SETTINGS_BYTES = 256 * 1024
_MAX_NUMBER = 32 * 10**12  # as milliseconds, a time shortly before the year 3000


class CannotImport(Exception):
    """Ends the command."""


class Unusable(Exception):
    """Why one job is left out."""


def read_text(path: Path, max_bytes: int = MAX_STORE_BYTES) -> str:
    try:
        if not path.is_file():
            raise CannotImport(f"{path} is not a regular file.")
        if path.stat().st_size > max_bytes:
            raise CannotImport(f"{path} is larger than {max_bytes // 1024:,} KiB, which is the limit.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise CannotImport(f"{path} is not UTF-8 text; save it as UTF-8.") from None


def parse_json(text: str) -> Any:
    try:
        # Hermes accepts a raw line break inside a string, so a store that was edited by hand may have one.
        return from_json(text, lenient=True)
    except ValueError as error:
        raise Unusable(f"is not valid JSON, or is cut off ({str(error)[:100]})") from None


def read_json(path: Path, max_bytes: int = MAX_STORE_BYTES) -> Any:
    try:
        return parse_json(read_text(path, max_bytes))
    except Unusable as error:
        raise CannotImport(f"{path} {error}.") from None


def jobs_of(document: object, path: Path, tool: str) -> list[Any]:
    """Returns the entries of a store, which is `{"jobs": [...]}` or the bare list."""
    entries = document.get("jobs") if isinstance(document, dict) else document
    if not isinstance(entries, list):
        raise CannotImport(f"{path} is not a job store: it has no list called 'jobs'.")
    check_count(len(entries), path)
    writers = {_writer(entry) for entry in entries if isinstance(entry, dict)} - {None}
    if writers and tool not in writers:
        other = min(map(str, writers))
        raise CannotImport(f"{path} looks like a store of {other}; try 'import {other}'.")
    return entries


def check_count(jobs: int, path: Path) -> None:
    if jobs > MAX_JOBS:
        raise CannotImport(f"{path} has more than {MAX_JOBS:,} entries, which is the limit.")


def _writer(entry: dict[str, Any]) -> str | None:
    if not isinstance(payload := entry.get("payload"), dict):
        return "hermes" if "prompt" in entry else None
    if payload.get("kind") in ("agent_turn", "system_event"):
        return "nanobot"
    return "openclaw" if "sessionTarget" in entry else None


def first_file(folders: Iterable[Path], *names: str) -> Path | None:
    return next((folder / name for folder in folders for name in names if (folder / name).is_file()), None)


def home_of(path: Path, *store_folders: str) -> Path | None:
    """Finds the tool's folder from the path that was given. A store that was copied out of it has none."""
    folder = path if path.is_dir() else path.parent
    if folder.name in store_folders:
        return folder.parent
    return path if path.is_dir() else None


class Record:
    """A JSON object that checks the type of each value, and knows which keys nobody asked for.

    `everyMs` and `every_ms` are one key, since nanobot writes both. Null and "" count as absent.
    """

    def __init__(self, value: object, path: str = "") -> None:
        if not isinstance(value, dict):
            raise Unusable(f"{path.rstrip('.') or 'the entry'} must be an object with keys")
        self._path = path
        self._unasked = {_fold(key): key for key in value}
        self._values = {_fold(key): item for key, item in value.items()}
        self._parts: dict[str, Record] = {}

    def raw(self, key: str) -> Any:
        self.ignore(key)
        value = self._values.get(_fold(key))
        return None if value == "" else value

    def part(self, *keys: str) -> "Record":
        key, value = keys[0], self.raw(keys[0])
        if key not in self._parts:
            self._parts[key] = Record({} if value is None else value, f"{self._path}{key}.")
        return self._parts[key].part(*keys[1:]) if keys[1:] else self._parts[key]

    def text(self, key: str) -> str | None:
        return None if (value := self.raw(key)) is None else self._as_text(key, value)

    def required(self, key: str) -> str:
        if not (text := self.text(key) or "").strip():
            raise self.mistake(key, "is missing")
        return text

    def texts(self, key: str) -> list[str] | None:
        if (value := self.raw(key)) is None:
            return None
        return [self._as_text(key, item) for item in (value if isinstance(value, list) else [value])]

    def flag(self, key: str, default: bool = False) -> bool:
        if (value := self.raw(key)) is None:
            return default
        try:
            return to_boolean(value)
        except ValueError as error:
            raise self.mistake(key, str(error)) from None

    def number(self, key: str) -> float | None:
        if (value := self.raw(key)) is None:
            return None
        try:
            if not isinstance(value, bool) and 0 <= float(value) <= _MAX_NUMBER:
                return float(value)
        except (TypeError, ValueError, OverflowError):
            pass
        raise self.mistake(key, f"must be a number from 0 to {_MAX_NUMBER:,}")

    def count(self, key: str) -> int | None:
        if (number := self.number(key)) is not None and not number.is_integer():
            raise self.mistake(key, "must be a whole number")
        return None if number is None else int(number)

    def milliseconds(self, key: str) -> datetime | None:
        """Reads a time that is given as milliseconds since 1970."""
        return EPOCH + timedelta(milliseconds=number) if (number := self.number(key)) else None

    def moment(self, key: str, zone: tzinfo = UTC) -> datetime | None:
        """Reads an ISO time. One without an offset is in `zone`."""
        if (text := self.text(key)) is None:
            return None
        try:
            moment = datetime.fromisoformat(text.strip())
        except ValueError:
            raise self.mistake(key, "must be a time such as 2027-01-15T09:00:00Z") from None
        if not 1970 <= moment.year <= 2999:
            raise self.mistake(key, "must lie between the years 1970 and 2999")
        return moment if moment.tzinfo else moment.replace(tzinfo=zone)

    def ignore(self, *keys: str) -> None:
        for key in keys:
            self._unasked.pop(_fold(key), None)

    def unread(self) -> Iterator[str]:
        """Yields the keys that say something, and that nobody asked for."""
        yield from (self._path + name for key, name in self._unasked.items() if self._values[key])
        for part in self._parts.values():
            yield from part.unread()

    def mistake(self, key: str, problem: str) -> Unusable:
        return Unusable(f"{self._path}{key} {problem}")

    def _as_text(self, key: str, value: object) -> str:
        if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:  # an id, written as 7.0
            value = int(value)
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise self.mistake(key, "must be text")
        return str(value)


def _fold(key: str) -> str:
    return key.replace("_", "").lower()
