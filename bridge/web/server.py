"""Takes connections, bounds what they can cost, and hands each request to the app. h11 speaks HTTP.

An ASGI server's own loop has no limit on the rate or on slow clients, and takes over the signals of the process.
A connection carries one request, so the limits on connections are those on requests too.
"""

import asyncio
import logging
import socket
from contextlib import suppress
from datetime import timedelta
from http import HTTPStatus
from urllib.parse import unquote

import h11
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Scope

from cron.clock import Clock

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 32
MAX_HEAD_BYTES = 32 * 1024
MAX_BODY_BYTES = 64 * 1024
MAX_CLIENT_TIME = timedelta(seconds=15)
"""For sending the request, and again for taking the answer."""
# What is parsed in one turn of the event loop.
_READ_BYTES = 4096
# After each connection. The rest of a flood waits in the kernel, where it costs the bridge nothing.
_PAUSE_SECONDS = 0.01


class Server:
    def __init__(self, clock: Clock, app: ASGIApp, only_from: str | None) -> None:
        self._clock = clock
        self._app = app
        self._only_from = only_from
        self._connections: dict[asyncio.Task[None], _Connection] = {}
        """Oldest first."""

    async def serve(self, listener: socket.socket) -> None:
        """Serves until it is cancelled."""
        async with asyncio.TaskGroup() as group:
            while True:
                with suppress(OSError):  # the client has gone again, or no file descriptor is free just now
                    await self._accept(listener, group)
                await asyncio.sleep(_PAUSE_SECONDS)

    async def _accept(self, listener: socket.socket, group: asyncio.TaskGroup) -> None:
        client, peer = await asyncio.get_running_loop().sock_accept(listener)
        if self._only_from not in (None, peer[0]) or not self._make_room():
            client.close()
            return
        connection = _Connection(self._clock, client, peer[:2])
        task = group.create_task(connection.serve(self._app))
        self._connections[task] = connection
        task.add_done_callback(lambda done: self._connections.pop(done).close())

    def _make_room(self) -> bool:
        """Drops the oldest slow client, so that a crowd of them cannot lock the owner out."""
        if len(self._connections) < MAX_CONNECTIONS:
            return True
        slow = next((task for task, each in self._connections.items() if not each.is_worked_on), None)
        return slow is not None and slow.cancel()


class _Connection:
    def __init__(self, clock: Clock, client: socket.socket, peer: tuple[str, int]) -> None:
        self._clock = clock
        self._client = client
        self._peer = peer
        self._http = h11.Connection(h11.SERVER, MAX_HEAD_BYTES)
        self._body = b""
        self._answer: list[h11.Response | h11.Data] = []
        self.is_worked_on = False

    def close(self) -> None:
        self._client.close()

    async def serve(self, app: ASGIApp) -> None:
        scope: Scope = {"type": "http"}
        with suppress(OSError, h11.LocalProtocolError):  # the client is too slow, or has gone
            try:
                async with self._clock.timeout(MAX_CLIENT_TIME):
                    scope = await self._read_request()
            except h11.RemoteProtocolError as error:
                app = PlainTextResponse(HTTPStatus(error.error_status_hint).phrase, error.error_status_hint)
            await self._work(app, scope)
            async with self._clock.timeout(MAX_CLIENT_TIME):
                for event in self._answer[: 1 if scope.get("method") == "HEAD" else None]:
                    await asyncio.get_running_loop().sock_sendall(self._client, self._http.send(event))

    async def _read_request(self) -> Scope:
        """Returns once it has arrived whole."""
        if not isinstance(request := await self._next_event(), h11.Request):
            raise ConnectionError
        headers = dict(request.headers)
        if b"transfer-encoding" in headers:
            raise h11.RemoteProtocolError("it does not state its length", HTTPStatus.LENGTH_REQUIRED)
        if int(headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
            raise h11.RemoteProtocolError("it is too large", HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        while isinstance(event := await self._next_event(), h11.Data):
            self._body += event.data
        path, _, query = request.target.partition(b"?")
        return {
            "type": "http",
            "method": request.method.decode(),
            "path": unquote(path),
            "query_string": query,
            "headers": list(request.headers),
            "client": self._peer,
        }

    async def _next_event(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(await asyncio.get_running_loop().sock_recv(self._client, _READ_BYTES))
            await asyncio.sleep(0)
        return event

    async def _work(self, app: ASGIApp, scope: Scope) -> None:
        self.is_worked_on = True
        try:
            await app(scope, self._receive, self._send)
        except Exception:  # Starlette has answered with a 500
            log.exception("The page could not answer a request")
        self.is_worked_on = False

    async def _receive(self) -> Message:
        return {"type": "http.request", "body": self._body}

    async def _send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            status, headers = HTTPStatus(message["status"]), [*message["headers"], (b"connection", b"close")]
            self._answer.append(h11.Response(status_code=status, reason=status.phrase, headers=headers))
        else:
            self._answer.append(h11.Data(message["body"]))
