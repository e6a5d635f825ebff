"""What was found in another tool's folder, already in our words."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any, Literal

from bridge.config.load import Config
from bridge.importers.reading import Record, Unusable

_MAX_NAMED = 10


@dataclass(frozen=True, slots=True)
class Destination:
    """The installation that takes the jobs."""

    config: Config
    now: datetime
    host_zone: tzinfo
    given_zone: tzinfo | None = None
    """From the command line, for the jobs that name none."""


@dataclass(frozen=True, slots=True)
class File:
    folder: Literal["workspace", "scripts_dir"]
    name: str
    content: bytes
    mode: int = 0o644
    may_be_renamed: bool = False
    """Whether it is of use under another name, if its own is taken."""


@dataclass(slots=True)
class JobDraft:
    """One of the tool's jobs, on its way to a job file."""

    source_id: str
    name: str
    keys: dict[str, Any] = field(default_factory=dict)
    script: File | None = None
    model: str | None = None
    model_url: str | None = None
    context_from: list[str] = field(default_factory=list)
    """As the tool's ids."""
    notes: list[str] = field(default_factory=list)
    pauses: list[str] = field(default_factory=list)
    """Why it must not run until the user has looked at it."""
    left_out: str | None = None

    def set(self, **keys: object) -> None:
        self.keys.update({key: value for key, value in keys.items() if value is not None})


@dataclass(slots=True)
class ImportSource:
    tool: str
    store: Path
    folders: list[Path] = field(default_factory=list)
    """The tool's own, as far as they are known."""
    drafts: list[JobDraft] = field(default_factory=list)
    files: list[File] = field(default_factory=list)
    heartbeat: JobDraft | None = None
    sections: dict[str, Any] = field(default_factory=dict)
    """For config.yaml, besides the heartbeat."""
    notes: list[str] = field(default_factory=list)

    def translate(self, entries: Iterable[object], fill: Callable[[Record, JobDraft], None]) -> None:
        """Makes a draft of each entry. One that `fill` cannot use is left out with the reason, and stops no other."""
        for number, entry in enumerate(entries, 1):
            draft = JobDraft("", f"entry {number}")
            self.drafts.append(draft)
            try:
                if isinstance(entry, Unusable):
                    raise entry
                job = Record(entry)
                draft.source_id = job.text("id") or job.text("jobId") or ""
                draft.name = (job.text("name") or "").strip() or draft.source_id or draft.name
                if not draft.source_id:
                    raise Unusable("it has no id")
                fill(job, draft)
                if unread := list(job.unread()):
                    draft.notes.append(f"not carried over: {listed(unread)}")
            except Unusable as error:
                draft.left_out = str(error)


def listed(names: list[str]) -> str:
    more = f" and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(name[:80] for name in names[:_MAX_NAMED]) + more


def short_hash(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()[:8]
