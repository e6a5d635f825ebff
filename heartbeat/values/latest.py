"""Takes in what the adapters say, and says which watches that changes. It has no clock: each call is given the time."""

from collections.abc import Callable, Container, Iterable, Mapping
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, NamedTuple

from heartbeat.values import view as limits
from heartbeat.values.change import Change, change_between
from heartbeat.values.reading import Doubt, Link, Reading, Selector, Source
from heartbeat.values.series import Series
from heartbeat.values.trust import STATE, Provenance, Trust, read_fields
from heartbeat.values.types import DeviceChannel
from heartbeat.values.view import Members, Route, ValueView
from heartbeat.values.watch import Outage, Watch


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
    channel: DeviceChannel | None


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

    def want(self, watches: Iterable[Watch], *, forget_others: bool = True) -> set[Watch]:
        """Sets the watches, and returns those that are new."""
        before = self._members
        self._members = {watch: before.get(watch) or Members(set(watch.named)) for watch in watches}
        self._routes, self._by_name, self._by_pattern = {}, {}, []
        for watch in self._members:
            if watch.named and not watch.is_wildcard:
                self._by_name.setdefault(Source(watch.kind, watch.named[0]), []).append(watch)
            else:
                self._by_pattern.append(watch)
        self.outages = {
            scope: outage for scope, outage in self.outages.items() if isinstance(scope, Link) or scope in self._members
        }
        for watch in self._members.keys() - before.keys():
            if watch.expects_declared:
                self._members[watch].named = {name for name in self.channels if watch.matches(name, self)}
        for source, reading in list(self.readings.items()):
            route = self._route(source)
            if route.watches:
                self._read_new_fields(source, reading, route)
                self._enrol(source, route)
            elif forget_others:
                self._forget(source)
        return self._members.keys() - before.keys()

    def keep_history(self, needed: Mapping[Watch, timedelta], now: datetime) -> None:
        """Gives these watches series that reach so far back. Call it after `want`."""
        self.pasts.keep({watch: span for watch, span in needed.items() if watch in self._members})
        self._extend_series([Change(None, tuple(self.pasts.spans))], now)

    def preload(self, watch: Watch, name: str, earlier: Series, until: float, now: datetime) -> list[Change]:
        """Gives a member's series its past up to `until`."""
        if (past := self.pasts.by_member.get((watch, name))) is None:
            return []
        past.prepend(earlier, until)
        self.pasts.unloaded.discard((watch, name))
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
        for past in self.pasts.by_member.values():
            past.shift(step)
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
        """Reads the fields that are first watched now. They share the doubt of their message."""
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
        before = self._route(source).watches
        if channel:
            self.channels[source.name] = channel
        else:
            del self.channels[source.name]
            self._forget(source)
        del self._routes[source]
        route = self._route(source)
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
        route = self._route(source)
        if not route.watches or not (admitted := self.trust.admit(*observation)):
            return []
        reading, provenance = admitted
        known = self.readings.get(source)
        before = known.fields if known and not reading.cleared else {}
        fields = {**before, **read_fields(reading, provenance, route.selectors, before, self.zone)}
        kept = (reading if provenance.is_whole else known or reading)._replace(fields=fields)
        changes = self._put(source, route, kept, now)
        if changes and changes[-1].source and not provenance.is_message:
            changes[-1] = self._as_state(changes[-1], source.name, before, reading, provenance)
        elif changes and not provenance.is_on_broker:  # Its adapter saves it, or can ask for it again.
            changes[-1] = changes[-1]._replace(moves=())
        if provenance.is_on_broker and changes and source in self.readings:
            self.trust.note_live(source)
        return changes

    def _put(self, source: Source, route: Route, reading: Reading, now: datetime) -> list[Change]:
        """Keeps a reading if one of its watches has room for it. The change of its values comes last."""
        known, name, changes = self.readings.get(source) or Reading(None, now), source.name, []
        concerned, may_change_members = [], reading.size != known.size or len(reading.fields) != len(known.fields)
        for watch, members in zip(route.watches, route.members, strict=True):
            if watch.selector in reading.fields or watch.selector in known.fields or name in members.named:
                concerned.append(watch)
                may_change_members |= members.overflowing
        if not concerned:
            return []
        if may_change_members and not reading.cleared:
            full = [watch for watch in concerned if not self._members[watch].has_room(name, reading.size)]
            changes += self._note_overflow(name, full)
            if len(full) == len(concerned):
                if source not in self.readings:
                    return changes
                fault = f"does not fit in the {limits.MAX_MEMBER_BYTES} bytes kept for its watch"
                reading = Reading(None, reading.received, fault=fault, fields=known.fields)
        self.readings[source] = reading
        self.unsaved_readings.add(source)
        version = self.membership_version
        if may_change_members:
            self._enrol(source, route)
        # To a watch that had no room for it until now, even a value that it repeats is new.
        is_in_sight = version == self.membership_version and not self.is_out_of_sight(source)
        return [*changes, change_between(source, concerned, known, reading, self, now, is_in_sight=is_in_sight)]

    def _as_state(
        self, change: Change, name: str, before: Container[Selector], reading: Reading, provenance: Provenance
    ) -> Change:
        """Leaves only a new value as an event, since a state also comes at each connect, and for a new attribute."""
        heard = tuple(
            watch
            for watch, was, _value in (change.moves if provenance.is_heard and not reading.retained else ())
            if watch.selector in before and not (was is None and self._outage_of(watch, name))
        )
        return change._replace(heard=heard, moves=change.moves if provenance.is_on_broker else (), plain=None)

    def _note_overflow(self, name: str, full: list[Watch]) -> list[Change]:
        newly = tuple(w for w in full if name not in self._members[w].sizes and not self._members[w].overflowing)
        for watch in newly:
            self._members[watch].overflowing = True
        return [Change(None, newly)] if newly else []

    def _enrol(self, source: Source, route: Route) -> None:
        reading = self.readings[source]
        for watch, members in zip(route.watches, route.members, strict=True):
            self.membership_version += (source.name in members.sizes) != (watch.selector in reading.fields)
            if watch.selector in reading.fields:
                members.put(source.name, reading.size)
            else:
                members.remove(source.name)
