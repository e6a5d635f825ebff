"""Builds the suggestions, and registers their requests."""

from collections.abc import Collection

from bridge.app.core import Core
from bridge.backtest.service import Backtests
from bridge.checks.feature import Checks
from bridge.devices.inventory import Inventory
from bridge.devices.listing import DeviceListing
from bridge.history.feature import History
from bridge.suggestions.appliances import ApplianceFits
from bridge.suggestions.from_devices import DeviceDrafts
from bridge.suggestions.previews import Previews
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
    clock, config, feed = core.clock, core.current_config, checks.values

    def in_service() -> Collection[Check]:
        return checks.registry.checks.values()

    def listing_of(chosen: list[Check]) -> DeviceListing:
        return DeviceListing(config, inventory, feed, lambda: chosen)

    devices = DeviceDrafts(config, inventory, feed.values, in_service, checks.files.is_taken, listing_of, fits)
    store = SuggestionStore(core.key_values("suggestions"), core.key_values("suggestions_dismissed"))
    previews = Previews(clock, config, core.tasks, backtests, core.key_values("suggestion_backtests"))
    suggestions = Suggestions(clock, config, checks.files, checks.folder, in_service, store, previews, devices)
    SuggestionRequests(suggestions, core.redact).register(core.operations)
    return suggestions
