"""Keeps the port of `checkins` open, and bounds what its clients can cost."""

import asyncio
import logging
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING

from bridge.config.checkins import CheckinSettings
from bridge.intake.adapter import Services
from bridge.util import lazy
from cron.language import _

if TYPE_CHECKING:
    from bridge.checkins.addresses import Receive

log = logging.getLogger(__name__)

PROBLEM_ID = "checkins"
RETRY_AFTER = timedelta(seconds=10)
MAX_CONNECTIONS = 256
MAX_CONNECTION_SECONDS = 30
MAX_A_SECOND = 1000
# So many are taken in one turn of the event loop. The rest of a flood waits in the kernel, where it costs nothing.
_BATCH = 8
_BACKLOG = 1024


class Port:
    def __init__(self, services: Services, receive: "Receive", changed: Callable[[], object]) -> None:
        self._services = services
        self._receive = receive
        self._changed = changed
        self._reloaded = asyncio.Event()
        self._connections: dict[asyncio.Transport, asyncio.TimerHandle] = {}
        """Oldest first, each with its deadline. Some have closed by themselves."""
        self.closed_because: str | None = _("the port for check-ins is not open")

    async def run(self) -> None:
        services = self._services
        services.current_config.reloaded.connect(self._reloaded.set)
        while True:
            if (settings := services.current_config.config.checkins) is None:
                self._clear_problem()
                await self._until_changed(None)
                continue
            try:
                listener = _listen(settings)
            except OSError as error:
                await self._report_and_wait(settings, error)
                continue
            with listener:
                log.info("Check-ins are taken on %s, port %d", settings.host, settings.port)
                self._clear_problem()
                self._set_closed(None)
                await self._serve(listener, settings)
            self._set_closed(_("the port for check-ins is not open"))

    async def _serve(self, listener: socket.socket, settings: CheckinSettings) -> None:
        addresses = await lazy.load("bridge.checkins.addresses")
        runner = addresses.Addresses(settings.key, self._receive).runner()
        await runner.setup()
        try:
            async with asyncio.TaskGroup() as group:
                accepting = group.create_task(self._accept(listener, runner.server, group))
                await self._until_changed(settings)
                accepting.cancel()
        finally:
            await runner.cleanup()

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

    async def _report_and_wait(self, settings: CheckinSettings, error: OSError) -> None:
        message = _(
            "Check-ins cannot be taken on {host}, port {port}: {reason}. "
            "The bridge keeps trying; 'checkins' in config.yaml can name another host or port.",
            host=settings.host,
            port=settings.port,
            reason=os.strerror(error.errno) if error.errno and error.errno > 0 else str(error),
        )
        self._services.problems.report(PROBLEM_ID, message, grace=True)
        with suppress(TimeoutError):
            async with self._services.clock.timeout(RETRY_AFTER):
                await self._until_changed(settings)

    def _set_closed(self, cause: str | None) -> None:
        self.closed_because = cause
        self._changed()

    def _clear_problem(self) -> None:
        self._services.problems.clear(PROBLEM_ID)
        self._services.notices.mark_checked(PROBLEM_ID)

    async def _until_changed(self, settings: CheckinSettings | None) -> None:
        while self._services.current_config.config.checkins == settings:
            self._reloaded.clear()
            await self._reloaded.wait()


def _listen(settings: CheckinSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    address = (settings.host, settings.port)
    listener = socket.create_server(address, family=family, backlog=_BACKLOG, dualstack_ipv6=settings.host == "::")
    listener.setblocking(False)
    return listener
