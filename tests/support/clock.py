"""A clock that moves only when a test says so."""

import asyncio
import heapq
import itertools
from datetime import UTC, datetime, timedelta

from cron.clock import Clock
from cron.duration import parse_duration


class _Timer:
    def __init__(self, callback):
        self.callback = callback

    def cancel(self):
        self.callback = None


async def let_tasks_run():
    for _ in range(12):
        await asyncio.sleep(0)


class FakeClock(Clock):
    # Without naps a simulated year costs only its events. A test of clock jumps sets the real value.
    longest_nap = timedelta(days=1000)

    def __init__(self, start="2027-01-11T12:00:00+01:00"):
        self._wall = datetime.fromisoformat(start).astimezone(UTC)
        self._elapsed = timedelta()
        self._suspended = timedelta()
        self._timers = []
        self._order = itertools.count()
        self.sleeping = 0

    def now(self):
        return self._wall

    def elapsed(self):
        return self._elapsed + self._suspended

    def call_later(self, delay, callback):
        timer = _Timer(callback)
        if delay <= timedelta():
            return asyncio.get_running_loop().call_soon(callback)
        heapq.heappush(self._timers, (self._elapsed + delay, next(self._order), timer))
        return timer

    async def sleep(self, delay):
        self.sleeping += 1
        try:
            await super().sleep(delay)
        finally:
            self.sleeping -= 1

    def jump(self, delta):
        """Move the wall clock alone, as NTP does."""
        self._wall += delta

    def suspend(self, delta):
        """Let time pass that no timer sees, as on a sleeping host or while the bridge is stopped."""
        self._wall += delta
        self._suspended += delta

    async def advance(self, duration, settle=let_tasks_run):
        """Let time pass, stopping at each timer until `settle` returns."""
        end = self._elapsed + (parse_duration(duration) if isinstance(duration, str) else duration)
        await settle()
        while self._timers and self._timers[0][0] <= end:
            moment, _, timer = heapq.heappop(self._timers)
            if timer.callback:
                self._move_to(moment)
                timer.callback()
                await settle()
        self._move_to(end)

    def _move_to(self, elapsed):
        self._wall += elapsed - self._elapsed
        self._elapsed = elapsed
