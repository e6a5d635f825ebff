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


def tell_through_former_broker(settings: Mqtt, broker: Broker, outbox: Outbox, tasks: Tasks) -> None:
    """Forwards the notice that `broker` cannot be reached, until that has connected."""
    is_replaced = asyncio.Event()

    def forward(topic: str, payload: str) -> None:
        if not is_replaced.is_set() and topic.startswith("notify/") and json.loads(payload)["tag"] == "problem.broker":
            tasks.spawn(_publish(Broker(settings), topic, payload, tasks))

    if not settings.embedded:  # which ended with the bridge that it served
        broker.on_connect.connect(is_replaced.set)
        outbox.told.connect(forward)


async def _publish(former: Broker, topic: str, payload: str, tasks: Tasks) -> None:
    connection = tasks.spawn(former.run(guest=True))
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            await former.until_connected()
            await former.publish(former.topic(topic), payload)
    except (TimeoutError, Disconnected, PermissionError):
        log.warning("The broker that was in use before did not take the notice either")
    finally:
        connection.cancel()
