"""The files that the model may read and write, and nothing else."""

import itertools
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bridge.agent.tool import ToolError, ToolRefused
from bridge.config.load import Config
from bridge.util.files import write_atomically

MAX_FILE_BYTES = 1024 * 1024
MAX_FILES = 2000
"""In each top folder. Past it, files can still be changed but not made."""
MAX_PATH_DEPTH = 12
OPEN_FOLDERS = ("memory", "output")
INSTRUCTION_FILES = ("AGENTS.md", "SOUL.md", "USER.md")
MEMORY = "memory/MEMORY.md"

_PRIVATE_NAME = re.compile(r"^\.|\.ya?ml|\.(py[cw]?|pth|so)$", re.IGNORECASE)


@dataclass(frozen=True)
class Workspace:
    root: Path
    private: tuple[Path, ...] = ()
    """Files and folders that are neither read nor written, should the workspace contain them."""
    programs: tuple[Path, ...] = ()
    """What gets executed. Never written, even if the whole workspace lies inside one."""
    instructions: tuple[Path, ...] = ()
    """What needs `anywhere` to be written, even if it lies in an open folder."""
    holds_config: bool = False
    """Then config backups, `.env` and importable code may lie around, so hidden, YAML and Python files are private."""

    def read(self, name: str) -> str:
        with _as_tool_error(name):
            path = self._locate(name)
            if not path.is_file():
                raise ToolError(f"{name} is not a file" if path.exists() else f"{name} does not exist")
            if path.stat().st_size > MAX_FILE_BYTES:
                raise ToolError(f"{name} is larger than {MAX_FILE_BYTES // 1024} KiB")
            return path.read_text(encoding="utf-8-sig")

    def read_if_there(self, name: str) -> str:
        return self.read(name) if os.path.lexists(self.root / name) else ""

    def entries(self, name: str) -> list[str]:
        """Lists the names in a folder, with `/` after folders."""
        with _as_tool_error(name):
            folder = self._locate(name)
            if not folder.exists() and folder == self._real_root:
                return []
            paths = [path for path in folder.iterdir() if not self._is_private(path)]
            return sorted(path.name + "/" * path.is_dir() for path in paths)

    def check_writable(self, name: str, *, anywhere: bool) -> Path:
        with _as_tool_error(name):
            path = self._locate(name)
            if any(_within(path, _real(program)) for program in self.programs):
                raise ToolRefused(f"{name} is a program that the bridge runs, which nothing may write")
            parts = path.relative_to(self._real_root).parts
            is_open = len(parts) > 1 and parts[0] in OPEN_FOLDERS
            if not anywhere and (not is_open or any(_within(path, _real(each)) for each in self.instructions)):
                raise ToolRefused(
                    f"this run may not write {name}, only notes under memory/ and output/. "
                    "To grant it, set `allow: {self_edit: true}` in config.yaml"
                )
            if len(parts) > MAX_PATH_DEPTH:
                raise ToolError(f"{name} is more than {MAX_PATH_DEPTH} folders deep")
            return path

    def write(self, name: str, content: str, *, anywhere: bool) -> None:
        path = self.check_writable(name, anywhere=anywhere)
        with _as_tool_error(name):
            if len(content.encode()) > MAX_FILE_BYTES:
                raise ToolError(f"{name} would be larger than {MAX_FILE_BYTES // 1024} KiB")
            if not path.exists():
                self._check_room(path)
            elif not path.is_file() or not os.access(path, os.W_OK):
                raise ToolError(f"{name} is not a writable file")
            write_atomically(path, content)

    def _locate(self, name: str) -> Path:
        path = _real(self.root / name)
        if not path.is_relative_to(self._real_root):
            raise ToolRefused(f"{name} is outside the workspace, and no setting grants that")
        if self._is_private(path):
            raise ToolRefused(f"{name} belongs to the bridge's configuration or data, and no setting grants that")
        return path

    def _is_private(self, path: Path) -> bool:
        root = self._real_root
        if self.holds_config and any(map(_PRIVATE_NAME.search, path.parts[len(root.parts) :])):
            return True
        if any(_within(path, private) for private in self._real_private):
            return True
        is_hard_link = path.is_file() and path.stat().st_nlink > 1
        return is_hard_link and any(private.is_file() and path.samefile(private) for private in self._real_private)

    @cached_property
    def _real_root(self) -> Path:
        return _real(self.root)

    @cached_property
    def _real_private(self) -> list[Path]:
        """Without those above the workspace: with `data_dir: .`, it is a folder of its own in there."""
        paths = (Path(os.path.realpath(path)) for path in self.private)
        return [path for path in paths if path not in self._real_root.parents]

    def _check_room(self, path: Path) -> None:
        root = self._real_root
        top = root / path.relative_to(root).parts[0]
        neighbours = top.rglob("*") if top.is_dir() else root.glob("*")
        if next(itertools.islice(neighbours, MAX_FILES - 1, None), None):
            raise ToolError(f"there are {MAX_FILES} files in that folder already; write to one that exists")


def workspace_of(config: Config) -> Workspace:
    """Makes one for a single use, since it remembers where links led."""
    root, folder, mqtt = config.workspace, config.path.parent, config.mqtt
    real_root = Path(os.path.realpath(root))
    code = [Path(os.path.realpath(entry)) for entry in sys.path]
    heartbeats = (job.heartbeat for job in config.jobs.values() if job.heartbeat)
    checklists = [root / heartbeat.file for heartbeat in heartbeats if heartbeat.file]
    return Workspace(
        root,
        private=(
            *(config.path, *config.files, folder / "secrets.yaml"),
            *(config.data_dir, config.jobs_dir, config.checks_dir, config.scripts_dir, Path(sys.prefix)),
            *filter(None, (mqtt.ca, mqtt.cert, mqtt.key)),
        ),
        programs=(config.scripts_dir, *_mcp_programs(config, real_root)),
        instructions=(*(root / name for name in (*INSTRUCTION_FILES, "HEARTBEAT.md", "skills")), *checklists),
        holds_config=any(path.is_relative_to(real_root) for path in (Path(os.path.realpath(folder)), *code)),
    )


def _mcp_programs(config: Config, root: Path) -> Iterator[Path]:
    """Yields the files that MCP servers are started from, with the modules beside them."""
    for word in (word for server in config.mcp.values() for word in (server.command or "", *server.args)):
        path = Path(os.path.realpath(config.path.parent / word))
        if path.is_relative_to(root) and os.path.isfile(path):  # noqa: PTH113  # Path.is_file raises at a long word
            yield path if path.parent == root or path.parent.name in OPEN_FOLDERS else path.parent


def _real(path: Path) -> Path:
    # Path.resolve raises at a loop of links, and realpath alone gives up there with later links unresolved.
    real = Path(os.path.realpath(path))
    if any(step.is_symlink() for step in (real, *real.parents)):
        raise ToolError(f"{path.name} leads through a loop of links")
    return real


def _within(path: Path, folder: Path) -> bool:
    """Compares in any letter case, because macOS takes `Scripts` for `scripts`."""
    return Path(str(path).casefold()).is_relative_to(str(folder).casefold())


@contextmanager
def _as_tool_error(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise ToolError(f"{name} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise ToolError(f"{name[:200]}: {error.strerror}") from None
    except ValueError:
        raise ToolError(f"{name[:200]!r} is not a file name") from None
