"""Collects the instruction files, memory and skills of another tool."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from bridge.importers.reading import Unusable
from bridge.importers.source import File, ImportSource, listed

MAX_FILE_BYTES = 1024 * 1024
MAX_FILES = 5000
MAX_BYTES = 64 * 1024 * 1024
CHECKLIST = "HEARTBEAT.md"

_SAME_NAMES = (CHECKLIST, "AGENTS.md", "SOUL.md", "USER.md")
_IGNORED = (".git", "__pycache__", "node_modules", ".venv", ".DS_Store")


def is_workspace(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _SAME_NAMES)


def named_folder(home: Path, name: str | None) -> Path:
    """A folder as a tool's settings name it."""
    if name is None:
        return home
    return Path.home() / name[2:] if name.startswith("~/") else home / name


def collect_workspace(source: ImportSource, folder: Path) -> None:
    """For nanobot and OpenClaw, whose workspaces are laid out as ours is."""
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
        inside = path.relative_to(root / name).as_posix()
        collect_file(source, root, f"{name}/{inside}", f"{target}/{inside}")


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
    """A link must not bring a file from elsewhere to where a model can read it."""
    try:
        path = Path(os.path.realpath(root / name))
        if not path.is_relative_to(os.path.realpath(root)):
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
    """The files below a folder. A link to a folder is listed, and not followed."""
    waiting = [folder]
    while waiting:
        for path in sorted(waiting.pop().iterdir()):
            if path.name in _IGNORED:
                continue
            if path.is_dir() and not path.is_symlink():
                waiting.append(path)
            else:
                yield path
