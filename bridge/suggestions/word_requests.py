"""Answers `suggestion/add`."""

from bridge.checks.definitions import replaced_lines
from bridge.config import rules
from bridge.config.sections import keys
from bridge.operations.table import Data, Operations, Request, RequestError
from bridge.suggestions.from_checklist import ChecklistSuggestions
from bridge.suggestions.requests import suggestion_data
from bridge.util.redaction import Redactor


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
