"""Sessions: the recent turns of a conversation, bounded and durable."""

import json
from collections.abc import MutableMapping
from datetime import datetime
from typing import Any

from bridge.models.messages import DATA_SPAN, Message
from bridge.text import shorten

MOST_SESSIONS = 200
MOST_MESSAGES = 40
MOST_CHARACTERS = 24_000
LONGEST_TEXT = 4000
LONGEST_TOOL_OUTPUT = 1000

Exchange = list[Message]
"""One turn, from the user's message to the last reply. Only whole ones are dropped, so a call keeps its answer."""


class Sessions:
    def __init__(self, shelf: MutableMapping[str, Any]) -> None:
        self._shelf = shelf

    def messages(self, name: str, most: int = MOST_MESSAGES) -> list[Message]:
        return [message for exchange in _newest(self._exchanges(name), most) for message in exchange]

    def append(self, name: str, exchange: Exchange, now: datetime, most: int = MOST_MESSAGES) -> None:
        exchanges = _newest([*self._exchanges(name), _compact(exchange, most)], most)
        self._shelf[name] = {"used": now.timestamp(), "exchanges": exchanges}
        if len(self._shelf) > MOST_SESSIONS:
            del self._shelf[min(self._shelf, key=lambda each: self._shelf[each]["used"])]

    def clear(self, name: str) -> None:
        self._shelf.pop(name, None)

    def _exchanges(self, name: str) -> list[Exchange]:
        return list(self._shelf.get(name, {}).get("exchanges", []))


def _compact(exchange: Exchange, most: int) -> Exchange:
    """A turn that would crowd out all others keeps only its question and its answer."""
    shortened = [_shortened(message) for message in exchange]
    if len(shortened) <= most // 2 and _size(shortened) <= MOST_CHARACTERS // 2:
        return shortened
    return [{"role": message["role"], "content": message["content"]} for message in (shortened[0], shortened[-1])]


def _shortened(message: Message) -> Message:
    kept = {key: value for key, value in message.items() if key != DATA_SPAN}
    if isinstance(content := kept.get("content"), str):
        kept["content"] = shorten(content, LONGEST_TOOL_OUTPUT if kept["role"] == "tool" else LONGEST_TEXT)
    return kept


def _newest(exchanges: list[Exchange], most: int) -> list[Exchange]:
    while exchanges and (sum(map(len, exchanges)) > most or sum(map(_size, exchanges)) > MOST_CHARACTERS):
        exchanges = exchanges[1:]
    return exchanges


def _size(exchange: Exchange) -> int:
    return len(json.dumps(exchange, ensure_ascii=False))
