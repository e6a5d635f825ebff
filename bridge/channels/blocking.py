"""Runs the calls of libraries that block, each in a thread that nobody has to wait for.

A library's timeout is for each read, so a server that sends a byte now and then would hold the thread for good.
A call is therefore ended by shutting down its connections. Apprise does not hand out its sockets, but Python announces
each one that connects as an audit event.
"""

import asyncio
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, TypeVar

from bridge.channels.transport import ChannelMessage, NotSent, Transport

MAX_HUNG_CALLS = 4

Value = TypeVar("Value")


class _Connections:
    """The sockets that one call has connected."""

    def __init__(self) -> None:
        self._sockets: list[socket.socket] = []
        self._lock = threading.Lock()
        self._is_aborted = False

    def add(self, connecting: socket.socket) -> None:
        with self._lock:
            if self._is_aborted:
                raise TimeoutError
            # A copy, because TLS takes the descriptor away from the socket that connected.
            self._sockets.append(socket.fromfd(connecting.fileno(), connecting.family, connecting.type))

    def abort(self) -> None:
        with self._lock:
            self._is_aborted = True
            for each in self._sockets:
                with each, suppress(OSError):  # it never connected, or has ended
                    each.shutdown(socket.SHUT_RDWR)


_connections: ContextVar[_Connections | None] = ContextVar("connections", default=None)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "socket.connect" and (connections := _connections.get()):
        connections.add(arguments[0])


@cache
def _install_hook() -> None:
    sys.addaudithook(_audit)


def outcome_of(call: Callable[[], Value]) -> Value | NotSent:
    """Returns a failure without its traceback, which would keep the library's objects alive."""
    try:
        return call()
    except Exception as error:  # Apprise's plug-ins raise whatever their own libraries do
        return NotSent.of(error)


async def in_thread(call: Callable[[], Value], running: set[asyncio.Future[object]] | None = None) -> Value:
    """Runs the call outside the loop's pool, which hung calls would fill, and which a stop would wait for.

    A cancel ends its connections. It is in `running` until its thread has ended.
    """
    loop, connections = asyncio.get_running_loop(), _Connections()
    future = loop.create_future()
    if running is not None:
        running.add(future)
        future.add_done_callback(running.discard)

    def work() -> None:
        _install_hook()
        _connections.set(connections)
        outcome = outcome_of(call)
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(future.set_result, outcome)

    threading.Thread(target=work, name="channel", daemon=True).start()
    try:
        outcome: Value | NotSent = await asyncio.shield(future)
    finally:
        connections.abort()
    if isinstance(outcome, NotSent):
        raise outcome
    return outcome


@dataclass(eq=False)
class BlockingTransport(Transport):
    _calls: set[asyncio.Future[object]] = field(default_factory=set)

    async def in_thread(self, call: Callable[[ChannelMessage], Value], message: ChannelMessage) -> Value:
        limit = 2 * MAX_HUNG_CALLS if message.notification.priority == "urgent" else MAX_HUNG_CALLS
        if len(self._calls) >= limit:
            raise NotSent(f"{limit} earlier calls to it still hang")
        return await in_thread(partial(call, message), self._calls)


class AppriseTransport(BlockingTransport):
    async def send(self, message: ChannelMessage) -> int | None:
        return await self.in_thread(send_by_apprise, message)

    async def verify(self, message: ChannelMessage) -> str:
        return f"its url is valid for {await self.in_thread(service_name, message)}"


def send_by_apprise(message: ChannelMessage) -> int | None:
    from bridge.channels import services

    return services.send(message)


def service_name(message: ChannelMessage) -> str:
    """Names the service that Apprise takes the URL for. Nothing is sent."""
    from bridge.channels.services import open_service

    if message.notification.to or message.channel.to:
        return str(open_service(message).service_name)
    # With no recipient known, the URL is sound if it works for a recipient of any usual form.
    for sample in ("15551234567", "someone@example.org", "#room", "UID_sample"):
        addressed = replace(message, notification=replace(message.notification, to=sample))
        outcome = outcome_of(partial(open_service, addressed))
        if not isinstance(outcome, NotSent):
            return str(outcome.service_name)
    raise outcome
