"""Moves the outbox and the retained topics to the broker: notifications first, state last."""

import asyncio
import logging
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

from bridge.mqtt.broker import Broker
from bridge.mqtt.retained import Retained
from bridge.store.database import Database
from bridge.store.outbox import BOOKKEEPING, NOTIFICATIONS, Outbox, OutboxMessage
from bridge.util.signals import Signal
from cron.clock import Clock, Timer

if TYPE_CHECKING:
    from bridge.mqtt.client import Client

log = logging.getLogger(__name__)

# Unacknowledged messages at once. More is faster, but an alert waits behind them.
WINDOW = 20
# Acknowledgements queue up behind a flood of incoming messages, and notifications must not wait for them.
NOTIFICATION_WINDOW = 200
# Acknowledgements for each commit. After a crash, up to this many messages are sent again.
MAX_UNCOMMITTED_MESSAGES = 500
_RETRY_REFUSED = timedelta(minutes=1)


class Publisher:
    def __init__(self, clock: Clock, database: Database, broker: Broker, outbox: Outbox, retained: Retained) -> None:
        self._clock = clock
        self._database = database
        self._broker = broker
        self._outbox = outbox
        self._retained = retained
        self._work = asyncio.Event()
        self._cursors = [0, 0]
        self._in_flight = 0
        self._acknowledged: list[OutboxMessage] = []
        self._cleared: list[str] = []
        self._retry: Timer | None = None
        self._rewind = False
        self._refusals_told: set[str] = set()
        self.drained = asyncio.Event()
        self.progressed: Signal[[]] = Signal()

    async def run(self) -> None:
        self._outbox.posted.connect(lambda *_: self._wake())
        self._retained.changed.connect(self._wake)
        self._broker.on_connect.connect(self._start_over)
        self._broker.on_disconnect.connect(self._work.set)
        try:
            while True:
                await self._work.wait()
                self._work.clear()
                self._round()
        except asyncio.CancelledError:
            self._commit()
            raise

    def _wake(self) -> None:
        self.drained.clear()
        self._work.set()

    def _start_over(self) -> None:
        self._commit()
        self._cursors, self._in_flight = [0, 0], 0
        self._refusals_told.clear()
        self._retained.republish()

    def _round(self) -> None:
        client = self._broker.client
        if client:
            self._fill_window(client)
        if not client or not self._in_flight or len(self._acknowledged) >= MAX_UNCOMMITTED_MESSAGES:
            self._commit()
        if client and not self._in_flight and not self._work.is_set():
            if self._rewind:
                self._rewind, self._retry, self._cursors = False, None, [0, 0]
                self._work.set()
            else:
                self.drained.set()

    def _fill_window(self, client: "Client") -> None:
        def room(window: int) -> int:
            return max(min(window, client.receive_maximum) - self._in_flight, 0)

        for rank, window in ((NOTIFICATIONS, NOTIFICATION_WINDOW), (BOOKKEEPING, WINDOW)):
            if room(window) and len(self._outbox):
                for message in self._outbox.after(rank, self._cursors[rank], room(window)):
                    self._cursors[rank] = message.number
                    self._in_flight += 1
                    client.send(
                        self._broker.topic(message.topic), message.payload, partial(self._message_done, message)
                    )
        if room(WINDOW):
            for topic, payload in self._retained.take(room(WINDOW)):
                self._in_flight += 1
                client.send(topic, payload, partial(self._state_done, topic, cleared=not payload), retain=True)

    def _message_done(self, message: OutboxMessage, refusal: str | None) -> None:
        if refusal is None:
            self._acknowledged.append(message)
        else:
            self._outbox.note_refusal(message, f"the broker refused it: {refusal}")
            self._retry = self._retry or self._clock.call_later(_RETRY_REFUSED, self._retry_refused)
        self._done(self._broker.topic(message.topic), refusal)

    def _state_done(self, topic: str, refusal: str | None, *, cleared: bool) -> None:
        if cleared and refusal is None:
            self._cleared.append(topic)
        self._done(topic, refusal)

    def _done(self, topic: str, refusal: str | None) -> None:
        self._in_flight -= 1
        self._work.set()
        if refusal and topic not in self._refusals_told and len(self._refusals_told) < 20:
            self._refusals_told.add(topic)
            log.error("The broker refused a message on %s: %s. Check its access rules", topic, refusal)

    def _retry_refused(self) -> None:
        self._rewind = True
        self._wake()

    def _commit(self) -> None:
        if self._acknowledged or self._cleared:
            messages, topics, self._acknowledged, self._cleared = self._acknowledged, self._cleared, [], []
            with self._database.transaction():
                self._outbox.acknowledge(messages)
                self._retained.cleared(topics)
            self.progressed.emit()
