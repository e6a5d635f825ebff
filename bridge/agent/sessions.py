"""Sessions: the recent turns of a conversation, bounded and durable."""

import json
from collections.abc import MutableMapping
from datetime import datetime
from typing import Any

from bridge.models.messages import DATA_SPAN, ModelMessage
from bridge.util.text import shorten

MAX_SESSIONS = 200
MAX_MESSAGES = 40
MAX_CHARACTERS = 24_000
MAX_TEXT_CHARS = 4000
MAX_KEPT_OUTPUT_CHARS = 1000

Exchange = list[ModelMessage]
"""One turn, from the user's message to the last reply. Only whole ones are dropped, so a call keeps its answer."""


class Sessions:
    def __init__(self, key_values: MutableMapping[str, Any]) -> None:
        self._key_values = key_values

    def messages(self, name: str, max_messages: int = MAX_MESSAGES) -> list[ModelMessage]:
        return [message for exchange in _newest(self._exchanges(name), max_messages) for message in exchange]

    def append(self, name: str, exchange: Exchange, now: datetime, max_messages: int = MAX_MESSAGES) -> None:
        exchanges = _newest([*self._exchanges(name), _compact(exchange, max_messages)], max_messages)
        self._key_values[name] = {"used": now.timestamp(), "exchanges": exchanges}
        if len(self._key_values) > MAX_SESSIONS:
            del self._key_values[min(self._key_values, key=lambda each: self._key_values[each]["used"])]

    def clear(self, name: str) -> None:
        self._key_values.pop(name, None)

    def _exchanges(self, name: str) -> list[Exchange]:
        return list(self._key_values.get(name, {}).get("exchanges", []))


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
