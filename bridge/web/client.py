"""The page's way to the table of operations."""

import asyncio
from dataclasses import dataclass
from datetime import date, tzinfo

from starlette.datastructures import QueryParams

from bridge.intake.adapter import Services
from bridge.operations.table import Data
from bridge.web.sentences import Sentences

Fields = QueryParams
"""Those of a query or a form."""


@dataclass(frozen=True, slots=True)
class OperationsClient:
    services: Services
    sentences: Sentences

    async def ask(self, name: str, /, **body: object) -> Data:
        """The data, or a RequestError. The bridge's other work gets a turn first, since a view may ask many times."""
        await asyncio.sleep(0)
        return await self.services.operations.call(name, body, by_owner=True)

    async def names_of_checks(self) -> dict[str, str]:
        return {check["id"]: check["name"] for check in (await self.ask("check/list"))["checks"]}

    @property
    def zone(self) -> tzinfo:
        return self.services.current_config.config.timezone

    def today(self) -> date:
        return self.services.clock.now().astimezone(self.zone).date()
