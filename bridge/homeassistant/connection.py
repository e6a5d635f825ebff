"""One signed-in connection to Home Assistant's WebSocket API."""

import asyncio
import itertools
import json
import logging
import ssl
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit, urlunsplit

from bridge.config.homeassistant import HomeAssistantSettings
from bridge.util import lazy
from bridge.util.network import why_unreachable
from cron.language import _
from cron.run import RunError

if TYPE_CHECKING:
    from websockets.asyncio.client import ClientConnection

SIGN_IN_SECONDS = 10
# A dead link is noticed within twice this. Until then, watched entities keep their last values.
PING_SECONDS = 20
ANSWER_SECONDS = 20.0
MAX_MESSAGE_BYTES = 16 * 1024 * 1024
NOT_SET_UP = "Home Assistant is not set up: config.yaml needs homeassistant.url and homeassistant.token"

# At debug level the library prints every frame, and the first holds the token.
_library_log = logging.getLogger(f"{__name__}.frames")
_library_log.setLevel(logging.WARNING)


class Unreachable(RunError):
    def __init__(self, message: str) -> None:
        super().__init__(message, retryable=True)


class TokenRefused(RunError):
    """Not worth a quick retry: Home Assistant can ban an address after some failed sign-ins."""


class CommandFailed(RunError):
    def __init__(self, error: dict[str, Any]) -> None:
        super().__init__(_("Home Assistant answered: {message}", message=error.get("message")))
        self.code = error.get("code")


class ApiConnection:
    """Takes one command at a time, unless it `listen`s. Each user opens its own, so nothing waits and goes stale."""

    def __init__(self, socket: "ClientConnection") -> None:
        self.version = ""
        self._socket = socket
        self._ids = itertools.count(1)
        self._events: deque[dict[str, Any]] = deque()
        """Those that came while an answer was awaited."""
        self._handlers: dict[int, Callable[[Any], object]] = {}
        self._answers: dict[int, asyncio.Future[dict[str, Any]]] | None = None
        """Those that are awaited while it listens."""

    async def sign_in(self, token: str) -> None:
        greeting = await self._receive()
        if greeting.get("type") != "auth_required":
            raise Unreachable(_("the server at homeassistant.url is not Home Assistant"))
        await self._send({"type": "auth", "access_token": token.strip()})
        if (await self._receive()).get("type") != "auth_ok":
            raise TokenRefused(_("Home Assistant refused the token in homeassistant.token"))
        self.version = str(greeting.get("ha_version"))

    async def command(self, kind: str, **fields: object) -> Any:
        return await self._command(next(self._ids), kind, fields)

    async def subscribe(self, kind: str, handler: Callable[[Any], object], **fields: object) -> int:
        """Has `handler` take the events of this command whenever the connection is read. Returns its id."""
        number = next(self._ids)
        self._handlers[number] = handler
        async with _answered(ANSWER_SECONDS):
            await self._command(number, kind, fields)
        return number

    async def unsubscribe(self, subscription: int) -> None:
        await self.ask("unsubscribe_events", subscription=subscription)
        del self._handlers[subscription]

    async def ask(self, kind: str, **fields: object) -> Any:
        """Sends a command that Home Assistant answers at once, and gives up if it hangs."""
        async with _answered(ANSWER_SECONDS):
            return await self.command(kind, **fields)

    async def ask_if_known(self, kind: str, **fields: object) -> Any:
        """Returns None if the integration that has this command is not loaded."""
        try:
            return await self.ask(kind, **fields)
        except CommandFailed as error:
            if error.code != "unknown_command":
                raise
            return None

    async def states(self, patterns: Sequence[str]) -> dict[str, dict[str, Any]]:
        """Returns the compressed states of the entities that fit these ids and globs. `next_events` gives changes.

        This costs Home Assistant far less than `get_states`, which sends the whole house.
        """
        # Home Assistant takes an empty filter to mean every entity.
        async with _answered(ANSWER_SECONDS):
            await self.command("subscribe_entities", include={"entity_globs": list(patterns) or ["-"]})
            states: dict[str, dict[str, Any]] = (await self._receive()).get("event", {}).get("a", {})
        return states

    async def render(self, template: str) -> Any:
        """Has Home Assistant render a template of the bridge's own, once."""
        events: list[dict[str, Any]] = []
        subscription = await self.subscribe("render_template", events.append, template=template, report_errors=True)
        async with _answered(ANSWER_SECONDS):
            while not events:
                self._dispatch(await self._receive())
        await self.unsubscribe(subscription)
        if "result" not in events[0]:
            raise CommandFailed({"message": events[0].get("error")})
        return events[0]["result"]

    async def listen(self) -> None:
        """Reads for the handlers until the connection ends. Meanwhile any number of commands may wait."""
        answers: dict[int, asyncio.Future[dict[str, Any]]] = {}
        self._answers = answers
        try:
            while True:
                self._dispatch(message := await self._receive())
                if "event" not in message and (answer := answers.pop(message.get("id", 0), None)) and not answer.done():
                    answer.set_result(message)
        finally:
            self._answers = None
            for answer in (each for each in answers.values() if not each.done()):
                answer.set_exception(Unreachable(_("the connection to Home Assistant was lost before it answered")))

    async def next_events(self, seconds: float) -> list[dict[str, Any]]:
        """Waits so long for one message, and returns the events that no handler has taken."""
        if not self._events:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    self._dispatch(await self._receive())
        events = list(self._events)
        self._events.clear()
        return events

    async def _command(self, number: int, kind: str, fields: dict[str, object]) -> Any:
        command = {"id": number, "type": kind, **fields}
        if self._answers is None:
            await self._send(command)
            while (message := await self._receive()).get("id") != number or "event" in message:
                self._dispatch(message)
        else:
            answer = self._answers[number] = asyncio.get_running_loop().create_future()
            try:
                await self._send(command)
                message = await answer
            finally:
                answer.cancel()
        if not message.get("success"):
            raise CommandFailed(message.get("error") or {})
        return message.get("result")

    def _dispatch(self, message: dict[str, Any]) -> None:
        if "event" in message:
            handler: Callable[[Any], object] = self._handlers.get(message.get("id", 0), self._events.append)
            handler(message["event"])

    async def _send(self, message: dict[str, object]) -> None:
        from websockets.exceptions import ConnectionClosed

        try:
            await self._socket.send(json.dumps(message))
        except ConnectionClosed as error:
            raise Unreachable(_("the connection to Home Assistant was lost: {error}", error=error)) from None

    async def _receive(self) -> dict[str, Any]:
        from websockets.exceptions import ConnectionClosed

        try:
            message = json.loads(await self._socket.recv())
        except ConnectionClosed as error:
            raise Unreachable(_("the connection to Home Assistant was lost: {error}", error=error)) from None
        except (ValueError, RecursionError):
            message = None
        if not isinstance(message, dict):
            raise Unreachable(_("the server at homeassistant.url is not Home Assistant"))
        return message


