"""What our persistent session on the broker holds. MQTT has no way to ask, so it is written down."""

import logging
import zlib
from collections import deque
from collections.abc import Iterable, MutableMapping
from typing import Any, Literal

from bridge.store.database import StoreError

log = logging.getLogger(__name__)

# More than a broker sends without an acknowledgement: Mosquitto 20, EMQX 32.
MAX_REMEMBERED_MESSAGES = 100

QueueLoss = Literal["lost", "full"]


class SessionRecord:
    """A store that fails does not keep the bridge from subscribing."""

    def __init__(self, store: MutableMapping[str, Any], key: str, echo_topic: str) -> None:
        self._store = store
        self._echo_topic = echo_topic
        self._key = key
        self._handled_key = f"{key}/handled"
        try:
            stored = store.get(key, {})
            handled = store.get(self._handled_key, [])
        except StoreError:
            stored = {}
            handled = []
        self.filters: list[str] | None = stored.get("filters")
        """None if they are not known."""
        self.outdated: bool = stored.get("outdated", False)
        """Whether the session must be discarded before it is used again."""
        self.loss: QueueLoss | None = "lost" if stored.get("lost") else "full" if stored.get("full") else None
        """Why the broker has not kept all messages for the watched topics, until that has been dealt with."""
        self._handled: deque[int] = deque(handled, MAX_REMEMBERED_MESSAGES)
        self._handled_is_saved = True

    @property
    def has_watched_topics(self) -> bool:
        return any(name != self._echo_topic for name in self.filters or ())

    def set_filters(self, filters: Iterable[str]) -> None:
        self._save(sorted(filters), outdated=False, loss=self.loss)

    def mark_outdated(self) -> None:
        self._save(self.filters, outdated=True, loss=self.loss)

    def note_new_session(self) -> None:
        """Its packet ids start again."""
        self._save(self.filters, outdated=self.outdated, loss="lost" if self.has_watched_topics else self.loss)
        if self._handled:
            self._handled.clear()
            self._write(self._handled_key, [])

    def note_overflow(self) -> None:
        self._save(self.filters, outdated=self.outdated, loss=self.loss or "full")

    def forget_loss(self) -> None:
        self._save(self.filters, outdated=self.outdated, loss=None)

    def is_new(self, packet_id: int, topic: str, payload: bytes, *, sent_before: bool) -> bool:
        """A broker that had no acknowledgement sends a message again, and a brief alert would then be told twice."""
        fingerprint = packet_id << 32 | zlib.crc32(payload, zlib.crc32(topic.encode()))
        if sent_before and fingerprint in self._handled:
            return False
        self._handled.append(fingerprint)
        self._handled_is_saved = False
        return True

    def save_handled(self) -> None:
        if not self._handled_is_saved:
            self._handled_is_saved = True
            self._write(self._handled_key, list(self._handled))

    def _save(self, filters: list[str] | None, *, outdated: bool, loss: QueueLoss | None) -> None:
        if (filters, outdated, loss) == (self.filters, self.outdated, self.loss):
            return
        self.filters = filters
        self.outdated = outdated
        self.loss = loss
        self._write(
            self._key, {"filters": filters, "outdated": outdated, "lost": loss == "lost", "full": loss == "full"}
        )

    def _write(self, key: str, value: object) -> None:
        try:
            self._store[key] = value
        except StoreError as error:
            log.warning("The record of the broker's session could not be saved: %s", error)
