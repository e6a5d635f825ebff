"""A check: its rule, why it stands as it does, its chart and history."""

from bridge.config.document import dump_yaml
from bridge.operations.table import Data
from bridge.web.chart import charts_of, spans_of_backtest, spans_of_history
from bridge.web.client import Fields, OperationsClient
from bridge.web.numbers import lines_of, version_of
from bridge.web.rendering import Page

SPANS = {"24h": "Day", "7d": "Week", "30d": "Month"}
MAX_SHOWN_VALUES = 200
MAX_SHOWN_EVENTS = 30
_LISTS = ("alerts", "notices", "told")


async def show(client: OperationsClient, query: Fields) -> Page:
    check = await client.ask("check/get", id=query.get("id"))
    definition, key = check["definition"] or {}, query.get("key") or None
    context: Data = {
        "check": check,
        "key": key,
        "span": span_of(query),
        "spans": SPANS,
        "yaml": dump_yaml(definition) if definition else None,
        "lines": lines_of(definition),
        "version": version_of(definition),
    }
    if not check["in_service"]:
        return Page("check_off", context)
    values = (await client.ask("value/list", id=check["id"]))["values"]
    [state] = (await client.ask("check/list", id=check["id"]))["checks"]
    context["check"] = check | {"blind": state["blind"]}
    context |= await client.ask("check/describe", id=check["id"])
    context |= {
        "has_watches": bool(definition.get("watch")),
        "why": await client.ask("check/explain", id=check["id"], key=key),
        "values": sorted(values, key=lambda value: not value["problem"])[:MAX_SHOWN_VALUES],
        "more_values": max(len(values) - MAX_SHOWN_VALUES, 0),
        "for_each": definition.get("for_each"),
        "history": await client.ask("alert/history", id=check["id"], since="30d", limit=MAX_SHOWN_EVENTS),
    }
    return Page("check", context)


async def show_chart(client: OperationsClient, query: Fields) -> Page:
    check_id, key = query.get("id"), query.get("key") or None
    data = await client.ask("check/chart", id=check_id, key=key, since=span_of(query))
    events = (await client.ask("alert/history", id=check_id, since=span_of(query)))["events"]
    [state] = (await client.ask("check/list", id=check_id))["checks"]
    charts = charts_of(data, spans_of_history(events, state["alerts"], key), client.zone)
    return Page("chart", {"charts": charts, "data": data})


async def backtest_of(client: OperationsClient, definition: Data, since: str, key: str | None = None) -> Data:
    """Returns what the template `backtest` shows. With a key, it counts only what that member would have caused."""
    data = await client.ask("check/chart", definition=definition, key=key, since=since, backtest=True)
    result = data["backtest"]
    if key:
        result |= {name: [each for each in result[name] if key in each.get("keys", [each["key"]])] for name in _LISTS}
        result["notifications"] = len(result["told"])
    return {"charts": charts_of(data, spans_of_backtest(result), client.zone), "data": data, "key": key}


def span_of(query: Fields) -> str:
    return query["since"] if query.get("since") in SPANS else "7d"
