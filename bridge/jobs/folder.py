"""Keeps the registry in step with jobs_dir, and writes the jobs that are added at run time."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from bridge.config.current import CurrentConfig
from bridge.config.definition import define_job
from bridge.config.folders import DefinitionFile, DefinitionFolder, FileKind, definition_text
from bridge.config.job import MAX_JOBS, RESERVED_IDS, Job
from bridge.config.load import Config
from bridge.config.mistakes import ConfigError, Mistake
from bridge.config.sections import validate
from bridge.jobs.registry import Jobs
from bridge.operations.table import RequestError
from bridge.store.database import Database
from bridge.util.files import write_atomically

log = logging.getLogger(__name__)

# Notifications of the same moment go out before the disk is busy with deleting files.
_SWEEP_DELAY_SECONDS = 0.2
_SWEEP_BATCH = 100


def _define(job_id: str, definition: dict[str, Any], label: str, config: Config) -> Job:
    job: Job = validate(partial(define_job, job_id, settings=config, trusted=False), definition, label)
    return job


def _id_mistake(job_id: str, config: Config) -> str | None:
    if job_id in RESERVED_IDS:
        return f"the id '{job_id}' is reserved for the built-in job"
    return f"config.yaml already has a job '{job_id}'" if job_id in config.jobs else None


JOB_FILES = FileKind("job", lambda config: config.jobs_dir, _define, _id_mistake)


class JobsFolder(DefinitionFolder[Job]):
    def __init__(self, database: Database, current_config: CurrentConfig, jobs: Jobs) -> None:
        super().__init__(JOB_FILES, current_config)
        self._database = database
        self._jobs = jobs
        self._registered: set[str] = set()
        """The ids of the jobs that have come from a file."""
        self._finished: set[str] = set()
        self._has_finished = asyncio.Event()
        jobs.changed.connect(self._note_if_finished)

    def load(self) -> None:
        """Raises ConfigError if the folder cannot be read, since its jobs would otherwise count as gone."""
        self._apply(self.read())
        if self.mistakes:
            raise ConfigError(self.mistakes)

    async def follow(self) -> None:
        with suppress(OSError):
            self.path.mkdir(parents=True, exist_ok=True)
        await super().follow()

    def write(self, job: Job, *, reset_state: bool = False, is_edit: bool = False) -> None:
        if self._has_no_room_for(job.id):
            raise RequestError(f"there are already {MAX_JOBS:,} jobs, which is the limit", "failed")
        path = self.path_of(job.id)
        write_atomically(path, definition_text(job.definition, "job", path if is_edit else None))
        if reset_state:
            self._jobs.forget(job.id)
        self._take_written(path)

    def delete(self, file_ids: Sequence[str]) -> None:
        """Deletes the jobs for good, whereas one whose file is taken away by hand may return."""
        with self._database.transaction():
            super().delete(file_ids)
            for job_id in file_ids:
                self._jobs.forget(job_id)

    async def keep_sweeping(self) -> None:
        """Deletes the files of finished one-shots. `completed` is on disk first, so a crash repeats nothing."""
        while True:
            await self._has_finished.wait()
            await asyncio.sleep(_SWEEP_DELAY_SECONDS)
            self._has_finished.clear()
            while self._finished:
                self.sweep()
                await asyncio.sleep(0)

    def sweep(self) -> None:
        batch = [self._finished.pop() for _ in range(min(_SWEEP_BATCH, len(self._finished)))]
        try:
            if finished := [each for each in batch if self._is_finished(each) and self.is_current(each)]:
                self.delete(finished)
        except OSError as error:
            log.error("A finished job's file could not be deleted, so it stays as completed: %s", error)

    def _note_if_finished(self, job_id: str) -> None:
        if self._is_finished(job_id):
            self._finished.add(job_id)
            self._has_finished.set()

    def _is_finished(self, job_id: str) -> bool:
        return self._jobs.is_finished_one_shot(job_id) and job_id not in self._jobs.reminding

    def _apply(self, names: list[str]) -> None:
        self._current_config.report("jobs_dir", self.mistakes)
        with self._database.transaction():
            for name in names:
                file, job_id = self.files.get(name), name.rpartition(".")[0]
                self._current_config.report(f"jobs_dir/{name}", self._register(file) if file else ())
                if job_id in self._registered and not self.file_of(job_id):
                    self._registered.remove(job_id)
                    if job_id not in self._current_config.config.jobs:
                        self._jobs.remove(job_id, may_return=True)

    def _register(self, file: DefinitionFile[Job]) -> tuple[Mistake, ...]:
        """Gives the registry what a file holds, and returns its mistakes."""
        if not file.id:
            return file.mistakes
        if self._has_no_room_for(file.id):
            message = f"is left out: there are already {MAX_JOBS:,} jobs; remove one, and save this file again"
            return (Mistake(message, file.name),)
        self._registered.add(file.id)
        if file.defined:
            self._jobs.put(file.defined)
        else:
            self._jobs.mark_invalid(file.id, "; ".join(map(str, file.mistakes)))
        return file.mistakes

    def _has_no_room_for(self, job_id: str) -> bool:
        return self._jobs.find(job_id) is None and len(self._jobs) >= MAX_JOBS
