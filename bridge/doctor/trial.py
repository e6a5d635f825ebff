"""A model asked as a job would ask it, but with no fallback, no retries and nothing stored."""

from dataclasses import replace
from datetime import timedelta

from bridge.config.models import Model
from bridge.models.messages import Reply
from bridge.models.model_call import ModelQuery
from bridge.models.named_model import NamedModel
from bridge.models.server import SharedHttpClient
from bridge.models.usage import add_usage, usage_of_call
from cron.clock import Clock
from cron.run import Usage

# A local server may have to load the model first.
TRIAL_TIMEOUT = timedelta(minutes=2)


class Trial:
    def __init__(self, name: str, settings: Model, connections: SharedHttpClient, clock: Clock) -> None:
        self.model = NamedModel(
            name, replace(settings, timeout=settings.timeout or TRIAL_TIMEOUT), connections, clock, {}
        )
        self.clock = clock
        self.usage = Usage()
        self.warnings: list[str] = []

    async def ask(self, query: ModelQuery) -> Reply:
        reply, warnings = await self.model.complete(query, self)
        self.warnings += [warning for warning in warnings if warning not in self.warnings]
        return reply

    def check(self) -> None:
        """The owner asked for these calls, so the budget does not stop them."""

    def count(self, input_tokens: int, output_tokens: int) -> None:
        add_usage(self.usage, usage_of_call(input_tokens, output_tokens, self.model.settings.price))
