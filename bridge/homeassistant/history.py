"""An entity's past, in few enough words for a prompt."""

from datetime import UTC, datetime, tzinfo
from typing import Any

from bridge.homeassistant.connection import ApiConnection

MAX_ROWS = 60
PERIODS = ("5minute", "hour", "day", "week", "month")
_FIGURES = ("mean", "min", "max", "change")


def moment(timestamp: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(timestamp, UTC).astimezone(zone).isoformat(timespec="seconds")


async def changes(
    connection: ApiConnection, entity: str, start: datetime, end: datetime, zone: tzinfo
) -> dict[str, Any]:
    found = await connection.command(
        "history/history_during_period",
        entity_ids=[entity],
        start_time=start.isoformat(),
        end_time=end.isoformat(),
        minimal_response=True,
        no_attributes=True,
    )
    states = found.get(entity, [])
    numbers = [number for state in states if (number := _number(state["s"])) is not None]
    extremes = {"min": min(numbers), "max": max(numbers)} if numbers else {}
    rows = [[moment(state["lu"], zone), state["s"]] for state in states[-MAX_ROWS:]]
    return {**extremes, **_left_out(len(states)), "changes": rows}


async def statistics(
    connection: ApiConnection, entity: str, start: datetime, end: datetime, period: str, zone: tzinfo
) -> dict[str, Any]:
    found = await connection.command(
        "recorder/statistics_during_period",
        statistic_ids=[entity],
        start_time=start.isoformat(),
        end_time=end.isoformat(),
        period=period,
        types=_FIGURES,
    )
    periods = found.get(entity, [])
    rows = [
        {"start": moment(row["start"] / 1000, zone)}
        | {figure: round(row[figure], 3) for figure in _FIGURES if row.get(figure) is not None}
        for row in periods[-MAX_ROWS:]
    ]
    hint = {} if rows else {"note": "No statistics for that time. Only sensors with a state_class have any."}
    return {**hint, **_left_out(len(periods)), "statistics": rows}


def _left_out(count: int) -> dict[str, str]:
    if count <= MAX_ROWS:
        return {}
    return {"note": f"These are the last {MAX_ROWS} of {count}. Ask for less time, or for a longer period."}


def _number(state: str) -> float | None:
    try:
        number = float(state)
    except ValueError:
        return None
    return number if abs(number) < 1e30 else None
