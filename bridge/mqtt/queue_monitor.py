"""Finds out whether the broker has dropped or holds back messages on watched topics, since no broker says so.

A review reads the queue to its end, and then sends an echo through it. There is one at each connect, after so many
messages, and once a minute.

    The review finds                                        The result
    A packet id is missing                                  "full"
    The backlog was very long, or was not read to its end   "maybe_full"
    The echo is held back                                   A new connection

Mosquitto holds back messages at QoS 1 after it has queued some at QoS 0, and sends them on the next connection. So at a
connect, the first missing id gets one new connection too, before it counts as a drop.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bridge.mqtt.connection import Connection, drain
from bridge.mqtt.echo import Echoes
from bridge.mqtt.message import Disconnected, Message
from bridge.mqtt.session import Overflow, SessionRecord
from bridge.util.problems import Problems
from bridge.util.tasks import wait_at_most
from cron.language import N_, _

if TYPE_CHECKING:
    from bridge.mqtt.client import Client

log = logging.getLogger(__name__)

PROBLEM = "broker-queue"
REVIEW_EVERY_SECONDS = 60.0
REVIEW_EVERY_AT_QOS_0 = 250
REVIEW_EVERY_AT_QOS_1 = 50
# What Mosquitto sends without an acknowledgement. More have waited in its queue, and as many at QoS 0 stall it.
IN_FLIGHT_MESSAGES = 20
# The default of Mosquitto, EMQX, HiveMQ and VerneMQ.
USUAL_QUEUE_LENGTH = 1000
_RETRY_SECONDS = 1.0
_STALLED = "it may be holding back queued messages until the next connection"
_TEXTS: dict[Overflow, str] = {
    "full": N_(
        "Messages of sensors were lost, most likely because they were more than the broker keeps. "
        "Mosquitto keeps more with a higher `max_queued_messages`."
    ),
    "maybe_full": N_("Watched messages come faster than the bridge reads them, so the broker may have dropped some."),
}
_ID_COUNT = 65535
# Ids wrap around, so a step back looks like a long one forward. A broker that uses ids again has only a few in use.
_MAX_STEP_BACK = 100


class PacketIds:
    """Finds missing messages by their ids. Mosquitto numbers a message before it queues or drops it."""

    def __init__(self) -> None:
        self._last_id: int | None = None
        self._max_step = 1
        self._count_up = True
        """False once the broker has used an id again. Its ids then say nothing."""

    def skips(self, packet_id: int) -> bool:
        """Says whether messages are missing between the last one that was noted and this one."""
        return self._count_up and self._step_to(packet_id) > self._max_step

    def note(self, packet_id: int, matching_filters: int, *, sent_before: bool) -> None:
        """Notes a message. It uses up an id for each filter that matches it, even if it is sent only once."""
        if self._step_to(packet_id) > 0:
            self._last_id = packet_id
            self._max_step = max(matching_filters, 1)
        elif not sent_before:
            self._count_up = False

    def _step_to(self, packet_id: int) -> int:
        if self._last_id is None:
            return 1
        return (packet_id - self._last_id + _MAX_STEP_BACK) % _ID_COUNT - _MAX_STEP_BACK


@dataclass(slots=True)
class _Backlog:
    """The messages since the queue was last found empty. It outlasts a new connection that ends a stall."""

    overflow: Overflow | None = None
    at_qos_1: int = 0
    live_at_qos_1: int = 0
    live_at_qos_0: int = 0


@dataclass
class QueueMonitor:
    _main: Connection
    _watch: Connection
    _echoes: Echoes
    _problems: Problems
    _session: SessionRecord
    _overflowed: Callable[[], object]

    def __post_init__(self) -> None:
        self._ids = PacketIds()
        self._backlog = _Backlog()
        self._refused_id: int | None = None
        self._is_resuming = False
        self._lacks_retained = False
        self._review_due = asyncio.Event()
        self._next_echo = 0.0
        self._next_replay = 0.0
        self.must_reconnect = False
        """Whether the connection must end, or has ended, so that the broker sends what it holds back."""

    def begin(self) -> None:
        """Prepares for a connect."""
        if not self.must_reconnect:
            self._start_afresh("maybe_full" if self._session.is_in_backlog else None)
        self._backlog.live_at_qos_0 = 0
        self.must_reconnect = False
        self._is_resuming = True

    def accepts(self, message: Message) -> bool:
        """Counts a message. One that is refused comes again on the next connection, after those that were held back."""
        backlog = self._backlog
        if not message.qos:
            backlog.live_at_qos_0 += not message.retained
            if backlog.live_at_qos_0 >= REVIEW_EVERY_AT_QOS_0:
                self._review_due.set()
            return True
        if self.must_reconnect:
            return False
        if self._ids.skips(message.packet_id):
            if self._is_resuming and backlog.overflow != "full" and message.packet_id != self._refused_id:
                self._refused_id = message.packet_id
                self.must_reconnect = True
                return False
            self._note_overflow("full")
        matching_filters = self._watch.copies.matching_filters(message.topic)
        self._ids.note(message.packet_id, matching_filters, sent_before=message.sent_before)
        self._count_at_qos_1(message)
        return True

    async def resume(self, client: "Client") -> None:
        """Returns once what the session had queued has arrived. Raises Disconnected."""
        if not client.session_resumed:
            self._start_afresh()
        else:
            is_empty = await self._read_to_end(client)
            if overflow := self._backlog.overflow:
                self._session.note_overflow(overflow)
                self._overflowed()
            if overflow or is_empty:
                self._backlog = _Backlog()
                self._session.set_in_backlog(False)
            if not is_empty:
                self._review_due.set()
        self._is_resuming = False

    async def run(self) -> None:
        is_settled = True
        while True:
            await wait_at_most(self._review_due.wait(), REVIEW_EVERY_SECONDS if is_settled else _RETRY_SECONDS)
            await self._watch.subscribed.wait()
            if client := self._watch.client:
                try:
                    is_settled = await self._review(client)
                except Disconnected as why:
                    client.end(why)
            self._review_due.clear()

    def _start_afresh(self, overflow: Overflow | None = None) -> None:
        self._ids = PacketIds()
        self._backlog = _Backlog(overflow)
        self._refused_id = None
        self._lacks_retained = False

    def _count_at_qos_1(self, message: Message) -> None:
        backlog = self._backlog
        backlog.at_qos_1 += 1
        backlog.live_at_qos_1 += not message.retained
        if backlog.at_qos_1 >= REVIEW_EVERY_AT_QOS_1:
            self._review_due.set()
        # Those before a review is due may have come one by one.
        waited = backlog.live_at_qos_1 - (0 if self._is_resuming else REVIEW_EVERY_AT_QOS_1)
        if waited > IN_FLIGHT_MESSAGES:
            self._session.set_in_backlog(True)
        if backlog.live_at_qos_1 >= USUAL_QUEUE_LENGTH:
            self._note_overflow("maybe_full")

    def _note_overflow(self, overflow: Overflow) -> None:
        if self._backlog.overflow != "full":
            self._backlog.overflow = overflow
        self._session.set_in_backlog(True)
        self._review_due.set()

    async def _review(self, client: "Client") -> bool:
        """Returns whether all is well for now."""
        is_empty = await self._read_to_end(client)
        if overflow := self._backlog.overflow:
            if self._problems.report(PROBLEM, _(_TEXTS[overflow])):
                log.error("%s", _TEXTS[overflow])
            self._overflowed()
        # Nothing is promised for a flood at QoS 0, except that a retained alarm is found afterwards.
        if overflow or self._backlog.live_at_qos_0 >= USUAL_QUEUE_LENGTH:
            self._lacks_retained = True
        if not is_empty:
            return False
        self._backlog = _Backlog()
        if not overflow:  # by now the last one's notice is stored
            self._session.set_in_backlog(False)
        if time.monotonic() >= self._next_replay:
            self._recover()
        return not overflow

    def _recover(self) -> None:
        """Reads the retained messages again. That is not done often, since they can themselves overflow the queue."""
        if self._lacks_retained:
            self._lacks_retained = False
            self._next_replay = time.monotonic() + REVIEW_EVERY_SECONDS
            self._next_echo = 0.0
            self._overflowed()
            self._watch.replay_retained()
        else:
            self._problems.clear(PROBLEM)

    async def _read_to_end(self, client: "Client") -> bool:
        """Returns False if more keeps coming. A drop shows only in the message after it, so an echo is sent last."""
        backlog = self._backlog
        is_empty = await drain(client, lambda: backlog.at_qos_1, timeout=None)
        wants_echo = self._is_resuming or backlog.at_qos_1 or time.monotonic() >= self._next_echo
        if is_empty and wants_echo and self._session.has_watched_topics and not self.must_reconnect:
            is_empty = await self._send_echo(client)
        if self.must_reconnect:
            raise Disconnected(_STALLED)
        return is_empty

    async def _send_echo(self, client: "Client") -> bool:
        """Returns whether the queue is empty, as far as can be known."""
        backlog = self._backlog
        before = backlog.at_qos_1
        may_have_stalled = self._is_resuming and backlog.live_at_qos_0 >= IN_FLIGHT_MESSAGES
        outcome = await self._echoes.try_queue(self._main.client, client)
        self._next_echo = time.monotonic() + REVIEW_EVERY_SECONDS
        # A stalled queue that is over `max_queued_bytes` drops every message, and so looks like an access rule.
        if outcome == "blocked" and may_have_stalled:
            outcome = "held back"
            self._note_overflow("maybe_full")
        self.must_reconnect |= outcome == "held back" and backlog.at_qos_1 == before
        return outcome in ("returned", "blocked")
