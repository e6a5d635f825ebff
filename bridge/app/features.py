"""Builds the features on the core, and connects them."""

import asyncio
from collections.abc import Collection
from functools import partial
from pkgutil import resolve_name
from typing import cast

from bridge.app.agent import build_agent, build_models
from bridge.app.channels import build_channels
from bridge.app.checks import Checks
from bridge.app.core import Core, Feature
from bridge.backtest.chart import Charts
from bridge.backtest.service import Backtests
from bridge.config.watches import KINDS
from bridge.devices.adapter import DeviceAdapter
from bridge.devices.corrections import CorrectionFile
from bridge.devices.coverage import DeviceCoverage
from bridge.devices.listing import DeviceListing
from bridge.explain.service import Explanations
from bridge.history.feature import History
from bridge.homeassistant.actions import run_action
from bridge.homeassistant.device_source import DeviceSource
from bridge.homeassistant.discovery import Discovery
from bridge.homeassistant.entity_adapter import EntityAdapter
from bridge.homeassistant.entity_list import LIST_RULE, list_entities
from bridge.homeassistant.feature import HomeAssistant
from bridge.homeassistant.recorder import fetch_past
from bridge.intake.adapter import Adapter, Services
from bridge.intake.intake import Intake
from bridge.intake.retained_comparison import RetainedComparison
from bridge.runs.active import Action
from bridge.suggestions.appliances import ApplianceFits
from bridge.suggestions.fallback import FallbackChecks
from bridge.suggestions.from_checklist import ChecklistSuggestions, register_word_requests
from bridge.suggestions.from_devices import DeviceDrafts
from bridge.suggestions.from_words import WordSuggestions
from bridge.suggestions.installing import Installer
from bridge.suggestions.previews import Previews
from bridge.suggestions.recipe_requests import RecipeRequests
from bridge.suggestions.requests import SuggestionRequests
from bridge.suggestions.savings import Savings
from bridge.suggestions.service import Suggestions
from bridge.suggestions.store import SuggestionStore
from bridge.util.tasks import wait_at_most
from bridge.web.feature import Web
from heartbeat.check import Check

_FIRST_VALUES_SECONDS = 2


