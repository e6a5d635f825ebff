"""The state of each check, with a row for each alert. Only the rows that differ are written."""

import json
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.util.encoding import to_json
from heartbeat.mute import Mute
from heartbeat.state import Alert, CheckState, Condition, HeldNote, Notice, ScriptOutput, Unknown


class _Column(NamedTuple):
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def _write_notices(notices: tuple[Notice, ...]) -> str:
    times = ((each, each.told.isoformat(), each.last_said.isoformat()) for each in notices)
    return to_json([{"key": n.key, "message": n.message, "told": told, "last_said": said} for n, told, said in times])


def _read_notices(text: str) -> tuple[Notice, ...]:
    time = datetime.fromisoformat
    return tuple(Notice(n["key"], n["message"], time(n["told"]), time(n["last_said"])) for n in json.loads(text))


def _read_script(text: str) -> ScriptOutput:
    row = json.loads(text)
    return ScriptOutput(datetime.fromisoformat(row["heard"]), row["text"], row["error"])


_TEXT = _Column(str, str)
_NUMBER = _Column(int, int)
_FLAG = _Column(int, bool)
_TIME = _Column(datetime.isoformat, datetime.fromisoformat)
_JSON = _Column(to_json, json.loads)
_TEXTS = _Column(to_json, lambda text: tuple(json.loads(text)))
_TIMES = _Column(
    lambda times: to_json([time.isoformat() for time in times]),
    lambda text: tuple(map(datetime.fromisoformat, json.loads(text))),
)
_SCRIPT = _Column(lambda s: to_json({"heard": s.heard.isoformat(), "text": s.text, "error": s.error}), _read_script)

_CHECK_COLUMNS = {
    "since": _TIME,
    "status": _TEXT,
    "message": _TEXT,
    "checked": _FLAG,
    "flagged": _FLAG,
    "paused": _FLAG,
    "paused_until": _TIME,
    "pause_told": _TIME,
    "digest": _TEXT,
    "notices": _Column(_write_notices, _read_notices),
    "script": _SCRIPT,
    "last_due": _TIME,
    "judged": _TIME,
    "judged_values": _JSON,
    "inconclusive_values": _JSON,
    "model_calls": _TIMES,
    "muted": _FLAG,
    "held_by": _TEXT,
    "grouped_until": _TIME,
    "ended": _FLAG,
    "recent_notices": _TIMES,
}


class _KeyedTable(NamedTuple):
    """One of a state's mappings, of the same name. Without a `kind`, its values are those of the only column."""

    name: str
    kind: type | None
    columns: dict[str, _Column]
    order: str = "key"
    key_column: str = "key"


_KEYED_TABLES = (
    _KeyedTable(
        "alerts",
        Alert,
        {
            "message": _TEXT,
            "since": _TIME,
            "told": _TIME,
            "acknowledged": _FLAG,
            "reminders": _NUMBER,
            "escalated_to": _TEXTS,
            "jobs_run": _TEXTS,
            "in_doubt": _FLAG,
            "returned": _TIME,
            "reminder_owed": _FLAG,
        },
        "since, key",
    ),
    _KeyedTable(
        "unknowns",
        Unknown,
        {
            "cause": _TEXT,
            "since": _TIME,
            "beats": _NUMBER,
            "told": _FLAG,
            "blind": _FLAG,
            "expected_until": _TIME,
            "sender": _TEXT,
        },
    ),
    _KeyedTable(
        "conditions",
        Condition,
        {
            "active": _FLAG,
            "armed": _FLAG,
            "awaiting_verdict": _FLAG,
            "pending_since": _TIME,
            "judged": _TIME,
            "judged_values": _JSON,
        },
    ),
    _KeyedTable("snoozes", None, {"until": _TIME}),
    _KeyedTable(
        "held",
        HeldNote,
        {"kind": _TEXT, "key": _TEXT, "message": _TEXT, "deliver": _TEXTS, "time": _TIME, "count": _NUMBER},
        "time, rowid",
        "name",
    ),
    _KeyedTable("told_keys", None, {"told": _TIME}, "told"),
)


class CheckStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._mutes = KeyValueStore(database, "mute")
        self.mute: Mute | None = None
        self.states: dict[str, CheckState] = {}
        """As they are stored, also those of checks that are not in service."""

    def load(self) -> None:
        if stored := self._mutes.get("checks"):
            self.mute = Mute(stored["until"] and datetime.fromisoformat(stored["until"]), stored["urgent_too"])
        keyed: dict[str, dict[str, dict[str, Any]]] = {}
        for table in _KEYED_TABLES:
            columns = ", ".join(["check_id", table.key_column, *table.columns])
            query = f"SELECT {columns} FROM {table.name} ORDER BY {table.order}"
            for check_id, key, *row in self._database.query(query):
                fields = _read(table.columns, row)
                value = table.kind(**fields) if table.kind else fields.popitem()[1]
                keyed.setdefault(check_id, {}).setdefault(table.name, {})[key] = value
        self.states = {
            check_id: CheckState(**_read(_CHECK_COLUMNS, row), **keyed.get(check_id, {}))  # type: ignore[arg-type]  # by name
            for check_id, *row in self._database.query(f"SELECT check_id, {', '.join(_CHECK_COLUMNS)} FROM checks")
        }

    def save(self, check_id: str, state: CheckState) -> set[str]:
        """Returns the keys whose rows changed."""
        old, changed = self.states.get(check_id), set()
        with self._database.transaction():
            if old is None or any(getattr(old, name) != getattr(state, name) for name in _CHECK_COLUMNS):
                self._replace("checks", {"check_id": check_id}, _CHECK_COLUMNS, _values(state, _CHECK_COLUMNS))
            for table in _KEYED_TABLES:
                before, after = getattr(old, table.name, {}), getattr(state, table.name)
                if before is not after:
                    changed |= self._save_keyed(table, check_id, before, after)
        self.states[check_id] = state
        return changed

    def save_mute(self, mute: Mute | None) -> None:
        if mute:
            self._mutes["checks"] = {"until": mute.until and mute.until.isoformat(), "urgent_too": mute.urgent_too}
        else:
            self._mutes.pop("checks", None)
        self.mute = mute

    def delete(self, check_id: str) -> None:
        with self._database.transaction():
            for name in ("checks", *(table.name for table in _KEYED_TABLES)):
                self._database.execute(f"DELETE FROM {name} WHERE check_id = ?", check_id)
        del self.states[check_id]

    def _save_keyed(
        self, table: _KeyedTable, check_id: str, before: Mapping[str, Any], after: Mapping[str, Any]
    ) -> set[str]:
        gone = before.keys() - after.keys()
        changed = {key for key, value in after.items() if before.get(key) is not value}
        for key in gone:
            self._database.execute(
                f"DELETE FROM {table.name} WHERE check_id = ? AND {table.key_column} = ?", check_id, key
            )
        for key in changed:
            values = _values(after[key], table.columns) if table.kind else [after[key]]
            self._replace(table.name, {"check_id": check_id, table.key_column: key}, table.columns, values)
        return gone | changed

    def _replace(self, table: str, identity: dict[str, str], columns: dict[str, _Column], values: list[Any]) -> None:
        names = [*identity, *columns]
        row = [
            None if value is None else column.write(value)
            for column, value in zip(columns.values(), values, strict=True)
        ]
        statement = f"REPLACE INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
        self._database.execute(statement, *identity.values(), *row)


def _values(item: object, columns: dict[str, _Column]) -> list[Any]:
    return [getattr(item, name) for name in columns]


def _read(columns: dict[str, _Column], row: list[Any]) -> dict[str, Any]:
    pairs = zip(columns.items(), row, strict=True)
    return {name: None if value is None else column.read(value) for (name, column), value in pairs}
