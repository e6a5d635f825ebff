"""The `heartbeat` action, and its preview."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from bridge.app.core import Core
from bridge.checks.board import Board
from bridge.checks.consulting import Consultation, style_of, turn_options, with_job_values
from bridge.checks.sentry import Sentry
from bridge.checks.wakes import Wakes
from bridge.checks.watching import Watching
from bridge.config.job import Job
from bridge.runs.active import ActiveRun, Ending, Outcome
from bridge.runs.scripts import run_script
from bridge.store.events import Event, Events, heartbeat_target
from cron.decision import Decision, Note
from cron.run import Result, RunError
from heartbeat.beat import Beat
from heartbeat.judging.modes import TextReply
from heartbeat.judging.questions import is_due, make_case
from heartbeat.judging.report import Verdict, data_text, task_text
from heartbeat.monitor import Monitor
from heartbeat.state import ScriptOutput

if TYPE_CHECKING:
    from bridge.agent.feature import Agent


class Beats:
    def __init__(
        self, core: Core, agent: "Agent", board: Board, sentry: Sentry, watching: Watching, wakes: Wakes
    ) -> None:
        self._core = core
        self._agent = agent
        self._board = board
        self._sentry = sentry
        self._watching = watching
        self._wakes = wakes
        self._events = Events(core.key_values("events"))
        self._sent = core.key_values("heartbeat_sent")

    async def perform(self, active: ActiveRun) -> Ending:
        job, slot = active.job, active.run.due
        if any(not monitor.check.when for monitor in self._board.of(job.id)) or self._waiting(job):
            await self._agent.chat_idle()
        forced, only_those = self._wakes.take(active)
        monitors = [each for each in self._on_duty(job, forced) if each.id in forced or not only_those]
        events = [] if only_those else self._waiting(job)
        script_errors = []
        for monitor in monitors:
            if monitor.check.script and (monitor.id in forced or is_due(monitor, slot)):
                script_errors.append(await self._run_script(active, monitor, monitor.check.script))
            if monitor.check.when and self._board.is_current(monitor):
                self._sentry.look(monitor)
        beat = Beat(monitors, slot, self._core.clock.now(), [event.text for event in events], forced)
        answer = None
        if questions := beat.questions:
            active.run.details["checks"] = [question.id for question in questions]
            answer = await Consultation(self._core, self._agent, active, questions).hold()
        return partial(self._conclude, active, beat, answer, events, forced, "; ".join(filter(None, script_errors)))

    def preview(self, job: Job) -> dict[str, Any]:
        now, monitors, style = self._core.clock.now(), self._on_duty(job, ()), style_of(job)
        events = [event.text for event in self._waiting(job)]
        beat = Beat(monitors, now, now, events)
        questions, reasons = beat.questions, []
        if not questions:
            reasons.append(f"A beat now would ask nothing: {beat.reason_for_silence}.")
            questions = [make_case(monitor, now).question for monitor in monitors if not monitor.check.when]
            if not questions:
                return {"prompt": None, "checks": [], "characters": 0, "tokens": 0, "reason": reasons[0]}
            reasons.append("This is the prompt with every check in it.")
        if style.mode == "decide":
            reasons.append("This is the turn, which follows if the first call says run.")
        if any(monitor.check.script for monitor in monitors):
            reasons.append("Scripts were not run; their last output is shown.")
        watched = self._watching.values_of(job)
        shown = self._agent.preview(
            job,
            task_text(questions),
            instructions=style.instructions_for(task_text(questions)),
            data=with_job_values(data_text(questions), watched.describe() if watched else None),
            answer=style.answer,
            **turn_options(job, questions),
        )
        return shown | {"checks": [question.id for question in questions], "reason": " ".join(reasons) or None}

    def _waiting(self, job: Job) -> list[Event]:
        return self._events.waiting(heartbeat_target(job.id))

    def _on_duty(self, job: Job, forced: Collection[str]) -> list[Monitor]:
        now = self._core.clock.now()
        monitors = self._board.of(job.id)
        return [each for each in monitors if each.id in forced or (not each.state.paused and each.in_hours(now))]

    async def _run_script(self, active: ActiveRun, monitor: Monitor, name: str) -> str | None:
        text, error = "", None
        try:
            text = self._core.redact(await run_script(self._core, active, name))
        except RunError as failure:
            error = str(failure)
        monitor.state.script, monitor.changed = ScriptOutput(self._core.clock.now(), text, error), True
        if monitor.check.when:
            monitor.state.last_due = active.run.due
        return error

    def _conclude(
        self,
        active: ActiveRun,
        beat: Beat,
        answer: dict[str, list[Verdict]] | TextReply | RunError | None,
        events: list[Event],
        forced: Collection[str],
        script_error: str,
    ) -> Outcome:
        job, now = active.job, self._core.clock.now()
        monitors = self._board.of(job.id)
        beat.keep_only([each for each in monitors if each.id in forced or not each.state.paused])
        if answer is None:
            result = beat.take_nothing()
        elif isinstance(answer, RunError):
            result = beat.take_failure(answer, now)
        else:
            result = (
                self._take_reply(active, beat, answer)
                if isinstance(answer, TextReply)
                else beat.take_verdicts(answer, now)
            )
            self._events.remove(events)
        decision = beat.decision(now, job.failure_after)
        if job.notify == "always" and result.status == "ok" and not decision.notify:
            note = Note("message", result.output or "There is nothing to report.", by_model=True)
            decision = Decision("always", "The job has notify: always.", (note,))
        for monitor in monitors:
            if monitor.changed:
                self._sentry.soon(monitor)
        self._board.save(*monitors)
        self._board.forget_the_gone()
        if script_error and result.status != "error":
            # The check tells of this itself, so that one broken script does not hide a later failure of the model.
            return Outcome(Result("error", result.output, script_error), decision, counts_failure=False)
        return Outcome(result, decision)

    def _take_reply(self, active: ActiveRun, beat: Beat, reply: TextReply) -> Result:
        if reply.decision.notify and self._agent.already_sent(active):
            reply = replace(reply, decision=Decision("already_sent", "The message tool has already told the user."))
        sent = self._sent.get(active.job.id, {})
        result = beat.take_reply(reply, self._core.clock.now(), sent)
        self._sent[active.job.id] = sent
        return result
