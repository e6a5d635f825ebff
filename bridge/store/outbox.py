"""Results, decisions and notifications wait here until the broker has acknowledged them."""

from collections.abc import Iterable
from typing import NamedTuple

from bridge.store.database import Database
from bridge.store.notifications import NotificationStore
from bridge.util.signals import Signal

NOTIFICATIONS, BOOKKEEPING = 0, 1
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
        self._waiting = [0, 0]
        self._last_number = 0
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
        return sum(self._waiting)

    def post(self, topic: str, payload: str, *, notification: int | None = None) -> None:
        self._last_number += 1
        rank = NOTIFICATIONS if notification else BOOKKEEPING
        message = OutboxMessage(rank, self._last_number, topic, payload, notification)
        self._database.execute("INSERT INTO outbox VALUES (?, ?, ?, ?, ?)", *message)
        self._database.after_commit(lambda: self._announce(topic, payload))
        self._waiting[rank] += 1
        if self._waiting[rank] > MAX_WAITING:
            self._drop_oldest(rank)

    def after(self, rank: int, number: int, limit: int) -> list[OutboxMessage]:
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

    def _announce(self, topic: str, payload: str) -> None:
        self.posted.emit(topic, payload)
        if topic.startswith(("notify/", "job/")):
            self.told.emit(topic, payload)

    def _remove(self, message: OutboxMessage) -> None:
        removed = self._database.execute("DELETE FROM outbox WHERE rank = ? AND number = ?", *message[:2])
        self._waiting[message.rank] -= removed.rowcount

    def _drop_oldest(self, rank: int) -> None:
        for message in self.after(rank, 0, _DROPPED_AT_ONCE):
            self._remove(message)
            if message.notification:
                self._notifications.set_broker(message.notification, "failed", "the outbox was full")
        self._database.after_commit(self.overflowed.emit)
