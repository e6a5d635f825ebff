"""OpenClaw: finds its settings, its workspace and its store.

The store is `openclaw.sqlite`, the output of `cron list --all --json`, or an older `jobs.json`.
"""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from bridge.config.job import MAX_JOBS
from bridge.importers import openclaw_job, schedules
from bridge.importers.reading import (
    MAX_SETTINGS_BYTES,
    MAX_STORE_BYTES,
    CannotImport,
    Record,
    Unusable,
    check_count,
    first_file,
    home_of,
    jobs_of,
    parse_json,
    read_json,
    read_text,
)
from bridge.importers.source import (
    CHECKLIST,
    Destination,
    File,
    ImportSource,
    JobDraft,
    collect_workspace,
    is_workspace,
    listed,
    named_folder,
    short_hash,
)
from bridge.util.encoding import sanitize
from bridge.util.files import stamp
from cron.clock import iso

MAX_DATABASE_BYTES = 1024**3
_SQLITE_HEADER = b"SQLite format 3\0"

_STORES = ("state/openclaw.sqlite", "openclaw.sqlite", "cron/jobs.json", "jobs.json", "cron-list.json")
# By the start of their `declarationKey`. People and plug-ins set that key too, so its presence alone says nothing.
_MAINTENANCE = {
    "memory-core:": "it is OpenClaw's own upkeep of its memory; here the built-in job 'dream' does that",
    "skill-collection-review:": "it is OpenClaw's own review of its skills, which could rewrite or remove yours here",
}
# From before the memory job had a key.
_MEMORY_PROMPT = "__openclaw_memory_core_"


@dataclass(slots=True)
class OpenClawStore:
    entries: list[Any]
    scratch: dict[str, str] = field(default_factory=dict)
    """The notes that a job keeps, by its id. A heartbeat's are its checklist."""
    notes: list[str] = field(default_factory=list)


def _read_store(path: Path) -> OpenClawStore | None:
    """Returns None for a database from before OpenClaw kept its jobs there."""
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
    before = [stamp(original) for original in originals]
    if sum(seen.size for seen in before if seen) > MAX_DATABASE_BYTES:
        raise CannotImport(f"{path} is larger than 1 GiB; import the output of 'openclaw cron list --all --json'.")
    for original in filter(Path.is_file, originals):
        shutil.copyfile(original, folder / original.name)
    if before != [stamp(original) for original in originals]:
        raise CannotImport(f"{path} changed while it was read; stop OpenClaw, and import again.")
    return folder / path.name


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


def read(path: Path, here: Destination) -> ImportSource:
    home = home_of(path, "state", "cron")
    settings = _settings(home)
    defaults = settings.part("agents", "defaults")
    workspace = home and _workspace(home, defaults)
    found, store = _find_store(path, may_be_absent=workspace is not None)
    source = ImportSource("openclaw", found, [each for each in (workspace, home) if each], notes=store.notes)
    source.heartbeat = _heartbeat(_heartbeat_settings(settings, source), defaults.text("userTimezone"), here)
    if workspace:
        collect_workspace(source, workspace)
    source.translate(store.entries, partial(_translate, source, store, here))
    if not settings.part("cron").flag("enabled", True):
        for draft in source.drafts:
            draft.pauses.append("openclaw.json has cron turned off")
    return source


def _settings(home: Path | None) -> Record:
    if not (path := home and first_file([home], "openclaw.json")):
        return Record({})
    import json5  # slow to import, and only openclaw.json needs it

    try:
        return Record(sanitize(json5.loads(read_text(path, MAX_SETTINGS_BYTES))), "openclaw.json: ")
    except (ValueError, RecursionError) as error:
        raise CannotImport(f"{path} is not valid JSON5, or is cut off ({str(error)[:100]}).") from None


def _workspace(home: Path, defaults: Record) -> Path | None:
    named = defaults.text("workspace")
    # The usual place comes first: in a copy of the folder, the settings still name the original.
    places = [home / "workspace", named_folder(home, named), home]
    return next(filter(is_workspace, places), None)


def _find_store(path: Path, *, may_be_absent: bool) -> tuple[Path, OpenClawStore]:
    files = [path / name for name in _STORES if (path / name).is_file()] if path.is_dir() else [path]
    for place, file in enumerate(files):
        store, others = _read_store(file), [str(other.relative_to(path)) for other in files[place + 1 :]]
        if store and (store.entries or not others):
            if others:
                store.notes.append(f"Only {file.name} was read, not {listed(others)}. Name a file to import it too.")
            return file, store
    if path.is_dir() and may_be_absent:
        return path, OpenClawStore([])
    raise CannotImport(
        f"{path} holds no jobs of OpenClaw's; name its folder (usually ~/.openclaw), its openclaw.sqlite or "
        "jobs.json, or a file with the output of 'openclaw cron list --all --json'."
    )


