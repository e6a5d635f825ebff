"""Scores a model on turning sentences into rules."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

import yaml

from bridge.checks.files import define_check
from bridge.config.models import Model
from bridge.doctor.behaviour import behave_alike
from bridge.doctor.trial import Trial
from bridge.models.errors import UnusableReply
from bridge.models.messages import data_message
from bridge.models.model_call import ModelQuery
from bridge.models.server import SharedHttpClient
from bridge.util.diagnosis import Diagnosis
from cron.clock import Clock
from cron.run import RunError
from heartbeat.check import Check
from heartbeat.judging.answer import Answer, Ask
from heartbeat.suggestions.describe import describe
from heartbeat.suggestions.words.home import Home
from heartbeat.suggestions.words.refusal import NoRule
from heartbeat.suggestions.words.translate import translate
from heartbeat.values.types import Channel, TypedValue

_SENTENCES = Path(__file__).with_name("sentences.yaml")
_MIN_RIGHT = 0.85
_MAX_WRONG = 0.05

Outcome = Literal["right", "rightly refused", "needlessly refused", "wrong"]


@dataclass(frozen=True, slots=True)
class SampleSentence:
    text: str
    rule: Check | None
    """None if no rule can say it."""


@dataclass(frozen=True, slots=True)
class Tried:
    text: str
    outcome: Outcome
    answer: str
    """The rule in words, or the refusal."""


@dataclass(slots=True)
class WordsScore:
    model: str
    tried: list[Tried] = field(default_factory=list)
    error: str | None = None
    """Why it ended early."""

    def count(self, *outcomes: Outcome) -> int:
        return sum(each.outcome in outcomes for each in self.tried)

    def as_data(self) -> dict[str, Any]:
        return asdict(self) | {"right": self.count("right", "rightly refused"), "wrong": self.count("wrong")}

    def findings(self) -> Iterator[Diagnosis]:
        subject, total = f"words {self.model}", len(self.tried)
        for each in (each for each in self.tried if each.outcome in ("needlessly refused", "wrong")):
            yield Diagnosis(subject, "warning", f'{each.outcome}: "{each.text}": {each.answer}')
        if self.error:
            yield Diagnosis(subject, "error", f"it stopped after {total} sentences: {self.error}")
            return
        right, wrong = self.count("right", "rightly refused"), self.count("wrong")
        is_good = right >= _MIN_RIGHT * total and wrong <= _MAX_WRONG * total
        message = (
            f"{right} of {total} sentences got the right rule ({self.count('right')}) or were rightly refused "
            f"({self.count('rightly refused')}); {self.count('needlessly refused')} were needlessly refused, "
            f"and {wrong} got a wrong rule"
        )
        yield Diagnosis(subject, "ok" if is_good else "warning", message)


def load_sentences(*, held_out: bool) -> list[SampleSentence]:
    """All of them, or only the third that was held out."""
    entries = _document()["held_out"] if held_out else _document()["tuning"] + _document()["held_out"]
    return [SampleSentence(entry["text"], _check(entry["rule"]) if "rule" in entry else None) for entry in entries]


def channels() -> dict[str, Channel]:
    return {
        name: {kind: TypedValue(name, kind, name, "zigbee2mqtt/", name) for kind in _with_implied(kinds)}
        for name, kinds in _document()["devices"].items()
    }


async def score_model(name: str, settings: Model, cases: Iterable[SampleSentence]) -> WordsScore:
    connections = SharedHttpClient()
    trial = Trial(name, settings, connections, Clock())

    async def ask(instructions: str, prompt: str, answer: Answer) -> dict[str, Any]:
        messages = [{"role": "system", "content": instructions}, data_message("user", "", prompt)]
        return (await trial.ask(ModelQuery(messages, answer=answer, answer_only=True))).answer or {}

    try:
        return await score_words(name, ask, cases)
    finally:
        await connections.close()


async def score_words(model: str, ask: Ask, cases: Iterable[SampleSentence]) -> WordsScore:
    score, home = WordsScore(model), Home((each for channel in channels().values() for each in channel.values()), "°C")
    for case in cases:
        try:
            score.tried.append(await _try(case, home, ask))
        except RunError as error:
            score.error = str(error)
            break
    return score


async def _try(case: SampleSentence, home: Home, ask: Ask) -> Tried:
    try:
        offered = define_check("offered", (await translate(case.text, home, ask)).definition)
    except (NoRule, UnusableReply) as error:
        return Tried(case.text, "needlessly refused" if case.rule else "rightly refused", str(error))
    is_right = case.rule is not None and behave_alike(case.rule, offered, channels())
    return Tried(case.text, "right" if is_right else "wrong", describe(offered, temperature_unit="°C"))


@cache
def _document() -> Any:
    return yaml.safe_load(_SENTENCES.read_text(encoding="utf-8"))


def _with_implied(kinds: list[Any]) -> list[Any]:
    return [*kinds, "online", *(["battery_low"] if "battery" in kinds else [])]


def _check(rule: Mapping[str, Any]) -> Check:
    definition: dict[str, Any] = dict(rule) | {"watch": {}}
    for name, source in rule["watch"].items():
        device, kind = source.split("/")
        if device.startswith("*"):
            others = [other for other in _document()["devices"] if not other.endswith(device[1:])]
            definition["watch"][name] = {"type": kind, "exclude": others}
            definition["for_each"] = name
        else:
            definition["watch"][name] = {"type": kind, "device": device}
    return define_check("wanted", definition)
