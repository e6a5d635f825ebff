"""Moves the outbox and the retained topics to the broker: notifications first, state last.

A broker may hang up on a message without saying which. So whatever was in flight when a connection ended is a suspect,
and is next sent alone. One that then ends the connection again and again is cut, failed or put off.
"""

import asyncio
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

from bridge.mqtt.broker import TOO_LARGE, Broker
from bridge.mqtt.message import Disconnected
from bridge.mqtt.retained import Retained
from bridge.store.database import Database
from bridge.store.outbox import BOOKKEEPING, NOTIFICATIONS, URGENT, Outbox, OutboxMessage
from bridge.util.problems import Problems
from bridge.util.signals import Signal
from cron.clock import Clock, Timer
from cron.language import _

if TYPE_CHECKING:
    from bridge.mqtt.client import Client

# Unacknowledged messages at once. More is faster, but an alert waits behind them.
WINDOW = 20
# Acknowledgements queue up behind a flood of incoming messages, and notifications must not wait for them.
NOTIFICATION_WINDOW = 200
_NOTIFICATION_WINDOWS = {URGENT: NOTIFICATION_WINDOW + WINDOW, NOTIFICATIONS: NOTIFICATION_WINDOW}
_WINDOWS = {**_NOTIFICATION_WINDOWS, BOOKKEEPING: WINDOW}
# After a crash, up to this many messages are sent again.
MAX_UNCOMMITTED_MESSAGES = 500
# How often in a row a message, sent alone on a connection that has just answered, may end that connection.
MAX_HANG_UPS = 2
_RETRY_REFUSED = timedelta(minutes=1)
_HANGS_UP = "it closes the connection on each message to this topic"


@dataclass(frozen=True, eq=False, slots=True)
class _Outgoing:
    topic: str
    payload: str
    stored: OutboxMessage | None
    """None for retained state."""

    @property
    def key(self) -> int | str:
        return self.stored.number if self.stored else self.topic