def _heartbeat_settings(settings: Record, source: ImportSource) -> Record:
    """Returns the defaults, with the main agent's own settings on top."""
    agents = settings.part("agents")
    in_list, by_name = agents.raw("list"), agents.raw("entries")
    own = {Record(each, "agents.list.").text("id"): each for each in in_list} if isinstance(in_list, list) else {}
    own |= by_name if isinstance(by_name, dict) else {}
    if others := [str(name) for name in own if name != "main"]:
        source.notes.append(f"The workspaces and heartbeats of further agents were not read: {listed(others)}.")
    if settings.raw("$include") or agents.raw("$include"):
        source.notes.append("What openclaw.json draws in with $include was not read.")
    layers = [agents.part("defaults").raw("heartbeat"), Record(own.get("main") or {}, "agents.main.").raw("heartbeat")]
    if not all(isinstance(layer, dict | None) for layer in layers):
        raise agents.mistake("defaults.heartbeat", "must be an object with keys")
    return Record((layers[0] or {}) | (layers[1] or {}), "heartbeat.")


def _heartbeat(beat: Record, user_zone: str | None, here: Destination) -> JobDraft:
    draft = JobDraft("heartbeat", "heartbeat", model=beat.text("model"))
    every, hours = (beat.text("every") or "30m").strip(), beat.part("activeHours")
    if every.rstrip("smhd") == "0":
        draft.set(enabled=False)
    else:
        draft.set(every=f"{every}m" if every.isdecimal() else every)
    if not (channel := beat.text("target")):
        draft.notes.append("it names no target, which in OpenClaw means the owner or, in old versions, nobody")
    draft.set(
        mode="ack",
        ack_max_chars=300 if (limit := beat.count("ackMaxChars")) is None else limit,
        deliver=openclaw_job.target(draft, channel or "owner", beat.text("to")),
        prompt=beat.text("prompt"),
        light_context=beat.flag("lightContext") or None,
        keep_recent_messages=0 if beat.flag("isolatedSession") else None,
    )
    if hours.text("start") and hours.text("end"):
        named = hours.text("timezone") or "user"
        zone = schedules.zone_named({"user": user_zone, "local": None}.get(named, named))
        draft.set(active_hours=f"{hours.text('start')}-{hours.text('end')}")
        draft.set(timezone=str(zone or here.given_zone or here.host_zone))
    draft.note_unread(beat)
    return draft


def _translate(source: ImportSource, store: OpenClawStore, here: Destination, job: Record, draft: JobDraft) -> None:
    if reason := _maintenance(job):
        raise Unusable(reason)
    scratch = store.scratch.get(draft.source_id)
    if job.part("payload").text("kind") != "heartbeat":
        openclaw_job.translate(job, draft, here, scratch)
    elif job.text("agentId") in (None, "main"):
        _adopt_heartbeat(source, here, job, scratch)
        raise Unusable("it is built in here: see the 'heartbeat' section for config.yaml")
    else:
        name = f"HEARTBEAT-{short_hash(draft.source_id)}.md"
        if scratch:
            source.files.append(File("workspace", name, scratch.encode()))
        checklist = f", with 'file: {name}'" if scratch else ""
        raise Unusable(f"it is a further agent's heartbeat, which only config.yaml can define{checklist}")


def _maintenance(job: Record) -> str | None:
    payload, key = job.raw("payload"), job.text("declarationKey") or ""
    said = str(payload.get("message") or payload.get("text")) if isinstance(payload, dict) else ""
    if said.startswith(_MEMORY_PROMPT):
        return _MAINTENANCE["memory-core:"]
    return next((reason for start, reason in _MAINTENANCE.items() if key.startswith(start)), None)


def _adopt_heartbeat(source: ImportSource, here: Destination, job: Record, scratch: str | None) -> None:
    assert source.heartbeat
    schedule = job.part("schedule")
    every = schedule.number("everyMs")
    source.heartbeat.set(
        every=schedules.duration(every) if every else None,
        anchor=iso(schedule.milliseconds("anchorMs"), here.config.timezone),
        enabled=None if job.flag("enabled", True) else False,
    )
    files = [file for file in source.files if file.name == CHECKLIST]
    if scratch is not None:
        if files and files[0].content != scratch.encode():
            source.notes.append(f"The checklist is the one in OpenClaw's database; its {CHECKLIST} was not copied.")
        source.files = [file for file in source.files if file not in files]
        source.files.append(File("workspace", CHECKLIST, scratch.encode(), may_be_renamed=True))
    elif not files:
        source.notes.append("No checklist was found. OpenClaw keeps it in openclaw.sqlite, not in its list of jobs.")
