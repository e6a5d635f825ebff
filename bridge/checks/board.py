"""The checks in service: loading them, storing their state, and publishing it."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

from bridge.app.core import Core
from bridge.checks.definitions import Definitions, is_granted, read_definitions
from bridge.checks.explain import hints_on
from bridge.config.job import Job
from bridge.util.signals import Signal
from cron.clock import Timer
from heartbeat.check import PROSE_ID, Check
from heartbeat.monitor import Monitor
from heartbeat.state import CheckState
from heartbeat.values.latest import Values

log = logging.getLogger(__name__)

# What a crash can lose, against how often a busy home writes to its SD card. Alerts are always written at once.
VALUES_SAVED_AFTER = timedelta(seconds=5)
STATE_SAVED_AFTER = timedelta(milliseconds=250)


class Board:
    def __init__(self, core: Core, values: Values) -> None:
        self._core = core
        self._values = values
        self._states = core.key_values("check")
        self._stored_values = core.key_values("value")
        self._from_files: set[str] = set()
        self._hints: list[str] = []
        self._unsaved: set[Monitor] = set()
        self._logged: set[str] = set()
        self._timers: dict[timedelta, Timer] = {}
        self.monitors: dict[str, Monitor] = {}
        self.has_mistakes = False
        self.changed: Signal[[str]] = Signal()
        """The check with this id is new, changed or gone."""
        self.redefined: Signal[[]] = Signal()

    def load(self) -> None:
        self._values.restore(self._stored_values.everything().items())
        self._values.on_change.append(lambda *_: self._save_after(VALUES_SAVED_AFTER))
        self._core.status.figures["open_alerts"] = lambda: sum(len(m.state.alerts) for m in self.monitors.values())
        self._core.current_config.reloaded.connect(self._define)
        self._define()

    def log_new_hints(self) -> None:
        """Not everyone runs `check` after an edit."""
        for hint in self._hints:
            if hint not in self._logged:
                log.warning("%s", hint)
        self._logged = set(self._hints)

    def of(self, job_id: str) -> list[Monitor]:
        return [monitor for monitor in self.monitors.values() if monitor.job == job_id]

    def job_of(self, monitor: Monitor) -> Job:
        return self._core.config.jobs[monitor.job]

    def is_current(self, monitor: Monitor) -> bool:
        return self.monitors.get(monitor.id) is monitor and monitor.job in self._core.config.jobs

    def payload(self, monitor: Monitor) -> dict[str, Any]:
        return monitor.payload(self._core.redact)

    def note_change(self, monitor: Monitor) -> None:
        """Publishes the check's state if it changed, and stores it soon."""
        if not monitor.changed or not self.is_current(monitor):
            return
        monitor.changed = False
        monitor.update_status(self._core.clock.now())
        self._unsaved.add(monitor)
        self._save_after(STATE_SAVED_AFTER)
        self._core.retained.refresh(self._topic(monitor.id))
        self._core.status.refresh()
        self.changed.emit(monitor.id)

    def save(self, *monitors: Monitor) -> None:
        """Values go with the states. Were they older, a restart would resolve an alert on a value from before it."""
        for monitor in monitors:
            self.note_change(monitor)
        while self._timers:
            self._timers.popitem()[1].cancel()
        if not self._unsaved and not self._values.has_unsaved:
            return
        with self._core.database.transaction():
            while self._unsaved:
                monitor = self._unsaved.pop()
                self._states[monitor.id] = monitor.state.to_json()
            for key, row in self._values.take_unsaved():
                if row:
                    self._stored_values[key] = row
                else:
                    self._stored_values.pop(key, None)

    def forget_the_gone(self) -> None:
        """Not at once, since an editor takes a file away for a moment; and not while a bad entry may be the cause."""
        if not self.has_mistakes:
            for check_id in {*self._states} - self.monitors.keys():
                del self._states[check_id]

    def _save_after(self, delay: timedelta) -> None:
        if delay not in self._timers:
            self._timers[delay] = self._core.clock.call_later(delay, self.save)

    def _define(self) -> None:
        self.save()
        found = read_definitions(self._core.config)
        mistakes = [problem for each in found for problem in each.mistakes]
        self._core.current_config.also_watched["checklists"] = [each.path for each in found if each.path]
        self._core.current_config.report("checklists", mistakes)
        self.has_mistakes = bool(mistakes)
        self._hints = [self._core.redact(str(hint)) for each in found for hint in hints_on(each, self._core.config)]
        wanted = {id_: (each.job, check) for each in found for id_, check in self._last_good(each)}
        wanted |= {id_: (each.job, check) for each in found for id_, check in each.checks.items()}
        self._from_files = wanted.keys() - {id_ for each in found for id_ in each.checks.keys() - each.places.keys()}
        before, self.monitors = self.monitors, {id_: self._monitor(id_, *each) for id_, each in wanted.items()}
        for check_id in before.keys() - wanted.keys():
            self._core.retained.clear(self._topic(check_id))
            self.changed.emit(check_id)
        for monitor in self.monitors.values():
            monitor.update_status(self._core.clock.now())
            self._core.retained.provide(self._topic(monitor.id), partial(self.payload, monitor))
            self.changed.emit(monitor.id)
        self._core.status.refresh()
        self.redefined.emit()

    def _last_good(self, found: Definitions) -> Iterator[tuple[str, Check]]:
        for monitor in self.of(found.job.id) if found.mistakes else ():
            missing = monitor.id in self._from_files and monitor.id not in found.disabled
            prose_is_gone = monitor.check.id == PROSE_ID and found.readable
            if missing and not prose_is_gone and is_granted(monitor.check, self._core.config):
                yield monitor.id, monitor.check

    def _monitor(self, check_id: str, job: Job, check: Check) -> Monitor:
        if (monitor := self.monitors.get(check_id)) is None:
            stored = self._states.get(check_id)
            state = CheckState.from_json(stored) if stored else CheckState(self._core.clock.now())
            monitor = Monitor(check_id, job.id, check, state, self._values, job.timezone, self._core.notifier.is_held)
        monitor.job, monitor.zone = job.id, job.timezone
        monitor.adopt(replace(check, remind=job.remind) if check.remind is None else check)
        return monitor

    def _topic(self, check_id: str) -> str:
        return self._core.broker.topic(f"check/{check_id}/state")
