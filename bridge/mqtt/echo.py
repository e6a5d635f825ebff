"""Messages that the bridge sends to itself, to learn whether those of a sensor would reach it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from bridge.mqtt.message import Disconnected, Message
from bridge.mqtt.subscriptions import Subscription
from bridge.util.encoding import to_json
from cron.run import new_id

if TYPE_CHECKING:
    from bridge.mqtt.client import Client


class Echo:
    def __init__(self) -> None:
        self.payload = to_json({"id": new_id()})
        self.returned = asyncio.Event()


class Echoes:
    def __init__(self, topic: str) -> None:
        self.topic = topic
        self.subscription = Subscription(topic, self._receive, qos=1, durable=True, optional=True)
        self._expected: dict[bytes, Echo] = {}

    @contextmanager
    def expected(self) -> Iterator[Echo]:
        echo = Echo()
        self._expected[echo.payload.encode()] = echo
        try:
            yield echo
        finally:
            del self._expected[echo.payload.encode()]

    async def send(self, echo: Echo, sender: "Client") -> bool:
        """At QoS 1. Returns whether the broker took it. A refusal is no problem, since nobody asked for the message."""
        refusals: list[str | None] = []
        sender.send(self.topic, echo.payload, refusals.append)
        with suppress(Disconnected):
            await sender.ping()
        return refusals == [None]

    async def was_dropped(self, queued: Echo, sender: "Client", receiver: "Client") -> bool:
        """Whether a full queue had no room for it. A second one shows that nothing else is to blame."""
        if queued.returned.is_set():
            return False
        with self.expected() as control:
            await self.send(control, sender)
            await receiver.ping()
        return control.returned.is_set() and not queued.returned.is_set()

    def _receive(self, message: Message) -> None:
        if echo := self._expected.get(message.payload):
            echo.returned.set()
