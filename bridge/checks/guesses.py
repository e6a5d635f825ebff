"""Knows which checks were last judged by a model that is not fit for it, so that no guess passes for a verdict."""

from dataclasses import dataclass, replace

from bridge.checks.registry import CheckRegistry
from bridge.store.key_value import KeyValueStore
from bridge.util.signals import Signal
from cron.decision import Note
from cron.language import _


def as_guess(text: str | None) -> str:
    return _("The model's guess: {text}", text=text or _("All is well."))


@dataclass
class Guesses:
    registry: CheckRegistry
    kept: KeyValueStore

    def __post_init__(self) -> None:
        self.began: Signal[[]] = Signal()

    def __contains__(self, check_id: str) -> bool:
        check = self.registry.checks.get(check_id)
        return bool(check and check.prompt) and check_id in self.kept

    def __bool__(self) -> bool:
        return any(check_id in self for check_id in self.kept)

    def record(self, check_id: str, *, is_guess: bool) -> None:
        if is_guess and check_id not in self.kept:
            self.kept[check_id] = True
            self.began.emit()
        elif not is_guess and check_id in self.kept:
            del self.kept[check_id]

    def marked(self, note: Note) -> Note:
        is_verdict = note.by_model or note.kind in ("alert", "reminder", "resolved")
        return replace(note, message=as_guess(note.message)) if is_verdict and (note.check or "") in self else note
