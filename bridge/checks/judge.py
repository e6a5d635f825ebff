"""The model as a heartbeat's run sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from bridge.agent.feature import Agent
from bridge.agent.turns import AllToolCallsFailed
from bridge.config.job import Job
from bridge.models.feature import Models
from bridge.runs.active import ActiveRun
from bridge.runs.warnings import warn
from cron.clock import Clock
from cron.duration import format_duration
from cron.run import RunError
from heartbeat.judging.answer import Answer
from heartbeat.judging.beat import ModelAnswer
from heartbeat.judging.modes import Style, TurnReply, consult
from heartbeat.judging.report import Question, data_text, task_text, worth_remembering

# Ours ends just before the run's own deadline, so that the checks still learn that no answer came.
_DEADLINE_MARGIN = timedelta(milliseconds=50)


class ModelJudge:
    def __init__(self, clock: Clock, models: Models, agent: Agent) -> None:
        self._clock = clock
        self._models = models
        self._agent = agent

    async def ask(self, active: ActiveRun, questions: Sequence[Question], *, remembered: bool = True) -> ModelAnswer:
        job, calls = active.job, _Calls(self._models, self._agent, active, questions, remembered)
        try:
            async with self._clock.timeout(active.run.started + job.timeout - _DEADLINE_MARGIN - self._clock.now()):
                return await consult(calls, _style(job), questions)
        except TimeoutError:
            return RunError(f"timed out after {format_duration(job.timeout)}")
        except RunError as error:
            return error

    def preview(self, job: Job, questions: Sequence[Question], job_values: str | None) -> dict[str, Any]:
        style, task = _style(job), task_text(questions)
        return self._agent.preview(
            job,
            task,
            instructions=style.instructions_for(task),
            data=_joined(job_values, data_text(questions)),
            answer=style.answer,
            **_turn_options(job, questions),
        )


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


def _turn_options(job: Job, questions: Sequence[Question]) -> dict[str, Any]:
    """Tools cost more tokens than the checks do, and a check that brings its values needs none."""
    assert job.heartbeat
    with_tools = job.tools is not None or bool(job.skills) or not all(question.values for question in questions)
    return {"caller": "heartbeat", "keep_recent": job.heartbeat.keep_recent_messages, "with_tools": with_tools}


def _joined(job_values: str | None, data: str) -> str:
    return "\n".join(filter(None, (job_values, data)))
