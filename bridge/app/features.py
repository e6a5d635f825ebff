"""The features, in the order in which they load and start."""

import asyncio

from bridge.app.agent import build_agent, build_models
from bridge.app.backtest import build_backtests
from bridge.app.channels import build_channels
from bridge.app.checks import build_checks
from bridge.app.core import Core, Feature
from bridge.app.devices import build_devices
from bridge.app.explain import build_explanations
from bridge.app.history import build_history
from bridge.app.homeassistant import build_device_source, build_homeassistant
from bridge.app.suggestions import build_fits, build_suggestions
from bridge.app.web import build_web
from bridge.app.words import build_words
from bridge.util.waiting import wait_at_most

_CONNECT_SECONDS = 2


class Features:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.channels = build_channels(core)
        self.models = build_models(core)
        self.agent = build_agent(core, self.models, self._overview)
        self.checks = build_checks(core, self.models, self.agent)
        self.history = build_history(core, self.checks)
        self.backtests = build_backtests(core, self.checks, self.history)
        self.explanations = build_explanations(core, self.checks, self.backtests)
        self.homeassistant = build_homeassistant(core, self.checks)
        self.devices = build_devices(core, self.checks)
        device_source = build_device_source(core, self.checks, self.devices.inventory, self.homeassistant)
        self.web = build_web(core, self.checks, self.history, self.backtests)
        fits = build_fits(core, self.history)
        self.suggestions = build_suggestions(core, self.checks, fits, self.backtests, self.devices.inventory)
        checklist_suggestions = build_words(
            core, self.checks, self.models, self.devices.inventory, fits, self.suggestions
        )
        self.all: list[Feature] = [
            self.channels,
            self.models,
            self.agent,
            self.devices,
            device_source,
            self.history,
            self.explanations,
            self.checks,
            checklist_suggestions,
            self.homeassistant,
            self.web,
        ]

    async def fetch_watched_values(self) -> None:
        """Gives them a moment to arrive, so that a run at the start does not act on those from before the stop."""
        await asyncio.gather(self.homeassistant.fetch_entities(), self._fetch_retained())

    def _overview(self) -> str:
        return self.checks.overview.for_chat()

    async def _fetch_retained(self) -> None:
        if self.checks.values.watches("topic") or self._core.config.devices.zigbee2mqtt:
            await wait_at_most(self._core.broker.until_subscribed(), _CONNECT_SECONDS)
