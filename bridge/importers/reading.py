"""Reads another tool's files, within limits, and trusts nothing about their shape."""

import json
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial
from pathlib import Path
from typing import Any

from bridge.config.job import MAX_JOBS
from bridge.config.rules import to_boolean
from bridge.util.encoding import MAX_JSON_DEPTH
from cron.schedule import EPOCH
from cron.text import encodable

MAX_STORE_BYTES = 32 * 1024 * 1024
MAX_SETTINGS_BYTES = 256 * 1024
_MAX_NUMBER = 32 * 10**12  # as milliseconds, a time shortly before the year 3000
# Hermes accepts a raw line break inside a string, so a store that was edited by hand may have one.
_LOADS = partial(json.loads, strict=False)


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


def read_json(path: Path, max_bytes: int = MAX_STORE_BYTES, loads: Callable[[str], Any] = _LOADS) -> Any:
    try:
        return parse_json(read_text(path, max_bytes), loads)
    except Unusable as error:
        raise CannotImport(f"{path} {error}.") from None


def parse_json(text: str, loads: Callable[[str], Any] = _LOADS) -> Any:
    too_deep = Unusable(f"is nested more than {MAX_JSON_DEPTH} levels deep")
    if not text.strip():
        raise Unusable("is empty")
    try:
        document = loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise Unusable(f"is not valid JSON, or is cut off ({str(error)[:100]})") from None
    level = [document]
    for _ in range(MAX_JSON_DEPTH + 1):
        containers = (each for each in level if isinstance(each, dict | list))
        level = [item for each in containers for item in (each.values() if isinstance(each, dict) else each)]
    if level:
        raise too_deep
    return document


def jobs_of(document: object, path: Path, tool: str) -> list[Any]:
    """The entries of a store, which is `{"jobs": [...]}` or the bare list."""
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


class Record:
    """A JSON object that checks the type of each value, and knows which keys nobody asked for.

    `everyMs` and `every_ms` are one key, since nanobot writes both. Null and "" count as absent.
    """

    def __init__(self, value: object, path: str = "") -> None:
        if not isinstance(value, dict):
            raise Unusable(f"{path.rstrip('.') or 'the entry'} must be an object with keys")
        self._path = path
        self._names = {_fold(key): key for key in value}
        self._values = {_fold(key): item for key, item in value.items()}
        self._asked: set[str] = set()
        self._parts: dict[str, Record] = {}

    def raw(self, key: str) -> Any:
        self._asked.add(_fold(key))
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
        """A time, given as milliseconds since 1970."""
        return EPOCH + timedelta(milliseconds=number) if (number := self.number(key)) else None

    def moment(self, key: str, zone: tzinfo = UTC) -> datetime | None:
        """An ISO time. One without an offset is in `zone`."""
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
        self._asked.update(map(_fold, keys))

    def unread(self) -> Iterator[str]:
        """The keys that say something, and that nobody asked for."""
        yield from (self._path + self._names[key] for key, item in self._values.items() if self._is_unread(key, item))
        for part in self._parts.values():
            yield from part.unread()

    def mistake(self, key: str, problem: str) -> Unusable:
        return Unusable(f"{self._path}{key} {problem}")

    def _is_unread(self, key: str, value: object) -> bool:
        return key not in self._asked and bool(value)

    def _as_text(self, key: str, value: object) -> str:
        if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:  # an id, written as 7.0
            value = int(value)
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise self.mistake(key, "must be text")
        text = str(value)
        if encodable(text) != text:
            raise self.mistake(key, "holds half a surrogate pair, which is not text")
        return text


def _fold(key: str) -> str:
    return key.replace("_", "").lower()
