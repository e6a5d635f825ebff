"""Decides what an import writes into this installation. Making a plan changes nothing; `write` carries it out."""

import json
import os
import re
import textwrap
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Literal

import voluptuous as vol

from bridge.config.channels import RECIPIENT
from bridge.config.definition import define_heartbeat, define_job
from bridge.config.document import dump_yaml, read_yaml
from bridge.config.folders import MAX_FILE_BYTES, list_definition_files
from bridge.config.job import MAX_JOBS, Job
from bridge.config.load import Config
from bridge.config.mistakes import ConfigError
from bridge.config.sections import validate
from bridge.importers.reading import CannotImport, Unusable, read_json
from bridge.importers.source import CHECKLIST, Destination, File, ImportSource, JobDraft, listed, short_hash
from bridge.util.files import draft_of, inside, sync_folder, write_atomically
from bridge.util.text import first_words
from cron.clock import iso

# Not in the database, which belongs to the running bridge. Beside the jobs, it also moves with them.
LOG_FILE = ".imported.json"
_LOG = vol.Schema({"jobs": {str: str}, "files": {str: str}})

_MAX_NAME_CHARS = 200
_MAX_REASON_CHARS = 1000

Status = Literal["imported", "imported paused", "already imported", "left out"]

_NEED_NO_ENTRY = ("none", "local", "last", "default")
_SLACK_ID = re.compile(r"slack:[CDG][A-Z0-9]{8,}\b")


@dataclass(slots=True)
class ImportLog:
    """What earlier imports brought, so that a job that has finished or was removed does not come back."""

    jobs: dict[str, str] = field(default_factory=dict)
    """Our id, by the tool and its id."""
    files: dict[str, str] = field(default_factory=dict)
    """The name that a file got, by its own name and its content."""

    @classmethod
    def load(cls, jobs_dir: Path) -> "ImportLog":
        path = jobs_dir / LOG_FILE
        try:
            return cls(**_LOG(read_json(path))) if path.exists() else cls()
        except (CannotImport, vol.Invalid):
            advice = "It records earlier imports; delete it to go on without that record."
            raise CannotImport(f"{path} is damaged. {advice}") from None

    def save(self, jobs_dir: Path) -> None:
        if self != ImportLog.load(jobs_dir):
            write_atomically(jobs_dir / LOG_FILE, json.dumps(asdict(self), indent=1) + "\n")


@dataclass(frozen=True, slots=True)
class Copy:
    file: File
    name: str
    path: Path
    status: Literal["copied", "already there", "left out"]
    reason: str | None = None


def _place_for(file: File, source: ImportSource, config: Config, log: ImportLog, *, again: bool) -> Copy:
    folder: Path = getattr(config, file.folder)
    key = f"{file.folder}/{file.name} {short_hash(file.content)}"
    if (earlier := log.files.get(key)) is not None:
        if os.path.lexists(folder / earlier):
            return Copy(file, earlier, folder / earlier, "already there")
        if not again and file.folder == "workspace":  # a script is placed only for a job that needs it now
            return Copy(file, earlier, folder / earlier, "left out", "it was copied before, and deleted since")
    reason = "yours differs, and is kept"
    for name in _possible_names(file, source.tool):
        path = folder / name
        if not inside(folder, name):
            reason = f"a link leads out of {folder}"
        elif path.is_file() and path.stat().st_size == len(file.content) and path.read_bytes() == file.content:
            return Copy(file, name, path, "already there")
        elif os.path.realpath(folder) in map(os.path.realpath, source.folders):
            reason = f"{folder} is {source.tool}'s own folder, which an import does not change"
        elif _is_free(path):
            log.files[key] = name
            return Copy(file, name, path, "copied", None if name == file.name else f"{file.name} is taken")
    return Copy(file, file.name, folder / file.name, "left out", reason)


def _possible_names(file: File, tool: str) -> list[str]:
    own = PurePosixPath(file.name)
    endings = (tool, short_hash(file.content)) if file.may_be_renamed else ()
    return [file.name, *(str(own.with_stem(f"{own.stem}-{ending}")) for ending in endings)]


def write_new(path: Path, content: bytes, mode: int = 0o644) -> None:
    """Writes a whole file or none, and overwrites nothing. It leaves the slow sync of the folder to the caller."""
    with draft_of(path, content, mode) as draft:
        if os.path.lexists(path):
            raise FileExistsError(0, "it appeared during the import", str(path))
        draft.rename(path)


def _is_free(path: Path) -> bool:
    return not os.path.lexists(path) and next(filter(os.path.lexists, path.parents)).is_dir()


@dataclass(slots=True)
class Row:
    source_id: str
    name: str
    status: Status
    reasons: list[str] = field(default_factory=list)
    id: str | None = None
    job: Job | None = None
    next_run: str | None = None
    text: str = ""


