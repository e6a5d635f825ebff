"""An entity's past from Home Assistant's recorder, as points."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Any

from bridge.config.homeassistant import HomeAssistantSettings
from bridge.homeassistant.connection import ApiConnection, Unreachable, connect
from cron.run import RunError
from heartbeat.kinds.entity import entity_reading
from heartbeat.values.past import Point, SourceField
from heartbeat.values.reading import ABSENT

MAX_POINTS = 500_000
MAX_FETCH_SECONDS = 120
# The span is fetched in parts, each short enough to fit in a message and to be parsed without holding up an alert.
_ROWS_IN_PART = 2000
_FIRST_PART_SECONDS = 3600
_MAX_PART_SECONDS = 86400


async def find_entities(settings: HomeAssistantSettings, patterns: Sequence[str]) -> list[str]:
    async with _connected(settings) as connection:
        return list(await connection.states(patterns))


async def fetch_past(settings: HomeAssistantSettings, field: SourceField, since: float, until: float) -> list[Point]:
    """Fetches from the newest part back, so that an entity with too many points loses its oldest."""
    points: list[Point] = []
    length = float(_FIRST_PART_SECONDS)
    async with _connected(settings) as connection:
        while until > since and len(points) < MAX_POINTS:
            start = max(until - length, since)
            rows = await _rows(connection, field, start, until, with_start=start == since)
            try:
                points[:0] = [_point(row, field.field) for row in rows]
            except (LookupError, TypeError, ValueError, OverflowError):
                raise RunError(f"Home Assistant's history of {field.source.name} is malformed") from None
            length = min(length * min(_ROWS_IN_PART / max(len(rows), 1), 4), _MAX_PART_SECONDS) + 1
            until = start
    return points


@asynccontextmanager
async def _connected(settings: HomeAssistantSettings) -> AsyncIterator[ApiConnection]:
    try:
        async with asyncio.timeout(MAX_FETCH_SECONDS), connect(settings) as connection:
            yield connection
    except TimeoutError:
        raise Unreachable(f"Home Assistant's recorder did not answer within {MAX_FETCH_SECONDS}s") from None


async def _rows(connection: ApiConnection, field: SourceField, start: float, end: float, *, with_start: bool) -> Any:
    state_only = field.field in (None, "state")
    found = await connection.command(
        "history/history_during_period",
        entity_ids=[field.source.name],
        start_time=datetime.fromtimestamp(start, UTC).isoformat(),
        end_time=datetime.fromtimestamp(end, UTC).isoformat(),
        include_start_time_state=with_start,
        significant_changes_only=False,
        no_attributes=state_only,
    )
    return found.get(field.source.name, []) if isinstance(found, dict) else []


def _point(row: dict[str, Any], field: str | None) -> Point:
    time = float(row["lu"])
    reading = entity_reading(row["s"] or None, row.get("a"), datetime.fromtimestamp(time, UTC))
    value = ABSENT if reading.data is None else reading.value(field)
    return Point(time) if value is ABSENT or value is None else Point(time, value, time)
