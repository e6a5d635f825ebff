"""What is said to a model and what comes back."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from heartbeat.judging.answer import Answer

ModelMessage = dict[str, Any]
"""A Chat Completions message, whichever API carries it. It is plain JSON. Keys that start with `_` are not sent."""

DATA_SPAN = "_data"
TOOL_OUTPUT = "_tool_output"

# Direction overrides, zero-width spaces and tag characters let a text say one thing to a person and another to a
# model. Joiners and the plain direction marks stay, because Persian, Hebrew and emoji are spelt with them.
_HIDDEN = re.compile("[\x00-\x08\x0e-\x1f\x7f\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]")


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """A tool as the model sees it."""

    name: str
    description: str
    schema: dict[str, Any]


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    """Whatever the model wrote, so not always a tool that was offered."""
    arguments: dict[str, Any]
    error: str | None = None
    """Why the arguments could not be read. Such a call is answered with this text instead of being run."""


@dataclass(frozen=True, slots=True)
class Reply:
    """It has text, calls or an answer. If an answer was asked for, it has calls, the answer, or both."""

    text: str
    """Without reasoning, and without tool calls that were written as text."""
    calls: tuple[ToolCall, ...]
    """Never the call that gave the answer."""
    answer: dict[str, Any] | None
    """Valid under the answer's schema."""
    message: ModelMessage
    """To append to the conversation, followed by one `tool_message` for each of `calls`."""
    cut_off: bool
    """Whether it ended at the model's output limit."""


def data_message(role: str, before: str, data: str, after: str = "") -> ModelMessage:
    """Makes a message whose `data` may be shortened to fit the model's context. The text around it is always kept."""
    return {"role": role, "content": before + data + after, DATA_SPAN: [len(before), len(before) + len(data)]}


def tool_message(call: ToolCall, output: str) -> ModelMessage:
    return {"role": "tool", "tool_call_id": call.id, "content": output}


def as_sent(message: ModelMessage) -> ModelMessage:
    return {key: value for key, value in message.items() if not key.startswith("_")}


def visible(text: str) -> str:
    return _HIDDEN.sub("", text)


def cleaned(message: ModelMessage, redact: Callable[[str], str]) -> ModelMessage:
    """Removes hidden characters and secrets."""

    def clean(text: str) -> str:
        return redact(visible(text))

    content = message.get("content") or ""
    if DATA_SPAN not in message:
        return {**message, "content": clean(content)}
    start, end = message[DATA_SPAN]
    return message | data_message(message["role"], *map(clean, (content[:start], content[start:end], content[end:])))


def as_tool(answer: Answer) -> ToolSpec:
    return ToolSpec(answer.name, answer.description, answer.schema)
