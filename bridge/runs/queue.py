"""`concurrency`: a first-come queue whose limit can change while runs wait in it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager


class RunQueue:
    def __init__(self, limit: Callable[[], int]) -> None:
        self._limit = limit
        self._waiting: dict[asyncio.Event, None] = {}
        self._admitted: set[asyncio.Event] = set()

    def __len__(self) -> int:
        return len(self._waiting)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        ticket = asyncio.Event()
        self._waiting[ticket] = None
        try:
            self.admit()
            await ticket.wait()
            yield
        finally:
            self._waiting.pop(ticket, None)
            self._admitted.discard(ticket)
            self.admit()

    def admit(self) -> None:
        while self._waiting and len(self._admitted) < self._limit():
            ticket = next(iter(self._waiting))
            del self._waiting[ticket]
            self._admitted.add(ticket)
            ticket.set()
