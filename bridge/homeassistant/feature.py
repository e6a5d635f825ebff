"""Starts the link to Home Assistant, and keeps it in step with the settings."""

import asyncio
import logging

from bridge.config.current import CurrentConfig
from bridge.homeassistant.connection import NOT_SET_UP, ApiConnection, TokenRefused, Unreachable
from bridge.homeassistant.controls import Controls
from bridge.homeassistant.discovery import Discovery
from bridge.homeassistant.entity_source import NOT_CONNECTED, EntitySource
from bridge.homeassistant.events import EventPublisher
from bridge.homeassistant.link import stay_connected
from bridge.homeassistant.status_listener import StatusListener
from bridge.util.problems import Problems
from bridge.util.tasks import Tasks
from bridge.util.waiting import wait_at_most
from bridge.values.feed import ValueFeed
from cron.run import RunError

FIRST_VALUES_SECONDS = 2
PROBLEM = "homeassistant"

log = logging.getLogger(__name__)


class HomeAssistant:
    def __init__(
        self,
        current_config: CurrentConfig,
        tasks: Tasks,
        problems: Problems,
        values: ValueFeed,
        entity_source: EntitySource,
        events: EventPublisher,
        discovery: Discovery,
        status_listener: StatusListener,
        controls: Controls,
    ) -> None:
        self._current_config = current_config
        self._tasks = tasks
        self._values = values
        self._events = events
        self._discovery = discovery
        self._status_listener = status_listener
        self._controls = controls
        self._settings = current_config.config.homeassistant
        self._problems = problems
        self.entity_source = entity_source
        self._connected = False
        self._tried = asyncio.Event()
        """Set once the first values are in, or it is clear that they will not come at once."""
        self._entity_task: asyncio.Task[None] | None = None
        self._followed: object = None

    def load(self) -> None:
        self._events.load()
        self._values.set_entities_problem(NOT_CONNECTED)

    async def start(self) -> None:
        self._discovery.start()
        self._status_listener.start()
        self._controls.start()
        self._announce()
        self._follow_entities()
        self._values.wanted_changed.connect(lambda _: self._follow_entities())
        self._current_config.reloaded.connect(self._reloaded)

    async def stop(self) -> None:
        self._status_listener.stop()
        self.entity_source.stop()

    async def fetch_entities(self) -> None:
        """Gives the watched entities a moment to arrive, for the runs that are due right at the start."""
        self._follow_entities()
        await wait_at_most(self._tried.wait(), FIRST_VALUES_SECONDS)

    def _reloaded(self) -> None:
        if self._current_config.config.homeassistant != self._settings:
            self._settings = self._current_config.config.homeassistant
            self._announce()
            self._follow_entities()

    def _announce(self) -> None:
        discovery = self._settings.discovery
        undiscovered = discovery and self._discovery.is_new
        self._discovery.rebuild()
        self._status_listener.follow(self._settings.status_topic if discovery else None, undiscovered=undiscovered)

    def _follow_entities(self) -> None:
        values, settings = self._values, self._settings
        wanted = (values.wanted_entities, settings.url, settings.token)
        if wanted == self._followed:
            return
        self._followed = wanted
        self._tried = asyncio.Event()
        if self._entity_task:
            self._entity_task.cancel()
        if not values.wanted_entities:
            self.entity_source.stop()
            self._problems.clear(PROBLEM)
            self._connected = False
            values.set_entities_problem(NOT_CONNECTED)
            self._tried.set()
        elif not settings.url:
            self._lost(RunError(NOT_SET_UP))
        else:
            if self._connected:  # The entities that are new have no value yet, which is no evidence.
                values.set_entities_problem(NOT_CONNECTED, partial=True)
            link = stay_connected(settings, self._load_entities, self.entity_source.follow, self._lost)
            self._entity_task = self._tasks.spawn(link, "Home Assistant's entities")

    async def _load_entities(self, connection: ApiConnection) -> None:
        await self.entity_source.load(connection)
        log.info("Home Assistant %s is reached", connection.version)
        self._connected = True
        self._problems.clear(PROBLEM)
        self._tried.set()

    def _lost(self, error: RunError) -> None:
        self._connected = False
        self.entity_source.note_lost(NOT_CONNECTED if isinstance(error, Unreachable) else str(error))
        if not self._problems.get(PROBLEM) or isinstance(error, TokenRefused):
            log.warning("Watched entities are missing: %s", error)
            self._problems.report(PROBLEM, f"Home Assistant's entities cannot be seen: {error}.", grace=True)
        self._tried.set()
