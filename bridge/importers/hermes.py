"""Hermes Agent: `cron/jobs.json`, with `config.yaml`, `scripts/` and `skills/` beside `cron/`."""

import os
import re
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path

from bridge.config.document import PartlyRead, read_file
from bridge.config.mistakes import ConfigError
from bridge.importers import schedules
from bridge.importers.reading import MAX_SETTINGS_BYTES, CannotImport, Record, Unusable, first_file, jobs_of, read_json
from bridge.importers.source import (
    Destination,
    File,
    ImportSource,
    JobDraft,
    collect_file,
    collect_folder,
    listed,
    read_inside,
)
from cron.duration import parse_duration
from cron.syntax import delay_of

_DEFAULT_SCRIPT_SECONDS = 3600
_TURN_SECONDS = 600
_FILES = {"SOUL.md": "SOUL.md", "memories/USER.md": "USER.md", "memories/MEMORY.md": "memory/MEMORY.md"}
_TOOLSETS = {
    "web": ["web_search", "web_fetch"],
    "search": ["web_search"],
    "terminal": ["exec"],
    "file": ["read_file", "write_file", "edit_file", "list_dir"],
    "delegation": ["spawn"],
    "messaging": ["message"],
    "cronjob": ["cron"],
    "homeassistant": ["ha_states", "ha_history", "ha_action"],
}
_INTERNAL_KEYS = (
    *("created_at", "paused_at", "schedule_display", "provider_snapshot", "model_snapshot", "fire_claim", "run_claim"),
    *("last_run_at", "last_status", "last_error", "last_delivery_error", "run_count", "repeat", "origin"),
)


def read(path: Path, here: Destination) -> ImportSource:
    store = first_file([path / "cron", path], "jobs.json") if path.is_dir() else path
    if store is None:
        raise CannotImport(f"{path} has no cron/jobs.json; name Hermes' folder (usually ~/.hermes) or that file.")
    home = store.parent.parent if store.parent.name == "cron" else None
    entries = jobs_of(read_json(store), store, "hermes")
    settings = _settings(home)
    cron = settings.part("cron")
    translator = _Translator(
        here,
        home,
        zone=schedules.zone_named(settings.text("timezone")),
        wrap=cron.flag("wrap_response", True),
        script_seconds=cron.number("script_timeout_seconds") or _DEFAULT_SCRIPT_SECONDS,
    )
    source = ImportSource("hermes", store, [home] if home else [])
    source.translate(entries, translator.translate)
    if home:
        _collect(source, home)
    return source


def _settings(home: Path | None) -> Record:
    try:
        path = home and first_file([home], "config.yaml")
        document = read_file(path, str(path), max_bytes=MAX_SETTINGS_BYTES) if path else None
    except PartlyRead as error:  # a key that is set twice, which Hermes accepts
        document = error.document
    except ConfigError as error:
        raise CannotImport(str(error)) from None
    return Record(document or {}, "config.yaml: ")


def _collect(source: ImportSource, home: Path) -> None:
    """Collects only the skills and scripts that a job names: Hermes installs dozens that need its own tools."""
    for name, target in _FILES.items():
        collect_file(source, home, name, target)
    drafts = [draft for draft in source.drafts if not draft.left_out]
    wanted = {skill for draft in drafts for skill in draft.keys.get("skills", ())}
    found = (path for depth in (3, 2, 1) for path in sorted(home.glob(f"skills/{'*/' * depth}SKILL.md")))
    skills = {path.parent.name: path.parent for path in found}
    for name in sorted(wanted & skills.keys()):
        collect_folder(source, home, skills[name].relative_to(home).as_posix(), f"skills/{name}")
    named = {draft.script.name for draft in drafts if draft.script}
    used = named | {name.removesuffix(".py") for name in named}
    scripts = {path.name for path in home.glob("scripts/[!._]*")}
    for noun, unused in (("Skills", skills.keys() - wanted), ("Files in scripts/", scripts - used)):
        if unused:
            source.notes.append(f"{noun} that no job names were not copied: {listed(sorted(unused))}.")


