"""The suggestions that cannot be worked out again, and the owner's dismissals."""

from bridge.store.key_value import KeyValueStore
from heartbeat.suggestions.suggestion import Draft


class SuggestionStore:
    def __init__(self, drafts: KeyValueStore, dismissals: KeyValueStore, declines: KeyValueStore) -> None:
        self._drafts = drafts
        self._dismissals = dismissals
        self._declines = declines

    def __len__(self) -> int:
        return len(self._drafts)

    def drafts(self) -> list[Draft]:
        return [
            Draft(
                id_,
                row["origin"],
                row["definition"],
                row["reason"],
                subject=row["subject"],
                tokens_saved=row["tokens_saved"],
            )
            for id_, row in sorted(self._drafts.everything().items())
        ]

    def has(self, suggestion_id: str) -> bool:
        return suggestion_id in self._drafts

    def put(self, draft: Draft) -> None:
        self._drafts[draft.id] = {
            "origin": draft.origin,
            "definition": dict(draft.definition),
            "reason": draft.reason,
            "subject": draft.subject,
            "tokens_saved": draft.tokens_saved,
        }

    def remove(self, suggestion_id: str) -> None:
        self._drafts.pop(suggestion_id, None)

    def dismiss(self, draft: Draft) -> None:
        self._dismissals[draft.subject or draft.id] = draft.id
        self.remove(draft.id)

    def dismissed(self) -> dict[str, str]:
        """The id that each had, by its subject."""
        return self._dismissals.everything()

    def decline(self, draft: Draft) -> None:
        self._declines[draft.subject or draft.id] = draft.id

    def declined(self) -> list[str]:
        """Returns the subjects of those that the owner has said no to for now, and that stay listed."""
        return list(self._declines)
