"""Whether a retained message is older or newer than a source's last reading. MQTT gives it no time."""

from typing import Literal

from heartbeat.values.live import HeardLive
from heartbeat.values.reading import Reading
from heartbeat.values.watch import Source

Order = Literal["old", "new", "unknown"]


class RetainedOrder:
    def __init__(self) -> None:
        self.uncompared: set[Source] = set()
        """Those that were heard live since the broker last showed what it retains of them."""
        self._heard_live = HeardLive()
        self.queued: set[Source] = set()

    def of(self, source: Source, retained: Reading, known: Reading) -> Order:
        if not self._heard_live.is_news(source, repeats=retained.repeats(known)):
            return "old"
        was_seen = retained.digest == known.last_retained
        # Had it been retained again after a queued message, it would have been queued too.
        if known.awaits_comparison and not (was_seen and source in self.queued):
            return "unknown"
        return "old" if was_seen else "new"

    def note_live(self, source: Source, *, queued: bool) -> None:
        self.uncompared.add(source)
        (self.queued if queued else self._heard_live).add(source)

    def note_current(self, source: Source) -> None:
        """All that the broker has had of it has arrived, so what the broker retains cannot be newer."""
        self._heard_live.add(source)

    def note_disconnect(self) -> None:
        self._heard_live.clear()
        self.queued.clear()

    def forget(self, source: Source) -> None:
        for sources in (self.uncompared, self._heard_live, self.queued):
            sources.discard(source)
