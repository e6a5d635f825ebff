"""Runs checks over past readings, with the engine that runs them live. It has no clock and no I/O."""

import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NamedTuple

from heartbeat.check import Check, history_needed
from heartbeat.devices.conversion import TemperatureUnit
from heartbeat.devices.zigbee_reader import ZigbeeCapture
from heartbeat.engine import tick
from heartbeat.kinds.entity import EntityWatch, observe_state
from heartbeat.kinds.topic_reader import TopicReader
from heartbeat.replay_result import CheckResult, ResultBuilder
from heartbeat.rule_runner import RuleRunner, Update
from heartbeat.state import CheckState
from heartbeat.unknowns import count_beat
from heartbeat.values.change import Change
from heartbeat.values.latest import Observation, Statement
from heartbeat.values.past import Point
from heartbeat.values.reading import Source
from heartbeat.values.recorded import RecordedValues
from heartbeat.values.types import DeviceChannel
from heartbeat.values.watch import Watch

MAX_LISTED_EVENTS = 100_000
# A broker sends what it retains right after the subscription, and the live bridge waits for that.
_RETAINED_WITHIN = timedelta(seconds=1)
_ANY_MEMBER = ""


class RecordedMessage(NamedTuple):
    time: datetime
    topic: str
    payload: bytes
    retained: bool = False


class RecordedState(NamedTuple):
    time: datetime
    entity: str
    state: object
    attributes: Mapping[str, Any] | None = None


class RecordedPoints(NamedTuple):
    """From the bridge's own history, which has fields and not messages."""

    time: datetime
    source: Source
    points: Mapping[str | None, Point]


Record = RecordedMessage | RecordedState | RecordedPoints


@dataclass(frozen=True, slots=True)
class Recording:
    """Past readings, as a replay takes them."""

    start: datetime
    end: datetime
    records: Iterable[Record] = ()
    """In the order of time, which is in UTC. Those before `start` only give the values that it starts with."""
    warnings: tuple[str, ...] = ()
    """Sentences on what the user should know about these readings."""
    channels: Mapping[str, DeviceChannel] = field(default_factory=dict)
    """The devices, for the watches by type."""


def reason_not_replayable(check: Check) -> str | None:
    if check.prompt or not check.when:
        return "it needs the model"
    return "it needs its script, whose output is not recorded" if check.script else None


