"""Who wants which topics, and the fewest subscriptions that serve them all."""

import logging
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache

from bridge.mqtt.message import Message
from heartbeat.values.topics import covers, has_wildcard

log = logging.getLogger(__name__)

CACHED_TOPICS = 1024


@dataclass(frozen=True, eq=False, slots=True)
class Subscription:
    filter: str
    handler: Callable[[Message], object]
    qos: int
    durable: bool = False
    optional: bool = False
    command: bool = False
    """For it, a live message that was published with retain counts as retained, where the broker can say so."""


class Subscriptions:
    def __init__(self) -> None:
        self._exact: dict[str, list[Subscription]] = {}
        self._wild: dict[str, list[Subscription]] = {}
        self._subscribers_of = lru_cache(CACHED_TOPICS)(self._find_subscribers)
        self.fresh: set[str] = set()
        """Filters whose newest subscriber has not had the retained messages yet."""

    def __iter__(self) -> Iterator[Subscription]:
        return iter([each for group in (self._wild | self._exact).values() for each in group])

    def __contains__(self, topic_filter: str) -> bool:
        return topic_filter in self._exact or topic_filter in self._wild

    def add(self, subscription: Subscription) -> None:
        self._table(subscription).setdefault(subscription.filter, []).append(subscription)
        self._subscribers_of.cache_clear()
        self.fresh.add(subscription.filter)

    def remove(self, subscription: Subscription) -> None:
        self._subscribers_of.cache_clear()
        table = self._table(subscription)
        if others := [each for each in table.pop(subscription.filter, []) if each is not subscription]:
            table[subscription.filter] = others
        else:
            self.fresh.discard(subscription.filter)

    def widest(self, refused: Collection[str] = ()) -> dict[str, int]:
        """Returns filters with their QoS. None covers another, since a broker may send a copy for each that matches."""
        widest: dict[str, int] = {}
        wild = [name for name in self._wild if name not in refused]
        for name, subscribers in (self._wild | self._exact).items():
            outer = name
            for other in wild:
                outer = other if covers(other, outer) else outer
            if outer not in refused:
                widest[outer] = max(widest.get(outer, 0), *(each.qos for each in subscribers))
        return widest

    def deliver(self, message: Message, *, maybe_replay: bool = True) -> None:
        """Calls its subscribers. Without `maybe_replay`, it is known to be live, whatever its retain flag says."""
        plain = message if maybe_replay else message._replace(retained=False)
        for subscription in self._subscribers_of(message.topic):
            try:
                subscription.handler(message if subscription.command else plain)
            except Exception:
                log.exception("A message on %s could not be handled", message.topic)

    def _find_subscribers(self, topic: str) -> tuple[Subscription, ...]:
        wild = (each for name, group in self._wild.items() if covers(name, topic) for each in group)
        return (*self._exact.get(topic, ()), *wild)

    def _table(self, subscription: Subscription) -> dict[str, list[Subscription]]:
        return self._wild if has_wildcard(subscription.filter) else self._exact
