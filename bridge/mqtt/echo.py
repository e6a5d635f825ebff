"""Messages that the bridge sends to itself, to learn whether those of a sensor would reach it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from bridge.mqtt.message import Message
from bridge.mqtt.subscriptions import Subscription
from bridge.util.encoding import to_json
from cron.run import new_id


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
        """The caller sends its payload to the topic."""
        echo = Echo()
        self._expected[echo.payload.encode()] = echo
        try:
            yield echo
        finally:
            del self._expected[echo.payload.encode()]

    def _receive(self, message: Message) -> None:
        if echo := self._expected.get(message.payload):
            echo.returned.set()
