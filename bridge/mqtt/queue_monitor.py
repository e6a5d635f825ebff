"""Finds out whether the broker's queue for the watched topics has overflowed or stalled, since no broker says so.

Mosquitto stalls after it has queued messages at QoS 0: it holds back some or all at QoS 1 until the next connection.
"""

import asyncio
import logging
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bridge.mqtt.connection import Connection, drain
from bridge.mqtt.echo import Echoes
from bridge.mqtt.message import Disconnected, Message
from bridge.mqtt.packet_ids import PacketIds
from bridge.mqtt.session import Overflow, SessionRecord
from bridge.util.problems import Problems
from bridge.util.signals import Signal
from bridge.util.waiting import wait_at_most

if TYPE_CHECKING:
    from bridge.mqtt.client import Client

log = logging.getLogger(__name__)

PROBLEM = "broker-queue"
REVIEW_EVERY_MESSAGES = 50
REVIEW_EVERY_SECONDS = 60.0
# More than Mosquitto sends without an acknowledgement, so some have waited in its queue.
BACKLOG_MESSAGES = 25
# So many queued messages at QoS 0 stall a Mosquitto with the default `max_inflight_messages`.
STALL_MESSAGES = 20
# The default of Mosquitto, EMQX, HiveMQ and VerneMQ.
USUAL_QUEUE_LENGTH = 1000
# Each try costs a connection, and messages that have expired in the queue can leave any number of holes.
MAX_DROPS_TRIED = 3
_RETRY_SECONDS = 1.0
_VERSION_TOPIC = "$SYS/broker/version"
_STALLED = "it may be holding back queued messages until the next connection"
_TEXTS: dict[Overflow, str] = {
    "full": (
        "The broker has dropped messages on watched topics, most likely because its queue was full. "
        "Mosquitto keeps more with a higher `max_queued_messages`."
    ),
    "maybe_full": "Watched messages come faster than the bridge reads them, so the broker may have dropped some.",
}


@dataclass(slots=True)
class _Backlog:
    """The messages since the queue was last found empty."""

    length: int = 0
    live_at_qos_0: int = 0
    queued: int = 0
    """Those at QoS 1, which alone pass through the queue."""
    queued_live: int = 0
    drops: int = 0
    """In how many places messages are missing."""


@dataclass(slots=True)
class _Progress:
    """Since a connect. It outlasts the reconnects that end a stall."""

    was_cut_off: bool = False
    """A connection ended in a backlog, so an overflow may have gone unnoticed."""
    ids: PacketIds = field(default_factory=PacketIds)
    backlog: _Backlog = field(default_factory=_Backlog)
    refused_id: int | None = None
    lacks_retained: bool = False


