"""Takes in what the adapters say, and says which watches that changes. It has no clock: each call is given the time."""

from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, NamedTuple

from heartbeat.values import view as limits
from heartbeat.values.change import Change, change_between, moves_between, plain_change
from heartbeat.values.reading import Doubt, FieldValue, Reading
from heartbeat.values.sample import Outage, Sample
from heartbeat.values.series import Series
from heartbeat.values.source import Link, Selector, Source
from heartbeat.values.trust import STATE, Provenance, Trust, read_fields
from heartbeat.values.types import Channel
from heartbeat.values.view import Members, Route, Routes, ValueView
from heartbeat.values.watch import Watch

_NOT_COMPARED = Sample(problem="it counts as moved")


class Observation(NamedTuple):
    """A source has a reading. It is decoded once, and passed on whole."""

    source: Source
    reading: Reading
    provenance: Provenance


class Availability(NamedTuple):
    """A topic says whether the sender of other topics is offline."""

    topic: str
    is_offline: bool
    concerned: tuple[Change, ...]
    """The watches whose values it may hide or bring back."""


class Declaration(NamedTuple):
    """A source can report these types. With None it is gone, and so are its values."""

    source: Source
    channel: Channel | None


Statement = Observation | Availability | Declaration
Sink = Callable[[Statement], bool]
"""Takes a statement, and returns whether it changed anything."""


