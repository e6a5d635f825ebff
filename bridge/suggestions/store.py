"""The suggestions that cannot be worked out again, and the owner's dismissals."""

from dataclasses import asdict, dataclass

from bridge.store.key_value import KeyValueStore
from heartbeat.suggestions.suggestion import Draft


@dataclass
class SuggestionStore:
    _drafts: KeyValueStore
    _dismissals: KeyValueStore
    _declines: KeyValueStore
    _set_aside: KeyValueStore
    """The stored ones that were dismissed, in case they are restored."""

    def __len__(self) -> int:
        return len(self._drafts)

    def drafts(self) -> list[Draft]:
        return [Draft(id_, **row) for id_, row in sorted(self._drafts.everything().items())]

    def has(self, suggestion_id: str) -> bool:
        return suggestion_id in self._drafts

    def put(self, draft: Draft) -> None:
        row = asdict(draft)
        del row["id"]
        self._drafts[draft.id] = row

    def remove(self, suggestion_id: str) -> None:
        self._drafts.pop(suggestion_id, None)

    def dismiss(self, draft: Draft) -> None:
        self._dismissals[draft.subject or draft.id] = draft.id
        if row := self._drafts.pop(draft.id, None):
            self._set_aside[draft.id] = row

    def restore(self, suggestion_id: str) -> bool:
        """Takes back a dismissal or a decline, and returns whether there was one."""
        found = [
            (kept, subject)
            for kept in (self._dismissals, self._declines)
            for subject, id_ in kept.everything().items()
            if id_ == suggestion_id
        ]
        for kept, subject in found:
            del kept[subject]
        if row := self._set_aside.pop(suggestion_id, None):
            self._drafts[suggestion_id] = row
        return bool(found)

    def dismissed(self) -> dict[str, str]:
        """The id that each had, by its subject."""
        return self._dismissals.everything()

    def decline(self, draft: Draft) -> None:
        self._declines[draft.subject or draft.id] = draft.id

    def declined(self) -> list[str]:
        """Returns the subjects of those that the owner has said no to for now, and that stay listed."""
        return list(self._declines)