@dataclass
class Replay:
    """Call `run`; or go through `steps`, with other work in between, and then ask for the `results`."""

    checks: Sequence[Check]
    recording: Recording
    values: RecordedValues = field(default_factory=RecordedValues)
    """It must be new, and is filled."""
    base_topic: str = "heartbeat2mqtt"
    status_topic: str = "homeassistant/status"
    temperature_unit: TemperatureUnit = "°C"
    blind_after: timedelta = timedelta(minutes=2)
    max_history: timedelta | None = timedelta(days=30)
    """How far functions over time can look back, or None if the history is off."""
    max_listed: int = MAX_LISTED_EVENTS
    """For each list of each result."""

    def __post_init__(self) -> None:
        self._own_prefix = f"{self.base_topic}/"
        self._rules = RuleRunner(self.values)
        self._topics = TopicReader(self.values, self._take, self.status_topic)
        self._zigbee = ZigbeeCapture(self.values, self._take, self.temperature_unit)
        self._has_started = False
        self._has_changed = False
        """Whether the last record may have brought a wake or a timer."""
        self._seen: set[str] = set()
        """The topics and entities of the records before the start."""
        self._now = self.recording.start
        self._builders = {check.id: ResultBuilder(check, self._now, self.max_listed) for check in self.checks}
        self._timers: list[tuple[datetime, int, Callable[[], None]]] = []
        self._order = itertools.count()
        self._unheard = {watch: set(watch.named or [_ANY_MEMBER]) for c in self.checks for watch in c.watch.values()}
        self._heard: set[Watch] = set()

    def run(self) -> list[CheckResult]:
        for _ in self.steps():
            pass
        return self.results()

    def steps(self) -> Iterator[None]:
        """Replays in steps, each as much work as one reading, one wake or one check's beat is for the live bridge."""
        checks = [check for check in self.checks if not reason_not_replayable(check)]
        self.values.channels.update(self.recording.channels)
        self.values.want(watch for check in checks for watch in check.watch.values())
        self._topics.follow_watches()
        records, start, end = iter(self.recording.records), self.recording.start, self.recording.end
        first = next(records, None)
        records = itertools.chain([first] if first else [], records)
        self._now = min(first.time, start) if first else start
        if max_history := self.max_history:
            needed = {watch: min(span, max_history) for watch, span in history_needed(checks).items()}
            self.values.keep_history(needed, self._now)
        for record in records:
            if not self._is_initial(record):
                records = itertools.chain([record], records)
                break
            yield from self._pass_time(min(record.time, start))
            self._put(record)
            yield
        yield from self._pass_time(start)
        self._start([check for check in checks if first or not check.watch])
        due = self._next_due()
        for record in records:
            if record.time > end:
                break
            if due and due <= record.time:
                yield from self._pass_time(record.time)
                due = self._next_due()
            self._now = max(self._now, record.time)
            self._has_changed = False
            self._put(record)
            if self._has_changed:
                due = self._next_due()
            yield
        yield from self._pass_time(end)

    def results(self) -> list[CheckResult]:
        """Returns a result for each check, in their order."""
        return [self._result(check) for check in self.checks]

    def state_of(self, check_id: str) -> CheckState:
        return self._rules.states[check_id]

    def _result(self, check: Check) -> CheckResult:
        if reason := reason_not_replayable(check):
            return CheckResult(check, reason)
        watches = check.watch.values()
        lacking = list(dict.fromkeys(name for watch in watches for name in self._lacking(watch)))
        if watches and self._heard.isdisjoint(watches):
            return CheckResult(check, f"there are no readings of {', '.join(lacking)}", without_readings=lacking)
        result = self._builders[check.id].finish(self._rules.states[check.id], self.recording.end)
        result.without_readings = lacking
        return result

    def _lacking(self, watch: Watch) -> list[str]:
        having = f" with the field '{watch.field}'" if watch.field else ""
        return [f"{name or watch.description}{having}" for name in sorted(self._unheard.get(watch, ()))]

    def _is_initial(self, record: Record) -> bool:
        """Tells whether the live bridge would have had it before its checks first looked."""
        start = self.recording.start
        if isinstance(record, RecordedPoints):
            return record.time < start
        name = record.topic if isinstance(record, RecordedMessage) else record.entity
        is_first = name not in self._seen
        self._seen.add(name)
        if isinstance(record, RecordedMessage):
            return record.time < start or (is_first and record.retained and record.time - start < _RETAINED_WITHIN)
        return record.time < start or (is_first and record.time == start)

    def _start(self, checks: Sequence[Check]) -> None:
        self._has_started = True
        self._note(self._rules.define(checks, {}, self._now))
        for check in checks:
            self._rules.wake_first_at(check.id, self._now)
            self._at(self._now + check.every, partial(self._beat, check))

    def _put(self, record: Record) -> None:
        if isinstance(record, RecordedState):
            if self.values.watches_of(Source(EntityWatch.kind, record.entity)):  # most of a download is not watched
                self._take(observe_state(record.entity, record.state, record.attributes, self._now))
        elif isinstance(record, RecordedMessage):
            self._topics.read(record.topic, record.payload, self._now, retained=record.retained)
            self._zigbee.read(record.topic, record.payload, self._now, retained=record.retained)
        else:
            self._before_change(record.source)
            changes = self.values.put_recorded(record.source, record.points, self._now)
            if changes[0].source is None:  # an outage began or ended
                self._at(self._now + self.blind_after, self._age_outages)
            self._evaluate(changes)

    def _take(self, statement: Statement) -> bool:
        if isinstance(statement, Observation):
            self._before_change(statement.source)
        changes = self.values.take(statement, self._now)
        self._evaluate(changes)
        return bool(changes)

    def _before_change(self, source: Source) -> None:
        if updates := self._rules.before_change(source, self._now):
            self._has_changed = True
            self._note(updates)

    def _note_heard(self, changes: Iterable[Change]) -> None:
        for change in changes:
            reading = change.source and self.values.readings.get(change.source)
            for watch in change.moved:
                if change.source and reading and watch in self._unheard and watch.selector in reading.fields:
                    self._heard.add(watch)
                    self._unheard[watch] -= {change.source.name, _ANY_MEMBER}
                    if not self._unheard[watch]:
                        del self._unheard[watch]

    def _age_outages(self) -> None:
        outages = {watch: outage for watch in self.values.watches if (outage := self.values.outage(watch))}
        since = self._now - self.blind_after
        lasting = {watch: each._replace(brief=False) for watch, each in outages.items() if each.since <= since}
        self._evaluate(self.values.set_outages(lasting, self._now))

    def _beat(self, check: Check) -> None:
        """Plays a beat. A rule needs none, but one that cannot be checked is told after so many of them."""
        if check.id not in self._rules.checks:
            return
        if check.in_hours(self._now):
            self._note(self._rules.apply(check.id, tick, self._now))
            self._note(self._rules.apply(check.id, count_beat, self._now))
        self._at(self._now + check.every, partial(self._beat, check))

    def _at(self, moment: datetime, action: Callable[[], None]) -> None:
        heapq.heappush(self._timers, (moment, next(self._order), action))

    def _next_due(self) -> datetime | None:
        wake = self._rules.next_wake
        return self._timers[0][0] if self._timers and (wake is None or self._timers[0][0] < wake) else wake

    def _pass_time(self, until: datetime) -> Iterator[None]:
        while (due := self._next_due()) and due <= until:
            self._now = max(self._now, due)
            if due == self._rules.next_wake:
                self._note(self._rules.take_wakes(self._now))
            else:
                _, _, action = heapq.heappop(self._timers)
                action()
            yield
        self._now = max(self._now, until)

    def _evaluate(self, changes: list[Change]) -> None:
        self._has_changed = True
        if self._unheard:
            self._note_heard(changes)
        if self._has_started:
            # As in the live bridge, what a check publishes must not make it look again.
            foreign = [each for each in changes if not (each.source and each.source.name.startswith(self._own_prefix))]
            self._note(self._rules.take_changes(foreign, self._now))

    def _note(self, updates: Iterable[Update]) -> None:
        for update in updates:
            self._builders[update.check.id].take(update)
