"""Keeps the watched entities' values up to date, and tells a restart of Home Assistant from a fault of a device."""

import asyncio
import logging
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from typing import Any

from bridge.homeassistant.connection import ApiConnection, TokenRefused, Unreachable
from bridge.homeassistant.devices import DiscoveryDevices
from bridge.homeassistant.link import Link
from bridge.intake.adapter import Adapter, Services
from cron.clock import Countdown, Timer
from cron.language import N_, _, translate
from cron.run import RunError
from heartbeat.kinds.entity import ENTITY_LINK, EntityWatch, entity_reading, observe_removal, observe_state
from heartbeat.values.payload import typed
from heartbeat.values.reading import Reading, Source

State = dict[str, Any]
"""Compressed: `s` is the state, `a` the attributes, and `lc` and `lu` the times of the last change and update."""

# Every Home Assistant has it, and it seldom changes. No state is older than the last start.
START_WITNESS = "zone.home"
MAX_START_SECONDS = 300
PROBLEM = "homeassistant"
# Integrations go on loading after Home Assistant says RUNNING, and Zigbee2MQTT sends its states 30 seconds later.
SETTLING = timedelta(seconds=60)
# Reloading an integration removes those of its entities that have no unique id, and then adds them again.
REMOVAL_DELAY = timedelta(seconds=5)
IDLE_SECONDS = 20.0
IDLE_SECONDS_WHILE_STARTING = 1.0
NOT_CONNECTED = N_("Home Assistant is not connected")
RESTARTING = N_("Home Assistant is restarting, or has only just come back")
_MAX_LOOKUP_ENTITIES = 500
_ABSENT: State = {"s": "unavailable"}

log = logging.getLogger(__name__)


