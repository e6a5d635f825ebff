"""Finds out whether the broker's queue for the watched topics has overflowed or stalled, since no broker says so.

Mosquitto stalls after it has queued messages at QoS 0: it holds back some or all at QoS 1 until the next connection.
"""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bridge.mqtt.connection import Connection, drain
from bridge.mqtt.echo import Echoes
from bridge.mqtt.message import Disconnected, Message
from bridge.mqtt.packet_ids import PacketIds
from bridge.mqtt.session import Overflow, SessionRecord
from bridge.util.problems import Problems
from bridge.util.signals import Signal

if TYPE_CHECKING:
    from bridge.mqtt.client import Client

log = logging.getLogger(__name__)

PROBLEM = "broker-queue"
REVIEW_EVERY_MESSAGES = 50
REVIEW_EVERY_SECONDS = 60.0
# More than Mosquitto sends without an acknowledgement, so some have waited in its queue.
BACKLOG_MESSAGES = 25
# The default of Mosquitto, EMQX, HiveMQ and VerneMQ.
USUAL_QUEUE_LENGTH = 1000
_RETRY_SECONDS = 1.0
_VERSION_TOPIC = "$SYS/broker/version"
_STALLED = "it holds back queued messages until the next connection"
_TEXTS: dict[Overflow, str] = {
    "full": (
        "The broker has dropped messages on watched topics, most likely because its queue was full. "
        "Mosquitto keeps more with a higher `max_queued_messages`."
    ),
    "long": "Messages on watched topics come faster than the bridge reads them, so the broker may have dropped some.",
}


@dataclass(slots=True)
class _Backlog:
    """The messages at QoS 1 since the queue was last found empty."""

    length: int = 0
    live: int = 0
    has_dropped: bool = False
    ends_in_retained: bool = False


@dataclass(slots=True)
class _Progress:
    """Since a connect. It outlasts the reconnects that end a stall."""

    was_cut_off: bool = False
    """The last connection ended in a backlog, so an overflow may have gone unnoticed."""
    ids: PacketIds = field(default_factory=PacketIds)
    backlog: _Backlog = field(default_factory=_Backlog)
    refused_id: int | None = None
    lacks_retained: bool = False
    """The queue had no room for all retained messages, so asking for them again would be in vain."""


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
        self._review_due = asyncio.Event()
        self.is_stalled = False
        """Whether the connection must end, or has ended, so that the broker sends what it holds back."""
        self.overflowed: Signal[[]] = Signal()

    def begin(self) -> None:
        """Before each connect."""
        if not self.is_stalled:
            self._progress = _Progress(was_cut_off=self._session.is_in_backlog)
        self.is_stalled = False
        self._is_resuming = True

    def accepts(self, message: Message) -> bool:
        """One that is refused comes again on the next connection, after those that were held back, if any were."""
        progress = self._progress
        skips = progress.ids.skips(message)
        if skips and self._is_resuming and not self.is_stalled and message.packet_id != progress.refused_id:
            progress.refused_id = message.packet_id
            self.is_stalled = True
        if self.is_stalled:
            return False
        progress.ids.note(message, self._session.filters or ())
        self._count(message, follows_drop=skips)
        return True

    async def resume(self, client: "Client") -> None:
        """Returns once what the session had queued has arrived. Raises Disconnected."""
        if not client.session_resumed:
            self._progress = _Progress()
        else:
            is_empty = await self._read_to_end(client)
            overflow = await self._overflow() or ("long" if self._progress.was_cut_off else None)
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
            with suppress(TimeoutError):
                async with asyncio.timeout(REVIEW_EVERY_SECONDS if is_settled else _RETRY_SECONDS):
                    await self._review_due.wait()
            await self._watch.subscribed.wait()
            if client := self._watch.client:
                try:
                    is_settled = await self._review(client)
                except Disconnected as why:
                    client.end(why)
            self._review_due.clear()

    def _count(self, message: Message, *, follows_drop: bool) -> None:
        backlog = self._progress.backlog
        self._progress.lacks_retained |= follows_drop and backlog.ends_in_retained
        backlog.length += 1
        backlog.live += not message.retained
        backlog.has_dropped |= follows_drop
        backlog.ends_in_retained = message.retained
        unreviewed = 0 if self._is_resuming else REVIEW_EVERY_MESSAGES
        if follows_drop or backlog.live >= unreviewed + BACKLOG_MESSAGES:
            self._session.set_in_backlog(True)
        if follows_drop or backlog.length >= REVIEW_EVERY_MESSAGES:
            self._review_due.set()

    async def _review(self, client: "Client") -> bool:
        """Returns whether it came to the queue's end. The problem lasts until a later review finds all well."""
        progress = self._progress
        is_empty = await self._read_to_end(client)
        if overflow := await self._overflow():
            self._report(overflow)
        if not is_empty:
            return False
        progress.backlog = _Backlog()
        if not overflow:
            self._session.set_in_backlog(False)
        if progress.lacks_retained:
            return True
        if overflow:
            self.overflowed.emit()
            self._watch.replay_retained()
        else:
            self._problems.clear(PROBLEM)
        return True

    async def _read_to_end(self, client: "Client") -> bool:
        """False if more keeps coming. A drop shows only in the message after it, so an echo is sent last."""
        backlog = self._progress.backlog
        is_empty = await drain(client, lambda: backlog.length, timeout=None)
        if is_empty and self._session.has_watched_topics and not self.is_stalled:
            length = backlog.length
            outcome = await self._echoes.try_queue(self._main.client, client)
            is_quiet = backlog.length == length
            self.is_stalled |= outcome == "held back" and is_quiet
            is_empty = outcome == "returned" or (outcome == "blocked" and is_quiet)
        if self.is_stalled:
            raise Disconnected(_STALLED)
        return is_empty

    async def _overflow(self) -> Overflow | None:
        backlog = self._progress.backlog
        if backlog.live >= USUAL_QUEUE_LENGTH and not await self._ids_show_drops():
            return "full" if backlog.has_dropped else "long"
        return "full" if backlog.has_dropped else None

    async def _ids_show_drops(self) -> bool:
        """Other brokers number a message only when they send it."""
        answers = await self._main.fetch_retained([_VERSION_TOPIC])
        is_mosquitto = any(each.payload.startswith(b"mosquitto") for each in answers.values())
        return is_mosquitto and self._progress.ids.are_in_sequence

    def _report(self, overflow: Overflow) -> None:
        if self._problems.get(PROBLEM) is None:
            log.error("%s", _TEXTS[overflow])
        self._problems.report(PROBLEM, _TEXTS[overflow])
