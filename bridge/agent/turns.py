"""One turn from start to end: its session, its prompt, its tools, and what is kept of it."""

import json
from collections.abc import Callable, Iterable, MutableMapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from bridge.agent.context import describe_prompt, system_message, user_message, user_text
from bridge.agent.services import Services
from bridge.agent.tool import TEXT, Arguments, Caller, StepBudget, Tool, ToolError, Turn
from bridge.agent.toolbox import Toolbox, TurnResult, run_tool_loop
from bridge.agent.tools.mcp import McpTools
from bridge.config.job import Job
from bridge.models.messages import DATA_SPAN, ModelMessage, as_tool
from bridge.runs.active import ActiveRun
from bridge.store.events import Event, Events, session_target
from bridge.store.key_value import KeyValueStore
from bridge.util.text import shorten
from cron.run import Run, RunError
from heartbeat.judging.answer import Answer
from heartbeat.judging.gate import require_usable

# A heartbeat asks many times a day, and pays each time for each tool that it is offered.
_HIDDEN_FROM_HEARTBEATS = ("message", "spawn", "cron", "edit_file", "list_dir")
_LOOKUP_TOOLS = ("read_file", "write_file", "mqtt_read", "ha_states", "ha_history")

MAX_SESSIONS = 200
MAX_MESSAGES = 40
MAX_CHARACTERS = 24_000
MAX_TEXT_CHARS = 4000
MAX_KEPT_OUTPUT_CHARS = 1000

Exchange = list[ModelMessage]
"""One turn, from the user's message to the last reply. Only whole ones are dropped, so a call keeps its answer."""

ToolSource = Callable[[Turn], Iterable[Tool]]


@dataclass(frozen=True, slots=True)
class Task:
    prompt: str
    caller: Caller = "job"
    instructions: str = ""
    data: str = ""
    """Untrusted text. It is fenced, and is the first thing to be trimmed."""
    answer: Answer | None = None
    with_tools: bool = True
    """False if all data is in the prompt: then only tools that the owner granted for more than reading are offered."""
    keep_recent: int | None = None
    """Gives an isolated job a session of its own, with so many messages."""
    remember: str | None = None
    """What the session keeps instead of the prompt."""
    keep: Callable[[str, dict[str, Any] | None], str | None] | None = None
    """From the text and the answer, what the session keeps of the reply, or None to keep nothing of the turn."""


class AllToolCallsFailed(RunError):
    """The model answered, though none of its tool calls worked."""

    def __init__(self, message: str, text: str, answer: dict[str, Any] | None) -> None:
        super().__init__(message)
        self.text = text
        self.answer = answer


