"""Puts a suggestion in service: its check or job, and the jobs that its buttons run."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from bridge.checks.editing import CheckFiles
from bridge.checks.folder import ChecksFolder
from bridge.config.current import CurrentConfig
from bridge.config.definition import define_job
from bridge.config.sections import validate
from bridge.jobs.registry import Jobs
from bridge.operations.table import Operations
from heartbeat.suggestions.suggestion import Draft


class Installer:
    """A refusal is a CodedError, and changes nothing."""

    def __init__(
        self, current_config: CurrentConfig, files: CheckFiles, folder: ChecksFolder, jobs: Jobs, operations: Operations
    ) -> None:
        self._current_config = current_config
        self._files = files
        self._folder = folder
        self._jobs = jobs
        self._operations = operations

    def is_taken(self, draft_id: str, *, is_job: bool = False) -> bool:
        return self._jobs.find(draft_id) is not None if is_job else self._files.is_taken(draft_id)

    def validate(self, draft: Draft) -> None:
        # The jobs of its buttons are not there yet.
        own = {key: value for key, value in draft.definition.items() if key != "buttons" or not draft.jobs}
        for job_id, keys in {**draft.jobs, **({draft.id: own} if draft.is_job else {})}.items():
            validate(partial(define_job, job_id, settings=self._current_config.config, trusted=False), dict(keys))
        if not draft.is_job:
            self._files.validate(draft.id, own)

    async def install(self, draft: Draft, text: str) -> None:
        """`text` is that of a check's file."""
        self.validate(draft)
        added = []
        try:
            for job_id, keys in draft.jobs.items():
                # A check that was removed leaves its job behind.
                if (job := self._jobs.job(job_id)) is None or job.definition != keys:
                    await self._add_job(job_id, keys)
                    added.append(job_id)
            if draft.is_job:
                await self._add_job(draft.id, draft.definition)
            else:
                self._files.add(draft.id, draft.definition)
                self._folder.write(draft.id, text)
        except Exception:
            for job_id in added:
                await self._operations.call("job/remove", {"id": job_id})
            raise

    async def _add_job(self, job_id: str, keys: Mapping[str, Any]) -> None:
        await self._operations.call("job/add", {"id": job_id, **keys})
