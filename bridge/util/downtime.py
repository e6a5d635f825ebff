"""Adds up the short outages of one source, so that one which keeps failing is not taken for one that works."""

from dataclasses import dataclass
from datetime import timedelta

FORGIVEN_AFTER = 5
"""So many `blind_after`s without an outage wipe out the earlier ones."""


@dataclass(slots=True)
class Downtime:
    """Its times are from a steady clock."""

    earlier: timedelta = timedelta()
    """How long the outages before this one lasted, as far as they still count."""
    _changed: timedelta = timedelta()

    def begin(self, now: timedelta, blind_after: timedelta) -> None:
        if now - self._changed >= FORGIVEN_AFTER * blind_after:
            self.earlier = timedelta()
        self._changed = now

    def end(self, now: timedelta, blind_after: timedelta) -> None:
        """One that was long enough by itself has been dealt with, and counts no further."""
        length = now - self._changed
        self.earlier = timedelta() if length >= blind_after else self.earlier + length
        self._changed = now
