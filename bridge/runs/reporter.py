"""Ends a run: its result, its decision, its notifications and the job's state, in one transaction."""

from dataclasses import dataclass, replace
from typing import Any

from bridge.config.current import CurrentConfig
from bridge.jobs.registry import JobEntry, Jobs
from bridge.notify.notifier import Notifier, shown
from bridge.notify.reminders import Reminders
from bridge.runs.active import ActiveRun, Outcome
from bridge.runs.deciding import NEVER, count_failure, count_success, decide_on_failure
from bridge.store.outbox import Outbox
from bridge.store.runs import RunStore
from bridge.util.encoding import to_json
from cron.clock import iso, readable
from cron.decision import Decision, Note
from cron.language import _
from cron.run import Result

MAX_ERROR_CHARACTERS = 2000
_SILENT = ("silent_token", "short_ack")


@dataclass
class Reporter:
    _current_config: CurrentConfig
    _jobs: Jobs
    _runs: RunStore
    _outbox: Outbox
    _notifier: Notifier
    _reminders: Reminders

    def report(self, active: ActiveRun, outcome: Outcome, *, will_retry: bool) -> Result:
        """Stores and posts the end of a run, in the transaction that the caller has open."""
        job, run, result = active.job, active.run, self._without_secrets(active, outcome.result)
        entry = self._jobs.find(job.id)
        entry = entry if entry and entry.state is active.state else None
        decision = outcome.decision or decide_on_failure(active, result)
        if job.notify == "never" and decision.notify:
            failures = tuple(note for note in decision.notes if note.kind in ("failure", "recovery"))
            decision = replace(decision, notes=failures) if failures else NEVER
        if entry and outcome.counts_failure and not will_retry:
            if result.status in ("error", "interrupted"):
                decision = count_failure(job, entry.state, result, decision)
            elif result.status == "ok":
                decision = count_success(job, entry.state, decision)
        told = self._tell(active, decision)
        if entry:
            if not active.was_refused:
                self._remind(active, result, decision)
            self._update(entry, active, result, will_retry=will_retry)
            if result.status == "ok" and result.output and decision.rule not in _SILENT:
                self._runs.outputs[job.id] = result.output
        encoded_result = to_json(_result_payload(active, result) | self._current_config.redact.data(run.details))
        encoded_decision = to_json({"run_id": run.id, "job": job.id, **told})
        self._runs.record(job.id, encoded_result, encoded_decision)
        self._outbox.post(f"job/{job.id}/result", encoded_result)
        self._outbox.post(f"job/{job.id}/decision", encoded_decision)
        return result

    def _without_secrets(self, active: ActiveRun, result: Result) -> Result:
        output, error, reason = result.output, result.error, result.reason
        return Result(
            result.status,
            output and shown(output, active.job, self._current_config),
            error and self._current_config.redact(error)[:MAX_ERROR_CHARACTERS],
            reason and self._current_config.redact(reason)[:MAX_ERROR_CHARACTERS],
        )

    def _tell(self, active: ActiveRun, decision: Decision) -> dict[str, Any]:
        """Sends the notes, and returns what became of the decision."""
        holds = [each for note in decision.notes for each in self._notifier.send(note, active.job, active.run.id)]
        rule, reason = decision.rule, decision.reason
        if decision.notify and not holds:
            rule, reason = "no_target", "There was something to tell, but the job has deliver: none."
        elif holds and all(holds) and (until := self._notifier.quiet_until()):
            rule = "quiet_hours"
            reason += (
                f" It is held until the quiet hours end, at {readable(until, self._current_config.config.timezone)}."
            )
        return {"notify": bool(holds or active.told), "rule": rule, "reason": self._current_config.redact(reason)}

    def _remind(self, active: ActiveRun, result: Result, decision: Decision) -> None:
        job = active.job
        note = next((note for note in (*decision.notes, *active.told) if note.kind == "message"), None)
        if job.timing.is_chore:
            if result.status != "ok" or not self._jobs.scheduler.is_due_chore(job.id):
                return
            note = note or Note("message", _("{job} is due.", job=job.name))
        self._reminders.end(job.id)
        if note and (job.timing.is_chore or (job.remind and self._notifier.targets(note, job))):
            self._reminders.begin(
                job, active.run.id, replace(note, message=shown(note.message, job, self._current_config))
            )

    def _update(self, entry: JobEntry, active: ActiveRun, result: Result, *, will_retry: bool) -> None:
        state, run = entry.state, active.run
        state.last_run = run.started
        state.last_status = result.status
        if result.status not in ("skipped", "missed") and not will_retry:
            state.last_error = result.error
            state.run_count += 1
            state.repeats_done += run.trigger == "schedule" and active.job.repeat is not None
        if run.trigger == "schedule" and not will_retry and self._jobs.scheduler.is_spent(state.id):
            state.completed_digest = active.job.digest
            state.next_slot = None
        self._jobs.save(entry)


def _result_payload(active: ActiveRun, result: Result) -> dict[str, Any]:
    run, zone = active.run, active.job.timezone
    return {
        "run_id": run.id,
        "job": run.job,
        "status": result.status,
        "trigger": run.trigger,
        "due": iso(run.due, zone),
        "started": iso(run.started, zone),
        "duration_ms": active.duration_ms,
        "late": run.late,
        "output": result.output,
        "error": result.error,
        "reason": result.reason,
        "model": run.model,
        "usage": {name: amount for name, amount in vars(run.usage).items() if amount is not None},
    }
