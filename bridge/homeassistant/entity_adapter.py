"""The adapter of watched entities: it keeps a connection to Home Assistant for as long as any is watched."""

import asyncio
import logging

from bridge.homeassistant.connection import NOT_SET_UP, ApiConnection, TokenRefused, Unreachable
from bridge.homeassistant.devices import DiscoveryDevices
from bridge.homeassistant.entity_source import NOT_CONNECTED, EntitySource
from bridge.homeassistant.link import stay_connected
from bridge.intake.adapter import Adapter, Services
from cron.language import _
from cron.run import RunError

PROBLEM = "homeassistant"

log = logging.getLogger(__name__)


class EntityAdapter(Adapter):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        config = services.current_config.config
        own = DiscoveryDevices(config.mqtt.base_topic, config.homeassistant.discovery_prefix)
        self.source = EntitySource(services.clock, services.intake, own)
        self._problems = services.problems
        self._is_connected = False
        self._tried = asyncio.Event()
        """Set once the first values are in, or it is clear that they will not come at once."""
        self._task: asyncio.Task[None] | None = None
        self._followed: object = None

    def load(self) -> None:
        self.services.intake.wanted_changed.connect(lambda _: self.source.follow_watches())

    async def start(self) -> None:
        self._follow()
        self.services.intake.wanted_changed.connect(lambda _: self._follow())
        self.services.current_config.reloaded.connect(self._follow)

    async def until_first_values(self) -> None:
        self._follow()  # for a command, which starts nothing
        await self._tried.wait()

    async def stop(self) -> None:
        self.source.stop()

    def _follow(self) -> None:
        patterns, settings = self.source.wanted_patterns, self.services.current_config.config.homeassistant
        wanted = (patterns, settings.url, settings.token)
        if wanted == self._followed:
            return
        self._followed = wanted
        self._tried = asyncio.Event()
        if self._task:
            self._task.cancel()
        if not patterns:
            self.source.stop()
            self._problems.clear(PROBLEM)
            self._is_connected = False
            self.source.set_problem(NOT_CONNECTED)
            self._tried.set()
        elif not settings.url:
            self._lost(RunError(NOT_SET_UP))
        else:
            if self._is_connected:  # The entities that are new have no value yet, which is no evidence.
                self.source.set_problem(NOT_CONNECTED, partial=True)
            link = stay_connected(settings, self._load, self.source.follow, self._lost)
            self._task = self.services.tasks.spawn(link, "Home Assistant's entities")

    async def _load(self, connection: ApiConnection) -> None:
        await self.source.load(connection)
        log.info("Home Assistant %s is reached", connection.version)
        self._is_connected = True
        self._problems.clear(PROBLEM)
        self._tried.set()

    def _lost(self, error: RunError) -> None:
        self._is_connected = False
        self.source.note_lost(NOT_CONNECTED if isinstance(error, Unreachable) else str(error))
        if not self._problems.get(PROBLEM) or isinstance(error, TokenRefused):
            log.warning("Watched entities are missing: %s", error)
            self._problems.report(
                PROBLEM, _("Home Assistant's entities cannot be seen: {error}.", error=error), grace=True
            )
        self._tried.set()
