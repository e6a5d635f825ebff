"""Services: the checks that probe something, and the check-ins with their addresses."""

from bridge.web.client import Fields, OperationsClient
from bridge.web.paging import Paging
from bridge.web.rendering import Page

_KINDS = {"http", "tcp", "ping", "host", "checkin"}
_PER_PAGE = 20


async def show(client: OperationsClient, query: Fields) -> Page:
    checks = [check for check in (await client.ask("check/list"))["checks"] if _KINDS.intersection(check["kinds"])]
    checks.sort(key=lambda check: (check["status"] == "ok", check["name"].casefold()))
    paging = Paging.of(query, len(checks), _PER_PAGE)
    checkins = {each["name"]: each for each in (await client.ask("checkin/list", addresses=True))["checkins"]}
    services = []
    for check in checks[paging.start : paging.start + paging.size]:
        values = (await client.ask("value/list", id=check["id"]))["values"]
        own = [checkins[each["source"]] for each in values if each["source"] in checkins]
        services.append(check | {"checkins": own, "probes": [] if own else values})
    return Page("services", {"services": services, "paging": paging})
