"""OpenClaw's three stores: `openclaw.sqlite`, the output of `cron list --all --json`, and `jobs.json`."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bridge.config.job import MAX_JOBS
from bridge.importers.reading import (
    MAX_STORE_BYTES,
    CannotImport,
    Unusable,
    check_count,
    jobs_of,
    parse_json,
    read_json,
)
from bridge.util.files import stamp

MAX_DATABASE_BYTES = 1024**3
_COPY_ATTEMPTS = 3
_SQLITE_HEADER = b"SQLite format 3\0"


@dataclass(slots=True)
class OpenClawStore:
    entries: list[Any]
    scratch: dict[str, str] = field(default_factory=dict)
    """The notes that a job keeps, by its id. A heartbeat's are its checklist."""
    notes: list[str] = field(default_factory=list)


def read_store(path: Path) -> OpenClawStore | None:
    """None for a database from before OpenClaw kept its jobs there."""
    with path.open("rb") as file:
        is_database = file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    return _read_database(path) if is_database or path.suffix == ".sqlite" else _read_json(path)


def _read_json(path: Path) -> OpenClawStore:
    document = read_json(path)
    store = OpenClawStore(jobs_of(document, path, "openclaw"))
    if isinstance(document, dict) and document.get("hasMore"):
        store.notes.append(f"{path.name} is one page of a longer list. Import OpenClaw's folder to get the rest.")
    if (beside := path.with_name(f"{path.stem}-state.json")).exists():
        saved = read_json(beside)
        states = saved.get("jobs") if isinstance(saved, dict) else None
        if not isinstance(states, dict):
            raise CannotImport(f"{beside} has no 'jobs' with a state for each id.")
        for entry in (entry for entry in store.entries if isinstance(entry, dict)):
            if isinstance(kept := states.get(str(entry.get("id"))), dict):
                entry["state"] = kept.get("state")
    return store


def _read_database(path: Path) -> OpenClawStore | None:
    with tempfile.TemporaryDirectory() as folder:
        try:
            with closing(sqlite3.connect(_copy(path.resolve(), Path(folder)))) as database:
                database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_STORE_BYTES)
                return _read_tables(database, path)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise CannotImport(f"{path} cannot be read as OpenClaw's database: {str(error)[:100]}.") from None


def _copy(path: Path, folder: Path) -> Path:
    """Even a read-only connection writes beside a WAL database, and an immutable one misses what is in the WAL."""
    originals = [path.with_name(path.name + suffix) for suffix in ("", "-wal", "-journal")]
    for attempt in range(_COPY_ATTEMPTS):
        before = [stamp(original) for original in originals]
        if sum(seen.size for seen in before if seen) > MAX_DATABASE_BYTES:
            raise CannotImport(f"{path} is larger than 1 GiB; import the output of 'openclaw cron list --all --json'.")
        place = folder / str(attempt)
        place.mkdir()
        for original in filter(Path.is_file, originals):
            shutil.copyfile(original, place / original.name)
        if before == [stamp(original) for original in originals]:
            return place / path.name
        shutil.rmtree(place)
    raise CannotImport(f"{path} keeps changing; stop OpenClaw, and import again.")


def _read_tables(database: sqlite3.Connection, path: Path) -> OpenClawStore | None:
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    if "cron_jobs" not in tables:
        return None
    count, size = database.execute("SELECT count(*), total(length(job_json)) FROM cron_jobs").fetchone()
    check_count(count, path)
    if size > MAX_STORE_BYTES:
        raise CannotImport(f"The jobs of {path} are larger than {MAX_STORE_BYTES >> 20} MiB, which is the limit.")
    rows = database.execute("SELECT job_id, enabled, job_json, state_json FROM cron_jobs ORDER BY sort_order, rowid")
    store = OpenClawStore([_entry(*row) for row in rows])
    if "cron_job_scratch" in tables:
        notes = database.execute("SELECT job_id, content FROM cron_job_scratch LIMIT ?", (MAX_JOBS,))
        store.scratch = {str(job_id): content for job_id, content in notes if isinstance(content, str)}
    return store


def _entry(job_id: object, enabled: object, job_json: object, state_json: object) -> object:
    try:
        job, state = parse_json(str(job_json)), parse_json(str(state_json or "{}"))
    except Unusable as error:
        return Unusable(f"the row of the job {str(job_id)[:80]} {error}")
    if not isinstance(job, dict):
        return job
    return {"id": job_id} | job | {"state": state} | ({} if enabled else {"enabled": False})
