"""Starts the link to Home Assistant, and keeps it in step with the settings."""

import asyncio
from contextlib import suppress

from bridge.config.current import CurrentConfig
from bridge.homeassistant.discovery import Discovery
from bridge.homeassistant.entity_source import NOT_CONNECTED, EntitySource
from bridge.homeassistant.events import EventPublisher
from bridge.homeassistant.presence import Presence
from bridge.util.tasks import Tasks
from bridge.values.feed import ValueFeed

FIRST_VALUES_SECONDS = 2


class HomeAssistant:
    def __init__(
        self,
        current_config: CurrentConfig,
        tasks: Tasks,
        values: ValueFeed,
        events: EventPublisher,
        discovery: Discovery,
        presence: Presence,
    ) -> None:
        self._current_config = current_config
        self._tasks = tasks
        self._values = values
        self._events = events
        self._discovery = discovery
        self._presence = presence
        self._settings = current_config.config.homeassistant
        self._entity_source: EntitySource | None = None
        self._entity_task: asyncio.Task[None] | None = None
        self._followed: object = None

    def load(self) -> None:
        self._events.load()
        self._values.set_entities_problem(NOT_CONNECTED)

    async def start(self) -> None:
        self._discovery.start()
        self._presence.start()
        self._announce()
        self._follow_entities()
        self._values.wanted_changed.connect(lambda _: self._follow_entities())
        self._current_config.reloaded.connect(self._reloaded)

    async def stop(self) -> None:
        self._presence.stop()

    async def fetch_entities(self) -> None:
        """Gives the watched entities a moment to arrive, for the runs that are due right at the start."""
        self._follow_entities()
        if self._entity_source:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._entity_source.tried.wait(), FIRST_VALUES_SECONDS)

    def _reloaded(self) -> None:
        if self._current_config.config.homeassistant != self._settings:
            self._settings = self._current_config.config.homeassistant
            self._announce()
            self._follow_entities()

    def _announce(self) -> None:
        discovery = self._settings.discovery
        undiscovered = discovery and self._discovery.is_new
        self._discovery.rebuild()
        self._presence.follow(self._settings.status_topic if discovery else None, undiscovered=undiscovered)

    def _follow_entities(self) -> None:
        values = self._values
        wanted = (values.wanted_entities, self._settings.url, self._settings.token)
        if wanted == self._followed:
            return
        self._followed = wanted
        if self._entity_task:
            self._entity_task.cancel()
        self._entity_source = EntitySource(values, self._settings) if values.wanted_entities else None
        if self._entity_source:
            self._entity_task = self._tasks.spawn(self._entity_source.run(), "Home Assistant's entities")
        else:
            values.set_entities_problem(NOT_CONNECTED)
