"""Scores a model on the household cases, through the real heartbeat turn, in a bridge of their own with no broker."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from datetime import date, datetime, time, timedelta, tzinfo
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import yaml

from bridge.app.bridge import Bridge
from bridge.config.definition import define_heartbeat
from bridge.config.job import Job
from bridge.config.load import Config, default_config
from bridge.doctor.models import for_trial
from bridge.models.errors import Unavailable
from bridge.models.fitness import SIZE_HINT, record_judging
from bridge.models.spending import add_usage
from bridge.util.diagnosis import Diagnosis
from bridge.util.redaction import Redactor
from cron.clock import Clock
from cron.run import Run, RunError, Usage
from heartbeat.check import slug
from heartbeat.judging.modes import TextReply
from heartbeat.judging.report import Question, Verdict

Grade = Literal["right", "missed", "false_alarm", "no_verdict"]

_MAX_MISSED = 0.05
_MAX_FALSE_ALARMS = 0.15
_SUMMARY = (
    "{right} of {cases} right: {missed} of {incidents} alerts missed, {false_alarms} of {quiet} false alarms, "
    "{no_verdict} with no verdict."
)
_CAVEAT = "The cases are few, easy and model-labelled, and guessing gets half of them right."
_LABELS: dict[Grade, str] = {"missed": "missed", "false_alarm": "false alarms", "no_verdict": "no verdict"}

_CASES = Path(__file__).with_name("cases.yaml")
# The date is in the prompt, so another one could give another score.
_DAY = date(2026, 5, 13)


@dataclass(frozen=True, slots=True)
class Situation:
    question: Question
    at: time
    speak: bool
    held_out: bool


@dataclass(frozen=True, slots=True)
class ScoredSituation:
    name: str
    speak: bool
    held_out: bool
    outcome: Grade
    message: str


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
        return [each for each in self.judged if each.held_out]

    @property
    def has_failed(self) -> bool:
        tally = _tally(self.judged)
        misses_too_many = tally["missed"] > _MAX_MISSED * tally["incidents"]
        return misses_too_many or tally["false_alarms"] > _MAX_FALSE_ALARMS * tally["quiet"]

    def findings(self) -> list[Diagnosis]:
        subject = f"judgement of {self.model}"
        if self.error:
            return [Diagnosis(subject, "error", f"stopped after {len(self.judged)} cases: {self.error}")]
        findings = [_summary(f"{subject}, held-out third", self.held_out, "No prompt was tuned on these.")]
        if self.judged != self.held_out:
            findings.insert(0, _summary(subject, self.judged, _CAVEAT))
        for outcome, words in _LABELS.items():
            if names := dict.fromkeys(each.name for each in self.judged if each.outcome == outcome):
                fix = SIZE_HINT if outcome == "false_alarm" and not self.is_small else None
                findings.append(Diagnosis(subject, "warning", f"{words}: {', '.join(names)}", fix))
        if self.has_failed:
            findings.append(Diagnosis(subject, "warning", "it is not fit to judge, so its verdicts count as guesses"))
        return findings

    def as_data(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "error": self.error,
            "small": self.is_small,
            **_tally(self.judged),
            "held_out": _tally(self.held_out),
            "usage": asdict(self.usage),
            "cases": list(map(asdict, self.judged)),
        }


def _tally(judged: list[ScoredSituation]) -> dict[str, int]:
    incidents, outcomes = sum(each.speak for each in judged), Counter(each.outcome for each in judged)
    return {
        "incidents": incidents,
        "quiet": len(judged) - incidents,
        "right": outcomes["right"],
        "missed": outcomes["missed"],
        "false_alarms": outcomes["false_alarm"],
        "no_verdict": outcomes["no_verdict"],
    }


def _summary(subject: str, judged: list[ScoredSituation], remark: str) -> Diagnosis:
    tally = _tally(judged)
    words = _SUMMARY.format(cases=len(judged), **tally)
    return Diagnosis(subject, "ok" if tally["right"] == len(judged) else "warning", f"{words} {remark}")


def load_cases() -> list[Situation]:
    cases = []
    for number, check in enumerate(yaml.safe_load(_CASES.read_text(encoding="utf-8")), start=1):
        for situation in check["situations"]:
            lines = (f"{k} = {json.dumps(v, ensure_ascii=False)} (1m ago)" for k, v in situation["values"].items())
            question = Question(slug(check["name"]), check["prompt"], "\n".join(lines), check["name"])
            at = time.fromisoformat(situation["at"])
            cases.append(Situation(question, at, situation["speak"], held_out=number % 3 == 0))
    return cases


class _StagedClock(Clock):
    """It runs like the host's, from the time of day at which a case takes place."""

    _ahead = timedelta()

    def now(self) -> datetime:
        return super().now() + self._ahead

    def set(self, at: time, zone: tzinfo) -> None:
        self._ahead = datetime.combine(_DAY, at, zone) - super().now()


async def judge(config: Config, name: str, cases: Iterable[Situation]) -> Score:
    score, clock = Score(name, Usage()), _StagedClock()
    with TemporaryDirectory() as folder:
        # It has only this model, allows nothing, and sees none of the owner's files.
        bare, models = default_config(Path(folder) / "config.yaml"), {name: for_trial(config.models[name])}
        bare = replace(bare, timezone=config.timezone, models=models, secrets=config.secrets)
        bridge, job = Bridge(bare, clock, Redactor()), _heartbeat(config, bare)
        async with bridge.opened():
            for case in cases:
                clock.set(case.at, bare.timezone)
                active = bridge.core.runner.activate(job, Run(job.id, "manual", clock.now(), clock.now()), job.id)
                async with active.cleanup:
                    answer = await bridge.features.checks.judge.ask(active, [case.question])
                add_usage(score.usage, active.run.usage)
                if isinstance(answer, Unavailable):
                    score.error = str(answer)
                    break
                score.judged.append(
                    ScoredSituation(case.question.name, case.speak, case.held_out, *_grade(case, answer))
                )
            score.is_small = bool(bridge.features.models.is_small(name))
    if not score.error:
        record_judging(config.data_dir, config.models[name], has_failed=score.has_failed)
    return score


def _heartbeat(config: Config, bare: Config) -> Job:
    """Makes a heartbeat that asks in the style of the owner's, but remembers nothing from one case to the next."""
    plain = define_heartbeat({}, bare)
    own = config.jobs.get("heartbeat", plain)
    assert own.heartbeat
    beat = replace(own.heartbeat, keep_recent_messages=0)
    return replace(plain, heartbeat=beat, thinking=own.thinking, ack_max_chars=own.ack_max_chars)


def _grade(case: Situation, answer: dict[str, list[Verdict]] | TextReply | RunError) -> tuple[Grade, str]:
    """Returns the grade of an answer, and what the model said."""
    if isinstance(answer, RunError):
        return "no_verdict", str(answer)
    if isinstance(answer, TextReply):
        spoke, message = answer.decision.notify, answer.text
    else:
        verdicts = answer[case.question.id]
        spoke = any(verdict.status in ("alert", "notice") for verdict in verdicts)
        message = " ".join(verdict.message for verdict in verdicts).strip()
        if not spoke and any(verdict.status == "unknown" for verdict in verdicts):
            return "no_verdict", message
    if spoke == case.speak:
        return "right", message
    return "false_alarm" if spoke else "missed", message
