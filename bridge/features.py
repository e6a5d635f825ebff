"""The features, in the order in which they load and start."""

import asyncio
from contextlib import suppress

from bridge.agent.feature import Agent
from bridge.channels.feature import Channels
from bridge.checks.feature import Checks
from bridge.core import Core, Feature
from bridge.homeassistant.feature import HomeAssistant
from bridge.models.feature import Models

_CONNECT_SECONDS = 2
# MQTT does not say when the last retained message has come.
_RETAINED_SECONDS = 0.2


class Features:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.channels = Channels(core)
        self.models = Models(core)
        self.agent = Agent(core, self.models)
        self.checks = Checks(core, self.agent)
        self.homeassistant = HomeAssistant(core, self.agent, self.checks)
        self.all: list[Feature] = [self.channels, self.models, self.agent, self.checks, self.homeassistant]

    async def fetch_watched_values(self) -> None:
        """Gives them a moment to arrive, so that a run at the start does not act on those from before the stop."""
        await asyncio.gather(self.homeassistant.fetch_entities(), self._fetch_retained())

    async def _fetch_retained(self) -> None:
        if self.checks.values.wanted_topics:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._core.broker.until_subscribed(), _CONNECT_SECONDS)
                await asyncio.sleep(_RETAINED_SECONDS)
