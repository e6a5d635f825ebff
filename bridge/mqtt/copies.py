"""Makes one message of the copies that a broker sends when several of our filters match its topic.

MQTT allows one copy or one for each filter, and the copies look just like a button that is pressed twice. So the broker
is tried at each connect. Subscribing to one wider filter instead is no cure: for `zigbee2mqtt/#` and `+/status` that
would be `#`, and all of the broker's traffic would fill our queue.
"""

import time
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from bridge.mqtt.echo import Echo
from bridge.mqtt.message import Message
from bridge.mqtt.subscriptions import CACHED_TOPICS, Subscription, Subscriptions
from bridge.util.waiting import wait_at_most
from heartbeat.values.topics import covers, has_wildcard

if TYPE_CHECKING:
    from bridge.mqtt.client import Client

# Copies come together. After this time the same payload is a new message, even if a copy never came.
MAX_SECONDS_APART = 2.0
# Some brokers pass a message on a moment after they have answered all else.
_PROBE_SECONDS = 0.25


class CopyProbe:
    """Finds out whether the broker sends copies, by an echo that two filters match."""

    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._was_cut_off = False
        self.sends_copies = False
        """False too if the access rules keep the echo away, since a message twice is better than none."""

    async def run(self, client: "Client", subscriptions: Subscriptions) -> None:
        """Tries a connection that has no subscriptions at the broker yet. Raises Disconnected."""
        if self._was_cut_off:  # some brokers hang up on a message that their access rules forbid
            self._was_cut_off = False
            return
        self._was_cut_off = True
        self.sends_copies = await self._count_copies(client, subscriptions) > 1
        self._was_cut_off = False

    async def _count_copies(self, client: "Client", subscriptions: Subscriptions) -> int:
        echo = Echo()
        copies: list[Message] = []

        def receive(message: Message) -> None:
            if message.payload == echo.payload.encode():
                copies.append(message)
                echo.returned.set()

        filters = [self._topic, f"{self._topic}/#"]
        subscription = Subscription(self._topic, receive, qos=0)
        subscriptions.add(subscription)
        try:
            await client.subscribe(dict.fromkeys(filters, 0))
            client.send(self._topic, echo.payload, lambda refusal: None)
            await client.ping()
            await wait_at_most(echo.returned.wait(), _PROBE_SECONDS)
            await client.unsubscribe(filters)
        finally:
            subscriptions.remove(subscription)
        return len(copies)


class Copies:
    """Counts the copies on one connection."""

    def __init__(self, probe: CopyProbe) -> None:
        self._probe = probe
        self._exact: set[str] = set()
        self._wild: list[str] = []
        self._awaited: dict[tuple[str, bytes], tuple[int, float]] = {}
        """For a topic and a payload: how many copies are still to come, and until when. The oldest is first."""
        self.matching_filters = lru_cache(CACHED_TOPICS)(self._count_matching_filters)

    def set_filters(self, filters: Iterable[str]) -> None:
        """Takes the filters that the broker is sure to hold."""
        self._exact = set(filters)
        self._wild = [name for name in self._exact if has_wildcard(name)]
        self.matching_filters.cache_clear()

    def is_further_copy(self, message: Message) -> bool:
        """Notes a live message, and says whether a copy of it has come already."""
        if not self._probe.sends_copies or (count := self.matching_filters(message.topic)) < 2:
            return False
        now = time.monotonic()
        self._forget_overdue(now)
        key = message.topic, message.payload
        left, deadline = self._awaited.get(key, (count, now + MAX_SECONDS_APART))
        is_further = key in self._awaited
        if left > 1:
            self._awaited[key] = left - 1, deadline
        else:
            del self._awaited[key]
        return is_further

    def _forget_overdue(self, now: float) -> None:
        while self._awaited:
            oldest, (_, deadline) = next(iter(self._awaited.items()))
            if deadline >= now:
                return
            del self._awaited[oldest]

    def _count_matching_filters(self, topic: str) -> int:
        return (topic in self._exact) + sum(covers(name, topic) for name in self._wild)
