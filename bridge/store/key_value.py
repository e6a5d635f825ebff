"""Small durable state, as JSON under a key."""

import json
from collections.abc import Iterator, MutableMapping
from typing import Any

from bridge.store.database import Database
from bridge.util.encoding import to_json


class KeyValueStore(MutableMapping[str, Any]):
    """Each access goes to the database, and joins the transaction that is open."""

    def __init__(self, database: Database, kind: str) -> None:
        self._database = database
        self._kind = kind

    def __getitem__(self, key: str) -> Any:
        for (value,) in self._database.query("SELECT value FROM shelves WHERE kind = ? AND key = ?", self._kind, key):
            return json.loads(value)
        raise KeyError(key)

    def __setitem__(self, key: str, value: Any) -> None:
        self._database.execute("REPLACE INTO shelves VALUES (?, ?, ?)", self._kind, key, to_json(value))

    def __delitem__(self, key: str) -> None:
        if not self._database.execute("DELETE FROM shelves WHERE kind = ? AND key = ?", self._kind, key).rowcount:
            raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        return (key for (key,) in self._database.query("SELECT key FROM shelves WHERE kind = ?", self._kind))

    def __len__(self) -> int:
        return int(self._database.query("SELECT count(*) FROM shelves WHERE kind = ?", self._kind)[0][0])

    def everything(self) -> dict[str, Any]:
        rows = self._database.query("SELECT key, value FROM shelves WHERE kind = ?", self._kind)
        return {key: json.loads(value) for key, value in rows}
