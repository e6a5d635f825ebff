"""The last message of each topic in `allow.read`, since many devices do not retain what they publish."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from bridge.config.current import CurrentConfig
from bridge.mqtt.broker import Broker
from bridge.mqtt.message import Message
from cron.clock import Clock
from heartbeat.values.topics import covers

MAX_TOPICS = 1000
MAX_KEPT_BYTES = 2000
# MQTT does not say when the last retained message has come.
_RETAINED_SECONDS = 0.5
_SUBSCRIBE_SECONDS = 5


@dataclass(frozen=True, slots=True)
class LastMessage:
    topic: str
    payload: bytes
    time: datetime
    retained: bool
    connection: int


class LastMessages:
    def __init__(self, clock: Clock, current_config: CurrentConfig, broker: Broker) -> None:
        self._clock = clock
        self._current_config = current_config
        self._broker = broker
        self._heard: dict[str, LastMessage] = {}
        self._connection = 0
        self._subscriptions: dict[str, Callable[[], None]] = {}
        self.forgot_some = False

    async def read(self, wanted: str) -> list[LastMessage]:
        """Those that a filter covers, sorted by topic."""
        if self.forgot_some or not self._is_followed(wanted) or not self._matching(wanted):
            await self._ask_for_retained(wanted)
        return self._matching(wanted)

    def start(self) -> None:
        self._current_config.reloaded.connect(self._follow_config)
        self._broker.on_disconnect.connect(self._count_connection)
        self._follow_config()

    def _count_connection(self) -> None:
        self._connection += 1

    def _follow_config(self) -> None:
        config = self._current_config.config
        wanted = set(config.allow.read if config.models else ())
        for name in self._subscriptions.keys() - wanted:
            unsubscribe = self._subscriptions.pop(name)
            unsubscribe()
            self._heard = {topic: heard for topic, heard in self._heard.items() if self._is_followed(topic)}
        for name in wanted - self._subscriptions.keys():
            self._subscriptions[name] = self._broker.subscribe(name, self._keep)

    def _is_followed(self, topic: str) -> bool:
        return any(covers(name, topic) for name in self._subscriptions)

    def _keep(self, message: Message) -> None:
        # These cannot be read, and there can be enough of them to push out all that can.
        discovery = f"{self._current_config.config.homeassistant.discovery_prefix}/"
        if message.topic.startswith((self._broker.topic(""), discovery)):
            return
        payload = message.payload
        if len(payload) > MAX_KEPT_BYTES:
            start = self._current_config.redact(payload[: 2 * MAX_KEPT_BYTES].decode(errors="replace"))[:MAX_KEPT_BYTES]
            payload = f"{start} [cut: it has {len(payload)} bytes]".encode()
        known = self._heard.pop(message.topic, None)
        if known and message.retained and (known.payload == payload or not self._may_be_behind(known)):
            self._heard[message.topic] = known
        elif payload:
            heard = LastMessage(message.topic, payload, self._clock.now(), message.retained, self._connection)
            self._heard[message.topic] = heard
        if len(self._heard) > MAX_TOPICS:
            del self._heard[next(iter(self._heard))]
            self.forgot_some = True

    def _may_be_behind(self, known: LastMessage) -> bool:
        """What was heard live, with no gap since, is at least as new as any retained message."""
        return known.retained or known.connection != self._connection

    async def _ask_for_retained(self, wanted: str) -> None:
        unsubscribe = self._broker.subscribe(wanted, self._keep)
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._broker.until_subscribed(), _SUBSCRIBE_SECONDS)
            await asyncio.sleep(_RETAINED_SECONDS)
        finally:
            unsubscribe()

    def _matching(self, wanted: str) -> list[LastMessage]:
        return [self._heard[topic] for topic in sorted(self._heard) if covers(wanted, topic)]
