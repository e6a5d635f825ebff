"""The bridge's one way to a model: a job's model and its fallbacks are asked in turn, within the budget."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from bridge.config.current import CurrentConfig
from bridge.models.errors import ModelError, Unavailable, UnusableReply
from bridge.models.fitness import has_failed_judging
from bridge.models.messages import ModelMessage, Reply, ToolSpec, cleaned
from bridge.models.model_call import ModelQuery, question
from bridge.models.named_model import NamedModel, take_quirks
from bridge.models.server import Connections
from bridge.models.spending import RunMeter, Spending
from bridge.runs.active import ActiveRun
from bridge.store.key_value import KeyValueStore
from cron.clock import Clock
from cron.language import _
from cron.run import RunError
from heartbeat.judging.answer import Answer


@dataclass
class Models:
    clock: Clock
    current_config: CurrentConfig
    spending: Spending
    quirks: KeyValueStore
    _connections: Connections = field(default_factory=Connections)
    _named: dict[str, NamedModel] = field(default_factory=dict)

    def load(self) -> None:
        for gone in set(self.quirks) - set(self.current_config.config.models):
            del self.quirks[gone]

    async def start(self) -> None:
        self.spending.start()

    async def stop(self) -> None:
        self.spending.stop()
        await self._connections.aclose()

    async def complete(
        self,
        active: ActiveRun,
        messages: list[ModelMessage],
        tools: Sequence[ToolSpec] = (),
        answer: Answer | None = None,
    ) -> Reply:
        """Takes one step of a conversation, with the job's model. It raises RunError if no usable reply comes."""
        return await self._complete(active, ModelQuery(messages, tuple(tools), answer))

    async def ask(self, active: ActiveRun, instructions: str, prompt: str, answer: Answer) -> dict[str, Any]:
        """Gets an answer about `prompt`, which may be trimmed. No tools are offered."""
        reply = await self._complete(active, question(instructions, prompt, answer))
        assert reply.answer is not None
        return reply.answer

    def is_small(self, name: str | None) -> bool | None:
        """Says whether a job's `model` is small, or None if it may be. One that does not exist is not."""
        try:
            return self._models_for(name)[0].is_small
        except RunError:
            return False

    def only_guesses(self, name: str) -> bool:
        """Says whether that model is known to be small, or has failed `doctor --judge`."""
        config = self.current_config.config
        model = config.models.get(name)
        return model is not None and bool(self.is_small(name) or has_failed_judging(config.data_dir, model))

    async def _complete(self, active: ActiveRun, query: ModelQuery) -> Reply:
        models = self._models_for(active.job.model)
        self.spending.check(active)
        messages = [cleaned(message, self.current_config.redact) for message in query.messages]
        query = replace(query, messages=messages, thinking=active.job.thinking)
        # A turn that has moved to a fallback goes on there, and does not wait for the first model at every step.
        models.sort(key=lambda model: model.name != active.run.model)
        chain = _Chain(models, query, active, self.spending)
        try:
            return await active.retrying(chain.attempt)
        finally:
            chain.end()

    def _models_for(self, wanted: str | None) -> list[NamedModel]:
        configured = self.current_config.config.models
        if not configured:
            raise RunError(_("no model is configured; add one under `models` in config.yaml"))
        if wanted is not None and wanted not in configured:
            raise RunError(f"there is no model '{wanted}' under `models` in config.yaml")
        self.quirks.update(take_quirks(self.current_config.config.data_dir))
        # A model whose settings were edited starts afresh, so a corrected key works at once.
        self._named = {name: old for name, old in self._named.items() if old.settings == configured.get(name)}
        names = [wanted or next(iter(configured))]
        for name in names:  # It grows: the model, its fallbacks, then theirs.
            names += [fallback for fallback in dict.fromkeys(configured[name].fallback) if fallback not in names]
        for name in set(names) - set(self._named):
            self._named[name] = NamedModel(name, configured[name], self._connections, self.clock, self.quirks)
        return [self._named[name] for name in names]


@dataclass
class _Chain:
    """`attempt` goes down the chain once. It is what a run retries, so a fallback never waits for a backoff."""

    models: list[NamedModel]
    query: ModelQuery
    active: ActiveRun
    spending: Spending
    _failures: dict[str, ModelError] = field(default_factory=dict)
    _asked: set[NamedModel] = field(default_factory=set)

    async def attempt(self) -> Reply:
        for model in self.models:
            if reply := await self._ask(model):
                return reply
        raise self._all_failed()

    def end(self) -> None:
        for model in self._asked:
            if model.name in self._failures:
                model.availability.start_cooldown()

    async def _ask(self, model: NamedModel) -> Reply | None:
        earlier = self._failures.get(model.name)
        if earlier and not earlier.retryable:
            return None
        self.active.run.model = model.name
        self.active.run.details["model_id"] = model.settings.model
        if not earlier and (blocked := model.availability.cooldown_error()):
            blocked.retryable = False
            self._failures[model.name] = blocked
            return None
        only_once = not earlier and model.availability.known_down
        self._asked.add(model)
        meter = RunMeter(self.spending, self.active, model.name, model.settings.price)
        try:
            reply, warnings = await model.complete(self.query, meter)
        except ModelError as error:
            error.retryable = error.retryable and not (only_once and error.fault == "down")
            self._failures[model.name] = error
            return None
        self._failures.pop(model.name, None)
        passed_over = [f"Model '{name}' was passed over: {error}" for name, error in self._failures.items()]
        for warning in passed_over + warnings:
            self.active.run.warn(warning)
        return reply

    def _all_failed(self) -> RunError:
        reason = "; ".join(
            _("model '{name}': {error}", name=name, error=error) for name, error in self._failures.items()
        )
        if all(error.fault == "unusable" for error in self._failures.values()):
            return UnusableReply(reason)
        waits = [error.retry_after or timedelta() for error in self._failures.values() if error.retryable]
        return Unavailable(reason, retryable=bool(waits), retry_after=min(waits, default=None) or None)
