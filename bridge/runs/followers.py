"""Starts the jobs that run `after` another."""

import asyncio

from bridge.config.chains import chain_mistakes, endless_chain
from bridge.config.current import CurrentConfig
from bridge.jobs.registry import Jobs
from bridge.runs.active import ActiveRun
from bridge.runs.runner import Runner
from bridge.util.text import shorten
from cron.run import Result

# A template must have room for it, and for some words around it.
MAX_OUTPUT_CHARACTERS = 10_000


class Followers:
    def __init__(self, current_config: CurrentConfig, jobs: Jobs, runner: Runner) -> None:
        self._current_config = current_config
        self._jobs = jobs
        self._runner = runner
        self._followers: dict[str, list[str]] = {}
        """By the id of the job that they follow."""
        self._is_outdated = True

    def load(self) -> None:
        self._jobs.defined.connect(self._note_change)
        self._jobs.removed.connect(self._note_change)
        self._runner.concluded.connect(self._start)
        self._update()

    def _start(self, active: ActiveRun, result: Result) -> None:
        """Claims their runs in the transaction that ends this one, so that a crash neither loses nor doubles them."""
        if result.status != "ok" or active.side:
            return
        self._update()
        for job in map(self._jobs.require_valid, self._followers.get(active.job.id, ())):
            if not endless_chain(job, self._jobs.job):
                self._runner.run_after(job, active.run, shorten(result.output or "", MAX_OUTPUT_CHARACTERS))

    def _note_change(self, job_id: str) -> None:
        job = self._jobs.job(job_id)
        was_in_chain = job_id in self._followers or any(job_id in each for each in self._followers.values())
        if not self._is_outdated and (was_in_chain or (job and job.timing.leader)):
            self._is_outdated = True  # a reload can define thousands of jobs in one go
            asyncio.get_running_loop().call_soon(self._update)

    def _update(self) -> None:
        if not self._is_outdated:
            return
        self._is_outdated = False
        known = {entry.state.id: entry.job for entry in self._jobs}
        followers = [job for job in known.values() if job and job.timing.leader]
        self._followers = {}
        for job in followers:
            self._followers.setdefault(str(job.timing.leader), []).append(job.id)
        self._current_config.report("jobs_dir/ chains", chain_mistakes(followers, known))