class QueueMonitor:
    def __init__(
        self, main: Connection, watch: Connection, echoes: Echoes, problems: Problems, session: SessionRecord
    ) -> None:
        self._main = main
        self._watch = watch
        self._echoes = echoes
        self._problems = problems
        self._session = session
        self._progress = _Progress()
        self._is_resuming = False
        self._at_qos_0_since_connect = 0
        self._review_due = asyncio.Event()
        self._next_echo = 0.0
        self._next_replay = 0.0
        self.must_reconnect = False
        """Whether the connection must end, or has ended, so that the broker sends what it holds back."""
        self.overflowed: Signal[[]] = Signal()

    def begin(self) -> None:
        """Before each connect."""
        if not self.must_reconnect:
            self._progress = _Progress(was_cut_off=self._session.is_in_backlog)
        self.must_reconnect = False
        self._is_resuming = True
        self._at_qos_0_since_connect = 0

    def accepts(self, message: Message) -> bool:
        """One that is refused comes again on the next connection, after those that were held back, if any were."""
        progress = self._progress
        if message.qos:
            if self.must_reconnect:
                return False
            was_refused = message.packet_id == progress.refused_id
            if was_refused:  # it was never noted, and after a long run of drops its id looks like that of a repeat
                message = message._replace(sent_before=False)
                progress.refused_id = None
            skips = progress.ids.skips(message)
            if skips and not was_refused and self._is_resuming and progress.backlog.drops < MAX_DROPS_TRIED:
                progress.refused_id = message.packet_id
                self.must_reconnect = True
                return False
            progress.ids.note(message, self._session.filters or ())
            self._count_queued(message, follows_drop=skips)
        else:
            progress.backlog.live_at_qos_0 += not message.retained
            self._at_qos_0_since_connect += 1
        progress.backlog.length += 1
        if progress.backlog.drops or progress.backlog.length >= REVIEW_EVERY_MESSAGES:
            self._review_due.set()
        return True

    async def resume(self, client: "Client") -> None:
        """Returns once what the session had queued has arrived. Raises Disconnected."""
        if not client.session_resumed:
            self._progress = _Progress()
        else:
            is_empty = await self._read_to_end(client)
            overflow = await self._overflow() or ("maybe_full" if self._progress.was_cut_off else None)
            if overflow:
                self._session.note_overflow(overflow)
                self.overflowed.emit()
            if overflow or is_empty:
                self._progress = _Progress(ids=self._progress.ids)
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

    def _count_queued(self, message: Message, *, follows_drop: bool) -> None:
        backlog = self._progress.backlog
        backlog.queued += 1
        backlog.queued_live += not message.retained
        backlog.drops += follows_drop
        unreviewed = 0 if self._is_resuming else REVIEW_EVERY_MESSAGES
        if follows_drop or backlog.queued_live >= unreviewed + BACKLOG_MESSAGES:
            self._session.set_in_backlog(True)

    async def _review(self, client: "Client") -> bool:
        """Returns whether all is well for now."""
        progress = self._progress
        is_empty = await self._read_to_end(client)
        if overflow := await self._overflow():
            self._report(overflow)
            self.overflowed.emit()
        # Messages at QoS 0 have no ids, so a long backlog of them may have lost some without a sign.
        if overflow or progress.backlog.live_at_qos_0 >= USUAL_QUEUE_LENGTH:
            progress.lacks_retained = True
        if not is_empty:
            return False
        progress.backlog = _Backlog()
        if not overflow:  # by now the last one's notice is stored
            self._session.set_in_backlog(False)
        if time.monotonic() >= self._next_replay:
            self._recover()
        return not overflow

    def _recover(self) -> None:
        """Not too often, since the retained messages can themselves overflow the queue."""
        if self._progress.lacks_retained:
            self._progress.lacks_retained = False
            self._next_replay = time.monotonic() + REVIEW_EVERY_SECONDS
            self._next_echo = 0.0
            self.overflowed.emit()
            self._watch.replay_retained()
        else:
            self._problems.clear(PROBLEM)

    async def _read_to_end(self, client: "Client") -> bool:
        """False if more keeps coming. A drop shows only in the message after it, so an echo is sent last."""
        backlog = self._progress.backlog
        is_empty = await drain(client, lambda: backlog.queued, timeout=None)
        backlog.drops += client.take_lost_answers()
        wants_echo = self._is_resuming or backlog.queued or time.monotonic() >= self._next_echo
        if is_empty and wants_echo and self._session.has_watched_topics and not self.must_reconnect:
            is_empty = await self._send_echo(client)
        if self.must_reconnect:
            raise Disconnected(_STALLED)
        return is_empty

    async def _send_echo(self, client: "Client") -> bool:
        """Returns whether the queue is empty, as far as can be known."""
        progress = self._progress
        queued = progress.backlog.queued
        may_have_stalled = self._is_resuming and self._at_qos_0_since_connect >= STALL_MESSAGES
        outcome = await self._echoes.try_queue(self._main.client, client)
        self._next_echo = time.monotonic() + REVIEW_EVERY_SECONDS
        # A stalled queue that is over `max_queued_bytes` drops every message, and so looks like an access rule.
        if outcome == "blocked" and may_have_stalled:
            outcome = "held back"
            progress.was_cut_off = True
            self._session.set_in_backlog(True)
        self.must_reconnect |= outcome == "held back" and progress.backlog.queued == queued
        return outcome in ("returned", "blocked")

    async def _overflow(self) -> Overflow | None:
        backlog = self._progress.backlog
        is_long = backlog.queued_live >= USUAL_QUEUE_LENGTH and not await self._ids_show_drops()
        if backlog.drops:
            return "full"
        return "maybe_full" if is_long else None

    async def _ids_show_drops(self) -> bool:
        """Other brokers number a message only when they send it."""
        answers = await self._main.fetch_retained([_VERSION_TOPIC])
        is_mosquitto = any(each.payload.startswith(b"mosquitto") for each in answers.values())
        return is_mosquitto and self._progress.ids.are_in_sequence

    def _report(self, overflow: Overflow) -> None:
        if self._problems.get(PROBLEM) is None:
            log.error("%s", _TEXTS[overflow])
        self._problems.report(PROBLEM, _TEXTS[overflow])
