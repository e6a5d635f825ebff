"""Messages that the bridge sends to itself, to learn whether those of a sensor reach it, and how many times."""

import asyncio
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from bridge.mqtt.message import Disconnected, Message
from bridge.mqtt.subscriptions import CACHED_TOPICS, Subscription, Subscriptions
from bridge.util.encoding import to_json
from bridge.util.tasks import wait_at_most
from cron.run import new_id
from heartbeat.values.topics import covers, has_wildcard

if TYPE_CHECKING:
    from bridge.mqtt.client import Client

# Some brokers pass a message on a moment after they have answered all else.
_FIRST_WAIT_SECONDS = 0.1
_MAX_WAIT_SECONDS = 10.0

Outcome = Literal["returned", "held back", "blocked", "not sent"]
# Copies come together. After this time the same payload is a new message, even if a copy never came.
MAX_SECONDS_APART = 2.0
# Some brokers pass a message on a moment after they have answered all else.
_PROBE_SECONDS = 0.25


class Echo:
    def __init__(self) -> None:
        self.payload = to_json({"id": new_id()})
        self.returned = asyncio.Event()


class Echoes:
    def __init__(self, topic: str) -> None:
        self.topic = topic
        self.subscription = Subscription(topic, self._receive, qos=1, durable=True, optional=True)
        self._expected: dict[bytes, Echo] = {}
        self._wait_seconds = _FIRST_WAIT_SECONDS

    @contextmanager
    def expected(self) -> Iterator[Echo]:
        echo = Echo()
        self._expected[echo.payload.encode()] = echo
        try:
            yield echo
        finally:
            del self._expected[echo.payload.encode()]

    async def try_queue(self, sender: "Client | None", receiver: "Client") -> Outcome:
        """Sends an echo through the queue. If it is missing, one at QoS 0 shows whether the queue is to blame."""
        if sender is None:
            return "not sent"
        with self.expected() as queued, self.expected() as direct:
            try:
                await self._send(queued, sender, receiver, qos=1)
                if queued.returned.is_set():
                    self._wait_seconds = _FIRST_WAIT_SECONDS
                else:
                    await self._send(direct, sender, receiver, qos=0)
            except Disconnected:
                return "not sent"
            await wait_at_most(queued.returned.wait(), self._wait_seconds)
        if queued.returned.is_set():
            return "returned"
        if not direct.returned.is_set():
            return "blocked"
        # Otherwise a broker that is only slow would be left at each connect, without end.
        self._wait_seconds = min(2 * self._wait_seconds, _MAX_WAIT_SECONDS)
        return "held back"

    async def _send(self, echo: Echo, sender: "Client", receiver: "Client", *, qos: int) -> None:
        """Sends it and waits for both connections. A refusal is no problem, since nobody asked for the message."""
        sender.send(self.topic, echo.payload, lambda refusal: None, qos=qos)
        await sender.ping(timeout=None)
        await receiver.ping(timeout=None)

    def _receive(self, message: Message) -> None:
        if echo := self._expected.get(message.payload):
            echo.returned.set()


class CopyProbe:
    """Finds out whether the broker sends a copy for each matching filter, by an echo that two filters match.

    MQTT allows both, and copies look just like a button that is pressed twice. One wider filter is no cure: for
    `zigbee2mqtt/#` and `+/status` that would be `#`, and all of the broker's traffic would fill our queue.
    """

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
