"""The last reading of each watched source."""

import json
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from bridge.store.database import Database
from bridge.util.encoding import to_json
from heartbeat.values.latest import Values
from heartbeat.values.payload import typed, untyped
from heartbeat.values.reading import Doubt, FieldValue, Reading, Selector, Source

_PLAIN = ("size", "fault", "last_retained")
_FLAGS = ("cleared", "retained", "awaits_comparison", "queued")
_COLUMNS = ", ".join(("received", "content", "fields", *_PLAIN, *_FLAGS))
_PARAMETERS = "?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12"


class ReadingStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def load(self, values: Values) -> None:
        for kind, name, *row in self._database.query(f"SELECT kind, name, {_COLUMNS} FROM readings"):
            values.readings[Source(kind, name)] = _reading(*row)
        for topic, since in self._database.query("SELECT topic, since FROM offline_topics"):
            values.offline[topic] = datetime.fromisoformat(since)

    def save(self, values: Values, sources: Iterable[Source]) -> None:
        """Writes those of the sources that are unsaved, and all changes of availability."""
        unsaved = values.unsaved_readings.intersection(sources)
        if not unsaved and not values.unsaved_offline:
            return
        with self._database.transaction():
            for source in unsaved:
                self._save_reading(source, values.readings.get(source))
            for topic in values.unsaved_offline:
                if since := values.offline.get(topic):
                    self._database.execute("REPLACE INTO offline_topics VALUES (?, ?)", topic, since.isoformat())
                else:
                    self._database.execute("DELETE FROM offline_topics WHERE topic = ?", topic)
        values.unsaved_readings -= unsaved
        values.unsaved_offline.clear()

    def _save_reading(self, source: Source, reading: Reading | None) -> None:
        if reading is None:
            self._database.execute("DELETE FROM readings WHERE kind = ? AND name = ?", *source)
            return
        # An update leaves the row where it is, so the index is not written again.
        self._database.execute(
            f"INSERT INTO readings (kind, name, {_COLUMNS}) VALUES (?1, ?2, {_PARAMETERS}) "
            f"ON CONFLICT (kind, name) DO UPDATE SET ({_COLUMNS}) = ({_PARAMETERS})",
            *source,
            *_row(reading),
        )


def _row(reading: Reading) -> tuple[Any, ...]:
    def seconds_before(moment: datetime | None) -> float | None:
        return (reading.received - moment).total_seconds() if moment else None

    fields = [
        [*selector, untyped(each.value), seconds_before(each.heard), seconds_before(each.changed), int(each.doubt)]
        for selector, each in reading.fields.items()
    ]
    content = to_json([untyped(reading.data), untyped(reading.attributes)])
    others = (getattr(reading, name) for name in (*_PLAIN, *_FLAGS))
    return reading.received.isoformat(), content, to_json(fields), *others


def _reading(time: str, content: str, fields: str, *others: Any) -> Reading:
    received = datetime.fromisoformat(time)
    data, attributes = map(typed, json.loads(content))
    values = {
        Selector(field, time_field): FieldValue(
            typed(value),
            received - timedelta(seconds=heard),
            None if changed is None else received - timedelta(seconds=changed),
            _doubt(*doubt),
        )
        for field, time_field, value, heard, changed, *doubt in json.loads(fields)
    }
    named: dict[str, Any] = dict(zip((*_PLAIN, *_FLAGS), others, strict=True))
    named |= {name: bool(named[name]) for name in _FLAGS}
    return Reading(data, received, attributes=attributes, fields=values, **named)


def _doubt(stored: int = 0) -> Doubt:
    """Format 2 has none, and format 3 has true or false."""
    return Doubt.MAY_BE_OLDER if stored is True else Doubt(stored)
