"""How long one source is usually silent. Times are seconds since the epoch."""

from array import array
from dataclasses import asdict, dataclass, field, replace
from datetime import timedelta
from typing import Any

_DAY = 86400
FIRST_DEADLINE_SECONDS = 25 * 3600
MIN_DEADLINE_SECONDS = 2 * 3600
DAYS_TO_LEARN = 7
MAX_DAYS = 28
_MARGIN = 3


@dataclass(slots=True)
class Silences:
    """Keeps the longest silence of each day. Time in which the bridge was blind is no silence."""

    longest: "array[float]" = field(default_factory=lambda: array("f"))
    day: int = 0
    observed: float = 0.0
    silent_since: float | None = None
    """When it was last heard, moved on by the blind time since then."""
    blind_since: float | None = None

    def heard(self, time: float) -> None:
        """Notes a live message, whether or not the value changed. It also ends a blind time."""
        self.resume(time)
        if self.silent_since is not None:
            if time <= self.silent_since:
                return
            self._learn(time - self.silent_since, int(time // _DAY))
        self.silent_since = time

    def pause(self, time: float) -> None:
        """Notes that the bridge is blind to this source from then on, or not running."""
        if self.blind_since is None:
            self.blind_since = time

    def resume(self, time: float) -> None:
        if self.blind_since is not None and self.silent_since is not None:
            self.silent_since += max(time - max(self.blind_since, self.silent_since), 0)
        self.blind_since = None

    def current(self, now: float) -> float | None:
        """Seconds of silence so far, or None if it was never heard."""
        if self.silent_since is None:
            return None
        return max((now if self.blind_since is None else self.blind_since) - self.silent_since, 0)

    @property
    def deadline(self) -> float:
        """The seconds of silence after which it is overdue."""
        if self.observed < DAYS_TO_LEARN * _DAY:
            return FIRST_DEADLINE_SECONDS
        return max(_MARGIN * max(self.longest), MIN_DEADLINE_SECONDS)

    @property
    def patient_deadline(self) -> float:
        """The same, but it allows for the silences so far also while it is still learning."""
        return max(self.deadline, _MARGIN * max(self.longest, default=0))

    def shift(self, delta: timedelta) -> None:
        if self.silent_since is not None:
            self.silent_since += delta.total_seconds()
        if self.blind_since is not None:
            self.blind_since += delta.total_seconds()

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"longest": [round(seconds) for seconds in self.longest]}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Silences":
        return replace(cls(**saved), longest=array("f", saved["longest"]))

    def _learn(self, seconds: float, day: int) -> None:
        # A week with a flat battery must not teach it that a week is normal.
        if seconds > MIN_DEADLINE_SECONDS:
            seconds = min(seconds, self.deadline)
        self.observed += seconds
        if self.longest and day == self.day:
            self.longest[-1] = max(self.longest[-1], seconds)
            return
        self.day = day
        self.longest.append(seconds)
        del self.longest[:-MAX_DAYS]
