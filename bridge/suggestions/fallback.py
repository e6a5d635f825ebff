"""Adds a check for each safety type that some device has and none of the owner's checks covers."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from bridge.checks.definitions import define_check
from bridge.checks.loader import CheckLoader
from bridge.devices.coverage import DeviceCoverage
from bridge.suggestions.recipe import load_recipe
from bridge.suggestions.recipe_filling import fill
from bridge.suggestions.recipe_sensors import Home
from bridge.suggestions.store import SuggestionStore
from heartbeat.check import Check
from heartbeat.devices.device import Device
from heartbeat.kinds.device import DeviceWatch
from heartbeat.values.types import SAFETY_TYPES, DeviceType

_Plan = dict[DeviceType, tuple[str, ...]]
"""For each type that needs a check, the keys of the devices that are covered already."""


class FallbackChecks:
    def __init__(self, loader: CheckLoader, coverage: DeviceCoverage, store: SuggestionStore) -> None:
        self._loader = loader
        self._coverage = coverage
        self._store = store
        self._checks: Sequence[Check] = ()
        self._covered: dict[DeviceType, dict[str, bool]] = {kind: {} for kind in SAFETY_TYPES}
        """By type and the key of the device."""
        self._plan: _Plan = {}
        self._has_changed = False

    def connect(self) -> None:
        self._loader.fallbacks = self._define
        self._coverage.inventory.changed.connect(self._device_changed)
        self._coverage.inventory.settled.connect(self._follow_devices)

    def _define(self, checks: Sequence[Check], switched_off: Collection[str]) -> list[tuple[Check, dict[str, object]]]:
        """Returns each with its keys. Whoever has declined, dismissed or switched off an essential does not want it."""
        self._checks = [_without_exclusions(check) for check in checks]
        for device in self._coverage.inventory:
            self._device_changed(None, device)
        self._plan, self._has_changed = self._make_plan(), False
        unwanted, found = {*switched_off, *self._store.declined(), *self._store.dismissed()}, []
        for kind, covered in self._plan.items():
            if (recipe_id := kind.replace("_", "-")) not in unwanted:
                definition = dict(fill(load_recipe(recipe_id), {}, Home()).definition)
                check = define_check(f"unwatched-{recipe_id}", definition)
                watches = {name: replace(each, exclude=covered) for name, each in check.watch.items()}
                found.append((replace(check, watch=watches, is_fallback=True), definition))
        return found

    def _device_changed(self, before: Device | None, device: Device | None) -> None:
        if before and before.is_of_safety:
            self._has_changed = True
            for covered in self._covered.values():
                covered.pop(before.key, None)
        if device and device.is_of_safety:
            self._has_changed = True
            uncovered = self._coverage.of(device, self._checks).uncovered
            for kind in self._covered.keys() & device.types:
                self._covered[kind][device.key] = kind not in uncovered

    def _follow_devices(self) -> None:
        """At once, since the next message may be the alarm."""
        has_changed, self._has_changed = self._has_changed, False
        if has_changed and self._loader.is_loaded and self._make_plan() != self._plan:
            self._loader.define()

    def _make_plan(self) -> _Plan:
        return {
            kind: tuple(sorted(key for key, is_covered in covered.items() if is_covered))
            for kind, covered in self._covered.items()
            if not all(covered.values())
        }


def _without_exclusions(check: Check) -> Check:
    """A device that the owner has excluded from a watch of its type is one that they do not want to hear of."""
    watches = {
        name: replace(watch, exclude=()) if isinstance(watch, DeviceWatch) else watch
        for name, watch in check.watch.items()
    }
    return replace(check, watch=watches)
