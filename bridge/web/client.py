"""The page's way to the table of operations."""

import asyncio
from datetime import date, tzinfo

from starlette.datastructures import QueryParams

from bridge.config.current import CurrentConfig
from bridge.operations.table import Data, Operations
from bridge.web.sentences import Sentences
from cron.clock import Clock

Fields = QueryParams
"""Those of a query or a form."""


class OperationsClient:
    def __init__(
        self, clock: Clock, current_config: CurrentConfig, operations: Operations, sentences: Sentences
    ) -> None:
        self._clock = clock
        self._current_config = current_config
        self._operations = operations
        self.sentences = sentences

    async def ask(self, name: str, /, **body: object) -> Data:
        """The data, or a RequestError. The bridge's other work gets a turn first, since a view may ask many times."""
        await asyncio.sleep(0)
        return await self._operations.call(name, body, by_owner=True)

    async def names_of_checks(self) -> dict[str, str]:
        return {check["id"]: check["name"] for check in (await self.ask("check/list"))["checks"]}

    @property
    def zone(self) -> tzinfo:
        return self._current_config.config.timezone

    def today(self) -> date:
        return self._clock.now().astimezone(self.zone).date()
