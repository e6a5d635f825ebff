"""Which sources each watch sees. Each watch has limits of its own, so that none can starve another."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from heartbeat.values.known import Known
from heartbeat.values.source import Selector, Source
from heartbeat.values.watch import Watch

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
    selectors: tuple[Selector, ...]
    members: tuple[Members, ...]
    """Of each watch."""


class Routes:
    def __init__(self, watches: Mapping[Watch, Members], base_topic: str, known: Known) -> None:
        self._members = watches
        self._known = known
        self._own_prefix = f"{base_topic}/"
        self._routes: dict[Source, Route] = {}
        self._by_name: dict[Source, list[Watch]] = {}
        self._others: list[Watch] = []
        for watch in watches:
            if watch.named and not watch.is_wildcard:
                self._by_name.setdefault(Source(watch.kind, watch.named[0]), []).append(watch)
            else:
                self._others.append(watch)

    def of(self, source: Source) -> Route:
        route = self._routes.get(source)
        if route is None:
            if len(self._routes) >= MAX_ROUTES:
                self._routes.clear()
            route = self._routes[source] = self._find(source)
        return route

    def forget(self, source: Source) -> None:
        self._routes.pop(source, None)

    def heard(self, watch: Watch) -> Iterator[str]:
        """Yields all that was heard under a watch's patterns, member or not."""
        return (name for kind, name in self._routes if kind == watch.kind and watch.spans(name))

    def _find(self, source: Source) -> Route:
        kind, name = source
        others = [watch for watch in self._others if watch.kind == kind and watch.matches(name, self._known)]
        if name.startswith(self._own_prefix):  # A wildcard takes the bridge's own topics only if it names them.
            others = [watch for watch in others if all(each.startswith(self._own_prefix) for each in watch.patterns)]
        watches = (*self._by_name.get(source, ()), *others)
        selectors = tuple(dict.fromkeys(each for watch in watches for each in watch.selectors))
        return Route(watches, selectors, tuple(self._members[watch] for watch in watches))
