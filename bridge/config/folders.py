"""What jobs_dir and checks_dir have in common: one `<id>.yaml` for each thing, which anyone may have written."""

import asyncio
import logging
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from bridge.config.current import CurrentConfig
from bridge.config.document import dump_yaml, read_bytes, read_file, read_yaml
from bridge.config.load import Config
from bridge.config.mistakes import ConfigError, Mistake
from bridge.util.files import Stamp, stamp, sync_folder
from bridge.util.polling import follow_files

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 256 * 1024

# Other files, such as an editor's backups, are none of our business. These were surely meant for us.
_MEANT_FOR_US = re.compile(r"[^.#].*\.(ya?ml|ya?ml\.txt)", re.IGNORECASE)
_WELL_NAMED = re.compile(r"[a-z0-9_-]{1,64}\.ya?ml")
_USUAL_KEYS = {"job": ("schedule", "message"), "check": ("watch", "when")}
_SUFFIXES = ("yaml", "yml")
# Files handled between two turns of the event loop, so that a large folder delays no alert.
_BATCH = 200

Defined = TypeVar("Defined")


@dataclass(frozen=True, slots=True)
class DefinitionFile(Generic[Defined]):
    name: str
    stamp: Stamp
    id: str | None
    """None if the file cannot have the id that its name suggests."""
    definition: dict[str, Any] = field(default_factory=dict)
    defined: Defined | None = None
    """The job or the check, if the file has no mistake."""
    mistakes: tuple[Mistake, ...] = ()


@dataclass(frozen=True, slots=True)
class FileKind(Generic[Defined]):
    """Reads the files of jobs or of checks. It changes nothing, so it can run off the event loop."""

    noun: str
    folder: Callable[[Config], Path]
    define: Callable[[str, dict[str, Any], str, Config], Defined]
    """Takes the id, the keys and the file's label. Raises ConfigError."""
    id_mistake: Callable[[str, Config], str | None] | None = None
    max_files: int | None = None

    def names(self, config: Config) -> list[str]:
        names = list_definition_files(folder := self.folder(config))
        if self.max_files and len(names) > self.max_files:
            message = f"has more than {self.max_files} YAML files, so none of them is read"
            raise ConfigError([Mistake(message, str(folder))])
        return names

    def read_all(self, config: Config) -> list[DefinitionFile[Defined]]:
        return [self.read(name, config) for name in self.names(config)]

    def read(self, name: str, config: Config) -> DefinitionFile[Defined]:
        path = self.folder(config) / name
        seen, label = stamp(path), label_of(path)
        if misnamed := self.naming_mistake(name, config):
            return DefinitionFile(name, seen, None, mistakes=(Mistake(misnamed, label),))
        try:
            definition = read_definition(path, self.noun)
            return DefinitionFile(name, seen, path.stem, definition, self.define(path.stem, definition, label, config))
        except ConfigError as error:
            return DefinitionFile(name, seen, path.stem, mistakes=tuple(error.mistakes))
        except Exception as error:  # no file may stop the others
            log.exception("%s could not be loaded", label)
            mistake = Mistake(f"could not be loaded: {type(error).__name__}; the log has more", label)
            return DefinitionFile(name, seen, path.stem, mistakes=(mistake,))

    def naming_mistake(self, name: str, config: Config) -> str | None:
        if not _WELL_NAMED.fullmatch(name):
            return "must be named <id>.yaml, with an id of 1 to 64 of a-z, 0-9, '_' and '-'"
        file_id, _, suffix = name.rpartition(".")
        if suffix == "yml" and (self.folder(config) / f"{file_id}.yaml").exists():
            return f"{file_id}.yaml already defines this {self.noun}"
        return self.id_mistake(file_id, config) if self.id_mistake else None


