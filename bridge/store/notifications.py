"""Each notification, and how far it got."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NotRequired, TypedDict

from bridge.store.database import Database
from bridge.util.encoding import to_json
from cron.decision import Kind, Priority

MAX_SETTLED = 20_000
_TRIM_EVERY = 200

# The notifications of one note are made together, and those of its fallback soon after.
_NEARBY = 1000

Progress = Literal["pending", "delivered", "failed", "merged", "skipped"]
CardState = Literal["open", "answered", "over"]


class ShownButton(TypedDict):
    id: str
    """`ack`, `snooze`, `done`, `accept`, `dismiss`, or the number of one that runs a job."""
    title: str
    run: NotRequired[str]
    suggestion: NotRequired[str]


class CardUpdate(TypedDict):
    of: str
    """The id of the notification that made the card."""
    state: CardState
    text: str
    """Says who answered, or that it is over. Empty when an answer was taken back."""
    was_answered: bool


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
    buttons: Sequence[ShownButton] = ()
    image: str | None = None
    parent: str | None = None
    """The id of the notification that this is a copy or an update of. Only its channel gets such a one."""
    update: CardUpdate | None = None

    @property
    def origin(self) -> str:
        return self.parent or self.id

    @property
    def note(self) -> tuple[str, str, str, str]:
        """Is the same for all that one note has made, whichever channel and recipient they are for."""
        return self.time, self.tag, self.kind, self.message

    @property
    def loudness(self) -> Priority:
        """Is the priority to ring with, since the end of an alarm is no alarm."""
        is_end = self.kind in ("resolved", "recovery")
        return "normal" if is_end and self.priority == "urgent" else self.priority

    @property
    def is_copy(self) -> bool:
        return bool(self.parent) and not self.update

    @property
    def is_about_incident(self) -> bool:
        """Says whether it is of an alert, a reminder or a drill, which waits for an answer and has an end."""
        return bool(self.update) or any(each.keys().isdisjoint(("run", "suggestion")) for each in self.buttons)

    @property
    def payload(self) -> dict[str, Any]:
        """Its JSON, as it is stored and published."""
        payload = vars(self).copy()
        del payload["number"]
        if not self.parent:
            del payload["parent"], payload["update"]
        return payload

    @classmethod
    def from_row(cls, number: int, payload: str) -> "Notification":
        return cls(number=number, **json.loads(payload))


class NotificationStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, notification: Notification, *, held: bool = False) -> Notification:
        broker = None if notification.channel == "local" or notification.parent else "pending"
        run_id = None if notification.parent else notification.run_id
        payload = notification.payload
        number = self._database.execute(
            "INSERT INTO notifications VALUES (NULL, ?, ?, ?, ?, ?, NULL, NULL)",
            *(notification.id, run_id, to_json(payload), held, broker),
        ).lastrowid
        assert number is not None
        if number % _TRIM_EVERY == 0:
            self._database.execute(
                "DELETE FROM notifications WHERE number <= ? AND NOT held "
                "AND broker IS NOT 'pending' AND channel IS NOT 'pending'",
                number - MAX_SETTLED,
            )
        return Notification(number=number, **payload)

    def find(self, notification_id: str, channel: str | None = None) -> Notification | None:
        """Returns it if the history still has it, and if it is of that channel."""
        rows = self._database.query("SELECT number, payload FROM notifications WHERE id = ?", notification_id)
        found = (Notification.from_row(*row) for row in rows)
        return next((each for each in found if channel in (None, each.channel)), None)

    def progress(self, notification_id: str) -> Progress | None:
        """Returns what its channel has said of it."""
        rows = self._database.query("SELECT channel FROM notifications WHERE id = ?", notification_id)
        return rows[0][0] if rows else None

    def targets_of(self, notification: Notification) -> dict[tuple[str, str | None], Progress | None]:
        """Lists each channel and recipient that has been given the same note, and how far it got."""
        rows = self._database.query(
            "SELECT json_extract(payload, '$.channel'), json_extract(payload, '$.to'), channel FROM notifications "
            "WHERE number > ? AND json_extract(payload, '$.time') = ? AND json_extract(payload, '$.tag') = ? "
            "AND json_extract(payload, '$.kind') = ? AND json_extract(payload, '$.message') = ?",
            *(notification.number - _NEARBY, *notification.note),
        )
        return {(channel, to): progress for channel, to, progress in rows}

    def end_of(self, alert: Notification) -> Notification | None:
        """Returns the notification that has since said that the alert is resolved."""
        rows = self._database.query(
            "SELECT number, payload FROM notifications WHERE number > ? AND json_extract(payload, '$.tag') = ? "
            "AND json_extract(payload, '$.kind') = 'resolved' ORDER BY number LIMIT 1",
            *(alert.number, alert.tag),
        )
        return Notification.from_row(*rows[0]) if rows else None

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

    def set_channel(self, notification_id: str, progress: Progress, error: str | None = None) -> None:
        """For a channel that confirms. Its word then counts instead of the broker's."""
        self._database.execute(
            "UPDATE notifications SET channel = ?, error = ? WHERE id = ?", progress, error, notification_id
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
