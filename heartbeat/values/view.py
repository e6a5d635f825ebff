"""What is known of each watched topic, entity and device, as a check reads it. Only `Values` changes it."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from heartbeat.values import members as limits
from heartbeat.values.device_sample import best_fits, device_sample, is_offline, why_not_one
from heartbeat.values.members import Members, Routes
from heartbeat.values.past import Pasts, Point
from heartbeat.values.reading import FieldValue, Reading
from heartbeat.values.sample import Gap, Outage, Sample, take_sample
from heartbeat.values.series import Series
from heartbeat.values.types import HOME_ASSISTANT, Channel, DeviceType, TypedValue
from heartbeat.values.watch import Selector, Source, Watch


class ValueView:
    def __init__(self, base_topic: str) -> None:
        self.readings: dict[Source, Reading] = {}
        self.offline: dict[str, datetime] = {}
        """The availability topics that say offline, and since when."""
        self.outages: dict[Watch | str, Outage] = {}
        """Of each watch of topics or entities, and of each gateway of devices."""
        self.channels: dict[str, Channel] = {}
        """What the devices can report, by key."""
        self.pasts = Pasts()
        self._members: dict[Watch, Members] = {}
        self._routes = Routes((), base_topic, self.channels)

    @property
    def watches(self) -> Iterable[Watch]:
        return self._members.keys()

    def series(self, watch: Watch, member: str | None = None, now: datetime | None = None) -> Series | None:
        """None if none is kept. With `now`, it ends in a gap if the value has gone stale since its last reading."""
        past = self.pasts.get(watch, member or self.only_member(watch))
        if past and now and watch.stale_after:
            past.expire(now.timestamp())
        return past.series if past else None

    def point(self, watch: Watch, name: str, now: datetime) -> Point:
        sample, time = self.sample(watch, name, now), now.timestamp()
        if sample.blind:
            return Point(time, gap="blind")
        if sample.heard is None:
            return Point(time)
        reading = self.readings[Source(watch.kind, name)]
        if sample.stale and (is_offline(watch, reading) if watch.type else self._offline_topic(watch, name, reading)):
            return Point(time, gap="offline")
        return Point(time, sample.value, sample.heard.timestamp())

    def device_value(self, key: str, kind: DeviceType) -> FieldValue | None:
        reading = self.readings.get(Source("device", key))
        return reading.fields.get(Selector(kind, Watch.time_field)) if reading else None

    def outage(self, watch: Watch) -> Outage | None:
        """For a watch by type, that of the gateway which is worst off."""
        if not watch.type or watch in self.outages:
            return self.outages.get(watch)
        return min(self._gateway_outages().values(), key=lambda each: (each.brief, each.partial), default=None)

    def only_member(self, watch: Watch) -> str:
        """The topic, entity or device of a watch that is no wildcard. Empty if not just one device fits."""
        if not watch.type:
            return watch.patterns[0]
        fits = self._fits(watch)
        return fits[0].key if len(fits) == 1 else ""

    def label(self, watch: Watch, member: str) -> str:
        value = self._typed_value(watch, member)
        return value.label if value else watch.label(member)

    def watches_of(self, source: Source) -> tuple[Watch, ...]:
        return self._routes.of(source).watches

    def is_out_of_sight(self, source: Source) -> bool:
        """Also while the broker's queue is still coming in."""
        return bool(self.outages) and any(self._outage_of(watch, source.name) for watch in self.watches_of(source))

    def members(self, watch: Watch) -> list[str]:
        """The topics or entities under a wildcard that have its field, and those that it names."""
        return sorted({*self._members[watch].sizes, *self._members[watch].named})

    def member_count(self, watch: Watch) -> int:
        sizes = self._members[watch].sizes
        return len(sizes) + len(self._members[watch].named.difference(sizes))

    def heard_count(self, watch: Watch) -> int:
        return len(self._members[watch].sizes)

    def is_member(self, watch: Watch, name: str) -> bool:
        return name in self._members[watch].sizes or name in self._members[watch].named

    def is_gone(self, watch: Watch, name: str) -> bool:
        """Whether it was a member until its topic was cleared or its entity removed."""
        if watch.type:
            return not watch.takes(self.channels.get(name, {}))
        reading = self.readings.get(Source(watch.kind, name))
        return reading is not None and reading.cleared and name not in watch.named

    def former_members(self, watch: Watch) -> list[str]:
        return [name for name in self._routes.heard(watch) if self.is_gone(watch, name)]

    def passed_over(self, watch: Watch) -> list[str]:
        return sorted(self._members[watch].passed_over)

    def left_out(self, watch: Watch) -> Iterator[tuple[str, str]]:
        """What was heard near a wildcard and is no member, with the reason."""
        for name in sorted(self._routes.heard(watch)):
            if self.is_gone(watch, name):
                yield name, "its topic was cleared" if watch.topic else "it was removed"
            elif not self.is_member(watch, name) and not name.endswith("/availability"):
                lacking = f"it has not sent the field '{watch.field}'" if watch.field else "it has sent no value"
                full = self._members[watch].overflowing and "the watch has as many members as it can keep"
                yield name, watch.reason_left_out(name) or full or lacking
        for name in self.passed_over(watch):
            yield name, "a '+' stands for one level only; end the topic in '#'"

    def membership_gap(self, watch: Watch) -> Gap | None:
        """Why a wildcard's members cannot stand for all that it means."""
        members = self._members[watch]
        is_empty = not members.sizes and not members.named
        outages = {"": self.outages.get(watch), **(self._gateway_outages() if watch.type else {})}
        for gateway, outage in outages.items():
            keeps_values = outage and outage.brief and not watch.entity and gateway != HOME_ASSISTANT
            if outage and (is_empty or not (outage.partial or keeps_values)):
                return Gap(outage.cause, blind=True)
        if members.overflowing:
            limit = f"{limits.MAX_MEMBERS} values, {limits.MAX_MEMBER_BYTES} bytes"
            return Gap(f"{watch.description} matches more than can be kept ({limit}); narrow it")
        if is_empty and watch.type:
            return Gap(f"no {watch.description} has been heard")
        if is_empty:
            having = f"with the field {watch.field!r} " if watch.field else ""
            return Gap(f"nothing {having}has been heard from {watch.description}")
        return None

    def sample(self, watch: Watch, member: str | None, now: datetime) -> Sample:
        name = member or self.only_member(watch)
        reading = self.readings.get(Source(watch.kind, name))
        value = self._typed_value(watch, name) if watch.type else None
        if value:
            sample = device_sample(watch, value, reading, now)
        elif watch.type:
            sample = Sample(
                problem=f"{member} is gone" if member else why_not_one(watch, self._fits(watch)), label=name
            )
        else:
            offline = self._offline_topic(watch, name, reading) if self.offline else None
            sample = take_sample(watch, name, reading, now, offline)
        outage = self._outage_of(watch, name) if self.outages else None
        if outage is None or (outage.partial and not sample.problem):
            return sample
        if (watch.topic or (value and value.gateway != HOME_ASSISTANT)) and outage.brief and reading:
            if reading.received >= outage.since and not reading.retained:
                return sample
            if not sample.problem:
                return sample._replace(blind=True)
        return Sample(problem=outage.cause, label=sample.label, blind=True, area=sample.area)

    def _typed_value(self, watch: Watch, key: str) -> TypedValue | None:
        return self.channels.get(key, {}).get(watch.type) if watch.type else None

    def _fits(self, watch: Watch) -> list[TypedValue]:
        return best_fits(watch, filter(None, (self._typed_value(watch, key) for key in self._members[watch].named)))

    def _gateway_outages(self) -> dict[str, Outage]:
        return {gateway: outage for gateway, outage in self.outages.items() if isinstance(gateway, str)}

    def _outage_of(self, watch: Watch, name: str) -> Outage | None:
        value = self._typed_value(watch, name)
        return self.outages.get(value.gateway) if value and watch not in self.outages else self.outage(watch)

    def _offline_topic(self, watch: Watch, name: str, reading: Reading | None) -> str | None:
        """A device that has since sent another value is there, and what it says may be the leak."""
        last = reading.fields.get(watch.selector) if reading else None
        for topic in watch.availability_topics(name):
            if (since := self.offline.get(topic)) and not (last and last.changed and last.changed > since):
                return topic
        return None
