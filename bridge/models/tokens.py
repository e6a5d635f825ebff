"""The size of a prompt, without the model's tokenizer."""

import json
import re
from collections.abc import Sequence

from bridge.models.messages import ModelMessage, ToolSpec

# Sensor data is mostly digits and punctuation, for which "four characters a token" is far too few.
_TOKEN = re.compile(r"[A-Za-z]{1,8}|[\u00c0-\u1fff]{1,3}|[!-/:-@\[-`{-~]{1,3}|\n+|\S")
_TOKENS_AROUND_A_MESSAGE = 4


def estimate_tokens(text: str) -> int:
    return _TOKEN.subn("", text)[1]


def estimate_prompt(messages: Sequence[ModelMessage], tools: Sequence[ToolSpec] = ()) -> int:
    texts = [message.get("content") or "" for message in messages]
    texts += [json.dumps(call["function"]) for message in messages for call in message.get("tool_calls", ())]
    texts += [json.dumps([tool.name, tool.description, tool.schema], ensure_ascii=False) for tool in tools]
    return sum(map(estimate_tokens, texts)) + _TOKENS_AROUND_A_MESSAGE * len(messages)
