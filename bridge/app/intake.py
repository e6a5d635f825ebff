"""Builds the intake, and an adapter for each kind of watch."""

import asyncio
from pkgutil import resolve_name
from typing import TypeVar

from bridge.app.core import Core
from bridge.config.watches import KINDS
from bridge.intake.adapter import Adapter, Services
from bridge.intake.intake import Intake
from bridge.intake.retained_comparison import RetainedComparison
from bridge.util.waiting import wait_at_most

_FIRST_VALUES_SECONDS = 2

Wanted = TypeVar("Wanted", bound=Adapter)


class Adapters:
    def __init__(self, core: Core) -> None:
        intake = Intake(core.clock, core.current_config, core.database)
        self.services = Services(
            clock=core.clock,
            current_config=core.current_config,
            database=core.database,
            problems=core.problems,
            notices=core.notices,
            tasks=core.tasks,
            operations=core.operations,
            broker=core.broker,
            comparison=RetainedComparison(core.broker, core.tasks, intake),
            intake=intake,
            last_alive=lambda: core.last_alive,
        )
        core.broker.queue_overflowed.connect(intake.values.trust.note_dropped_messages)
        self.all: list[Adapter] = [resolve_name(name)(self.services) for name in dict.fromkeys(KINDS.values())]

    def __getitem__(self, kind: type[Wanted]) -> Wanted:
        return next(adapter for adapter in self.all if isinstance(adapter, kind))

    async def until_first_values(self) -> None:
        """Gives them a moment to arrive, so that a run at the start does not act on those from before the stop."""
        await asyncio.gather(*(wait_at_most(each.until_first_values(), _FIRST_VALUES_SECONDS) for each in self.all))
