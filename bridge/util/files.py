"""Changing files safely, and noticing that they changed."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

SOCKET_NAME = "control.sock"
"""In data_dir. The bridge listens on it, and the command line asks through it."""


class _Stamp(NamedTuple):
    inode: int
    size: int
    modified: int
    changed: int


Stamp = _Stamp | None


def stamp(path: Path | str) -> Stamp:
    """Differs after each change to the file. None if there is no such file."""
    try:
        status = os.stat(path)  # noqa: PTH116 - a Path for each file of a large folder is slow
    except OSError:
        return _Stamp(0, 0, 0, 0) if os.path.lexists(path) else None
    return _Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def inode(path: Path) -> int | None:
    """Differs once the file is deleted or replaced, as long as the old one is still open."""
    seen = stamp(path)
    return seen.inode if seen else None


def inside(folder: Path, name: str) -> Path | None:
    """Returns the real path of `name`, unless it or a link leads out of the folder."""
    path = Path(os.path.realpath(folder / name))
    return path if path.is_relative_to(os.path.realpath(folder)) else None


def write_atomically(path: Path, content: str | bytes, *, mode: int | None = None) -> None:
    """Puts the whole text on disk, or else leaves the file as it was."""
    with draft_of(path, content, mode) as draft:
        draft.replace(path)
    sync_folder(path.parent)


@contextmanager
def draft_of(path: Path, content: str | bytes, mode: int | None) -> Iterator[Path]:
    """Puts the content on disk in a hidden file beside `path`, which is removed unless the caller renames it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".tmp")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            draft.chmod(mode or (path.stat().st_mode if path.exists() else 0o644))
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(descriptor)
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
