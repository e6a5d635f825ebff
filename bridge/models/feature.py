"""The bridge's one way to a model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from bridge.config.current import CurrentConfig
from bridge.models.chain import Chain, with_fallbacks
from bridge.models.fitness import has_failed_judging
from bridge.models.handover import take_quirks
from bridge.models.messages import ModelMessage, Reply, ToolSpec, cleaned, data_message
from bridge.models.model_call import ModelQuery
from bridge.models.named_model import NamedModel
from bridge.models.server import SharedHttpClient
from bridge.models.spending import RunMeter, Spending
from bridge.runs.active import ActiveRun
from bridge.store.key_value import KeyValueStore
from cron.clock import Clock
from cron.language import _
from cron.run import RunError
from heartbeat.judging.answer import Answer


class Models:
    def __init__(self, clock: Clock, current_config: CurrentConfig, spending: Spending, quirks: KeyValueStore) -> None:
        self._clock = clock
        self._current_config = current_config
        self._spending = spending
        self._quirks = quirks
        self._connections = SharedHttpClient()
        self._named: dict[str, NamedModel] = {}

    def load(self) -> None:
        for gone in set(self._quirks) - set(self._current_config.config.models):
            del self._quirks[gone]

    async def start(self) -> None:
        self._spending.start()

    async def stop(self) -> None:
        self._spending.stop()
        await self._connections.close()

    async def complete(
        self,
        active: ActiveRun,
        messages: list[ModelMessage],
        tools: Sequence[ToolSpec] = (),
        answer: Answer | None = None,
    ) -> Reply:
        """One step of a conversation, with the job's model. It raises RunError if no usable reply comes."""
        return await self._complete(active, ModelQuery(messages, tuple(tools), answer))

    async def ask(self, active: ActiveRun, instructions: str, prompt: str, answer: Answer) -> dict[str, Any]:
        """An answer about `prompt`, which may be trimmed. No tools are offered."""
        messages = [{"role": "system", "content": instructions}, data_message("user", "", prompt)]
        reply = await self._complete(active, ModelQuery(messages, answer=answer, answer_only=True))
        assert reply.answer is not None
        return reply.answer

    def is_small(self, name: str | None) -> bool | None:
        """Of a job's `model`; None if it may be. One that does not exist is not: the call to it says what is wrong."""
        try:
            return self._models_for(name)[0].is_small
        except RunError:
            return False

    def only_guesses(self, name: str) -> bool:
        """Says whether that model is known to be small, or has failed `doctor --judge`."""
        config = self._current_config.config
        model = config.models.get(name)
        return model is not None and bool(self.is_small(name) or has_failed_judging(config.data_dir, model))

    async def _complete(self, active: ActiveRun, query: ModelQuery) -> Reply:
        models = self._models_for(active.job.model)
        self._spending.check(active)
        messages = [cleaned(message, self._current_config.redact) for message in query.messages]
        query = replace(query, messages=messages, thinking=active.job.thinking)
        chain = Chain(models, query, active.run, partial(RunMeter, self._spending, active))
        try:
            return await active.retrying(chain.attempt)
        finally:
            chain.end()

    def _models_for(self, wanted: str | None) -> list[NamedModel]:
        configured = self._current_config.config.models
        if not configured:
            raise RunError(_("no model is configured; add one under `models` in config.yaml"))
        if wanted is not None and wanted not in configured:
            raise RunError(f"there is no model '{wanted}' under `models` in config.yaml")
        self._quirks.update(take_quirks(self._current_config.config.data_dir))
        # A model whose settings were edited starts afresh, so a corrected key works at once.
        self._named = {name: old for name, old in self._named.items() if old.settings == configured.get(name)}
        names = with_fallbacks(wanted or next(iter(configured)), configured)
        for name in set(names) - set(self._named):
            self._named[name] = NamedModel(name, configured[name], self._connections, self._clock, self._quirks)
        return [self._named[name] for name in names]
