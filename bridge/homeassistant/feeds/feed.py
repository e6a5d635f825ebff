"""What a feed is, and the feeds of events. Each follows one thing in Home Assistant, over a shared connection."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, ClassVar

from bridge.homeassistant.connection import ApiConnection, CommandFailed
from bridge.homeassistant.entity_adapter import changed_state
from bridge.intake.adapter import Services
from bridge.store.key_value import KeyValueStore
from bridge.util.encoding import to_json
from cron.language import _
from heartbeat.values.latest import Observation
from heartbeat.values.reading import Reading, Source, message_reading
from heartbeat.values.trust import STATE

# Home Assistant logs an error for each refusal.
RETRY_AFTER_FAILURE = timedelta(hours=1)
STARTED = "homeassistant_started"
_NEWS = STATE._replace(is_message=True)

log = logging.getLogger(__name__)


class Feed:
    """Follows one thing for as long as its connection lasts. Its watches are blind until it first says something."""

    waits_for_start: ClassVar[bool] = False
    """Whether what Home Assistant says of it is wrong until a while after a start."""

    def __init__(self, services: Services, watch: Any) -> None:
        self.services = services
        self.watch = watch
        self.due = timedelta()
        """When `refresh` is next called, on the steady clock."""
        self._is_open = False

    async def update(self, connection: ApiConnection) -> None:
        self.due = timedelta.max
        with self.failing_alone():
            if not self._is_open:
                await self.open(connection)
                self._is_open = True
            await self.refresh(connection)

    @contextmanager
    def failing_alone(self) -> Iterator[None]:
        """Keeps a refusal or an odd answer from the other feeds."""
        try:
            yield
        except (CommandFailed, LookupError, TypeError, AttributeError, ValueError) as error:
            log.debug("%s could not be read", self.watch.description, exc_info=True)
            if not isinstance(error, CommandFailed):
                self.fail(_("came from Home Assistant in a form that the bridge cannot read"))
            elif error.code == "unauthorized":
                self.fail(_("may not be read with this token; put an administrator's token into homeassistant.token"))
            else:
                self.fail(_("cannot be read. {error}", error=error))
            self.refresh_in(RETRY_AFTER_FAILURE)

    async def subscribe(
        self, connection: ApiConnection, kind: str, take: Callable[[Any], None], **fields: object
    ) -> int:
        return await connection.subscribe(kind, self.failing_alone()(take), **fields)

    async def open(self, connection: ApiConnection) -> None:
        """Subscribes to what Home Assistant can push."""

    async def refresh(self, connection: ApiConnection) -> None:
        """Asks for the rest."""

    def on_minute(self) -> None:
        """Works out again what depends on the time of day."""

    def fail(self, cause: str) -> None:
        """Makes its watches unknown. The cause is a phrase that follows the name of what is watched."""
        self.say({self.watch.patterns[0]: Reading(None, self.services.intake.now(), fault=cause)})

    def refresh_in(self, wait: timedelta = timedelta()) -> None:
        self.due = min(self.due, self.services.clock.elapsed() + wait)

    def reading_of(self, data: object) -> Reading:
        return message_reading(to_json(data).encode(), self.services.intake.now(), retained=False)

    def last_reading(self, name: str) -> Reading | None:
        return self.services.intake.values.readings.get(Source(self.watch.kind, name))

    def say(self, readings: Mapping[str, Reading], *, repeats: bool = False) -> None:
        """Gives the intake those that have changed, and ends the outage in the same step."""
        intake = self.services.intake
        own = (each for each in intake.values.outages if isinstance(each, type(self.watch)))
        blind = [watch for watch in own if watch.patterns == self.watch.patterns]
        with intake.gathering():
            for name, reading in readings.items():
                if repeats or not ((last := self.last_reading(name)) and reading.repeats(last)):
                    intake.take(Observation(Source(self.watch.kind, name), reading, _NEWS))
            if blind:
                intake.set_sight(dict.fromkeys(blind))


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
    """Tells of a start by the states, of which none outlasts it. The event itself may come before any connection."""

    async def refresh(self, connection: ApiConnection) -> None:
        changes = [state["last_changed"] for state in await connection.ask("get_states")]
        store = KeyValueStore(self.services.database, "homeassistant")
        newest_before = store.get("newest_state")
        has_restarted = newest_before is not None and min(changes, default="") > newest_before
        with self.services.database.transaction():
            self.say({STARTED: self.reading_of({})} if has_restarted else {}, repeats=True)
            store["newest_state"] = max(changes, default=None)


def apply_states(states: dict[str, dict[str, Any]], event: Mapping[str, Any]) -> None:
    """Follows an event of `subscribe_entities`, in which `a` adds entities, `c` changes them and `r` removes them."""
    states.update(event.get("a", {}))
    for entity, change in event.get("c", {}).items():
        states[entity] = changed_state(states.get(entity, {}), change)
    for entity in event.get("r", ()):
        states.pop(entity, None)
