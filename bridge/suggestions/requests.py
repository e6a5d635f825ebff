"""`suggestion/list`, `suggestion/accept`, `suggestion/dismiss` and `suggestion/restore`."""

from dataclasses import dataclass

from bridge.config import rules
from bridge.config.sections import keys
from bridge.operations.table import Data, Operations, Request, by_id
from bridge.suggestions.service import Suggestions
from bridge.util.redaction import Redactor
from heartbeat.suggestions.suggestion import Suggestion

_DISMISSAL = keys({"id": rules.text, "keep_listed": rules.boolean}, ["id"])


def suggestion_data(suggestion: Suggestion, redact: Redactor) -> Data:
    data: Data = redact.data(
        {
            "id": suggestion.id,
            "origin": suggestion.origin,
            "name": suggestion.name,
            "essential": suggestion.essential,
            "summary": suggestion.summary,
            "reason": suggestion.reason,
            "backtest": suggestion.backtest,
            "tokens_saved": suggestion.tokens_saved,
            "definition": dict(suggestion.definition),
            "kind": "job" if suggestion.is_job else "check",
            "jobs": dict(suggestion.jobs),
        }
    )
    return data


@dataclass
class SuggestionRequests:
    _suggestions: Suggestions
    _redact: Redactor

    def register(self, operations: Operations) -> None:
        operations.register("suggestion/list", self._list, keys({"replay": rules.boolean}), "read")
        operations.register("suggestion/accept", self._accept, by_id(), "edit")
        operations.register("suggestion/dismiss", self._dismiss, _DISMISSAL, "edit")
        operations.register("suggestion/restore", self._restore, by_id(), "edit")

    async def _list(self, request: Request) -> Data:
        listed, left_out = await self._suggestions.listing(with_history=request.body.get("replay", True))
        suggestions = [suggestion_data(each, self._redact) for each in listed]
        return {"suggestions": suggestions, "left_out": left_out, "dismissed": self._suggestions.dismissed_ids()}

    async def _accept(self, request: Request) -> Data:
        accepted = await self._suggestions.accept(request.body["id"], by_owner=request.by_owner)
        return suggestion_data(accepted, self._redact)

    async def _dismiss(self, request: Request) -> Data:
        await self._suggestions.dismiss(request.body["id"], keep_listed=request.body.get("keep_listed", False))
        return {"id": request.body["id"]}

    def _restore(self, request: Request) -> Data:
        self._suggestions.restore(request.body["id"])
        return {"id": request.body["id"]}
