"""The form that edits a check file: its name and message, its numbers, its devices, and who is told."""

import re

from bridge.operations.table import Data, RequestError
from bridge.util.redaction import HIDDEN
from bridge.web import choices
from bridge.web.client import Fields, OperationsClient
from bridge.web.numbers import changes_of, lines_of, version_of
from bridge.web.rendering import Page
from bridge.web.views.check import backtest_of, span_of

_TEXTS = ("name", "message", "priority")
_WATCH_LABELS = {
    "http": "Its address",
    "tcp": "Its host and port",
    "ping": "Its host",
    "schedule": "When it runs",
    "grace": "How late it may be",
}


async def show(client: OperationsClient, query: Fields) -> Page:
    check = await client.ask("check/get", id=query.get("id"))
    definition = check["definition"] or {}
    context = {
        "check": check,
        "definition": definition,
        "lines": lines_of(definition),
        "version": version_of(definition),
        "watch_fields": _watch_fields(definition),
        "members": await _members(client, check),
        "targets": await choices.targets(client),
        "deliver": as_list(definition.get("deliver")),
    }
    return Page("check_edit", context)


async def show_backtest(client: OperationsClient, query: Fields) -> Page:
    check = await client.ask("check/get", id=query.get("id"))
    changed = (check["definition"] or {}) | await _changes(client, check, query) | {"id": check["id"]}
    return Page("backtest", await backtest_of(client, changed, span_of(query), query.get("key") or None))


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
        "sensors": (await choices.sensors_by_type(client)).get(watch["type"], {}),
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
