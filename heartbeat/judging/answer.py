"""A structured answer that the model must give."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Answer:
    """Offered as a tool of this name where the model can call tools, and asked for as JSON where it cannot."""

    name: str
    description: str
    schema: dict[str, Any]
    temperature: float | None = None
    """Sent unless the model's `options` have one."""
    constrained: bool = False
    """It relies on the order or the limits of its fields, which a JSON schema enforces and a tool call does not."""
    shown: bool = False
    """The instructions show its form by example, so a schema that the server enforces need not be in the prompt."""


Ask = Callable[[str, str, Answer], Awaitable[dict[str, Any]]]
"""One model call: `ask(instructions, prompt, answer)`. It raises RunError if no usable answer comes."""
