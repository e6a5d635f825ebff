"""The pings that a broker has yet to answer. With too much waiting for a client, Mosquitto drops answers too."""

import asyncio
from collections.abc import Callable

REPEAT_AFTER_SECONDS = 1.0


class Pings:
    def __init__(self, send: Callable[[], int | None]) -> None:
        """`send` returns the packet id, or None if there is no connection."""
        self._send = send
        self._waiting: dict[int, asyncio.Future[None]] = {}
        self._repeat: asyncio.TimerHandle | None = None

    def send(self) -> asyncio.Future[None]:
        """It is done once this ping, or a later one, is answered."""
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[None] = loop.create_future()
        self._cancel_repeat()
        if (packet_id := self._send()) is not None:
            self._waiting[packet_id] = answer
            self._repeat = loop.call_later(REPEAT_AFTER_SECONDS, self.send)
        return answer

    def note_answer(self, packet_id: int) -> None:
        while packet_id in self._waiting:
            self._waiting.pop(next(iter(self._waiting))).set_result(None)
        if not self._waiting:
            self._cancel_repeat()

    def _cancel_repeat(self) -> None:
        if self._repeat:
            self._repeat.cancel()
