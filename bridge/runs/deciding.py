"""The decision on a run's output, from the job's `notify`."""

import sys
from dataclasses import replace

from bridge.runs.active import ActiveRun, Outcome
from cron.decision import Decision, Note
from cron.language import _
from heartbeat.judging.answer import Ask
from heartbeat.judging.gate import decide_on_output
from heartbeat.judging.silence import read_tokens, strip_reasoning

NEVER = Decision("never", "The job has notify: never.")


def decide_without_reading(active: ActiveRun, outcome: Outcome) -> Outcome | None:
    """None if the output has to be read first."""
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
    """For when there is no time left to ask the gate. In doubt, the user is told."""
    output = read_tokens(strip_reasoning(outcome.result.output or "")).text
    note = Note("message", output, by_model=outcome.by_model)
    told = Decision("gate_failed", "The gate did not answer in time, so the user is told.", (note,))
    decision = told if output else Decision("empty", "There was no output.")
    return replace(outcome, result=replace(outcome.result, output=output), decision=decision)


def _always(output: str, *, by_model: bool) -> Decision:
    note = Note("message", output or _("The job ran, and had nothing to report."), by_model=by_model)
    return Decision("always", "The job has notify: always.", (note,))
