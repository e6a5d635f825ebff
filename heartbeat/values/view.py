"""What is known of each watched source, as a check reads it. Only `Values` changes it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from heartbeat.values.past import Pasts, Point
from heartbeat.values.reading import Link, Selector, Source
from heartbeat.values.series import Series
from heartbeat.values.watch import Gap, Known, Outage, Sample, Watch

MAX_MEMBERS = 5000
MAX_MEMBER_BYTES = 8 * 1024 * 1024
MAX_PASSED_OVER = 20
MAX_ROUTES = 4 * MAX_MEMBERS
_SMALL_PAYLOAD_BYTES = 256


@dataclass(slots=True)
class Members:
    named: set[str] = field(default_factory=set)
    """Those that are members even before they are heard."""
    sizes: dict[str, int] = field(default_factory=dict)
    """The size of each member's last message."""
    total_size: int = 0
    overflowing: bool = False
    passed_over: set[str] = field(default_factory=set)
    """Topics that have the field, but more levels than a `+` stands for."""

    def has_room(self, name: str, size: int) -> bool:
        if name in self.named:
            return True
        fits = self.total_size - self.sizes.get(name, 0) + size <= MAX_MEMBER_BYTES
        if name in self.sizes:
            return fits or size <= _SMALL_PAYLOAD_BYTES
        return fits and len(self.sizes) < MAX_MEMBERS

    def put(self, name: str, size: int) -> None:
        if name in self.sizes or self.has_room(name, size):
            self.total_size += size - self.sizes.get(name, 0)
            self.sizes[name] = size
        else:
            self.overflowing = True

    def remove(self, name: str) -> None:
        self.total_size -= self.sizes.pop(name, 0)


class Route(NamedTuple):
    """What the messages of one source mean to the watches."""

    watches: tuple[Watch, ...]
    selectors: tuple[Selector, ...]
    members: tuple[Members, ...]
    """Of each watch."""


