"""What a view works with: its way to the table of operations, and the page that it returns."""

import asyncio
from dataclasses import dataclass
from datetime import datetime, tzinfo

from starlette.datastructures import QueryParams

from bridge.intake.adapter import Services
from bridge.operations.table import Data, RequestError
from bridge.web.sentences import Sentences
from heartbeat.values.types import ONLINE

Fields = QueryParams
"""Those of a query or a form."""


@dataclass(frozen=True, slots=True)
class Page:
    template: str
    context: Data


@dataclass(frozen=True, slots=True)
class OperationsClient:
    services: Services
    sentences: Sentences

    async def ask(self, name: str, /, **body: object) -> Data:
        """Returns the data, or raises RequestError. Other work gets a turn first, since a view may ask often."""
        await asyncio.sleep(0)
        return await self.services.operations.call(name, body, by_owner=True)

    async def names_of_checks(self) -> dict[str, str]:
        return {check["id"]: check["name"] for check in (await self.ask("check/list"))["checks"]}

    async def sensors_by_type(self) -> dict[str, dict[str, str]]:
        """Returns, for each type, the name of each sensor by its key."""
        found: dict[str, dict[str, str]] = {}
        for device in (await self.ask("device/list"))["devices"]:
            for sensor in device["sensors"]:
                found.setdefault(sensor["type"], {})[sensor["key"]] = sensor["name"]
            found.setdefault(ONLINE, {})[device["id"]] = device["name"]
        return dict(sorted(found.items()))

    async def entities(self, domains: list[str]) -> list[Data]:
        """Returns none if Home Assistant cannot be asked. An id can still be typed."""
        try:
            return list((await self.ask("entity/list", domains=domains))["entities"])
        except RequestError:
            return []

    async def targets(self) -> list[str]:
        """Returns what `deliver` may name."""
        listed = await self.ask("channel/list")
        people = [person["name"] for person in listed["people"]]
        groups = ["all", "home", "away"] if len(people) > 1 else []
        return [
            *(f"people:{name}" for name in (*people, *groups)),
            *(channel["name"] for channel in listed["channels"]),
        ]

    @property
    def zone(self) -> tzinfo:
        return self.services.current_config.config.timezone

    def now(self) -> datetime:
        return self.services.clock.now().astimezone(self.zone)


@dataclass(frozen=True, slots=True)
class Paging:
    number: int
    last: int
    size: int

    @classmethod
    def of(cls, query: Fields, total: int, size: int) -> "Paging":
        """Finds the page of a long list that the query asks for, or the nearest one, since the list may have shrunk."""
        wanted, last = query.get("page", "")[:9], max(-(-total // size), 1)
        return cls(min(max(int(wanted), 1), last) if wanted.isdecimal() else 1, last, size)

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size