@dataclass
class Publisher:
    _clock: Clock
    _database: Database
    _broker: Broker
    _outbox: Outbox
    _retained: Retained
    _problems: Problems

    def __post_init__(self) -> None:
        self._work = asyncio.Event()
        self._client: Client | None = None
        self._cursors = dict.fromkeys(_WINDOWS, 0)
        self._state: deque[_Outgoing] = deque()
        self._in_flight: set[_Outgoing] = set()
        self._suspects: dict[int | str, int] = {}
        """How often each has ended a connection on its own."""
        self._on_trial: _Outgoing | None = None
        self._closed_topics: set[str] = set()
        self._refused_state: set[str] = set()
        self._acknowledged: list[OutboxMessage] = []
        self._cleared: list[str] = []
        self._retry: Timer | None = None
        self._rewind = False
        self._is_sending = False
        self.drained = asyncio.Event()
        self.progressed: Signal[[]] = Signal()
        self._outbox.overflowed.connect(self._report_overflow)

    async def run(self) -> None:
        self._outbox.posted.connect(lambda *_: self._wake())
        self._database.committed.connect(self._send_new_notifications)
        self._retained.changed.connect(self._wake)
        self._broker.on_connect.connect(self._wake)
        self._broker.on_disconnect.connect(self._note_disconnect)
        try:
            while True:
                await self._work.wait()
                self._work.clear()
                if self._client is None and self._broker.client:
                    await self._start_over(self._broker.client)
                self._round()
        except asyncio.CancelledError:
            self._client = None
            self._commit()
            raise

    def _wake(self) -> None:
        self.drained.clear()
        self._work.set()

    async def _start_over(self, client: "Client") -> None:
        self._commit()
        if self._suspects:
            with suppress(Disconnected):
                await client.ping()
        if not client.lost.done():
            self._client = client
            self._cursors = dict.fromkeys(_WINDOWS, 0)
            self._state.clear()
            self._retained.republish()

    def _send_new_notifications(self) -> None:
        """Sends them as soon as they are on disk, ahead of all else that their transaction sets off."""
        sent = max(self._cursors[rank] for rank in _NOTIFICATION_WINDOWS)
        if (client := self._client) and not self._is_sending and self._outbox.newest_notification > sent:
            self._send_all(client, self._stored(client, _NOTIFICATION_WINDOWS))
            client.write_now()

    def _round(self) -> None:
        if self._client:
            self._send_all(self._client, self._waiting(self._client))
        if not self._in_flight or len(self._acknowledged) >= MAX_UNCOMMITTED_MESSAGES:
            self._commit()
        if self._client and not self._in_flight and not self._work.is_set():
            if self._rewind:
                self._retry_refused()
            else:
                self._suspects.clear()
                self.drained.set()

    def _send_all(self, client: "Client", messages: Iterator[_Outgoing]) -> None:
        self._is_sending = True  # sending can commit too
        for message in messages:
            suspect = message.key in self._suspects
            if self._on_trial or (suspect and self._in_flight):
                break
            if message.stored:
                self._cursors[message.stored.rank] = message.stored.number
            else:
                self._state.popleft()
            self._send(client, message)
        self._is_sending = False

    def _waiting(self, client: "Client") -> Iterator[_Outgoing]:
        """Yields what there is room for, in order."""
        yield from self._stored(client, _WINDOWS)
        room = self._room(client, WINDOW)
        if room and not self._state:
            self._state.extend(_Outgoing(topic, payload, None) for topic, payload in self._retained.take(room))
        yield from list(self._state)[:room]

    def _stored(self, client: "Client", windows: Mapping[int, int]) -> Iterator[_Outgoing]:
        for rank, window in windows.items():
            if room := self._room(client, window):
                for stored in self._outbox.after(rank, self._cursors[rank], room):
                    yield _Outgoing(self._broker.topic(stored.topic), stored.payload, stored)

    def _room(self, client: "Client", window: int) -> int:
        return max(min(window, client.receive_maximum) - len(self._in_flight), 0)

    def _send(self, client: "Client", message: _Outgoing) -> None:
        state = message.stored is None
        if message.topic in self._closed_topics:
            self._note_answer(message, _HANGS_UP)
            return
        payload = self._broker.rejections.fit(message.topic, message.payload, client.max_packet_bytes, state=state)
        if payload is None:
            if message.stored:
                self._outbox.fail(message.stored, TOO_LARGE)
                self.progressed.emit()
            self._work.set()
            return
        sent = _Outgoing(message.topic, payload, message.stored)
        self._in_flight.add(sent)
        if message.key in self._suspects:
            self._on_trial = sent
        client.send(
            message.topic, payload, partial(self._answered, sent, whole=payload == message.payload), retain=state
        )

    def _answered(self, message: _Outgoing, refusal: str | None, *, whole: bool) -> None:
        if message not in self._in_flight:  # its connection has been given up
            return
        self._in_flight.remove(message)
        self._suspects.pop(message.key, None)
        self._on_trial = None
        if whole and refusal is None and message.stored is None:
            self._broker.rejections.note_whole_state(message.topic)
        self._note_answer(message, refusal)

    def _note_answer(self, message: _Outgoing, refusal: str | None) -> None:
        self._work.set()
        self._broker.rejections.note_answer(message.topic, refusal)
        if refusal is None:
            if message.stored:
                self._acknowledged.append(message.stored)
            elif not message.payload:
                self._cleared.append(message.topic)
            return
        if message.stored:
            self._outbox.note_refusal(message.stored, f"the broker refused it: {refusal}")
        else:
            self._refused_state.add(message.topic)
        self._retry = self._retry or self._clock.call_later(_RETRY_REFUSED, self._request_retry)

    def _note_disconnect(self) -> None:
        hung_up = self._client and self._client.lost.done() and not self._client.lost.result().timed_out
        if hung_up and self._on_trial:
            self._note_hang_up(self._on_trial)
        elif hung_up:
            self._suspects = {each.key: 0 for each in self._in_flight} | self._suspects
        self._client = None
        self._on_trial = None
        self._in_flight.clear()
        self._work.set()

    def _note_hang_up(self, message: _Outgoing) -> None:
        self._suspects[message.key] += 1
        if self._suspects[message.key] >= MAX_HANG_UPS:
            self._suspects[message.key] = 0
            self._broker.forget_drops()
            if not self._broker.rejections.note_hang_up(message.topic, message.payload):
                self._closed_topics.add(message.topic)

    def _request_retry(self) -> None:
        self._rewind = True
        self._wake()

    def _retry_refused(self) -> None:
        self._rewind = False
        self._retry = None
        self._cursors = dict.fromkeys(_WINDOWS, 0)
        self._closed_topics.clear()
        for topic in self._refused_state:
            self._retained.refresh(topic, force=True)
        self._refused_state.clear()
        self._work.set()

    def _commit(self) -> None:
        if not (self._acknowledged or self._cleared):
            return
        with self._database.transaction():
            self._outbox.acknowledge(self._acknowledged)
            self._retained.cleared(self._cleared)
            self._acknowledged = []
            self._cleared = []
        if self._outbox.has_room:
            self._problems.clear("outbox")
        self.progressed.emit()

    def _report_overflow(self) -> None:
        text = _("The broker has been away for so long that the outbox is full. Its oldest messages were dropped.")
        self._problems.report("outbox", text)
