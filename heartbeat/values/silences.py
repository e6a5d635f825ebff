"""How long one source is usually silent. Times are seconds since the epoch."""

from array import array
from datetime import timedelta
from typing import Any

_DAY = 86400
FIRST_DEADLINE_SECONDS = 25 * 3600
MIN_DEADLINE_SECONDS = 2 * 3600
DAYS_TO_LEARN = 7
MAX_DAYS = 28
_MARGIN = 3


class Silences:
    """Keeps the longest silence of each day. Time in which the bridge was blind is no silence."""

    __slots__ = ("_blind_since", "_day", "_longest", "_observed", "_silent_since")

    def __init__(self) -> None:
        self._longest = array("f")
        self._day = 0
        self._observed = 0.0
        self._silent_since: float | None = None
        """When it was last heard, moved on by the blind time since then."""
        self._blind_since: float | None = None

    def heard(self, time: float) -> None:
        """Call it for each live message, whether or not the value changed. It also ends a blind time."""
        self.resume(time)
        if self._silent_since is not None:
            if time <= self._silent_since:
                return
            self._learn(time - self._silent_since, int(time // _DAY))
        self._silent_since = time

    def pause(self, time: float) -> None:
        """The bridge is blind to this source from then on, or not running."""
        if self._blind_since is None:
            self._blind_since = time

    def resume(self, time: float) -> None:
        if self._blind_since is not None and self._silent_since is not None:
            self._silent_since += max(time - max(self._blind_since, self._silent_since), 0)
        self._blind_since = None

    def current(self, now: float) -> float | None:
        """Seconds of silence so far, or None if it was never heard."""
        if self._silent_since is None:
            return None
        return max((now if self._blind_since is None else self._blind_since) - self._silent_since, 0)

    @property
    def deadline(self) -> float:
        """The seconds of silence after which it is overdue."""
        if self._observed < DAYS_TO_LEARN * _DAY:
            return FIRST_DEADLINE_SECONDS
        return max(_MARGIN * max(self._longest), MIN_DEADLINE_SECONDS)

    @property
    def patient_deadline(self) -> float:
        """The same, but it allows for the silences so far also while it is still learning."""
        return max(self.deadline, _MARGIN * max(self._longest, default=0))

    def shift(self, delta: timedelta) -> None:
        if self._silent_since is not None:
            self._silent_since += delta.total_seconds()
        if self._blind_since is not None:
            self._blind_since += delta.total_seconds()

    def as_json(self) -> dict[str, Any]:
        return {
            "longest": [round(seconds) for seconds in self._longest],
            "day": self._day,
            "observed": self._observed,
            "silent_since": self._silent_since,
            "blind_since": self._blind_since,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Silences":
        silences = cls()
        silences._longest = array("f", saved["longest"])
        silences._day = saved["day"]
        silences._observed = saved["observed"]
        silences._silent_since = saved["silent_since"]
        silences._blind_since = saved["blind_since"]
        return silences

    def _learn(self, seconds: float, day: int) -> None:
        # A week with a flat battery must not teach it that a week is normal.
        if seconds > MIN_DEADLINE_SECONDS:
            seconds = min(seconds, self.deadline)
        self._observed += seconds
        if self._longest and day == self._day:
            self._longest[-1] = max(self._longest[-1], seconds)
            return
        self._day = day
        self._longest.append(seconds)
        del self._longest[:-MAX_DAYS]
