"""Keeps the page served as `web` says. The server and its libraries load only once it is set."""

import logging
import os
import socket

from bridge.config.settings import SUPERVISOR_VARIABLE, WebSettings
from bridge.health.ports import KeptPort, family_of
from bridge.intake.adapter import Services
from bridge.util import lazy
from bridge.web.sentences import Sentences
from cron.language import N_

log = logging.getLogger(__name__)

_CANNOT_LISTEN = N_(
    "The page cannot be served on {host}, port {port}: {reason}. The bridge keeps trying; "
    "'web' in config.yaml can name another host or port."
)


class Web:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._sentences = Sentences(services)
        self._supervisor = os.environ.get(SUPERVISOR_VARIABLE) or None
        """In the Home Assistant app, it is the one address that is served."""

    def load(self) -> None:
        """A command serves no page."""

    async def start(self) -> None:
        config = self._services.current_config
        port = KeptPort(self._services, "web", lambda: config.config.web, self._serve, _CANNOT_LISTEN, self._host_of)
        self._services.tasks.spawn(port.run(), "the page")

    async def stop(self) -> None:
        """Its task has closed the port."""

    def _host_of(self, settings: WebSettings) -> str:
        """In the app, finds our own address on the way to the Supervisor. Connecting a UDP socket sends nothing."""
        if not self._supervisor:
            return settings.host
        with socket.socket(family_of(self._supervisor), socket.SOCK_DGRAM) as probe:
            probe.connect((self._supervisor, 80))
            return str(probe.getsockname()[0])

    async def _serve(self, listener: socket.socket, settings: WebSettings) -> None:
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        place = "Home Assistant's sidebar" if self._supervisor else f"http://{host}:{settings.port}"
        log.info("The page is at %s", place)
        site = await lazy.load("bridge.web.site")
        await site.Site(self._services, self._sentences, settings, self._supervisor).server.serve(listener)
