"""Suggestions from the items of the main heartbeat's checklist."""

import asyncio
import hashlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from typing import Any

from bridge.checks.definitions import Definitions, replaced_lines
from bridge.checks.guesses import Guesses
from bridge.checks.loader import CheckLoader
from bridge.config.checks import CHECK
from bridge.config.current import CurrentConfig
from bridge.devices.inventory import Inventory
from bridge.models.errors import Unavailable
from bridge.operations.table import RequestError
from bridge.store.key_value import KeyValueStore
from bridge.suggestions.from_words import Translator
from bridge.suggestions.savings import Savings
from bridge.suggestions.service import Suggestions
from bridge.suggestions.words.reader import read_sentence
from bridge.suggestions.words.scene import Scene
from bridge.suggestions.words.wish import NoRule
from bridge.util.encoding import from_json, to_json
from bridge.util.tasks import Tasks
from cron.clock import Clock
from cron.errors import CodedError
from cron.run import RunError
from heartbeat.checklist.items import Item
from heartbeat.judging.answer import Answer
from heartbeat.suggestions.suggestion import Draft

log = logging.getLogger(__name__)

MAX_ITEMS = 200
# A gateway's list arrives device by device, and an editor may save several times.
_SETTLING = timedelta(seconds=30)
_OF_THE_MODEL = ("id", "prompt", "interval", "recheck", "history", "for_each", "watch")


@dataclass(slots=True)
class ChecklistOutcome:
    drafts: list[Draft] = field(default_factory=list)
    refused: list[tuple[Item, str]] = field(default_factory=list)
    replaced: list[dict[str, Any]] = field(default_factory=list)


