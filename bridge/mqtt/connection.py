"""One client id at the broker, across reconnects: keeps its subscriptions in place, and knows which work."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from bridge.config.settings import Mqtt
from bridge.mqtt.echo import Copies, CopyProbe
from bridge.mqtt.message import ANSWER_SECONDS, Disconnected, Message
from bridge.mqtt.session import SessionRecord
from bridge.mqtt.subscriptions import Subscription, Subscriptions
from bridge.util.encoding import to_json
from bridge.util.signals import Signal
from cron.language import N_, _, translate
from heartbeat.values.topics import covers

if TYPE_CHECKING:
    from bridge.mqtt.client import Client

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 0.1
# It bounds how long alerts stay in the outbox after the broker is back.
MAX_RETRY_SECONDS = 3.0
# A connection is unstable from so many drops on, until it has once lasted so long.
UNSTABLE_DROPS = 5
STABLE_SECONDS = 60.0
RETRY_REFUSED_SECONDS = 60.0
# A steady flood looks like a backlog that never ends.
MAX_BACKLOG_SECONDS = 10.0
MAX_FILTERS_PER_PACKET = 50
_OFFLINE_SECONDS = 0.7
_OFFLINE = to_json({"state": "offline"})
_UNKNOWN_QOS = -1


class Connection:
    def __init__(self, settings: Mqtt, probe: CopyProbe, handled: Callable[[], object]) -> None:
        """`handled` is called after each batch of incoming messages, before they are acknowledged."""
        self._settings = settings
        self._handled = handled
        self.state_topic: str | None = None
        """It gets the will."""
        self.session: SessionRecord | None = None
        """With one, the session is persistent."""
        self.accepts: Callable[[Message], bool] = lambda message: True
        self.prepare: Callable[[Client], Awaitable[None]] | None = None
        """Runs at each connect before anything is subscribed, so that no retained message overtakes a queued one."""
        self.subscriptions = Subscriptions()
        self.copies = Copies(probe)
        self._work = asyncio.Event()
        self._subscribed: dict[str, int] = {}
        self._refused: set[str] = set()
        self._retry_refused = False
        self._seen: set[str] = set()
        self._with_retain_flag: set[str] = set()
        self._replaying = False
        self._retained_count = 0
        self._drops = 0
        self._pause = FIRST_RETRY_SECONDS
        self.client: Client | None = None
        self.problem = N_("it has not been reached yet")
        """Why there is no connection."""
        self.failed = False
        """Whether it is down after an attempt, and not just yet to be made."""
        self.session_resumed = False
        self.subscribed = asyncio.Event()
        """Set while each filter is either seen or refused."""
        self.on_connect: Signal[[]] = Signal()
        self.on_disconnect: Signal[[]] = Signal()
        self.changed: Signal[[]] = Signal()

    @property
    def unstable(self) -> bool:
        return self._drops >= UNSTABLE_DROPS

    @property
    def refused(self) -> set[str]:
        """The refused filters that somebody needs."""
        if not self._refused:
            return set()
        return {each.filter for each in self.subscriptions if each.filter in self._refused and not each.optional}

    def add(self, subscription: Subscription) -> None:
        self.subscriptions.add(subscription)
        self.subscribed.clear()
        self._work.set()

    def remove(self, subscription: Subscription) -> None:
        self.subscriptions.remove(subscription)
        if subscription.filter not in self.subscriptions:
            self._seen.discard(subscription.filter)
        self._work.set()

    def replay_retained(self) -> None:
        """Has the broker send all retained messages again."""
        self.subscriptions.fresh |= {each.filter for each in self.subscriptions}
        self.subscribed.clear()
        self._work.set()

    async def fetch_retained(self, topics: Iterable[str]) -> dict[str, Message]:
        """Returns what the broker retains, by topic. It waits for a connection."""
        answers: dict[str, Message] = {}

        def receive(message: Message) -> None:
            if message.retained:
                answers[message.topic] = message

        subscriptions = [Subscription(topic, receive, qos=0, optional=True) for topic in topics]
        for subscription in subscriptions:
            self.add(subscription)
        while not self.subscribed.is_set():
            await self.subscribed.wait()
        for subscription in subscriptions:
            self.remove(subscription)
        return answers

    def sees(self, topic_filter: str) -> str | None:
        if self.client is None:
            return _("the broker is not connected: {cause}", cause=translate(self.problem))
        if topic_filter in self._seen:
            return None
        if topic_filter in self._refused:
            return _("the broker refused the subscription to {topic}", topic=topic_filter)
        return _("{topic} is not subscribed yet", topic=topic_filter)

    def forget_drops(self) -> None:
        """Forgets the last drops, whose cause has been found and dealt with."""
        self._pause = FIRST_RETRY_SECONDS
        if not self.unstable:
            self._drops = 0

    def reset(self) -> None:
        """Forgets the failures of a connection that is no longer tried."""
        self.failed = False
        self._drops = 0
        self._refused.clear()

    async def run_once(self, client_id: str) -> None:
        """Connects, and returns when that has failed or the connection is lost."""
        from bridge.mqtt.client import Client

        session, will = self.session, (self.state_topic, _OFFLINE) if self.state_topic else None
        connect = partial(Client, self._settings, self._receive, client_id)
        try:
            while True:
                if session and session.outdated:
                    async with connect():
                        session.set_filters([])
                self.copies.set_filters((session and session.filters) or ())
                async with connect(will, bool(session), session, self.accepts, self._handled) as client:
                    await self._serve(client)
        except Disconnected as error:
            self.problem = str(error)
        self.failed = True
        self.changed.emit()

    async def back_off(self) -> None:
        await asyncio.sleep(self._pause)
        self._pause = min(self._pause * 2, MAX_RETRY_SECONDS)

    async def _serve(self, client: "Client") -> None:
        """Serves until the connection is lost, and raises Disconnected. It returns to have the session discarded."""
        loop = asyncio.get_running_loop()
        began = loop.time()
        stable = loop.call_later(STABLE_SECONDS, self._become_stable)
        client.lost.add_done_callback(lambda _: self._work.set())
        try:
            await self._resume(client)
            if not (self.session and self.session.outdated):
                await self._follow_subscriptions(client)
        except Disconnected as error:
            self.problem = str(error)
            self._drops += 1
            # Two bridges with one client id throw each other out; that must not spin.
            if loop.time() - began > 2 * MAX_RETRY_SECONDS:
                self._pause = FIRST_RETRY_SECONDS
            raise
        finally:
            stable.cancel()
            if self.client and self.state_topic and not client.lost.done():  # an orderly disconnect sends no will
                with suppress(Disconnected):
                    await client.publish(self.state_topic, _OFFLINE, retain=True, timeout=_OFFLINE_SECONDS)
            self.client = None
            self._seen.clear()
            self.subscribed.clear()
            self.on_disconnect.emit()

    async def _resume(self, client: "Client") -> None:
        self.session_resumed = client.session_resumed
        self._subscribed = {}
        self._with_retain_flag = set()
        self._retry_refused = True
        if self.prepare:
            await self.prepare(client)
        if (session := self.session) and client.session_resumed:
            if session.filters is None:  # then only a new session is sure to hold no unwanted filter
                session.mark_outdated()
            self._subscribed = dict.fromkeys(session.filters or (), _UNKNOWN_QOS)
        self.copies.set_filters(self._subscribed)

    async def _follow_subscriptions(self, client: "Client") -> None:
        while not client.lost.done():
            self._work.clear()
            self._replaying = True
            replay_due = await self._update_subscriptions(client)
            if self.client is None:
                self.client = client
                self.failed = False
                self.on_connect.emit()
            if replay_due:
                await drain(client, lambda: self._retained_count)
            self._replaying = False
            self._note_what_is_seen()
            await self._wait_for_work()
        raise client.lost.result()

    async def _update_subscriptions(self, client: "Client") -> bool:
        """Returns whether anything was subscribed."""
        fresh = self.subscriptions.fresh
        self.subscriptions.fresh = set()
        refused = set() if self._retry_refused else set(self._refused)
        self._retry_refused = False
        asked = False
        while True:
            wanted = self.subscriptions.widest(refused)
            covered = fresh - wanted.keys()
            due = (
                (name, qos)
                for name, qos in wanted.items()
                if self._subscribed.get(name) != qos or name in fresh or any(covers(name, each) for each in covered)
            )
            if not (batch := dict(islice(due, MAX_FILTERS_PER_PACKET))):
                break
            if self.session:
                self.session.set_filters(self._subscribed | wanted)
            refused |= await self._subscribe(client, batch)
            granted = batch.keys() - refused
            fresh -= granted | {each for each in covered if any(covers(name, each) for name in granted)}
            asked = True
        self.copies.set_filters(wanted)
        unwanted = [name for name in self._subscribed if name not in wanted]
        for start in range(0, len(unwanted), MAX_FILTERS_PER_PACKET):
            await client.unsubscribe(unwanted[start : start + MAX_FILTERS_PER_PACKET])
        self._subscribed = wanted
        if self.session:
            self.session.set_filters(wanted)
        self._set_refused({name for name in refused if not any(covers(each, name) for each in wanted)})
        return asked

    async def _subscribe(self, client: "Client", filters: dict[str, int]) -> set[str]:
        commands = [each.filter for each in self.subscriptions if each.command]
        flagged = {name for name in filters if any(covers(name, each) for each in commands)}
        if self._settings.version == "5":
            self._with_retain_flag |= flagged
        refused = set(await client.subscribe(filters, keep_retain_flag=flagged))
        self._subscribed |= {name: qos for name, qos in filters.items() if name not in refused}
        self.copies.set_filters(self._subscribed)
        return refused

    def _set_refused(self, filters: set[str]) -> None:
        known = self.refused
        self._refused = {name for name in filters if name in self.subscriptions}
        for name in sorted(self.refused - known):
            log.error("The broker refused the subscription to %s; check its access rules", name)

    def _note_what_is_seen(self) -> None:
        self._seen |= {each.filter for each in self.subscriptions} - self.subscriptions.fresh
        self._seen -= self._refused
        if not self._work.is_set():
            self.subscribed.set()
        self.changed.emit()

    async def _wait_for_work(self) -> None:
        try:
            async with asyncio.timeout(RETRY_REFUSED_SECONDS if self.refused else None):
                await self._work.wait()
        except TimeoutError:
            self._retry_refused = True

    def _become_stable(self) -> None:
        self._drops = 0
        self.changed.emit()

    def _receive(self, message: Message) -> None:
        if not message.retained and self.copies.is_further_copy(message):
            return
        self._retained_count += message.retained
        live = (
            message.retained
            and not self._replaying
            and any(covers(name, message.topic) for name in self._with_retain_flag)
        )
        self.subscriptions.deliver(message, maybe_replay=not live)


async def drain(client: "Client", count: Callable[[], int], timeout: float | None = ANSWER_SECONDS) -> bool:
    """Reads a backlog, which comes in portions as they are acknowledged, until a round trip brings none.

    Returns whether it has ended. `timeout` is for one round trip.
    """
    loop = asyncio.get_running_loop()
    deadline = loop.time() + MAX_BACKLOG_SECONDS
    before = None
    while before != count() and loop.time() < deadline:
        before = count()
        await client.ping(timeout)
    return before == count()
