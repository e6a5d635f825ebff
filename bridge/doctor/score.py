"""How a model did on the household cases."""

from dataclasses import asdict, dataclass, field
from datetime import time
from typing import Any, Literal

from bridge.util.finding import Finding
from cron.run import Usage
from heartbeat.judging.report import Question

Grade = Literal["right", "missed", "false_alarm", "no_verdict"]

_CAVEAT = "The cases are few, easy and model-labelled, and guessing gets half of them right."
_LABELS: dict[Grade, str] = {"missed": "missed", "false_alarm": "false alarms", "no_verdict": "no verdict"}


@dataclass(frozen=True, slots=True)
class Situation:
    question: Question
    at: time
    speak: bool


@dataclass(frozen=True, slots=True)
class Judged:
    case: Situation
    spoke: bool | None
    """None if the model gave no verdict."""
    message: str

    @property
    def outcome(self) -> Grade:
        if self.spoke is None:
            return "no_verdict"
        if self.spoke == self.case.speak:
            return "right"
        return "false_alarm" if self.spoke else "missed"


@dataclass(slots=True)
class Score:
    model: str
    usage: Usage
    judged: list[Judged] = field(default_factory=list)
    error: str | None = None
    """Why not all cases were judged."""

    def having(self, outcome: Grade) -> list[Judged]:
        return [each for each in self.judged if each.outcome == outcome]

    def findings(self) -> list[Finding]:
        subject, total = f"judgement of {self.model}", len(self.judged)
        if self.error:
            return [Finding(subject, "error", f"stopped after {total} cases: {self.error}")]
        alerts, right = sum(each.case.speak for each in self.judged), len(self.having("right"))
        summary = (
            f"{right} of {total} right: {len(self.having('missed'))} of {alerts} alerts missed, "
            f"{len(self.having('false_alarm'))} of {total - alerts} false alarms, "
            f"{len(self.having('no_verdict'))} with no verdict. {_CAVEAT}"
        )
        findings = [Finding(subject, "ok" if right == total else "warning", summary)]
        for outcome, words in _LABELS.items():
            if names := dict.fromkeys(each.case.question.name for each in self.having(outcome)):
                findings.append(Finding(subject, "warning", f"{words}: {', '.join(names)}"))
        return findings

    def as_data(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "error": self.error,
            "right": len(self.having("right")),
            "missed": len(self.having("missed")),
            "false_alarms": len(self.having("false_alarm")),
            "no_verdict": len(self.having("no_verdict")),
            "usage": asdict(self.usage),
            "cases": [
                {"name": j.case.question.name, "speak": j.case.speak, "outcome": j.outcome, "message": j.message}
                for j in self.judged
            ],
        }