class EntityAdapter(Adapter):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        config = services.current_config.config
        self._own = DiscoveryDevices(config.mqtt.base_topic, config.homeassistant.discovery_prefix)
        self._clock = services.clock
        self._intake = services.intake
        self._problems = services.problems
        self._link = Link(services, self._load, self._follow, self._lost, self._reset)
        self._is_connected = False
        self._tried = asyncio.Event()
        """Set once the first values are in, or it is clear that they will not come at once."""
        self._before_gap: dict[str, Reading] = {}
        """The last reading with a value, of each entity that has none now."""
        self._restored_until = 0.0
        self._patterns: frozenset[str] = frozenset()
        self._globs: list[str] = []
        self._states: dict[str, State] = {}
        self._held: dict[str, State] = {}
        """States without a value, until it is clear whether Home Assistant is stopping."""
        self._removals: dict[str, Timer] = {}
        self._outage: tuple[str | None, bool] = NOT_CONNECTED, False
        self.has_loaded = False
        self._running = True
        self._settling = False
        self._settle_timer = Countdown(self._clock, self._settled)

    def load(self) -> None:
        self._intake.wanted_changed.connect(lambda _: self._report_sight())

    async def start(self) -> None:
        self._relink()
        self._intake.wanted_changed.connect(lambda _: self._relink())
        self.services.current_config.reloaded.connect(self._relink)

    async def until_first_values(self) -> None:
        self._relink()  # for a command, which starts nothing
        await self._tried.wait()

    async def stop(self) -> None:
        self._cancel_timers()

    def _wanted_patterns(self) -> frozenset[str]:
        """Returns the entity ids and globs."""
        return frozenset(pattern for watch in self._intake.watches(EntityWatch) for pattern in watch.patterns)

    def _relink(self) -> None:
        self._link.want(self._wanted_patterns())

    def _reset(self) -> None:
        self._tried = asyncio.Event()
        if not self._wanted_patterns():
            self._cancel_timers()
            self._problems.clear(PROBLEM)
            self._is_connected = False
            self._set_outage(NOT_CONNECTED)
            self._tried.set()
        elif self._is_connected:  # The entities that are new have no value yet, which is no evidence.
            self._set_outage(NOT_CONNECTED, partial=True)

    def _lost(self, error: RunError) -> None:
        self._is_connected = False
        self._cancel_timers()
        self._settling = True  # It may have restarted by the time that it is reached again.
        self._set_outage(NOT_CONNECTED if isinstance(error, Unreachable) else str(error))
        if not self._problems.get(PROBLEM) or isinstance(error, TokenRefused):
            log.warning("Watched entities are missing: %s", error)
            self._problems.report(
                PROBLEM, _("Home Assistant's entities cannot be seen: {error}.", error=error), grace=True
            )
        self._tried.set()

    def _set_outage(self, cause: str | None, *, partial: bool = False) -> None:
        """Makes every entity missing for that cause. A `partial` outage is only for those without a value."""
        self._outage = cause, partial
        self._report_sight()

    def _report_sight(self) -> None:
        """Tells the intake of the outage, unless no entity is watched."""
        cause, partial = self._outage
        is_watched = self._intake.watches(EntityWatch)
        self._intake.set_sight({ENTITY_LINK: translate(cause) if cause and is_watched else None}, partial=partial)

    def _cancel_timers(self) -> None:
        for timer in (self._settle_timer, *self._removals.values()):
            timer.cancel()
        self._removals.clear()

    async def _load(self, connection: ApiConnection) -> None:
        """Takes the present states."""
        self._patterns = self._wanted_patterns()
        self._globs = [pattern for pattern in self._patterns if "*" in pattern or "?" in pattern]
        config = await connection.ask("get_config")
        states = await connection.states([*sorted(self._patterns), START_WITNESS])
        self._restored_until = min((state["lc"] for state in states.values()), default=0) + MAX_START_SECONDS
        states = await self._without_own(connection, states)
        self._states = states
        self.has_loaded = True
        self._held = {}
        for entity, state in states.items():
            self._put(entity, state, live=False)
            await asyncio.sleep(0)
        for entity in self._absent():
            self._put(entity, _ABSENT, live=False)
        if not self._settling and config.get("state") == "RUNNING":
            self._remove_absent()
        self._note_run_state(config)
        self._set_outage(RESTARTING if self._settling else None, partial=True)
        log.info("Home Assistant %s is reached", connection.version)
        self._is_connected = True
        self._problems.clear(PROBLEM)
        self._tried.set()

    async def _follow(self, connection: ApiConnection) -> None:
        """Takes the changes. Asking for the run state also proves the link, since a proxy answers pings by itself."""
        while True:
            events = await connection.next_events(IDLE_SECONDS if self._running else IDLE_SECONDS_WHILE_STARTING)
            for event in events:
                await self._apply(connection, event)
                await asyncio.sleep(0)  # A backlog of changes must not hold up the timer.
            if self._held or not events or not self._running:
                self._note_run_state(await connection.ask("get_config"))
                for entity, state in self._held.items():
                    self._put(entity, state, live=True)
                self._held = {}

    def _note_run_state(self, config: Mapping[str, Any]) -> None:
        was_running = self._running
        self._running = config.get("state") == "RUNNING"
        if not self._running and (was_running or not self._settling):
            self._cancel_timers()
            self._settling = True
            self._set_outage(RESTARTING, partial=True)
        elif self._running and self._settling:
            self._settle_timer.start_if_idle(SETTLING)

    def _settled(self) -> None:
        self._settling = False
        self._remove_absent()
        self._set_outage(None)

    async def _apply(self, connection: ApiConnection, event: Mapping[str, Any]) -> None:
        """Takes an event, in which `a` adds entities, `c` changes them and `r` removes them."""
        states = await self._without_own(connection, event.get("a", {}))
        for entity, change in event.get("c", {}).items():
            if entity in self._states:
                states[entity] = changed_state(self._states[entity], change)
        for entity, state in states.items():
            self._states[entity] = state
            self._held.pop(entity, None)
            if _has_value(state) or self._settling:
                self._put(entity, state, live=True)
            else:
                self._held[entity] = state
        for entity in event.get("r", ()):
            self._note_removed(entity)

    def _note_removed(self, entity: str) -> None:
        if self._states.pop(entity, None) is None:
            return
        self._held.pop(entity, None)
        if self._settling:
            self._put(entity, _ABSENT, live=True)
        else:
            self._removals[entity] = self._clock.call_later(REMOVAL_DELAY, lambda: self._remove(entity))

    def _put(self, entity: str, state: State, *, live: bool) -> None:
        if removal := self._removals.pop(entity, None):
            removal.cancel()
        heard = self._heard(entity, state, live=live)
        now = self._intake.now()
        self._intake.take(observe_state(entity, state["s"], state.get("a"), min(heard or now, now)))

    def _heard(self, entity: str, state: State, *, live: bool) -> datetime | None:
        """Returns when the entity was last heard, or None for now. A restart gives each state a new time."""
        last = self._intake.values.readings.get(Source(EntityWatch.kind, entity))
        if last is None or last.data is None:
            last = self._before_gap.pop(entity, None)
        if not _has_value(state):
            if last:
                self._before_gap[entity] = last
            return None
        if live:
            return last.received if last and self._settling and _repeats(state, last) else None
        updated = state.get("lu") or state["lc"]
        if last and updated <= self._restored_until and _repeats(state, last):
            return last.received
        moment = datetime.fromtimestamp(updated, UTC)
        return max(moment, last.received) if last else moment

    def _known(self) -> list[str]:
        readings = self._intake.values.readings.items()
        return [source.name for source, each in readings if source.kind == EntityWatch.kind and not each.cleared]

    def _absent(self) -> set[str]:
        return set(self._known()) - self._states.keys()

    def _remove_absent(self) -> None:
        for entity in self._absent():
            self._remove(entity)

    def _remove(self, entity: str) -> None:
        self._removals.pop(entity, None)
        self._before_gap.pop(entity, None)
        self._intake.take(observe_removal(entity, self._intake.now()))

    async def _without_own(self, connection: ApiConnection, states: Mapping[str, State]) -> dict[str, State]:
        """Leaves out the bridge's own entities. It knows them by their unique ids, which the user cannot change."""
        by_glob = [entity for entity in states if not self._is_named(entity) and _fits(entity, self._globs)]
        own = set()
        for start in range(0, len(by_glob), _MAX_LOOKUP_ENTITIES):
            batch = by_glob[start : start + _MAX_LOOKUP_ENTITIES]
            entries = await connection.ask_if_known("config/entity_registry/get_entries", entity_ids=batch)
            own |= {entity for entity, entry in (entries or {}).items() if entry and self._own.has_entity(entry)}
        for entity in own.intersection(self._known() if own else ()):
            self._remove(entity)
        return {entity: state for entity, state in states.items() if entity not in own}

    def _is_named(self, entity: str) -> bool:
        stem = self._own.entity_stem
        return entity in self._patterns or _fits(entity, (glob for glob in self._globs if stem in glob))


def _has_value(state: State) -> bool:
    return typed(state["s"]) is not None


def _repeats(state: State, last: Reading) -> bool:
    reading = entity_reading(state["s"], state.get("a"), last.received)
    return (reading.data, reading.attributes) == (last.data, last.attributes)


def _fits(entity: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(entity, pattern) for pattern in patterns)


def changed_state(state: State, change: Mapping[str, Any]) -> State:
    added, removed = change.get("+", {}), change.get("-", {}).get("a", ())
    attributes = {key: value for key, value in (state.get("a", {}) | added.get("a", {})).items() if key not in removed}
    # `lu`, the last update, is left out whenever it equals `lc`, the last change.
    return {**state, **added, "a": attributes, "lu": added.get("lu") or added.get("lc") or state.get("lu")}
