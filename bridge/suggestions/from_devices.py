"""The suggestions that the inventory of devices gives rise to."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping
from typing import TypeVar

from bridge.config.current import CurrentConfig
from bridge.devices.coverage import DeviceCoverage
from bridge.devices.inventory import DEVICES_PER_TURN, Inventory
from bridge.suggestions.appliances import ApplianceFits
from bridge.suggestions.coverage import Coverage
from bridge.suggestions.service import Found
from heartbeat.check import Check
from heartbeat.kinds.device import DeviceWatch, device_value
from heartbeat.suggestions.device_rules import KINDS, Match, draft_of, ids_of, matches_of
from heartbeat.suggestions.essentials import ESSENTIALS, OTHER_ALARMS, Essential
from heartbeat.suggestions.suggestion import Draft
from heartbeat.suggestions.wording import count_words, list_words
from heartbeat.values.latest import Values

# With this, all that is listed at once fits into checks_dir.
MAX_LISTED_PER_KIND = 25
_MAX_DEVICES_NAMED = 3

Item = TypeVar("Item")


class DeviceDrafts:
    def __init__(
        self,
        current_config: CurrentConfig,
        inventory: Inventory,
        values: Values,
        checks: Callable[[], Collection[Check]],
        is_taken: Callable[[str], bool],
        fits: ApplianceFits,
    ) -> None:
        self._current_config = current_config
        self._inventory = inventory
        self._values = values
        self._checks = checks
        self._is_taken = is_taken
        self._coverage = DeviceCoverage(inventory, values)
        self._fits = fits

    async def find(self, dismissed: Collection[str]) -> Found:
        coverage = Coverage(self._checks(), self._coverage)
        wanted = [each for each in (*ESSENTIALS, OTHER_ALARMS) if each.id not in dismissed]
        essentials = [await self._essential(each, coverage) for each in wanted]
        drafts, left_out = [draft for draft in essentials if draft], 0
        matches, listed = await self._matches(), Counter[str]()
        ids, unit = ids_of(matches), self._current_config.config.temperature_unit
        async for match in _in_turns(matches):
            device = self._inventory.get(match.value.device_id)
            if (
                match.subject in dismissed
                or device is None
                or coverage.covers(device, match.value.type, match.value.key)
            ):
                continue
            if listed[match.kind] >= MAX_LISTED_PER_KIND:
                left_out += 1
            elif not self._is_taken(ids[match.subject]):
                listed[match.kind] += 1
                drafts.append(draft_of(match, ids[match.subject], unit, self._fits.thresholds_of(match.value.key)))
        return Found(drafts, left_out)

    async def learn(self) -> None:
        matches = await self._matches()
        await self._fits.refresh([match.value.key for match in matches if match.kind == "finished"])

    def names_in(self, check: Check) -> Mapping[str, str]:
        channels = self._values.channels
        named = (
            (watch.device, watch.type)
            for watch in check.watch.values()
            if isinstance(watch, DeviceWatch) and watch.device
        )
        return {key: value.label for key, kind in named if (value := channels.get(key, {}).get(kind))}

    async def _essential(self, essential: Essential, coverage: Coverage) -> Draft | None:
        """None without such a device, since a check with nothing to look at would only say that it is blind."""
        names, is_covered = [], True
        async for device in _in_turns(self._inventory):
            if essential.type in device.types:
                names.append(device.label)
                is_covered = is_covered and coverage.covers(device, essential.type)
        draft_id = None if is_covered else self._id_of(essential)
        if draft_id is None:
            return None
        examples = f": {list_words(sorted(names))}" if len(names) <= _MAX_DEVICES_NAMED else ""
        reason = f"It watches {count_words(len(names), 'device')}{examples}, and any that you pair later."
        is_essential = essential is not OTHER_ALARMS
        if not is_essential:
            reason += " Such a device does not say what its alarm is of. If you know, give it that type instead."
        return Draft(draft_id, "devices", essential.definition, reason, essential=is_essential, subject=essential.id)

    def _id_of(self, essential: Essential) -> str | None:
        """One that was accepted and then narrowed or switched off is not suggested again.

        A check of the owner's that merely has its id does not hide the devices that it leaves out.
        """
        for draft_id in (essential.id, f"{essential.id}-all"):
            if not self._is_taken(draft_id):
                return draft_id
            check = next((check for check in self._checks() if check.id == draft_id), None)
            if check is None or any(
                isinstance(each, DeviceWatch) and each.type == essential.type and each.is_wildcard
                for each in check.watch.values()
            ):
                break
        return None

    async def _matches(self) -> list[Match]:
        matches: list[Match] = []
        async for key, channel in _in_turns(list(self._values.channels.items())):
            temperature = device_value(self._values, key, "temperature")
            unit = self._current_config.config.temperature_unit
            matches += matches_of(channel, temperature and temperature.value, unit)
        return sorted(matches, key=lambda match: (KINDS.index(match.kind), match.value.label.casefold(), match.subject))


async def _in_turns(items: Iterable[Item]) -> AsyncIterator[Item]:
    """Gives an alert its turn in between."""
    for number, item in enumerate(items, start=1):
        yield item
        if number % DEVICES_PER_TURN == 0:
            await asyncio.sleep(0)