@asynccontextmanager
async def _answered(seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise Unreachable(_("Home Assistant did not answer within {seconds}s", seconds=f"{seconds:g}")) from None


def server_url(url: str) -> str:
    """Gives the server's own HTTP address. It also takes that of the API, which other tools ask for."""
    parts = urlsplit(url)
    path = parts.path.rstrip("/").removesuffix("/websocket").removesuffix("/api")
    return urlunsplit(("https" if parts.scheme in ("https", "wss") else "http", parts.netloc, path, "", ""))


def socket_url(url: str) -> str:
    return f"ws{server_url(url).removeprefix('http')}/api/websocket"


@asynccontextmanager
async def connect(config: HomeAssistantSettings) -> AsyncIterator[ApiConnection]:
    if not (config.url and config.token):
        raise RunError(NOT_SET_UP)
    socket = await _open(socket_url(config.url))
    try:
        connection = ApiConnection(socket)
        async with _answered(SIGN_IN_SECONDS):
            await connection.sign_in(config.token)
        yield connection
    finally:
        await socket.close()


async def _open(url: str) -> "ClientConnection":
    client = await lazy.load("websockets.asyncio.client")
    from websockets.exceptions import WebSocketException

    try:
        trust = await asyncio.to_thread(ssl.create_default_context) if url.startswith("wss") else None
        socket: ClientConnection = await client.connect(
            url,
            ssl=trust,
            proxy=None,
            compression=None,
            open_timeout=SIGN_IN_SECONDS,
            close_timeout=1,
            ping_interval=PING_SECONDS,
            ping_timeout=PING_SECONDS,
            max_size=MAX_MESSAGE_BYTES,
            logger=_library_log,
        )
    except (OSError, WebSocketException) as error:
        host = urlsplit(url).netloc.rpartition("@")[2]
        raise Unreachable(
            _("cannot reach Home Assistant at {host}: {error}", host=host, error=why_unreachable(error))
        ) from None
    return socket
