"""Remembers which messages in a chat show which incident, since Telegram does not let a bot look that up."""

from collections.abc import MutableMapping
from typing import Any, TypedDict

from bridge.store.notifications import Notification
from bridge.util.encoding import to_json

MAX_CARDS = 200
# Telegram takes about one edit a second in a chat.
MAX_MESSAGES = 3


class Card(TypedDict):
    notification: str
    """The id that its buttons carry now."""
    keys: list[str]
    chat: int
    messages: list[tuple[int, str]]
    """The id and the text of the alert and its reminders, the newest last."""


class SentCards:
    def __init__(self, memory: MutableMapping[str, Any]) -> None:
        self._memory = memory

    def add(self, notification: Notification, chat: int, message_id: int, text: str) -> None:
        keys, earlier = list(notification.keys or ()), self.get(notification)
        messages = earlier["messages"] if earlier and (earlier["keys"], earlier["chat"]) == (keys, chat) else []
        messages = [*messages, (message_id, text)][-MAX_MESSAGES:]
        self.save(notification, Card(notification=notification.id, keys=keys, chat=chat, messages=messages))
        if not earlier and len(names := self._names()) > MAX_CARDS:
            del self._memory[min(names, key=lambda name: self._memory[name]["messages"][-1][0])]

    def get(self, notification: Notification) -> Card | None:
        return self._memory.get(_name(notification))

    def save(self, notification: Notification, card: Card) -> None:
        self._memory[_name(notification)] = card

    def forget(self, notification: Notification) -> None:
        self._memory.pop(_name(notification), None)

    def in_chat(self, chat: int) -> list[Card]:
        return [card for name in self._names() if (card := self._memory[name])["chat"] == chat]

    def _names(self) -> list[str]:
        return [name for name in self._memory if name.startswith("card ")]


def _name(notification: Notification) -> str:
    return f"card {to_json([notification.to, notification.tag])}"
