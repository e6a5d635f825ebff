"""Whether a model is worth asking right now, and with which key."""

from datetime import datetime, timedelta

from bridge.models.errors import ModelError
from cron.clock import Clock
from cron.duration import format_duration

FAILURES_TO_BE_DOWN = 3
# A rest spares a struggling server and each run its wait. It is also how late a recovery can be noticed.
FIRST_REST = timedelta(seconds=5)
LONGEST_REST = timedelta(minutes=1)
# An outage this long ago says nothing about now, so the next run gets all its retries.
OUTAGE_FORGOTTEN = timedelta(minutes=10)


class Availability:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._failures = 0
        self._error: ModelError | None = None
        self._failed_at = clock.now()
        self._rest: timedelta | None = None

    @property
    def known_down(self) -> bool:
        """Then a run tries once, without retries."""
        return self._rest is not None and self._since_failure() < OUTAGE_FORGOTTEN

    def resting(self) -> ModelError | None:
        """The error for a run that should not even try."""
        if not self._error or self._rest is None or self._since_failure() >= self._rest:
            return None
        state = "down" if self._error.fault == "down" else "locked out"
        wait = format_duration(self._rest - self._since_failure())
        return ModelError(self._error.fault, f"{self._error}; it is known to be {state}, and is tried again in {wait}")

    def answered(self) -> None:
        self._failures, self._error, self._rest = 0, None, None

    def failed(self, error: ModelError) -> None:
        if error.fault not in ("down", "login", "billing"):
            self.answered()
            return
        if self._since_failure() >= OUTAGE_FORGOTTEN:
            self.answered()
        self._failures += 1
        self._error, self._failed_at = error, self._clock.now()

    def given_up(self) -> None:
        """A run has stopped trying. Until then, failures are only its own affair: a retry may still succeed."""
        if self._error and (self._error.fault != "down" or self._failures >= FAILURES_TO_BE_DOWN):
            self._rest = min(self._rest * 2, LONGEST_REST) if self._rest else FIRST_REST

    def _since_failure(self) -> timedelta:
        return abs(self._clock.now() - self._failed_at)


class KeyRing:
    """One key is used until it meets a 429. A key that was told to wait is not used before its time."""

    def __init__(self, keys: tuple[str, ...], clock: Clock) -> None:
        self._keys: list[str | None] = [*dict.fromkeys(keys)] or [None]
        self._clock = clock
        self._waiting: dict[str | None, datetime] = {}

    def ready(self) -> list[str | None]:
        now = self._clock.now()
        return [key for key in self._keys if self._waiting.get(key, now) <= now]

    def limited(self, key: str | None, wait: timedelta | None) -> None:
        self._keys.remove(key)
        self._keys.append(key)
        if wait:
            self._waiting[key] = self._clock.now() + wait

    def wait(self) -> timedelta | None:
        """How long until a key is ready, or None if one is."""
        return None if self.ready() else min(self._waiting.values()) - self._clock.now()
