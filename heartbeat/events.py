"""What a step of a check means to the world."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from cron.decision import Decision, DecisionRule, Note

# A decision has one rule: the first of these that applies, among the findings that tell the user if there are any.
_RULES_BY_RANK: tuple[DecisionRule, ...] = (
    "alert",
    "reminder",
    "notice",
    "resolved",
    "unknown",
    "recovery",
    "escalated",
    "snoozed",
    "muted",
    "grouped",
    "already_open",
    "duplicate",
)
_MAX_REASONS = 20

AlertEventKind = Literal[
    "opened",
    "resolved",
    "dismissed",
    "noticed",
    "escalated",
    "acknowledged",
    "unacknowledged",
    "snoozed",
    "unsnoozed",
    "paused",
    "resumed",
]


@dataclass(frozen=True, slots=True)
class Finding:
    """A part of a run's decision."""

    rule: DecisionRule
    reason: str
    note: Note | None = None
    note_if_held: Note | None = None
    """To send only if the quiet hours still hold a notification with its tag, which it then replaces."""


@dataclass(frozen=True, slots=True)
class AlertEvent:
    """A line of a check's history, whether or not it was told."""

    kind: AlertEventKind
    key: str
    message: str
    by: str | None = None
    """Who gave the command. None if the check did it by itself."""


class AlertFacts(NamedTuple):
    """What a job that an alert runs has at hand, as `alert`."""

    message: str
    key: str
    label: str
    """The name of the member, or of a check that has none."""
    check: str


@dataclass(frozen=True, slots=True)
class RunJob:
    job: str
    alert: AlertFacts | None


@dataclass(frozen=True, slots=True)
class Unmuted:
    """A check's part of the message at the end of the mute."""

    still_open: tuple[str, ...]
    meanwhile: tuple[str, ...]


Event = Finding | AlertEvent | RunJob | Unmuted


def decide(findings: Iterable[Finding]) -> Decision:
    """Joins findings, of which there must be at least one, into the decision of a run."""
    findings = list(findings)
    ranked = sorted(findings, key=_rank)
    reasons = list(dict.fromkeys(each.reason if each.reason[-1] in ".!?…" else f"{each.reason}." for each in ranked))
    if len(reasons) > _MAX_REASONS:
        reasons[_MAX_REASONS:] = [f"And {len(reasons) - _MAX_REASONS} more."]
    return Decision(ranked[0].rule, " ".join(reasons), tuple(each.note for each in findings if each.note))


def _rank(finding: Finding) -> tuple[bool, int, bool]:
    rank = _RULES_BY_RANK.index(finding.rule) if finding.rule in _RULES_BY_RANK else len(_RULES_BY_RANK)
    return finding.note is None, rank, finding.rule == "skipped"