class ValueView(Known):
    def __init__(self, base_topic: str) -> None:
        super().__init__()
        self.outages: dict[Watch | Link, Outage] = {}
        self.last_gaps: dict[Source, datetime] = {}
        """When a message of each source may last have been lost."""
        self.pasts = Pasts()
        self._members: dict[Watch, Members] = {}
        self._own_prefix = f"{base_topic}/"
        self._routes: dict[Source, Route] = {}
        self._by_name: dict[Source, list[Watch]] = {}
        """The watches of one source each."""
        self._by_pattern: list[Watch] = []

    @property
    def watches(self) -> Iterable[Watch]:
        return self._members.keys()

    def series(self, watch: Watch, member: str | None = None, now: datetime | None = None) -> Series | None:
        """Returns it if one is kept. With `now`, it ends in a gap if the value has gone stale meanwhile."""
        past = self.pasts.by_member.get((watch, member or self.only_member(watch)))
        if past and now and watch.stale_after:
            past.expire(now.timestamp())
        return past.series if past else None

    def point(self, watch: Watch, name: str, now: datetime) -> Point:
        sample, time = self.sample(watch, name, now), now.timestamp()
        if sample.blind:
            return Point(time, gap="blind")
        if sample.heard is None:
            return Point(time)
        return Point(time, gap="offline") if sample.offline else Point(time, sample.value, sample.heard.timestamp())

    def outage(self, watch: Watch) -> Outage | None:
        """Returns its own, or else that of the link of its kind which is worst off."""
        outages = self._outages_of(watch)
        return outages.get(None) or min(outages.values(), key=lambda each: (each.brief, each.partial), default=None)

    def only_member(self, watch: Watch) -> str:
        """Returns the source of a watch that is no wildcard, or an empty name if not just one fits."""
        return watch.only_member(self._members[watch].named if watch in self._members else (), self)

    def watches_of(self, source: Source) -> tuple[Watch, ...]:
        return self._route(source).watches

    def is_out_of_sight(self, source: Source) -> bool:
        """Returns True also while the broker's queue is still coming in."""
        return bool(self.outages) and any(self._outage_of(watch, source.name) for watch in self.watches_of(source))

    def members(self, watch: Watch) -> list[str]:
        """Returns the sources under a wildcard that have its field, and those that it names."""
        return sorted({*self._members[watch].sizes, *self._members[watch].named})

    def member_count(self, watch: Watch) -> int:
        sizes = self._members[watch].sizes
        return len(sizes) + len(self._members[watch].named.difference(sizes))

    def heard_count(self, watch: Watch) -> int:
        return len(self._members[watch].sizes)

    def is_member(self, watch: Watch, name: str) -> bool:
        members = self._members[watch]
        return name in members.sizes or name in members.named

    def former_members(self, watch: Watch) -> list[str]:
        return [name for name in self._heard_under(watch) if watch.is_gone(name, self)]

    def passed_over(self, watch: Watch) -> list[str]:
        return sorted(self._members[watch].passed_over)

    def left_out(self, watch: Watch) -> Iterator[tuple[str, str]]:
        """Yields what was heard near a wildcard and is no member, with the reason."""
        for name in sorted(self._heard_under(watch)):
            if watch.is_gone(name, self):
                yield name, watch.reason_gone
            elif not self.is_member(watch, name) and not name.endswith("/availability"):
                lacking = f"it has not sent the field '{watch.field}'" if watch.field else "it has sent no value"
                full = self._members[watch].overflowing and "the watch has as many members as it can keep"
                yield name, watch.reason_left_out(name) or full or lacking
        for name in self.passed_over(watch):
            yield name, "a '+' stands for one level only; end the topic in '#'"

    def membership_gap(self, watch: Watch) -> Gap | None:
        """Returns why a wildcard's members cannot stand for all that it means."""
        members = self._members[watch]
        is_empty = not members.sizes and not members.named
        for link, outage in self._outages_of(watch).items() if self.outages else ():
            if is_empty or not (outage.partial or (outage.brief and watch.is_queued(link))):
                return Gap(outage.cause, blind=True)
        if members.overflowing:
            limit = f"{MAX_MEMBERS} values, {MAX_MEMBER_BYTES} bytes"
            return Gap(f"{watch.description} matches more than can be kept ({limit}); narrow it")
        return watch.gap_when_empty(self) if is_empty else None

    def sample(self, watch: Watch, member: str | None, now: datetime) -> Sample:
        name = member or self.only_member(watch)
        reading = self.readings.get(Source(watch.kind, name))
        sample = watch.sample(name, reading, self, now)
        outage = self._outage_of(watch, name) if self.outages else None
        if outage is None or (outage.partial and not sample.problem):
            return sample
        if reading and outage.brief and watch.is_queued(watch.link_of(name, self)):
            if reading.received >= outage.since and not reading.retained:
                return sample
            if not sample.problem:
                return sample._replace(blind=True)
        return Sample(problem=outage.cause, label=sample.label, blind=True, area=sample.area)

    def _route(self, source: Source) -> Route:
        if route := self._routes.get(source):
            return route
        kind, name = source
        others = [watch for watch in self._by_pattern if watch.kind == kind and watch.matches(name, self)]
        if name.startswith(self._own_prefix):  # A wildcard takes the bridge's own topics only if it names them.
            others = [watch for watch in others if all(each.startswith(self._own_prefix) for each in watch.patterns)]
        watches = (*self._by_name.get(source, ()), *others)
        selectors = tuple(dict.fromkeys(each for watch in watches for each in watch.selectors))
        if len(self._routes) >= MAX_ROUTES:
            self._routes.clear()
        route = self._routes[source] = Route(watches, selectors, tuple(self._members[watch] for watch in watches))
        return route

    def _heard_under(self, watch: Watch) -> list[str]:
        """Returns all that was heard under a watch's patterns, member or not."""
        return [name for kind, name in self._routes if kind == watch.kind and watch.spans(name)]

    def _outages_of(self, watch: Watch) -> dict[Link | None, Outage]:
        """Returns its own under None, and those of all links of its kind."""
        found: dict[Link | None, Outage] = {None: self.outages[watch]} if watch in self.outages else {}
        for scope, outage in self.outages.items():
            if isinstance(scope, Link) and scope.kind == watch.kind:
                found[scope] = outage
        return found

    def _outage_of(self, watch: Watch, name: str) -> Outage | None:
        if own := self.outages.get(watch):
            return own
        link = watch.link_of(name, self)
        return self.outages.get(link) if link else self.outage(watch)
