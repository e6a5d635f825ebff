"""Takes in what is heard, and says which watches that changes. It has no clock: each call is given the time."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from heartbeat.values import members as limits
from heartbeat.values.change import Change, change_between, steps_between
from heartbeat.values.gateways import Resends, says_offline
from heartbeat.values.members import Members, Route, Routes
from heartbeat.values.reading import ABSENT, FieldValue, Reading, entity_reading, message_reading, read_fields
from heartbeat.values.retained_order import RetainedOrder
from heartbeat.values.sample import Outage, Sample
from heartbeat.values.series import Series
from heartbeat.values.types import ONLINE, SAFETY_TYPES, Channel, DeviceType
from heartbeat.values.view import ValueView
from heartbeat.values.watch import Selector, Source, Watch

_NOT_COMPARED = Sample(problem="it counts as moved")


class Values(ValueView):
    """Whoever feeds it passes the changes on to the checks, and stores what is listed as unsaved."""

    def __init__(
        self, zone: tzinfo = UTC, base_topic: str = "heartbeat2mqtt", status_topic: str = "homeassistant/status"
    ) -> None:
        super().__init__(base_topic)
        self.zone = zone
        self.unsaved_readings: set[Source] = set()
        self.unsaved_offline: set[str] = set()
        self.membership_version = 0
        """Grows whenever a watch gains or loses a member."""
        self._base_topic = base_topic
        self._resends = Resends(status_topic)
        self.retained = RetainedOrder(self, self.unsaved_readings)

    def want(self, watches: Iterable[Watch], *, forget_others: bool = True) -> set[Watch]:
        """Returns those that are new."""
        before = self._members
        self._members = {watch: before.get(watch) or Members(set(watch.named)) for watch in watches}
        self._routes = Routes(self._members, self._base_topic, self.channels)
        self.outages = {
            watch: outage for watch, outage in self.outages.items() if isinstance(watch, str) or watch in self._members
        }
        for watch in self._members.keys() - before.keys():
            if watch.type and _expects_all(watch):
                self._members[watch].named = {key for key, channel in self.channels.items() if watch.takes(channel)}
        for source, reading in list(self.readings.items()):
            route = self._routes.of(source)
            if route.watches:
                unread = route.selectors - {key for key, each in reading.fields.items() if each.value is not None}
                if unread and source.kind != "device":
                    may_be_older = reading.retained and any(each.in_doubt for each in reading.fields.values())
                    fields = read_fields(reading, unread, {}, self.zone, may_be_older=may_be_older)
                    self.readings[source] = reading._replace(fields={**reading.fields, **fields})
                self._enrol(source, route)
            elif forget_others:
                del self.readings[source]
                self.retained.forget(source)
                self.unsaved_readings.add(source)
        for topic in list(self.offline) if forget_others else ():
            if not self._routes.of(Source("topic", topic)).is_availability:
                del self.offline[topic]
                self.unsaved_offline.add(topic)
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

    def put_message(self, topic: str, payload: bytes, now: datetime, *, retained: bool = False) -> list[Change]:
        source = Source("topic", topic)
        route = self._routes.of(source)
        announces = not retained and self._resends.is_announcement(topic)
        if not (route.watches or route.passed_over_by or route.is_availability or announces):
            return []
        reading = message_reading(payload, now, retained=retained)
        if announces:
            self._resends.announce(topic, reading.data, now)
        for watch in route.passed_over_by:
            passed_over = self._members[watch].passed_over
            if reading.value(watch.field) is not ABSENT and len(passed_over) < limits.MAX_PASSED_OVER:
                passed_over.add(topic)
        changes = self._put_availability(topic, reading) if route.is_availability else []
        if route.watches:
            changes += self._put_message(source, topic, reading, route)
        return self._extend_series(changes, now)

    def put_entity(
        self,
        entity: str,
        state: object,
        attributes: Mapping[str, Any] | None,
        heard: datetime,
        now: datetime | None = None,
    ) -> list[Change]:
        """Give the whole state. Entities that nobody wants are ignored. `now` is for one that arrives late."""
        source = Source("entity", entity)
        route = self._routes.of(source)
        if not route.watches:
            return []
        now = now or heard
        return self._extend_series(self._put(source, entity_reading(state, attributes, heard), route, now), now)

    def remove_entity(self, entity: str, now: datetime) -> list[Change]:
        source = Source("entity", entity)
        changes = self._put(source, Reading(None, now, cleared=True), self._routes.of(source), now)
        return self._extend_series(changes, now)

    def set_channel(self, key: str, channel: Channel | None, now: datetime) -> list[Change]:
        """Says what a device can report under this key. With None it is gone, and so are its values."""
        if self.channels.get(key) == channel:
            return []
        source = Source("device", key)
        before = self._routes.of(source).watches
        if channel:
            self.channels[key] = channel
        else:
            del self.channels[key]
            self.readings.pop(source, None)
            self.unsaved_readings.add(source)
            self.retained.forget(source)
        self._routes.forget(source)
        route = self._routes.of(source)
        for watch in set(before).difference(route.watches):
            self._members[watch].remove(key)
            self._members[watch].named.discard(key)
        for watch in filter(_expects_all, route.watches):
            self._members[watch].named.add(key)
        if source in self.readings:
            self._enrol(source, route)
        self.membership_version += 1
        concerned = tuple(dict.fromkeys((*before, *route.watches)))
        return self._extend_series([Change(source, concerned)], now) if concerned else []

    def put_device_message(self, key: str, topic: str, reading: Reading) -> list[Change]:
        """Its data are the values by type. It is treated as the message on `topic` that they came from."""
        source = Source("device", key)
        changes = self._put_message(source, f"{topic}#{key}", reading, self._routes.of(source))
        return self._extend_series(changes, reading.received)

    def put_device_value(
        self, key: str, kind: DeviceType, value: object, heard: datetime, now: datetime
    ) -> list[Change]:
        """One value that came in no message. None makes it missing."""
        source = Source("device", key)
        known = self.readings.get(source)
        changes = self._put(source, Reading({kind: value}, heard), self._routes.of(source), now)
        if known:  # so that the last message is still recognised when it is sent again
            self.readings[source] = known._replace(fields=self.readings[source].fields)
        return self._extend_series(changes, now)

    def note_announcement(self, topic: str, payload: bytes, now: datetime) -> None:
        """A live message on a gateway's state topic, or on Home Assistant's."""
        self._resends.announce(topic, message_reading(payload, now, retained=False).data, now)

    def put_in_doubt(self, source: Source, selector: Selector) -> bool:
        """For a stored value of which a later one may be lost. Returns whether there is such a value."""
        reading = self.readings.get(source)
        if reading is None or selector not in reading.fields:
            return False
        value = reading.fields[selector]._replace(in_doubt=True)
        self.readings[source] = reading._replace(fields={**reading.fields, selector: value})
        self.unsaved_readings.add(source)
        self.retained.put_order_in_doubt(source)
        return True

    def set_outages(self, outages: Mapping[Any, Outage | None], now: datetime) -> list[Change]:
        changed = tuple(watch for watch, outage in outages.items() if self.outages.get(watch) != outage)
        for watch in changed:
            if outage := outages[watch]:
                self.outages[watch] = outage
            else:
                del self.outages[watch]
        of_gateway = any(isinstance(each, str) for each in changed)
        watches = tuple(watch for watch in self._members if watch in changed or (of_gateway and watch.type))
        return self._extend_series([Change(None, watches)], now) if watches else []

    def shift(self, step: timedelta) -> None:
        """After a step of the clock, so that each age stays what it was."""
        self.readings = {source: reading.shifted(step) for source, reading in self.readings.items()}
        self.offline = {topic: since + step for topic, since in self.offline.items()}
        self.outages = {watch: each._replace(since=each.since + step) for watch, each in self.outages.items()}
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

    def _put_availability(self, topic: str, reading: Reading) -> list[Change]:
        is_offline, was_offline = says_offline(reading.data), topic in self.offline
        if is_offline == was_offline and (reading.retained or not is_offline):
            return []
        if not is_offline:
            del self.offline[topic]
        elif was_offline or len(self.offline) < 2 * limits.MAX_MEMBERS:
            self.offline[topic] = reading.received
        self.unsaved_offline.add(topic)
        member = Source("topic", topic.removesuffix("/availability"))
        by_default = self._routes.of(member).watches if member.name != topic else ()
        by_name = tuple(watch for watch in self._members if watch.has_availability_on(topic))
        return [change for change in (Change(member, by_default), Change(None, by_name)) if change.moved]

    def _put_message(self, source: Source, topic: str, reading: Reading, route: Route) -> list[Change]:
        """A message that the broker or a gateway only sends again leaves the values, and their ages, as they are."""
        if reading.retained:
            order, reading = self.retained.place(source, reading)
            if order == "old":
                return []
            return self._put(source, reading, route, reading.received, is_message=True, may_be_older=order == "unknown")
        if known := self.readings.get(source):
            if self._resends.is_resend(topic, reading.data, known.data, reading.received):
                return []
            reading = self.retained.carry_over(known, reading)
        changes = self._put(source, reading, route, reading.received, is_message=True)
        if changes and source in self.readings:
            self.retained.note_live(source)
        return changes

    def _put(
        self,
        source: Source,
        reading: Reading,
        route: Route,
        now: datetime,
        *,
        is_message: bool = False,
        may_be_older: bool = False,
    ) -> list[Change]:
        known, name = self.readings.get(source), source.name
        before = known.fields if known and not reading.cleared else {}
        brought = read_fields(reading, route.selectors, before, self.zone, may_be_older=may_be_older)
        was_member = known.fields if known else {}
        concerned = [
            w
            for w in route.watches
            if w.selector in brought or w.selector in was_member or name in self._members[w].named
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
            limit = limits.MAX_MEMBER_BYTES
            reading = Reading(None, reading.received, fault=f"does not fit in the {limit} bytes kept for its watch")
            brought = {}
        elif not concerned:
            return changes
        old = [self._sample_to_compare(watch, name, now) for watch in concerned]
        self.readings[source] = reading = reading._replace(fields={**before, **brought})
        self.unsaved_readings.add(source)
        self._enrol(source, route)
        new = [self._sample_to_compare(watch, name, now) for watch in concerned]
        heard = () if reading.retained else tuple(watch for watch in concerned if watch.selector in brought)
        if not is_message:
            heard = tuple(watch for watch in heard if self._is_new_state(watch, name, before, brought))
        steps = steps_between(heard, before, brought) if is_message else ()
        return [*changes, change_between(source, zip(concerned, old, new, strict=True), heard, steps)]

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


def _expects_all(watch: Watch) -> bool:
    """Whether a device is a member before it has been heard. A leak sensor that never speaks must not pass for dry."""
    return bool(watch.device) or watch.type in (*SAFETY_TYPES, ONLINE)
