"""Keeps a port open as the config says. One that cannot be opened is a problem of the bridge, and is tried again."""

import asyncio
import os
import socket
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Generic, TypeVar

from bridge.config.settings import CheckinSettings, WebSettings
from bridge.intake.adapter import Services
from cron.language import _

RETRY_AFTER = timedelta(seconds=10)
_BACKLOG = 1024

Section = TypeVar("Section", WebSettings, CheckinSettings)


@dataclass(frozen=True)
class KeptPort(Generic[Section]):
    services: Services
    problem_id: str
    section: Callable[[], Section | None]
    """Gives its section of the config as that is now. Without one, the port is closed."""
    serve: Callable[[socket.socket, Section], Coroutine[Any, Any, None]]
    """It is cancelled when the section changes."""
    failure: str
    """The message of its problem, with places for `host`, `port` and `reason`."""
    host_of: Callable[[Section], str] = field(default=lambda section: section.host)
    _reloaded: asyncio.Event = field(default_factory=asyncio.Event)

    async def run(self) -> None:
        self.services.current_config.reloaded.connect(self._reloaded.set)
        while True:
            if (section := self.section()) is None:
                self._clear_problem()
                await self._until_changed(None)
                continue
            try:
                listener = _listen(self.host_of(section), section.port)
            except OSError as error:
                await self._report_and_wait(section, error)
                continue
            with listener:
                self._clear_problem()
                async with asyncio.TaskGroup() as group:
                    serving = group.create_task(self.serve(listener, section))
                    await self._until_changed(section)
                    serving.cancel()

    async def _report_and_wait(self, section: Section, error: OSError) -> None:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
        message = _(self.failure, host=section.host, port=section.port, reason=reason)
        self.services.problems.report(self.problem_id, message, grace=True)
        with suppress(TimeoutError):
            async with self.services.clock.timeout(RETRY_AFTER):
                await self._until_changed(section)

    def _clear_problem(self) -> None:
        self.services.problems.clear(self.problem_id)
        self.services.notices.mark_checked(self.problem_id)

    async def _until_changed(self, section: Section | None) -> None:
        while self.section() == section:
            self._reloaded.clear()
            await self._reloaded.wait()


def family_of(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def _listen(host: str, port: int) -> socket.socket:
    both = host == "::" and socket.has_dualstack_ipv6()
    listener = socket.create_server((host, port), family=family_of(host), backlog=_BACKLOG, dualstack_ipv6=both)
    listener.setblocking(False)
    return listener
