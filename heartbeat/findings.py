"""What one run found, gathered into one decision."""

from dataclasses import dataclass, field

from cron.decision import Decision, Note, Rule

# A decision has one rule: the first of these that applies, among the findings that tell the user if there are any.
_WEIGHTIEST_FIRST: tuple[Rule, ...] = (
    "alert",
    "reminder",
    "notice",
    "resolved",
    "unknown",
    "recovery",
    "snoozed",
    "already_open",
    "duplicate",
)
_MAX_REASONS = 20


@dataclass(slots=True)
class Findings:
    _found: list[Decision] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self._found)

    def add(self, rule: Rule, reason: str, *notes: Note) -> None:
        self._found.append(Decision(rule, reason if reason[-1] in ".!?…" else f"{reason}.", notes))

    def decision(self) -> Decision:
        findings = sorted(self._found, key=_weight)
        reasons = [finding.reason for finding in findings[:_MAX_REASONS]]
        if len(findings) > _MAX_REASONS:
            reasons.append(f"And {len(findings) - _MAX_REASONS} more.")
        notes = tuple(note for finding in self._found for note in finding.notes)
        return Decision(findings[0].rule, " ".join(reasons), notes)


def _weight(finding: Decision) -> tuple[bool, int, bool]:
    rank = _WEIGHTIEST_FIRST.index(finding.rule) if finding.rule in _WEIGHTIEST_FIRST else len(_WEIGHTIEST_FIRST)
    return not finding.notify, rank, finding.rule == "skipped"
