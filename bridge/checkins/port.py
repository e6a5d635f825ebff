"""Keeps the port of `checkins` open, and bounds what its clients can cost."""

import asyncio
import logging
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from bridge.config.checkins import CheckinSettings
from bridge.health.ports import KeptPort
from bridge.intake.adapter import Services
from bridge.util import lazy
from cron.language import _

if TYPE_CHECKING:
    from bridge.checkins.addresses import Receive

log = logging.getLogger(__name__)

PROBLEM_ID = "checkins"
MAX_CONNECTIONS = 256
MAX_CONNECTION_SECONDS = 30
MAX_A_SECOND = 1000
# So many are taken in one turn of the event loop. The rest of a flood waits in the kernel, where it costs nothing.
_BATCH = 8
# It bounds what one connection brings in one turn, and what it holds of a body that nobody wants.
_RECEIVE_BUFFER_BYTES = 16 * 1024


class Port:
    def __init__(self, services: Services, receive: "Receive", changed: Callable[[], object]) -> None:
        self._services = services
        self._receive = receive
        self._changed = changed
        self._connections: dict[asyncio.Transport, asyncio.TimerHandle] = {}
        """Oldest first, each with its deadline. Some have closed by themselves."""
        self.closed_because: str | None = _("the port for check-ins is not open")

    async def run(self) -> None:
        services = self._services
        await KeptPort(
            clock=services.clock,
            current_config=services.current_config,
            problems=services.problems,
            mark_checked=services.notices.mark_checked,
            problem_id=PROBLEM_ID,
            section=lambda: services.current_config.config.checkins,
            serve=self._serve,
            word_failure=_word_failure,
        ).run()

    async def _serve(self, listener: socket.socket, settings: CheckinSettings) -> None:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
        log.info("Check-ins are taken on %s, port %d", settings.host, settings.port)
        self._set_closed(None)
        try:
            addresses = await lazy.load("bridge.checkins.addresses")
            runner = addresses.Addresses(settings.key, self._receive).runner()
            await runner.setup()
            try:
                async with asyncio.TaskGroup() as group:
                    await self._accept(listener, runner.server, group)
            finally:
                await runner.cleanup()
        finally:
            if self._services.current_config.config.checkins != settings:  # and not the bridge's own stop
                self._set_closed(_("the port for check-ins is not open"))

    async def _accept(
        self, listener: socket.socket, protocol: Callable[[], asyncio.Protocol], group: asyncio.TaskGroup
    ) -> None:
        loop = asyncio.get_running_loop()
        while True:
            resume_at = loop.time() + _BATCH / MAX_A_SECOND
            for _count in range(_BATCH):
                with suppress(OSError):  # the client has gone again, or no file descriptor is free just now
                    client, _address = await loop.sock_accept(listener)
                    group.create_task(self._connect(client, protocol))
            await asyncio.sleep(resume_at - loop.time())

    async def _connect(self, client: socket.socket, protocol: Callable[[], asyncio.Protocol]) -> None:
        """The oldest clients give way, so that a crowd of slow ones cannot lock a job out."""
        loop = asyncio.get_running_loop()
        with suppress(OSError):
            transport, _protocol = await loop.connect_accepted_socket(protocol, client)
            self._connections[transport] = loop.call_later(MAX_CONNECTION_SECONDS, self._drop, transport)
        if len(self._connections) > MAX_CONNECTIONS:
            for each in [each for each in self._connections if each.is_closing()] or [next(iter(self._connections))]:
                self._drop(each)

    def _drop(self, transport: asyncio.Transport) -> None:
        self._connections.pop(transport).cancel()
        transport.abort()

    def _set_closed(self, cause: str | None) -> None:
        self.closed_because = cause
        self._changed()


def _word_failure(settings: CheckinSettings, reason: str) -> str:
    return _(
        "Check-ins cannot be taken on {host}, port {port}: {reason}. "
        "The bridge keeps trying; 'checkins' in config.yaml can name another host or port.",
        host=settings.host,
        port=settings.port,
        reason=reason,
    )
