"""Takes connections, and bounds what they can cost. uvicorn speaks HTTP on each.

Its own accept loop has no limit on the rate or on slow clients, and takes over the signals of the process.
A connection carries one request, so the limits on connections are those on requests too.
"""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import cast

from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn import Config
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

from cron.clock import Clock, Timer

MAX_CONNECTIONS = 32
MAX_HEAD_BYTES = 32 * 1024
MAX_BODY_BYTES = 64 * 1024
MAX_CLIENT_TIME = timedelta(seconds=15)
"""For sending the request, and again for taking the answer."""
# What is parsed in one turn of the event loop.
_READ_BYTES = 4096
# After each connection. The rest of a flood waits in the kernel, where it costs the bridge nothing.
_PAUSE_SECONDS = 0.01


class _Connection(asyncio.BufferedProtocol):
    def __init__(self, clock: Clock, config: Config, state: ServerState, closed: Callable[["_Connection"], None]):
        self._clock = clock
        self._closed = closed
        self._http = H11Protocol(config, state, {"connection": self})
        self._buffer = bytearray(_READ_BYTES)
        self._received = 0
        self._deadline: Timer | None = None

    @property
    def waits_for_client(self) -> bool:
        return self._deadline is not None

    def start_deadline(self) -> None:
        if not self._transport.is_closing() or self._transport.get_write_buffer_size():
            self._deadline = self._clock.call_later(MAX_CLIENT_TIME, self.abort)

    def stop_deadline(self) -> None:
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None

    def abort(self) -> None:
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._http.connection_made(self._transport)
        self.start_deadline()

    def connection_lost(self, exc: Exception | None) -> None:
        self.stop_deadline()
        self._closed(self)
        self._http.connection_lost(exc)
        del self._http  # it refers back to us, so a flood's connections would stay until a full collection

    def get_buffer(self, sizehint: int) -> bytearray:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        self._received += nbytes
        if self._received > MAX_HEAD_BYTES + MAX_BODY_BYTES:
            self.abort()
        else:
            self._http.data_received(bytes(self._buffer[:nbytes]))


class Server:
    def __init__(self, clock: Clock, app: ASGIApp, only_from: str | None) -> None:
        self._clock = clock
        self._app = app
        self._only_from = only_from
        self._connections: list[_Connection] = []
        self._state = ServerState()
        self._state.default_headers = [(b"connection", b"close")]
        self._config = Config(
            self._answer,
            interface="asgi3",
            http=H11Protocol,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",  # it would warn of each malformed request of a flood
            access_log=False,
            proxy_headers=False,
            h11_max_incomplete_event_size=MAX_HEAD_BYTES,
        )

    async def serve(self, listener: socket.socket) -> None:
        """Until it is cancelled. A request that is being worked on goes on, with no one to answer."""
        try:
            while True:
                with suppress(OSError):  # the client has gone again, or no file descriptor is free just now
                    await self._accept(listener)
                await asyncio.sleep(_PAUSE_SECONDS)
        finally:
            for connection in self._connections:
                connection.abort()

    async def _accept(self, listener: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        client, (address, *_) = await loop.sock_accept(listener)
        if self._only_from not in (None, address) or not self._make_room():
            client.close()
            return
        connection = _Connection(self._clock, self._config, self._state, self._connections.remove)
        self._connections.append(connection)
        await loop.connect_accepted_socket(lambda: connection, client)

    def _make_room(self) -> bool:
        """The oldest slow client gives way, so that a crowd of them cannot lock the owner out."""
        if len(self._state.tasks) >= 2 * MAX_CONNECTIONS:  # their clients have hung up, and the work goes on
            return False
        if len(self._connections) < MAX_CONNECTIONS:
            return True
        slow = next((each for each in self._connections if each.waits_for_client), None)
        if slow:
            slow.abort()
        return slow is not None

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        """The app gets only requests that have arrived whole."""
        request, connection = Request(scope, receive), scope["state"]["connection"]
        if "transfer-encoding" in request.headers:
            return await PlainTextResponse("A request must state its length.", 411)(scope, receive, send)
        if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return await PlainTextResponse("That is too much text.", 413)(scope, receive, send)
        try:
            body = await request.body()
        except ClientDisconnect:
            return None

        async def whole_body() -> Message:
            return {"type": "http.request", "body": body}

        connection.stop_deadline()
        try:
            await self._app(scope, whole_body, send)
        finally:
            connection.start_deadline()