class Values(ValueView):
    """Whoever feeds it passes the changes on to the checks, and stores what is listed as unsaved."""

    def __init__(self, zone: tzinfo = UTC, base_topic: str = "heartbeat2mqtt") -> None:
        super().__init__(base_topic)
        self.zone = zone
        self.unsaved_readings: set[Source] = set()
        self.unsaved_offline: set[str] = set()
        self.membership_version = 0
        """Grows whenever a watch gains or loses a member."""
        self.trust = Trust(self.readings, self.unsaved_readings, self.is_out_of_sight)
        self._base_topic = base_topic

    def want(self, watches: Iterable[Watch], *, forget_others: bool = True) -> set[Watch]:
        """Sets the watches, and returns those that are new."""
        before = self._members
        self._members = {watch: before.get(watch) or Members(set(watch.named)) for watch in watches}
        self._routes = Routes(self._members, self._base_topic, self)
        self.outages = {
            scope: outage for scope, outage in self.outages.items() if isinstance(scope, Link) or scope in self._members
        }
        for watch in self._members.keys() - before.keys():
            if watch.expects_declared:
                self._members[watch].named = {name for name in self.channels if watch.matches(name, self)}
        for source, reading in list(self.readings.items()):
            route = self._routes.of(source)
            if route.watches:
                self._read_new_fields(source, reading, route)
                self._enrol(source, route)
            elif forget_others:
                self._forget(source)
        return self._members.keys() - before.keys()

    def keep_history(self, needed: Mapping[Watch, timedelta], now: datetime) -> None:
        """From now on, these watches have series that reach so far back. Call it after `want`."""
        self.pasts.keep({watch: span for watch, span in needed.items() if watch in self._members})
        self._extend_series([Change(None, tuple(self.pasts.spans))], now)

    def preload(self, watch: Watch, name: str, earlier: Series, until: float, now: datetime) -> list[Change]:
        """Gives a member's series its past up to `until`."""
        if self.pasts.get(watch, name) is None:
            return []
        self.pasts.prepend(watch, name, earlier, until)
        return self._extend_series([Change(Source(watch.kind, name), (watch,))], now)

    def take(self, statement: Statement, now: datetime) -> list[Change]:
        """Takes what an adapter says. An observation of a source that nobody wants is ignored."""
        if isinstance(statement, Observation):
            changes = self._observe(statement, now)
        elif isinstance(statement, Availability):
            changes = self._set_availability(statement, now)
        else:
            changes = self._declare(statement)
        return self._extend_series(changes, now) if self.pasts.spans else changes

    def note_passed_over(self, watch: Watch, name: str) -> None:
        if len(passed_over := self._members[watch].passed_over) < limits.MAX_PASSED_OVER:
            passed_over.add(name)

    def put_in_doubt(self, source: Source, selectors: Iterable[Selector], doubt: Doubt) -> list[Change]:
        """Notes that a later message may be lost. Returns a change if one of these values had less doubt."""
        reading = self.readings.get(source)
        fields = reading.fields if reading else {}
        doubted = {each: fields[each]._replace(doubt=doubt) for each in fields.keys() & selectors}
        doubted = {each: new for each, new in doubted.items() if new.value is not None and fields[each].doubt < doubt}
        if reading is None or not doubted:
            return []
        self.readings[source] = reading._replace(fields={**fields, **doubted})
        self.unsaved_readings.add(source)
        return [Change(source, tuple(watch for watch in self.watches_of(source) if watch.selector in doubted))]

    def set_outages(self, outages: Mapping[Any, Outage | None], now: datetime) -> list[Change]:
        """Takes the outage of each watch or link, or None for one that sees."""
        changed = {scope for scope, outage in outages.items() if self.outages.get(scope) != outage}
        for scope in changed:
            if outage := outages[scope]:
                self.outages[scope] = outage
            else:
                del self.outages[scope]
        if kinds := {scope.kind for scope in changed if isinstance(scope, Link)}:
            changed.update(watch for watch in self._members if watch.kind in kinds)
        watches = tuple(watch for watch in self._members if watch in changed) if changed else ()
        return self._extend_series([Change(None, watches)], now) if watches else []

    def shift(self, step: timedelta) -> None:
        """Follows a step of the clock, so that each age stays what it was."""
        self.readings.update({source: reading.shifted(step) for source, reading in self.readings.items()})
        self.offline = {topic: since + step for topic, since in self.offline.items()}
        self.outages = {watch: each._replace(since=each.since + step) for watch, each in self.outages.items()}
        self.last_gaps = {source: moment + step for source, moment in self.last_gaps.items()}
        self.pasts.shift(step)
        self.unsaved_readings |= self.readings.keys()
        self.unsaved_offline |= self.offline.keys()

    def _extend_series(self, changes: list[Change], now: datetime) -> list[Change]:
        for change in changes if self.pasts.spans else ():
            for watch in self.pasts.spans.keys() & change.watches:
                for name in [change.source.name] if change.source else self.members(watch):
                    if self.is_member(watch, name):
                        self.pasts.add(watch, name, self.point(watch, name, now))
                    else:
                        self.pasts.remove(watch, name)
        return changes

    def _forget(self, source: Source) -> None:
        self.readings.pop(source, None)
        self.last_gaps.pop(source, None)
        self.trust.forget(source)
        self.unsaved_readings.add(source)

    def _read_new_fields(self, source: Source, reading: Reading, route: Route) -> None:
        """A field that is first watched now shares the doubt of its message."""
        unread = [each for each in route.selectors if each not in reading.fields or reading.fields[each].value is None]
        if unread and source.name not in self.channels:  # all that a source is declared to have is read anyway
            doubt = max((each.doubt for each in reading.fields.values()), default=Doubt.NONE)
            fields = read_fields(reading, STATE, unread, {}, self.zone)
            fields = {selector: each._replace(doubt=doubt) for selector, each in fields.items()}
            self.readings[source] = reading._replace(fields={**reading.fields, **fields})

    def _declare(self, declaration: Declaration) -> list[Change]:
        source, channel = declaration
        if self.channels.get(source.name) == channel:
            return []
        before = self._routes.of(source).watches
        if channel:
            self.channels[source.name] = channel
        else:
            del self.channels[source.name]
            self._forget(source)
        self._routes.forget(source)
        route = self._routes.of(source)
        for watch in set(before).difference(route.watches):
            self._members[watch].remove(source.name)
            self._members[watch].named.discard(source.name)
        for watch in route.watches:
            if watch.expects_declared:
                self._members[watch].named.add(source.name)
        if source in self.readings:
            self._enrol(source, route)
        self.membership_version += 1
        concerned = tuple(dict.fromkeys((*before, *route.watches)))
        return [Change(source, concerned)] if concerned else []

    def _set_availability(self, availability: Availability, now: datetime) -> list[Change]:
        topic = availability.topic
        if not availability.is_offline:
            self.offline.pop(topic, None)
        elif topic in self.offline or len(self.offline) < 2 * limits.MAX_MEMBERS:
            self.offline[topic] = now
        self.unsaved_offline.add(topic)
        return list(availability.concerned)

    def _observe(self, observation: Observation, now: datetime) -> list[Change]:
        source = observation.source
        route = self._routes.of(source)
        if not route.watches or not (admitted := self.trust.admit(*observation)):
            return []
        reading, provenance = admitted
        known = self.readings.get(source)
        before = known.fields if known and not reading.cleared else {}
        brought = read_fields(reading, provenance, route.selectors, before, self.zone)
        kept = (reading if provenance.is_whole else known or reading)._replace(fields={**before, **brought})
        if known and provenance.is_message and (change := self._put_plainly(source, route, known, kept, now)):
            changes = [change]
        else:
            changes = self._put(source, route, kept, provenance, brought, now)
        if provenance.is_on_broker and changes and source in self.readings:
            self.trust.note_live(source)
        return changes

    def _put_plainly(self, source: Source, route: Route, known: Reading, new: Reading, now: datetime) -> Change | None:
        """Takes the short way for the usual message, which only moves or repeats values that were sound."""
        if self.outages or known.data is None or new.data is None:
            return None
        if not route.watches[0].has_plain_samples(known, new, self):
            return None
        name, is_resized, watches = source.name, new.size != known.size, []
        for watch, members in zip(route.watches, route.members, strict=True):
            if watch.selector in new.fields:
                if name not in members.sizes or (is_resized and not members.has_room(name, new.size)):
                    return None
                watches.append(watch)
        if not watches or (self.pasts.spans and not self.pasts.spans.keys().isdisjoint(watches)):
            return None
        if change := plain_change(source, watches, known, new, now):
            self.readings[source] = new
            self.unsaved_readings.add(source)
            if is_resized:
                self._enrol(source, route)
        return change

    def _put(
        self,
        source: Source,
        route: Route,
        reading: Reading,
        provenance: Provenance,
        brought: Mapping[Selector, FieldValue],
        now: datetime,
    ) -> list[Change]:
        known, name = self.readings.get(source), source.name
        before = known.fields if known else {}
        concerned = [
            w for w in route.watches if w.selector in brought or w.selector in before or name in self._members[w].named
        ]
        full = [
            w
            for w in concerned
            if name not in self._members[w].named and not self._members[w].has_room(name, reading.size)
        ]
        changes = self._note_overflow(name, full) if full and not reading.cleared else []
        if len(full) == len(concerned) and not reading.cleared:
            if known is None or not concerned:
                return changes
            fault = f"does not fit in the {limits.MAX_MEMBER_BYTES} bytes kept for its watch"
            reading, brought = Reading(None, reading.received, fault=fault, fields=before), {}
        elif not concerned:
            return changes
        old = [self._sample_to_compare(watch, name, now) for watch in concerned]
        self.readings[source] = reading
        self.unsaved_readings.add(source)
        self._enrol(source, route)
        new = [self._sample_to_compare(watch, name, now) for watch in concerned]
        is_heard = provenance.is_heard and not reading.retained
        reached = tuple(watch for watch in concerned if watch.selector in brought and is_heard)
        moves = moves_between(reached, before, brought) if provenance.is_on_broker else ()
        if not provenance.is_message:
            reached = tuple(watch for watch in reached if self._is_new_state(watch, name, before, brought))
        return [*changes, change_between(source, zip(concerned, old, new, strict=True), reached, moves)]

    def _sample_to_compare(self, watch: Watch, name: str, now: datetime) -> Sample:
        """A check with a series looks at each reading anyway."""
        if watch in self.pasts.spans or not self.is_member(watch, name):
            return _NOT_COMPARED
        return self.sample(watch, name, now)

    def _is_new_state(
        self, watch: Watch, name: str, before: Mapping[Selector, FieldValue], after: Mapping[Selector, FieldValue]
    ) -> bool:
        """Home Assistant also gives a state at each connect, when it restores one, and for a new attribute."""
        old = before.get(watch.selector)
        if old is None or (old.value is None and self._outage_of(watch, name)):
            return False
        return bool(old.value != after[watch.selector].value)

    def _note_overflow(self, name: str, full: list[Watch]) -> list[Change]:
        newly = tuple(w for w in full if name not in self._members[w].sizes and not self._members[w].overflowing)
        for watch in newly:
            self._members[watch].overflowing = True
        return [Change(None, newly)] if newly else []

    def _enrol(self, source: Source, route: Route) -> None:
        reading = self.readings[source]
        for watch in route.watches:
            members = self._members[watch]
            self.membership_version += (source.name in members.sizes) != (watch.selector in reading.fields)
            if watch.selector not in reading.fields:
                members.remove(source.name)
            elif source.name in members.sizes or members.has_room(source.name, reading.size):
                members.put(source.name, reading.size)
            else:
                members.overflowing = True
