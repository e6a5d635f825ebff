"""A model of the `models` section: its quirks, and whether it is worth asking right now."""

import hashlib
import json
import logging
from collections.abc import MutableMapping
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from bridge.config.models import Model
from bridge.models.errors import ModelError
from bridge.models.fitness import is_small
from bridge.models.messages import Reply
from bridge.models.model_call import ModelCall, ModelQuery
from bridge.models.server import Connections, ModelServer
from bridge.models.server_quirks import MODES_WITH_TOOLS, ServerQuirks
from bridge.models.spending import RunMeter
from bridge.util.files import write_atomically
from cron.clock import Clock
from cron.language import _
from cron.wording import worded_duration

log = logging.getLogger(__name__)

FAILURES_TO_BE_DOWN = 3
# A cooldown spares a struggling server and each run its wait. It is also how late a recovery can be noticed.
FIRST_COOLDOWN = timedelta(seconds=5)
MAX_COOLDOWN = timedelta(minutes=1)
# An outage this long ago says nothing about now, so the next run gets all its retries.
OUTAGE_EXPIRY = timedelta(minutes=10)

# Servers get updated and given more context without a change to our config.
QUIRKS_LIFETIME = timedelta(days=1)
_QUIRKS_FILE = "models-from-doctor.json"


class Availability:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._failures = 0
        self._error: ModelError | None = None
        self._failed_at = clock.now()
        self._cooldown: timedelta | None = None

    @property
    def known_down(self) -> bool:
        """Whether a run should try only once, without retries."""
        return self._cooldown is not None and self._since_failure() < OUTAGE_EXPIRY

    def cooldown_error(self) -> ModelError | None:
        """Returns the error for a run that should not even try."""
        if not self._error or self._cooldown is None or self._since_failure() >= self._cooldown:
            return None
        state = _("it is known to be down") if self._error.fault == "down" else _("it is known to be locked out")
        wait = worded_duration(self._cooldown - self._since_failure())
        return ModelError(
            self._error.fault,
            _("{error}; {state}, and is tried again in {duration}", error=self._error, state=state, duration=wait),
        )

    def record_success(self) -> None:
        self._failures = 0
        self._error = self._cooldown = None

    def record_failure(self, error: ModelError) -> None:
        if error.fault not in ("down", "login", "billing"):  # the server is there, and lets us in
            self.record_success()
            return
        if self._since_failure() >= OUTAGE_EXPIRY:
            self.record_success()
        self._failures += 1
        self._error = error
        self._failed_at = self._clock.now()

    def start_cooldown(self) -> None:
        """Rests the model once a run has given up on it. Until then, a retry may still succeed."""
        if self._error and (self._error.fault != "down" or self._failures >= FAILURES_TO_BE_DOWN):
            self._cooldown = min(self._cooldown * 2, MAX_COOLDOWN) if self._cooldown else FIRST_COOLDOWN

    def _since_failure(self) -> timedelta:
        return abs(self._clock.now() - self._failed_at)


class NamedModel:
    def __init__(
        self, name: str, settings: Model, connections: Connections, clock: Clock, store: MutableMapping[str, Any]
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

    def _remember(self, quirks: ServerQuirks) -> None:
        known = self._known()
        since = known["since"] if self._is_recent(known) else self._clock.now().isoformat()
        self._store[self.name] = {
            "way": quirks.mode,
            "refuses": quirks.refuses,
            "prompt_limit": quirks.prompt_limit,
            "parameters": quirks.parameters,
            "ollama": quirks.is_ollama,
            "of": self._fingerprint,
            "since": since,
        }

    async def complete(self, query: ModelQuery, meter: RunMeter | None = None) -> tuple[Reply, list[str]]:
        """Makes one attempt. Returns the reply and warnings about it."""
        before = self.quirks
        call = ModelCall(self._server, before, query, meter)
        try:
            reply = await call.run()
        except ModelError as error:
            self.availability.record_failure(error)
            raise
        finally:
            # A small model may never finish the question that is too hard for it, so its size is kept in any case.
            if call.quirks.parameters != before.parameters:
                self._remember(replace(before, parameters=call.quirks.parameters))
        self.availability.record_success()
        if call.quirks != before:
            self._remember(call.quirks)
        return reply, call.warnings

    def _known(self) -> dict[str, Any]:
        known: dict[str, Any] = self._store.get(self.name, {})
        return known if known.get("of") == self._fingerprint else {}

    def _is_recent(self, known: dict[str, Any]) -> bool:
        return bool(known) and self._clock.now() - datetime.fromisoformat(known["since"]) < QUIRKS_LIFETIME


def leave_quirks(data_dir: Path, model: str, quirks: dict[str, Any]) -> None:
    """Leaves what `doctor` has learnt in a file, because a running bridge holds the database."""
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(data_dir / _QUIRKS_FILE, json.dumps(take_quirks(data_dir) | {model: quirks}))


def take_quirks(data_dir: Path) -> dict[str, Any]:
    """Returns them by the model's name, and removes the file, so that it cannot undo what the bridge learns later."""
    path = data_dir / _QUIRKS_FILE
    try:
        text = path.read_text(encoding="utf-8")
        path.unlink()
        return {name: dict(known) for name, known in dict(json.loads(text)).items()}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError) as error:
        log.warning("%s was not used: %s", path, error)
        return {}