class ImportPlan:
    def __init__(self, source: ImportSource, here: Destination, *, again: bool = False) -> None:
        """With `again`, what was imported before and is gone now comes back."""
        self.source = source
        self._here = here
        self._config = here.config
        self._again = again
        self._log = ImportLog.load(self._config.jobs_dir)
        self._present = {
            Path(name).stem for name in list_definition_files(self._config.jobs_dir)
        } | self._config.jobs.keys()
        self._jobs_left = MAX_JOBS - len(self._present)
        self._seen: set[str] = set()
        self._ids = {draft.source_id: self._id_of(draft) for draft in reversed(source.drafts) if not draft.left_out}
        self._copies: dict[File, Copy] = {}
        for file in source.files:
            self._place(file)
        self.rows = [self._row(draft) for draft in source.drafts]
        taken = [draft for draft, row in zip(source.drafts, self.rows, strict=True) if row.job]
        self.notes = [*source.notes, *_what_is_missing(taken, self._config)]
        self.sections = self._heartbeat_section() | source.sections

    @property
    def copies(self) -> list[Copy]:
        return list(self._copies.values())

    def write(self) -> None:
        """Writes scripts and skills first, since a running bridge takes up a job as soon as its file is there."""
        for copy in (copy for copy in self.copies if copy.status == "copied"):
            write_new(copy.path, copy.file.content, copy.file.mode)
        for row in (row for row in self.rows if row.job):
            write_new(self._config.jobs_dir / f"{row.id}.yaml", row.text.encode())
        if any(row.job for row in self.rows):
            sync_folder(self._config.jobs_dir)  # or a power cut could leave a record of jobs that are not there
        self._log.save(self._config.jobs_dir)

    def _key(self, draft: JobDraft) -> str:
        return f"{self.source.tool} {draft.source_id[:_MAX_NAME_CHARS]}"

    def _id_of(self, draft: JobDraft) -> str:
        """Makes an id that is readable, and the same each time. No character of the tool's own id gets into a path."""
        slug = first_words(draft.name)
        return self._log.jobs.get(self._key(draft)) or f"{slug or self.source.tool}-{short_hash(self._key(draft))}"

    def _place(self, file: File) -> Copy:
        if file not in self._copies:
            self._copies[file] = _place_for(file, self.source, self._config, self._log, again=self._again)
        return self._copies[file]

    def _row(self, draft: JobDraft) -> Row:
        row = partial(
            Row, printable_line(draft.source_id, _MAX_NAME_CHARS), printable_line(draft.name, _MAX_NAME_CHARS)
        )
        key, job_id = self._key(draft), self._id_of(draft)
        if draft.source_id and key in self._seen:
            return row("left out", ["an earlier job of the store has the same id"])
        self._seen.add(key)
        if job_id in self._present:
            self._log.jobs[key] = job_id  # also if the import that wrote it was cut short
            return row("already imported", ["its file here is kept, whatever has changed on either side"], job_id)
        if key in self._log.jobs and not self._again:
            return row("already imported", ["it has finished or was removed since; --again brings it back"], job_id)
        try:
            job, text = self._define(job_id, draft)
        except Unusable as error:
            return row("left out", [printable_line(str(error))])
        self._log.jobs[key] = job_id
        self._jobs_left -= 1
        slot = job.timing.slots(self._here.now).next_after(self._here.now) if job.enabled else None
        status: Status = "imported" if job.enabled else "imported paused"
        return row(
            status, list(map(printable_line, draft.pauses + draft.notes)), job_id, job, iso(slot, job.timezone), text
        )

    def _define(self, job_id: str, draft: JobDraft) -> tuple[Job, str]:
        if draft.left_out:
            raise Unusable(draft.left_out)
        if self._jobs_left <= 0:
            raise Unusable(f"there would be more than {MAX_JOBS:,} jobs, which is the limit")
        _match_model(draft, self._config)
        _check_skills(draft, self.source, self._config)
        draft.set(context_from=[self._ids[each] for each in draft.context_from if each in self._ids] or None)
        if lost := [each for each in draft.context_from if each not in self._ids]:
            draft.notes.append(f"context_from named jobs that are not imported: {listed(lost)}")
        if len(draft.name) > _MAX_NAME_CHARS:
            draft.notes.append(f"its name was cut to {_MAX_NAME_CHARS} characters")
        if draft.script is None:
            return self._render(job_id, draft)
        self._render(job_id, draft)  # a job that is left out brings no script
        copy = self._place(draft.script)
        if copy.status == "left out":
            raise Unusable(f"its script cannot be copied: {copy.reason}")
        draft.set(script=copy.name)
        return self._render(job_id, draft)

    def _render(self, job_id: str, draft: JobDraft) -> tuple[Job, str]:
        """Makes the job from its file's text, so that what is validated is what the bridge will read."""
        remarks = [
            f"Imported from {self.source.tool}, where its id was {draft.source_id[:_MAX_NAME_CHARS]}.",
            *(f"Paused on import: {reason}." for reason in draft.pauses),
            *(f"Note: {note}." for note in draft.notes),
        ]
        keys = {"name": draft.name[:_MAX_NAME_CHARS]} | ({"enabled": False} if draft.pauses else {}) | draft.keys
        too_large = Unusable(f"its file would be larger than {MAX_FILE_BYTES // 1024} KiB")
        if sum(len(value) for value in keys.values() if isinstance(value, str | list)) > MAX_FILE_BYTES:
            raise too_large  # before it is dumped, which would take long
        lines = (line for remark in remarks for line in textwrap.wrap(printable_line(remark), 110))
        text = "".join(f"# {line}\n" for line in lines) + dump_yaml(keys)
        if len(text.encode()) > MAX_FILE_BYTES:
            raise too_large
        try:
            define = partial(define_job, job_id, settings=self._config, trusted=False)
            return validate(define, read_yaml(text, job_id)), text
        except ConfigError as error:
            raise Unusable(_mistakes(error)) from None

    def _heartbeat_section(self) -> dict[str, object]:
        if (draft := self.source.heartbeat) is None:
            return {}
        _match_model(draft, self._config)
        for copy in self.copies:
            if copy.file.name == CHECKLIST != copy.name:
                draft.set(file=copy.name)
        try:
            validate(partial(define_heartbeat, settings=self._config), draft.keys)
        except ConfigError as error:
            draft.notes.append(f"mend this before you use the section: {_mistakes(error)}")
        self.notes += [f"The heartbeat: {remark}." for remark in draft.pauses + draft.notes]
        return {"heartbeat": draft.keys}


