"""The state of each check, with a row for each alert. Only the rows that differ are written."""

import json
from collections.abc import Callable, Container, Mapping
from dataclasses import asdict
from datetime import datetime
from typing import Any, NamedTuple, get_type_hints

from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.util.encoding import to_json
from cron.decision import Kind
from heartbeat.state import Alert, CheckState, Condition, HeldNote, JudgedValues, Notice, ScriptOutput, Status, Unknown
from heartbeat.telling import Mute


class _Column(NamedTuple):
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def _with_times(value: object) -> str:
    """Writes JSON that may hold times and dataclasses."""
    return json.dumps(value, default=lambda each: each.isoformat() if isinstance(each, datetime) else asdict(each))


def _read_notices(text: str) -> tuple[Notice, ...]:
    time = datetime.fromisoformat
    return tuple(Notice(n["key"], n["message"], time(n["told"]), time(n["last_said"])) for n in json.loads(text))


def _read_script(text: str) -> ScriptOutput:
    row = json.loads(text)
    return ScriptOutput(datetime.fromisoformat(row["heard"]), row["text"], row["error"])


_COLUMN_OF_TYPE: dict[Any, _Column] = {
    **dict.fromkeys((str, Status, Kind), _Column(str, str)),
    int: _Column(int, int),
    bool: _Column(int, bool),
    datetime: _Column(datetime.isoformat, datetime.fromisoformat),
    JudgedValues: _Column(to_json, json.loads),
    tuple[str, ...]: _Column(to_json, lambda text: tuple(json.loads(text))),
    tuple[datetime, ...]: _Column(_with_times, lambda text: tuple(map(datetime.fromisoformat, json.loads(text)))),
    tuple[Notice, ...]: _Column(_with_times, _read_notices),
    ScriptOutput: _Column(_with_times, _read_script),
}
_COLUMN_OF_TYPE |= {kind | None: column for kind, column in _COLUMN_OF_TYPE.items()}


def _columns_of(record: type, without: Container[str] = ()) -> dict[str, _Column]:
    """Gives each field a column of the same name, so a new field needs a migration and nothing else."""
    return {name: _COLUMN_OF_TYPE[kind] for name, kind in get_type_hints(record).items() if name not in without}


class _KeyedTable(NamedTuple):
    """Holds the state's mapping of the same name. Without a `kind`, its values are times, in the only column."""

    name: str
    kind: type | None
    columns: dict[str, _Column]
    order: str = "key"
    key_column: str = "key"


_KEYED_TABLES = (
    _KeyedTable("alerts", Alert, _columns_of(Alert), "since, key"),
    _KeyedTable("unknowns", Unknown, _columns_of(Unknown)),
    _KeyedTable("conditions", Condition, _columns_of(Condition)),
    _KeyedTable("snoozes", None, {"until": _COLUMN_OF_TYPE[datetime]}),
    _KeyedTable("held", HeldNote, _columns_of(HeldNote), "time, rowid", "name"),
    _KeyedTable("told_keys", None, {"told": _COLUMN_OF_TYPE[datetime]}, "told"),
)
_CHECK_COLUMNS = _columns_of(CheckState, without=[table.name for table in _KEYED_TABLES])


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
        """Writes what differs from the stored state, and returns the keys whose rows changed."""
        old, changed = self.states.get(check_id), set()
        with self._database.transaction():
            if old is None or any(getattr(old, name) != getattr(state, name) for name in _CHECK_COLUMNS):
                self._database.replace("checks", check_id=check_id, **_written(_CHECK_COLUMNS, state))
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
            value = after[key]
            row = _written(table.columns, value) if table.kind else dict.fromkeys(table.columns, value.isoformat())
            self._database.replace(table.name, check_id=check_id, **{table.key_column: key}, **row)
        return gone | changed


def _written(columns: dict[str, _Column], record: object) -> dict[str, Any]:
    values = {name: getattr(record, name) for name in columns}
    return {name: None if value is None else columns[name].write(value) for name, value in values.items()}


def _read(columns: dict[str, _Column], row: list[Any]) -> dict[str, Any]:
    pairs = zip(columns.items(), row, strict=True)
    return {name: None if value is None else column.read(value) for (name, column), value in pairs}
