"""What was found in another tool's folder, already in our words: its jobs, instructions, memory and skills."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from bridge.config.load import Config
from bridge.importers.reading import Record, Unusable
from bridge.util.files import inside

_MAX_NAMED = 10

MAX_FILE_BYTES = 1024 * 1024
MAX_FILES = 5000
MAX_BYTES = 64 * 1024 * 1024
CHECKLIST = "HEARTBEAT.md"

_SAME_NAMES = (CHECKLIST, "AGENTS.md", "SOUL.md", "USER.md")
_IGNORED = (".git", "__pycache__", "node_modules", ".venv", ".DS_Store")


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

    def set_tools(self, theirs: list[str], ours: dict[str, list[str]]) -> None:
        self.set(tools=list(dict.fromkeys(tool for name in theirs for tool in ours.get(name, ()))))
        if unknown := [name for name in theirs if name not in ours]:
            self.notes.append(f"tools with no counterpart here: {listed(unknown)}")

    def note_unread(self, record: Record) -> None:
        if unread := list(record.unread()):
            self.notes.append(f"not carried over: {listed(unread)}")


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
                draft.note_unread(job)
            except Unusable as error:
                draft.left_out = str(error)


def listed(names: list[str]) -> str:
    more = f" and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(name[:80] for name in names[:_MAX_NAMED]) + more


def short_hash(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()[:8]


def is_workspace(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _SAME_NAMES)


def named_folder(home: Path, name: str | None) -> Path:
    """Resolves a folder as a tool's settings name it."""
    if name is None:
        return home
    return Path.home() / name[2:] if name.startswith("~/") else home / name


def collect_workspace(source: ImportSource, folder: Path) -> None:
    """Collects a workspace of nanobot or OpenClaw, which is laid out as ours is."""
    for name in _SAME_NAMES:
        collect_file(source, folder, name, name)
    for name in ("memory", "skills"):
        collect_folder(source, folder, name, name)
    if not any(file.name == "memory/MEMORY.md" for file in source.files):
        collect_file(source, folder, "MEMORY.md", "memory/MEMORY.md")
    if unread := [name for name in ("IDENTITY.md", "TOOLS.md") if (folder / name).is_file()]:
        source.notes.append(f"Not copied, since nothing here reads them: {listed(unread)}. Use AGENTS.md instead.")


def collect_folder(source: ImportSource, root: Path, name: str, target: str) -> None:
    paths = list(islice(_walk(root / name), MAX_FILES + 1)) if (root / name).is_dir() else []
    sizes = [*(len(file.content) for file in source.files), *(_size(path) for path in paths)]
    if len(sizes) > MAX_FILES or sum(sizes) > MAX_BYTES:
        limit = f"{MAX_FILES:,} files and {MAX_BYTES >> 20} MiB"
        source.notes.append(f"Not copied: {root / name}, since an import copies at most {limit}.")
        return
    for path in paths:
        below = path.relative_to(root / name).as_posix()
        collect_file(source, root, f"{name}/{below}", f"{target}/{below}")


def collect_file(source: ImportSource, root: Path, name: str, target: str) -> None:
    if not os.path.lexists(root / name):
        return
    try:
        content = read_inside(root, name)
    except Unusable as error:
        source.notes.append(f"Not copied: {error}.")
        return
    mode = (root / name).stat().st_mode & 0o755 | 0o600
    source.files.append(File("workspace", target, content, mode, may_be_renamed=target == CHECKLIST))


def read_inside(root: Path, name: str) -> bytes:
    """Reads a file, unless a link would bring it from elsewhere to where a model can read it."""
    try:
        if (path := inside(root, name)) is None:
            raise Unusable(f"{name} leads out of {root}")
        if not path.is_file():
            raise Unusable(f"{name} is not a file in {root}")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise Unusable(f"{name} is larger than {MAX_FILE_BYTES >> 20} MiB")
        return path.read_bytes()
    except (OSError, ValueError) as error:
        raise Unusable(f"{name[:200]} cannot be read ({getattr(error, 'strerror', error)})") from None


def _size(path: Path) -> int:
    return min(path.stat().st_size, MAX_FILE_BYTES) if path.is_file() else 0


def _walk(folder: Path) -> Iterator[Path]:
    """Yields the files below a folder. A link to a folder is listed, and not followed."""
    waiting = [folder]
    while waiting:
        for path in sorted(waiting.pop().iterdir()):
            if path.name in _IGNORED:
                continue
            if path.is_dir() and not path.is_symlink():
                waiting.append(path)
            else:
                yield path
