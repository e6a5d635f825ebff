"""Which topics and entities each watch sees. Each watch has limits of its own, so that none can starve another."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from heartbeat.values.topics import covers
from heartbeat.values.types import ONLINE, Channel
from heartbeat.values.watch import Selector, Source, Watch

MAX_MEMBERS = 5000
MAX_MEMBER_BYTES = 8 * 1024 * 1024
MAX_PASSED_OVER = 20
_MAX_ROUTES = 4 * MAX_MEMBERS
_SMALL_PAYLOAD_BYTES = 256
_ONLINE = Watch(type=ONLINE)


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
        fits = self.total_size - self.sizes.get(name, 0) + size <= MAX_MEMBER_BYTES
        if name in self.sizes:
            return fits or size <= _SMALL_PAYLOAD_BYTES
        return fits and len(self.sizes) < MAX_MEMBERS

    def put(self, name: str, size: int) -> None:
        self.total_size += size - self.sizes.get(name, 0)
        self.sizes[name] = size

    def remove(self, name: str) -> None:
        self.total_size -= self.sizes.pop(name, 0)


class Route(NamedTuple):
    """What the messages of one source mean to the watches."""

    watches: tuple[Watch, ...]
    selectors: frozenset[Selector]
    passed_over_by: tuple[Watch, ...]
    is_availability: bool


class Routes:
    def __init__(self, watches: Iterable[Watch], base_topic: str, channels: Mapping[str, Channel]) -> None:
        self._channels = channels
        self._watches = list(watches)
        self._own_prefix = f"{base_topic}/"
        self._routes: dict[Source, Route] = {}
        self._by_name: dict[Source, list[Watch]] = {}
        for watch in self._watches:
            if not watch.is_wildcard and not watch.type:
                self._by_name.setdefault(Source(watch.kind, watch.patterns[0]), []).append(watch)
        self._wildcards = [watch for watch in self._watches if watch.is_wildcard or watch.type]
        self._availability = {
            name for watch in self._watches for name in (watch.default_availability_filter, *watch.topic_filters[1:])
        }
        self._given_availability = {name for watch in self._watches for name in watch.topic_filters[1:]}

    def of(self, source: Source) -> Route:
        route = self._routes.get(source)
        if route is None:
            if len(self._routes) >= _MAX_ROUTES:
                self._routes.clear()
            route = self._routes[source] = self._find(source)
        return route

    def forget(self, source: Source) -> None:
        self._routes.pop(source, None)

    def heard(self, watch: Watch) -> Iterator[str]:
        """All that was heard under a watch's patterns, member or not."""
        return (name for kind, name in self._routes if kind == watch.kind and watch.spans(name))

    def _find(self, source: Source) -> Route:
        kind, name = source
        wildcards = [watch for watch in self._wildcards if watch.kind == kind]
        if kind == "device":
            watches = tuple(watch for watch in wildcards if watch.takes(self._channels.get(name, {})))
            selectors = frozenset(watch.selector for watch in (*watches, _ONLINE))
            return Route(watches, selectors, (), is_availability=False)
        if kind == "topic" and name.startswith(self._own_prefix):
            wildcards = [watch for watch in wildcards if watch.patterns[0].startswith(self._own_prefix)]
        watches = (*self._by_name.get(source, ()), *(watch for watch in wildcards if watch.matches(name)))
        passing = tuple(watch for watch in wildcards if _passes_over(watch, name))
        filters = self._availability if name.endswith("/availability") else self._given_availability
        is_availability = kind == "topic" and any(covers(each, name) for each in filters if each)
        return Route(watches, frozenset(watch.selector for watch in watches), passing, is_availability)


def _passes_over(watch: Watch, topic: str) -> bool:
    if not watch.topic or not watch.deeper_filter or not covers(watch.deeper_filter, topic):
        return False
    wider = Watch(topic=f"{watch.topic[:-1]}#", exclude=watch.exclude)
    return wider.matches(topic) and not topic.endswith("/availability")
