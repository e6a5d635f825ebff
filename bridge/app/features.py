"""The features, in the order in which they load and start."""

from bridge.app.agent import build_agent, build_models
from bridge.app.channels import build_channels
from bridge.app.checks import Checks
from bridge.app.core import Core, Feature
from bridge.app.devices import register_device_requests
from bridge.app.homeassistant import build_homeassistant
from bridge.app.intake import Adapters
from bridge.app.pipeline import connect_pipeline
from bridge.app.suggestions import build_fits, build_suggestions
from bridge.app.words import build_words
from bridge.backtest.chart import Charts
from bridge.backtest.service import Backtests
from bridge.devices.adapter import DeviceAdapter
from bridge.explain.service import Explanations
from bridge.history.feature import History
from bridge.homeassistant.device_source import DeviceSource
from bridge.homeassistant.entity_adapter import EntityAdapter
from bridge.homeassistant.recorder import fetch_past
from bridge.web.feature import Web


class Features:
    def __init__(self, core: Core) -> None:
        self.adapters = Adapters(core)
        services = self.adapters.services
        self.intake, self.devices = services.intake, self.adapters[DeviceAdapter]
        self.models = build_models(core)
        self.agent = build_agent(core, self.models, self._overview)
        self.checks = Checks(core, self.models, self.agent, services)
        self.channels = build_channels(core, self.checks, self.agent)
        self.history = History(services, fetch_past)
        self.backtests = Backtests(services, self.checks.registry, self.history.recorder)
        self.charts = Charts(services, self.checks.registry, self.backtests)
        self.explanations = Explanations(
            services, self.checks.registry, self.checks.loader, self.checks.job_watches, self.backtests
        )
        self.homeassistant = build_homeassistant(core, self.checks)
        register_device_requests(core, self.checks, self.devices)
        device_source = DeviceSource(services, self.devices.inventory, self.adapters[EntityAdapter])
        self.web = Web(services)
        fits = build_fits(core, self.history)
        self.suggestions = build_suggestions(core, self.checks, fits, self.backtests, self.devices.inventory)
        checklist_suggestions = build_words(
            core, self.checks, self.models, self.devices.inventory, fits, self.suggestions
        )
        connect_pipeline(core, self.checks, self.history, device_source, self.homeassistant, self.channels)
        self.all: list[Feature] = [
            self.channels,
            self.models,
            self.agent,
            self.intake,
            *self.adapters.all,
            device_source,
            self.history,
            self.explanations,
            self.checks,
            checklist_suggestions,
            self.homeassistant,
            self.web,
        ]

    def _overview(self) -> str:
        return self.checks.overview.for_chat()
