"""Puts a heartbeat's questions to the model: all in one call, or one by one if the model is small."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

from bridge.agent.feature import Agent
from bridge.agent.turns import AllToolCallsFailed, Task
from bridge.checks.guesses import Guesses, as_guess
from bridge.config.job import Job
from bridge.models.errors import UnusableReply
from bridge.models.feature import Models
from bridge.models.fitness import SIZE_HINT
from bridge.runs.active import ActiveRun
from cron.clock import Clock
from cron.decision import Decision
from cron.language import _
from cron.run import RunError
from cron.wording import worded_duration
from heartbeat.beat_plan import ModelAnswer
from heartbeat.judging import gate, modes
from heartbeat.judging.modes import TextReply
from heartbeat.judging.report import REPORT, Question, Verdict, data_text, read_report, task_text, worth_remembering
from heartbeat.judging.silence import strip_reasoning

# Ours ends just before the run's own deadline, so that the checks still learn that no answer came.
_DEADLINE_MARGIN = timedelta(milliseconds=50)

_Result = TypeVar("_Result")


@dataclass
class ModelJudge:
    clock: Clock
    models: Models
    agent: Agent
    guesses: Guesses

    async def ask(self, active: ActiveRun, questions: Sequence[Question], *, remembered: bool = True) -> ModelAnswer:
        answer = await self._ask(active, questions, remembered)
        if isinstance(answer, RunError):
            return answer
        is_guess = self.models.only_guesses(active.run.model or "")
        for question in questions:
            self.guesses.record(question.id, is_guess=is_guess)
        if is_guess and isinstance(answer, TextReply) and len(questions) > 1:  # such a text belongs to no one check
            notes = tuple(replace(note, message=as_guess(note.message)) for note in answer.decision.notes)
            return replace(answer, decision=replace(answer.decision, notes=notes))
        return answer

    async def _ask(self, active: ActiveRun, questions: Sequence[Question], remembered: bool) -> ModelAnswer:
        job, alone = active.job, self._asked_alone(active.job, questions)
        verdicts: dict[str, list[Verdict]] = {}
        if together := [question for question in questions if question not in alone]:
            answer = await self._in_time(active, self._ask_together(active, together, remembered))
            if _fit_to_ask_alone(job, questions) and self.models.is_small(job.model) is None:
                active.run.warn(SIZE_HINT)
            # This call may have shown that the model is small. Then its report is not worth much.
            alone = self._asked_alone(job, questions)
            if isinstance(answer, TextReply) or not alone:
                return answer
            if isinstance(answer, RunError):
                active.run.warn(str(answer))
                verdicts = {question.id: [Verdict("unknown", str(answer))] for question in together}
            else:
                verdicts = answer
        return await self._one_by_one(active, alone, verdicts)

    def preview(self, job: Job, questions: Sequence[Question], job_values: str | None) -> dict[str, Any]:
        """Returns the prompt of the first call."""
        alone = self._asked_alone(job, questions)
        if together := [question for question in questions if question not in alone]:
            task = _task_for_all(job, together)
        else:
            task = _task_for_one(modes.parts_of(alone)[0][1])
        shown = self.agent.turns.preview(self.agent.turns.unstarted_run(job), _with_job_values(task, job_values))
        if alone:
            names = ", ".join(question.id for question in alone)
            shown["warnings"] = [*shown["warnings"], f"The model is small, so each of these is asked alone: {names}."]
        return shown

    def _asked_alone(self, job: Job, questions: Sequence[Question]) -> list[Question]:
        return _fit_to_ask_alone(job, questions) if self.models.is_small(job.model) else []

    async def _ask_together(self, active: ActiveRun, questions: Sequence[Question], remembered: bool) -> ModelAnswer:
        job, heartbeat = active.job, active.job.heartbeat
        assert heartbeat
        task = _task_for_all(job, questions)
        checklist = task.prompt
        if heartbeat.mode == "decide":
            instructions = heartbeat.decide_prompt or modes.DECIDE_INSTRUCTIONS
            plan = await self.models.ask(active, instructions, modes.decide_text(questions), modes.DECIDE)
            action = str(plan.get("action")).lower()
            if action == "skip":
                return TextReply("", Decision("all_clear", "The model found nothing to do in the checklist."))
            if action != "run":
                raise RunError("unusable reply: the model chose neither skip nor run")
            if tasks := plan.get("tasks"):
                # The summary alone would lose the steps that the author spelt out.
                task = replace(task, prompt=f"{checklist}\n\nOf these, do now:\n{tasks}")
        task = replace(
            task,
            remember="What is new?",
            keep=lambda text, answer: worth_remembering(text, answer, questions) if remembered else None,
        )
        text, answer, tool_failure = await self._turn(active, task)
        if heartbeat.mode == "report":
            verdicts = read_report(answer, questions)
            return modes.despite_failed_tools(tool_failure, verdicts, questions) if tool_failure else verdicts
        if tool_failure and not task.data:
            raise RunError(tool_failure)
        for echoed in (
            f"{task.instructions}\n{task.prompt}\n{task.data}",
            *(question.prompt for question in questions),
        ):
            gate.require_usable(strip_reasoning(text), echoed)
        output, decision = await gate.decide_on_output(
            text,
            task=checklist,
            gate=job.notify == "gate" or heartbeat.mode == "decide",
            ack_max_chars=job.ack_max_chars,
            by_model=True,
            ask=partial(self.models.ask, active),
            instructions=heartbeat.gate_prompt or gate.INSTRUCTIONS,
        )
        if tool_failure and not decision.notify:
            raise RunError(tool_failure)
        return TextReply(output, decision)

    async def _one_by_one(
        self, active: ActiveRun, questions: Sequence[Question], earlier: dict[str, list[Verdict]]
    ) -> ModelAnswer:
        """Asks about each check or member alone. A call that fails takes no verdict from those before it."""
        verdicts: dict[str, list[Verdict]] = earlier | {question.id: [] for question in questions}
        failure: RunError | None = None
        for key, part in modes.parts_of(questions):
            # Only an unusable reply is about one check. After any other failure, the next call would fail too.
            if failure and not isinstance(failure, UnusableReply):
                found: list[Verdict] | RunError = failure
            else:
                found = await self._in_time(active, self._ask_alone(active, key, part))
            if isinstance(found, RunError):
                failure = found
                found = [Verdict("unknown", str(failure), key)]
            verdicts[part.id] += found
        if failure is None:
            return verdicts
        if all(verdict.status == "unknown" for found in verdicts.values() for verdict in found):
            return failure
        active.run.warn(str(failure))
        return verdicts

    async def _ask_alone(self, active: ActiveRun, key: str, part: Question) -> list[Verdict]:
        _text, answer, _failure = await self._turn(active, _task_for_one(part))
        return modes.read_single_answer(answer, key, part)

    async def _turn(self, active: ActiveRun, task: Task) -> tuple[str, dict[str, Any] | None, str | None]:
        """Returns the text, the answer, and what went wrong if the model used tools and none of them worked."""
        task = _with_job_values(task, active.watched.describe() if active.watched else None)
        try:
            finished = await self.agent.turns.take(active, task)
        except AllToolCallsFailed as failure:
            active.run.warn(str(failure))
            return failure.text, failure.answer, str(failure)
        return finished.text, finished.answer, None

    async def _in_time(self, active: ActiveRun, call: Awaitable[_Result]) -> _Result | RunError:
        timeout = active.job.timeout
        try:
            async with self.clock.timeout(active.run.started + timeout - _DEADLINE_MARGIN - self.clock.now()):
                return await call
        except TimeoutError:
            return RunError(_("timed out after {duration}", duration=worded_duration(timeout)))
        except RunError as error:
            return error


def _fit_to_ask_alone(job: Job, questions: Sequence[Question]) -> list[Question]:
    assert job.heartbeat
    if job.heartbeat.mode != "report" or job.heartbeat.prompt or job.tools or job.skills:
        return []
    return list(filter(modes.can_be_asked_alone, questions))


def _task_for_all(job: Job, questions: Sequence[Question]) -> Task:
    assert job.heartbeat
    prompt = task_text(questions)
    return Task(
        prompt,
        caller="heartbeat",
        instructions=job.heartbeat.prompt or modes.instructions_for(job.heartbeat.mode, prompt),
        data=data_text(questions),
        answer=REPORT if job.heartbeat.mode == "report" else None,
        keep_recent=job.heartbeat.keep_recent_messages,
        # Tools cost more tokens than the checks do, and a check that brings its values needs none.
        with_tools=job.tools is not None or bool(job.skills) or not all(question.values for question in questions),
    )


def _task_for_one(part: Question) -> Task:
    return Task(
        modes.single_task_text(part),
        caller="heartbeat",
        instructions=modes.SINGLE_INSTRUCTIONS,
        data=part.values,
        answer=modes.VERDICT,
        with_tools=False,
        keep=lambda text, answer: None,
    )


def _with_job_values(task: Task, job_values: str | None) -> Task:
    return replace(task, data="\n".join(filter(None, (job_values, task.data))))
