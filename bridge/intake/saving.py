"""Writes the readings when `heartbeat/values/trust.py` says so.

The store notes which values a rule needs that change too often to be written each time, so that the start after a
crash knows that it may have an older one.
"""

import json
from collections.abc import Callable, Iterable, Mapping

from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.store.readings import ReadingStore
from bridge.util.encoding import to_json
from bridge.util.signals import Signal
from cron.clock import Clock, Countdown
from heartbeat.values.change import Change, Move
from heartbeat.values.latest import Values
from heartbeat.values.reading import Doubt, Selector, Source
from heartbeat.values.trust import SAVED_AFTER, Streak, Use, switches
from heartbeat.values.watch import Watch


class ReadingSaver:
    def __init__(self, clock: Clock, database: Database, values: Values) -> None:
        self._clock = clock
        self._values = values
        self._store = ReadingStore(database)
        self._stored_notes = KeyValueStore(database, "unsaved_readings")
        self._streaks: dict[Source, Streak] = {}
        self._due: set[Source] = set()
        """They go into the next transaction of the checks."""
        self._notes: dict[Source, set[Selector]] = {}
        self._new_notes: set[Source] = set()
        self._save_timer = Countdown(clock, self.save)
        self._streak_timer = Countdown(clock, self._end_streaks)
        self.companions: list[Callable[[], object]] = []
        """Each saves what an adapter keeps beside its readings, in the transaction that takes those which are due."""
        self.became_due: Signal[[]] = Signal()
        """Readings wait to be saved, though no message has just come."""
        self.comparison_needed: Signal[[set[Source]]] = Signal()
        """Live readings that a check's state now rests on. Just before they are saved."""

    @property
    def has_due(self) -> bool:
        return bool(self._due or self._new_notes)

    def load(self) -> None:
        self._store.load(self._values)

    def doubt_lost_values(self) -> list[str]:
        """Puts in doubt what a crash may have left out of date, and returns the names. The checks must be defined."""
        values, names = self._values, set[str]()
        for key, fields in self._stored_notes.everything().items():
            source, selectors = Source(*json.loads(key)), {Selector(*each) for each in fields}
            for change in values.put_in_doubt(source, selectors, Doubt.MAY_BE_OLDER):
                names.update(watch.own_name(source.name, values) or source.name for watch in change.moved)
                values.trust.put_order_in_doubt(source)
            self.save([source])
            del self._stored_notes[key]
        return sorted(names)

    def stop(self) -> None:
        self._save_timer.cancel()
        self._streak_timer.cancel()

    def note(self, change: Change, uses: Mapping[Watch, Use]) -> None:
        """Takes a change whose readings may be too important to wait."""
        source, combined = change.source, []
        for move in change.moves:
            if source and (use := uses.get(move.watch)):
                if switches(move.before, move.after, use.limits):
                    self._due.add(source)
                    return
                if use.is_combined:
                    combined.append(move)
        if source and combined:
            self._note_combined(source, combined)

    def _note_combined(self, source: Source, moves: list[Move]) -> None:
        now, streak = self._clock.elapsed(), self._streaks.get(source)
        if streak is None or now - streak.last_change >= SAVED_AFTER:
            streak = self._streaks[source] = Streak(now)
        self._streak_timer.start_if_idle(SAVED_AFTER)
        if streak.add([(move.before, move.after) for move in moves], now):
            self._due.add(source)
            return
        self._values.trust.put_order_in_doubt(source)
        selectors = {move.watch.selector for move in moves}
        if not selectors <= (noted := self._notes.setdefault(source, set())):
            noted |= selectors
            self._new_notes.add(source)

    def save_soon(self, sources: Iterable[Source]) -> None:
        self._due.update(sources)
        if self._due:
            self.became_due.emit()

    def make_noted_due(self) -> None:
        self._due.update(self._notes)

    def save_decisive(self, sources: Iterable[Source]) -> None:
        """Saves these and all that are due. Call it in the transaction that saves the states which rest on them."""
        decisive, self._due = self._due.union(sources), set()
        if uncompared := self._values.trust.uncompared(decisive):
            self.comparison_needed.emit(uncompared)
        self.save(decisive)
        for save in self.companions:
            save()
        for source in self._notes.keys() & decisive:
            del self._notes[source]
            self._stored_notes.pop(to_json(source), None)
        for source in self._new_notes & self._notes.keys():
            self._stored_notes[to_json(source)] = list(self._notes[source])
        self._new_notes.clear()

    def save_in_time(self) -> None:
        if self._values.unsaved_readings or self._values.unsaved_offline:
            self._save_timer.start_if_idle(SAVED_AFTER)

    def save(self, sources: Iterable[Source] | None = None) -> None:
        self._store.save(self._values, self._values.unsaved_readings if sources is None else sources)

    def _end_streaks(self) -> None:
        now = self._clock.elapsed()
        self._streaks = {source: each for source, each in self._streaks.items() if now - each.last_change < SAVED_AFTER}
        if self._streaks:
            self._streak_timer.start(SAVED_AFTER)
        self.save_soon(self._notes.keys() - self._streaks.keys())
