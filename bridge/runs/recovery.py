"""Accounts for the slots that were missed, and for the runs that a stop or a crash cut short."""

from datetime import datetime

from bridge.app.core import Core
from bridge.config.definition import adhoc_job
from bridge.config.job import Job
from bridge.store.runs import OpenRun
from cron.clock import iso, readable
from cron.run import Result


def report_missed(core: Core, job: Job, first: datetime, last: datetime, paused: bool) -> None:
    zone = job.timezone
    slots = f"the slot at {readable(first, zone)}"
    if last != first:
        slots = f"the slots from {readable(first, zone)} to {readable(last, zone)}"
    cause = "the job was paused" if paused else "the bridge was stopped or asleep, or the job was invalid"
    reason = f"{slots} passed while {cause}"
    core.runner.pass_over(job, "schedule", Result("missed", reason=reason), first, last_due=iso(last, zone))


def report_interrupted(core: Core) -> None:
    """At a stop, and for what a crash left, at the next start."""
    with core.database.transaction():
        for left in core.runs.left_open():
            if left.phase != "again":
                _report(core, left)


def run_again(core: Core) -> None:
    with core.database.transaction():
        for run in (left.run for left in core.runs.left_open() if left.phase == "again"):
            core.runs.close(run)
            if (job := core.jobs.job(run.job)) is None:
                continue
            paused = run.trigger == "schedule" and (core.jobs.require(job.id).state.paused or not job.enabled)
            if paused or core.clock.now() - run.due > job.catch_up:
                reason = f"the run for {readable(run.due, job.timezone)} was interrupted, and "
                reason += "the job is paused now" if paused else "catch_up has passed since"
                core.runner.pass_over(job, run.trigger, Result("missed", reason=reason), run.due)
            else:
                core.runner.start(job, run.trigger, due=run.due, late=True, attempt=run.attempt + 1)


def _report(core: Core, left: OpenRun) -> None:
    run, job = left.run, core.jobs.job(left.run.job)
    if left.phase == "changing":
        sequel = "it had already started a script or changed something, so it does not go again"
    elif run.attempt > 1:
        sequel = "this was its second attempt, so it does not go again"
    elif left.side or job is None:
        sequel = "it does not go again"
    elif core.clock.now() - run.due > job.catch_up:
        sequel = "catch_up has passed, so it does not go again"
    else:
        sequel = ""
    if sequel:
        core.runs.close(run)
    else:
        core.runs.set_phase(run, "again")
    if left.reply_to:
        job = adhoc_job(run.job, "chat", core.config, deliver=(left.reply_to,))
    lane = f"{run.job} interrupted" if left.side else run.job
    active = core.runner.activate(job or adhoc_job(run.job, "gone", core.config), run, lane)
    reason = f"the bridge stopped during the run; {sequel or 'it goes again, once'}"
    core.runner.conclude(active, Result("interrupted", reason=reason), goes_again=not sequel)
