"""Decides whether to tell of a run: by the job's `notify` if it went well, and else by its count of failures."""

import sys
from dataclasses import replace

from bridge.config.job import Job
from bridge.runs.active import ActiveRun, Outcome
from cron.decision import Decision, DecisionRule, Note
from cron.job import JobState
from cron.language import _
from cron.run import Result
from cron.wording import sentence, worded_time
from heartbeat.judging.answer import Ask
from heartbeat.judging.gate import decide_on_output
from heartbeat.judging.silence import read_tokens, strip_reasoning

NEVER = Decision("never", "The job has notify: never.")
_MAX_QUOTE_CHARACTERS = 500


def decide_without_reading(active: ActiveRun, outcome: Outcome) -> Outcome | None:
    """Adds the decision, or returns None if the output has to be read first."""
    job, result = active.job, outcome.result
    if outcome.decision or result.status != "ok":
        return outcome
    if outcome.by_model or job.notify in ("auto", "gate"):
        return None
    return replace(outcome, decision=NEVER if job.notify == "never" else _always(result.output or "", by_model=False))


async def decide(active: ActiveRun, outcome: Outcome, ask: Ask) -> Outcome:
    if decided := decide_without_reading(active, outcome):
        return decided
    job = active.job
    sent = any(note.kind == "message" and note.deliver in (None, job.deliver) for note in active.told)
    open_question = job.notify in ("auto", "gate") and not sent
    output, decision = await decide_on_output(
        outcome.result.output or "",
        task=job.prompt or job.name,
        gate=job.notify == "gate" and open_question,
        ack_max_chars=job.ack_max_chars if open_question else sys.maxsize,
        by_model=outcome.by_model,
        ask=ask,
    )
    if job.notify == "never":
        decision = NEVER
    elif job.notify == "always":
        decision = _always(output, by_model=outcome.by_model)
    elif sent:
        decision = Decision("already_sent", "The message tool has already told the user.")
    return replace(outcome, result=replace(outcome.result, output=output), decision=decision)


def decide_without_gate(outcome: Outcome) -> Outcome:
    """Decides when no time is left to ask the gate. In doubt, the user is told."""
    output = read_tokens(strip_reasoning(outcome.result.output or "")).text
    note = Note("message", output, by_model=outcome.by_model)
    told = Decision("gate_failed", "The gate did not answer in time, so the user is told.", (note,))
    decision = told if output else Decision("empty", "There was no output.")
    return replace(outcome, result=replace(outcome.result, output=output), decision=decision)


def _always(output: str, *, by_model: bool) -> Decision:
    note = Note("message", output or _("The job ran, and had nothing to report."), by_model=by_model)
    return Decision("always", "The job has notify: always.", (note,))


def decide_on_failure(active: ActiveRun, result: Result) -> Decision:
    job, run = active.job, active.run
    cause = sentence(result.error or result.reason or result.status)
    rule: DecisionRule = "failure_uncounted" if result.status in ("ok", "error") else result.status
    if run.trigger == "chat" and job.kind == "chat":
        return Decision("reply", cause, (Note("reply", _("I could not answer. {cause}", cause=cause)),))
    # A false `when`, or a script with nothing to say, is a skip that the user asked for.
    is_lost = result.status == "missed" or (result.status == "skipped" and (active.was_refused or active.was_denied))
    if is_lost and run.trigger == "schedule" and job.timing.one_shot:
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


def _add(decision: Decision, rule: DecisionRule, reason: str, *notes: Note) -> Decision:
    """Adds the notes. A decision that already tells the user keeps its rule."""
    if decision.notify:
        return replace(decision, notes=(*notes, *decision.notes))
    return Decision(rule, reason, notes)
