"""Keeps the page served as `web` says. The server and its libraries load only once it is set."""

import asyncio
import logging
import os
import secrets
import socket
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from datetime import timedelta
from typing import Any

from bridge.config.current import CurrentConfig
from bridge.config.web import WebSettings
from bridge.operations.table import Operations
from bridge.util import lazy
from bridge.util.problems import Problems
from bridge.util.tasks import Tasks
from cron.clock import Clock
from cron.language import _

log = logging.getLogger(__name__)

PROBLEM_ID = "web"
RETRY_AFTER = timedelta(seconds=10)


class Web:
    def __init__(
        self,
        clock: Clock,
        current_config: CurrentConfig,
        operations: Operations,
        problems: Problems,
        tasks: Tasks,
        store: MutableMapping[str, Any],
        supervisor: str | None,
        mark_checked: Callable[[str], None],
    ) -> None:
        """In the Home Assistant app, `supervisor` is the one address that is served."""
        self._clock = clock
        self._current_config = current_config
        self._operations = operations
        self._problems = problems
        self._tasks = tasks
        self._store = store
        self._supervisor = supervisor
        self._mark_checked = mark_checked
        self._reloaded = asyncio.Event()

    def load(self) -> None:
        """A command serves no page."""

    async def start(self) -> None:
        self._current_config.reloaded.connect(self._reloaded.set)
        self._tasks.spawn(self._run(), "the page")

    async def stop(self) -> None:
        """Its task has closed the port."""

    async def _run(self) -> None:
        while True:
            if (settings := self._current_config.config.web) is None:
                self._clear_problem()
                await self._until_changed(None)
                continue
            try:
                listener = self._listen(settings)
            except OSError as error:
                await self._report_and_wait(settings, error)
                continue
            with listener:
                self._clear_problem()
                await self._serve(listener, settings)

    def _listen(self, settings: WebSettings) -> socket.socket:
        host = _address_facing(self._supervisor) if self._supervisor else settings.host
        both = host == "::" and socket.has_dualstack_ipv6()
        listener = socket.create_server((host, settings.port), family=_family(host), dualstack_ipv6=both)
        listener.setblocking(False)
        name = f"[{host}]" if ":" in host else host
        log.info(
            "The page is at %s", "Home Assistant's sidebar" if self._supervisor else f"http://{name}:{settings.port}"
        )
        return listener

    async def _serve(self, listener: socket.socket, settings: WebSettings) -> None:
        site = await lazy.load("bridge.web.site")
        key = self._store.setdefault("session_key", secrets.token_hex(32))
        server = site.build_server(self._clock, self._current_config, self._operations, settings, key, self._supervisor)
        async with asyncio.TaskGroup() as group:
            serving = group.create_task(server.serve(listener))
            await self._until_changed(settings)
            serving.cancel()

    async def _report_and_wait(self, settings: WebSettings, error: OSError) -> None:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
        message = _(
            "The page cannot be served on {host}, port {port}: {reason}. The bridge keeps trying; "
            "'web' in config.yaml can name another host or port.",
            host=settings.host,
            port=settings.port,
            reason=reason,
        )
        self._problems.report(PROBLEM_ID, message, grace=True)
        with suppress(TimeoutError):
            async with self._clock.timeout(RETRY_AFTER):
                await self._until_changed(settings)

    def _clear_problem(self) -> None:
        self._problems.clear(PROBLEM_ID)
        self._mark_checked(PROBLEM_ID)

    async def _until_changed(self, settings: WebSettings | None) -> None:
        while self._current_config.config.web == settings:
            self._reloaded.clear()
            await self._reloaded.wait()


def _family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def _address_facing(peer: str) -> str:
    """Our own address on the way to the peer. Connecting a UDP socket sends nothing."""
    with socket.socket(_family(peer), socket.SOCK_DGRAM) as probe:
        probe.connect((peer, 80))
        return str(probe.getsockname()[0])
