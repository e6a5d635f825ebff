"""The agent as the bridge and the other features see it, and its `prompt` action."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from bridge.agent.chat import Chat
from bridge.agent.history import HistoryLog
from bridge.agent.services import Services
from bridge.agent.turns import Task, Turns
from bridge.config.job import Job
from bridge.runs.active import ActiveRun, Outcome
from bridge.runs.scripts import run_script
from cron.run import Result


@dataclass(frozen=True, slots=True)
class Agent:
    services: Services
    turns: Turns
    chat: Chat
    history: HistoryLog
    on_start: Sequence[Callable[[], None]]

    def load(self) -> None:
        self.history.load()

    async def start(self) -> None:
        for start in self.on_start:
            start()

    async def stop(self) -> None:
        self.history.flush()

    async def turn(self, active: ActiveRun, prompt: str, **task: Any) -> tuple[str, dict[str, Any] | None]:
        """Returns the model's last text, and its structured answer if it has one. The keywords are those of `Task`."""
        finished = await self.turns.take(active, Task(prompt, **task))
        return finished.text, finished.answer

    def preview(self, job: Job, prompt: str, **task: Any) -> dict[str, Any]:
        """Shows what `turn` would send first. It runs nothing."""
        return self.turns.preview(self.turns.unstarted_run(job), Task(prompt, **task))

    async def perform_prompt(self, active: ActiveRun) -> Result | Outcome:
        job, stdout = active.job, None
        if job.script:
            stdout = await run_script(self.services.current_config, active, job.script)
            if not stdout:
                return Result("skipped", reason="the script had nothing to say, so the model was not asked")
        finished = await self.turns.take(active, _task(active, stdout))
        return Outcome(Result("ok", finished.text), by_model=True)

    def preview_prompt(self, job: Job) -> dict[str, Any]:
        active = self.turns.unstarted_run(job)
        stopped = next(filter(None, (check(active) for check in self.services.runner.preconditions)), None)
        shown = self.turns.preview(active, _task(active, job.script and "(left out: a preview runs no script)"))
        remarks = [f"A run now would not ask the model: {stopped.reason or stopped.error}"] if stopped else []
        return shown | {"reason": "\n".join([*remarks, *shown["warnings"]]) or None}


def _task(active: ActiveRun, stdout: str | None) -> Task:
    watched = [f"The watched values:\n{active.watched.describe()}"] if active.watched else []
    printed = [f"The output of the script {active.job.script}:\n{stdout}"] if stdout else []
    return Task(active.job.prompt or "", data="\n\n".join(watched + printed))
