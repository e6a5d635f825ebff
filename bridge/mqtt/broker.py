"""The broker as the rest of the bridge uses it. It stays connected for ever, and reports what is wrong.

There are two connections. The main one has a clean session, so no command is ever queued; it publishes and has the
will. The watch connection has a persistent session and only receives, so nothing that we send can end it.
"""

import asyncio
import logging
from collections.abc import Callable, Iterable, MutableMapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from bridge.config.settings import Mqtt
from bridge.mqtt.connection import Connection
from bridge.mqtt.echo import CopyProbe, Echoes
from bridge.mqtt.message import Disconnected, Message
from bridge.mqtt.queue_monitor import QueueMonitor
from bridge.mqtt.rejections import Rejections
from bridge.mqtt.session import QueueLoss, SessionRecord
from bridge.mqtt.subscriptions import Subscription
from bridge.util.encoding import to_json
from bridge.util.problems import Problems
from bridge.util.signals import Signal
from bridge.util.text import shorten
from cron.clock import Clock
from cron.language import _
from cron.run import new_id

if TYPE_CHECKING:
    from bridge.mqtt.client import Client

log = logging.getLogger(__name__)

# After so many in a row, the broker is taken to allow us only one connection.
MAX_WATCH_REJECTIONS = 3
TOO_LARGE = "it is larger than the broker's size limit"
_ONLINE = to_json({"state": "online"})


