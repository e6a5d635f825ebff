"""Serves an ASGI app on the bridge's own event loop, and bounds what its clients can cost. h11 parses HTTP.

uvicorn cannot do this through its public interface. It sets no deadline for a request's head and takes connections
without a limit or a pace, so a few idle clients lock everybody out, and a flood holds up the alarms.

A connection carries one request, so the limits on connections are those on requests too.
"""

import asyncio
import logging
import re
import socket
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from http import HTTPStatus
from urllib.parse import unquote

import h11
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Scope

from cron.clock import Clock

log = logging.getLogger(__name__)

MAX_HEAD_BYTES = 32 * 1024
_BATCHES_A_SECOND = 100
# What a client sends beyond a usual request is read one piece at a time, in turn with all other clients.
_USUAL_BYTES = 2048
_HEAD_PIECE_BYTES = 4096
_UNWANTED_PIECE_BYTES = 64 * 1024
_SECONDS_BETWEEN_PIECES = 0.002
# A client may name the whole URL, as it would to a proxy.
_ORIGIN = re.compile(rb"^https?://[^/?]*")


@dataclass(kw_only=True)
class Server:
    clock: Clock
    app: ASGIApp
    max_connections: int
    max_a_second: int
    max_client_time: timedelta
    """For sending the request, and again for taking the answer."""
    max_body_bytes: int
    cuts_bodies: bool = False
    """Whether the app gets the start of a longer body. Otherwise that is refused, as is one of no stated length."""
    only_from: str | None = None
    reading: asyncio.Lock = field(default_factory=asyncio.Lock, init=False)
    _connections: dict[asyncio.Task[None], "_Connection"] = field(default_factory=dict, init=False)
    """Oldest first."""

    async def serve(self, listener: socket.socket) -> None:
        """Serves until it is cancelled. The rest of a flood waits in the kernel, where it costs the bridge nothing."""
        loop = asyncio.get_running_loop()
        async with asyncio.TaskGroup() as group:
            while True:
                resume_at = loop.time() + 1 / _BATCHES_A_SECOND
                for _ in range(self.max_a_second // _BATCHES_A_SECOND):
                    with suppress(OSError):  # the client has gone again, or no file descriptor is free just now
                        await self._accept(listener, group)
                await asyncio.sleep(resume_at - loop.time())

    async def _accept(self, listener: socket.socket, group: asyncio.TaskGroup) -> None:
        client, peer = await asyncio.get_running_loop().sock_accept(listener)
        if self.only_from not in (None, peer[0]) or not self._make_room():
            client.close()
            return
        connection = _Connection(self, client, peer[:2])
        task = group.create_task(connection.serve())
        self._connections[task] = connection
        task.add_done_callback(lambda done: self._connections.pop(done).client.close())

    def _make_room(self) -> bool:
        """Drops the oldest slow client, so that a crowd of them cannot lock anybody out."""
        if len(self._connections) < self.max_connections:
            return True
        slow = (task for task, each in self._connections.items() if not (each.is_worked_on or task.cancelling()))
        return any(task.cancel() for task in slow)


class _Connection:
    def __init__(self, server: Server, client: socket.socket, peer: tuple[str, int]) -> None:
        self._server = server
        self.client = client
        self._peer = peer
        self._http = h11.Connection(h11.SERVER, MAX_HEAD_BYTES)
        self._bytes_read = 0
        self._body = b""
        self._answer: list[h11.Response | h11.Data] = []
        self.is_worked_on = False

    async def serve(self) -> None:
        server, app = self._server, self._server.app
        scope: Scope = {"type": "http"}
        with suppress(OSError, h11.LocalProtocolError):  # the client is too slow, or has gone
            try:
                async with server.clock.timeout(server.max_client_time):
                    scope = await self._read_head()
                    await self._read_body()
            except h11.RemoteProtocolError as error:
                app = _refusal(HTTPStatus(error.error_status_hint))
            await self._work(app, scope)
            async with server.clock.timeout(server.max_client_time):
                await self._write(*self._answer[: 1 if scope.get("method") == "HEAD" else None])
                await self._discard_rest()

    async def _read_head(self) -> Scope:
        if not isinstance(request := await self._next_event(), h11.Request):
            raise ConnectionError
        headers = dict(request.headers)
        if not self._server.cuts_bodies:
            if b"transfer-encoding" in headers:
                raise h11.RemoteProtocolError("it does not state its length", HTTPStatus.LENGTH_REQUIRED)
            if int(headers.get(b"content-length", 0)) > self._server.max_body_bytes:
                raise h11.RemoteProtocolError("it is too large", HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        path, _, query = _ORIGIN.sub(b"", request.target).partition(b"?")
        return {
            "type": "http",
            "method": request.method.decode(),
            "path": unquote(path),
            "query_string": query,
            "headers": list(request.headers),
            "client": self._peer,
        }

    async def _read_body(self) -> None:
        limit = self._server.max_body_bytes
        if self._http.they_are_waiting_for_100_continue:
            await self._write(h11.InformationalResponse(status_code=100, reason="Continue", headers=[]))
        while len(self._body) <= limit and isinstance(event := await self._next_event(), h11.Data):
            self._body += event.data
            await asyncio.sleep(0)  # one piece may hold thousands of tiny chunks
        self._body = self._body[:limit]

    async def _discard_rest(self) -> None:
        """Reads until the client closes, since even one unread byte would reset the connection and lose the answer."""
        self.client.shutdown(socket.SHUT_WR)
        self._body, self._answer = b"", []
        while await self._read(_UNWANTED_PIECE_BYTES):
            pass

    async def _next_event(self) -> object:
        # A body can come in one piece, so that a flood does not leave half of one in every connection.
        size = _HEAD_PIECE_BYTES if self._http.their_state is h11.IDLE else self._server.max_body_bytes
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(await self._read(size))
        return event

    async def _read(self, size: int) -> bytes:
        """Waits for its turn first, so that the pieces of a flood wait in the kernel and not in our memory."""
        if self._bytes_read > _USUAL_BYTES:
            async with self._server.reading:
                await asyncio.sleep(_SECONDS_BETWEEN_PIECES)
        piece = await asyncio.get_running_loop().sock_recv(self.client, size)
        self._bytes_read += len(piece)
        return piece

    async def _write(self, *events: h11.InformationalResponse | h11.Response | h11.Data) -> None:
        await asyncio.get_running_loop().sock_sendall(self.client, b"".join(map(self._http.send, events)))

    async def _work(self, app: ASGIApp, scope: Scope) -> None:
        self.is_worked_on = True
        try:
            await app(scope, self._receive, self._send)
        except Exception:
            log.exception("An HTTP request could not be answered")
            if not self._answer:
                await _refusal(HTTPStatus.INTERNAL_SERVER_ERROR)(scope, self._receive, self._send)
        self.is_worked_on = False

    async def _receive(self) -> Message:
        return {"type": "http.request", "body": self._body}

    async def _send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            status, headers = HTTPStatus(message["status"]), [*message["headers"], (b"connection", b"close")]
            self._answer.append(h11.Response(status_code=status, reason=status.phrase, headers=headers))
        else:
            self._answer.append(h11.Data(message["body"]))


def _refusal(status: HTTPStatus) -> ASGIApp:
    return PlainTextResponse(status.phrase, status)