@dataclass(frozen=True)
class _Translator:
    here: Destination
    home: Path | None
    zone: tzinfo | None
    wrap: bool
    script_seconds: float

    def translate(self, job: Record, draft: JobDraft) -> None:
        state, reason = job.text("state"), job.text("paused_reason")
        if state == "completed":
            raise Unusable("it is completed")
        if not job.flag("enabled", True) or state == "paused":
            draft.pauses.append(f"it was paused in Hermes{f' ({reason[:200]})' if reason else ''}")
        self._schedule(job, draft)
        self._script(job, draft)
        if job.flag("no_agent"):
            job.required("script")
        else:
            _turn(job, draft)
        targets = [each.strip() for text in job.texts("deliver") or () for each in text.split(",") if each.strip()]
        found = list(dict.fromkeys(each for target in targets or ["local"] for each in self._to(target, job, draft)))
        draft.set(deliver=found[0] if len(found) == 1 else found, wrap=(self.wrap and found != ["local"]) or None)
        if workdir := job.text("workdir"):
            draft.pauses.append(f"it worked in {workdir[:200]}, and here a job has only the workspace and scripts_dir")
        if job.flag("attach_to_session"):
            draft.notes.append("attach_to_session is not carried over: a notification never enters a chat's history")
        job.ignore(*_INTERNAL_KEYS)

    def _schedule(self, job: Record, draft: JobDraft) -> None:
        here, local = self.here, self.zone or self.here.given_zone or self.here.host_zone
        planned = job.moment("next_run_at", local) or job.moment("next_run", local)
        text = job.raw("schedule")
        schedule = _from_text(job.required("schedule"), planned) if isinstance(text, str) else job.part("schedule")
        schedule.ignore("display")
        kind, left = schedule.required("kind"), _repeats_left(job)
        if kind == "once":
            schedules.set_once(draft, here, schedule.moment("run_at", local))
            return
        if kind == "interval":
            schedules.set_every(draft, here, (schedule.number("minutes") or 0) * 60_000, planned)
        elif kind == "cron":
            expression = schedules.from_croniter(draft, schedule.required("expr"))
            asked_for = planned and planned.microsecond  # `hermes cron run` stores the current time
            schedules.set_cron(draft, here, expression, self.zone, None if asked_for else planned)
        else:
            raise Unusable(f"a schedule of the kind '{kind[:40]}' is unknown")
        draft.set(repeat=left)

    def _script(self, job: Record, draft: JobDraft) -> None:
        if (given := job.text("script")) is None:
            return
        # A full path is that of the machine that Hermes ran on.
        name = os.path.normpath(given.partition("/scripts/")[2] if given.startswith(("/", "~")) else given)
        if name == "." or name.split("/")[0] in ("", ".."):
            raise Unusable(f"its script {given[:200]} lies outside Hermes' scripts folder")
        # Hermes runs all but shell scripts with Python, and heeds no #! line. So do we, for such a name and mode.
        ours = name if name.endswith((".sh", ".bash", ".py")) else f"{name}.py"
        try:
            if self.home is None:
                raise Unusable(f"{name} is not at hand, since only the store was given")
            draft.script = File("scripts_dir", ours, read_inside(self.home / "scripts", name), 0o600, True)
        except Unusable as error:
            draft.pauses.append(f"its script was not copied: {error}; put it into scripts_dir as {ours}")
        draft.set(
            script=ours,
            script_timeout=schedules.duration(self.script_seconds * 1000),
            timeout=schedules.duration((self.script_seconds + _TURN_SECONDS) * 1000),
        )

    def _to(self, target: str, job: Record, draft: JobDraft) -> list[str]:
        if target.lower() == "all":
            channels = list(self.here.config.channels) or ["default"]
            draft.notes.append(f"'all' became {listed(channels)}")
            return channels
        if target.lower() != "origin":
            channel, colon, to = target.partition(":")
            if to.startswith("#"):
                draft.notes.append(f"Hermes looked up '{to[:80]}' by name, and here the channel gets it as it is")
            return [f"{channel.lower()}{colon}{to}"]
        origin = Record(job.raw("origin") or {}, "origin.")
        if not (origin.text("platform") and origin.text("chat_id")):
            draft.notes.append("no chat made it, so 'origin' became the channel 'default'")
            return ["default"]
        return [":".join(filter(None, map(origin.text, ("platform", "chat_id", "thread_id"))))]


def _from_text(text: str, planned: datetime | None) -> Record:
    """Reads a schedule as it was typed, which is how Hermes' documentation shows it."""
    words = text.strip()
    if words.lower().startswith("every "):
        try:
            keys: dict[str, object] = {"kind": "interval", "minutes": parse_duration(words[6:]).total_seconds() / 60}
        except ValueError as error:
            raise Unusable(f"schedule: {error}") from None
    elif re.match(r"[0-9]{4}-", words):
        keys = {"kind": "once", "run_at": words}
    elif delay_of(words[:100]) is not None:
        keys = {"kind": "once", "run_at": planned and planned.isoformat()}
    else:
        keys = {"kind": "cron", "expr": words}
    return Record(keys, "schedule.")


def _repeats_left(job: Record) -> int | None:
    if isinstance(job.raw("repeat"), dict):
        times, done = job.part("repeat").count("times"), job.part("repeat").count("completed")
    else:
        times, done = job.count("repeat"), job.count("run_count")
    if times and times <= (done or 0):
        raise Unusable(f"it has had all its runs ({times})")
    return times - (done or 0) if times else None


def _turn(job: Record, draft: JobDraft) -> None:
    named = [*(job.texts("skills") or ()), *(job.texts("skill") or ())]
    skills = list(dict.fromkeys(name.rpartition("/")[2] for name in named))  # without Hermes' category
    prompt = job.text("prompt") if skills else job.required("prompt")
    draft.set(prompt=prompt or "Follow the instructions of your skills.", skills=skills or None)
    draft.model = job.text("model")
    draft.model_url = job.text("base_url")
    if draft.model:
        job.ignore("provider")
    elif draft.model_url or job.text("provider"):
        draft.pauses.append("it had a provider of its own; name a model in its file, or resume it with the default")
    draft.context_from = job.texts("context_from") or []
    if toolsets := job.texts("enabled_toolsets"):
        draft.set_tools(toolsets, _TOOLSETS)
