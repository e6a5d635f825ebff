"""Deletes the file of a finished one-shot. `completed` is on disk first, so a crash in between repeats nothing."""

import asyncio
import logging
from collections.abc import Callable

from bridge.jobs.folder import JobsFolder
from bridge.jobs.registry import Jobs

log = logging.getLogger(__name__)

# Notifications of the same moment go out before the disk is busy with this.
_DELAY_SECONDS = 0.2
_BATCH = 100


class Sweeper:
    def __init__(self, jobs: Jobs, folder: JobsFolder, is_reminding: Callable[[str], bool]) -> None:
        self._jobs = jobs
        self._folder = folder
        self._is_reminding = is_reminding
        self._candidates: set[str] = set()
        self._work = asyncio.Event()

    async def run(self) -> None:
        self._jobs.changed.connect(self._consider)
        for entry in self._jobs:
            self._consider(entry.state.id)
        while True:
            await self._work.wait()
            await asyncio.sleep(_DELAY_SECONDS)
            self._work.clear()
            while self._candidates:
                self.sweep()
                await asyncio.sleep(0)

    def sweep(self) -> None:
        batch = [self._candidates.pop() for _ in range(min(_BATCH, len(self._candidates)))]
        finished = [each for each in batch if self._is_finished(each) and self._folder.is_current(each)]
        try:
            if finished:
                self._folder.delete(finished)
        except OSError as error:
            log.error("A finished job's file could not be deleted, so it stays as completed: %s", error)

    def _consider(self, job_id: str) -> None:
        if self._is_finished(job_id):
            self._candidates.add(job_id)
            self._work.set()

    def _is_finished(self, job_id: str) -> bool:
        return self._jobs.is_finished_one_shot(job_id) and not self._is_reminding(job_id)
