"""The decision on a run that did not go well, and on the first good one after it."""

from dataclasses import replace

from bridge.config.job import Job
from cron.decision import Decision, Note, Rule
from cron.job import JobState
from cron.language import _
from cron.run import Result, Run
from cron.wording import sentence, worded_time

_RULES: dict[str, Rule] = {
    "skipped": "skipped",
    "missed": "missed",
    "cancelled": "cancelled",
    "interrupted": "interrupted",
}
_MAX_QUOTE_CHARACTERS = 500


def decide_on_failure(job: Job, run: Run, result: Result, *, lost_one_shot: bool) -> Decision:
    cause = sentence(result.error or result.reason or result.status)
    rule = _RULES.get(result.status, "failure_uncounted")
    if run.trigger == "chat" and job.kind == "chat":
        return Decision("reply", cause, (Note("reply", _("I could not answer. {cause}", cause=cause)),))
    if lost_one_shot:
        text = _("{job} did not run. {cause}", job=job.name, cause=cause)
        if result.status != "missed":
            text += " " + _("It was due on {time}.", time=worded_time(run.due, job.timezone))
        if quote := job.message or job.prompt:
            text += f"\n\n{quote[:_MAX_QUOTE_CHARACTERS]}"
        return Decision(rule, cause, (Note("failure", text),))
    return Decision(rule, cause)


def count_failure(job: Job, state: JobState, result: Result, decision: Decision) -> Decision:
    state.failures += 1
    cause = sentence(result.error or result.reason or result.status)
    if state.failure_told and not job.timing.one_shot:
        return _add(decision, "failure_known", f"The user already knows that this job fails. {cause}")
    if state.failures < job.failure_after and not job.timing.one_shot:
        reason = f"This is failure {state.failures} in a row, and the user is told at {job.failure_after}. {cause}"
        return _add(decision, "failure_pending", reason)
    state.failure_told = True
    if state.failures == 1:
        text = _("{job} failed. {cause}", job=job.name, cause=cause)
    else:
        text = _("{job} failed {count} times in a row. {cause}", job=job.name, count=state.failures, cause=cause)
    return _add(decision, "failure", text, Note("failure", text))


def count_success(job: Job, state: JobState, decision: Decision) -> Decision:
    state.failures = 0
    if not state.failure_told:
        return decision
    state.failure_told = False
    return _add(decision, "recovery", "The job works again.", Note("recovery", _("{job} works again.", job=job.name)))


def _add(decision: Decision, rule: Rule, reason: str, *notes: Note) -> Decision:
    """What already makes the decision a yes stays its rule."""
    if decision.notify:
        return replace(decision, notes=(*notes, *decision.notes))
    return Decision(rule, reason, notes)
