"""Time, as something that is passed in."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Protocol

# Below this, a difference between the two clocks is drift, or a process that was held up between reading them.
MIN_STEP = timedelta(seconds=3)

# Linux has a clock of its own that counts a suspension. On macOS the monotonic one does.
_ELAPSED = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


class Timer(Protocol):
    def cancel(self) -> None: ...


class Clock:
    """The host's clock. A simulated one overrides `now`, `elapsed` and `call_later`."""

    # Timers count elapsed time, so only waking up shows that the wall clock jumped or the host slept.
    # Shorter naps notice that sooner; longer ones cost less while idle.
    longest_nap = timedelta(seconds=2)

    def now(self) -> datetime:
        return datetime.now(UTC)

    def elapsed(self) -> timedelta:
        """Returns the time since some moment such as the boot. Setting the clock does not move it; suspending does."""
        return timedelta(seconds=time.clock_gettime(_ELAPSED))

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


class StepDetector:
    """Notices that the wall clock was set. Each user has one of its own."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._origin = clock.now() - clock.elapsed()

    def take(self) -> timedelta | None:
        """Returns how far it was set since the last call; negative if it was set back."""
        origin = self._clock.now() - self._clock.elapsed()
        step = origin - self._origin
        self._origin = origin
        return step if abs(step) > MIN_STEP else None


@dataclass(eq=False)
class Countdown:
    """A timer that can be started again and again, and never runs twice at once."""

    clock: Clock
    callback: Callable[[], object]
    _timer: Timer | None = None

    @property
    def is_running(self) -> bool:
        return self._timer is not None

    def start(self, delay: timedelta) -> None:
        self.cancel()
        self._timer = self.clock.call_later(delay, self._end)

    def start_if_idle(self, delay: timedelta) -> None:
        self._timer = self._timer or self.clock.call_later(delay, self._end)

    def cancel(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None

    def _end(self) -> None:
        self._timer = None
        self.callback()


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
    """Writes a time as payloads give it."""
    if moment is None:
        return None
    return moment.astimezone(zone).isoformat(timespec="milliseconds" if moment.microsecond else "seconds")


def readable(moment: datetime, zone: tzinfo) -> str:
    """Writes a time for an English sentence, such as an error or the reason of a decision."""
    return moment.astimezone(zone).isoformat(sep=" ", timespec="seconds")
