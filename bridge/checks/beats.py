"""The runs that ask the model about checks: a beat, and the confirmation of a `when`."""

from collections.abc import Collection, MutableMapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from bridge.agent.feature import Agent
from bridge.agent.tools.message import messages_sent
from bridge.checks.definitions import replaced_lines
from bridge.checks.judge import ModelJudge
from bridge.checks.loader import CheckLoader
from bridge.checks.registry import CheckRegistry
from bridge.checks.wakes import Wakes
from bridge.config.current import CurrentConfig
from bridge.config.job import Job
from bridge.intake.intake import Intake
from bridge.intake.job_values import JobWatches
from bridge.jobs.registry import Jobs
from bridge.runs.actions import run_script
from bridge.runs.active import Action, ActionResult, ActiveRun, Outcome
from bridge.runs.runner import Runner
from bridge.store.events import Event, Events, heartbeat_target
from cron.decision import Decision, Note
from cron.language import _
from cron.run import Result, RunError
from heartbeat.beat_plan import Beat, ModelAnswer, conclude_beat, plan_beat, remember_text
from heartbeat.check import Check
from heartbeat.engine import take_script_output, tick
from heartbeat.events import decide
from heartbeat.judging.modes import TextReply
from heartbeat.judging.questions import MAX_CALLS_AN_HOUR, Case, is_due, make_case, next_call_allowed
from heartbeat.judging.report import Verdict
from heartbeat.state import ScriptOutput
from heartbeat.verdicts import take_confirmation

# The alert waits for the model, so a slow one gets less time here than in a beat.
MAX_CONFIRMATION_TIME = timedelta(minutes=2)


@dataclass
class Beats:
    """The `heartbeat` action, and its preview."""

    current_config: CurrentConfig
    agent: Agent
    judge: ModelJudge
    intake: Intake
    job_watches: JobWatches
    registry: CheckRegistry
    loader: CheckLoader
    wakes: Wakes
    events: Events
    sent_texts: MutableMapping[str, Any]

    async def perform(self, active: ActiveRun) -> ActionResult:
        job, slot = active.job, active.run.due
        if any(not check.when for check in self.registry.of(job.id)) or self._waiting(job):
            await self.agent.chat.idle.wait()
        forced, only_those = self.wakes.take(active)
        wanted = {check.id for check in self._on_duty(job, forced) if check.id in forced or not only_those}
        events = [] if only_those else self._waiting(job)
        script_errors = []
        for check in (check for check in self.registry.of(job.id) if check.id in wanted):
            state = self.registry.states.get(check.id)
            if check.script and state and (check.id in forced or is_due(check, state, slot)):
                script_errors.append(await self._run_script(active, check, check.script))
            if check.when and check.id in self.registry.checks:
                self.registry.apply(check.id, tick)
        checks = [check for check in self.registry.of(job.id) if check.id in wanted]
        beat = self._plan(checks, slot, events, forced)
        answer = None
        if questions := beat.questions:
            active.run.details["checks"] = [question.id for question in questions]
            answer = await self.judge.ask(active, questions)
        return partial(self._conclude, active, beat, answer, events, forced, "; ".join(filter(None, script_errors)))

    def preview(self, job: Job) -> dict[str, Any]:
        checklist = self.loader.main_checklist
        return self._preview(job) | {"rules": replaced_lines(checklist) if checklist and job.id == "heartbeat" else []}

    def _preview(self, job: Job) -> dict[str, Any]:
        now, checks, states = self.intake.now(), self._on_duty(job, ()), self.registry.states
        beat = self._plan(checks, now, self._waiting(job), ())
        questions, reasons = beat.questions, []
        if not questions:
            reasons.append(f"A beat now would ask nothing: {beat.reason_for_silence}.")
            judged = [check for check in checks if not check.when]
            questions = [make_case(check, states[check.id], self.intake.values, now).question for check in judged]
            if not questions:
                return {"prompt": None, "checks": [], "characters": 0, "tokens": 0, "reason": reasons[0]}
            reasons.append("This is the prompt with every check in it.")
        if job.heartbeat and job.heartbeat.mode == "decide":
            reasons.append("This is the turn, which follows if the first call says run.")
        if any(check.script for check in checks):
            reasons.append("Scripts were not run; their last output is shown.")
        watched = self.job_watches.values_of(job)
        shown = self.judge.preview(job, questions, watched.describe() if watched else None)
        return shown | {"checks": [question.id for question in questions], "reason": " ".join(reasons) or None}

    def _plan(self, checks: list[Check], slot: datetime, events: list[Event], forced: Collection[str]) -> Beat:
        texts, now = [event.text for event in events], self.intake.now()
        return plan_beat(checks, self.registry.states, self.intake.values, slot, now, texts, frozenset(forced))

    def _waiting(self, job: Job) -> list[Event]:
        return self.events.waiting(heartbeat_target(job.id))

    def _on_duty(self, job: Job, forced: Collection[str]) -> list[Check]:
        now, states = self.intake.now(), self.registry.states
        checks = self.registry.of(job.id)
        resting = {id_ for id_, state in states.items() if state.paused or state.held_by or state.ended}
        return [check for check in checks if check.id in forced or (check.id not in resting and check.in_hours(now))]

    async def _run_script(self, active: ActiveRun, check: Check, name: str) -> str | None:
        text, error = "", None
        try:
            text = self.current_config.redact(await run_script(self.current_config, active, name))
        except RunError as failure:
            error = str(failure)
        if (current := self.registry.checks.get(check.id)) and current.script == name:
            output = ScriptOutput(self.intake.now(), text, error)
            self.registry.apply(check.id, partial(take_script_output, output=output, slot=active.run.due))
        return error

    def _conclude(
        self,
        active: ActiveRun,
        beat: Beat,
        answer: ModelAnswer | None,
        events: list[Event],
        forced: Collection[str],
        script_error: str,
    ) -> Outcome:
        job, states, is_repeat = active.job, self.registry.states, False
        if isinstance(answer, TextReply) and answer.decision.notify:
            if messages_sent(active):
                answer = replace(
                    answer, decision=Decision("already_sent", "The message tool has already told the user.")
                )
            else:
                is_repeat, sent = remember_text(answer.text, self.intake.now(), self.sent_texts.get(job.id, {}))
                self.sent_texts[job.id] = sent
        if answer is not None and not isinstance(answer, RunError):
            self.events.remove(events)
        digests = {c.id: c.digest for c in self.registry.of(job.id) if c.id in forced or not states[c.id].paused}
        outcome = conclude_beat(beat, answer, digests, is_repeat=is_repeat)
        result = outcome.result
        decision = decide([*outcome.findings, *self.registry.apply_in_run(outcome.inputs)])
        if job.notify == "always" and result.status == "ok" and not decision.notify:
            note = Note("message", result.output or _("There is nothing to report."), by_model=True)
            decision = Decision("always", "The job has notify: always.", (note,))
        self.registry.forget_removed()
        if script_error and result.status != "error":
            # The check tells of this itself, so that one broken script does not hide a later failure of the model.
            return Outcome(Result("error", result.output, script_error), decision, counts_failure=False)
        return Outcome(result, decision)


@dataclass
class ModelConfirmation:
    """Asks the model about a check with `when` and `prompt`, once its `when` has turned true."""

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
            hurried = replace(job, timeout=min(job.timeout, MAX_CONFIRMATION_TIME), retries=min(job.retries, 1))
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
