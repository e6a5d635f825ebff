"""Accounts for the slots that were missed, and for the runs that a stop or a crash cut short."""

from dataclasses import dataclass
from datetime import datetime

from bridge.config.current import CurrentConfig
from bridge.config.definition import adhoc_job
from bridge.config.job import Job
from bridge.jobs.registry import Jobs
from bridge.runs.runner import Runner
from bridge.store.database import Database
from bridge.store.runs import OpenRun, RunStore
from cron.clock import Clock, iso
from cron.language import _
from cron.run import Result
from cron.wording import worded_time

_MAY_CHANGE_THINGS = ("publish", "action", "script", "prompt")


@dataclass
class Recovery:
    _clock: Clock
    _database: Database
    _current_config: CurrentConfig
    _jobs: Jobs
    _runs: RunStore
    _runner: Runner

    def start_due(self, job: Job, slot: datetime, late: bool) -> None:
        corruption = self._database.last_corruption() if late and job.kind in _MAY_CHANGE_THINGS else None
        if corruption and slot <= corruption[0]:
            reason = _("the database was corrupt, so it is not known whether this run has happened already")
            self._runner.record_not_run(job, "schedule", Result("missed", reason=reason), slot)
        else:
            self._runner.start(job, "schedule", due=slot, late=late)

    def report_missed(self, job: Job, first: datetime, last: datetime, paused: bool) -> None:
        zone = job.timezone
        cause = _("the job was paused") if paused else _("the bridge was stopped or asleep, or the job was invalid")
        since, until = worded_time(first, zone), worded_time(last, zone)
        if last == first:
            reason = _("it was due on {time}, while {cause}", time=since, cause=cause)
        else:
            reason = _("it was due from {since} to {until}, while {cause}", since=since, until=until, cause=cause)
        self._runner.record_not_run(job, "schedule", Result("missed", reason=reason), first, last_due=iso(last, zone))

    def report_interrupted(self) -> None:
        """Gives each open run its result: at a stop, and at a start for those that a crash left."""
        with self._database.transaction():
            for left in self._runs.left_open():
                if left.phase != "again":
                    self._report(left)

    def run_again(self) -> None:
        with self._database.transaction():
            for run in (left.run for left in self._runs.left_open() if left.phase == "again"):
                self._runs.close(run)
                if (job := self._jobs.job(run.job)) is None:
                    continue
                paused = run.trigger in ("schedule", "after") and (
                    self._jobs.require(job.id).state.paused or not job.enabled
                )
                if paused or self._clock.now() - run.due > job.catch_up:
                    cause = _("the job is paused now") if paused else _("catch_up has passed since")
                    due = worded_time(run.due, job.timezone)
                    reason = _("the run for {time} was interrupted, and {cause}", time=due, cause=cause)
                    self._runner.record_not_run(job, run.trigger, Result("missed", reason=reason), run.due)
                else:
                    self._runner.start_again(job, run)

    def _report(self, left: OpenRun) -> None:
        run, job = left.run, self._jobs.job(left.run.job)
        if left.phase == "changing":
            why_not_again = _("it had already started a script or changed something, so it is not repeated")
        elif run.attempt > 1:
            why_not_again = _("this was its second attempt, so it is not repeated")
        elif left.side or job is None:
            why_not_again = _("it is not repeated")
        elif self._clock.now() - run.due > job.catch_up:
            why_not_again = _("catch_up has passed, so it is not repeated")
        else:
            why_not_again = ""
        if why_not_again:
            self._runs.close(run)
        else:
            self._runs.set_phase(run, "again")
        if left.reply_to:
            job = adhoc_job(run.job, "chat", self._current_config.config, deliver=(left.reply_to,))
        lane = f"{run.job} interrupted" if left.side else run.job
        active = self._runner.activate(job or adhoc_job(run.job, "gone", self._current_config.config), run, lane)
        reason = _("the bridge stopped during the run; {outcome}", outcome=why_not_again or _("it is repeated once"))
        self._runner.conclude(active, Result("interrupted", reason=reason), will_retry=not why_not_again)
