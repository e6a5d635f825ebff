"""What our persistent session on the broker holds. MQTT has no way to ask, so it is written down."""

import logging
import zlib
from collections import deque
from collections.abc import Iterable, MutableMapping
from contextlib import suppress
from typing import Any, Literal, get_args

from bridge.mqtt.message import Message
from bridge.store.database import StoreError

log = logging.getLogger(__name__)

# More than a broker sends without an acknowledgement: Mosquitto 20, EMQX 32.
MAX_REMEMBERED_MESSAGES = 100

Overflow = Literal["full", "maybe_full"]
"""The queue was full, or so long that it may have been."""
QueueLoss = Literal["lost", "maybe_lost", Overflow]


class SessionRecord:
    """A store that fails does not keep the bridge from subscribing."""

    def __init__(self, store: MutableMapping[str, Any], key: str, echo_topic: str) -> None:
        self._store = store
        self._echo_topic = echo_topic
        self._key = key
        self._handled_key = f"{key}/handled"
        stored, handled = {}, []
        with suppress(StoreError):
            stored, handled = store.get(key, {}), store.get(self._handled_key, [])
        self.filters: list[str] | None = stored.get("filters")
        """None if they are not known."""
        self.outdated: bool = stored.get("outdated", False)
        """Whether the session must be discarded before it is used again."""
        self.loss: QueueLoss | None = next(filter(stored.get, get_args(QueueLoss)), None)
        """Why the broker has not kept all messages for the watched topics, until that has been dealt with."""
        self.is_in_backlog: bool = stored.get("in_backlog", False)
        """Many messages have come at once, and it is not yet known whether the broker has dropped others."""
        self._unanswered_connects: int = stored.get("unanswered_connects", 0)
        """Any of them may have made a new session, which the next connect would take for the old one."""
        self._saved = self._record()
        self._handled: deque[int] = deque(handled, MAX_REMEMBERED_MESSAGES)
        self._handled_is_saved = True

    @property
    def has_watched_topics(self) -> bool:
        return any(name != self._echo_topic for name in self.filters or ())

    def set_filters(self, filters: Iterable[str]) -> None:
        self.filters = sorted(filters)
        self.outdated = False
        self._save()

    def mark_outdated(self) -> None:
        self.outdated = True
        self._save()

    def note_connect(self) -> None:
        self._unanswered_connects += 1
        self._save()

    def note_refusal(self) -> None:
        """Notes that the last connect has not reached a broker, or was refused."""
        self._unanswered_connects -= 1
        self._save()

    def note_answer(self, *, resumed: bool) -> None:
        """Notes the broker's answer to a connect. The packet ids of a new session start again."""
        if self.has_watched_topics and not resumed:
            self.loss = "lost"
        elif self.has_watched_topics and self._unanswered_connects > 1:
            self.loss = self.loss or "maybe_lost"
        self._unanswered_connects = 0
        self.is_in_backlog &= resumed
        self._save()
        if self._handled and not resumed:
            self._handled.clear()
            self._write(self._handled_key, [])

    def set_in_backlog(self, is_in_backlog: bool) -> None:
        if is_in_backlog != self.is_in_backlog:
            self.is_in_backlog = is_in_backlog
            self._save()

    def note_overflow(self, overflow: Overflow) -> None:
        self.loss = self.loss or overflow
        self._save()

    def forget_loss(self) -> None:
        self.loss = None
        self._save()

    def is_repeat(self, message: Message) -> bool:
        """Recognises a message that came again for want of an acknowledgement, and would tell a brief alert twice."""
        fingerprint = message.packet_id << 32 | zlib.crc32(message.payload, zlib.crc32(message.topic.encode()))
        if message.sent_before and fingerprint in self._handled:
            return True
        self._handled.append(fingerprint)
        self._handled_is_saved = False
        return False

    def save_handled(self) -> None:
        if not self._handled_is_saved:
            self._handled_is_saved = True
            self._write(self._handled_key, list(self._handled))

    def _record(self) -> dict[str, object]:
        losses = {each: self.loss == each for each in get_args(QueueLoss)}
        flags = {"outdated": self.outdated, "in_backlog": self.is_in_backlog, **losses}
        return {"filters": self.filters, "unanswered_connects": self._unanswered_connects, **flags}

    def _save(self) -> None:
        if (record := self._record()) != self._saved:
            self._saved = record
            self._write(self._key, record)

    def _write(self, key: str, value: object) -> None:
        try:
            self._store[key] = value
        except StoreError as error:
            log.warning("The record of the broker's session could not be saved: %s", error)
