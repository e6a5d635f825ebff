"""Finds a place for each file without taking another's, and writes it."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from bridge.config.load import Config
from bridge.importers.import_log import ImportLog
from bridge.importers.source import File, ImportSource, short_hash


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
        if not _real(path).is_relative_to(_real(folder)):
            reason = f"a link leads out of {folder}"
        elif path.is_file() and path.stat().st_size == len(file.content) and path.read_bytes() == file.content:
            return Copy(file, name, path, "already there")
        elif _real(folder) in map(_real, source.folders):
            reason = f"{folder} is {source.tool}'s own folder, which an import does not change"
        elif _is_free(path):
            log.files[key] = name
            return Copy(file, name, path, "copied", None if name == file.name else f"{file.name} is taken")
    return Copy(file, file.name, folder / file.name, "left out", reason)


def write_new(path: Path, content: bytes, mode: int = 0o644) -> None:
    """A running bridge, and the next import after a crash, see the whole file or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".tmp")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        if os.path.lexists(path):
            raise FileExistsError(0, "it appeared during the import", str(path))
        draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)


def _names(file: File, tool: str) -> list[str]:
    own = PurePosixPath(file.name)
    endings = (tool, short_hash(file.content)) if file.may_be_renamed else ()
    return [file.name, *(str(own.with_stem(f"{own.stem}-{ending}")) for ending in endings)]


def _is_free(path: Path) -> bool:
    return not os.path.lexists(path) and next(filter(os.path.lexists, path.parents)).is_dir()


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
