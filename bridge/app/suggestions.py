"""Builds the suggestions, and registers their requests."""

from collections.abc import Collection

from bridge.app.checks import Checks
from bridge.app.core import Core
from bridge.backtest.service import Backtests
from bridge.devices.coverage import DeviceCoverage
from bridge.devices.inventory import Inventory
from bridge.history.feature import History
from bridge.suggestions.appliances import ApplianceFits
from bridge.suggestions.fallback import FallbackChecks
from bridge.suggestions.from_devices import DeviceDrafts
from bridge.suggestions.installing import Installer
from bridge.suggestions.previews import Previews
from bridge.suggestions.recipe_requests import RecipeRequests
from bridge.suggestions.requests import SuggestionRequests
from bridge.suggestions.service import Suggestions
from bridge.suggestions.store import SuggestionStore
from heartbeat.check import Check


def build_fits(core: Core, history: History) -> ApplianceFits:
    kept = core.key_values("appliance_fits")
    return ApplianceFits(core.clock, core.current_config, core.tasks, history.recorder.flush, kept)


def build_suggestions(
    core: Core, checks: Checks, fits: ApplianceFits, backtests: Backtests, inventory: Inventory
) -> Suggestions:
    clock, config, values = core.clock, core.current_config, checks.intake.values

    def in_service() -> Collection[Check]:
        return checks.registry.owners_checks

    devices = DeviceDrafts(config, inventory, values, in_service, checks.files.is_taken, fits)
    kinds = ("suggestions", "suggestions_dismissed", "suggestions_declined", "suggestions_set_aside")
    store = SuggestionStore(*map(core.key_values, kinds))
    previews = Previews(clock, config, core.tasks, backtests, inventory, core.key_values("suggestion_backtests"))
    installer = Installer(config, checks.files, checks.folder, core.jobs, core.folder, core.operations)
    suggestions = Suggestions(clock, config, installer, in_service, store, previews, devices)
    SuggestionRequests(suggestions, core.redact).register(core.operations)
    RecipeRequests(suggestions, installer, devices, core.redact).register(core.operations)
    FallbackChecks(checks.loader, DeviceCoverage(inventory, values), store).connect()
    suggestions.dismissals_changed.connect(checks.loader.define)
    return suggestions
