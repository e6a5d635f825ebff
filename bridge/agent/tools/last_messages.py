"""The last message of each topic in `allow.read`, since many devices do not retain what they publish."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from bridge.config.current import CurrentConfig
from bridge.mqtt.broker import Broker
from bridge.mqtt.message import Message
from bridge.util.waiting import wait_at_most
from cron.clock import Clock
from heartbeat.values.source import Source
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


class LastMessages:
    def __init__(self, clock: Clock, current_config: CurrentConfig, broker: Broker) -> None:
        self._clock = clock
        self._current_config = current_config
        self._broker = broker
        self._heard: dict[str, LastMessage] = {}
        self._heard_live: set[Source] = set()
        """With no gap since, so that a retained message is older."""
        self._subscriptions: dict[str, Callable[[], None]] = {}
        self.forgot_some = False

    async def read(self, wanted: str) -> list[LastMessage]:
        """Those that a filter covers, sorted by topic."""
        if self.forgot_some or not self._is_followed(wanted) or not self._matching(wanted):
            await self._ask_for_retained(wanted)
        return self._matching(wanted)

    def start(self) -> None:
        self._current_config.reloaded.connect(self._follow_config)
        self._broker.on_disconnect.connect(self._heard_live.clear)
        self._follow_config()

    def _follow_config(self) -> None:
        config = self._current_config.config
        wanted = set(config.allow.read if config.models else ())
        for name in self._subscriptions.keys() - wanted:
            unsubscribe = self._subscriptions.pop(name)
            unsubscribe()
            for topic in [topic for topic in self._heard if not self._is_followed(topic)]:
                self._forget(topic)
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
        topic, source = message.topic, Source("topic", message.topic)
        known = self._heard.pop(topic, None)
        if known and message.retained and (source in self._heard_live or known.payload == payload):
            self._heard[topic] = known
        elif payload:
            self._heard[topic] = LastMessage(topic, payload, self._clock.now(), message.retained)
            if not message.retained:
                self._heard_live.add(source)
        else:
            self._forget(topic)
        if len(self._heard) > MAX_TOPICS:
            self._forget(next(iter(self._heard)))
            self.forgot_some = True

    def _forget(self, topic: str) -> None:
        self._heard.pop(topic, None)
        self._heard_live.discard(Source("topic", topic))

    async def _ask_for_retained(self, wanted: str) -> None:
        unsubscribe = self._broker.subscribe(wanted, self._keep)
        try:
            await wait_at_most(self._broker.until_subscribed(), _SUBSCRIBE_SECONDS)
            await asyncio.sleep(_RETAINED_SECONDS)
        finally:
            unsubscribe()

    def _matching(self, wanted: str) -> list[LastMessage]:
        return [self._heard[topic] for topic in sorted(self._heard) if covers(wanted, topic)]