class Turns:
    def __init__(self, services: Services, sources: Sequence[ToolSource]) -> None:
        self._services = services
        self._sources = sources
        self._mcp = McpTools(services)
        self._events = Events(KeyValueStore(services.database, "events"))
        self.sessions = Sessions(KeyValueStore(services.database, "sessions"))

    async def take(self, active: ActiveRun, task: Task) -> TurnResult:
        turn = Turn(self._services, active, task.caller, StepBudget(active.job.max_steps))
        active.run.details = {"tools": [], "refused": []} | active.run.details
        await self._mcp.refresh(active)
        toolbox, events = self._toolbox(turn, task), self._waiting_events(active.job)
        asked = user_text(turn, task.remember or task.prompt, events)
        finished = await run_tool_loop(toolbox, self._prompt(toolbox, task, events), task.answer)
        if task.answer is None:
            require_usable(finished.text)  # Before it is kept: a model repeats what it finds in its session.
        failures = toolbox.only_failures
        with self._services.database.transaction():
            self._keep(active.job, task, asked, finished, failed=bool(failures))
            self._events.remove(() if failures else events)
        if failures:
            raise AllToolCallsFailed(failures, finished.text, finished.answer)
        return finished

    def unstarted_run(self, job: Job) -> ActiveRun:
        """Makes a run for a preview."""
        services, now = self._services, self._services.clock.now()
        return ActiveRun(job, Run(job.id, "manual", now, now), job.id, services.clock, services.runs, services.notifier)

    def preview(self, active: ActiveRun, task: Task) -> dict[str, Any]:
        job, toolbox = active.job, self._toolbox(Turn(self._services, active, task.caller, StepBudget(0)), task)
        messages, tools = self._prompt(toolbox, task, self._waiting_events(job)), toolbox.offered()
        tools += [as_tool(task.answer)] if task.answer else []
        for name in self._mcp.unlisted(job):
            active.run.warn(f"the tools of the MCP server '{name}' are known only once a run has asked for them")
        return describe_prompt(messages, tools) | {"warnings": active.run.details.get("warnings", [])}

    def _toolbox(self, turn: Turn, task: Task) -> Toolbox:
        spawn = Tool(
            "spawn",
            "Have a helper with your tools do a long task, and get its outcome.",
            self._spawn,
            {"task": TEXT},
            ("task",),
            withheld=lambda turn: "a spawned turn cannot spawn" if turn.spawned else None,
        )
        tools = [*(tool for source in self._sources for tool in source(turn)), spawn, *self._mcp.tools(turn)]
        rare = _HIDDEN_FROM_HEARTBEATS if task.caller == "heartbeat" else ()
        if turn.job.tools is None:
            hidden = rare if task.with_tools else (*rare, *_LOOKUP_TOOLS)
            tools = [replace(tool, offered=False) if tool.name in hidden else tool for tool in tools]
        return Toolbox(turn, tools)

    async def _spawn(self, parent: Turn, arguments: Arguments) -> str:
        turn, task = replace(parent, spawned=True), Task(arguments["task"], parent.caller)
        toolbox = self._toolbox(turn, task)
        finished = await run_tool_loop(toolbox, self._prompt(toolbox, task, []), None)
        if failures := toolbox.only_failures:
            raise ToolError(failures)
        return finished.text

    def _prompt(self, toolbox: Toolbox, task: Task, events: list[Event]) -> list[ModelMessage]:
        turn, job = toolbox.turn, toolbox.turn.job
        if job.session == "current" and not job.origin:
            turn.active.run.warn("`session: current` needs a chat that made the job, so this turn is isolated")
        name = None if turn.spawned else _session_of(job, task)
        return [
            system_message(turn, task.instructions, [tool.name for tool in toolbox.offered()]),
            *(self.sessions.messages(name, task.keep_recent or MAX_MESSAGES) if name else ()),
            user_message(turn, user_text(turn, task.prompt, events), task.data),
        ]

    def _waiting_events(self, job: Job) -> list[Event]:
        name = _shared_session(job)
        return self._events.waiting(session_target(name)) if name else []

    def _keep(self, job: Job, task: Task, asked: str, finished: TurnResult, *, failed: bool) -> None:
        name, messages = _session_of(job, task), finished.messages
        if task.keep:
            kept = None if failed else task.keep(finished.text, finished.answer)
            messages = [{"role": "assistant", "content": kept}] if kept else []
        if name and messages:
            exchange = self._services.redact.data([{"role": "user", "content": asked}, *messages])
            max_messages = MAX_MESSAGES if _shared_session(job) else task.keep_recent or MAX_MESSAGES
            self.sessions.append(name, exchange, self._services.clock.now(), max_messages)


def _shared_session(job: Job) -> str | None:
    return {"isolated": None, "current": job.origin}.get(job.session, job.session)


def _session_of(job: Job, task: Task) -> str | None:
    return _shared_session(job) or (f"job/{job.id}" if task.keep_recent else None)


@dataclass
class Sessions:
    """Keeps the recent turns of each conversation, bounded and durable."""

    key_values: MutableMapping[str, Any]

    def messages(self, name: str, max_messages: int = MAX_MESSAGES) -> list[ModelMessage]:
        return [message for exchange in _newest(self._exchanges(name), max_messages) for message in exchange]

    def append(self, name: str, exchange: Exchange, now: datetime, max_messages: int = MAX_MESSAGES) -> None:
        exchanges = _newest([*self._exchanges(name), _compact(exchange, max_messages)], max_messages)
        self.key_values[name] = {"used": now.timestamp(), "exchanges": exchanges}
        if len(self.key_values) > MAX_SESSIONS:
            del self.key_values[min(self.key_values, key=lambda each: self.key_values[each]["used"])]

    def clear(self, name: str) -> None:
        self.key_values.pop(name, None)

    def _exchanges(self, name: str) -> list[Exchange]:
        return list(self.key_values.get(name, {}).get("exchanges", []))


def _compact(exchange: Exchange, max_messages: int) -> Exchange:
    """Shortens a turn. One that would crowd out all others keeps only its question and its answer."""
    shortened = [_shortened(message) for message in exchange]
    if len(shortened) <= max_messages // 2 and _size(shortened) <= MAX_CHARACTERS // 2:
        return shortened
    return [{"role": message["role"], "content": message["content"]} for message in (shortened[0], shortened[-1])]


def _shortened(message: ModelMessage) -> ModelMessage:
    kept = {key: value for key, value in message.items() if key != DATA_SPAN}
    if isinstance(content := kept.get("content"), str):
        kept["content"] = shorten(content, MAX_KEPT_OUTPUT_CHARS if kept["role"] == "tool" else MAX_TEXT_CHARS)
    return kept


def _newest(exchanges: list[Exchange], max_messages: int) -> list[Exchange]:
    while exchanges and (sum(map(len, exchanges)) > max_messages or sum(map(_size, exchanges)) > MAX_CHARACTERS):
        exchanges = exchanges[1:]
    return exchanges


def _size(exchange: Exchange) -> int:
    return len(json.dumps(exchange, ensure_ascii=False))
