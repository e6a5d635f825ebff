"""Messages that the bridge sends to itself, to learn whether those of a sensor would reach it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

from bridge.mqtt.message import Disconnected, Message
from bridge.mqtt.subscriptions import Subscription
from bridge.util.encoding import to_json
from bridge.util.waiting import wait_at_most
from cron.run import new_id

if TYPE_CHECKING:
    from bridge.mqtt.client import Client

# Some brokers pass a message on a moment after they have answered all else.
_FIRST_WAIT_SECONDS = 0.1
_MAX_WAIT_SECONDS = 10.0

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
        """An echo at QoS 0 passes by the queue, and so shows whether the queue is to blame for a missing one."""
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
        """A refusal is no problem, since nobody asked for the message."""
        sender.send(self.topic, echo.payload, lambda refusal: None, qos=qos)
        await sender.ping(timeout=None)
        await receiver.ping(timeout=None)

    def _receive(self, message: Message) -> None:
        if echo := self._expected.get(message.payload):
            echo.returned.set()
