"""Scores a model on turning sentences into rules."""

import random
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any, Literal

import yaml

from bridge.checks.definitions import define_check
from bridge.config.models import Model
from bridge.doctor.models import for_trial
from bridge.models.errors import UnusableReply
from bridge.models.model_call import question
from bridge.models.named_model import NamedModel
from bridge.models.server import Connections
from bridge.suggestions.recipe import load_recipe
from bridge.suggestions.recipe_filling import fill
from bridge.suggestions.recipe_sensors import Home
from bridge.suggestions.words.reader import read_sentence
from bridge.suggestions.words.scene import Scene, device_sensors
from bridge.suggestions.words.wish import NoRule
from bridge.util.diagnosis import Diagnosis
from cron.clock import Clock
from cron.run import RunError
from cron.schedule import coming_slots
from cron.syntax import parse_schedule
from heartbeat.check import Check
from heartbeat.judging.answer import Answer, Ask
from heartbeat.kinds.device import DeviceWatch, channel_source
from heartbeat.replay import RecordedPoints, Recording, Replay
from heartbeat.suggestions.describe import describe, describe_job
from heartbeat.suggestions.suggestion import Draft
from heartbeat.values.past import Point
from heartbeat.values.types import DeviceChannel, DeviceType, TypedValue

_SENTENCES = Path(__file__).with_name("sentences.yaml")
_MIN_RIGHT = 0.75
_MAX_WRONG = 0.05

Outcome = Literal["right", "rightly refused", "needlessly refused", "wrong"]

_START = datetime(2027, 1, 4, tzinfo=UTC)
_END = _START + timedelta(days=8)
_NUMERIC = ("temperature", "humidity", "co2", "power", "battery")
_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_NEAR_A_LIMIT = 0.2
# From bursts to long spells, so that counts, waits and averages all have something to tell apart.
_MINUTES_HELD = (1, 1, 2, 4, 7, 12, 18, 27, 40, 75, 110, 200, 800)
_TOLERANCE = timedelta(seconds=61)


@dataclass(frozen=True, slots=True)
class SampleSentence:
    text: str
    answers: tuple[Draft, ...]
    """Each of them is right. With none, the sentence must be refused."""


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
    """Returns all of them, or only those that were held out."""
    parts = ["held_out"] if held_out else ["manual", "tuning", "held_out"]
    sentences = []
    for entry in (entry for part in parts for entry in _document()[part]):
        answers = [Draft("wanted", "words", entry["rule"])] if "rule" in entry else []
        if inputs := dict(entry.get("recipe", {})):
            answers.append(fill(load_recipe(inputs.pop("id")), inputs, sample_home()))
        sentences.append(SampleSentence(entry["text"], tuple(answers)))
    return sentences


@cache
def sample_home() -> Home:
    channels = {}
    for name, values in _document()["devices"].items():
        kinds: list[Any] = [*values, "online", *(["battery_low"] if "battery" in values else [])]
        channels[name] = {kind: TypedValue(name, kind, name, "zigbee2mqtt/", name) for kind in kinds}
    return Home("°C", channels)


def sample_scene() -> Scene:
    home = sample_home()
    return Scene(list(device_sensors(home, lambda value: _document()["devices"][value.key].get(value.type))), home)


async def score_model(name: str, settings: Model, cases: Iterable[SampleSentence]) -> WordsScore:
    connections = Connections()
    model, score = NamedModel(name, for_trial(settings), connections, Clock(), {}), WordsScore(name)

    async def ask(instructions: str, prompt: str, answer: Answer) -> dict[str, Any]:
        reply, _ = await model.complete(question(instructions, prompt, answer))
        return reply.answer or {}

    try:
        for case in cases:
            score.tried.append(await try_sentence(case, ask))
    except RunError as error:
        score.error = str(error)
    finally:
        await connections.aclose()
    return score


async def try_sentence(case: SampleSentence, ask: Ask) -> Tried:
    try:
        offered = (await read_sentence(case.text, sample_scene(), ask)).draft("offered")
    except (NoRule, UnusableReply) as error:
        return Tried(case.text, "needlessly refused" if case.answers else "rightly refused", str(error))
    is_right = any(_do_the_same(answer, offered) for answer in case.answers)
    words = describe_job(offered.definition) if offered.is_job else describe(_check(offered), temperature_unit="°C")
    return Tried(case.text, "right" if is_right else "wrong", words)


def _do_the_same(wanted: Draft, offered: Draft) -> bool:
    if wanted.is_job != offered.is_job:
        return False
    if not wanted.is_job and wanted.definition["watch"].keys() == {"site"}:  # a probe has no readings to replay
        return wanted.definition == offered.definition
    if not wanted.is_job:
        return behave_alike(_check(wanted), _check(offered), sample_home().channels)
    try:
        schedules = [parse_schedule(draft.definition["schedule"], UTC) for draft in (wanted, offered)]
    except ValueError:
        return False
    slots, other_slots = (coming_slots(schedule, datetime(2027, 1, 4, tzinfo=UTC), 10) for schedule in schedules)
    return slots == other_slots


@cache
def _document() -> Any:
    return yaml.safe_load(_SENTENCES.read_text(encoding="utf-8"))


def _check(draft: Draft) -> Check:
    return define_check(draft.id, dict(draft.definition))


def behave_alike(wanted: Check, offered: Check, channels: Mapping[str, DeviceChannel]) -> bool:
    """Says whether two rules tell at the same moments, in a replay of invented readings that cross the limits of both.

    Whether a limit itself counts, and how alerts end, is not compared.
    """
    checks = [replace(check, clear_for=timedelta()) for check in (wanted, offered)]
    expected, actual = _moments_told(checks, channels)
    if not expected:
        raise ValueError(f"the readings never make '{wanted.when}' true, so they show nothing")
    is_alike = len(expected) == len(actual)
    return is_alike and all(abs(one - other) <= _TOLERANCE for one, other in zip(expected, actual, strict=True))


def _moments_told(checks: Sequence[Check], channels: Mapping[str, DeviceChannel]) -> list[list[datetime]]:
    numbers = {float(text) for check in checks for each in check.conditions for text in _NUMBER.findall(each.source)}
    levels = sorted({number + offset for number in numbers for offset in (-_NEAR_A_LIMIT, _NEAR_A_LIMIT)} | {-50, 5000})
    watches = [watch for check in checks for watch in check.watch.values() if isinstance(watch, DeviceWatch)]
    watched = {(key, watch.type) for key, each in channels.items() for watch in watches if watch.takes(each)}
    records = [record for key, kind in sorted(watched) for record in _readings(key, kind, levels)]
    recording = Recording(_START, _END, sorted(records, key=lambda record: record.time), channels=channels)
    return [
        [told.time for told in Replay([check], recording).run()[0].notifications if told.kind in ("alert", "notice")]
        for check in checks
    ]


def _readings(key: str, kind: DeviceType, levels: Sequence[float]) -> Iterator[RecordedPoints]:
    chance, time, state = random.Random(f"{key} {kind}"), _START, kind != "online"
    while time < _END:
        minutes = chance.choice(_MINUTES_HELD)
        for _ in range(chance.choice((1, 1, 15)) if minutes == 1 else 1):
            state = not state
            point = Point(time.timestamp(), chance.choice(levels) if kind in _NUMERIC else state, time.timestamp())
            yield RecordedPoints(time, channel_source(key), {kind: point})
            time += timedelta(minutes=minutes, seconds=7)
