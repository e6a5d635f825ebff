"""The values of the running bridge. Adapters say what they hear, and each change goes through the stages."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, TypeVar

from bridge.config.current import CurrentConfig
from bridge.intake.saving import ReadingSaver
from bridge.store.database import Database
from bridge.util.problems import Downtime
from bridge.util.signals import Signal
from cron.clock import Clock, Countdown, StepDetector
from heartbeat.values.change import Change
from heartbeat.values.latest import Observation, Statement, Values
from heartbeat.values.reading import Doubt, Link, Source
from heartbeat.values.series import Series
from heartbeat.values.trust import Provenance
from heartbeat.values.watch import Outage, Sample, Watch

Stage = Callable[[list[Change], datetime], object]
Kind = TypeVar("Kind", bound=Watch)


@dataclass(frozen=True, slots=True)
class Wants:
    """What one part of the bridge watches."""

    watches: Sequence[Watch] = ()
    history: Mapping[Watch, timedelta] = field(default_factory=dict)
    """How much of their past its rules can use."""
    urgent: Sequence[Watch] = ()
    """Those whose values are in doubt after any gap in which a message could be lost."""


class Intake:
    def __init__(self, clock: Clock, current_config: CurrentConfig, database: Database) -> None:
        config = current_config.config
        self._clock = clock
        self._current_config = current_config
        self._steps = StepDetector(clock)
        self._wants: dict[str, Wants] = {}
        self._urgent: set[Watch] = set()
        self._gathered: list[Change] | None = None
        self._downtimes: dict[Watch | Link, Downtime] = {}
        self._outage_timer = Countdown(clock, self._age_outages)
        self.forgets_unwanted = False
        """False while a typo may hide a check, whose stored values must then stay."""
        self.values = Values(config.timezone, config.mqtt.base_topic)
        self.saver = ReadingSaver(clock, database, self.values)
        self.before_reading: Callable[[Source, datetime], object] = lambda source, now: None
        self.stages: Sequence[Stage] = ()
        """Each takes every change, in this order. `_connect_pipeline` in `bridge/app/features.py` lists them."""
        self.wanted_changed: Signal[[set[Watch]]] = Signal()
        """With the watches that are new."""
        self.series_changed: Signal[[]] = Signal()
        """Other watches or spans may have series now."""
        self.doubted: Signal[[list[Source], Doubt]] = Signal()
        """After a gap, with the sources whose values were sound until then."""
        self.confirmed: Signal[[Source, Provenance]] = Signal()
        """A value has come that is no report of the sender's own, such as one from a cache."""
        self.clock_stepped: Signal[[timedelta]] = Signal()

    def load(self) -> None:
        self.saver.load()

    async def start(self) -> None:
        """Does nothing: the checks start what it needs, since its stages are theirs."""

    async def stop(self) -> None:
        self._outage_timer.cancel()
        self.saver.stop()  # again, since an adapter may have said something as it stopped

    def now(self) -> datetime:
        """Returns the time, after following any step of the clock. Whoever reads or changes values asks here."""
        if step := self._steps.take():
            self._step_clock(step)
        return self._clock.now()

    def note_step_while_stopped(self, step: timedelta) -> None:
        """Shifts all but the outages, which began with this start and so have the new time already."""
        outages = dict(self.values.outages)
        self._step_clock(step)
        self.values.outages = outages

    def want(self, owner: str, wants: Wants) -> None:
        """Replaces the watches of this owner."""
        self._wants[owner] = wants
        self._urgent = {watch for each in self._wants.values() for watch in each.urgent}
        self.values.zone = self._current_config.config.timezone
        before = set(self.values.watches)
        wanted = [watch for each in self._wants.values() for watch in each.watches]
        new = self.values.want(wanted, forget_others=self.forgets_unwanted)
        if before != set(wanted):
            self.wanted_changed.emit(new)
        self._keep_history()

    def watches(self, kind: type[Kind]) -> list[Kind]:
        return [watch for watch in self.values.watches if isinstance(watch, kind)]

    def sample(self, watch: Watch, member: str | None = None) -> Sample:
        return self.values.sample(watch, member, self.now())

    def take(self, statement: Statement) -> bool:
        """Takes what an adapter says. Returns whether it was news, and not an old message that was sent again."""
        if not isinstance(statement, Observation):
            now = self.now()
            return self._announce(self.values.take(statement, now), now)
        # An adapter has just asked for the time of a message from the broker.
        now = statement.reading.received if statement.provenance.is_on_broker else self.now()
        self.before_reading(statement.source, now)
        is_news = self._announce(self.values.take(statement, now), now)
        if is_news and not statement.provenance.is_message:
            self.confirmed.emit(statement.source, statement.provenance)
        return is_news

    @contextmanager
    def gathering(self) -> Iterator[None]:
        """Announces the changes as one at its end, so that no check sees a device that is half set up."""
        changes: list[Change] = []
        self._gathered = changes
        try:
            yield
        finally:
            self._gathered = None
            self._announce(changes, self.now())

    def preload(self, watch: Watch, name: str, earlier: Series, until: float) -> None:
        now = self.now()
        self._announce(self.values.preload(watch, name, earlier, until, now), now)

    def note_gap(self, sources: Iterable[Source], doubt: Doubt) -> None:
        """Puts in doubt what urgent checks read of these sources, since a message of theirs may be lost."""
        values, changes, newly = self.values, [], []
        now = self.now()
        for source in sources:
            if source in values.readings:
                values.last_gaps[source] = now
            selectors = [watch.selector for watch in values.watches_of(source) if watch in self._urgent]
            if selectors and (reading := values.readings.get(source)):
                was_sound = any(not reading.fields[each].doubt for each in reading.fields.keys() & selectors)
                found = values.put_in_doubt(source, selectors, doubt)
                changes += found
                newly += [source] if found and was_sound else []
        self.saver.save_soon(change.source for change in changes if change.source)
        if newly:
            self.doubted.emit(newly, doubt)
        self._announce(changes, now)

    def note_return(self, sources: Iterable[Source], is_queued: Callable[[Source], bool], *, kept: bool) -> None:
        """Takes the sources on the broker, once it has delivered all that it has. `kept` is of its queue."""
        unheard = [source for source in sources if not self.values.trust.is_heard_since_gap(source)]
        if kept:
            self.note_gap((source for source in unheard if not is_queued(source)), Doubt.NOT_QUEUED)
        else:
            self.note_gap(unheard, Doubt.QUEUE_LOST)

    def set_sight(self, causes: Mapping[Any, str | None], *, restart: bool = False, partial: bool = False) -> None:
        """Takes why each watch or link is blind, or None if it sees.

        With `restart`, an outage that has lasted is brief again. A `partial` one stands only for what has no value.
        """
        now, outages = self.now(), {}
        elapsed, blind_after = self._clock.elapsed(), self._current_config.config.notify.blind_after
        for scope, cause in causes.items():
            known = self.values.outages.get(scope)
            if restart:
                self._downtimes.pop(scope, None)
                known = None
            if cause and not known:
                self._downtimes.setdefault(scope, Downtime()).begin(elapsed, blind_after)
            elif known and not cause and scope in self._downtimes:
                self._downtimes[scope].end(elapsed, blind_after)
            outages[scope] = (known or Outage(cause, now))._replace(cause=cause, partial=partial) if cause else None
        self._announce(self.values.set_outages(outages, now), now)
        self._age_outages()

    def _step_clock(self, step: timedelta) -> None:
        self.values.shift(step)
        self.clock_stepped.emit(step)
        self.saver.save()

    def _keep_history(self) -> None:
        settings, needed = self._current_config.config.history, dict[Watch, timedelta]()
        for wants in self._wants.values() if settings.enabled else ():
            for watch, span in wants.history.items():
                needed[watch] = max(needed.get(watch, timedelta()), min(span, settings.keep))
        self.values.keep_history(needed, self.now())
        self.series_changed.emit()

    def _age_outages(self) -> None:
        self._outage_timer.cancel()
        now, blind_after, outages = self.now(), self._current_config.config.notify.blind_after, self.values.outages
        ends = {
            scope: outage.since + blind_after - self._downtimes.get(scope, Downtime()).earlier
            for scope, outage in outages.items()
            if outage.brief
        }
        lasting = {scope: outages[scope]._replace(brief=False) for scope, end in ends.items() if end <= now}
        self._announce(self.values.set_outages(lasting, now), now)
        if coming := [end for end in ends.values() if end > now]:
            self._outage_timer.start(min(coming) - now)

    def _announce(self, changes: list[Change], now: datetime) -> bool:
        if self._gathered is not None:
            self._gathered += changes
        elif changes:
            for stage in self.stages:
                stage(changes, now)
        self.saver.save_in_time()
        return bool(changes)
