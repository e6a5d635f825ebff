"""Fills in the recipes that suit the home's devices."""

import asyncio
import hashlib
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count
from operator import attrgetter
from typing import TypeVar

from bridge.checks.definitions import define_check
from bridge.config.current import CurrentConfig
from bridge.config.sections import MAX_ITEMS
from bridge.config.watches import WATCH
from bridge.devices.coverage import DeviceCoverage
from bridge.devices.inventory import DEVICES_PER_TURN, Inventory
from bridge.suggestions.appliances import ApplianceFits
from bridge.suggestions.coverage import Coverage, about_one_value
from bridge.suggestions.recipe import Offer, Recipe, all_recipes
from bridge.suggestions.recipe_filling import fill
from bridge.suggestions.recipe_sensors import Home
from cron.language import translate
from heartbeat.check import Check, slug
from heartbeat.devices.device import Device
from heartbeat.kinds.device import DeviceWatch, device_value
from heartbeat.suggestions.appliance import MIN_CYCLES, Thresholds
from heartbeat.suggestions.purposes import Use, uses_of
from heartbeat.suggestions.suggestion import Draft
from heartbeat.suggestions.wording import count_words, list_words
from heartbeat.values.latest import Values
from heartbeat.values.types import HOME_ASSISTANT, DeviceType, TypedValue

_MAX_DEVICES_NAMED = 3
_MAX_SLUG_LENGTH = 40

Item = TypeVar("Item")


