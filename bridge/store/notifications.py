"""Each notification, and how far it got."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from bridge.store.database import Database
from bridge.util.encoding import to_json
from cron.decision import Kind, Priority

MAX_SETTLED = 20_000
_TRIM_EVERY = 200

Progress = Literal["pending", "delivered", "failed"]


@dataclass(frozen=True, kw_only=True)
class Notification:
    number: int = 0
    """Its row, once it is stored; `id` is what the world sees."""
    id: str
    run_id: str | None = None
    job: str | None = None
    check: str | None = None
    key: str | None = None
    keys: Sequence[str] | None = None
    kind: Kind
    title: str
    message: str
    channel: str
    to: str | None
    priority: Priority
    tag: str
    time: str

    @property
    def payload(self) -> dict[str, Any]:
        """Its JSON, as it is stored and published."""
        payload = vars(self).copy()
        del payload["number"]
        return payload

    @classmethod
    def from_row(cls, number: int, payload: str) -> "Notification":
        return cls(number=number, **json.loads(payload))


class NotificationStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, notification: Notification, *, held: bool) -> Notification:
        broker = None if notification.channel == "local" else "pending"
        payload = notification.payload
        number = self._database.execute(
            "INSERT INTO notifications VALUES (NULL, ?, ?, ?, ?, ?, NULL, NULL)",
            *(notification.id, notification.run_id, to_json(payload), held, broker),
        ).lastrowid
        assert number is not None
        if number % _TRIM_EVERY == 0:
            self._database.execute(
                "DELETE FROM notifications WHERE number <= ? AND NOT held "
                "AND broker IS NOT 'pending' AND channel IS NOT 'pending'",
                number - MAX_SETTLED,
            )
        return Notification(number=number, **payload)

    def held(self, tag: str | None = None) -> list[Notification]:
        rows = self._database.query(
            "SELECT number, payload FROM notifications WHERE held "
            "AND (?1 IS NULL OR json_extract(payload, '$.tag') = ?1) ORDER BY number",
            tag,
        )
        return [Notification.from_row(*row) for row in rows]

    def release(self, number: int) -> None:
        self._database.execute("UPDATE notifications SET held = 0 WHERE number = ?", number)

    def withdraw(self, number: int) -> None:
        self._database.execute(
            "UPDATE notifications SET held = 0, broker = NULL, channel = 'merged' WHERE number = ?", number
        )

    def set_broker(self, number: int, progress: Progress, error: str | None = None) -> None:
        self._database.execute(
            "UPDATE notifications SET broker = ?, error = iif(channel IS NULL, ?, error) WHERE number = ?",
            *(progress, error, number),
        )

    def set_channel(self, number: int, progress: Progress, error: str | None = None) -> None:
        """For a channel that confirms. Its word then counts instead of the broker's."""
        self._database.execute(
            "UPDATE notifications SET channel = ?, error = ? WHERE number = ?", progress, error, number
        )

    def deliveries(self, run_id: str) -> list[dict[str, Any]]:
        rows = self._database.query(
            "SELECT payload, iif(held, 'held', coalesce(channel, broker, 'pending')), error FROM notifications "
            "WHERE run_id = ? ORDER BY number LIMIT 100",
            run_id,
        )
        return [
            {key: value for key, value in json.loads(payload).items() if key in ("id", "kind", "channel", "to")}
            | {"status": status, "error": error}
            for payload, status, error in rows
        ]
