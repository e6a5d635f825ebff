"""OpenClaw: finds its store, its settings and its workspace."""

from functools import partial
from pathlib import Path

from bridge.importers import openclaw_job, schedules
from bridge.importers.openclaw_store import OpenClawStore, read_store
from bridge.importers.reading import MAX_SETTINGS_BYTES, CannotImport, Record, Unusable, first_file, read_json
from bridge.importers.source import Destination, File, ImportSource, JobDraft, listed, short_hash
from bridge.importers.workspace import CHECKLIST, collect_workspace, is_workspace, named_folder
from cron.clock import iso

_STORES = ("state/openclaw.sqlite", "openclaw.sqlite", "cron/jobs.json", "jobs.json", "cron-list.json")
# By the start of their `declarationKey`. People and plug-ins set that key too, so its presence alone says nothing.
_MAINTENANCE = {
    "memory-core:": "it is OpenClaw's own upkeep of its memory; here the built-in job 'dream' does that",
    "skill-collection-review:": "it is OpenClaw's own review of its skills, which could rewrite or remove yours here",
}
# From before the memory job had a key.
_MEMORY_PROMPT = "__openclaw_memory_core_"


def read(path: Path, here: Destination) -> ImportSource:
    folder = path if path.is_dir() else path.parent
    home = folder.parent if folder.name in ("state", "cron") else path if path.is_dir() else None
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

    return Record(read_json(path, MAX_SETTINGS_BYTES, json5.loads), "openclaw.json: ")


def _workspace(home: Path, defaults: Record) -> Path | None:
    named = defaults.text("workspace")
    # The usual place comes first: in a copy of the folder, the settings still name the original.
    places = [home / "workspace", named_folder(home, named), home]
    return next(filter(is_workspace, places), None)


def _find_store(path: Path, *, may_be_absent: bool) -> tuple[Path, OpenClawStore]:
    files = [path / name for name in _STORES if (path / name).is_file()] if path.is_dir() else [path]
    for place, file in enumerate(files):
        store, others = read_store(file), [str(other.relative_to(path)) for other in files[place + 1 :]]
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
    """The defaults, with the main agent's own settings on top."""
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
    if unread := list(beat.unread()):
        draft.notes.append(f"not carried over: {listed(unread)}")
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
