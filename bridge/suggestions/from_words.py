"""Suggestions from the owner's sentences."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from bridge.config.current import CurrentConfig
from bridge.config.definition import adhoc_job
from bridge.homeassistant.connection import connect
from bridge.models.feature import Models
from bridge.operations.table import RequestError
from bridge.runs.runner import Runner
from bridge.suggestions.appliances import ApplianceFits
from bridge.suggestions.recipe_sensors import Home
from bridge.suggestions.savings import Savings
from bridge.suggestions.service import Suggestions
from bridge.suggestions.words.reader import read_sentence
from bridge.suggestions.words.scene import Scene, device_sensors, entity_sensors, own_sensor
from bridge.suggestions.words.wish import NoRule
from cron.clock import Clock
from cron.duration import format_duration
from cron.run import Run, RunError, new_id
from heartbeat.check import Check
from heartbeat.judging.answer import Answer
from heartbeat.kinds.device import device_value
from heartbeat.suggestions.backtest_words import NEARLY_ALWAYS
from heartbeat.suggestions.suggestion import Suggestion
from heartbeat.values.latest import Values
from heartbeat.values.sample import Sample
from heartbeat.values.types import TypedValue

MAX_WAITING_CALLS = 20
_JOB_ID = "suggestion.add"


class Translator:
    """The model and the home, as a sentence needs them."""

    def __init__(
        self,
        clock: Clock,
        current_config: CurrentConfig,
        runner: Runner,
        models: Models,
        values: Values,
        fits: ApplianceFits,
        home: Callable[[], Home],
    ) -> None:
        self._clock = clock
        self._current_config = current_config
        self._runner = runner
        self._models = models
        self._values = values
        self._fits = fits
        self._home = home
        self._turn = asyncio.Lock()
        self._waiting = 0

    @property
    def model_name(self) -> str | None:
        """The heartbeat's. None is the first of `models`."""
        heartbeat = self._current_config.config.jobs.get("heartbeat")
        return heartbeat.model if heartbeat else None

    @property
    def model_id(self) -> str:
        models = self._current_config.config.models
        model = models.get(self.model_name or next(iter(models), ""))
        return model.model if model else ""

    async def scene(self, *, by_owner: bool = False) -> Scene:
        """Of the entities without a type, only the owner may name any that `allow.entities` does not grant."""
        home, config = self._home(), self._current_config.config
        sensors = list(device_sensors(home, self._value_now))
        if config.homeassistant.url and (patterns := ["*.*"] if by_owner else config.allow.entities):
            with suppress(RunError):  # the devices can be named while Home Assistant is away
                async with connect(config.homeassistant) as connection:
                    sensors += entity_sensors(home, await connection.states(patterns))
        meters = (key for key, channel in home.channels.items() if "power" in channel)
        return Scene(sensors, home, {key: self._fits.thresholds_of(key) for key in meters})

    def scene_of(self, check: Check) -> Scene:
        """It has only what the check watches."""
        now = self._clock.now()
        return Scene(
            [
                own_sensor(name, watch, Sample() if watch.is_wildcard else self._values.sample(watch, None, now))
                for name, watch in check.watch.items()
            ]
        )

    def _value_now(self, typed: TypedValue) -> object:
        last = device_value(self._values, typed.key, typed.type)
        return last and last.value

    async def ask(self, instructions: str, prompt: str, answer: Answer) -> dict[str, Any]:
        """It does not wait in the queue of runs, since a chat that asks has the turn there."""
        if self._waiting >= MAX_WAITING_CALLS:
            raise RequestError(f"too many requests; {MAX_WAITING_CALLS} sentences wait for the model", "too_many")
        self._waiting += 1
        try:
            async with self._turn:
                return await self._ask(instructions, prompt, answer)
        finally:
            self._waiting -= 1

    async def _ask(self, instructions: str, prompt: str, answer: Answer) -> dict[str, Any]:
        job, now = adhoc_job(_JOB_ID, "ask", self._current_config.config, model=self.model_name), self._clock.now()
        active = self._runner.activate(job, Run(job.id, "manual", now, now), f"{_JOB_ID} {new_id()}")
        try:
            async with self._clock.timeout(job.timeout):
                return await self._models.ask(active, instructions, prompt, answer)
        except TimeoutError:
            raise RunError(f"the model did not answer within {format_duration(job.timeout)}") from None


class WordSuggestions:
    def __init__(self, translator: Translator, suggestions: Suggestions, savings: Savings) -> None:
        self._translator = translator
        self._suggestions = suggestions
        self._savings = savings

    async def add(self, text: str, *, by_owner: bool = False) -> Suggestion:
        reading = await read_sentence(text, await self._translator.scene(by_owner=by_owner), self._translator.ask)
        # One that waits already keeps its id, so that saying it again makes no second one.
        same = (each.id for each in self._suggestions.stored() if reading.draft(each.id).definition == each.definition)
        is_job = reading.draft("trial").is_job
        draft = reading.draft(next(same, None) or self._suggestions.free_id(reading.title, is_job=is_job))
        draft = replace(draft, reason=reading.remarks, tokens_saved=self._savings.share_of_a_line([text]))
        # It gets no rights by this. Those of whoever accepts it decide.
        self._suggestions.add(draft, by_owner=True)
        [suggestion] = await self._suggestions.previews([draft])
        if suggestion.backtest == NEARLY_ALWAYS:
            self._suggestions.withdraw(draft.id)
            raise NoRule(f"is the limit right, and on the right side? This {NEARLY_ALWAYS}: {suggestion.summary}")
        return suggestion
