"""The agent as the bridge and the other features see it."""

from typing import TYPE_CHECKING, Any

from bridge.agent.ask import Ask
from bridge.agent.chat import Chat
from bridge.agent.dream import Dream
from bridge.agent.history import History
from bridge.agent.prompt_action import PromptAction
from bridge.agent.tools.cron import cron_tools
from bridge.agent.tools.files import FILE_TOOLS
from bridge.agent.tools.message import MESSAGE, messages_sent
from bridge.agent.tools.mqtt import MqttTools
from bridge.agent.tools.shell import Shell
from bridge.agent.tools.tool import Tool
from bridge.agent.tools.web import WEB_TOOLS
from bridge.agent.turns import Task, Turns
from bridge.app.core import Core
from bridge.config.job import Job
from bridge.runs.active import Action, ActiveRun

if TYPE_CHECKING:
    from bridge.models.feature import Models


class Agent:
    def __init__(self, core: Core, models: "Models") -> None:
        self._core = core
        self._turns = Turns(core, models)
        self._history = History(core)
        self._chat = Chat(core, self._turns, self._history)
        self._dream = Dream(core, models, self._history)
        self._mqtt = MqttTools(core)
        self._shell = Shell(core)
        self._tools = [*FILE_TOOLS, self._shell.tool, *WEB_TOOLS, MESSAGE]

    def load(self) -> None:
        core, prompt = self._core, PromptAction(self._core, self._turns)
        core.runner.actions["prompt"] = Action(prompt.perform, queued=True, preview=prompt.preview)
        core.runner.actions["dream"] = Action(self._dream.perform, queued=True, preview=self._dream.preview)
        self._turns.sources += [lambda turn: self._tools, cron_tools, self._mqtt.tools]
        self._history.load()
        self._chat.load()
        Ask(core, self._turns).load()

    async def start(self) -> None:
        self._mqtt.start()
        self._shell.start()
        self._chat.start()

    async def stop(self) -> None:
        self._history.flush()

    def add_tool(self, tool: Tool) -> None:
        self._tools.append(tool)

    async def turn(self, active: ActiveRun, prompt: str, **task: Any) -> tuple[str, dict[str, Any] | None]:
        """The model's last text, and its structured answer if one was asked for. The keywords are those of `Task`."""
        finished = await self._turns.take(active, Task(prompt, **task))
        return finished.text, finished.answer

    def preview(self, job: Job, prompt: str, **task: Any) -> dict[str, Any]:
        """What `turn` would send first. It runs nothing."""
        return self._turns.preview(self._turns.pretend(job), Task(prompt, **task))

    async def chat_idle(self) -> None:
        await self._chat.idle.wait()

    @staticmethod
    def already_sent(active: ActiveRun) -> bool:
        return bool(messages_sent(active))
