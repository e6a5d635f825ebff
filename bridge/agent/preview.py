"""A prompt as `job preview` shows it."""

from collections.abc import Sequence
from typing import Any

from bridge.models.messages import ModelMessage, ToolSpec, as_sent
from bridge.models.tokens import estimate_prompt


def describe_prompt(messages: Sequence[ModelMessage], tools: Sequence[ToolSpec]) -> dict[str, Any]:
    return {
        "prompt": "\n\n".join(f"[{message['role']}]\n{message['content']}" for message in messages),
        "messages": list(map(as_sent, messages)),
        "tools": [tool.name for tool in tools],
        "characters": sum(len(message["content"] or "") for message in messages),
        "tokens": estimate_prompt(messages, tools),
    }
