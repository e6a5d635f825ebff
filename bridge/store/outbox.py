"""Results, decisions and notifications wait here until the broker has acknowledged them."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from bridge.store.database import Database
from bridge.store.notifications import NotificationStore
from bridge.util.signals import Signal

# The ranks, in the order in which they go out.
URGENT, NOTIFICATIONS, BOOKKEEPING = -1, 0, 1
# Of each rank. A job that runs every minute fills it after a year without a broker.
MAX_WAITING = 1_000_000
_DROPPED_AT_ONCE = 1000


class OutboxMessage(NamedTuple):
    rank: int
    number: int
    topic: str
    payload: str
    notification: int | None


class Outbox:
    def __init__(self, database: Database, notifications: NotificationStore) -> None:
        self._database = database
        self._notifications = notifications
        self._waiting: Counter[int] = Counter()
        self._last_number = 0
        self.newest_notification = 0
        """The number of the last notification that was posted since the start."""
        self.posted: Signal[[str, str]] = Signal()
        """The topic and the payload, once they are on disk."""
        self.told: Signal[[str, str]] = Signal()
        """The same, for results, decisions and notifications alone."""
        self.overflowed: Signal[[]] = Signal()

    def load(self) -> None:
        for rank, count, last in self._database.query("SELECT rank, count(*), max(number) FROM outbox GROUP BY rank"):
            self._waiting[rank] = count
            self._last_number = max(self._last_number, last)

    def __len__(self) -> int:
        return self._waiting.total()

    @property
    def has_room(self) -> bool:
        """Tells whether it is at most half full, so that the answer does not change with each message."""
        return all(count <= MAX_WAITING // 2 for count in self._waiting.values())

    def post(self, topic: str, payload: str, *, notification: int | None = None) -> None:
        self._last_number += 1
        rank = self._rank_of_notification(payload) if notification else BOOKKEEPING
        message = OutboxMessage(rank, self._last_number, topic, payload, notification)
        self._database.execute("INSERT INTO outbox VALUES (?, ?, ?, ?, ?)", *message)
        self._database.after_commit(lambda: self._announce(topic, payload))
        self._waiting[rank] += 1
        if notification:
            self.newest_notification = message.number
        if self._waiting[rank] > MAX_WAITING:
            self._drop_oldest(rank)

    def after(self, rank: int, number: int, limit: int) -> list[OutboxMessage]:
        if not self._waiting[rank]:
            return []
        rows = self._database.query(
            "SELECT * FROM outbox WHERE rank = ? AND number > ? ORDER BY number LIMIT ?",
            *(rank, number, limit),
        )
        return [OutboxMessage(*row) for row in rows]

    def acknowledge(self, messages: Iterable[OutboxMessage]) -> None:
        with self._database.transaction():
            for message in messages:
                self._remove(message)
                if message.notification:
                    self._notifications.set_broker(message.notification, "delivered")

    def note_refusal(self, message: OutboxMessage, reason: str) -> None:
        if message.notification:
            self._notifications.set_broker(message.notification, "pending", reason)

    def fail(self, message: OutboxMessage, reason: str) -> None:
        with self._database.transaction():
            self._remove(message)
            if message.notification:
                self._notifications.set_broker(message.notification, "failed", reason)

    def _rank_of_notification(self, payload: str) -> int:
        """Ranks an urgent one first, unless it would overtake one with its tag, which would then replace it."""
        fields = json.loads(payload) if '"urgent"' in payload else {}
        if fields.get("priority") != "urgent":
            return NOTIFICATIONS
        same_tag = "SELECT 1 FROM outbox WHERE rank = ? AND json_extract(payload, '$.tag') = ? LIMIT 1"
        return NOTIFICATIONS if self._database.query(same_tag, NOTIFICATIONS, fields.get("tag")) else URGENT

    def _announce(self, topic: str, payload: str) -> None:
        self.posted.emit(topic, payload)
        if topic.startswith(("notify/", "job/")):
            self.told.emit(topic, payload)

    def _remove(self, message: OutboxMessage) -> None:
        removed = self._database.execute("DELETE FROM outbox WHERE rank = ? AND number = ?", *message[:2])
        self._waiting[message.rank] -= removed.rowcount

    def _drop_oldest(self, rank: int) -> None:
        for message in self.after(rank, 0, _DROPPED_AT_ONCE):
            self.fail(message, "the outbox was full")
        self._database.after_commit(self.overflowed.emit)
