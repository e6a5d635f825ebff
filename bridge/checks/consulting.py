"""The model as a heartbeat's run sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from bridge.app.core import Core
from bridge.config.job import Job
from bridge.runs.active import ActiveRun
from cron.duration import format_duration
from cron.run import RunError
from heartbeat.judging.answer import Answer
from heartbeat.judging.modes import Style, TextReply, consult
from heartbeat.judging.report import Question, Verdict, worth_remembering

if TYPE_CHECKING:
    from bridge.agent.feature import Agent

# Ours ends just before the run's own deadline, so that the checks still learn that no answer came.
_DEADLINE_MARGIN = timedelta(milliseconds=50)


def style_of(job: Job) -> Style:
    beat = job.heartbeat
    assert beat
    return Style(beat.mode, beat.prompt, beat.decide_prompt, beat.gate_prompt, job.ack_max_chars, job.notify == "gate")


def turn_options(job: Job, questions: Sequence[Question]) -> dict[str, Any]:
    """Tools cost more tokens than the checks do, and a check that brings its values needs none."""
    assert job.heartbeat
    with_tools = job.tools is not None or bool(job.skills) or not all(question.values for question in questions)
    return {"caller": "heartbeat", "keep_recent": job.heartbeat.keep_recent_messages, "with_tools": with_tools}


def with_job_values(data: str, described: str | None) -> str:
    return "\n".join(filter(None, (described, data)))


@dataclass(frozen=True, slots=True)
class Consultation:
    core: Core
    agent: "Agent"
    active: ActiveRun
    questions: Sequence[Question]
    remembered: bool = True

    async def hold(self) -> dict[str, list[Verdict]] | TextReply | RunError:
        job, clock = self.active.job, self.core.clock
        try:
            async with clock.timeout(self.active.run.started + job.timeout - _DEADLINE_MARGIN - clock.now()):
                return await consult(self, style_of(job), self.questions)
        except TimeoutError:
            return RunError(f"timed out after {format_duration(job.timeout)}")
        except RunError as error:
            return error

    async def ask(self, instructions: str, prompt: str, answer: Answer) -> dict[str, Any]:
        return await self.core.runner.ask(self.active, instructions, prompt, answer)

    async def turn(
        self, instructions: str, prompt: str, data: str, answer: Answer | None
    ) -> tuple[str, dict[str, Any] | None]:
        watched = self.active.watched
        return await self.agent.turn(
            self.active,
            prompt,
            instructions=instructions,
            data=with_job_values(data, watched.describe() if watched else None),
            answer=answer,
            remember="What is new?",
            keep=lambda text, given: worth_remembering(text, given, self.questions) if self.remembered else None,
            **turn_options(self.active.job, self.questions),
        )
