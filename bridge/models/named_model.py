"""A model of the `models` section, with what is known about it."""

import hashlib
from collections.abc import MutableMapping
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
from cron.clock import Clock

# Servers get updated and given more context without a change to our config.
QUIRKS_LIFETIME = timedelta(days=1)
MAX_SMALL_PARAMETERS = 5 * 10**9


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
        if self._is_recent(known):
            return ServerQuirks(known["way"], tuple(known["refuses"]), known["prompt_limit"], known.get("parameters"))
        # A model that makes no usable tool call does not learn it overnight, and finding that out costs slow calls.
        if known and known["way"] not in MODES_WITH_TOOLS:
            return ServerQuirks("schema", parameters=known.get("parameters"))
        return ServerQuirks()

    @property
    def is_small(self) -> bool:
        """Unless the owner says, only a model that has shown itself both little and unable to call a tool."""
        if self.settings.small is not None:
            return self.settings.small
        quirks = self.quirks
        return quirks.mode not in MODES_WITH_TOOLS and 0 < (quirks.parameters or 0) <= MAX_SMALL_PARAMETERS

    def as_stored(self, quirks: ServerQuirks) -> dict[str, Any]:
        known = self._known()
        since = known["since"] if self._is_recent(known) else self._clock.now().isoformat()
        learned = {"way": quirks.mode, "refuses": quirks.refuses, "prompt_limit": quirks.prompt_limit}
        return {**learned, "parameters": quirks.parameters, "of": self._fingerprint, "since": since}

    async def complete(self, query: ModelQuery, meter: UsageMeter) -> tuple[Reply, list[str]]:
        """One attempt. Returns the reply and warnings about it."""
        before = self.quirks
        call = ModelCall(self.settings, self._server, before, query, meter)
        try:
            reply = await call.run()
        except ModelError as error:
            self.availability.record_failure(error)
            raise
        self.availability.record_success()
        if call.quirks != before:
            self._store[self.name] = self.as_stored(call.quirks)
        return reply, call.warnings

    def _known(self) -> dict[str, Any]:
        known: dict[str, Any] = self._store.get(self.name, {})
        return known if known.get("of") == self._fingerprint else {}

    def _is_recent(self, known: dict[str, Any]) -> bool:
        return bool(known) and self._clock.now() - datetime.fromisoformat(known["since"]) < QUIRKS_LIFETIME
