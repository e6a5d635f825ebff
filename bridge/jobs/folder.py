"""Keeps the registry in step with jobs_dir, and writes the jobs that are added at run time."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from bridge.config.current import CurrentConfig
from bridge.config.folders import definition_text, is_definition_file, list_definition_files
from bridge.config.job import MAX_JOBS, Job
from bridge.config.mistakes import ConfigError, Mistake
from bridge.jobs.files import JobFile, claimable_id, read_job_file
from bridge.jobs.registry import Jobs
from bridge.operations.table import RequestError
from bridge.store.database import Database
from bridge.util.files import stamp, sync_folder, write_atomically

# Files applied between two turns of the event loop, so that a large folder delays no slot.
_BATCH = 200


class JobsFolder:
    def __init__(self, database: Database, current_config: CurrentConfig, jobs: Jobs) -> None:
        self._database = database
        self._current_config = current_config
        self._jobs = jobs
        self._known: dict[str, JobFile] = {}
        self._file_of: dict[str, str] = {}
        self._links: dict[str, Path] = {}

    def load(self) -> None:
        """Raises ConfigError if the folder cannot be read, since its jobs would otherwise count as gone."""
        # A watch on the folder does not see the target of a link change.
        self._current_config.also_watched["jobs_dir"] = self._links.values()
        self._apply(self._read(list_definition_files(self._current_config.config.jobs_dir), again=True))

    async def sync(self, names: Iterable[str] | None = None, *, again: bool = False) -> None:
        """Reads what changed among these files, or among all. With `again`, also what did not change."""
        if names is None:
            try:
                names = {
                    *await asyncio.to_thread(list_definition_files, self._current_config.config.jobs_dir),
                    *self._known,
                }
            except ConfigError as error:
                self._current_config.report("jobs_dir", error.mistakes)
                return
            self._current_config.report("jobs_dir", [])
        names = set(filter(is_definition_file, names))
        rivals = {name.removesuffix(".yaml") + ".yml" for name in names} & self._known.keys()
        files = await asyncio.to_thread(self._read, sorted(names | rivals), again=again)
        for start in range(0, len(files), _BATCH):
            self._apply(file for file in files[start : start + _BATCH] if file.stamp == stamp(self._path(file.name)))
            await asyncio.sleep(0)

    @property
    def is_empty(self) -> bool:
        return not self._known

    def path_of(self, job_id: str) -> Path:
        return self._path(self._file_of.get(job_id, f"{job_id}.yaml"))

    def is_current(self, job_id: str) -> bool:
        """Whether the job's file is still what was last read."""
        file = self._known.get(self._file_of.get(job_id, ""))
        return file is not None and file.stamp == stamp(self._path(file.name))

    def write(self, job: Job, *, reset_state: bool = False, is_edit: bool = False) -> None:
        if self._jobs.find(job.id) is None and len(self._jobs) >= MAX_JOBS:
            raise RequestError(f"there are already {MAX_JOBS:,} jobs, which is the limit", "failed")
        path = self.path_of(job.id)
        write_atomically(path, definition_text(job.definition, "job", path if is_edit else None))
        if reset_state:
            self._jobs.forget(job.id)
        # What runs is what the next start will read.
        self._apply([read_job_file(path.name, self._current_config.config)])

    def delete(self, job_ids: list[str]) -> None:
        for job_id in job_ids:
            self.path_of(job_id).unlink(missing_ok=True)
        if self._current_config.config.jobs_dir.exists():
            sync_folder(self._current_config.config.jobs_dir)
        with self._database.transaction():
            for job_id in job_ids:
                name = self._file_of.pop(job_id, "")
                self._known.pop(name, None)
                self._links.pop(name, None)
                self._current_config.report(f"jobs_dir/{name}", [])
                self._jobs.remove(job_id)

    def _path(self, name: str) -> Path:
        return self._current_config.config.jobs_dir / name

    def _read(self, names: list[str], *, again: bool) -> list[JobFile]:
        config, changed = self._current_config.config, []
        for name in names:
            known, seen = self._known.get(name), stamp(self._path(name))
            if seen is None:
                changed.append(JobFile(name, None, None))
            elif again or known is None or known.stamp != seen or known.id != claimable_id(name, config):
                changed.append(read_job_file(name, config))
        return changed

    def _apply(self, files: Iterable[JobFile]) -> None:
        with self._database.transaction():
            for file in files:
                if file.id and self._jobs.find(file.id) is None and len(self._jobs) >= MAX_JOBS:
                    limit = Mistake(f"is left out: there are already {MAX_JOBS:,} jobs", file.name)
                    file = replace(file, id=None, job=None, mistakes=(limit,))
                self._apply_one(file)

    def _apply_one(self, file: JobFile) -> None:
        before = self._known.pop(file.name, None)
        self._links.pop(file.name, None)
        if file.stamp and (path := self._path(file.name)).is_symlink():
            self._links[file.name] = path
        if file.stamp:
            self._known[file.name] = replace(file, job=None)
        self._current_config.report(f"jobs_dir/{file.name}", file.mistakes)
        if file.id:
            self._file_of[file.id] = file.name
            if file.job:
                self._jobs.put(file.job)
            else:
                self._jobs.mark_invalid(file.id, "; ".join(map(str, file.mistakes)))
        elif before and before.id and self._file_of.get(before.id) == file.name:
            del self._file_of[before.id]
            if before.id not in self._current_config.config.jobs:
                self._jobs.remove(before.id, may_return=True)
