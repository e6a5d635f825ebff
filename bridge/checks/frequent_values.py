"""Values that a later answer of a rule can depend on, and that change too often to be written each time.

The store notes which they are, so that the start after a crash knows that it may have an older one.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.util.encoding import to_json
from bridge.util.signals import Signal
from bridge.util.text import shorten
from bridge.values.feed import SAVED_AFTER, ValueFeed
from cron.clock import Clock, Timer
from heartbeat.values.watch import Selector, Source, Watch

# Of the changes that follow each other within `SAVED_AFTER`, so many are written at once.
MAX_CHANGES_SAVED = 2
_LOST = (
    "The bridge ended without saving, and may have lost its last readings of {}. "
    "Until a sensor reports again, the checks that need it cannot give an all-clear."
)


@dataclass(slots=True)
class _Streak:
    last_change: timedelta
    changes: int = 0


class FrequentValues:
    def __init__(self, clock: Clock, database: Database, feed: ValueFeed) -> None:
        self._clock = clock
        self._database = database
        self._feed = feed
        self._stored = KeyValueStore(database, "unsaved_readings")
        self._streaks: dict[Source, _Streak] = {}
        self._unsaved: dict[Source, set[Selector]] = {}
        self._timer: Timer | None = None
        self.newly_unsaved: set[Source] = set()
        """Those that the store has yet to note."""
        self.save_due: Signal[[Iterable[Source]]] = Signal()
        self.lost: Signal[[str]] = Signal()
        """With what the user is to be told. Inside the transaction that puts the values in doubt."""

    def start(self) -> None:
        """After the checks have their watches."""
        values, labels = self._feed.values, set[str]()
        with self._database.transaction():
            for key, fields in self._stored.everything().items():
                source, selectors = Source(*json.loads(key)), {Selector(*each) for each in fields}
                for watch in values.watches_of(source):
                    if watch.selector in selectors and values.put_in_doubt(source, watch.selector):
                        labels.add(values.label(watch, source.name) if watch.type else source.name)
                self._feed.save([source])
                del self._stored[key]
            if labels:
                self.lost.emit(_LOST.format(shorten(", ".join(sorted(labels)), 300)))

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def note_change(self, source: Source, watches: Iterable[Watch]) -> bool:
        """Returns whether the new values of these watches are to be written now."""
        now = self._clock.elapsed()
        streak = self._streaks.get(source)
        if streak is None or now - streak.last_change >= SAVED_AFTER:
            streak = self._streaks[source] = _Streak(now)
        streak.last_change = now
        streak.changes += 1
        self._timer = self._timer or self._clock.call_later(SAVED_AFTER, self._end_streaks)
        if streak.changes <= MAX_CHANGES_SAVED:
            return True
        self._feed.values.retained.put_order_in_doubt(source)
        selectors, unsaved = {watch.selector for watch in watches}, self._unsaved.setdefault(source, set())
        if not selectors <= unsaved:
            unsaved |= selectors
            self.newly_unsaved.add(source)
        return False

    def update_store(self, saved: Iterable[Source]) -> None:
        """Call it in the transaction that writes the readings of these sources."""
        for source in self._unsaved.keys() & saved:
            del self._unsaved[source]
            self._stored.pop(to_json(source), None)
        for source in self.newly_unsaved & self._unsaved.keys():
            self._stored[to_json(source)] = list(self._unsaved[source])
        self.newly_unsaved.clear()

    def request_save(self) -> None:
        self.save_due.emit(list(self._unsaved))

    def _end_streaks(self) -> None:
        since = self._clock.elapsed() - SAVED_AFTER
        self._streaks = {source: each for source, each in self._streaks.items() if each.last_change > since}
        self._timer = self._clock.call_later(SAVED_AFTER, self._end_streaks) if self._streaks else None
        self.save_due.emit(self._unsaved.keys() - self._streaks.keys())