@dataclass
class DeviceDrafts:
    _current_config: CurrentConfig
    _inventory: Inventory
    _values: Values
    _checks: Callable[[], Collection[Check]]
    _is_taken: Callable[[str], bool]
    _fits: ApplianceFits

    async def find(self, dismissed: Collection[str]) -> list[Draft]:
        """Leaves out those whose subject is dismissed, and the devices that a check already covers."""
        coverage = Coverage(self._checks(), DeviceCoverage(self._inventory, self._values))
        home, drafts = self.home(), []
        uses, devices = await self._uses(home), defaultdict[DeviceType, list[Device]](list)
        async for device in _in_turns(self._inventory):
            for kind in device.types:
                devices[kind].append(device)
        for recipe in all_recipes():
            if not (offer := recipe.offer) or recipe.id in dismissed or not all(map(devices.get, recipe.needs)):
                continue
            if offer.for_:
                wanted = [value for value in uses[offer.for_] if _subject(recipe, offer, value) not in dismissed]
                values = [value async for value in _in_turns(wanted) if not self._is_covered(value, coverage)]
                found = list(self._for_devices(recipe, offer, values, home))
            else:
                found = await self._for_all(recipe, devices[recipe.needs[0]] if recipe.needs else [], coverage, home)
            drafts += [replace(draft, origin="devices", essential=offer.essential, use=offer.use) for draft in found]
            await asyncio.sleep(0)
        return drafts

    async def learn(self) -> None:
        """Fits the appliances' limits to the history. That goes on if the caller stops waiting."""
        await self._fits.refresh([value.key for value in (await self._uses(self.home()))["appliance"]])

    def home(self) -> Home:
        twins = self._inventory.listed_by(HOME_ASSISTANT).values()
        entities = {
            (sensor.source, sensor.type): device.key_of(sensor)
            for twin in twins
            if (device := self._inventory.get(twin.id))
            for sensor in twin.sensors
        }
        return Home(self._current_config.config.temperature_unit, self._values.channels, entities)

    def names_in(self, check: Check) -> Mapping[str, str]:
        """Returns what to call the devices that a check names by their keys."""
        watches = (watch for watch in check.watch.values() if isinstance(watch, DeviceWatch))
        named = ((key, watch.type) for watch in watches for key in watch.given_names)
        return {key: value.label for key, kind in named if (value := self._values.channels.get(key, {}).get(kind))}

    def names_a_gone_device(self, draft: Draft) -> bool:
        channels = self._values.channels
        watches = (WATCH(each) for each in draft.definition.get("watch", {}).values())
        return any(
            name not in channels and not any(map(replace(watch, device=name).takes, channels.values()))
            for watch in watches
            if isinstance(watch, DeviceWatch) and watch.device
            for name in watch.given_names
        )

    async def _for_all(self, recipe: Recipe, devices: list[Device], coverage: Coverage, home: Home) -> list[Draft]:
        """Watches the whole of the first type that it needs, so it takes later devices too."""
        draft = fill(recipe, {}, home)
        check, config = define_check(draft.id, dict(draft.definition)), self._current_config.config
        if not all(attrgetter(watch.needs[0])(config) for watch in check.watch.values() if watch.needs):
            return []
        if not devices:
            return [replace(draft, reason=translate(recipe.purpose), subject=recipe.id)]
        draft_id: str | None = recipe.id
        if check.opens_alerts and about_one_value(check):
            is_covered = all([coverage.covers(device, recipe.needs[0]) async for device in _in_turns(devices)])
            draft_id = None if is_covered else self._id_of(recipe)
        examples = (
            f": {list_words(sorted(each.label for each in devices))}" if len(devices) <= _MAX_DEVICES_NAMED else ""
        )
        reason = f"It watches {count_words(len(devices), 'device')}{examples}, and any that you pair later."
        return [replace(draft, id=draft_id, reason=reason, subject=recipe.id, devices=len(devices))] if draft_id else []

    def _id_of(self, recipe: Recipe) -> str | None:
        """One that was accepted and then narrowed or switched off is not suggested again.

        A check of the owner's that merely has its id, or has conditions, does not hide what it leaves out.
        """
        for draft_id in (recipe.id, f"{recipe.id}-all"):
            if not self._is_taken(draft_id):
                return draft_id
            check = self._in_service(draft_id)
            if check is None or any(
                isinstance(each, DeviceWatch) and each.type == recipe.needs[0] and _is_narrowed(each)
                for each in check.watch.values()
            ):
                break
        return None

    def _for_devices(self, recipe: Recipe, offer: Offer, values: list[TypedValue], home: Home) -> Iterator[Draft]:
        """Names the devices. Each appliance has limits of its own, and so a suggestion of its own."""
        if offer.for_ == "appliance":
            ids = Counter(_id_for_one(recipe, offer, value) for value in values)
            for value in values:
                draft_id, subject = _id_for_one(recipe, offer, value), _subject(recipe, offer, value)
                draft_id += f"-{hashlib.sha256(subject.encode()).hexdigest()[:6]}" if ids[draft_id] > 1 else ""
                thresholds = self._fits.thresholds_of(value.key)
                draft = fill(recipe, {"sensors": [value.key]} | thresholds.inputs, home, draft_id)
                yield replace(draft, reason=_about_limits(thresholds), subject=subject)
            return
        inputs = {"sensors": [value.key for value in values[:MAX_ITEMS]]}
        if len(values) == 1:
            draft = fill(recipe, inputs, home, _id_for_one(recipe, offer, values[0]))
            yield replace(draft, subject=_subject(recipe, offer, values[0]))
        elif values:
            ids_in_turn = (recipe.id if number == 1 else f"{recipe.id}-{number}" for number in count(1))
            draft_id = next(id_ for id_ in ids_in_turn if not self._in_service(id_))
            yield replace(fill(recipe, inputs, home, draft_id), subject=recipe.id, devices=len(values))

    def _in_service(self, check_id: str) -> Check | None:
        return next((check for check in self._checks() if check.id == check_id), None)

    def _is_covered(self, value: TypedValue, coverage: Coverage) -> bool:
        device = self._inventory.get(value.device_id)
        return device is None or coverage.covers(device, value.type, value.key)

    async def _uses(self, home: Home) -> Mapping[Use, list[TypedValue]]:
        uses, covers = defaultdict[Use, list[TypedValue]](list), home.entities_of("open", ["cover"])
        async for key, channel in _in_turns(list(home.channels.items())):
            temperature = device_value(self._values, key, "temperature")
            for use, value in uses_of(channel, temperature and temperature.value, home.temperature_unit):
                uses["cover" if use == "door" and key in covers else use].append(value)
        for values in uses.values():
            values.sort(key=lambda value: (value.label.casefold(), value.key))
        return uses


def _is_narrowed(watch: DeviceWatch) -> bool:
    return bool(watch.exclude or watch.area or watch.label_ or watch.device_class)


def _subject(recipe: Recipe, offer: Offer, value: TypedValue) -> str:
    return f"{offer.suffix or recipe.id}:{value.key}"


def _id_for_one(recipe: Recipe, offer: Offer, value: TypedValue) -> str:
    name, suffix = slug(value.label).replace("_", "-")[:_MAX_SLUG_LENGTH].strip("-"), offer.suffix or recipe.id
    return name if suffix in name.split("-") else f"{name}-{suffix}"


def _about_limits(thresholds: Thresholds) -> str:
    if thresholds.cycles:
        return f"The limits are fitted to {thresholds.cycles} of its recorded cycles."
    return (
        f"These are general limits. Wait until {MIN_CYCLES} of its cycles are recorded, and they are fitted to it. "
        f"If it draws {thresholds.idle_watts} W or more when it is done, you would never be told."
    )


async def _in_turns(items: Iterable[Item]) -> AsyncIterator[Item]:
    """Gives an alert its turn in between."""
    for number, item in enumerate(items, start=1):
        yield item
        if number % DEVICES_PER_TURN == 0:
            await asyncio.sleep(0)
