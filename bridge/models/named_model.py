"""A model of the `models` section, with what is known about it."""

import hashlib
from collections.abc import MutableMapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from bridge.config.models import Model
from bridge.models.availability import Availability
from bridge.models.errors import ModelError
from bridge.models.messages import Reply
from bridge.models.model_call import ModelCall, ModelQuery, UsageMeter
from bridge.models.output_modes import MODES_WITH_TOOLS
from bridge.models.server import ModelServer, SharedHttpClient
from bridge.models.server_quirks import ServerQuirks
from bridge.models.size import is_small
from cron.clock import Clock

# Servers get updated and given more context without a change to our config.
QUIRKS_LIFETIME = timedelta(days=1)


class NamedModel:
    def __init__(
        self, name: str, settings: Model, connections: SharedHttpClient, clock: Clock, store: MutableMapping[str, Any]
    ) -> None:
        self.name = name
        self.settings = settings
        self.availability = Availability(clock)
        self._server = ModelServer(settings, connections, clock)
        self._clock = clock
        self._store = store
        identity = (settings.base_url, settings.model, settings.api, settings.context, settings.options)
        self._fingerprint = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]

    @property
    def quirks(self) -> ServerQuirks:
        known = self._known()
        lasting = ServerQuirks(parameters=known.get("parameters"), is_ollama=known.get("ollama", False))
        if self._is_recent(known):
            return replace(
                lasting, mode=known["way"], refuses=tuple(known["refuses"]), prompt_limit=known["prompt_limit"]
            )
        # A model that makes no usable tool call does not learn it overnight, and finding that out costs slow calls.
        if known and known["way"] not in MODES_WITH_TOOLS:
            return replace(lasting, mode="schema")
        return lasting

    @property
    def is_small(self) -> bool | None:
        return is_small(self.settings, self.quirks)

    def as_stored(self, quirks: ServerQuirks) -> dict[str, Any]:
        known = self._known()
        since = known["since"] if self._is_recent(known) else self._clock.now().isoformat()
        learned = {"way": quirks.mode, "refuses": quirks.refuses, "prompt_limit": quirks.prompt_limit}
        return {
            **learned,
            "parameters": quirks.parameters,
            "ollama": quirks.is_ollama,
            "of": self._fingerprint,
            "since": since,
        }

    async def complete(self, query: ModelQuery, meter: UsageMeter) -> tuple[Reply, list[str]]:
        """One attempt. Returns the reply and warnings about it."""
        before = self.quirks
        call = ModelCall(self.settings, self._server, before, query, meter)
        try:
            reply = await call.run()
        except ModelError as error:
            self.availability.record_failure(error)
            raise
        finally:
            # A small model may never finish the question that is too hard for it, so its size is kept in any case.
            if call.quirks.parameters != before.parameters:
                self._store[self.name] = self.as_stored(replace(before, parameters=call.quirks.parameters))
        self.availability.record_success()
        if call.quirks != before:
            self._store[self.name] = self.as_stored(call.quirks)
        return reply, call.warnings

    def _known(self) -> dict[str, Any]:
        known: dict[str, Any] = self._store.get(self.name, {})
        return known if known.get("of") == self._fingerprint else {}

    def _is_recent(self, known: dict[str, Any]) -> bool:
        return bool(known) and self._clock.now() - datetime.fromisoformat(known["since"]) < QUIRKS_LIFETIME
