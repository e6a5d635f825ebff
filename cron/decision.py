"""Whether to tell the user, why, and what."""

from dataclasses import dataclass
from typing import Literal

Priority = Literal["low", "normal", "urgent"]
Kind = Literal["message", "notice", "alert", "reminder", "resolved", "failure", "recovery", "reply"]

DecisionRule = Literal[
    "always",
    "never",
    "output",
    "empty",
    "silent_token",
    "short_ack",
    "gate",
    "gate_failed",
    "already_sent",
    "duplicate",
    "no_target",
    "quiet_hours",
    "reply",
    "skipped",
    "missed",
    "cancelled",
    "interrupted",
    "failure",
    "failure_pending",
    "failure_known",
    "failure_uncounted",
    "recovery",
    "all_clear",
    "alert",
    "already_open",
    "reminder",
    "resolved",
    "notice",
    "snoozed",
    "unknown",
    "muted",
    "grouped",
    "escalated",
]


@dataclass(frozen=True, slots=True)
class Button:
    """A button of a check's or a job's own, and the job that it runs."""

    title: str
    run: str


@dataclass(frozen=True, slots=True)
class Note:
    """Something to tell the user. It becomes one notification for each channel. What is None comes from the job."""

    kind: Kind
    message: str
    title: str | None = None
    check: str | None = None
    key: str | None = None
    deliver: tuple[str, ...] | None = None
    priority: Priority | None = None
    tag: str | None = None
    by_model: bool = False
    keys: tuple[str, ...] | None = None
    """Of a grouped message."""
    buttons: tuple[Button, ...] = ()
    image: str | None = None
    suggestion: str | None = None
    """The id of one that the owner can accept or dismiss by a button."""


@dataclass(frozen=True, slots=True)
class Decision:
    rule: DecisionRule
    reason: str
    notes: tuple[Note, ...] = ()

    @property
    def notify(self) -> bool:
        return bool(self.notes)
