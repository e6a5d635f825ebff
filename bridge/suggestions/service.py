"""Lists, accepts and dismisses suggestions, whatever their origin."""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import count
from typing import Protocol

from bridge.checks.editing import CheckFiles
from bridge.checks.files import define_check
from bridge.checks.folder import ChecksFolder
from bridge.config import rules
from bridge.config.current import CurrentConfig
from bridge.operations.table import RequestError
from bridge.suggestions.check_file import check_file_text
from bridge.suggestions.previews import Previews
from bridge.suggestions.store import SuggestionStore
from bridge.util.signals import Signal
from cron.clock import Clock
from heartbeat.check import Check, slug
from heartbeat.suggestions.describe import describe
from heartbeat.suggestions.essentials import ESSENTIAL_IDS
from heartbeat.suggestions.suggestion import Draft, Suggestion

MAX_STORED_SUGGESTIONS = 200
MAX_WAIT_FOR_HISTORY = timedelta(seconds=3)
_MAX_ID_STEM_LENGTH = 56


@dataclass(frozen=True, slots=True)
class Found:
    drafts: list[Draft] = field(default_factory=list)
    left_out: int = 0
    """Of a kind that has too many to list."""


class DraftSource(Protocol):
    """Suggestions that are worked out each time, and not stored."""

    async def find(self, dismissed: Collection[str]) -> Found:
        """Without those whose subject, or else whose id, is dismissed."""

    async def learn(self) -> None:
        """Reads in the history what makes its drafts better. That goes on if the caller stops waiting."""

    def names_in(self, check: Check) -> Mapping[str, str]:
        """What to call the devices that a check names by their keys."""


@dataclass(frozen=True, slots=True)
class Listing:
    suggestions: list[Suggestion]
    left_out: int


