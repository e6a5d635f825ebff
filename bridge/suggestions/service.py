"""Lists, accepts and dismisses suggestions, whatever their origin."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import count

from bridge.checks.definitions import define_check
from bridge.config.current import CurrentConfig
from bridge.operations.table import RequestError
from bridge.suggestions.from_devices import DeviceDrafts
from bridge.suggestions.installing import Installer, check_file_text
from bridge.suggestions.previews import Previews
from bridge.suggestions.recipe import recipe_ids
from bridge.suggestions.recipe_sensors import Home
from bridge.suggestions.store import SuggestionStore
from bridge.util.signals import Signal
from cron.clock import Clock
from cron.text import did_you_mean
from heartbeat.check import Check, slug
from heartbeat.suggestions.describe import describe, describe_buttons, describe_job
from heartbeat.suggestions.suggestion import Draft, Suggestion

MAX_OFFERED = 25
"""Of those that the owner has not asked for."""
MAX_STORED_SUGGESTIONS = 200
MAX_WAIT_FOR_HISTORY = timedelta(seconds=3)
_NOISY_A_DAY = 3
_MAX_ID_STEM_LENGTH = 48


@dataclass
class Suggestions:
    """A refusal is a CodedError, and changes nothing."""

    _clock: Clock
    _current_config: CurrentConfig
    _installer: Installer
    _checks: Callable[[], Collection[Check]]
    _store: SuggestionStore
    _previews: Previews
    _devices: DeviceDrafts
    _shown: dict[str, Draft] = field(default_factory=dict)
    dismissals_changed: Signal[[]] = field(default_factory=Signal)

    async def listing(self, *, with_history: bool = True) -> tuple[list[Suggestion], int]:
        """Returns the suggestions, and how many are left out.

        It waits only briefly for the history. What is not replayed by then says so, and is there the next time.
        """
        if with_history:
            with suppress(TimeoutError):
                async with self._clock.timeout(MAX_WAIT_FOR_HISTORY):
                    await self._devices.learn()
        found, suggestions = await self._find(), []
        if with_history:
            await self._replay(found)
        offered = sorted((draft for draft in found if draft.origin == "devices"), key=self._rank)
        for draft in [*offered[:MAX_OFFERED], *(draft for draft in found if draft.origin != "devices")]:
            suggestions.append(self._suggestion(draft))
            await asyncio.sleep(0)
        self._shown = {draft.id: draft for draft in found}
        return suggestions, len(found) - len(suggestions)

    def free_id(self, name: str, *, is_job: bool = False) -> str:
        """Returns an id that no check or suggestion has, or had when it was dismissed.

        That of a recipe is given only to whoever names it exactly.
        """
        stem = slug(name)[:_MAX_ID_STEM_LENGTH]
        offers = {*self._shown, *recipe_ids()} - ({name} if name in recipe_ids() else set())
        used = {*self._store.dismissed().values(), *offers}
        ids = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        unused = (id_ for id_ in ids if id_ not in used and not self._store.has(id_))
        return next(id_ for id_ in unused if not self._installer.is_taken(id_, is_job=is_job))

    def home(self) -> Home:
        return self._devices.home()

    def is_dismissed(self, subject_or_id: str) -> bool:
        return subject_or_id in self._store.dismissed()

    def stored(self) -> list[Draft]:
        return self._store.drafts()

    def add(self, draft: Draft, *, by_owner: bool = False) -> None:
        """Keeps it until it is accepted, dismissed or withdrawn. It replaces a stored one with the same id."""
        self._installer.validate(draft, by_owner=by_owner)
        if twin := self._twin_of(draft):
            raise RequestError(f"the check '{twin.id}' already does that", "refused")
        if self._installer.is_taken(draft.id, is_job=draft.is_job):
            raise RequestError(f"there is already a check '{draft.id}'")
        if self.is_dismissed(draft.subject or draft.id):
            raise RequestError(f"the suggestion '{draft.id}' was dismissed", "refused")
        if not self._store.has(draft.id) and len(self._store) >= MAX_STORED_SUGGESTIONS:
            raise RequestError(f"{MAX_STORED_SUGGESTIONS} suggestions wait; accept or dismiss some first", "too_many")
        self._store.put(draft)
        self._shown.pop(draft.id, None)

    async def previews(self, drafts: Sequence[Draft]) -> list[Suggestion]:
        """Each with its summary, and with its backtest if that comes soon."""
        await self._replay(drafts)
        return [self._suggestion(draft) for draft in drafts]

    def withdraw(self, suggestion_id: str) -> None:
        """Its origin no longer proposes it."""
        self._store.remove(suggestion_id)

    async def accept(self, suggestion_id: str, *, by_owner: bool = False) -> Suggestion:
        draft = await self._require(suggestion_id)
        # The history may have moved a threshold since the owner read the list.
        shown = self._shown.get(draft.id, draft)
        draft = shown if shown.subject == draft.subject and self._is_wanted(shown) else draft
        suggestion, now = self._suggestion(draft), self._clock.now().astimezone(self._current_config.config.timezone)
        await self._installer.install(draft, check_file_text(suggestion, now), by_owner=by_owner)
        self._store.remove(draft.id)
        return suggestion

    async def dismiss(self, suggestion_id: str, *, keep_listed: bool = False) -> None:
        if suggestion_id not in self.dismissed_ids() or any(each.id == suggestion_id for each in await self._find()):
            draft = await self._require(suggestion_id)
            (self._store.decline if keep_listed else self._store.dismiss)(draft)
            self.dismissals_changed.emit()

    def restore(self, suggestion_id: str) -> None:
        if not self._store.restore(suggestion_id):
            hint = did_you_mean(suggestion_id, self._store.dismissed().values())
            raise RequestError(f"no suggestion '{suggestion_id[:80]}' was dismissed{hint}", "not_found")
        self.dismissals_changed.emit()

    def dismissed_ids(self) -> list[str]:
        return sorted(set(self._store.dismissed().values()))

    async def _replay(self, drafts: Sequence[Draft]) -> None:
        with suppress(TimeoutError):
            async with self._clock.timeout(MAX_WAIT_FOR_HISTORY):
                await self._previews.refresh(drafts)

    async def _find(self) -> list[Draft]:
        """A stored one takes the place of an offered one with its id."""
        drafts = [*await self._devices.find(self._store.dismissed()), *self._store.drafts()]
        return list({draft.id: draft for draft in drafts if self._is_wanted(draft)}.values())

    def _rank(self, draft: Draft) -> tuple[bool, bool, bool, int]:
        """One that would have had something to tell counts double, unless it would have told too much."""
        a_day, is_urgent = self._previews.told_a_day(draft), draft.definition.get("priority") == "urgent"
        is_noisy = a_day > _NOISY_A_DAY and not draft.essential
        return not draft.essential, is_noisy, not is_urgent, -draft.use * (2 if a_day else 1)

    async def _require(self, suggestion_id: str) -> Draft:
        drafts = {draft.id: draft for draft in await self._find()}
        if suggestion_id in drafts:
            return drafts[suggestion_id]
        if any(check.id == suggestion_id for check in self._checks()):
            raise RequestError(f"'{suggestion_id}' is a check in service, and no suggestion any more", "not_found")
        if suggestion_id in self._store.dismissed().values():
            raise RequestError(f"the suggestion '{suggestion_id}' was dismissed; restore it first", "not_found")
        if any(each.id == suggestion_id and self._devices.names_a_gone_device(each) for each in self._store.drafts()):
            raise RequestError(f"the suggestion '{suggestion_id}' is withdrawn, since its device is gone", "not_found")
        hint = did_you_mean(suggestion_id, drafts)
        raise RequestError(f"there is no suggestion '{suggestion_id[:80]}'{hint}", "not_found")

    def _is_wanted(self, draft: Draft) -> bool:
        is_there = self._installer.is_taken(draft.id, is_job=draft.is_job) or self._twin_of(draft)
        return not is_there and not self._devices.names_a_gone_device(draft)

    def _twin_of(self, draft: Draft) -> Check | None:
        rule = None if draft.is_job else _rule_of(define_check(draft.id, dict(draft.definition)))
        return next((other for other in self._checks() if _rule_of(other) == rule), None)

    def _suggestion(self, draft: Draft) -> Suggestion:
        if draft.is_job:
            name, summary = draft.definition["name"], describe_job(draft.definition)
        else:
            check, unit = define_check(draft.id, dict(draft.definition)), self._current_config.config.temperature_unit
            name, summary = check.name, describe(check, self._devices.names_in(check), unit)
        summary = " ".join([summary, *describe_buttons(draft)])
        return Suggestion(**vars(draft), name=name, summary=summary, backtest=self._previews.words_for(draft))


def _rule_of(check: Check) -> tuple[object, ...]:
    timing = (check.for_, check.active_hours, check.tell, check.once)
    return (check.when, check.arm_when, check.watch, check.for_each, check.prompt, check.script, *timing)