class Features:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.intake = intake = Intake(core.clock, core.current_config, core.database)
        services = Services(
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
        kinds = map(resolve_name, dict.fromkeys(KINDS.values()))
        self.adapters: dict[type[Adapter], Adapter] = {kind: kind(services) for kind in kinds}
        self.devices = cast(DeviceAdapter, self.adapters[DeviceAdapter])
        self.models = build_models(core)
        self.agent = build_agent(core, self.models, lambda: self.checks.overview.for_chat())
        self.checks: Checks = Checks(core, self.models, self.agent, services)
        checks, entities = self.checks, cast(EntityAdapter, self.adapters[EntityAdapter])
        self.channels = build_channels(core, checks, self.agent, services)
        self.history = History(services, fetch_past)
        self.backtests = Backtests(services, checks.registry, self.history.recorder)
        self.charts = Charts(services, checks.registry, self.backtests)
        self.explanations = Explanations(services, checks.registry, checks.loader, checks.job_watches, self.backtests)
        self.homeassistant = _build_homeassistant(core, checks, services)
        _register_device_requests(core, checks, self.devices)
        self._device_source = DeviceSource(services, self.devices.inventory, entities)
        self.web = Web(services)
        self.suggestions, checklist_suggestions = self._build_suggestions()
        self._connect_pipeline()
        self.all: list[Feature] = [
            self.channels,
            self.models,
            self.agent,
            self.intake,
            *self.adapters.values(),
            self._device_source,
            self.history,
            self.explanations,
            self.checks,
            checklist_suggestions,
            self.homeassistant,
            self.web,
        ]
        """In the order in which they load and start."""

    async def until_first_values(self) -> None:
        """Gives them a moment to arrive, so that a run at the start does not act on those from before the stop."""
        waits = (wait_at_most(each.until_first_values(), _FIRST_VALUES_SECONDS) for each in self.adapters.values())
        await asyncio.gather(*waits)

    def _connect_pipeline(self) -> None:
        """Lays the way from a sensor's message to the phone, stage by stage. Nothing else connects these parts."""
        core, intake, registry = self._core, self.intake, self.checks.registry

        # 1. An adapter decodes the message, and gives the intake an observation. A check that is behind looks first.
        intake.before_reading = registry.before_reading

        # 2. The intake asks `trust` whether that is news, changes the values, and passes the changes through these.
        intake.stages = (
            self._device_source.take_changes,  # An entity's state may be a device's value, which then enters at 1.
            self.history.recorder.take_changes,
            self.history.preloading.take_changes,
            registry.take_changes,  # 3. The rules run, and their updates wait in memory.
            self.checks.topics.follow_members,
        )

        # 4. One transaction takes the states, the readings behind them, the runs and their notifications. For a
        #    message from the broker that comes before its acknowledgement, so a crash loses none and repeats none.
        core.broker.messages_handled.connect(registry.flush)
        registry.saving.connect(lambda _: core.broker.save_handled())

        # 5. In that transaction the notifier puts each notification into the outbox for MQTT, and gives it to these.
        core.notifier.released.connect(self.channels.enqueue)
        core.notifier.released.connect(self.homeassistant.add_event)

        # 6. After the commit, the publisher and each channel's worker send it until the other side has confirmed it.

    def _build_suggestions(self) -> tuple[Suggestions, ChecklistSuggestions]:
        core, checks, inventory, values = self._core, self.checks, self.devices.inventory, self.intake.values
        clock, config, kept = core.clock, core.current_config, core.key_values

        def in_service() -> Collection[Check]:
            return checks.registry.owners_checks

        fits = ApplianceFits(clock, config, core.tasks, self.history.recorder.flush, kept("appliance_fits"))
        devices = DeviceDrafts(config, inventory, values, in_service, checks.files.is_taken, fits)
        kinds = ("suggestions", "suggestions_dismissed", "suggestions_declined", "suggestions_set_aside")
        store = SuggestionStore(*map(kept, kinds))
        previews = Previews(
            clock, config, core.tasks, self.backtests, inventory, core.key_values("suggestion_backtests")
        )
        installer = Installer(config, checks.files, checks.folder, core.jobs, core.folder, core.operations)
        suggestions = Suggestions(clock, config, installer, in_service, store, previews, devices)
        SuggestionRequests(suggestions, core.redact).register(core.operations)
        RecipeRequests(suggestions, installer, devices, core.redact).register(core.operations)
        FallbackChecks(checks.loader, DeviceCoverage(inventory, values), store).connect()
        suggestions.dismissals_changed.connect(checks.loader.define)

        savings, answers = Savings(config, checks.judge), kept("checklist_answers")
        words = WordSuggestions(clock, config, core.runner, self.models, values, fits, suggestions, savings)
        checklist = ChecklistSuggestions(words, core.tasks, checks.loader, inventory, checks.judge.guesses, answers)
        register_word_requests(core.operations, checklist, core.redact)
        return suggestions, checklist


def _build_homeassistant(core: Core, checks: Checks, services: Services) -> HomeAssistant:
    clock, config, jobs = core.clock, core.current_config, core.jobs

    def priority_of(check_id: str) -> str:
        check = checks.registry.checks[check_id]
        job = jobs.job(check.job)
        return check.priority or (job and job.priority) or "normal"

    discovery = Discovery(services, core.retained, jobs, core.runs.outputs, checks.topics, priority_of)
    core.runner.actions["action"] = Action(partial(run_action, clock, config))
    core.operations.register("entity/list", partial(list_entities, config), LIST_RULE, "read")
    return HomeAssistant(services, core.commands, jobs, core.outbox, discovery)


def _register_device_requests(core: Core, checks: Checks, devices: DeviceAdapter) -> None:
    def watching() -> list[Check]:
        return [check for check in checks.registry.owners_checks if not checks.registry.states[check.id].paused]

    DeviceListing(devices, watching).register(core.operations)
    corrections = CorrectionFile(core.current_config, devices.inventory)
    corrections.load()  # before the devices, whose stored values are of the corrected types
    corrections.register(core.operations)
