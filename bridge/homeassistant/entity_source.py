"""Keeps the watched entities' values up to date. With none watched, it holds no connection."""

import asyncio
import logging
from datetime import UTC, datetime
from typing import Any

from bridge.config.homeassistant import HomeAssistantSettings
from bridge.homeassistant.connection import NOT_SET_UP, TokenRefused, connect
from bridge.values.feed import ValueFeed
from cron.run import RunError

FIRST_RETRY_SECONDS = 0.5
LONGEST_RETRY_SECONDS = 10.0
REFUSED_RETRY_SECONDS = 900.0
NOT_CONNECTED = "Home Assistant is not connected"

log = logging.getLogger(__name__)


class EntitySource:
    def __init__(self, values: ValueFeed, settings: HomeAssistantSettings) -> None:
        self._values = values
        self._settings = settings
        self._patterns = sorted(values.wanted_entities)
        self._states: dict[str, dict[str, Any]] = {}
        self._pause = FIRST_RETRY_SECONDS
        self._lost = False
        self.tried = asyncio.Event()
        """Set once the first values are in, or it is clear that they will not come at once."""

    async def run(self) -> None:
        if not self._settings.url:
            log.warning("%s cannot be watched. %s", self._patterns[0], NOT_SET_UP)
            self._values.set_entities_problem(NOT_SET_UP)
            self.tried.set()
            return
        while True:
            try:
                await self._follow()
            except RunError as error:
                refused = isinstance(error, TokenRefused)
                self._values.set_entities_problem(str(error) if refused else NOT_CONNECTED)
                if refused or not self._lost:
                    log.warning("Watched entities are missing: %s", error)
                self._lost = True
                self.tried.set()
                await asyncio.sleep(REFUSED_RETRY_SECONDS if refused else self._pause)
                self._pause = min(self._pause * 2, LONGEST_RETRY_SECONDS)

    async def _follow(self) -> None:
        async with connect(self._settings) as connection:
            running = (await connection.command("get_config")).get("state") == "RUNNING"
            self._states = {}
            self._apply({"a": await connection.states(self._patterns)})
            self._forget_absent(for_good=running)
            self._values.set_entities_problem(None)
            self.tried.set()
            log.info("Home Assistant %s is reached; watched entities: %d", connection.version, len(self._states))
            self._pause, self._lost = FIRST_RETRY_SECONDS, False
            while True:
                self._apply(await connection.next_event())
                await asyncio.sleep(0)  # A backlog of changes must not hold up the timer.

    def _forget_absent(self, *, for_good: bool) -> None:
        """While Home Assistant starts, an absent entity is only missing, so that its alert stays open."""
        for entity in set(self._values.known_entities()) - self._states.keys():
            if for_good:
                self._values.remove_entity(entity)
            else:
                self._values.put_entity(entity, "unavailable")

    def _apply(self, event: dict[str, Any]) -> None:
        """`a` adds entities, `c` changes them and `r` removes them."""
        for entity, state in event.get("a", {}).items():
            self._put(entity, state)
        for entity, change in event.get("c", {}).items():
            if entity in self._states:
                self._put(entity, _changed(self._states[entity], change))
        for entity in event.get("r", ()):
            self._states.pop(entity, None)
            self._values.remove_entity(entity)

    def _put(self, entity: str, state: dict[str, Any]) -> None:
        self._states[entity] = state
        updated = datetime.fromtimestamp(state.get("lu") or state["lc"], UTC)
        self._values.put_entity(entity, state["s"], state.get("a"), updated)


def _changed(state: dict[str, Any], change: dict[str, Any]) -> dict[str, Any]:
    added, removed = change.get("+", {}), change.get("-", {}).get("a", ())
    attributes = {key: value for key, value in (state.get("a", {}) | added.get("a", {})).items() if key not in removed}
    # `lu`, the last update, is left out whenever it equals `lc`, the last change.
    return {**state, **added, "a": attributes, "lu": added.get("lu") or added.get("lc") or state.get("lu")}
