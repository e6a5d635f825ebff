"""Suggestions from the owner's sentences."""

import asyncio
from typing import TYPE_CHECKING, Any

from bridge.config.current import CurrentConfig
from bridge.config.definition import adhoc_job
from bridge.models.feature import Models
from bridge.operations.table import RequestError
from bridge.runs.runner import Runner
from bridge.suggestions.appliances import ApplianceFits
from bridge.suggestions.savings import Savings
from bridge.suggestions.service import Suggestions
from bridge.util import lazy
from cron.clock import Clock
from cron.duration import format_duration
from cron.run import Run, RunError, new_id
from heartbeat.check import Check
from heartbeat.judging.answer import Answer
from heartbeat.suggestions.suggestion import Draft, Suggestion
from heartbeat.values.latest import Values

if TYPE_CHECKING:  # The word lists take more than a megabyte, and most bridges never read a sentence.
    from heartbeat.suggestions.words.home import Home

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
    ) -> None:
        self._clock = clock
        self._current_config = current_config
        self._runner = runner
        self._models = models
        self._values = values
        self._fits = fits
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

    async def home(self) -> "Home":
        await lazy.load("heartbeat.suggestions.words.translate")
        from heartbeat.suggestions.words.home import Home

        values = [value for channel in self._values.channels.values() for value in channel.values()]
        thresholds = {value.key: self._fits.thresholds_of(value.key) for value in values if value.type == "power"}
        return await asyncio.to_thread(Home, values, self._current_config.config.temperature_unit, thresholds)

    def home_of(self, check: Check) -> "Home":
        """It has only what the check watches."""
        from heartbeat.suggestions.words.home import Home
        from heartbeat.suggestions.words.own_watches import own_watches

        unit, now = self._current_config.config.temperature_unit, self._clock.now()
        single = {name: watch for name, watch in check.watch.items() if not watch.is_wildcard}
        units = {name: self._values.sample(watch, None, now).unit for name, watch in single.items()}
        return Home(own_watches(check, units, unit), unit)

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

    async def add(self, text: str) -> Suggestion:
        home = await self._translator.home()
        from heartbeat.suggestions.words.translate import translate

        rule = await translate(text, home, self._translator.ask)
        # A rule that waits already keeps its id, so that saying it again makes no second one.
        same = (draft.id for draft in self._suggestions.stored() if draft.definition == rule.definition)
        draft_id = next(same, None) or self._suggestions.free_id(rule.title)
        saved = self._savings.share_of_a_line([text])
        draft = Draft(draft_id, "words", rule.definition, rule.remarks, tokens_saved=saved)
        self._suggestions.add(draft)
        return (await self._suggestions.previews([draft]))[0]
