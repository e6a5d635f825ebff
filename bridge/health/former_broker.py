"""After `mqtt` was edited to something that does not connect, the broker from before may be the only way to say so."""

import asyncio
import json
import logging

from bridge.config.settings import Mqtt
from bridge.mqtt.broker import Broker
from bridge.mqtt.message import Disconnected
from bridge.store.outbox import Outbox
from bridge.util.tasks import Tasks

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 10


class FormerBroker:
    def __init__(self, settings: Mqtt, outbox: Outbox, tasks: Tasks) -> None:
        self._settings = settings
        self._outbox = outbox
        self._tasks = tasks
        self._is_replaced = settings.embedded  # which ended with the bridge that it served

    def stand_in_for(self, broker: Broker) -> None:
        """Until that one has connected."""
        broker.on_connect.connect(self._note_connect)
        self._outbox.told.connect(self._forward)

    def _note_connect(self) -> None:
        self._is_replaced = True

    def _forward(self, topic: str, payload: str) -> None:
        if not self._is_replaced and topic.startswith("notify/") and json.loads(payload)["tag"] == "problem.broker":
            self._tasks.spawn(self._publish(topic, payload))

    async def _publish(self, topic: str, payload: str) -> None:
        former = Broker(self._settings)
        connection = self._tasks.spawn(former.run(guest=True))
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                await former.until_connected()
                await former.publish(former.topic(topic), payload)
        except (TimeoutError, Disconnected, PermissionError):
            log.warning("The broker that was in use before did not take the notice either")
        finally:
            connection.cancel()
