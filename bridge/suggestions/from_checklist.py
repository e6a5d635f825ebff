"""Makes suggestions from the items of the main heartbeat's checklist."""

import asyncio
import hashlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from typing import Any

from bridge.checks.definitions import replaced_lines
from bridge.checks.guesses import Guesses
from bridge.checks.loader import CheckLoader
from bridge.config import rules
from bridge.config.checks import CHECK
from bridge.config.sections import keys
from bridge.devices.inventory import Inventory
from bridge.models.errors import Unavailable
from bridge.operations.table import Data, Operations, Request, RequestError
from bridge.store.key_value import KeyValueStore
from bridge.suggestions.from_words import WordSuggestions
from bridge.suggestions.requests import suggestion_data
from bridge.suggestions.words.reader import read_sentence
from bridge.suggestions.words.scene import Scene
from bridge.suggestions.words.wish import NoRule
from bridge.util.encoding import from_json, to_json
from bridge.util.redaction import Redactor
from bridge.util.tasks import Tasks
from cron.errors import CodedError
from cron.language import _
from cron.run import RunError
from heartbeat.checklist.markdown import Item
from heartbeat.judging.answer import Answer
from heartbeat.suggestions.suggestion import Draft

log = logging.getLogger(__name__)

MAX_ITEMS = 200
# A gateway's list arrives device by device, and an editor may save several times.
_SETTLING = timedelta(seconds=30)
_OF_THE_MODEL = ("id", "prompt", "interval", "recheck", "history", "for_each", "watch")


@dataclass(eq=False)
class ChecklistSuggestions:
    words: WordSuggestions
    tasks: Tasks
    loader: CheckLoader
    inventory: Inventory
    guesses: Guesses
    answers: KeyValueStore
    """What the model said of each wording, so that it is asked only once."""
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    _changed: asyncio.Event = field(default_factory=asyncio.Event)

    def load(self) -> None:
        self._withdraw_outdated()
        self.loader.defined.connect(self._withdraw_outdated)

    async def start(self) -> None:
        self.loader.defined.connect(self._changed.set)
        self.inventory.changed.connect(lambda *_: self._changed.set())
        self.guesses.began.connect(self._changed.set)
        self._changed.set()
        self.tasks.spawn(self._follow(), "suggesting rules for the checklist")

    async def stop(self) -> None:
        """Its loop ends with the other tasks."""

    async def suggest(self) -> tuple[list[Draft], list[Data]]:
        """Tries each item. Returns the suggestions, and the items that stay with the model, each with its reason."""
        async with self._turn:
            checklist = self.loader.main_checklist
            if checklist is None or not (checklist.items or checklist.replaced):
                raise RequestError(_("the heartbeat has no checklist with an item that the model judges"), "not_found")
            drafts, refused, down, devices = [], [], "", await self.words.scene()
            prose_share = self.words.savings.share_of_a_line([item.text for item in checklist.items if not item.entry])
            for number, item in enumerate(checklist.items):
                try:
                    if number >= MAX_ITEMS or down:
                        raise NoRule(down or _("only the first {n} items are tried", n=MAX_ITEMS))
                    drafts.append(await self._draft_of(item, devices, prose_share))
                except (CodedError, RunError) as error:
                    if isinstance(error, Unavailable):
                        down = _("it was not tried, since the model cannot be asked: {error}", error=error)
                    refused.append({"line": item.lines[0], "text": item.text, "reason": down or str(error)})
                await asyncio.sleep(0)
            self._withdraw_outdated()  # the file may have changed meanwhile
            for gone in set(self.answers) - {_subject(item) for item in checklist.items}:
                del self.answers[gone]
            return drafts, refused

    async def _draft_of(self, item: Item, devices: Scene, prose_share: int) -> Draft:
        suggestions = self.words.suggestions
        if suggestions.is_dismissed(_subject(item)):
            raise NoRule(_("its suggestion was dismissed"))
        check = CHECK(item.entry) if item.entry else None
        if check and (check.when or check.script):
            raise NoRule(_("it has a `script` or a `when` of its own, which a rule from words would leave out"))
        scene = self.words.scene_of(check) if check and check.watch else devices
        # A heading such as "Cellar" or "While we are away" is a part of the sentence.
        text = ": ".join([*(line.rstrip(":：*_ ") for line in item.context), item.text])
        reading = await read_sentence(text, scene, partial(self._ask_once, item))
        earlier = (draft.id for draft in suggestions.stored() if draft.subject == _subject(item))
        draft_id = next(earlier, None) or suggestions.free_id(f"{check.id} rule" if check else reading.title)
        draft = reading.draft(draft_id)
        if draft.is_job or draft.definition.get("once"):
            raise NoRule(_("only a lasting check can take a line's place; move it to `suggestion add`"))
        draft = replace(
            draft,
            origin="checklist",
            definition=_definition(draft.definition, item),
            reason=_("It replaces line {n} of the checklist. {remarks}", n=item.lines[0], remarks=draft.reason).strip(),
            subject=_subject(item),
            tokens_saved=self.words.savings.of_check(check) if check else prose_share,
        )
        suggestions.add(draft, by_owner=check is None)  # a task may watch only what is allowed
        return draft

    async def _ask_once(self, item: Item, instructions: str, prompt: str, answer: Answer) -> dict[str, Any]:
        model = self.words.current_config.config.models.get(self.words.model_name)
        key = _digest(to_json([model and model.model, prompt, answer.schema]))
        known: dict[str, dict[str, Any]] = self.answers.get(_subject(item), {})
        if key not in known:
            known[key] = await self.words.ask(instructions, prompt, answer)
            self.answers[_subject(item)] = known
        return known[key]

    def _withdraw_outdated(self) -> None:
        checklist = self.loader.main_checklist
        subjects = {_subject(item) for item in checklist.items} if checklist else set()
        for draft in self.words.suggestions.stored():
            if draft.origin == "checklist" and draft.subject not in subjects:
                self.words.suggestions.withdraw(draft.id)

    @property
    def _is_wanted(self) -> bool:
        """Unless the owner says otherwise, what a model can only guess at is offered as a rule."""
        wanted = self.words.current_config.config.suggestions.checklist
        return bool(self.guesses) if wanted is None else wanted

    async def _follow(self) -> None:
        logged: set[str] = set()
        while True:
            await self._changed.wait()
            if self._is_wanted:
                await self.words.clock.sleep(_SETTLING)
            self._changed.clear()
            checklist = self.loader.main_checklist
            if self._is_wanted and checklist and checklist.items:
                try:
                    lines = _log_lines(*await self.suggest())
                except Exception:  # no suggestion may stop the checks
                    log.exception("No rules could be suggested for the checklist")
                    continue
                for line in (line for line in lines if line not in logged):
                    log.info("%s", line)
                logged = set(lines)


