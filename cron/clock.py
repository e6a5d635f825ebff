"""Time, as something that is passed in."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Protocol


class Timer(Protocol):
    def cancel(self) -> None: ...


class Clock:
    """The host's clock. A simulated one overrides `now` and `call_later`."""

    # Timers count elapsed time, so only waking up shows that the wall clock jumped or the host slept.
    # Shorter naps notice that sooner; longer ones cost less while idle.
    longest_nap = timedelta(seconds=2)

    def now(self) -> datetime:
        return datetime.now(UTC)

    def call_later(self, delay: timedelta, callback: Callable[[], object]) -> Timer:
        return asyncio.get_running_loop().call_later(delay.total_seconds(), callback)

    async def sleep(self, delay: timedelta) -> None:
        elapsed = asyncio.Event()
        timer = self.call_later(delay, elapsed.set)
        try:
            await elapsed.wait()
        finally:
            timer.cancel()

    @asynccontextmanager
    async def timeout(self, delay: timedelta) -> AsyncIterator[None]:
        """Like `asyncio.timeout`, on this clock."""
        async with asyncio.timeout(None) as scope:
            timer = self.call_later(delay, lambda: scope.reschedule(0))
            try:
                yield
            finally:
                timer.cancel()


class Alarm:
    """What a loop sleeps on between rounds: `while True: work(); await alarm.wait(next_time)`."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._rung = asyncio.Event()

    def ring(self) -> None:
        self._rung.set()

    async def wait(self, until: datetime | None) -> None:
        """Return at `until` or on `ring`. It may return earlier, so the caller looks at the time itself."""
        timer = None
        if until is not None:
            timer = self._clock.call_later(min(until - self._clock.now(), self._clock.longest_nap), self.ring)
        try:
            await self._rung.wait()
        finally:
            self._rung.clear()
            if timer:
                timer.cancel()


def iso(moment: datetime | None, zone: tzinfo) -> str | None:
    """A time as payloads give it."""
    if moment is None:
        return None
    return moment.astimezone(zone).isoformat(timespec="milliseconds" if moment.microsecond else "seconds")


def readable(moment: datetime, zone: tzinfo) -> str:
    """A time as sentences give it."""
    return moment.astimezone(zone).isoformat(sep=" ", timespec="seconds")
