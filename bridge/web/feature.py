"""Keeps the page served as `web` says. The server and its libraries load only once it is set."""

import logging
import socket
from collections.abc import Callable, MutableMapping
from typing import Any

from bridge.config.current import CurrentConfig
from bridge.config.web import WebSettings
from bridge.health.ports import KeptPort, family_of
from bridge.operations.table import Operations
from bridge.util import lazy
from bridge.util.problems import Problems
from bridge.util.tasks import Tasks
from bridge.web.sentences import Sentences
from cron.clock import Clock
from cron.language import _

log = logging.getLogger(__name__)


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
        self._tasks = tasks
        self._store = store
        self._supervisor = supervisor
        self._sentences = Sentences(clock, operations, tasks, store)
        self._port = KeptPort(
            clock=clock,
            current_config=current_config,
            problems=problems,
            mark_checked=mark_checked,
            problem_id="web",
            section=lambda: current_config.config.web,
            serve=self._serve,
            word_failure=_word_failure,
            host_of=lambda settings: _address_facing(supervisor) if supervisor else settings.host,
        )

    def load(self) -> None:
        """A command serves no page."""

    async def start(self) -> None:
        self._tasks.spawn(self._port.run(), "the page")

    async def stop(self) -> None:
        """Its task has closed the port."""

    async def _serve(self, listener: socket.socket, settings: WebSettings) -> None:
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        place = "Home Assistant's sidebar" if self._supervisor else f"http://{host}:{settings.port}"
        log.info("The page is at %s", place)
        site = await lazy.load("bridge.web.site")
        client = site.OperationsClient(self._clock, self._current_config, self._operations, self._sentences)
        server = site.build_server(self._clock, self._current_config, client, settings, self._store, self._supervisor)
        await server.serve(listener)


def _word_failure(settings: WebSettings, reason: str) -> str:
    return _(
        "The page cannot be served on {host}, port {port}: {reason}. The bridge keeps trying; "
        "'web' in config.yaml can name another host or port.",
        host=settings.host,
        port=settings.port,
        reason=reason,
    )


def _address_facing(peer: str) -> str:
    """Our own address on the way to the peer. Connecting a UDP socket sends nothing."""
    with socket.socket(family_of(peer), socket.SOCK_DGRAM) as probe:
        probe.connect((peer, 80))
        return str(probe.getsockname()[0])
