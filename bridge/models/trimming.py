"""Measures a prompt and makes it fit. Old history goes first, then data is shortened, and instructions never."""

import json
import re
from bisect import bisect_left
from collections.abc import Callable, Sequence

from bridge.models.errors import ModelError
from bridge.models.messages import DATA_SPAN, TOOL_OUTPUT, ModelMessage, ToolSpec

# Sensor data is mostly digits and punctuation, for which "four characters a token" is far too few.
_TOKEN = re.compile(r"[A-Za-z]{1,8}|[\u00c0-\u1fff]{1,3}|[!-/:-@\[-`{-~]{1,3}|\n+|\S")
_TOKENS_AROUND_A_MESSAGE = 4

MIN_PIECE_CHARS = 200


def estimate_tokens(text: str) -> int:
    return _TOKEN.subn("", text)[1]


def estimate_prompt(messages: Sequence[ModelMessage], tools: Sequence[ToolSpec] = ()) -> int:
    texts = [message.get("content") or "" for message in messages]
    texts += [json.dumps(call["function"]) for message in messages for call in message.get("tool_calls", ())]
    texts += [json.dumps([tool.name, tool.description, tool.schema], ensure_ascii=False) for tool in tools]
    return sum(map(estimate_tokens, texts)) + _TOKENS_AROUND_A_MESSAGE * len(messages)


def fit(
    messages: list[ModelMessage], tools: Sequence[ToolSpec], limit: int | None
) -> tuple[list[ModelMessage], str | None]:
    """Returns messages of at most `limit` tokens, and a warning if anything was left out for that."""
    if limit is None or (size := estimate_prompt(messages, tools)) <= limit:
        return messages, None

    def fits(candidate: list[ModelMessage]) -> bool:
        return estimate_prompt(candidate, tools) <= limit

    kept = _without_old_history(messages, fits)
    losses = [f"{len(messages) - len(kept)} earlier messages were left out"] if len(kept) < len(messages) else []
    if not fits(kept):
        kept = _with_less_data(kept, fits)
        losses.append("data was shortened")
    if not fits(kept):
        reason = f"the instructions and tools alone need about {estimate_prompt(kept, tools):,} tokens"
        remedy = "shorten them, set `light_context`, or give the model more `context`"
        raise ModelError("overflow", f"{reason}, and its context has room for {limit:,}; {remedy}")
    return kept, f"The prompt was trimmed from about {size:,} to {limit:,} tokens to fit: {' and '.join(losses)}."


def _without_old_history(
    messages: list[ModelMessage], fits: Callable[[list[ModelMessage]], bool]
) -> list[ModelMessage]:
    """Cuts only before a user's message, which keeps each tool call with its answer."""
    kept = messages
    for start, message in enumerate(messages):
        if message["role"] == "user" and TOOL_OUTPUT not in message:
            kept = [earlier for earlier in messages[:start] if earlier["role"] == "system"] + messages[start:]
            if fits(kept):
                break
    return kept


def _with_less_data(messages: list[ModelMessage], fits: Callable[[list[ModelMessage]], bool]) -> list[ModelMessage]:
    def capped(length: int) -> list[ModelMessage]:
        return [_with_data_capped(message, length) for message in messages]

    longest = max(len(message.get("content") or "") for message in messages)
    return capped(_largest(MIN_PIECE_CHARS, longest, lambda length: fits(capped(length))))


def _with_data_capped(message: ModelMessage, length: int) -> ModelMessage:
    content = message.get("content") or ""
    start, end = message.get(DATA_SPAN) or (0, len(content) if message["role"] == "tool" else 0)
    if end - start <= length:
        return message
    return {**message, "content": content[:start] + _shortened(content[start:end], length) + content[end:]}


def _shortened(data: str, length: int) -> str:
    """Cuts long lines first, so that one huge value does not push out the others."""
    lines = data.split("\n")
    width = _largest(MIN_PIECE_CHARS, length, lambda width: sum(min(len(line), width) + 1 for line in lines) <= length)
    narrowed = "\n".join(_without_middle(line, width) for line in lines)
    return narrowed if width > MIN_PIECE_CHARS else _without_middle(narrowed, length)


def _without_middle(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    head, tail = text[: length * 3 // 4], text[-(length // 4) :]
    return f"{head} [trimmed: {len(text) - length:,} characters are missing here; treat them as unknown] {tail}"


def _largest(least: int, most: int, holds: Callable[[int], bool]) -> int:
    """Returns the largest number for which `holds` was seen to be true, or `least`."""
    return least + bisect_left(range(least + 1, most + 1), True, key=lambda number: not holds(number))
