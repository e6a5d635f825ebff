"""The notifications that wait for their channel to confirm, on disk."""

from dataclasses import dataclass
from datetime import UTC, datetime

from bridge.store.database import Database
from bridge.store.notifications import Notification, NotificationStore, Progress


@dataclass(frozen=True, slots=True)
class Delivery:
    notification: Notification
    queued: datetime
    next_try: datetime
    failures: int
    refusals: int
    sent: int
    error: str | None


class Queues:
    def __init__(self, database: Database, notifications: NotificationStore) -> None:
        self._database = database
        self._notifications = notifications

    def add(self, notification: Notification, now: datetime, first_try: datetime) -> None:
        self._database.execute(
            "INSERT INTO deliveries (number, channel, recipient, queued, next_try) VALUES (?, ?, ?, ?, ?)",
            *(notification.number, notification.channel, notification.to),
            *(now.timestamp(), first_try.timestamp()),
        )
        self._notifications.set_channel(notification.number, "pending")

    def finish(self, notification: Notification, progress: Progress, error: str | None = None) -> None:
        self._database.execute("DELETE FROM deliveries WHERE number = ?", notification.number)
        self._notifications.set_channel(notification.number, progress, error)

    def note_error(self, notification: Notification, error: str) -> None:
        self._notifications.set_channel(notification.number, "pending", error)

    def lengths(self) -> dict[str, int]:
        return dict(self._database.query("SELECT channel, count(*) FROM deliveries GROUP BY channel"))

    def length(self, channel: str) -> int:
        return int(self._database.query("SELECT count(*) FROM deliveries WHERE channel = ?", channel)[0][0])

    def get(self, number: int) -> Delivery | None:
        return self._find("?", number)

    def oldest(self, channel: str) -> Delivery | None:
        return self._find("SELECT min(number) FROM deliveries WHERE channel = ?", channel)

    def next(self, channel: str, *, in_order: bool) -> Delivery | None:
        """`in_order` holds a notification back behind earlier ones to the same recipient, and behind no others."""
        among = "number IN (SELECT min(number) FROM deliveries WHERE channel = ? GROUP BY recipient)"
        where = among if in_order else "channel = ?"
        return self._find(f"SELECT number FROM deliveries WHERE {where} ORDER BY next_try, number LIMIT 1", channel)

    def postpone(self, delivery: Delivery, until: datetime, *, refused: bool = False) -> None:
        self._database.execute(
            "UPDATE deliveries SET next_try = ?, failures = failures + 1, refusals = refusals + ? WHERE number = ?",
            *(until.timestamp(), refused, delivery.notification.number),
        )

    def note_progress(self, delivery: Delivery, sent: int) -> None:
        self._database.execute(
            "UPDATE deliveries SET sent = ?, failures = 0, refusals = 0 WHERE number = ?",
            sent,
            delivery.notification.number,
        )

    def reschedule(self, channel: str, moment: datetime) -> None:
        self._database.execute("UPDATE deliveries SET next_try = ? WHERE channel = ?", moment.timestamp(), channel)

    def notification(self, channel: str, notification_id: str) -> tuple[Notification, str | None] | None:
        """With what its channel has said of it, if the history still has it."""
        rows = self._database.query("SELECT number, payload, channel FROM notifications WHERE id = ?", notification_id)
        found = [(Notification.from_row(number, payload), progress) for number, payload, progress in rows]
        return next((each for each in found if each[0].channel == channel), None)

    def _find(self, number_query: str, parameter: object) -> Delivery | None:
        for number, payload, queued, next_try, *rest in self._database.query(
            "SELECT number, payload, queued, next_try, failures, refusals, sent, error "
            f"FROM deliveries JOIN notifications USING (number) WHERE number = ({number_query})",
            parameter,
        ):
            moments = datetime.fromtimestamp(queued, UTC), datetime.fromtimestamp(next_try, UTC)
            return Delivery(Notification.from_row(number, payload), *moments, *rest)
        return None
