"""The notifications that wait for their channel to confirm, on disk."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from bridge.store.database import Database
from bridge.store.notifications import Notification, NotificationStore, Progress
from bridge.util.signals import Signal


@dataclass(frozen=True, slots=True)
class Delivery:
    notification: Notification
    queued: datetime
    failures: int = 0
    refusals: int = 0
    sent: int = 0
    error: str | None = None


class Queues:
    def __init__(self, database: Database, notifications: NotificationStore) -> None:
        self._database = database
        self._notifications = notifications
        self.finished: Signal[[Notification]] = Signal()
        """After the commit that took it out of its queue."""

    def add(self, notification: Notification, now: datetime) -> None:
        # The format requires a `next_try`, but a Schedule times the tries.
        self._database.execute(
            "INSERT INTO deliveries (number, channel, recipient, queued, next_try) VALUES (?, ?, ?, ?, 0)",
            *(notification.number, notification.channel, notification.to, now.timestamp()),
        )
        self._notifications.set_channel(notification.id, "pending")

    def finish(self, notification: Notification, progress: Progress, error: str | None = None) -> None:
        self._database.execute("DELETE FROM deliveries WHERE number = ?", notification.number)
        self._notifications.set_channel(notification.id, progress, error)
        self._database.after_commit(partial(self.finished.emit, notification))

    def __iter__(self) -> Iterator[Delivery]:
        return self._select("1 ORDER BY number")

    def length(self, channel: str) -> int:
        return int(self._database.query("SELECT count(*) FROM deliveries WHERE channel = ?", channel)[0][0])

    def get(self, number: int) -> Delivery | None:
        return next(self._select("number = ?", number), None)

    def oldest(self, channel: str) -> Delivery | None:
        return next(self._select("number = (SELECT min(number) FROM deliveries WHERE channel = ?)", channel), None)

    def count_failure(self, notification: Notification, error: str | None, *, refused: bool) -> None:
        self._database.execute(
            "UPDATE deliveries SET failures = failures + 1, refusals = refusals + ? WHERE number = ?",
            *(refused, notification.number),
        )
        self._notifications.set_channel(notification.id, "pending", error)

    def note_progress(self, delivery: Delivery, sent: int) -> None:
        self._database.execute(
            "UPDATE deliveries SET sent = ?, failures = 0, refusals = 0 WHERE number = ?",
            sent,
            delivery.notification.number,
        )

    def waits_for(self, channel: str, to: str | None) -> bool:
        return bool(self._database.query("SELECT 1 FROM deliveries WHERE channel = ? AND recipient IS ?", channel, to))

    def with_tag(self, channel: str, tag: str) -> list[Delivery]:
        return list(self._select("deliveries.channel = ? AND json_extract(payload, '$.tag') = ?", channel, tag))

    def copies(self, notification: Notification) -> list[Delivery]:
        """Lists the copies of the same notification that still wait."""
        waiting = self.with_tag(notification.channel, notification.tag)
        return [
            each for each in waiting if each.notification.is_copy and each.notification.parent == notification.parent
        ]

    def _select(self, condition: str, *parameters: object) -> Iterator[Delivery]:
        for number, payload, queued, *rest in self._database.query(
            "SELECT number, payload, queued, failures, refusals, sent, error "
            f"FROM deliveries JOIN notifications USING (number) WHERE {condition}",
            *parameters,
        ):
            yield Delivery(Notification.from_row(number, payload), datetime.fromtimestamp(queued, UTC), *rest)
