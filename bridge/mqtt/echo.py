"""Messages that the bridge sends to itself, to learn whether those of a sensor would reach it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

from bridge.mqtt.message import Disconnected, Message
from bridge.mqtt.subscriptions import Subscription
from bridge.util.encoding import to_json
from cron.run import new_id

if TYPE_CHECKING:
    from bridge.mqtt.client import Client

# Some brokers pass a message on a moment after they have answered all else.
_SETTLE_SECONDS = 0.1

Outcome = Literal["returned", "held back", "blocked", "not sent"]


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

    async def try_queue(self, sender: "Client | None", receiver: "Client") -> Outcome:
        """An echo at QoS 0 passes by the queue, and so shows whether the queue is to blame for a missing one."""
        if sender is None:
            return "not sent"
        with self.expected() as queued, self.expected() as direct:
            try:
                await self._send(queued, sender, receiver, qos=1)
                if not queued.returned.is_set():
                    await self._send(direct, sender, receiver, qos=0)
                    await asyncio.sleep(_SETTLE_SECONDS)
            except Disconnected:
                return "not sent"
        if queued.returned.is_set():
            return "returned"
        return "held back" if direct.returned.is_set() else "blocked"

    async def _send(self, echo: Echo, sender: "Client", receiver: "Client", *, qos: int) -> None:
        """A refusal is no problem, since nobody asked for the message."""
        sender.send(self.topic, echo.payload, lambda refusal: None, qos=qos)
        await sender.ping(timeout=None)
        await receiver.ping(timeout=None)

    def _receive(self, message: Message) -> None:
        if echo := self._expected.get(message.payload):
            echo.returned.set()
