"""Sending one request to one model: which API, which key, and how long to wait."""

import asyncio
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Self

from bridge.config.models import Model
from bridge.models import chat_api, ollama, responses_api
from bridge.models.availability import KeyRing
from bridge.models.completion import Completion, CompletionRequest
from bridge.models.errors import ModelError
from bridge.util import lazy
from cron.clock import Clock
from cron.duration import format_duration

if TYPE_CHECKING:
    from bridge.models.transport import HttpTransport

# Without a limit, a server that hangs would use up the whole run and its fallback would never be asked.
TIMEOUT_WITH_A_FALLBACK = timedelta(minutes=3)
LISTING_TIMEOUT = timedelta(seconds=5)


class SharedHttpClient:
    """The one HTTP client of all models, made at the first request."""

    def __init__(self) -> None:
        self._transport: HttpTransport | None = None
        self._opening = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def transport(self) -> "HttpTransport":
        async with self._opening:
            if self._transport is None:
                module = await lazy.load("bridge.models.transport")
                self._transport = await asyncio.to_thread(module.HttpTransport)
            return self._transport

    async def close(self) -> None:
        transport = self._transport
        self._transport = None
        if transport:
            await transport.close()


class ModelServer:
    def __init__(self, settings: Model, connections: SharedHttpClient, clock: Clock) -> None:
        self._settings = settings
        self._connections = connections
        self._clock = clock
        self._keys = KeyRing(settings.api_key, clock)

    async def send(self, request: CompletionRequest, api: str) -> Completion:
        dialect = responses_api if api == "responses" else chat_api
        body = await self._with_any_key(dialect.PATH, dialect.write(request))
        try:
            completion: Completion = dialect.read(body)
        except (LookupError, TypeError, AttributeError):
            raise ModelError("rejected", f"the server's answer is no completion: {str(body)[:200]}") from None
        return completion

    async def loaded_model(self) -> ollama.LoadedModel | None:
        """None if Ollama does not say, as an old version or a proxy that passes on only `/v1` will not."""
        root, key = self._settings.base_url.removesuffix("/v1"), next(iter(self._keys.ready()), None)
        transport = await self._connections.transport()
        try:
            async with self._clock.timeout(LISTING_TIMEOUT):
                listing = await transport.request(root, ollama.PATH, key, None, self._clock.now())
        except (ModelError, TimeoutError):
            return None
        return ollama.read(listing, self._settings.model)

    async def _with_any_key(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        failure = None
        for key in self._keys.ready():
            try:
                return await self._post(path, key, body)
            except ModelError as error:
                if error.status != 429:
                    raise
                self._keys.limited(key, error.retry_after)
                # A key without credit must not hide that another is only busy.
                failure = failure if failure and failure.retryable else error
        failure = failure or ModelError("busy", "the server answered 429 and asked for a pause that is not over")
        failure.retry_after = self._keys.wait()
        raise failure

    async def _post(self, path: str, key: str | None, body: dict[str, Any]) -> dict[str, Any]:
        settings = self._settings
        transport = await self._connections.transport()
        timeout = settings.timeout or (TIMEOUT_WITH_A_FALLBACK if settings.fallback else None)
        if timeout is None:
            return await transport.request(settings.base_url, path, key, body, self._clock.now())
        try:
            async with self._clock.timeout(timeout):
                return await transport.request(settings.base_url, path, key, body, self._clock.now())
        except TimeoutError:
            raise ModelError("down", f"no answer within its `timeout` of {format_duration(timeout)}") from None
