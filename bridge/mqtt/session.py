"""What our persistent session on the broker holds. MQTT has no way to ask, so it is written down."""

import logging
import zlib
from collections import deque
from collections.abc import Iterable, MutableMapping
from typing import Any

from bridge.store.database import StoreError

log = logging.getLogger(__name__)

# More than a broker sends without an acknowledgement: Mosquitto 20, EMQX 32.
MAX_REMEMBERED_MESSAGES = 100


class SessionRecord:
    """A store that fails does not keep the bridge from subscribing."""

    def __init__(self, store: MutableMapping[str, Any], key: str) -> None:
        self._store = store
        self._key = key
        self._handled_key = f"{key}/handled"
        self._qos_key = f"{key}/has_had_qos_1"
        try:
            stored = store.get(key, {})
            has_had_qos_1 = store.get(self._qos_key, False)
            handled = store.get(self._handled_key, [])
        except StoreError:
            stored = {}
            has_had_qos_1 = False
            handled = []
        self.filters: list[str] | None = stored.get("filters")
        """None if they are not known."""
        self.outdated: bool = stored.get("outdated", False)
        """Whether the session must be discarded before it is used again."""
        self.lost: bool = stored.get("lost", False)
        """Whether the broker has lost a session with filters, and that has not been dealt with."""
        self.has_had_qos_1: bool = has_had_qos_1
        """Whether any sensor has sent a message that a broker queues, in this session or an earlier one."""
        self._handled: deque[int] = deque(handled, MAX_REMEMBERED_MESSAGES)
        self._handled_is_saved = True

    def set_filters(self, filters: Iterable[str]) -> None:
        self._save(sorted(filters), outdated=False, lost=self.lost)

    def mark_outdated(self) -> None:
        self._save(self.filters, outdated=True, lost=self.lost)

    def note_new_session(self) -> None:
        """Its packet ids start again."""
        self._save(self.filters, outdated=self.outdated, lost=self.lost or bool(self.filters))
        if self._handled:
            self._handled.clear()
            self._write(self._handled_key, [])

    def forget_loss(self) -> None:
        self._save(self.filters, outdated=self.outdated, lost=False)

    def note_qos_1(self) -> None:
        if not self.has_had_qos_1:
            self.has_had_qos_1 = True
            self._write(self._qos_key, True)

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

    def _save(self, filters: list[str] | None, *, outdated: bool, lost: bool) -> None:
        if (filters, outdated, lost) == (self.filters, self.outdated, self.lost):
            return
        self.filters = filters
        self.outdated = outdated
        self.lost = lost
        self._write(self._key, {"filters": filters, "outdated": outdated, "lost": lost})

    def _write(self, key: str, value: object) -> None:
        try:
            self._store[key] = value
        except StoreError as error:
            log.warning("The record of the broker's session could not be saved: %s", error)
