"""The model as a heartbeat's run sees it."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, TypeVar

from bridge.agent.feature import Agent
from bridge.agent.turns import AllToolCallsFailed
from bridge.checks.guesses import Guesses, as_guess
from bridge.config.job import Job
from bridge.models import size
from bridge.models.errors import UnusableReply
from bridge.models.feature import Models
from bridge.runs.active import ActiveRun
from bridge.runs.warnings import warn
from cron.clock import Clock
from cron.language import _
from cron.run import RunError
from cron.wording import worded_duration
from heartbeat.beat_plan import ModelAnswer
from heartbeat.judging import single
from heartbeat.judging.answer import Answer
from heartbeat.judging.modes import Style, TextReply, TurnReply, consult
from heartbeat.judging.report import Question, Verdict, data_text, task_text, worth_remembering

# Ours ends just before the run's own deadline, so that the checks still learn that no answer came.
_DEADLINE_MARGIN = timedelta(milliseconds=50)
_SINGLE_TURN: dict[str, Any] = {
    "caller": "heartbeat",
    "instructions": single.INSTRUCTIONS,
    "answer": single.VERDICT,
    "with_tools": False,
    "keep": lambda text, answer: None,
}

_Result = TypeVar("_Result")


class ModelJudge:
    def __init__(self, clock: Clock, models: Models, agent: Agent, guesses: Guesses) -> None:
        self._clock = clock
        self._models = models
        self._agent = agent
        self.guesses = guesses

    async def ask(self, active: ActiveRun, questions: Sequence[Question], *, remembered: bool = True) -> ModelAnswer:
        answer = await self._ask(active, questions, remembered)
        if isinstance(answer, RunError):
            return answer
        is_guess = self._models.only_guesses(active.run.model or "")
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
            calls = _Calls(self._models, self._agent, active, together, remembered)
            answer = await self._in_time(active, consult(calls, _style(job), together))
            if _fit_to_ask_alone(job, questions) and self._models.is_small(job.model) is None:
                warn(active.run, size.HINT)
            # This call may have shown that the model is small. Then its report is not worth much.
            alone = self._asked_alone(job, questions)
            if isinstance(answer, TextReply) or not alone:
                return answer
            if isinstance(answer, RunError):
                warn(active.run, str(answer))
                verdicts = {question.id: [Verdict("unknown", str(answer))] for question in together}
            else:
                verdicts = answer
        return await self._one_by_one(active, alone, verdicts)

    def preview(self, job: Job, questions: Sequence[Question], job_values: str | None) -> dict[str, Any]:
        """Of the first call."""
        style, alone = _style(job), self._asked_alone(job, questions)
        if together := [question for question in questions if question not in alone]:
            task, data = task_text(together), _joined(job_values, data_text(together))
            options = {"instructions": style.instructions_for(task), "answer": style.answer}
            shown = self._agent.preview(job, task, data=data, **options, **_turn_options(job, together))
        else:
            data = _joined(job_values, single.parts_of(alone)[0].values)
            shown = self._agent.preview(job, single.task_text(alone[0]), data=data, **_SINGLE_TURN)
        if alone:
            names = ", ".join(question.id for question in alone)
            shown["warnings"] = [*shown["warnings"], f"The model is small, so each of these is asked alone: {names}."]
        return shown

    def _asked_alone(self, job: Job, questions: Sequence[Question]) -> list[Question]:
        return _fit_to_ask_alone(job, questions) if self._models.is_small(job.model) else []

    async def _one_by_one(
        self, active: ActiveRun, questions: Sequence[Question], earlier: dict[str, list[Verdict]]
    ) -> ModelAnswer:
        """A call that fails takes no verdict from the checks before it."""
        verdicts: dict[str, list[Verdict]] = earlier | {question.id: [] for question in questions}
        failure: RunError | None = None
        for part in single.parts_of(questions):
            # Only an unusable reply is about one check. After any other failure, the next call would fail too.
            if failure and not isinstance(failure, UnusableReply):
                found: list[Verdict] | RunError = failure
            else:
                found = await self._in_time(active, self._ask_alone(active, part))
            if isinstance(found, RunError):
                failure = found
                found = [Verdict("unknown", str(failure), part.key)]
            verdicts[part.question.id] += found
        if failure is None:
            return verdicts
        if all(verdict.status == "unknown" for found in verdicts.values() for verdict in found):
            return failure
        warn(active.run, str(failure))
        return verdicts

    async def _ask_alone(self, active: ActiveRun, part: single.CallSubject) -> list[Verdict]:
        data = _joined(active.watched.describe() if active.watched else None, part.values)
        try:
            _, answer = await self._agent.turn(active, single.task_text(part.question), data=data, **_SINGLE_TURN)
        except AllToolCallsFailed as failure:
            warn(active.run, str(failure))
            answer = failure.answer
        return single.read_answer(answer, part)

    async def _in_time(self, active: ActiveRun, call: Awaitable[_Result]) -> _Result | RunError:
        timeout = active.job.timeout
        try:
            async with self._clock.timeout(active.run.started + timeout - _DEADLINE_MARGIN - self._clock.now()):
                return await call
        except TimeoutError:
            return RunError(_("timed out after {duration}", duration=worded_duration(timeout)))
        except RunError as error:
            return error


@dataclass(frozen=True, slots=True)
class _Calls:
    models: Models
    agent: Agent
    active: ActiveRun
    questions: Sequence[Question]
    remembered: bool

    async def ask(self, instructions: str, prompt: str, answer: Answer) -> dict[str, Any]:
        return await self.models.ask(self.active, instructions, prompt, answer)

    async def turn(self, instructions: str, prompt: str, data: str, answer: Answer | None) -> TurnReply:
        watched = self.active.watched
        try:
            text, given = await self.agent.turn(
                self.active,
                prompt,
                instructions=instructions,
                data=_joined(watched.describe() if watched else None, data),
                answer=answer,
                remember="What is new?",
                keep=lambda text, given: worth_remembering(text, given, self.questions) if self.remembered else None,
                **_turn_options(self.active.job, self.questions),
            )
        except AllToolCallsFailed as failure:
            warn(self.active.run, str(failure))
            return TurnReply(failure.text, failure.answer, str(failure))
        return TurnReply(text, given)


def _style(job: Job) -> Style:
    beat = job.heartbeat
    assert beat
    return Style(beat.mode, beat.prompt, beat.decide_prompt, beat.gate_prompt, job.ack_max_chars, job.notify == "gate")


def _fit_to_ask_alone(job: Job, questions: Sequence[Question]) -> list[Question]:
    style = _style(job)
    if style.mode != "report" or style.prompt or job.tools or job.skills:
        return []
    return list(filter(single.can_be_asked_alone, questions))


def _turn_options(job: Job, questions: Sequence[Question]) -> dict[str, Any]:
    """Tools cost more tokens than the checks do, and a check that brings its values needs none."""
    assert job.heartbeat
    with_tools = job.tools is not None or bool(job.skills) or not all(question.values for question in questions)
    return {"caller": "heartbeat", "keep_recent": job.heartbeat.keep_recent_messages, "with_tools": with_tools}


def _joined(job_values: str | None, data: str) -> str:
    return "\n".join(filter(None, (job_values, data)))
