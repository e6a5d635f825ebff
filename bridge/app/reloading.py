"""Follows edits to config.yaml, what it includes, and the checklists."""

import asyncio
import logging
from dataclasses import fields
from pathlib import Path

from bridge.app.core import Core
from bridge.config.load import Config, emptiness, load_config
from bridge.config.mistakes import BadConfig, Mistake
from bridge.config.sections import keys
from bridge.config.settings import Settings
from bridge.operations.table import Data, Request, RequestError
from bridge.util.files import Stamp, stamp
from bridge.util.polling import follow_files

log = logging.getLogger(__name__)

_BATCH = 500


class Reloading:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._files = list(core.config.files)
        self._lock = asyncio.Lock()
        self._seen: dict[Path, Stamp] = {}
        self.needs_restart = asyncio.Event()
        """The broker or a folder changed; `config` is then what to start again with."""
        self.config = core.config

    def load(self) -> None:
        self._core.operations.register("config/reload", self._request, keys({}), "control")
        self._core.jobs.load()
        with self._core.database.transaction():
            for job in self._core.config.jobs.values():
                self._core.jobs.put(job)
            self._core.folder.load()

    async def follow_config(self) -> None:
        self._seen = self._stamps() | self._core.config.files
        await follow_files(self._changes, self._reload_changed)

    async def _changes(self) -> dict[str, object]:
        """Gives all the files as one, since none may be half written when they are read together."""
        stamps = self._stamps()
        if any(self._seen.get(path, now) != now for path, now in stamps.items()):
            return {"config": stamps}
        self._seen = stamps
        return {}

    async def _reload_changed(self, names: list[str]) -> None:
        before = self._stamps()
        await self.reload()
        self._seen = self._stamps() | before

    async def reload(self) -> None:
        async with self._lock:
            current_config, before = self._core.current_config, self._core.config
            config = await self._read()
            if config and any(getattr(config, key) != getattr(before, key) for key in ("mqtt", "data_dir", "jobs_dir")):
                self.config = config
                self.needs_restart.set()
                return
            if config:
                current_config.replace(config)
                await self._apply_jobs(config)
            # Before jobs are removed, so that one that moved into a file keeps its state.
            await self._core.folder.sync(again=_settings_of(current_config.config) != _settings_of(before))
            with self._core.database.transaction():
                for job_id in before.jobs.keys() - current_config.config.jobs.keys():
                    if (job := self._core.jobs.job(job_id)) and job.trusted:
                        self._core.jobs.remove(job_id, may_return=True)
            self._core.runner.queue.admit()
            current_config.reloaded.emit()

    async def _read(self) -> Config | None:
        path = self._core.config.path
        try:
            config = await asyncio.to_thread(load_config, path)
            if empty := emptiness(config):
                raise BadConfig([empty], {})
        except BadConfig as error:
            self._files = list({*self._files, *error.files})
            mistakes = error.mistakes
        except Exception as error:  # no edit may end the bridge
            log.exception("%s could not be loaded", path.name)
            mistakes = [Mistake(f"could not be loaded: {type(error).__name__}; the log has more", path.name)]
        else:
            self._files = list(config.files)
            self._core.current_config.report("config", [])
            log.info("Reloaded %s", path.name)
            return config
        self._core.current_config.report("config", mistakes)
        log.error("The last good config goes on running")
        return None

    async def _apply_jobs(self, config: Config) -> None:
        jobs = list(config.jobs.values())
        for start in range(0, len(jobs), _BATCH):
            with self._core.database.transaction():
                for job in jobs[start : start + _BATCH]:
                    self._core.jobs.put(job)
            await asyncio.sleep(0)

    async def _request(self, request: Request) -> Data:
        await self.reload()
        if mistakes := self._core.current_config.mistakes:
            raise RequestError("; ".join(mistakes[:20]))
        return {}

    def _stamps(self) -> dict[Path, Stamp]:
        further = (path for paths in self._core.current_config.also_watched.values() for path in paths)
        return {path: stamp(path) for path in (*self._files, *further)}


def _settings_of(config: Config) -> list[object]:
    """Returns those that a job's definition may depend on. Reading 10,000 files again takes seconds."""
    unrelated = ("concurrency", "budget", "channels", "mcp", "search", "watchdog", "web", "checks_dir")
    return [getattr(config, field.name) for field in fields(Settings) if field.metadata and field.name not in unrelated]