class Suggestions:
    """A refusal is a CodedError, and changes nothing."""

    def __init__(
        self,
        clock: Clock,
        current_config: CurrentConfig,
        files: CheckFiles,
        folder: ChecksFolder,
        checks: Callable[[], Collection[Check]],
        store: SuggestionStore,
        previews: Previews,
        devices: DraftSource,
    ) -> None:
        self._clock = clock
        self._current_config = current_config
        self._files = files
        self._folder = folder
        self._checks = checks
        self._store = store
        self._previews = previews
        self._devices = devices
        self._shown: dict[str, Draft] = {}
        self.dismissed: Signal[[Draft]] = Signal()

    async def listing(self, *, with_history: bool = True) -> Listing:
        """It waits only briefly for the history. What is not replayed by then says so, and is there the next time."""
        if with_history:
            with suppress(TimeoutError):
                async with self._clock.timeout(MAX_WAIT_FOR_HISTORY):
                    await self._devices.learn()
                    await self._previews.refresh((await self._find()).drafts)
        found, suggestions = await self._find(), []
        for draft in found.drafts:
            suggestions.append(self._suggestion(draft))
            await asyncio.sleep(0)
        self._shown = {draft.id: draft for draft in found.drafts}
        return Listing(suggestions, found.left_out)

    def free_id(self, name: str) -> str:
        """An id for a new suggestion, which no check or suggestion has, or had when it was dismissed."""
        stem = slug(name)[:_MAX_ID_STEM_LENGTH]
        used = {*self._store.dismissed().values(), *self._shown, *ESSENTIAL_IDS}
        ids = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        return next(id_ for id_ in ids if not (id_ in used or self._store.has(id_) or self._files.is_taken(id_)))

    def is_dismissed(self, subject_or_id: str) -> bool:
        return subject_or_id in self._store.dismissed()

    def stored(self) -> list[Draft]:
        return self._store.drafts()

    def add(self, draft: Draft) -> None:
        """Keeps it until it is accepted, dismissed or withdrawn. It replaces a stored one with the same id."""
        check = self._files.validate(draft.id, draft.definition)
        if twin := self._twin_of(check):
            raise RequestError(f"the check '{twin.id}' already does that", "refused")
        if self._files.is_taken(draft.id):
            raise RequestError(f"there is already a check '{draft.id}'")
        if self.is_dismissed(draft.subject or draft.id):
            raise RequestError(f"the suggestion '{draft.id}' was dismissed", "refused")
        if not self._store.has(draft.id) and len(self._store) >= MAX_STORED_SUGGESTIONS:
            raise RequestError(f"{MAX_STORED_SUGGESTIONS} suggestions wait; accept or dismiss some first", "too_many")
        self._store.put(draft)
        self._shown.pop(draft.id, None)

    async def previews(self, drafts: Sequence[Draft]) -> list[Suggestion]:
        """Each with its summary, and with its backtest if that comes soon."""
        with suppress(TimeoutError):
            async with self._clock.timeout(MAX_WAIT_FOR_HISTORY):
                await self._previews.refresh(drafts)
        return [self._suggestion(draft) for draft in drafts]

    def withdraw(self, suggestion_id: str) -> None:
        """Its origin no longer proposes it."""
        self._store.remove(suggestion_id)

    async def accept(self, suggestion_id: str) -> Suggestion:
        draft = await self._require(suggestion_id)
        # The history may have moved a threshold since the owner read the list.
        shown = self._shown.get(draft.id, draft)
        draft = shown if shown.subject == draft.subject else draft
        suggestion, now = self._suggestion(draft), self._clock.now().astimezone(self._current_config.config.timezone)
        text = check_file_text(suggestion, now)
        self._files.add(draft.id, draft.definition)
        self._folder.write(draft.id, text)
        self._store.remove(draft.id)
        return suggestion

    async def dismiss(self, suggestion_id: str, *, keep_listed: bool = False) -> None:
        if suggestion_id not in self._store.dismissed().values() or await self._draft_of(suggestion_id):
            draft = await self._require(suggestion_id)
            (self._store.decline if keep_listed else self._store.dismiss)(draft)
            self.dismissed.emit(draft)

    async def _find(self) -> Found:
        found = await self._devices.find(self._store.dismissed())
        stored = {draft.id: draft for draft in self._store.drafts() if self._is_wanted(draft)}
        return Found([*(draft for draft in found.drafts if draft.id not in stored), *stored.values()], found.left_out)

    async def _draft_of(self, suggestion_id: str) -> Draft | None:
        return next((draft for draft in (await self._find()).drafts if draft.id == suggestion_id), None)

    async def _require(self, suggestion_id: str) -> Draft:
        drafts = {draft.id: draft for draft in (await self._find()).drafts}
        if suggestion_id in drafts:
            return drafts[suggestion_id]
        if any(check.id == suggestion_id for check in self._checks()):
            raise RequestError(f"'{suggestion_id}' is a check in service, and no suggestion any more", "not_found")
        if suggestion_id in self._store.dismissed().values():
            raise RequestError(f"the suggestion '{suggestion_id}' was dismissed", "not_found")
        hint = rules.suggestion(suggestion_id, drafts)
        raise RequestError(f"there is no suggestion '{suggestion_id[:80]}'{hint}", "not_found")

    def _is_wanted(self, draft: Draft) -> bool:
        return not self._files.is_taken(draft.id) and not self._twin_of(define_check(draft.id, dict(draft.definition)))

    def _twin_of(self, check: Check) -> Check | None:
        return next((other for other in self._checks() if _rule_of(other) == _rule_of(check)), None)

    def _suggestion(self, draft: Draft) -> Suggestion:
        check = define_check(draft.id, dict(draft.definition))
        summary = describe(check, self._devices.names_in(check), self._current_config.config.temperature_unit)
        backtest = self._previews.words_for(draft)
        return Suggestion(
            draft.id,
            draft.origin,
            check.name,
            summary,
            draft.definition,
            backtest,
            draft.reason,
            draft.essential,
            draft.tokens_saved,
        )


def _rule_of(check: Check) -> tuple[object, ...]:
    timing = (check.for_, check.active_hours, check.tell, check.once)
    return (check.when, check.arm_when, check.watch, check.for_each, check.prompt, check.script, *timing)
