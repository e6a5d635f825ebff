"""The agent as the bridge and the other features see it."""

from collections.abc import Callable, Sequence
from typing import Any

from bridge.agent.chat import Chat
from bridge.agent.history import HistoryLog
from bridge.agent.tools.message import messages_sent
from bridge.agent.turns import Task, Turns
from bridge.config.job import Job
from bridge.runs.active import ActiveRun


class Agent:
    def __init__(self, turns: Turns, chat: Chat, history: HistoryLog, on_start: Sequence[Callable[[], None]]) -> None:
        self._turns = turns
        self._chat = chat
        self._history = history
        self._on_start = on_start

    def load(self) -> None:
        self._history.load()

    async def start(self) -> None:
        for start in self._on_start:
            start()

    async def stop(self) -> None:
        self._history.flush()

    async def turn(self, active: ActiveRun, prompt: str, **task: Any) -> tuple[str, dict[str, Any] | None]:
        """The model's last text, and its structured answer if one was asked for. The keywords are those of `Task`."""
        finished = await self._turns.take(active, Task(prompt, **task))
        return finished.text, finished.answer

    def preview(self, job: Job, prompt: str, **task: Any) -> dict[str, Any]:
        """What `turn` would send first. It runs nothing."""
        return self._turns.preview(self._turns.unstarted_run(job), Task(prompt, **task))

    def hear(self, origin: str, text: str) -> None:
        self._chat.hear(origin, text)

    async def chat_idle(self) -> None:
        await self._chat.idle.wait()

    @staticmethod
    def already_sent(active: ActiveRun) -> bool:
        return bool(messages_sent(active))
