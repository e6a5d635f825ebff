"""Stays connected to the broker for ever, and keeps the subscriptions in place."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from bridge.config.settings import Mqtt
from bridge.mqtt.message import Disconnected, Message
from bridge.mqtt.subscriptions import Subscription, Subscriptions
from bridge.util.encoding import to_json
from bridge.util.signals import Signal
from cron.run import new_id
from heartbeat.values.topics import covers

if TYPE_CHECKING:
    from bridge.mqtt.client import Client

log = logging.getLogger(__name__)

# The longest wait bounds how long alerts stay in the outbox after the broker is back.
FIRST_RETRY_SECONDS, MAX_RETRY_SECONDS = 0.1, 3.0
_OFFLINE = to_json({"state": "offline"})
_ONLINE = to_json({"state": "online"})
_FAREWELL_SECONDS = 0.7


class Broker:
    def __init__(self, settings: Mqtt) -> None:
        self._settings = settings
        self._name = "The broker at {}:{}".format(*settings.address)
        self._subscriptions = Subscriptions()
        self._changed = asyncio.Event()
        self._settled = asyncio.Event()
        self._up = asyncio.Event()
        self.client: Client | None = None
        self.problem = "it has not been reached yet"
        """Why there is no connection."""
        self.on_connect: Signal[[]] = Signal()
        self.on_disconnect: Signal[[]] = Signal()

    def topic(self, relative: str) -> str:
        return f"{self._settings.base_topic}/{relative}"

    def subscribe(self, topic_filter: str, handler: Callable[[Message], object], *, qos: int = 0) -> Callable[[], None]:
        """Returns the function that ends it. Retained messages are replayed to each new subscriber, and its peers."""
        subscription = Subscription(topic_filter, handler, qos)
        self._subscriptions.add(subscription)
        self._settled.clear()
        self._changed.set()
        return partial(self._unsubscribe, subscription)

    async def until_connected(self) -> None:
        while self.client is None:
            await self._up.wait()

    async def until_subscribed(self) -> None:
        await self._settled.wait()

    def send(self, topic: str, payload: str, *, retain: bool = False) -> None:
        """For what is useless later, such as a response. Without a connection it goes nowhere."""
        if self.client:
            self.client.send(topic, payload, partial(_log_refusal, topic), retain=retain)

    async def publish(self, topic: str, payload: str, *, retain: bool = False, qos: int = 1) -> None:
        """Sends once, now, and waits for the broker. Raises Disconnected, or PermissionError if it is refused."""
        if self.client is None:
            raise Disconnected(self.problem)
        answer: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        self.client.send(topic, payload, answer.set_result, retain=retain, qos=qos)
        endings: list[asyncio.Future[Any]] = [answer, self.client.lost]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            raise Disconnected("the connection was lost before the broker confirmed")
        if refusal := answer.result():
            raise PermissionError(f"the broker refused to publish to {topic}: {refusal}")

    async def run(self, *, guest: bool = False) -> None:
        """A guest, such as a command while no bridge runs, neither announces itself nor leaves a will."""
        from bridge.mqtt.client import connect

        client_id = self._settings.client_id or self._settings.base_topic
        will = None if guest else (self.topic("bridge/state"), _OFFLINE)
        pause, told = FIRST_RETRY_SECONDS, None
        while True:
            try:
                identity = f"{client_id}-{new_id()[:6]}" if guest else client_id
                async with connect(
                    self._settings, self._subscriptions.deliver, client_id=identity, will=will
                ) as client:
                    told, since = None, asyncio.get_running_loop().time()
                    try:
                        await self._serve(client, guest=guest)
                    finally:
                        # Two bridges with one client id throw each other out; that must not spin.
                        lasted = asyncio.get_running_loop().time() - since
                        pause = FIRST_RETRY_SECONDS if lasted > 2 * MAX_RETRY_SECONDS else pause
            except Disconnected as error:
                self.problem = str(error)
            if self.problem != told:
                log.warning("%s is not connected: %s. Trying again; all results are kept", self._name, self.problem)
                told = self.problem
            await asyncio.sleep(pause)
            pause = min(pause * 2, MAX_RETRY_SECONDS)

    async def _serve(self, client: "Client", *, guest: bool) -> None:
        subscribed: dict[str, int] = {}
        client.lost.add_done_callback(lambda _: self._changed.set())
        try:
            await self._resubscribe(client, subscribed)
            self.client = client
            if not guest:
                self.send(self.topic("bridge/state"), _ONLINE, retain=True)
            log.info("%s is connected", self._name)
            self._up.set()
            self.on_connect.emit()
            while not client.lost.done():
                await self._changed.wait()
                if not client.lost.done():
                    await self._resubscribe(client, subscribed)
            raise client.lost.result()
        finally:
            if self.client and not guest and not client.lost.done():
                await self._say_offline()
            self.client = None
            self._up.clear()
            self._settled.clear()
            self.on_disconnect.emit()

    async def _say_offline(self) -> None:
        """The broker sends no will after an orderly goodbye."""
        with suppress(TimeoutError, Disconnected, PermissionError):
            async with asyncio.timeout(_FAREWELL_SECONDS):
                await self.publish(self.topic("bridge/state"), _OFFLINE, retain=True)

    async def _resubscribe(self, client: "Client", subscribed: dict[str, int]) -> None:
        self._changed.clear()
        wanted, fresh = self._subscriptions.widest(), self._subscriptions.fresh
        self._subscriptions.fresh = set()
        new = {
            name: qos
            for name, qos in wanted.items()
            if subscribed.get(name) != qos or name in fresh or any(covers(name, each) for each in fresh - wanted.keys())
        }
        for refused in await client.subscribe(new, keep_retain_flag=[name for name in new if new[name]]) if new else ():
            log.error("The broker refused the subscription to %s; check its access rules", refused)
        if gone := [name for name in subscribed if name not in wanted]:
            await client.unsubscribe(gone)
        subscribed.clear()
        subscribed.update(wanted)
        if not self._changed.is_set():
            self._settled.set()

    def _unsubscribe(self, subscription: Subscription) -> None:
        self._subscriptions.remove(subscription)
        self._changed.set()


def _log_refusal(topic: str, refusal: str | None) -> None:
    if refusal:
        log.error("The broker refused a message on %s: %s", topic, refusal)
