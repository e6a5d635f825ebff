"""The `prompt` action."""

from typing import Any

from bridge.agent.turns import Task, Turns
from bridge.config.job import Job
from bridge.runs.active import ActiveRun, Outcome
from bridge.runs.runner import Runner
from bridge.runs.scripts import ScriptRunner
from cron.run import Result


class PromptAction:
    def __init__(self, runner: Runner, scripts: ScriptRunner, turns: Turns) -> None:
        self._runner = runner
        self._scripts = scripts
        self._turns = turns

    async def perform(self, active: ActiveRun) -> Result | Outcome:
        job, stdout = active.job, None
        if job.script:
            stdout = await self._scripts.run(active, job.script)
            if not stdout:
                return Result("skipped", reason="the script had nothing to say, so the model was not asked")
        finished = await self._turns.take(active, _task(active, stdout))
        return Outcome(Result("ok", finished.text), by_model=True)

    def preview(self, job: Job) -> dict[str, Any]:
        active = self._turns.unstarted_run(job)
        stopped = next(filter(None, (check(active) for check in self._runner.preconditions)), None)
        shown = self._turns.preview(active, _task(active, job.script and "(left out: a preview runs no script)"))
        remarks = [f"A run now would not ask the model: {stopped.reason or stopped.error}"] if stopped else []
        return shown | {"reason": "\n".join([*remarks, *shown["warnings"]]) or None}


def _task(active: ActiveRun, stdout: str | None) -> Task:
    watched = [f"The watched values:\n{active.watched.describe()}"] if active.watched else []
    printed = [f"The output of the script {active.job.script}:\n{stdout}"] if stdout else []
    return Task(active.job.prompt or "", data="\n\n".join(watched + printed))
