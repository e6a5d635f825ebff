"""What has happened to the alerts of each check."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from bridge.store.database import Database
from heartbeat.events import AlertEvent, AlertEventKind

KEPT_FOR = timedelta(days=366)
MAX_EVENTS_OF_CHECK = 5000
MAX_MESSAGE_CHARACTERS = 500
# What a clock that is years ahead can cost with each event.
_MAX_EXPIRED_AT_ONCE = 2


@dataclass(frozen=True, slots=True)
class PastEvent:
    time: datetime
    check: str
    key: str
    event: str
    message: str
    by: str | None


class AlertHistory:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, check_id: str, time: datetime, event: AlertEvent) -> None:
        database = self._database
        [(first,)] = database.query("SELECT coalesce(min(number), 1) FROM alert_events WHERE check_id = ?", check_id)
        [(number,)] = database.query(
            "SELECT coalesce(max(number), 0) + 1 FROM alert_events WHERE check_id = ?", check_id
        )
        row = (time.timestamp(), event.key, event.kind, event.message[:MAX_MESSAGE_CHARACTERS], event.by)
        database.execute("INSERT INTO alert_events VALUES (?, ?, ?, ?, ?, ?, ?)", check_id, number, *row)
        database.execute(
            "DELETE FROM alert_events WHERE check_id = ? AND number < ? AND (number <= ? OR time < ?)",
            check_id,
            first + _MAX_EXPIRED_AT_ONCE,
            number - MAX_EVENTS_OF_CHECK,
            (time - KEPT_FOR).timestamp(),
        )

    def expire_removed(self, in_service: Collection[str], now: datetime) -> None:
        """Deletes the old events of checks that are gone, since no new event pushes them out."""
        for (check_id,) in self._database.query("SELECT DISTINCT check_id FROM alert_events"):
            if check_id not in in_service and not self.events(check_id, now - KEPT_FOR, None, 1):
                self._database.execute("DELETE FROM alert_events WHERE check_id = ?", check_id)

    def has(self, check_id: str) -> bool:
        return bool(self._database.query("SELECT 1 FROM alert_events WHERE check_id = ? LIMIT 1", check_id))

    def latest(self, check_id: str, key: str, event: AlertEventKind) -> PastEvent | None:
        where = "check_id = ? AND key = ? AND event = ? ORDER BY number DESC LIMIT 1"
        return next(iter(self._select(where, check_id, key, event)), None)

    def events(
        self, check_id: str | None, since: datetime | None, until: datetime | None, limit: int
    ) -> list[PastEvent]:
        """Lists the events of one check, or of all, with the newest first."""
        of_check = "check_id = ?1" if check_id else "?1 IS NULL"
        in_time = "(?2 IS NULL OR time >= ?2) AND (?3 IS NULL OR time <= ?3)"
        where = f"{of_check} AND {in_time} ORDER BY time DESC, number DESC LIMIT ?4"
        return self._select(where, check_id, since and since.timestamp(), until and until.timestamp(), limit)

    def _select(self, where: str, *parameters: object) -> list[PastEvent]:
        query = f"SELECT time, check_id, key, event, message, caused_by FROM alert_events WHERE {where}"
        rows = self._database.query(query, *parameters)
        return [PastEvent(datetime.fromtimestamp(time, UTC), *rest) for time, *rest in rows]
