"""`suggestion/add`."""

from bridge.config import rules
from bridge.config.sections import keys
from bridge.operations.table import Data, Operations, Request, RequestError
from bridge.suggestions.from_checklist import ChecklistSuggestions
from bridge.suggestions.from_words import WordSuggestions
from bridge.suggestions.requests import suggestion_data
from bridge.suggestions.service import Suggestions
from bridge.util.redaction import Redactor


class WordRequests:
    def __init__(
        self, words: WordSuggestions, checklist: ChecklistSuggestions, suggestions: Suggestions, redact: Redactor
    ) -> None:
        self._words = words
        self._checklist = checklist
        self._suggestions = suggestions
        self._redact = redact

    def register(self, operations: Operations) -> None:
        operations.register("suggestion/add", self._add, keys({"text": rules.text, "checklist": rules.boolean}), "edit")

    async def _add(self, request: Request) -> Data:
        text = request.body.get("text")
        if bool(text) == request.body.get("checklist", False):
            raise RequestError("give either 'text', or 'checklist': true")
        if text:
            return suggestion_data(await self._words.add(text, by_owner=request.by_owner), self._redact)
        outcome = await self._checklist.suggest()
        made = await self._suggestions.previews(outcome.drafts)
        refused = [{"line": item.lines[0], "text": item.text, "reason": why} for item, why in outcome.refused]
        return {
            "suggestions": [suggestion_data(each, self._redact) for each in made],
            "refused": self._redact.data(refused),
            "rules": self._redact.data(outcome.replaced),
        }
