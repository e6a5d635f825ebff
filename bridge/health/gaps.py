"""Notices a time in which the bridge was not running, and tells of it."""

import asyncio
import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bridge.config.current import CurrentConfig
from bridge.health.notices import ProblemNotices
from bridge.mqtt.broker import Broker
from cron.clock import Clock, StepDetector, readable

FILE_NAME = "alive"
MAX_POLL = timedelta(seconds=2)
# The end of a killed bridge is known to within this part of `blind_after`.
_MARKS_IN_BLIND_AFTER = 8
_CONNECT_SECONDS = 5
# A clock that shows less has not been set since the boot.
_EARLIEST = datetime(2020, 1, 1, tzinfo=UTC)
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class AliveFile:
    """Its modification time is when the bridge last ran. Its text names the boot of the host."""

    def __init__(self, folder: Path, clock: Clock) -> None:
        self._path = folder / FILE_NAME
        self._clock = clock
        self.last_alive: datetime | None = None
        """Before this start."""
        self.host_rebooted = False

    def load(self) -> None:
        with suppress(OSError):
            self.last_alive = datetime.fromtimestamp(self._path.stat().st_mtime, UTC)
            self.host_rebooted = self._path.read_bytes() != _boot_id()

    def mark(self) -> None:
        """A disk that fails is reported by the store."""
        with suppress(OSError):
            if not self._path.exists() or self._path.read_bytes() != _boot_id():
                self._path.write_bytes(_boot_id())
        with suppress(OSError):
            now = self._clock.now().timestamp()
            os.utime(self._path, (now, now))


class Gaps:
    def __init__(
        self, clock: Clock, current_config: CurrentConfig, alive: AliveFile, broker: Broker, notices: ProblemNotices
    ) -> None:
        self._clock = clock
        self._current_config = current_config
        self._alive = alive
        self._broker = broker
        self._notices = notices
        self._started = clock.elapsed()
        self._marking = False
        self._awaits_clock = False
        """Whether the gap before the start can be measured only once the clock has been set."""

    async def run(self) -> None:
        self._started = self._clock.elapsed()
        steps = StepDetector(self._clock)
        await self._review_start()
        self._marking = True
        self._alive.mark()
        # Polling is on the host's own clock, as the sleep is.
        host = Clock()
        marked = host.elapsed()
        while True:
            interval = self._blind_after / _MARKS_IN_BLIND_AFTER
            pause = min(interval, MAX_POLL)
            before = host.elapsed()
            await asyncio.sleep(pause.total_seconds())
            overslept = host.elapsed() - before - pause
            if overslept >= self._blind_after:
                span = self._span(self._clock.now() - overslept, self._clock.now())
                self._notices.tell_past("gap", f"The bridge was suspended {span}. Messages may have been missed.")
            step = steps.take()
            if self._awaits_clock:
                self._review_clock(was_set=step is not None)
            if step or host.elapsed() - marked >= interval:
                marked = host.elapsed()
                self._alive.mark()

    def stop(self) -> None:
        """A gap that is not told yet is left for the next start."""
        if self._marking:
            self._alive.mark()

    @property
    def _blind_after(self) -> timedelta:
        return self._current_config.config.notify.blind_after

    @property
    def _start(self) -> datetime:
        """By the clock as it is now."""
        return self._clock.now() - (self._clock.elapsed() - self._started)

    async def _review_start(self) -> None:
        last = self._alive.last_alive
        if last is None:
            return
        if self._start - last < self._blind_after:
            # A host without a hardware clock boots in 1970, or at about the time at which it went down.
            self._awaits_clock = self._alive.host_rebooted or self._start < last - MAX_POLL
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(_CONNECT_SECONDS):
                await self._broker.until_subscribed()
        self._tell(self._span(last, self._start))

    def _review_clock(self, *, was_set: bool) -> None:
        last = self._alive.last_alive
        assert last is not None
        if self._start < last - MAX_POLL:
            if self._alive.host_rebooted and self._clock.elapsed() - self._started >= self._blind_after:
                self._awaits_clock = False
                self._tell("for a time that is not known, because the host's clock is behind")
        elif was_set:
            self._awaits_clock = False
            if self._start - last >= self._blind_after:
                self._tell(self._span(last, self._start))

    def _span(self, start: datetime, end: datetime) -> str:
        zone = self._current_config.config.timezone
        since = readable(start, zone) if start >= _EARLIEST else "an unknown time"
        return f"from {since} to {readable(end, zone)}"

    def _tell(self, span: str) -> None:
        if self._broker.session_resumed:
            outcome = "What the broker queued has been checked. Anything else, such as a message at QoS 0, was missed"
        else:
            outcome = "What sensors sent meanwhile could not be recovered"
        self._notices.tell_past("gap", f"The bridge was not running {span}. {outcome}, unless it was retained.")


def _boot_id() -> bytes:
    """Empty on a system that has none."""
    try:
        return _BOOT_ID.read_bytes()
    except OSError:
        return b""
