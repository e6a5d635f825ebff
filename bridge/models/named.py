"""A model of the `models` section, with what is known about it."""

import hashlib
from collections.abc import MutableMapping
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

from bridge.config.models import Model
from bridge.models.availability import Availability
from bridge.models.errors import ModelError
from bridge.models.messages import Reply
from bridge.models.server import Connections, Server
from bridge.models.server_quirks import Habits
from bridge.models.step import Meter, Question, Step
from cron.clock import Clock

# Servers get updated and given more context without a change to our config.
HABITS_LAST = timedelta(days=1)


class NamedModel:
    def __init__(
        self, name: str, settings: Model, connections: Connections, clock: Clock, memory: MutableMapping[str, Any]
    ) -> None:
        self.name = name
        self.settings = settings
        self.availability = Availability(clock)
        self._server = Server(settings, connections, clock)
        self._clock = clock
        self._memory = memory
        identity = (settings.base_url, settings.model, settings.api, settings.context, settings.options)
        self._fingerprint = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]

    @property
    def habits(self) -> Habits:
        known = self._known()
        return Habits(known["way"], tuple(known["refuses"]), known["prompt_limit"]) if known else Habits()

    async def complete(self, question: Question, meter: Meter) -> tuple[Reply, list[str]]:
        """One attempt. Returns the reply and warnings about it."""
        before = self.habits
        step = Step(self.settings, self._server, before, question, meter)
        try:
            reply = await step.run()
        except ModelError as error:
            self.availability.failed(error)
            raise
        self.availability.answered()
        if step.habits != before:
            since = self._known().get("since") or self._clock.now().isoformat()
            self._memory[self.name] = {**asdict(step.habits), "of": self._fingerprint, "since": since}
        return reply, step.warnings

    def _known(self) -> dict[str, Any]:
        known: dict[str, Any] = self._memory.get(self.name, {})
        if known.get("of") != self._fingerprint:
            return {}
        return known if self._clock.now() - datetime.fromisoformat(known["since"]) < HABITS_LAST else {}
