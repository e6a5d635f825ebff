"""Learns whether the broker retains an older message than the live one, which a reconnect would bring back.

MQTT 3.1.1 does not say whether a live message was retained, so the broker is asked.
"""

import asyncio
from collections.abc import Callable

from bridge.intake.intake import Intake
from bridge.mqtt.broker import Broker
from bridge.mqtt.message import Message
from bridge.util.tasks import Tasks
from heartbeat.values.reading import Source

_Request = tuple[set[Source], Callable[[Message], object]]


class RetainedComparison:
    def __init__(self, broker: Broker, tasks: Tasks, intake: Intake) -> None:
        self._broker = broker
        self._tasks = tasks
        self._intake = intake
        self._waiting: dict[str, _Request] = {}
        self._task: asyncio.Task[None] | None = None
        self._has_overflowed = False
        broker.queue_overflowed.connect(self._note_overflow)

    @property
    def is_comparing(self) -> bool:
        return self._task is not None

    def request(self, topic: str, sources: set[Source], receive: Callable[[Message], object]) -> None:
        """Asks what a topic retains, and gives that to `receive`. `sources` are all that the topic feeds."""
        if self._broker.is_embedded:  # it ends with the bridge, so there is no reconnect
            return
        self._intake.values.trust.await_comparison(sources)
        self._waiting[topic] = (sources, receive)
        self._task = self._task or self._tasks.spawn(self._run(), "retained messages")

    async def finish(self, timeout: float) -> None:
        if self._task and self._broker.client:
            await asyncio.wait([self._task], timeout=timeout)

    async def _run(self) -> None:
        while self._waiting:
            await self._broker.until_subscribed()
            requests, self._waiting = self._waiting, {}
            watch_client = self._broker.watch_client
            self._has_overflowed = False
            answers = await self._broker.fetch_retained(requests)
            await self._broker.confirm_sight()
            if self._broker.watch_client is watch_client and not self._has_overflowed:
                self._take({topic: each for topic, each in requests.items() if topic not in self._waiting}, answers)
            else:
                self._waiting = requests | self._waiting
        self._task = None

    def _note_overflow(self) -> None:
        self._has_overflowed = True

    def _take(self, requests: dict[str, _Request], answers: dict[str, Message]) -> None:
        for topic, (sources, receive) in requests.items():
            self._intake.values.trust.end_comparison(sources)
            if answer := answers.get(topic):
                receive(answer)
        self._intake.saver.save(source for sources, _ in requests.values() for source in sources)