class Broker:
    def __init__(
        self, settings: Mqtt, *, problems: Problems | None = None, store: MutableMapping[str, Any] | None = None
    ) -> None:
        """`store` remembers the session's filters. Without it, each start reads the session and then replaces it."""
        self._settings = settings
        self._problems = problems or Problems(Clock())
        self._store = {} if store is None else store
        self._address = "{}:{}".format(*settings.address)
        self._client_id = settings.client_id or settings.base_topic
        self._echoes = Echoes(self.topic("bridge/echo"))
        self.messages_handled: Signal[[]] = Signal()
        """After each batch of incoming messages, and before the broker is told that they arrived."""
        probe = self._probe = CopyProbe(self._echoes.topic)
        self._main = Connection(settings, probe, self.messages_handled.emit)
        self._watch = Connection(settings, probe, self.messages_handled.emit)
        # The connection that has the durable subscriptions. The embedded broker cannot queue.
        self._carrier = self._main if settings.embedded else self._watch
        self._watch_wanted = asyncio.Event()
        self._changed = asyncio.Event()
        self._watch_accepted: bool | None = None
        self._watch_was_rejected = False
        self._main_before_watch: Client | None = None
        self._echo_subscribed = False
        self.rejections = Rejections(self._problems)
        self.on_connect, self.on_disconnect = self._main.on_connect, self._main.on_disconnect
        self.sight_changed: Signal[[]] = Signal()
        """The answer of `sees` may have changed, for any filter."""
        self.queue_overflowed: Signal[[]] = Signal()
        """Messages on watched topics may be missing. The retained ones are about to come again."""
        self._main.on_connect.connect(self._connected)
        self._main.on_disconnect.connect(self.rejections.note_disconnect)
        self._watch.on_connect.connect(self._watch_connected)
        self._main.changed.connect(self._update)
        self._watch.changed.connect(self._update)

    @property
    def client(self) -> "Client | None":
        return self._main.client

    @property
    def watch_client(self) -> "Client | None":
        """That of the connection which has the watched topics."""
        return self._carrier.client

    @property
    def is_embedded(self) -> bool:
        return self._settings.embedded

    @property
    def problem(self) -> str:
        """Why there is no connection."""
        return self._main.problem

    @problem.setter
    def problem(self, text: str) -> None:
        self._main.problem = text

    @property
    def session_resumed(self) -> bool:
        """Whether the broker still had the session of the watched topics at the last connect."""
        return self._carrier is self._watch and self._watch.session_resumed

    @property
    def queue_loss(self) -> QueueLoss | None:
        """Why the broker has not kept all that it should have queued, since `forget_queue_loss`."""
        return self._watch.session.loss if self._watch.session else None

    @property
    def has_kept_queue(self) -> bool:
        return self.session_resumed and not self.queue_loss

    def forget_queue_loss(self) -> None:
        if self._watch.session:
            self._watch.session.forget_loss()

    def save_handled(self) -> None:
        """Stores which messages have come, to drop their repeats. Call it in the transaction of their results."""
        if self._watch.session:
            self._watch.session.save_handled()

    def topic(self, relative: str) -> str:
        return f"{self._settings.base_topic}/{relative}"

    def subscribe(
        self,
        topic_filter: str,
        handler: Callable[[Message], object],
        *,
        qos: int = 0,
        durable: bool = False,
        optional: bool = False,
    ) -> Callable[[], None]:
        """Returns the function that ends it. Retained messages are replayed to each new subscriber, and its peers.

        For a `durable` one the broker queues while we are away, so it must be made before `run`.
        That the broker refuses an `optional` one is no problem.
        """
        command = qos > 0 and not durable and topic_filter.startswith(self.topic(""))
        subscription = Subscription(topic_filter, handler, 1 if durable else qos, durable, optional, command)
        (self._carrier if durable else self._main).add(subscription)
        if durable:
            self._begin_watching()
        return partial(self._unsubscribe, subscription)

    async def fetch_retained(self, topics: Iterable[str]) -> dict[str, Message]:
        """Returns them by topic. They come on the main connection, and so can overtake a watched message."""
        return await self._main.fetch_retained(topics)

    def sees(self, topic_filter: str) -> str | None:
        """Returns why a filter cannot be seen, or None once its queued and retained messages are delivered."""
        if topic_filter in self._watch.subscriptions and (self._watch.client or self.client):
            return self._watch.sees(topic_filter)
        return self._main.sees(topic_filter)

    async def until_connected(self) -> "Client":
        while self.client is None or self.client.lost.done():
            await self._changed.wait()
        return self.client

    async def until_subscribed(self) -> None:
        """Waits until each filter is seen or refused."""
        while not all(each.subscribed.is_set() for each in self._connections()):
            await self._changed.wait()

    async def confirm_sight(self) -> None:
        """Returns once the broker has answered on the connection that has the watched topics, if there are any."""
        while self._watch_wanted.is_set():
            client = self.watch_client
            if client is None or client.lost.done():
                await self._changed.wait()
                continue
            with suppress(Disconnected):
                await client.ping(timeout=None)  # the answer may wait behind a flood, and the keepalive ends a silence
                return

    def send(self, topic: str, payload: str, *, retain: bool = False) -> None:
        """Sends what is useless later, such as a response. Without a connection it goes nowhere."""
        if self.client and (fitted := self.rejections.fit(topic, payload, self.client.max_packet_bytes)) is not None:
            self.rejections.note_sent_once(topic, fitted)
            self.client.send(topic, fitted, partial(self.rejections.note_answer, topic), retain=retain)

    async def publish(self, topic: str, payload: str, *, retain: bool = False, qos: int = 1) -> None:
        """Sends once, now, and waits for the broker. Raises Disconnected, or PermissionError if it is refused."""
        client = self.client
        if client is None:
            raise Disconnected(self.problem)
        if self.rejections.fit(topic, payload, client.max_packet_bytes, may_cut=False) is None:
            raise PermissionError(f"nothing was published to {topic}: {TOO_LARGE}")
        self.rejections.note_sent_once(topic, payload)
        try:
            refusal = await client.publish(topic, payload, retain=retain, qos=qos)
        except Disconnected:
            raise Disconnected("the connection was lost before the broker confirmed") from None
        self.rejections.note_answer(topic, refusal)
        if refusal:
            raise PermissionError(f"the broker refused to publish to {topic}: {refusal}")

    async def round_trip(self, timeout: float) -> bool:
        """Returns whether a message goes out and comes back in so many seconds, the way that watched values come."""
        self._begin_watching()
        try:
            with self._echoes.expected() as echo:
                async with asyncio.timeout(timeout):
                    await self.until_subscribed()
                    await self.publish(self._echoes.topic, echo.payload)
                    await echo.returned.wait()
        except (TimeoutError, Disconnected, PermissionError):
            return False
        return True

    def forget_drops(self) -> None:
        """Forgets the drops that were caused by a message which is now dealt with."""
        self._main.forget_drops()

    async def run(self, *, guest: bool = False) -> None:
        """Stays connected. A guest, such as a command while no bridge runs, has no will, session or state topic."""
        if guest:
            self._move_durable_to(self._main)
        else:
            self._main.state_topic = self.topic("bridge/state")
            self._main.prepare = partial(self._probe.run, subscriptions=self._main.subscriptions)
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._run_main(guest=guest))
                if self._carrier is self._watch:
                    group.create_task(self._run_watch(group))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def _run_main(self, *, guest: bool) -> None:
        while True:
            await self._main.run_once(f"{self._client_id}-{new_id()[:6]}" if guest else self._client_id)
            await self._main.back_off()

    async def _run_watch(self, group: asyncio.TaskGroup) -> None:
        client_id = f"{self._client_id}-watch"
        session = self._watch.session = SessionRecord(self._store, f"{client_id}@{self._address}", self._echoes.topic)
        if session.filters:  # they must be unsubscribed, even if nothing is watched any more
            self._watch_wanted.set()
        await self._watch_wanted.wait()
        queue = QueueMonitor(self._main, self._watch, self._echoes, self._problems, session, self.queue_overflowed.emit)
        self._watch.accepts, self._watch.prepare = queue.accepts, queue.resume
        group.create_task(queue.run())
        while True:
            rejections = 0
            while rejections < MAX_WATCH_REJECTIONS:
                rejections = 0 if await self._connect_watch(client_id, queue) else rejections + 1
                await self._watch.back_off()
            # What the session queues from now on will have been seen already.
            session.mark_outdated()
            await self._share_main_connection(client_id)

    async def _connect_watch(self, client_id: str, queue: QueueMonitor) -> bool:
        """Returns when the connection ends: False if the broker would not have it beside the main one."""
        main = await self.until_connected()
        self._main_before_watch = main
        self._watch_was_rejected = self._watch_accepted is False
        self._watch_accepted = None
        queue.begin()
        await self._watch.run_once(client_id)
        if queue.must_reconnect:
            self._watch.forget_drops()
            return True
        if self._watch_accepted is not None:
            return self._watch_accepted
        try:
            await main.ping()
        except Disconnected:
            return True
        return False

    async def _share_main_connection(self, client_id: str) -> None:
        """Sees without a queue, until the main connection is lost and the broker may have changed."""
        text = _(
            "The broker does not allow a second connection, with the client id '{client_id}'. Checks work, "
            "but miss what is sent while the bridge is away, and what the broker drops in a flood.",
            client_id=client_id,
        )
        log.warning("%s The last attempt ended because %s", text, self._watch.problem)
        self._problems.report("broker-session", text)
        self._watch.reset()
        self._main.forget_drops()
        self._move_durable_to(self._main)
        self._update()
        main = await self.until_connected()
        await asyncio.wait([main.lost])
        self._move_durable_to(self._watch)

    def _connections(self) -> list[Connection]:
        watching = self._carrier is self._watch and self._watch_wanted.is_set()
        return [self._main, self._watch] if watching else [self._main]

    def _move_durable_to(self, target: Connection) -> None:
        source = self._carrier
        if source is target:
            return
        self._carrier = target
        for subscription in source.subscriptions:
            if subscription.durable:
                source.remove(subscription)
                target.add(subscription)

    def _unsubscribe(self, subscription: Subscription) -> None:
        (self._carrier if subscription.durable else self._main).remove(subscription)

    def _begin_watching(self) -> None:
        """Subscribes to the echoes, the way that watched values come."""
        if not self._echo_subscribed:
            self._echo_subscribed = True
            self._carrier.add(self._echoes.subscription)
            self._watch_wanted.set()

    def _connected(self) -> None:
        if self._main.state_topic:
            self.send(self._main.state_topic, _ONLINE, retain=True)
        log.info("The broker at %s is connected", self._address)
        self._wake_waiters()

    def _watch_connected(self) -> None:
        """Notes whether the main connection is still there. A broker that takes the login for the id ends it."""
        self._watch_accepted = self._main_before_watch is not None and not self._main_before_watch.lost.done()
        if self._watch_accepted:
            self._problems.clear("broker-session")
        elif self._watch_was_rejected:  # the two connections wipe each other's session, which is a problem of its own
            self.forget_queue_loss()

    def _wake_waiters(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    def _update(self) -> None:
        connections = self._connections()
        self._report_loss([each.problem for each in connections if each.failed])
        self._report_instability(any(each.unstable for each in connections))
        self._report_refusals({name for each in connections for name in each.refused})
        self._wake_waiters()
        self.sight_changed.emit()

    def _report_loss(self, causes: list[str]) -> None:
        if not causes:
            self._problems.clear("broker")
            return
        text = _("The broker at {address} is not connected: {cause}.", address=self._address, cause=causes[0])
        if self._problems.report("broker", text, grace=True):
            log.warning("%s Trying again; all results are kept", text)

    def _report_instability(self, is_unstable: bool) -> None:
        if not is_unstable:
            self._problems.clear("broker-unstable")
            return
        text = _(
            "The connection to the broker at {address} keeps dropping, so messages may be missed. "
            "Most likely two bridges use the client id '{client_id}'. "
            "Stop one, or give each its own mqtt.base_topic and mqtt.client_id.",
            address=self._address,
            client_id=self._client_id,
        )
        if self._problems.report("broker-unstable", text):
            log.error(text)

    def _report_refusals(self, filters: set[str]) -> None:
        if not filters:
            self._problems.clear("broker-subscription")
            return
        text = _(
            "The broker refused the subscription to {topics}. Allow it in its access rules, or name narrower topics.",
            topics=shorten(", ".join(sorted(filters)), 300),
        )
        self._problems.report("broker-subscription", text)
