"""What the pickers of a form offer: the devices' sensors, Home Assistant's entities, and the ways to tell."""

from bridge.operations.table import Data, RequestError
from bridge.web.client import OperationsClient
from heartbeat.values.types import ONLINE


async def sensors_by_type(client: OperationsClient) -> dict[str, dict[str, str]]:
    """Returns the name of each sensor by its key."""
    found: dict[str, dict[str, str]] = {}
    for device in (await client.ask("device/list"))["devices"]:
        for sensor in device["sensors"]:
            found.setdefault(sensor["type"], {})[sensor["key"]] = sensor["name"]
        found.setdefault(ONLINE, {})[device["id"]] = device["name"]
    return dict(sorted(found.items()))


async def entities(client: OperationsClient, domains: list[str]) -> list[Data]:
    """Returns none if Home Assistant cannot be asked. An id can still be typed."""
    try:
        return list((await client.ask("entity/list", domains=domains))["entities"])
    except RequestError:
        return []


async def targets(client: OperationsClient) -> list[str]:
    listed = await client.ask("channel/list")
    people = [person["name"] for person in listed["people"]]
    groups = ["all", "home", "away"] if len(people) > 1 else []
    return [*(f"people:{name}" for name in (*people, *groups)), *(channel["name"] for channel in listed["channels"])]
