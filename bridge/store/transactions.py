"""Requests with a `transaction`, so that one that is sent again changes nothing twice."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from bridge.store.database import Database
from bridge.util.encoding import to_json

REMEMBERED_FOR = timedelta(minutes=10)


@dataclass(frozen=True, slots=True)
class EarlierAttempt:
    received: datetime
    response: dict[str, Any] | None
    """None if the bridge stopped before it could answer."""


class Transactions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, key: str, now: datetime) -> EarlierAttempt | None:
        """Notes the request before it changes anything, and tells whether it was seen before."""
        with self._database.transaction():
            self._database.execute(
                "DELETE FROM transactions WHERE received < ? OR received > ?",
                *((now - REMEMBERED_FOR).timestamp(), (now + REMEMBERED_FOR).timestamp()),
            )
            for received, response in self._database.query(
                "SELECT received, response FROM transactions WHERE key = ?", key
            ):
                return EarlierAttempt(datetime.fromtimestamp(received, UTC), response and json.loads(response))
            self._database.execute("INSERT INTO transactions VALUES (?, ?, NULL)", key, now.timestamp())
        return None

    def finish(self, key: str, response: dict[str, Any]) -> None:
        self._database.execute("UPDATE transactions SET response = ? WHERE key = ?", to_json(response), key)

    def forget(self, key: str) -> None:
        self._database.execute("DELETE FROM transactions WHERE key = ?", key)
