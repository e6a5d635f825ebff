"""Asks the model about a check with `when` and `prompt`, once its `when` has turned true."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from bridge.checks.judge import ModelJudge
from bridge.checks.registry import CheckRegistry
from bridge.intake.intake import Intake
from bridge.jobs.registry import Jobs
from bridge.runs.active import Action, ActionResult, ActiveRun, Outcome
from bridge.runs.runner import Runner
from cron.run import Result, RunError
from heartbeat.beat_plan import ModelAnswer
from heartbeat.check import Check
from heartbeat.events import decide
from heartbeat.judging.modes import TextReply
from heartbeat.judging.questions import MAX_CALLS_AN_HOUR, Case, make_case, next_call_allowed
from heartbeat.judging.report import Verdict
from heartbeat.verdicts import take_confirmation

# The alert waits for the model, so a slow one gets less time here than in a beat.
MAX_WAIT = timedelta(minutes=2)


@dataclass
class ModelConfirmation:
    jobs: Jobs
    runner: Runner
    intake: Intake
    registry: CheckRegistry
    judge: ModelJudge

    def start(self) -> None:
        self.registry.changed.connect(self._ask)
        self.runner.ended.connect(lambda active: self._ask(str(active.run.details.get("check"))))
        for check_id in self.registry.checks:
            self._ask(check_id)

    def _ask(self, check_id: str) -> None:
        """Asks about the keys that wait for a verdict. Those that turn true meanwhile wait for the next call."""
        check, lane = self.registry.checks.get(check_id), f"check/{check_id}/model"
        if not check or not check.prompt or not check.enabled or self.runner.is_running(lane):
            return
        state, now = self.registry.states[check_id], self.intake.now()
        keys = [key for key, condition in state.conditions.items() if condition.awaiting_verdict]
        if not keys or state.paused:
            return
        job, case = self.registry.job_of(check), make_case(check, state, self.intake.values, now, keys)
        if refusal := self._reason_not_to_ask(check, now):
            verdicts = [Verdict("unknown", refusal)]
            self.registry.apply(check_id, partial(take_confirmation, case=case, verdicts=verdicts, called=False))
        else:
            hurried = replace(job, timeout=min(job.timeout, MAX_WAIT), retries=min(job.retries, 1))
            self.runner.start(hurried, "watch", action=Action(partial(self._perform, case)), lane=lane)

    def _reason_not_to_ask(self, check: Check, now: datetime) -> str | None:
        if (entry := self.jobs.find(check.job)) and entry.state.paused:
            return "the heartbeat is paused"
        if (next_call_allowed(self.registry.states[check.id]) or now) > now:
            return f"the model was already asked {MAX_CALLS_AN_HOUR} times in an hour"
        return None

    async def _perform(self, case: Case, active: ActiveRun) -> ActionResult:
        active.run.details["check"] = case.check_id
        # Were it remembered, the model would take the next time that `when` turns true for a repeat.
        answer = await self.judge.ask(active, [case.question], remembered=False)
        return partial(self._conclude, case, answer)

    def _conclude(self, case: Case, answer: ModelAnswer) -> Result | Outcome:
        if isinstance(answer, RunError):
            verdicts = [Verdict("unknown", str(answer))]
        elif isinstance(answer, TextReply):
            verdicts = [Verdict("alert" if answer.decision.notify else "ok", answer.text)]
        else:
            verdicts = answer[case.check_id]
        state = self.registry.states.get(case.check_id)
        is_current = state and state.digest == case.digest and not state.paused
        confirm = partial(take_confirmation, case=case, verdicts=verdicts)
        findings = self.registry.apply_in_run([(case.check_id, confirm)]) if is_current else []
        if not findings:
            return Result("skipped", reason="the check was changed or paused while the model was being asked")
        output = "\n".join(verdict.message for verdict in verdicts if verdict.message) or None
        result = Result("error", error=str(answer)) if isinstance(answer, RunError) else Result("ok", output)
        return Outcome(result, decide(findings))
