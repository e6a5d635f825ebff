"""nanobot: `cron/jobs.json`, and the changes in `cron/action.jsonl` that it has not merged yet."""

from functools import partial
from pathlib import Path
from typing import Any

from bridge.importers import schedules
from bridge.importers.reading import (
    MAX_SETTINGS_BYTES,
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
from bridge.importers.source import Destination, ImportSource, JobDraft, collect_workspace, is_workspace, named_folder

_JOBS, _ACTIONS = "jobs.json", "action.jsonl"
_DEFAULT_BEAT_SECONDS = 1800


def read(path: Path, here: Destination) -> ImportSource:
    home = home_of(path, "cron")
    found = home and first_file([home, home.parent] if home.name == "workspace" else [home], "config.json")
    settings = Record(read_json(found, MAX_SETTINGS_BYTES) if found else {}, "config.json: ")
    workspace = home and _workspace(home, settings)
    folders = [folder for folder in (workspace, home) if folder]
    store = first_file([*(folder / "cron" for folder in folders), path], _JOBS, _ACTIONS) if path.is_dir() else path
    if store is None and not (workspace and is_workspace(workspace)):
        raise CannotImport(f"{path} has no cron/{_JOBS}; name nanobot's folder (usually ~/.nanobot) or that file.")
    source = ImportSource("nanobot", store or path, folders, heartbeat=_heartbeat(settings))
    source.translate(_entries(store) if store else [], partial(_translate, source, here))
    if store and home and (older := first_file([home / "cron"], _JOBS)) and older.parent != store.parent:
        source.notes.append(f"{older} was not read, since the workspace has a store. Name it to import it too.")
    if workspace:
        collect_workspace(source, workspace)
    return source


def _workspace(home: Path, settings: Record) -> Path:
    named = settings.part("agents", "defaults").text("workspace")
    # The usual place comes first: in a copy of the folder, the settings still name the original.
    places = [home / "workspace", home if is_workspace(home) else named_folder(home, named)]
    return next((place for place in places if place.is_dir()), home)


def _heartbeat(settings: Record) -> JobDraft:
    beat = settings.part("gateway", "heartbeat")
    draft = JobDraft("heartbeat", "heartbeat")
    draft.set(
        enabled=None if beat.flag("enabled", True) else False,
        every=schedules.duration((beat.number("intervalS") or _DEFAULT_BEAT_SECONDS) * 1000),
        mode="decide",
        deliver="last",
        keep_recent_messages=beat.count("keepRecentMessages"),
    )
    return draft


def _entries(store: Path) -> list[Any]:
    jobs, actions = store, store.with_name(_ACTIONS) if store.name == _JOBS else None
    if store.suffix.lower() == ".jsonl":
        jobs, actions = store.with_name(_JOBS), store
    entries = jobs_of(read_json(jobs), jobs, "nanobot") if jobs == store or jobs.exists() else []
    return _replay(entries, actions) if actions and actions.exists() else entries


def _replay(entries: list[Any], actions: Path) -> list[Any]:
    places = {str(entry.get("id")): place for place, entry in enumerate(entries) if isinstance(entry, dict)}
    merged = dict(enumerate(entries))
    lines = read_text(actions).split("\n")
    check_count(len(lines), actions)
    for number, line in ((number, line) for number, line in enumerate(lines, 1) if line.strip()):
        new_place = len(entries) + number
        try:
            action = Record(parse_json(line))
            if (verb := action.required("action")) == "del":
                merged.pop(places.get(action.part("params").required("job_id"), -1), None)
            elif verb in ("add", "update"):
                merged[places.setdefault(action.part("params").required("id"), new_place)] = action.raw("params")
            else:
                raise action.mistake("action", "must be add, update or del")
        except Unusable as error:
            merged[new_place] = Unusable(f"line {number} of {actions.name} was not applied: {error}")
    return list(merged.values())


def _translate(source: ImportSource, here: Destination, job: Record, draft: JobDraft) -> None:
    payload = job.part("payload")
    kind = payload.text("kind") or "agent_turn"
    if kind == "system_event":
        raise Unusable(_adopt_system_job(source, here, job, draft))
    if kind != "agent_turn":
        raise Unusable(f"a payload of the kind '{kind[:40]}' is unknown")
    if not job.flag("enabled", True):
        draft.pauses.append("it was disabled in nanobot")
    _schedule(job, draft, here)
    draft.set(prompt=payload.required("message"))
    _delivery(payload, draft)
    job.ignore("createdAtMs", "updatedAtMs", "deleteAfterRun", "state")


def _adopt_system_job(source: ImportSource, here: Destination, job: Record, draft: JobDraft) -> str:
    enabled = None if job.flag("enabled", True) else False
    if draft.name == "heartbeat" and source.heartbeat:
        every = job.part("schedule").number("everyMs")
        source.heartbeat.set(every=every and schedules.duration(every), enabled=enabled)
    elif draft.name == "dream":
        _schedule(job, draft, here)
        draft.set(enabled=enabled)
        source.sections["dream"] = {key: value for key, value in draft.keys.items() if key != "anchor"}
    else:
        return "it is a system job of nanobot's, with no counterpart here"
    return f"it is built in here: see the '{draft.name}' section for config.yaml"


def _schedule(job: Record, draft: JobDraft, here: Destination) -> None:
    schedule = job.part("schedule")
    kind = schedule.required("kind")
    planned = Record(job.raw("state") or {}, "state.").milliseconds("nextRunAtMs")
    if kind == "at":
        schedules.set_once(draft, here, schedule.milliseconds("atMs"), keep=not job.flag("deleteAfterRun"))
    elif kind == "every":
        schedules.set_every(draft, here, schedule.number("everyMs"), planned)
    elif kind == "cron":
        expression = schedules.from_croniter(draft, schedule.required("expr"))
        schedules.set_cron(draft, here, expression, schedules.zone_named(schedule.text("tz")), planned)
    else:
        raise Unusable(f"a schedule of the kind '{kind[:40]}' is unknown")


def _delivery(payload: Record, draft: JobDraft) -> None:
    """A newer job belongs to the chat that made it, and reports there although it says `deliver: false`.

    An older one has a session of its own, and a second model call decides whether to report.
    """
    bound = payload.text("originChannel") is not None
    channel = payload.text("originChannel" if bound else "channel")
    chat = payload.text("originChatId" if bound else "to")
    wanted = payload.flag("deliver") or bound
    metadata = Record(payload.raw("originMetadata") or payload.raw("channelMeta") or {}, "payload.originMetadata.")
    payload.ignore("sessionKey", "channel", "to", "channelMeta")
    if not bound:
        draft.set(session=f"session:cron-{draft.source_id[:64]}")
    if not (wanted and channel and chat):
        draft.set(deliver="none")
        draft.notes.append("it told nobody in nanobot, so it has 'deliver: none'")
        return
    thread = metadata.text("message_thread_id") if channel == "telegram" else None
    target = f"{channel}:{chat}:{thread}" if thread else f"{channel}:{chat}"
    draft.set(deliver=target, **({"origin": target, "session": "current"} if bound else {"notify": "gate"}))
    metadata.part("slack")  # so that its keys count among the unread ones
    if any("thread" in key for key in metadata.unread()):
        draft.notes.append("it reports to the chat, not to its thread")
