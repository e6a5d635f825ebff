"""Makes suggestions from the owner's sentences."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from bridge.checks.definitions import main_heartbeat
from bridge.config.current import CurrentConfig
from bridge.config.definition import adhoc_job
from bridge.homeassistant.connection import connect
from bridge.models.feature import Models
from bridge.operations.table import RequestError
from bridge.runs.runner import Runner
from bridge.suggestions.appliances import ApplianceFits
from bridge.suggestions.savings import Savings
from bridge.suggestions.service import Suggestions
from bridge.suggestions.words.reader import read_sentence
from bridge.suggestions.words.scene import Scene, device_sensors, entity_sensors, own_sensor
from bridge.suggestions.words.wish import NoRule
from cron.clock import Clock
from cron.duration import format_duration
from cron.language import _
from cron.run import Run, RunError, new_id
from heartbeat.check import Check
from heartbeat.judging.answer import Answer
from heartbeat.kinds.device import device_value
from heartbeat.suggestions.backtest_words import NEARLY_ALWAYS
from heartbeat.suggestions.suggestion import Suggestion
from heartbeat.values.latest import Values
from heartbeat.values.types import TypedValue

MAX_WAITING_CALLS = 20
_JOB_ID = "suggestion.add"


@dataclass(eq=False)
class WordSuggestions:
    clock: Clock
    current_config: CurrentConfig
    runner: Runner
    models: Models
    values: Values
    fits: ApplianceFits
    suggestions: Suggestions
    savings: Savings
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    _waiting: int = 0

    async def add(self, text: str, *, by_owner: bool) -> Suggestion:
        """Reads a sentence and stores its suggestion. Raises NoRule with a reason or a question."""
        ask = partial(self.ask, retries=0)  # A person waits, and had better hear at once that the model is down.
        reading = await read_sentence(text, await self.scene(by_owner=by_owner), ask)
        # One that waits already keeps its id, so that saying it again makes no second one.
        same = (each.id for each in self.suggestions.stored() if reading.draft(each.id).definition == each.definition)
        is_job = reading.draft("trial").is_job
        draft = reading.draft(next(same, None) or self.suggestions.free_id(reading.title, is_job=is_job))
        draft = replace(draft, tokens_saved=self.savings.share_of_a_line([text]))
        # It gets no rights by this. Those of whoever accepts it decide.
        self.suggestions.add(draft, by_owner=True)
        [suggestion] = await self.suggestions.previews([draft])
        if suggestion.backtest == _(NEARLY_ALWAYS):
            self.suggestions.withdraw(draft.id)
            raise NoRule(_("is the limit right? This was true nearly all the time: {rule}", rule=suggestion.summary))
        return suggestion

    @property
    def model_name(self) -> str:
        """The name of the heartbeat's model, or else of the first of `models`."""
        config = self.current_config.config
        return main_heartbeat(config).model or next(iter(config.models), "")

    async def scene(self, *, by_owner: bool = False) -> Scene:
        """Gathers what a sentence may name. Of the entities without a type, `allow` limits all but the owner."""
        home, config = self.suggestions.home(), self.current_config.config
        sensors = list(device_sensors(home, self._value_now))
        if config.homeassistant.url and (patterns := ["*.*"] if by_owner else config.allow.entities):
            with suppress(RunError):  # the devices can be named while Home Assistant is away
                async with connect(config.homeassistant) as connection:
                    sensors += entity_sensors(home, await connection.states(patterns))
        meters = (key for key, channel in home.channels.items() if "power" in channel)
        return Scene(sensors, home, {key: self.fits.thresholds_of(key) for key in meters})

    def scene_of(self, check: Check) -> Scene:
        """Gathers only what the check watches."""
        return Scene([own_sensor(name, watch, self.values, self.clock.now()) for name, watch in check.watch.items()])

    def _value_now(self, typed: TypedValue) -> object:
        last = device_value(self.values, typed.key, typed.type)
        return last and last.value

    async def ask(self, instructions: str, prompt: str, answer: Answer, **job_options: Any) -> dict[str, Any]:
        """Asks the model, outside the queue of runs, since a chat that asks has the turn there."""
        if self._waiting >= MAX_WAITING_CALLS:
            raise RequestError(_("too many requests; {n} sentences wait for the model", n=self._waiting), "too_many")
        job = adhoc_job(_JOB_ID, "ask", self.current_config.config, model=self.model_name or None, **job_options)
        self._waiting += 1
        try:
            async with self._turn, self.clock.timeout(job.timeout):
                run = Run(job.id, "manual", self.clock.now(), self.clock.now())
                active = self.runner.activate(job, run, f"{_JOB_ID} {new_id()}")
                return await self.models.ask(active, instructions, prompt, answer)
        except TimeoutError:
            raise RunError(_("the model did not answer within {time}", time=format_duration(job.timeout))) from None
        finally:
            self._waiting -= 1
