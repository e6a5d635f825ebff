"""What a tool is."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from bridge.runs.active import ActiveRun

Arguments = dict[str, Any]
Schema = dict[str, Any]
Caller = Literal["chat", "job", "heartbeat", "ask"]

TEXT: Schema = {"type": "string"}


class ToolError(Exception):
    """The call failed. The model reads this text and may try something else."""


class ToolRefused(ToolError):
    """The call is not permitted. The text names the line of config.yaml that would grant it, if one would."""


class ToolSuppressed(ToolRefused):
    """The owner does not want this done, and the turn is none the worse for it."""


@dataclass(frozen=True, slots=True)
class Turn:
    """The turn that a call belongs to."""

    active: ActiveRun
    caller: Caller
    spawned: bool = False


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
    offered: Callable[[Turn], bool] = lambda turn: True
    """Instead of `withheld`, for a tool whose own refusal is more exact."""
    checks_arguments: bool = False
    """Whether it gets its arguments as the model wrote them."""
    schema: Schema | None = None
    """A whole schema, instead of `properties` and `required`."""

    @property
    def parameters(self) -> Schema:
        required = {"required": list(self.required)} if self.required else {}
        return {"type": "object", "properties": self.properties, **required, **(self.schema or {})}
