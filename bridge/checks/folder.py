"""What checks_dir holds. Only a file that changed is read again."""

import asyncio
from collections.abc import Iterable
from pathlib import Path

from bridge.checks.files import CheckFile, list_check_files, read_check_file
from bridge.config.current import CurrentConfig
from bridge.config.folders import naming_mistake
from bridge.config.mistakes import ConfigError, Mistake
from bridge.util.files import POLL_SECONDS, SETTLE_SECONDS, Stamp, stamp, sync_folder, write_atomically
from bridge.util.polling import until_next_poll
from bridge.util.signals import Signal
from heartbeat.check import Check


class ChecksFolder:
    def __init__(self, current_config: CurrentConfig) -> None:
        self._current_config = current_config
        self._files: dict[Path, CheckFile] = {}
        self.exists = False
        self.mistakes: list[Mistake] = []
        """Of the folder itself. While it has one, no file is known."""
        self.changed: Signal[[]] = Signal()
        self.deleted: Signal[[Check]] = Signal()
        """By a request, and not by hand: an editor may delete a file to save it."""

    @property
    def path(self) -> Path:
        return self._current_config.config.checks_dir

    @property
    def files(self) -> list[CheckFile]:
        return sorted(self._files.values(), key=lambda file: file.path.name)

    def file_of(self, check_id: str) -> CheckFile | None:
        return next((file for file in self._files.values() if file.id == check_id), None)

    def path_of(self, check_id: str) -> Path:
        """Of the file that has this id now, or else of a new one."""
        paths = [self.path / f"{check_id}.{suffix}" for suffix in ("yaml", "yml")]
        return next((path for path in paths if stamp(path)), paths[0])

    def read(self) -> None:
        """Reads all that changed at once, and emits nothing."""
        self._take(_read(self._look()))
        self._look()

    async def follow(self) -> None:
        """It polls, which also sees through symbolic links and mounts, and there are few files."""
        earlier: dict[Path, Stamp] = {}
        while True:
            await (asyncio.sleep(SETTLE_SECONDS) if earlier else until_next_poll(POLL_SECONDS))
            before = (self.exists, self.mistakes)
            changes = self._look()
            settled = [path for path, seen in changes.items() if path in earlier and earlier[path] == seen]
            earlier = changes
            if settled:
                files = await asyncio.to_thread(_read, settled)
                self._take(file for file in files if file.path.parent == self.path and file.stamp == stamp(file.path))
                earlier = self._look()
            if settled or before != (self.exists, self.mistakes):
                self.changed.emit()

    def write(self, check_id: str, text: str) -> None:
        path = self.path_of(check_id)
        write_atomically(path, text)
        self._take([read_check_file(path)])  # what runs is what the next start will read
        self._look()
        self.changed.emit()

    def delete(self, check_id: str) -> None:
        """Its `.yml` twin goes too, which would else take its place."""
        file = self.file_of(check_id)
        for suffix in ("yml", "yaml"):
            path = self.path / f"{check_id}.{suffix}"
            path.unlink(missing_ok=True)
            self._files.pop(path, None)
        if self.path.exists():
            sync_folder(self.path)
        self.changed.emit()
        if file and file.check:
            self.deleted.emit(file.check)

    def _look(self) -> dict[Path, Stamp]:
        """Notes how the folder stands, and gives the files that are not as they were read."""
        if self._files and next(iter(self._files)).parent != self.path:  # the config names another folder
            self._files.clear()
        try:
            paths = list_check_files(self.path)
        except ConfigError as error:
            self.mistakes = error.mistakes
            self._files.clear()
            return {}
        exists = self.path.is_dir()
        stamps = dict.fromkeys(self._files) | {path: stamp(path) for path in paths}
        changes = {path: seen for path, seen in stamps.items() if self._differs(path, seen)}
        # A folder that is back must not look empty while its files settle.
        if not changes:
            self.mistakes = []
        self.exists = exists and (self.exists or not changes)
        return changes

    def _differs(self, path: Path, seen: Stamp) -> bool:
        if (known := self._files.get(path)) is None or known.stamp != seen:
            return True
        return path.suffix == ".yml" and bool(known.id) == bool(naming_mistake(path.parent, path.name, "check"))

    def _take(self, files: Iterable[CheckFile]) -> None:
        for file in files:
            if file.stamp:
                self._files[file.path] = file
            else:
                self._files.pop(file.path, None)


def _read(paths: Iterable[Path]) -> list[CheckFile]:
    return [read_check_file(path) for path in paths]
