"""Whether a model is worth asking right now, and with which key."""

from datetime import datetime, timedelta

from bridge.models.errors import ModelError
from cron.clock import Clock
from cron.language import _
from cron.wording import worded_duration

FAILURES_TO_BE_DOWN = 3
# A cooldown spares a struggling server and each run its wait. It is also how late a recovery can be noticed.
FIRST_COOLDOWN = timedelta(seconds=5)
MAX_COOLDOWN = timedelta(minutes=1)
# An outage this long ago says nothing about now, so the next run gets all its retries.
OUTAGE_EXPIRY = timedelta(minutes=10)


class Availability:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._failures = 0
        self._error: ModelError | None = None
        self._failed_at = clock.now()
        self._cooldown: timedelta | None = None

    @property
    def known_down(self) -> bool:
        """Then a run tries once, without retries."""
        return self._cooldown is not None and self._since_failure() < OUTAGE_EXPIRY

    def cooldown_error(self) -> ModelError | None:
        """The error for a run that should not even try."""
        if not self._error or self._cooldown is None or self._since_failure() >= self._cooldown:
            return None
        state = _("it is known to be down") if self._error.fault == "down" else _("it is known to be locked out")
        wait = worded_duration(self._cooldown - self._since_failure())
        return ModelError(
            self._error.fault,
            _("{error}; {state}, and is tried again in {duration}", error=self._error, state=state, duration=wait),
        )

    def record_success(self) -> None:
        self._failures = 0
        self._error = self._cooldown = None

    def record_failure(self, error: ModelError) -> None:
        if error.fault not in ("down", "login", "billing"):
            self.record_success()
            return
        if self._since_failure() >= OUTAGE_EXPIRY:
            self.record_success()
        self._failures += 1
        self._error = error
        self._failed_at = self._clock.now()

    def start_cooldown(self) -> None:
        """A run has stopped trying. Until then, failures are only its own concern: a retry may still succeed."""
        if self._error and (self._error.fault != "down" or self._failures >= FAILURES_TO_BE_DOWN):
            self._cooldown = min(self._cooldown * 2, MAX_COOLDOWN) if self._cooldown else FIRST_COOLDOWN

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
