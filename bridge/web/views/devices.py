"""Devices: what each measures, when it was heard, and what no check covers."""

from bridge.web.client import Fields, OperationsClient
from bridge.web.paging import Paging
from bridge.web.rendering import Page

_DEVICES_PER_PAGE = 100


async def show(client: OperationsClient, query: Fields) -> Page:
    listed = await client.ask("device/list")
    devices = sorted(listed["devices"], key=lambda device: device["online"] is True)
    paging = Paging.of(query, len(devices), _DEVICES_PER_PAGE)
    context = {
        "enabled": listed["enabled"],
        "devices": devices[paging.start : paging.start + paging.size],
        "names": {check["id"]: check["name"] for check in (await client.ask("check/list"))["checks"]},
        "total": len(devices),
        "offline": sum(device["online"] is False for device in devices),
        "unwatched": sum(not device["checks"] for device in devices),
        "paging": paging,
    }
    return Page("devices", context)
