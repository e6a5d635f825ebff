"""The model's tools `ha_states`, `ha_history` and `ha_action`."""

from datetime import UTC, datetime, timedelta, tzinfo
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import voluptuous as vol

from bridge.agent.tool import TEXT, Arguments, Tool, ToolError, Turn
from bridge.config.homeassistant import ENTITY_ID, MAX_TARGETS, HomeAssistantAction
from bridge.config.sections import section
from bridge.homeassistant.actions import call_action
from bridge.homeassistant.connection import NOT_SET_UP, ApiConnection, connect
from cron.duration import parse_duration

MAX_LISTED = 100
MAX_WITH_ATTRIBUTES = 5
MAX_ROWS = 60
# Home Assistant sends every change in the period, however few of them the model gets.
MAX_HISTORY_SPAN = timedelta(days=14)
MAX_STATISTICS_SPAN = timedelta(days=731)

_PERIODS = ("5minute", "hour", "day", "week", "month")
_FIGURES = ("mean", "min", "max", "change")
_IDS = {"type": "array", "items": {"type": "string", "maxLength": 255}, "maxItems": MAX_TARGETS}
_ACTION = section(HomeAssistantAction)


def homeassistant_tools(turn: Turn) -> list[Tool]:
    return [
        Tool(
            "ha_states",
            f"Current Home Assistant states, by entity ids or globs (default: all you may read). "
            f"Up to {MAX_WITH_ATTRIBUTES} entities come with their attributes.",
            _states,
            {"entities": _IDS},
            withheld=partial(_withheld, "entities", "sensor.*"),
        ),
        Tool(
            "ha_history",
            "A Home Assistant entity's changes, or with `statistics` its mean, min, max or change per period.",
            _history,
            {
                "entity": TEXT,
                "start": TEXT | {"description": "How long ago, such as 24h (default), or an ISO time"},
                "end": TEXT | {"description": "Likewise; default now"},
                "statistics": TEXT | {"enum": list(_PERIODS)},
            },
            ("entity",),
            withheld=partial(_withheld, "entities", "sensor.*"),
        ),
        Tool(
            "ha_action",
            "Call a Home Assistant action, such as light.turn_off or weather.get_forecasts, and get its response.",
            _action,
            {"action": TEXT, "entities": _IDS, "data": {"type": "object"}},
            ("action",),
            withheld=partial(_withheld, "actions", "light.turn_off"),
        ),
    ]


def _withheld(key: str, example: str, turn: Turn) -> str | None:
    config = turn.config
    if not getattr(config.allow, key):
        line = f'allow: {{{key}: ["{example}"]}}'
        return f"allow.{key} is empty; a line such as this in config.yaml would grant it: {line}"
    return None if config.homeassistant.url else NOT_SET_UP


async def _states(turn: Turn, arguments: Arguments) -> object:
    config = turn.config
    asked = [pattern.strip().lower() for pattern in arguments.get("entities") or ()]
    for entity in filter(ENTITY_ID.fullmatch, asked):
        turn.services.current_config.permissions.check_entity(entity)
    # Home Assistant is asked only for what is allowed, so a wide glob of the model's sees no more than that.
    async with connect(config.homeassistant) as connection:
        states = await connection.states(config.allow.entities)
    found = sorted(each for each in states if not asked or any(fnmatchcase(each, pattern) for pattern in asked))
    if asked and not found:
        raise ToolError(f"nothing that allow.entities grants fits {', '.join(asked)}; leave out `entities` for a list")
    answer: dict[str, object] = {
        entity: _describe(states[entity], config.timezone, whole=len(found) <= MAX_WITH_ATTRIBUTES)
        for entity in found[:MAX_LISTED]
    }
    answer |= {each: "no such entity" for each in filter(ENTITY_ID.fullmatch, asked) if each not in states}
    if len(found) > MAX_LISTED:
        return {"note": f"These are {MAX_LISTED} of {len(found)}. Narrow `entities` for the others.", **answer}
    return answer


def _describe(state: dict[str, Any], zone: tzinfo, *, whole: bool) -> object:
    attributes = state.get("a", {})
    if not whole:
        value = f"{state['s']} {attributes.get('unit_of_measurement', '')}".strip()
        return f"{value} ({attributes['friendly_name']})" if "friendly_name" in attributes else value
    # A camera's or a player's picture comes with a token that opens it.
    shown = {key: value for key, value in attributes.items() if "token" not in key and "entity_picture" not in key}
    return {"state": state["s"], "since": _iso(state["lc"], zone), "attributes": shown}


async def _history(turn: Turn, arguments: Arguments) -> object:
    config = turn.config
    entity, period, zone = arguments["entity"].strip().lower(), arguments.get("statistics"), config.timezone
    if not ENTITY_ID.fullmatch(entity):
        raise ToolError("`entity` must be one entity id, such as sensor.outside_temperature")
    turn.services.current_config.permissions.check_entity(entity)
    start, end = _time(turn, arguments.get("start") or "24h"), _time(turn, arguments.get("end") or "0")
    max_span = MAX_STATISTICS_SPAN if period else MAX_HISTORY_SPAN
    if not timedelta() < end - start <= max_span + timedelta(minutes=1):
        hint = "" if period else "; for more, ask for `statistics`"
        raise ToolError(f"`start` must lie before `end`, by at most {max_span.days} days{hint}")
    async with connect(config.homeassistant) as connection:
        if not (state := (await connection.states([entity])).get(entity)):
            raise ToolError(f"Home Assistant has no entity {entity}")
        if period:
            found = await _statistics(connection, entity, start, end, period, zone)
        else:
            found = await _changes(connection, entity, start, end, zone)
    unit = state.get("a", {}).get("unit_of_measurement")
    return {"unit": unit, **found} if unit else found


def _time(turn: Turn, text: str) -> datetime:
    try:
        ago = text.lower().removesuffix(" ago").lstrip("-")
        return turn.services.clock.now() - parse_duration("0" if ago == "now" else ago)
    except ValueError:
        pass
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ToolError(
            f"'{text[:60]}' is neither a duration such as 24h nor a time such as 2027-01-15T09:00"
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=turn.config.timezone)


async def _action(turn: Turn, arguments: Arguments) -> object:
    # Models that know Home Assistant also write `target` or `entity_id`. Ignoring those would drop the target.
    given = {key: value for key, value in arguments.items() if value and key not in ("entities", "entity_id")}
    if entities := arguments.get("entities") or arguments.get("entity_id"):
        given["target"] = entities
    try:
        call = _ACTION(given)
    except vol.Invalid as error:
        raise ToolError(f"{'.'.join(map(str, error.path))}: {error.msg}") from None
    config, permissions = turn.config, turn.services.current_config.permissions
    response = await call_action(config.homeassistant, call, permissions, turn.active.will_change)
    return response or "Done."


def _iso(timestamp: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(timestamp, UTC).astimezone(zone).isoformat(timespec="seconds")


async def _changes(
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
    rows = [[_iso(state["lu"], zone), state["s"]] for state in states[-MAX_ROWS:]]
    return {**extremes, **_left_out(len(states)), "changes": rows}


async def _statistics(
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
        {"start": _iso(row["start"] / 1000, zone)}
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
