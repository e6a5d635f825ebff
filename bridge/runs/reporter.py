"""Ends a run: its result, its decision, its notifications and the job's state, in one transaction."""

from dataclasses import replace

from bridge.config.current import CurrentConfig
from bridge.jobs.registry import JobEntry, Jobs
from bridge.notify.notifier import Notifier, shown
from bridge.notify.reminders import Reminders
from bridge.runs.active import ActiveRun, Outcome
from bridge.runs.deciding import NEVER
from bridge.runs.failures import count_failure, count_success, decide_on_failure
from bridge.runs.payloads import DecisionPayload, ResultPayload
from bridge.store.outbox import Outbox
from bridge.store.runs import RunStore
from bridge.util.encoding import to_json
from cron.clock import Clock, readable
from cron.decision import Decision, Note
from cron.language import _
from cron.run import Result

MAX_ERROR_CHARACTERS = 2000
_SILENT = ("silent_token", "short_ack")


class Reporter:
    def __init__(
        self,
        clock: Clock,
        current_config: CurrentConfig,
        jobs: Jobs,
        runs: RunStore,
        outbox: Outbox,
        notifier: Notifier,
        reminders: Reminders,
    ) -> None:
        self._clock = clock
        self._current_config = current_config
        self._jobs = jobs
        self._runs = runs
        self._outbox = outbox
        self._notifier = notifier
        self._reminders = reminders

    def report(self, active: ActiveRun, outcome: Outcome, *, will_retry: bool = False, began: bool = True) -> Result:
        """The caller has the transaction open. A run that never `began` was skipped or missed."""
        job, run, result = active.job, active.run, self._without_secrets(active, outcome.result)
        entry = self._jobs.find(job.id)
        entry = entry if entry and entry.state is active.state else None
        lost = run.trigger == "schedule" and job.timing.one_shot and self._was_denied(active, result, began=began)
        decision = outcome.decision or decide_on_failure(job, run, result, lost_one_shot=lost)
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
            if began:
                self._remind(active, result, decision)
            self._update(entry, active, result, will_retry=will_retry)
            if result.status == "ok" and result.output and decision.rule not in _SILENT:
                self._runs.outputs[job.id] = result.output
        details = self._current_config.redact.data(run.details)
        payload = ResultPayload(run, result, job.timezone, active.duration_ms, details)
        encoded_result, encoded_decision = to_json(payload.to_json()), to_json(told.to_json())
        self._runs.record(job.id, encoded_result, encoded_decision)
        self._outbox.post(f"job/{job.id}/result", encoded_result)
        self._outbox.post(f"job/{job.id}/decision", encoded_decision)
        return result

    @staticmethod
    def _was_denied(active: ActiveRun, result: Result, *, began: bool) -> bool:
        """A false `when` or a script with nothing to say is what the user asked for; a spent budget is not."""
        return result.status == "missed" or (result.status == "skipped" and (not began or active.denied))

    def _without_secrets(self, active: ActiveRun, result: Result) -> Result:
        output, error, reason = result.output, result.error, result.reason
        return Result(
            result.status,
            output and shown(output, active.job, self._current_config),
            error and self._current_config.redact(error)[:MAX_ERROR_CHARACTERS],
            reason and self._current_config.redact(reason)[:MAX_ERROR_CHARACTERS],
        )

    def _tell(self, active: ActiveRun, decision: Decision) -> DecisionPayload:
        holds = [each for note in decision.notes for each in self._notifier.send(note, active.job, active.run.id)]
        rule, reason = decision.rule, decision.reason
        if decision.notify and not holds:
            rule, reason = "no_target", "There was something to tell, but the job has deliver: none."
        elif holds and all(holds) and (until := self._notifier.quiet_until()):
            rule = "quiet_hours"
            reason += (
                f" It is held until the quiet hours end, at {readable(until, self._current_config.config.timezone)}."
            )
        notify = bool(holds or active.told)
        return DecisionPayload(active.run.id, active.job.id, notify, rule, self._current_config.redact(reason))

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
