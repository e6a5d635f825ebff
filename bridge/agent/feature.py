"""Builds the agent from its parts, and runs a job's `prompt`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from bridge.agent.ask import ASK_RULE, ask
from bridge.agent.chat import CHAT_RULE, Chat
from bridge.agent.dream import Dream
from bridge.agent.history import HistoryLog
from bridge.agent.services import Services
from bridge.agent.tools.checks import checks_tools
from bridge.agent.tools.cron import cron_tools
from bridge.agent.tools.files import file_tools
from bridge.agent.tools.message import message_tools
from bridge.agent.tools.mqtt import LastMessages, mqtt_tools
from bridge.agent.tools.shell import Shell
from bridge.agent.tools.web import web_tools
from bridge.agent.turns import Task, ToolSource, Turns
from bridge.config.job import Job
from bridge.runs.actions import run_script
from bridge.runs.active import Action, ActiveRun, Outcome
from cron.run import Result


class Agent:
    def __init__(self, services: Services, of_homeassistant: ToolSource, overview: Callable[[], str]) -> None:
        """`overview` says how the checks stand, which are built after the agent."""
        self._services = services
        self._shell = Shell(services)
        self._last_messages = LastMessages(services)
        self._history = HistoryLog(services)
        sources = (file_tools, self._shell.tools, web_tools, message_tools, of_homeassistant, cron_tools, checks_tools)
        self.turns = Turns(services, (*sources, partial(mqtt_tools, self._last_messages)))
        self.chat = Chat(services, self.turns, self._history, overview)

        dream = Dream(services, self._history)
        services.runner.actions["prompt"] = Action(self._perform_prompt, queued=True, preview=self._preview_prompt)
        services.runner.actions["dream"] = Action(dream.perform, queued=True, preview=dream.preview)
        services.operations.register("agent/chat", self.chat.answer_terminal, CHAT_RULE, "edit")
        services.operations.register("agent/ask", partial(ask, services, self.turns), ASK_RULE, "edit")

    def load(self) -> None:
        self._history.load()

    async def start(self) -> None:
        self._last_messages.start()
        self._shell.start()
        self.chat.start()

    async def stop(self) -> None:
        self._history.flush()

    async def _perform_prompt(self, active: ActiveRun) -> Result | Outcome:
        job, stdout = active.job, None
        if job.script:
            stdout = await run_script(self._services.current_config, active, job.script)
            if not stdout:
                return Result("skipped", reason="the script had nothing to say, so the model was not asked")
        finished = await self.turns.take(active, _task(active, stdout))
        return Outcome(Result("ok", finished.text), by_model=True)

    def _preview_prompt(self, job: Job) -> dict[str, Any]:
        active = self.turns.unstarted_run(job)
        stopped = next(filter(None, (check(active) for check in self._services.runner.preconditions)), None)
        shown = self.turns.preview(active, _task(active, job.script and "(left out: a preview runs no script)"))
        remarks = [f"A run now would not ask the model: {stopped.reason or stopped.error}"] if stopped else []
        return shown | {"reason": "\n".join([*remarks, *shown["warnings"]]) or None}


def _task(active: ActiveRun, stdout: str | None) -> Task:
    watched = [f"The watched values:\n{active.watched.describe()}"] if active.watched else []
    printed = [f"The output of the script {active.job.script}:\n{stdout}"] if stdout else []
    return Task(active.job.prompt or "", data="\n\n".join(watched + printed))
