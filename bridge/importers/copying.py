"""Finds a place for each file without taking another's, writes it, and records what was imported."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath
from typing import Literal

import voluptuous as vol

from bridge.config.load import Config
from bridge.importers.reading import CannotImport, read_json
from bridge.importers.source import File, ImportSource, short_hash
from bridge.util.files import inside, write_atomically

# Not in the database, which belongs to the running bridge. Beside the jobs, it also moves with them.
LOG_FILE = ".imported.json"
_LOG = vol.Schema({"jobs": {str: str}, "files": {str: str}})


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


def place(file: File, source: ImportSource, config: Config, log: ImportLog, *, again: bool) -> Copy:
    folder: Path = getattr(config, file.folder)
    key = f"{file.folder}/{file.name} {short_hash(file.content)}"
    if (earlier := log.files.get(key)) is not None:
        if os.path.lexists(folder / earlier):
            return Copy(file, earlier, folder / earlier, "already there")
        if not again and file.folder == "workspace":  # a script is placed only for a job that needs it now
            return Copy(file, earlier, folder / earlier, "left out", "it was copied before, and deleted since")
    reason = "yours differs, and is kept"
    for name in _names(file, source.tool):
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


def _names(file: File, tool: str) -> list[str]:
    own = PurePosixPath(file.name)
    endings = (tool, short_hash(file.content)) if file.may_be_renamed else ()
    return [file.name, *(str(own.with_stem(f"{own.stem}-{ending}")) for ending in endings)]


def write_new(path: Path, content: bytes, mode: int = 0o644) -> None:
    write_atomically(path, content, mode=mode, overwrite=False)


def _is_free(path: Path) -> bool:
    return not os.path.lexists(path) and next(filter(os.path.lexists, path.parents)).is_dir()