class ChecklistSuggestions:
    def __init__(
        self,
        clock: Clock,
        current_config: CurrentConfig,
        tasks: Tasks,
        loader: CheckLoader,
        inventory: Inventory,
        translator: Translator,
        suggestions: Suggestions,
        savings: Savings,
        answers: KeyValueStore,
        guesses: Guesses,
    ) -> None:
        self._clock = clock
        self._current_config = current_config
        self._tasks = tasks
        self._loader = loader
        self._inventory = inventory
        self._translator = translator
        self._suggestions = suggestions
        self._savings = savings
        self._answers = answers
        """What the model said of each wording, so that it is asked only once."""
        self._guesses = guesses
        self._turn = asyncio.Lock()
        self._changed = asyncio.Event()

    def load(self) -> None:
        self._withdraw_outdated()
        self._loader.defined.connect(self._withdraw_outdated)

    async def start(self) -> None:
        self._loader.defined.connect(self._changed.set)
        self._inventory.changed.connect(lambda *_: self._changed.set())
        self._guesses.began.connect(self._changed.set)
        self._changed.set()
        self._tasks.spawn(self._follow(), "suggesting rules for the checklist")

    async def stop(self) -> None:
        """Its loop ends with the other tasks."""

    async def suggest(self) -> ChecklistOutcome:
        async with self._turn:
            checklist = self._loader.main_checklist
            if checklist is None or not (checklist.items or checklist.replaced):
                raise RequestError("the heartbeat has no checklist with an item that the model judges", "not_found")
            outcome = await self._suggest_for(checklist)
            for gone in set(self._answers) - {_subject(item) for item in checklist.items}:
                del self._answers[gone]
            return outcome

    async def _suggest_for(self, checklist: Definitions) -> ChecklistOutcome:
        outcome, devices = ChecklistOutcome(replaced=replaced_lines(checklist)), await self._translator.scene()
        prose_share = self._savings.share_of_a_line([item.text for item in checklist.items if not item.entry])
        down = ""
        for number, item in enumerate(checklist.items):
            try:
                if number >= MAX_ITEMS or down:
                    raise NoRule(down or f"only the first {MAX_ITEMS} items are tried")
                outcome.drafts.append(await self._draft_of(item, devices, prose_share))
            except Unavailable as error:
                down = f"it was not tried, since the model cannot be asked: {error}"
                outcome.refused.append((item, down))
            except (CodedError, RunError) as error:
                outcome.refused.append((item, str(error)))
            await asyncio.sleep(0)
        self._withdraw_outdated()  # the file may have changed meanwhile
        return outcome

    async def _draft_of(self, item: Item, devices: Scene, prose_share: int) -> Draft:
        if self._suggestions.is_dismissed(_subject(item)):
            raise NoRule("its suggestion was dismissed")
        check = CHECK(item.entry) if item.entry else None
        if check and (check.when or check.script):
            raise NoRule("it has a `script` or a `when` of its own, which a rule from words would leave out")
        scene = self._translator.scene_of(check) if check and check.watch else devices
        # A heading such as "Cellar" or "While we are away" is a part of the sentence.
        text = ": ".join([*(line.rstrip(":：*_ ") for line in item.context), item.text])
        reading = await read_sentence(text, scene, partial(self._ask_once, item))
        earlier = (draft.id for draft in self._suggestions.stored() if draft.subject == _subject(item))
        draft_id = next(earlier, None) or self._suggestions.free_id(f"{check.id} rule" if check else reading.title)
        draft = reading.draft(draft_id)
        if draft.is_job or draft.definition.get("once"):
            raise NoRule("only a lasting check can take a line's place; move it to `suggestion add`")
        draft = replace(
            draft,
            origin="checklist",
            definition=_definition(draft.definition, item),
            reason=f"It replaces line {item.lines[0]} of the checklist. {reading.remarks}".strip(),
            subject=_subject(item),
            tokens_saved=self._savings.of_check(check) if check else prose_share,
        )
        self._suggestions.add(draft, by_owner=check is None)  # a task may watch only what is allowed
        return draft

    async def _ask_once(self, item: Item, instructions: str, prompt: str, answer: Answer) -> dict[str, Any]:
        key = _digest(to_json([self._translator.model_id, prompt, answer.schema]))
        known: dict[str, dict[str, Any]] = self._answers.get(_subject(item), {})
        if key not in known:
            known[key] = await self._translator.ask(instructions, prompt, answer)
            self._answers[_subject(item)] = known
        return known[key]

    def _withdraw_outdated(self) -> None:
        checklist = self._loader.main_checklist
        subjects = {_subject(item) for item in checklist.items} if checklist else set()
        for draft in self._suggestions.stored():
            if draft.origin == "checklist" and draft.subject not in subjects:
                self._suggestions.withdraw(draft.id)

    @property
    def _is_wanted(self) -> bool:
        """Unless the owner says otherwise, what a model can only guess at is offered as a rule."""
        wanted = self._current_config.config.suggestions.checklist
        return bool(self._guesses) if wanted is None else wanted

    async def _follow(self) -> None:
        logged: set[str] = set()
        while True:
            await self._changed.wait()
            if self._is_wanted:
                await self._clock.sleep(_SETTLING)
            self._changed.clear()
            checklist = self._loader.main_checklist
            if self._is_wanted and checklist and checklist.items:
                try:
                    lines = _log_lines(await self.suggest())
                except Exception:  # no suggestion may stop the checks
                    log.exception("No rules could be suggested for the checklist")
                    continue
                for line in (line for line in lines if line not in logged):
                    log.info("%s", line)
                logged = set(lines)


def _definition(rule: Mapping[str, Any], item: Item) -> dict[str, Any]:
    """An entry keeps its name, its watches and its way of telling."""
    entry: Mapping[str, Any] = from_json(to_json(item.entry))
    definition = dict(rule) | {key: value for key, value in entry.items() if key not in _OF_THE_MODEL}
    if watches := entry.get("watch"):
        used = watches if "message" in entry else rule["watch"]
        definition["watch"] = {name: watches[name] for name in used}
    return definition | {"replaces": item.wording}


def _log_lines(outcome: ChecklistOutcome) -> list[str]:
    lines = [f"A line of the checklist can be a rule; see `suggestion list` for {each.id}" for each in outcome.drafts]
    return lines + [
        f"Line {item.lines[0]} of the checklist stays with the model: {why}" for item, why in outcome.refused
    ]


def _subject(item: Item) -> str:
    return f"checklist:{_digest(item.wording)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
