"""Devices: what each measures, when it was heard, and what no check covers."""

from bridge.config.corrections import TYPE_WORDS
from bridge.operations.table import Data, RequestError
from bridge.web.client import Fields, OperationsClient, Page, Paging
from heartbeat.values.types import ALARM_TYPES, ONLINE

_DEVICES_PER_PAGE = 100


async def show(client: OperationsClient, query: Fields) -> Page:
    listed = await client.ask("device/list")
    devices = sorted(listed["devices"], key=_order)
    paging = Paging.of(query, len(devices), _DEVICES_PER_PAGE)
    context = {
        "enabled": listed["enabled"],
        "devices": devices[paging.start : paging.start + paging.size],
        "names": await client.names_of_checks(),
        "total": len(devices),
        "offline": sum(device["state"] in ("offline", "left") for device in devices),
        "unheard": sum(device["state"] == "unheard" for device in devices),
        "uncovered": sum(bool(device["uncovered"]) for device in devices),
        "paging": paging,
    }
    return Page("devices", context)


def _order(device: Data) -> tuple[bool, bool, bool]:
    """An alarm that no check covers comes first, then whatever else is not covered, then what is not online."""
    return set(ALARM_TYPES).isdisjoint(device["uncovered"]), not device["uncovered"], device["state"] == "online"


async def show_one(client: OperationsClient, query: Fields) -> Page:
    devices = (await client.ask("device/list"))["devices"]
    if (device := next((each for each in devices if each["id"] == query.get("id")), None)) is None:
        raise RequestError("that device is no longer known", "not_found")
    corrections = (await client.ask("device/corrections"))["corrections"]
    corrected = {each["sensor"]: each for each in corrections if each["device"] in (device["id"], device["name"])}
    sensors = {each["sensor"]: each for each in reversed(device["sensors"]) if each["type"] != ONLINE}
    recipes = (await client.ask("recipe/list"))["recipes"]
    context = {
        "device": device,
        "names": await client.names_of_checks(),
        "sensors": sorted((corrected | sensors).values(), key=lambda each: each["sensor"]),
        "corrected": corrected,
        "types": TYPE_WORDS,
        "recipes": [each for each in recipes if each["needs"] and each["needs"][0] in device["uncovered"]],
    }
    return Page("device", context)
