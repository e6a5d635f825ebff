"""Keeps the registry in step with jobs_dir, and writes the jobs that are added at run time."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from bridge.config.document import dump_yaml, read_yaml
from bridge.config.job import MOST_JOBS, Job
from bridge.config.problems import ConfigError, Problem
from bridge.files import stamp, sync_folder, write_atomically
from bridge.jobs.files import LARGEST_JOB_FILE, JobFile, claimable_id, is_job_file, list_job_files, read_job_file
from bridge.jobs.registry import Jobs
from bridge.live import Live
from bridge.operations import RequestError
from bridge.store.database import Database

# Files applied between two turns of the event loop, so that a large folder delays no slot.
_BATCH = 200


class JobsFolder:
    def __init__(self, database: Database, live: Live, jobs: Jobs) -> None:
        self._database = database
        self._live = live
        self._jobs = jobs
        self._known: dict[str, JobFile] = {}
        self._file_of: dict[str, str] = {}
        self._links: dict[str, Path] = {}

    def load(self) -> None:
        """Raises ConfigError if the folder cannot be read, since its jobs would otherwise count as gone."""
        # A watch on the folder does not see the target of a link change.
        self._live.also_watched["jobs_dir"] = self._links.values()
        self._apply(self._read(list_job_files(self._live.config.jobs_dir), again=True))

    async def sync(self, names: Iterable[str] | None = None, *, again: bool = False) -> None:
        """Reads what changed among these files, or among all. With `again`, also what did not change."""
        if names is None:
            try:
                names = {*await asyncio.to_thread(list_job_files, self._live.config.jobs_dir), *self._known}
            except ConfigError as error:
                self._live.report("jobs_dir", error.problems)
                return
            self._live.report("jobs_dir", [])
        names = set(filter(is_job_file, names))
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

    def write(self, job: Job, *, afresh: bool = False) -> None:
        if self._jobs.find(job.id) is None and len(self._jobs) >= MOST_JOBS:
            raise RequestError(f"there are already {MOST_JOBS:,} jobs, which is the limit")
        path, text = self.path_of(job.id), dump_yaml(job.definition)
        if len(text.encode()) > LARGEST_JOB_FILE:
            raise RequestError(f"the job's file would be larger than {LARGEST_JOB_FILE // 1024} KiB")
        read_yaml(text, "the job")  # for its limits, before a good file is replaced
        write_atomically(path, text)
        if afresh:
            self._jobs.forget(job.id)
        # What runs is what the next start will read.
        self._apply([read_job_file(path.name, self._live.config)])

    def delete(self, job_ids: list[str]) -> None:
        for job_id in job_ids:
            self.path_of(job_id).unlink(missing_ok=True)
        if self._live.config.jobs_dir.exists():
            sync_folder(self._live.config.jobs_dir)
        with self._database.transaction():
            for job_id in job_ids:
                name = self._file_of.pop(job_id, "")
                self._known.pop(name, None)
                self._links.pop(name, None)
                self._live.report(f"jobs_dir/{name}", [])
                self._jobs.remove(job_id)

    def _path(self, name: str) -> Path:
        return self._live.config.jobs_dir / name

    def _read(self, names: list[str], *, again: bool) -> list[JobFile]:
        config, changed = self._live.config, []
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
                if file.id and self._jobs.find(file.id) is None and len(self._jobs) >= MOST_JOBS:
                    limit = Problem(f"is left out: there are already {MOST_JOBS:,} jobs", file.name)
                    file = replace(file, id=None, job=None, problems=(limit,))
                self._apply_one(file)

    def _apply_one(self, file: JobFile) -> None:
        before = self._known.pop(file.name, None)
        self._links.pop(file.name, None)
        if file.stamp and (path := self._path(file.name)).is_symlink():
            self._links[file.name] = path
        if file.stamp:
            self._known[file.name] = replace(file, job=None)
        self._live.report(f"jobs_dir/{file.name}", file.problems)
        if file.id:
            self._file_of[file.id] = file.name
            if file.job:
                self._jobs.put(file.job)
            else:
                self._jobs.mark_invalid(file.id, "; ".join(map(str, file.problems)))
        elif before and before.id and self._file_of.get(before.id) == file.name:
            del self._file_of[before.id]
            if before.id not in self._live.config.jobs:
                self._jobs.remove(before.id, may_return=True)
