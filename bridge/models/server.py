"""Sends one request to one model: by which API, with which key, and how long to wait."""

import asyncio
from collections.abc import Awaitable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from bridge.config.models import Model
from bridge.models.completion import (
    Completion,
    CompletionRequest,
    read_chat,
    read_responses,
    write_chat,
    write_responses,
)
from bridge.models.errors import ModelError
from bridge.models.fitness import parameters_in
from bridge.util import lazy
from cron.clock import Clock
from cron.duration import format_duration
from cron.schedule import EPOCH

if TYPE_CHECKING:
    from openai import AsyncOpenAI

# Without a limit, a server that hangs would use up the whole run and its fallback would never be asked.
TIMEOUT_WITH_A_FALLBACK = timedelta(minutes=3)
LISTING_TIMEOUT = timedelta(seconds=5)

_TRANSPORT = "bridge.models.transport"
_APIS = {
    "chat": ("/chat/completions", write_chat, read_chat),
    "responses": ("/responses", write_responses, read_responses),
}


class Connections:
    """The HTTP client that all models share, so that the next request needs no new connection or TLS handshake."""

    def __init__(self) -> None:
        self._client: AsyncOpenAI | None = None
        self._opening = asyncio.Lock()

    async def client(self) -> "AsyncOpenAI":
        async with self._opening:
            if self._client is None:
                self._client = await asyncio.to_thread((await lazy.load(_TRANSPORT)).new_client)
            return self._client

    async def aclose(self) -> None:
        if self._client:
            await self._client.close()


class ModelServer:
    def __init__(self, settings: Model, connections: Connections, clock: Clock) -> None:
        self.settings = settings
        self._connections = connections
        self._clock = clock
        self._keys: dict[str | None, datetime] = dict.fromkeys(settings.api_key or [None], EPOCH)
        """From when each key may be used. The first that is ready is used until it meets a 429."""

    async def send(self, request: CompletionRequest, api: str) -> Completion:
        path, write, read = _APIS[api]
        body = await self._with_any_key(path, write(request))
        try:
            return read(body)
        except (LookupError, TypeError, AttributeError):
            raise ModelError("rejected", f"the server's answer is no completion: {str(body)[:200]}") from None

    async def loaded_model(self) -> tuple[int | None, int | None]:
        """Asks Ollama for the context that it gave the model, which is seldom all that it can hold, and for its size.

        An old version, or a proxy that passes on only `/v1`, tells nothing.
        """
        root, key = self.settings.base_url.removesuffix("/v1"), next(iter(self._ready_keys()), None)
        try:
            entries = (await self._request(root, "/api/ps", key, None, LISTING_TIMEOUT)).get("models")
        except ModelError:
            return None, None
        names = (self.settings.model.lower(), f"{self.settings.model.lower()}:latest")
        for entry in entries if isinstance(entries, list) else ():
            if isinstance(entry, dict) and str(entry.get("name") or entry.get("model")).lower() in names:
                context, details = entry.get("context_length"), entry.get("details")
                parameters = parameters_in(str(details.get("parameter_size"))) if isinstance(details, dict) else None
                return context if isinstance(context, int) and context > 0 else None, parameters
        return None, None

    def _ready_keys(self) -> list[str | None]:
        return [key for key, ready in self._keys.items() if ready <= self._clock.now()]

    async def _with_any_key(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        timeout = self.settings.timeout or (TIMEOUT_WITH_A_FALLBACK if self.settings.fallback else None)
        failure = None
        for key in self._ready_keys():
            try:
                return await self._request(self.settings.base_url, path, key, body, timeout)
            except ModelError as error:
                if error.status != 429:
                    raise
                ready = self._keys.pop(key)  # so that it goes to the end
                self._keys[key] = self._clock.now() + error.retry_after if error.retry_after else ready
                # A key without credit must not hide that another is only busy.
                failure = failure if failure and failure.retryable else error
        failure = failure or ModelError("busy", "the server answered 429 and asked for a pause that is not over")
        failure.retry_after = None if self._ready_keys() else min(self._keys.values()) - self._clock.now()
        raise failure

    async def _request(
        self, base_url: str, path: str, key: str | None, body: dict[str, Any] | None, timeout: timedelta | None
    ) -> dict[str, Any]:
        transport, client = await lazy.load(_TRANSPORT), await self._connections.client()
        exchange: Awaitable[dict[str, Any]] = transport.request(client, base_url, path, key, body, self._clock.now())
        if timeout is None:
            return await exchange
        try:
            async with self._clock.timeout(timeout):
                return await exchange
        except TimeoutError:
            raise ModelError("down", f"no answer within its `timeout` of {format_duration(timeout)}") from None
