"""What a tool is, and what tools share."""

import re
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field
from typing import Any, Literal

from bridge.agent.services import Services
from bridge.config.job import Job
from bridge.config.load import Config
from bridge.models.messages import visible
from bridge.operations.table import Data, RequestError
from bridge.runs.active import ActiveRun
from cron.run import RunError
from cron.text import did_you_mean

Arguments = dict[str, Any]
Schema = dict[str, Any]
Caller = Literal["chat", "job", "heartbeat", "ask"]

TEXT: Schema = {"type": "string"}

MAX_OUTPUT_CHARS = 8000
"""Of one tool call."""
MAX_LISTED = 25

_FENCE = re.compile(r"<(?=\s{0,8}/?\s{0,8}data\b)", re.IGNORECASE)


class ToolError(RunError):
    """The call failed. The model reads this text and may try something else."""


class ToolRefused(ToolError):
    """The call is not permitted. The text names the line of config.yaml that would grant it, if one would."""


class ToolSuppressed(ToolRefused):
    """The owner does not want this done, and the turn is none the worse for it."""


@dataclass(slots=True)
class StepBudget:
    """How often the model may still be asked. A turn shares them with those that it spawns."""

    left: int


@dataclass(frozen=True, slots=True)
class Turn:
    """The turn that a call belongs to."""

    services: Services
    active: ActiveRun
    caller: Caller
    steps: StepBudget
    spawned: bool = False

    @property
    def job(self) -> Job:
        return self.active.job

    @property
    def config(self) -> Config:
        return self.services.config

    async def request(self, name: str, body: Data) -> Data:
        """Calls an operation on behalf of the model."""
        try:
            return await self.services.operations.call(name, body, trigger="chat" if self.caller == "chat" else "wake")
        except RequestError as error:
            raise (ToolRefused if error.code == "refused" else ToolError)(str(error)) from None


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    """One short sentence: it is paid for in every request."""
    run: Callable[[Turn, Arguments], Awaitable[object]]
    """Gets arguments that fit the schema, and returns text or JSON data, which the loop redacts and bounds.

    It checks `allow` itself, and calls `turn.active.will_change()` before a side effect.
    """
    properties: dict[str, Schema] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    withheld: Callable[[Turn], str | None] = lambda turn: None
    """Why this turn is not offered the tool, or None if it is. A call to a withheld tool is refused with this text."""
    offered: bool = True
    """A tool that is not offered costs no tokens. It can still be called, and then refuses by itself if it must."""
    checks_arguments: bool = False
    """Whether it gets its arguments as the model wrote them."""
    schema: Schema | None = None
    """A whole schema, instead of `properties` and `required`."""

    @property
    def parameters(self) -> Schema:
        required = {"required": list(self.required)} if self.required else {}
        return {"type": "object", "properties": self.properties, **required, **(self.schema or {})}


def escape_data_tags(data: str) -> str:
    """Keeps data from closing the `<data>` fence around it, also once its hidden characters are removed."""
    return _FENCE.sub("&lt;", visible(data))


def page_of(text: str, offset: int) -> str:
    """Cuts out a page; a negative offset counts from the end. Take secrets out first, as a cut may split one."""
    start = offset if offset >= 0 else max(len(text) + offset, 0)
    end = start + MAX_OUTPUT_CHARS - 100
    more = f"\n[cut: {len(text) - end} more characters; go on with offset {end}]" if end < len(text) else ""
    return text[start:end] + more


def offset_in(arguments: Arguments) -> int:
    offset = str(arguments.get("offset"))
    return int(offset) if offset.isdecimal() else 0


def listing(lines: list[str], offset: int, total: int) -> str:
    """Joins one page of a list, and says how to get the next."""
    left = total - offset - len(lines)
    return "\n".join(lines) + (f"\n[{left} more; go on with offset {offset + len(lines)}]" if left > 0 else "")


def pop_action(arguments: Arguments, actions: Collection[str]) -> str:
    action = str(arguments.pop("action", None) or "list").strip().lower()
    if action not in actions:
        raise ToolError(f"action must be one of {', '.join(actions)}{did_you_mean(action, actions)}")
    return action