def printable_line(text: str, limit: int = _MAX_REASON_CHARS) -> str:
    """Makes text safe in a YAML comment and on a terminal."""
    return " ".join("".join(each if each.isprintable() else " " for each in text[:limit]).split())


def _mistakes(error: ConfigError) -> str:
    return "; ".join(": ".join(filter(None, (problem.key, problem.message))) for problem in error.mistakes[:5])


def _match_model(draft: JobDraft, config: Config) -> None:
    """Finds the job's model, or pauses the job: another one may cost more, or lie outside the house."""
    if draft.model is None:
        return
    spellings = (draft.model, draft.model.partition("/")[2])  # OpenClaw puts the provider first
    for name, model in config.models.items():
        same_server = draft.model_url is None or draft.model_url.rstrip("/") == model.base_url
        if name == draft.model or (model.model in spellings and same_server):
            draft.set(model=name)
            return
    draft.pauses.append(
        f"its model {draft.model[:100]} is not under 'models'; add it and set 'model', or do without for the default"
    )


def _check_skills(draft: JobDraft, source: ImportSource, config: Config) -> None:
    if skills := draft.keys.get("skills"):
        present = {path.parent.name for path in config.workspace.glob("skills/*/SKILL.md")}
        coming = {file.name for file in source.files}
        if missing := [name for name in skills if name not in present and f"skills/{name}/SKILL.md" not in coming]:
            draft.pauses.append(f"skills that are missing: {listed(missing)}; put them into the workspace's skills/")


def _what_is_missing(drafts: list[JobDraft], config: Config) -> Iterator[str]:
    """Says what config.yaml still needs before these jobs do what they did."""
    keys = {key for draft in drafts for key in draft.keys}
    if "prompt" in keys and not config.models:
        yield "Jobs with a prompt need a model under 'models' in config.yaml. No keys were copied."
    if "prompt" in keys and not (config.allow.exec and config.allow.web):
        yield "Here the model has no shell and no web unless 'allow' grants them: allow: {exec: true, web: ['*']}."
    if "event" in keys and "heartbeat" not in config.jobs:
        yield "Jobs with an event need the 'heartbeat' section, since a beat is what reads the event."
    targets = {target for draft in drafts for target in _targets(draft)}
    channels = {target.partition(":")[0] for target in targets}
    if missing := sorted(channels - {*config.channels, *_NEED_NO_ENTRY}):
        yield f"Without an entry under 'channels', these are only published on MQTT: {listed(missing)}."
    fixed = tuple(f"{name}:" for name, each in config.channels.items() if each.url and RECIPIENT not in each.url)
    if ignored := sorted(target for target in targets if target.startswith(fixed)):
        yield f"These go where their channel's URL says, since it holds no {RECIPIENT}: {listed(ignored)}."
    slack = config.channels.get("slack")
    if any(map(_SLACK_ID.match, targets)) and f"+{RECIPIENT}" not in ((slack and slack.url) or ""):
        yield f"The Slack recipients are ids, which Apprise takes only after a '+': slack://TOKEN/+{RECIPIENT}."


def _targets(draft: JobDraft) -> list[str]:
    deliver = draft.keys.get("deliver", [])
    return [deliver] if isinstance(deliver, str) else deliver
