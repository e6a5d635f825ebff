"""The file from which the next start learns how long the bridge was away."""

import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cron.clock import Clock

FILE_NAME = "alive"
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_MAX_DRIFT = timedelta(seconds=1)


class AliveFile:
    """Its modification time is the mark, since that needs no room on the disk.

    Its text names the boot of the host, and when that was by the clock of the mark.
    """

    def __init__(self, folder: Path, clock: Clock) -> None:
        self._path = folder / FILE_NAME
        self._clock = clock
        self.last_alive: datetime | None = None
        """Before this start."""
        self.host_rebooted = False

    def load(self) -> None:
        with suppress(OSError):
            self.last_alive = datetime.fromtimestamp(self._path.stat().st_mtime, UTC)
            step = self._clock_step()
            self.host_rebooted = step is None
            if step and step < -_MAX_DRIFT and _boot_id():  # it would hide as much of the gap
                self.last_alive += step

    def mark(self, moment: datetime) -> None:
        """A disk that fails is reported by the store."""
        with suppress(OSError):
            step = self._clock_step()
            if step is None or abs(step) > _MAX_DRIFT:
                self._path.write_text(f"{_boot_id()} {self._boot_time().isoformat()}", encoding="ascii")
        with suppress(OSError):
            os.utime(self._path, (moment.timestamp(), moment.timestamp()))

    def _boot_time(self) -> datetime:
        return self._clock.now() - self._clock.elapsed()

    def _clock_step(self) -> timedelta | None:
        """How far the clock was set since the text was written. None unless that was in this boot."""
        with suppress(OSError, ValueError, TypeError):
            boot_id, _, boot_time = self._path.read_text(encoding="ascii").rpartition(" ")
            if boot_id == _boot_id():
                return self._boot_time() - datetime.fromisoformat(boot_time)
        return None


def _boot_id() -> str:
    """Empty on a system that has none."""
    try:
        return _BOOT_ID.read_text(encoding="ascii").strip()
    except OSError:
        return ""