class DefinitionFolder(ABC, Generic[Defined]):
    """The files as they were last read. Only one that changed is read again."""

    def __init__(self, kind: FileKind[Defined], current_config: CurrentConfig) -> None:
        self._kind = kind
        self._current_config = current_config
        self.files: dict[str, DefinitionFile[Defined]] = {}
        self.exists = False
        self.mistakes: list[Mistake] = []
        """Of the folder itself. While it has one, its files stay as they were."""

    @property
    def path(self) -> Path:
        return self._kind.folder(self._current_config.config)

    def file_of(self, file_id: str) -> DefinitionFile[Defined] | None:
        files = (self.files.get(f"{file_id}.{suffix}") for suffix in _SUFFIXES)
        return next((file for file in files if file and file.id), None)

    def path_of(self, file_id: str) -> Path:
        """Returns the path of the file that has this id now, or else of a new one."""
        paths = [self.path / f"{file_id}.{suffix}" for suffix in _SUFFIXES]
        return next((path for path in paths if stamp(path)), paths[0])

    def is_current(self, file_id: str) -> bool:
        """Tells whether the file of this id is still what was last read."""
        file = self.file_of(file_id)
        return file is not None and file.stamp == stamp(self.path / file.name)

    def read(self) -> list[str]:
        """Reads all that changed at once, without putting it in service. Returns the names."""
        names = self._keep(self._read(self._changes()))
        self.exists = not self.mistakes and self.path.is_dir()
        return names

    async def follow(self) -> None:
        await follow_files(self._poll, self._take, self.files)

    async def sync(self, *, again: bool) -> None:
        """Puts in service what changed, without waiting for it to settle. With `again`, it reads every file."""
        await self._take(sorted({*await self._poll(), *(self.files if again and not self.mistakes else ())}))

    def delete(self, file_ids: Sequence[str]) -> None:
        """Deletes the files, each with its `.yml` twin, which would else take its place."""
        names = [f"{file_id}.{suffix}" for file_id in file_ids for suffix in reversed(_SUFFIXES)]
        for name in names:
            (self.path / name).unlink(missing_ok=True)
            self.files.pop(name, None)
        if self.path.exists():
            sync_folder(self.path)
        self._apply(names)

    @abstractmethod
    def _apply(self, names: list[str]) -> None:
        """Puts in service what these files hold now. Without names, the folder itself has changed."""

    def _take_written(self, path: Path) -> None:
        """Reads back a file that was just written, so that what runs is what the next start will read."""
        self._apply(self._keep(self._read([path.name])))

    async def _poll(self) -> dict[str, Stamp]:
        before = (self.exists, self.mistakes)
        changes = await asyncio.to_thread(self._changes) if len(self.files) > _BATCH else self._changes()
        if before != (self.exists, self.mistakes):
            self._apply([])
        return changes

    def _changes(self) -> dict[str, Stamp]:
        """Notes how the folder stands, and returns the files that are not as they were read."""
        config, folder = self._current_config.config, str(self.path)
        try:
            names = {*self.files, *self._kind.names(config)}
        except ConfigError as error:
            self.exists, self.mistakes = False, error.mistakes
            return {}
        stamps = {name: stamp(f"{folder}/{name}") for name in sorted(names)}
        changes = {name: seen for name, seen in stamps.items() if self._differs(name, seen, config)}
        # A folder that is back must not look empty while its files settle.
        self.exists, self.mistakes = self.path.is_dir() and (self.exists or not changes), []
        return changes

    def _differs(self, name: str, seen: Stamp, config: Config) -> bool:
        """Tells whether a file has changed, or has lost or gained its id to another."""
        known = self.files.get(name)
        return known is None or known.stamp != seen or bool(known.id) == bool(self._kind.naming_mistake(name, config))

    async def _take(self, names: list[str]) -> None:
        config = self._current_config.config
        files = await asyncio.to_thread(self._read, names)
        for start in range(0, len(files), _BATCH):
            if config is not self._current_config.config:  # it may allow less, so the next poll reads them again
                return
            batch = files[start : start + _BATCH]
            self._apply(self._keep([file for file in batch if file.stamp == stamp(self.path / file.name)]))
            await asyncio.sleep(0)

    def _read(self, names: Iterable[str]) -> list[DefinitionFile[Defined]]:
        return [self._kind.read(name, self._current_config.config) for name in names]

    def _keep(self, files: list[DefinitionFile[Defined]]) -> list[str]:
        for file in files:
            if file.stamp:
                self.files[file.name] = file
            else:
                self.files.pop(file.name, None)
        return [file.name for file in files]


def list_definition_files(folder: Path) -> list[str]:
    try:
        return sorted(filter(_MEANT_FOR_US.fullmatch, os.listdir(folder)))  # noqa: PTH208 - a Path each is slow
    except FileNotFoundError:
        return []
    except OSError as error:
        raise ConfigError([Mistake(f"cannot be read: {error.strerror}", str(folder))]) from None


def label_of(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"


def read_definition(path: Path, noun: str) -> dict[str, Any]:
    label, (first, second) = label_of(path), _USUAL_KEYS[noun]
    document = read_file(path, label, max_bytes=MAX_FILE_BYTES)
    if not isinstance(document, dict):
        raise ConfigError([Mistake(f"must hold one {noun}'s keys, such as '{first}:' and '{second}:'", label, 1)])
    if len(document) == 1 and isinstance(inner := next(iter(document.values())), dict) and first in inner:
        raise ConfigError([Mistake(f"the file's name is the {noun}'s id; leave out the line above its keys", label, 1)])
    return document


def definition_text(definition: Mapping[str, Any], noun: str, replaces: Path | None = None) -> str:
    """Returns the text of a file, with the comments of the one that it replaces.

    Raises ConfigError if it could not be read again, before a good file is replaced by it.
    """
    text = dump_yaml(definition)
    if replaces and b"#" in (old := read_bytes(replaces, label_of(replaces), max_bytes=MAX_FILE_BYTES)):
        from bridge.config.comments import with_comments_of

        text = with_comments_of(old, text)
    if len(text.encode()) > MAX_FILE_BYTES:
        raise ConfigError([Mistake(f"the {noun}'s file would be larger than {MAX_FILE_BYTES // 1024} KiB")])
    read_yaml(text, f"the {noun}")
    return text
