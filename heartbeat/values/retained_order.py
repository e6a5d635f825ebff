"""Whether a retained message is older or newer than a source's last reading. MQTT gives it no time."""

from collections.abc import Iterable
from typing import Any, Literal

from heartbeat.values.live import HeardLive
from heartbeat.values.reading import Reading
from heartbeat.values.view import ValueView
from heartbeat.values.watch import Source

Order = Literal["old", "new", "unknown"]

_RETAINS_LIVE = "live"
"""As `last_retained`: the sender has retained changing states, so one that looks like an earlier one can be news."""


class RetainedOrder:
    """It alone sets `last_retained` and `awaits_comparison` of a reading."""

    def __init__(self, values: ValueView, unsaved: set[Source]) -> None:
        self._values = values
        self._unsaved = unsaved
        self._uncompared: set[Source] = set()
        """Those that were heard live since the broker last showed what it retains of them."""
        self._heard_live = HeardLive()
        self._queued: set[Source] = set()

    def place(self, source: Source, retained: Reading) -> tuple[Order, Reading]:
        """Also returns the reading as it is to be kept, unless it is old."""
        known = self._values.readings.get(source)
        order = self._order_of(source, retained, known) if known else "new"
        self._uncompared.discard(source)
        has_changed = known is not None and known.last_retained not in (None, retained.digest)
        is_newest = known is None or order != "old" or retained.repeats(known)
        last_retained = _RETAINS_LIVE if has_changed and is_newest else retained.digest
        if order == "old":
            self._update(source, last_retained=last_retained, awaits_comparison=False)
        return order, retained._replace(last_retained=last_retained)

    def carry_over(self, known: Reading, live: Reading) -> Reading:
        """A live message does not say whether the broker now retains it."""
        if live.cleared or not (known.last_retained or known.awaits_comparison):
            return live
        return live._replace(last_retained=known.last_retained, awaits_comparison=known.awaits_comparison)

    def note_live(self, source: Source) -> None:
        self._uncompared.add(source)
        (self._queued if self._values.is_out_of_sight(source) else self._heard_live).add(source)

    def uncompared(self, sources: Iterable[Source]) -> set[Source]:
        """Those of which the broker may retain an older message that is not known as such.

        What is out of sight is left out: the broker cannot be asked, and its retained message is likely to be news.
        """
        found = self._uncompared.intersection(sources)
        return {each for each in found if each in self._queued or not self._values.is_out_of_sight(each)}

    def await_comparison(self, sources: Iterable[Source]) -> None:
        """Should the bridge be cut off before `end_comparison`, a retained message cannot end what these raised."""
        for source in self.uncompared(sources):
            self._uncompared.remove(source)
            self.put_order_in_doubt(source)

    def end_comparison(self, sources: Iterable[Source]) -> None:
        """Call it once all their live messages have arrived, and then put what the broker retains."""
        for source in self._values.readings.keys() & sources:
            self._heard_live.add(source)
            self._update(source, awaits_comparison=False)

    def put_order_in_doubt(self, source: Source) -> None:
        """Until the next comparison, a retained message that comes after a gap may be older or newer."""
        self._update(source, awaits_comparison=True)

    def note_disconnect(self) -> None:
        self._heard_live.clear()
        self._queued.clear()

    def note_dropped_messages(self) -> None:
        """A retained message that was taken for an older one may have been among them."""
        self.note_disconnect()
        for source, reading in list(self._values.readings.items()):
            if reading.last_retained not in (None, _RETAINS_LIVE) and reading.last_retained != reading.digest:
                self.put_order_in_doubt(source)

    def forget(self, source: Source) -> None:
        for sources in (self._uncompared, self._heard_live, self._queued):
            sources.discard(source)

    def _order_of(self, source: Source, retained: Reading, known: Reading) -> Order:
        if not self._heard_live.is_news(source, repeats=retained.repeats(known)):
            return "old"
        was_seen = retained.digest == known.last_retained
        # Had it been retained again after a queued message, it would have been queued too.
        if known.awaits_comparison and not (was_seen and source in self._queued):
            return "unknown"
        return "old" if was_seen else "new"

    def _update(self, source: Source, **fields: Any) -> None:
        known = self._values.readings[source]
        if any(getattr(known, name) != value for name, value in fields.items()):
            self._values.readings[source] = known._replace(**fields)
            self._unsaved.add(source)
