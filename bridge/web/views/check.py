"""The views of checks: one with its chart and history, the form that edits it, and the list of services."""

import re

from bridge.config.document import dump_yaml
from bridge.operations.table import Data, RequestError
from bridge.util.redaction import HIDDEN
from bridge.web.chart import charts_of, spans_of_backtest, spans_of_history
from bridge.web.client import Fields, OperationsClient, Page, Paging
from bridge.web.numbers import changes_of, lines_of, version_of

SPANS = {"24h": "Day", "7d": "Week", "30d": "Month"}
MAX_SHOWN_VALUES = 200
MAX_SHOWN_EVENTS = 30
_LISTS = ("alerts", "notices", "told")
_TEXTS = ("name", "message", "priority")
_WATCH_LABELS = {
    "http": "Its address",
    "tcp": "Its host and port",
    "ping": "Its host",
    "schedule": "When it runs",
    "grace": "How late it may be",
}
_SERVICE_KINDS = {"http", "tcp", "ping", "host", "checkin"}
_SERVICES_PER_PAGE = 20


async def show(client: OperationsClient, query: Fields) -> Page:
    check = await client.ask("check/get", id=query.get("id"))
    definition, key = check["definition"] or {}, query.get("key") or None
    context: Data = {
        "check": check,
        "key": key,
        "span": _span_of(query),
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
    data = await client.ask("check/chart", id=check_id, key=key, since=_span_of(query))
    events = (await client.ask("alert/history", id=check_id, since=_span_of(query)))["events"]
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


def _span_of(query: Fields) -> str:
    return query["since"] if query.get("since") in SPANS else "7d"


async def show_form(client: OperationsClient, query: Fields) -> Page:
    check = await client.ask("check/get", id=query.get("id"))
    definition = check["definition"] or {}
    context = {
        "check": check,
        "definition": definition,
        "lines": lines_of(definition),
        "version": version_of(definition),
        "watch_fields": _watch_fields(definition),
        "members": await _members(client, check),
        "targets": await client.targets(),
        "deliver": as_list(definition.get("deliver")),
    }
    return Page("check_edit", context)


async def show_backtest(client: OperationsClient, query: Fields) -> Page:
    check = await client.ask("check/get", id=query.get("id"))
    changed = (check["definition"] or {}) | await _changes(client, check, query) | {"id": check["id"]}
    return Page("backtest", await backtest_of(client, changed, _span_of(query), query.get("key") or None))


async def save(client: OperationsClient, form: Fields) -> Data:
    check = await client.ask("check/get", id=form.get("id"))
    if not (changes := await _changes(client, check, form)):
        raise RequestError("nothing has been changed")
    return await client.ask("check/update", id=check["id"], **changes)


def as_list(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else value or []


async def _changes(client: OperationsClient, check: Data, form: Fields) -> Data:
    """Returns the keys that differ. The form on a check's own view has only the numbers."""
    definition = check["definition"] or {}
    changes = changes_of(definition, form)
    if "name" in form:
        typed = {key: form.get(key, "").replace("\r\n", "\n").strip() for key in _TEXTS}
        changes |= {key: text or None for key, text in typed.items() if text != (definition.get(key) or "").strip()}
        if set(deliver := form.getlist("deliver")) != set(as_list(definition.get("deliver"))):
            changes["deliver"] = deliver or None
        if (watches := await _watches(client, check, form)) != definition.get("watch", {}):
            changes["watch"] = watches
    if HIDDEN in str(changes):
        raise RequestError("that part of the check holds a secret, so it can be changed only in its file")
    return changes


def _watch_fields(definition: Data) -> list[Data]:
    return [
        {"watch": name, "key": key, "label": label, "value": watch.get(key, "")}
        for name, watch in definition.get("watch", {}).items()
        for key, label in _WATCH_LABELS.items()
        if isinstance(watch, dict) and (key in watch or ("checkin" in watch and key in ("schedule", "grace")))
    ]


async def _members(client: OperationsClient, check: Data) -> Data | None:
    """Returns the devices to choose among, if the check is for each of a type, and is narrowed only by names."""
    definition = check["definition"] or {}
    name = definition.get("for_each")
    watch = definition.get("watch", {}).get(name)
    if not (check["in_service"] and isinstance(watch, dict) and "type" in watch):
        return None
    if watch.keys() - {"type", "device", "exclude"} or re.search("[*?]", str(watch)):
        return None
    values = (await client.ask("value/list", id=check["id"]))["values"]
    return {
        "watch": name,
        "sensors": (await client.sensors_by_type()).get(watch["type"], {}),
        "chosen": [each["source"] for each in values if each["name"] == name],
        "takes_later_ones": "device" not in watch,
    }


async def _watches(client: OperationsClient, check: Data, form: Fields) -> Data:
    watches: Data = dict(check["definition"].get("watch", {}))
    for field in _watch_fields(check["definition"]):
        typed = form.get(f"watch.{field['watch']}.{field['key']}", field["value"]).strip()
        watch = watches[field["watch"]] | {field["key"]: typed}
        watches[field["watch"]] = {key: value for key, value in watch.items() if value != ""}
    offered, picked = form.getlist("offered"), form.getlist("members")
    members = await _members(client, check) if offered else None
    if members and set(picked) != set(members["chosen"]).intersection(offered):
        if not picked:
            raise RequestError("choose at least one device, or else remove the check")
        watch, others = {"type": watches[members["watch"]]["type"]}, [key for key in offered if key not in picked]
        if members["takes_later_ones"]:
            watch |= {"exclude": others} if others else {}
        else:  # `for_each` needs a list of at least two
            watch |= {"device": picked} if picked[1:] else {"device": [*picked, *others[:1]], "exclude": others[:1]}
        watches[members["watch"]] = watch
    return watches


async def show_services(client: OperationsClient, query: Fields) -> Page:
    checks = [
        check for check in (await client.ask("check/list"))["checks"] if _SERVICE_KINDS.intersection(check["kinds"])
    ]
    checks.sort(key=lambda check: (check["status"] == "ok", check["name"].casefold()))
    paging = Paging.of(query, len(checks), _SERVICES_PER_PAGE)
    checkins = {each["name"]: each for each in (await client.ask("checkin/list", addresses=True))["checkins"]}
    services = []
    for check in checks[paging.start : paging.start + paging.size]:
        values = (await client.ask("value/list", id=check["id"]))["values"]
        own = [checkins[each["source"]] for each in values if each["source"] in checkins]
        services.append(check | {"checkins": own, "probes": [] if own else values})
    return Page("services", {"services": services, "paging": paging})
