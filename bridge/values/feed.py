"""The values of the running bridge. Sources put what they hear, and the checks are told of each change."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from bridge.config.current import CurrentConfig
from bridge.store.readings import ReadingStore
from bridge.util.signals import Signal
from cron.clock import Clock, StepDetector, Timer
from heartbeat.values.change import Change
from heartbeat.values.latest import Values
from heartbeat.values.reading import Reading
from heartbeat.values.sample import Outage, Sample
from heartbeat.values.series import Series
from heartbeat.values.types import Channel, DeviceType
from heartbeat.values.watch import Source, SourceKind, Watch

# What a kill can lose, against how much a busy home writes to its SD card.
# A value that changes a check's state is written with that state, at once.
SAVED_AFTER = timedelta(minutes=5)


class ValueFeed:
    def __init__(self, clock: Clock, current_config: CurrentConfig, store: ReadingStore) -> None:
        config = current_config.config
        self._clock = clock
        self._current_config = current_config
        self._store = store
        self._steps = StepDetector(clock)
        self._wanted: dict[str, list[Watch]] = {}
        self._history_needed: dict[str, Mapping[Watch, timedelta]] = {}
        self._forget_unwanted = False
        self._entities_problem: str | None = None
        self._entities_problem_is_partial = False
        self._gathered: list[Change] | None = None
        self._save_timer: Timer | None = None
        self._outage_timer: Timer | None = None
        self.values = Values(config.timezone, config.mqtt.base_topic, config.homeassistant.status_topic)
        self.wanted_changed: Signal[[set[Watch]]] = Signal()
        """With the watches that are new."""
        self.series_changed: Signal[[]] = Signal()
        """Other watches or spans may have series now."""
        self.changing: Signal[[Source, datetime]] = Signal()
        """Just before a new reading replaces the last one."""
        self.changed: Signal[[list[Change], datetime]] = Signal()
        self.clock_stepped: Signal[[timedelta]] = Signal()

    def load(self) -> None:
        self._store.load(self.values)

    def stop(self) -> None:
        for timer in filter(None, (self._save_timer, self._outage_timer)):
            timer.cancel()

    def now(self) -> datetime:
        """Whoever reads or changes values or checks asks here, so that none of them sees a step of the clock."""
        if step := self._steps.take():
            self._step_clock(step)
        return self._clock.now()

    def note_step_while_stopped(self, step: timedelta) -> None:
        """The outages began with this start, so they have the new time already."""
        outages = dict(self.values.outages)
        self._step_clock(step)
        self.values.outages = outages

    def want(
        self,
        owner: str,
        watches: Iterable[Watch],
        *,
        history: Mapping[Watch, timedelta] | None = None,
        forget_unwanted: bool | None = None,
    ) -> None:
        """Replaces the watches of this owner. Until one says `forget_unwanted`, no stored value is dropped.

        `history` says how much of their past the owner's rules can use.
        """
        self._history_needed[owner] = history or {}
        self._wanted[owner] = list(watches)
        if forget_unwanted is not None:
            self._forget_unwanted = forget_unwanted
        self.values.zone = self._current_config.config.timezone
        before = set(self.values.watches)
        wanted = [watch for each in self._wanted.values() for watch in each]
        new = self.values.want(wanted, forget_others=self._forget_unwanted)
        if before != set(wanted):
            self.set_entities_problem(self._entities_problem, partial=self._entities_problem_is_partial)
            self.wanted_changed.emit(new)
        self._keep_history()

    def watches(self, kind: SourceKind) -> list[Watch]:
        return [watch for watch in self.values.watches if watch.kind == kind]

    @property
    def wanted_entities(self) -> frozenset[str]:
        """Entity ids and globs."""
        return frozenset(pattern for watch in self.watches("entity") for pattern in watch.patterns)

    def known_entities(self) -> list[str]:
        readings = self.values.readings
        return [source.name for source, reading in readings.items() if source.kind == "entity" and not reading.cleared]

    def sample(self, watch: Watch, member: str | None = None) -> Sample:
        return self.values.sample(watch, member, self.now())

    def put_message(self, topic: str, payload: bytes, *, retained: bool = False) -> None:
        now = self.now()
        self.changing.emit(Source("topic", topic), now)
        self._announce(self.values.put_message(topic, payload, now, retained=retained), now)

    def put_entity(
        self, entity: str, state: object, attributes: Mapping[str, Any] | None = None, heard: datetime | None = None
    ) -> None:
        """Give the whole state. `heard` is when Home Assistant last heard it."""
        now = self.now()
        self.changing.emit(Source("entity", entity), now)
        self._announce(self.values.put_entity(entity, state, attributes, min(heard or now, now), now), now)

    @contextmanager
    def gathering(self) -> Iterator[None]:
        """The changes are announced as one at its end, so that no check sees a device that is half set up."""
        changes: list[Change] = []
        self._gathered = changes
        try:
            yield
        finally:
            self._gathered = None
            self._announce(list(dict.fromkeys(changes)), self.now())

    def set_channel(self, key: str, channel: Channel | None) -> None:
        now = self.now()
        self._announce(self.values.set_channel(key, channel, now), now)

    def put_device_message(self, key: str, topic: str, reading: Reading) -> bool:
        """Whether it was news, and not an old message that was sent again."""
        now = self.now()
        self.changing.emit(Source("device", key), now)
        changes = self.values.put_device_message(key, topic, reading)
        self._announce(changes, now)
        return bool(changes)

    def put_device_value(self, key: str, kind: DeviceType, value: object, heard: datetime | None = None) -> None:
        now = self.now()
        self.changing.emit(Source("device", key), now)
        self._announce(self.values.put_device_value(key, kind, value, heard or now, now), now)

    def remove_entity(self, entity: str) -> None:
        now = self.now()
        self._announce(self.values.remove_entity(entity, now), now)

    def preload(self, watch: Watch, name: str, earlier: Series, until: float) -> None:
        now = self.now()
        self._announce(self.values.preload(watch, name, earlier, until, now), now)

    def set_entities_problem(self, problem: str | None, *, partial: bool = False) -> None:
        """While there is one, such as "Home Assistant is not connected", every entity is missing for that cause.

        A `partial` one stands only for the entities that have no value.
        """
        self._entities_problem = problem
        self._entities_problem_is_partial = partial
        self.set_outages(dict.fromkeys(self.watches("entity"), problem), partial=partial)

    def set_outages(
        self,
        causes: Mapping[Watch, str | None] | Mapping[str, str | None],
        *,
        restart: bool = False,
        partial: bool = False,
    ) -> None:
        """Why each watch or gateway cannot see, or None. With `restart`, an outage that has lasted is brief again."""
        now, outages = self.now(), {}
        for watch, cause in causes.items():
            known = None if restart else self.values.outages.get(watch)
            outages[watch] = (known or Outage(cause, now))._replace(cause=cause, partial=partial) if cause else None
        self._announce(self.values.set_outages(outages, now), now)
        self._age_outages()

    def save(self, sources: Iterable[Source] | None = None) -> None:
        self._store.save(self.values, self.values.unsaved_readings if sources is None else sources)

    def _step_clock(self, step: timedelta) -> None:
        self.values.shift(step)
        self.clock_stepped.emit(step)
        self.save()

    def _keep_history(self) -> None:
        settings, needed = self._current_config.config.history, dict[Watch, timedelta]()
        for spans in self._history_needed.values() if settings.enabled else ():
            for watch, span in spans.items():
                needed[watch] = max(needed.get(watch, timedelta()), min(span, settings.keep))
        self.values.keep_history(needed, self.now())
        self.series_changed.emit()

    def _age_outages(self) -> None:
        if self._outage_timer:
            self._outage_timer.cancel()
        now, blind_after = self.now(), self._current_config.config.notify.blind_after
        brief = {watch: each for watch, each in self.values.outages.items() if each.brief}
        lasting = {
            watch: each._replace(brief=False) for watch, each in brief.items() if now - each.since >= blind_after
        }
        self._announce(self.values.set_outages(lasting, now), now)
        if coming := [each.since + blind_after for watch, each in brief.items() if watch not in lasting]:
            self._outage_timer = self._clock.call_later(min(coming) - now, self._age_outages)

    def _announce(self, changes: list[Change], now: datetime) -> None:
        if self._gathered is not None:
            self._gathered += changes
        elif changes:
            self.changed.emit(changes, now)
        if self._save_timer is None and (self.values.unsaved_readings or self.values.unsaved_offline):
            self._save_timer = self._clock.call_later(SAVED_AFTER, self._save_on_time)

    def _save_on_time(self) -> None:
        self._save_timer = None
        self.save()
