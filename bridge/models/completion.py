"""A request and its completion, in terms that both APIs share."""

from dataclasses import dataclass, field
from typing import Any

from bridge.models.messages import ModelMessage, ToolSpec

NATIVE = "_native"
"""The key of a message under which it keeps what only its own model may get back: reasoning and signatures."""


@dataclass(frozen=True, slots=True)
class CompletionRequest:
    model: str
    messages: list[ModelMessage]
    tools: tuple[ToolSpec, ...] = ()
    must_call: bool = False
    format: ToolSpec | None = None
    thinking: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    needs_reasoning: bool = False
    """Whether each of the model's messages must have `reasoning_content`, also one that it did not write."""
    needs_signatures: bool = False


@dataclass(frozen=True, slots=True)
class WrittenCall:
    """A tool call as it arrived. Any part of it may be missing or broken."""

    id: str
    name: str
    arguments: object
    native: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    calls: list[WrittenCall]
    native: dict[str, Any]
    cut_off: bool
    refusal: str | None
    input_tokens: int | None
    output_tokens: int | None
    from_ollama: bool = False


def native_of(message: ModelMessage, model: str) -> dict[str, Any]:
    native: dict[str, Any] = message.get(NATIVE, {}).get(model, {})
    return native


def text_of(content: object) -> str:
    """Content is a string or a list of parts."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") in ("text", "output_text"))
    return content if isinstance(content, str) else ""


def count(usage: object, key: str) -> int | None:
    value = usage.get(key) if isinstance(usage, dict) else None
    return value if isinstance(value, int) and 0 < value < 10**9 else None
