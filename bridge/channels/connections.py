"""Lets the event loop end a blocking call, by shutting down the connections that its thread has made.

A library's timeout is for each read, so a server that sends a byte now and then would hold the thread for good.
Apprise does not hand out its sockets, but Python announces each one that connects as an audit event.
"""

import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any


class ChannelConnections:
    def __init__(self) -> None:
        self._sockets: list[socket.socket] = []
        self._lock = threading.Lock()
        self.aborted = False

    @contextmanager
    def tracking(self) -> Iterator[None]:
        """In the thread that makes the call."""
        _install_hook()
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)
            with self._lock:
                while self._sockets:
                    self._sockets.pop().close()

    def add(self, connecting: socket.socket) -> None:
        with self._lock:
            if self.aborted:
                raise TimeoutError
            # A copy, because TLS takes the descriptor away from the socket that connected.
            self._sockets.append(socket.fromfd(connecting.fileno(), connecting.family, connecting.type))

    def abort(self) -> None:
        with self._lock:
            self.aborted = True
            for each in self._sockets:
                with suppress(OSError):  # it never connected, or has ended
                    each.shutdown(socket.SHUT_RDWR)


_current: ContextVar[ChannelConnections | None] = ContextVar("connections", default=None)


@cache
def _install_hook() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "socket.connect" and (connections := _current.get()):
        connections.add(arguments[0])
