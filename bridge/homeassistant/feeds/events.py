"""The feeds of events."""

from collections.abc import Mapping
from typing import Any

from bridge.homeassistant.connection import ApiConnection
from bridge.homeassistant.feeds.feed import Feed
from bridge.store.key_value import KeyValueStore
from heartbeat.values.reading import Reading

STARTED = "homeassistant_started"


class EventFeed(Feed):
    async def open(self, connection: ApiConnection) -> None:
        await self.subscribe(connection, "subscribe_events", self._take, event_type=self.watch.event)

    async def refresh(self, connection: ApiConnection) -> None:
        last = self.last_reading(self.watch.event)
        was_refused = last is not None and last.fault is not None
        self.say({self.watch.event: Reading(None, self.services.intake.now(), cleared=True)} if was_refused else {})

    def _take(self, event: Mapping[str, Any]) -> None:
        self.say({self.watch.event: self.reading_of(event["data"])}, repeats=True)


class StartFeed(Feed):
    """Home Assistant may fire this event before anyone can connect again. But no state outlasts a restart."""

    async def refresh(self, connection: ApiConnection) -> None:
        changes = [state["last_changed"] for state in await connection.ask("get_states")]
        store = KeyValueStore(self.services.database, "homeassistant")
        newest_before = store.get("newest_state")
        has_restarted = newest_before is not None and min(changes, default="") > newest_before
        with self.services.database.transaction():
            self.say({STARTED: self.reading_of({})} if has_restarted else {}, repeats=True)
            store["newest_state"] = max(changes, default=None)