def _definition(rule: Mapping[str, Any], item: Item) -> dict[str, Any]:
    """Returns the rule with the name, the watches and the way of telling of the item's entry."""
    entry: Mapping[str, Any] = from_json(to_json(item.entry))
    definition = dict(rule) | {key: value for key, value in entry.items() if key not in _OF_THE_MODEL}
    if watches := entry.get("watch"):
        used = watches if "message" in entry else rule["watch"]
        definition["watch"] = {name: watches[name] for name in used}
    return definition | {"replaces": item.wording}


def _log_lines(drafts: list[Draft], refused: list[Data]) -> list[str]:
    lines = [f"A line of the checklist can be a rule; see `suggestion list` for {each.id}" for each in drafts]
    return lines + [f"Line {each['line']} of the checklist stays with the model: {each['reason']}" for each in refused]


def _subject(item: Item) -> str:
    return f"checklist:{_digest(item.wording)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def register_word_requests(operations: Operations, checklist: ChecklistSuggestions, redact: Redactor) -> None:
    async def add(request: Request) -> Data:
        text = request.body.get("text")
        if bool(text) == request.body.get("checklist", False):
            raise RequestError("give either 'text', or 'checklist': true")
        if text:
            return suggestion_data(await checklist.words.add(text, by_owner=request.by_owner), redact)
        drafts, refused = await checklist.suggest()
        made = [suggestion_data(each, redact) for each in await checklist.words.suggestions.previews(drafts)]
        replaced = replaced_lines(checklist.loader.main_checklist) if checklist.loader.main_checklist else []
        return {"suggestions": made, "refused": redact.data(refused), "rules": redact.data(replaced)}

    operations.register("suggestion/add", add, keys({"text": rules.text, "checklist": rules.boolean}), "edit")
