"""Puts the household cases through the real heartbeat turn, in a bridge of their own that has no broker."""

import json
from collections.abc import Iterable
from dataclasses import replace
from datetime import date, datetime, time, timedelta, tzinfo
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from bridge.app.bridge import Bridge
from bridge.config.definition import define_heartbeat
from bridge.config.job import Job
from bridge.config.load import Config
from bridge.doctor.score import Score, ScoredSituation, Situation
from bridge.doctor.trial import TRIAL_TIMEOUT
from bridge.models.errors import Unavailable
from bridge.models.fitness import record_judging
from bridge.models.usage import add_usage
from bridge.util.redaction import Redactor
from cron.clock import Clock
from cron.run import Run, RunError, Usage
from heartbeat.check import slug
from heartbeat.judging.modes import TextReply
from heartbeat.judging.report import Question, Verdict

_CASES = Path(__file__).with_name("cases.yaml")
# The date is in the prompt, so another one could give another score.
_DAY = date(2026, 5, 13)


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
        bare = _bare_config(config, name, Path(folder))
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
                score.judged.append(_judged(case, answer))
            score.is_small = bool(bridge.features.models.is_small(name))
    if not score.error:
        record_judging(config.data_dir, config.models[name], has_failed=score.has_failed)
    return score


def _bare_config(config: Config, name: str, folder: Path) -> Config:
    """Only this model: no fallback, nothing allowed, and none of the owner's files."""
    model = config.models[name]
    return Config(
        timezone=config.timezone,
        models={name: replace(model, fallback=(), timeout=model.timeout or TRIAL_TIMEOUT)},
        secrets=config.secrets,
        path=folder / "config.yaml",
        data_dir=folder / "data",
        jobs_dir=folder / "jobs",
        checks_dir=folder / "checks",
        scripts_dir=folder / "scripts",
        workspace=folder / "workspace",
    )


def _heartbeat(config: Config, bare: Config) -> Job:
    """It asks in the style of the owner's, but remembers nothing from one case to the next."""
    plain = define_heartbeat({}, bare)
    own = config.jobs.get("heartbeat", plain)
    assert own.heartbeat
    beat = replace(own.heartbeat, keep_recent_messages=0)
    return replace(plain, heartbeat=beat, thinking=own.thinking, ack_max_chars=own.ack_max_chars)


def _judged(case: Situation, answer: dict[str, list[Verdict]] | TextReply | RunError) -> ScoredSituation:
    if isinstance(answer, RunError):
        return ScoredSituation(case, None, str(answer))
    if isinstance(answer, TextReply):
        return ScoredSituation(case, answer.decision.notify, answer.text)
    verdicts = answer[case.question.id]
    statuses = {verdict.status for verdict in verdicts}
    spoke = True if statuses & {"alert", "notice"} else None if "unknown" in statuses else False
    return ScoredSituation(case, spoke, " ".join(verdict.message for verdict in verdicts).strip())
