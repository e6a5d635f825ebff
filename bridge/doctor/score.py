"""How a model did on the household cases."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from datetime import time
from typing import Any, Literal, get_args

from bridge.models import size
from bridge.util.diagnosis import Diagnosis
from cron.run import Usage
from heartbeat.judging.report import Question

Grade = Literal["right", "missed", "false_alarm", "no_verdict"]

_MAX_MISSED = 0.05
_MAX_FALSE_ALARMS = 0.15
_CAVEAT = "The cases are few, easy and model-labelled, and guessing gets half of them right."
_LABELS: dict[Grade, str] = {"missed": "missed", "false_alarm": "false alarms", "no_verdict": "no verdict"}


@dataclass(frozen=True, slots=True)
class Situation:
    question: Question
    at: time
    speak: bool
    held_out: bool


@dataclass(frozen=True, slots=True)
class ScoredSituation:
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
    judged: list[ScoredSituation] = field(default_factory=list)
    error: str | None = None
    """Why not all cases were judged."""
    is_small: bool = False

    @property
    def held_out(self) -> list[ScoredSituation]:
        return [each for each in self.judged if each.case.held_out]

    @property
    def has_failed(self) -> bool:
        tally = _tally(self.judged)
        return tally.missed > _MAX_MISSED * tally.incidents or tally.false_alarms > _MAX_FALSE_ALARMS * tally.quiet

    def findings(self) -> list[Diagnosis]:
        subject = f"judgement of {self.model}"
        if self.error:
            return [Diagnosis(subject, "error", f"stopped after {len(self.judged)} cases: {self.error}")]
        findings = [_summary(f"{subject}, held-out third", self.held_out, "No prompt was tuned on these.")]
        if self.judged != self.held_out:
            findings.insert(0, _summary(subject, self.judged, _CAVEAT))
        for outcome, words in _LABELS.items():
            if names := dict.fromkeys(each.case.question.name for each in self.judged if each.outcome == outcome):
                fix = size.HINT if outcome == "false_alarm" and not self.is_small else None
                findings.append(Diagnosis(subject, "warning", f"{words}: {', '.join(names)}", fix))
        if self.has_failed:
            findings.append(Diagnosis(subject, "warning", "it is not fit to judge, so its verdicts count as guesses"))
        return findings

    def as_data(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "error": self.error,
            "small": self.is_small,
            **asdict(_tally(self.judged)),
            "held_out": asdict(_tally(self.held_out)),
            "usage": asdict(self.usage),
            "cases": [
                {
                    "name": each.case.question.name,
                    "speak": each.case.speak,
                    "held_out": each.case.held_out,
                    "outcome": each.outcome,
                    "message": each.message,
                }
                for each in self.judged
            ],
        }


@dataclass(frozen=True, slots=True)
class _Tally:
    incidents: int
    quiet: int
    right: int
    missed: int
    false_alarms: int
    no_verdict: int


def _tally(judged: list[ScoredSituation]) -> _Tally:
    incidents, outcomes = sum(each.case.speak for each in judged), Counter(each.outcome for each in judged)
    return _Tally(incidents, len(judged) - incidents, *(outcomes[grade] for grade in get_args(Grade)))


def _summary(subject: str, judged: list[ScoredSituation], remark: str) -> Diagnosis:
    tally = _tally(judged)
    words = (
        f"{tally.right} of {len(judged)} right: {tally.missed} of {tally.incidents} alerts missed, "
        f"{tally.false_alarms} of {tally.quiet} false alarms, {tally.no_verdict} with no verdict. {remark}"
    )
    return Diagnosis(subject, "ok" if tally.right == len(judged) else "warning", words)
