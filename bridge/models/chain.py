"""A run's model and its fallbacks, asked in turn."""

from collections.abc import Callable, Mapping
from datetime import timedelta

from bridge.config.models import Model
from bridge.models.errors import ModelError, Unavailable, UnusableReply
from bridge.models.messages import Reply
from bridge.models.model_call import ModelQuery, UsageMeter
from bridge.models.named_model import NamedModel
from bridge.runs.warnings import warn
from cron.language import _
from cron.run import Run, RunError


def with_fallbacks(first: str, models: Mapping[str, Model]) -> list[str]:
    """The model, its fallbacks, then theirs; each once."""
    names = [first]
    for name in names:
        names += [fallback for fallback in dict.fromkeys(models[name].fallback) if fallback not in names]
    return names


class Chain:
    """`attempt` goes down the chain once. It is what a run retries, so a fallback never waits for a backoff."""

    def __init__(
        self, models: list[NamedModel], query: ModelQuery, run: Run, meter: Callable[[NamedModel], UsageMeter]
    ) -> None:
        # A turn that has moved to a fallback goes on there, and does not wait for the first model at every step.
        self._models = sorted(models, key=lambda model: model.name != run.model)
        self._query = query
        self._run = run
        self._meter = meter
        self._failures: dict[str, ModelError] = {}
        self._asked: set[NamedModel] = set()

    async def attempt(self) -> Reply:
        for model in self._models:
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
        self._run.model = model.name
        self._run.details["model_id"] = model.settings.model
        if not earlier and (blocked := model.availability.cooldown_error()):
            blocked.retryable = False
            self._failures[model.name] = blocked
            return None
        only_once = not earlier and model.availability.known_down
        self._asked.add(model)
        try:
            reply, warnings = await model.complete(self._query, self._meter(model))
        except ModelError as error:
            error.retryable = error.retryable and not (only_once and error.fault == "down")
            self._failures[model.name] = error
            return None
        self._failures.pop(model.name, None)
        passed_over = [f"Model '{name}' was passed over: {error}" for name, error in self._failures.items()]
        for warning in passed_over + warnings:
            warn(self._run, warning)
        return reply

    def _all_failed(self) -> RunError:
        reason = "; ".join(
            _("model '{name}': {error}", name=name, error=error) for name, error in self._failures.items()
        )
        if all(error.fault == "unusable" for error in self._failures.values()):
            return UnusableReply(reason)
        waits = [error.retry_after or timedelta() for error in self._failures.values() if error.retryable]
        return Unavailable(reason, retryable=bool(waits), retry_after=min(waits, default=None) or None)
