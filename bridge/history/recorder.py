"""Notes each change and each sign of life of a watched field, and has them written in batches."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from typing import Any, TypeVar

from bridge.config.settings import HistorySettings
from bridge.history.columns import Columns, key_of, tick_of
from bridge.history.file import FAULTS, is_damaged
from bridge.history.writer import WRITTEN_AFTER, Batch, Writer
from bridge.intake.adapter import Services
from cron.clock import Countdown, StepDetector
from cron.language import _
from heartbeat.values.change import Change
from heartbeat.values.past import Point, SourceField
from heartbeat.values.reading import Source
from heartbeat.values.watch import Watch

PROBLEM_ID = "history"
MAX_UNWRITTEN_BYTES = 4 * 10**6
_FIELDS_PER_TURN = 500
# Noting many changes in one go takes a third of the time, since the code is then in the processor's cache.
_CHANGES_PER_BATCH = 50
_SILENCES_SAVED_AFTER = timedelta(hours=1)

_T = TypeVar("_T")


class Recorder:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._clock = clock = services.clock
        self._current_config = services.current_config
        self._intake = services.intake
        self._thread = ThreadPoolExecutor(1, "history")
        self._writer: Writer | None = None
        self._steps = StepDetector(clock)
        self._is_on = False
        self._last: dict[SourceField, Point] = {}
        self._unwritten: dict[SourceField, Columns] = {}
        self._unwritten_bytes = 0
        self._waiting: list[tuple[Change, datetime]] = []
        """Plain changes that are not noted yet. They come before anything else that is noted or written."""
        self._timer = Countdown(clock, lambda: self._write(self._intake.now()))
        self._run_start = 0.0
        self._run_is_written = False
        self._period_is_new = False
        self._written_at = clock.elapsed()
        self._silences_saved_at = clock.elapsed()

    def start(self) -> None:
        self._writer = Writer(self._current_config.config.data_dir, self._services.last_alive())
        self._intake.wanted_changed.connect(lambda _: self._note_all())
        self._intake.clock_stepped.connect(lambda _: self._follow_clock())
        self._current_config.reloaded.connect(self._follow_settings)
        self._follow_settings()

    async def stop(self) -> None:
        if self._writer:
            await asyncio.shield(self._end())
        self._thread.shutdown(wait=False)

    async def flush(self) -> datetime:
        """Writes what has been noted. Readers then find all up to the time that it returns, unless that has failed."""
        now = self._intake.now()
        if self._is_on:
            await self._write(now)
        return now

    async def report_unreadable(self, error: Exception) -> None:
        self._fail(await self._submit(self._recover, error, self._clock.now()))

    def _follow_settings(self) -> None:
        is_wanted = self._current_config.config.history.enabled
        if is_wanted and not self._is_on:
            self._is_on = True
            self._written_at = self._clock.elapsed()
            self._begin_run()
        elif not is_wanted:
            self._end()
            self._services.problems.clear(PROBLEM_ID)

    def _end(self) -> "asyncio.Future[None]":
        assert self._writer
        if self._is_on:
            self._write(self._intake.now(), is_last=True)
        self._is_on = False
        return self._submit(self._writer.close)

    def _begin_run(self) -> None:
        """What was noted before does not hold any more, so every field is noted afresh."""
        self._note_waiting()
        self._run_start = self._intake.now().timestamp()
        self._run_is_written = False
        self._last.clear()
        self._note_all()

    def _follow_clock(self) -> None:
        """Begins a new run. If the clock is set before the first write, as on a Pi, what was noted moves with it."""
        if not (step := self._steps.take()):
            return  # it was set while the bridge was stopped
        self._note_waiting()
        if self._is_on and self._run_is_written:
            self._write(self._clock.now() - step)
        else:
            for columns in self._unwritten.values():
                columns.shift(step.total_seconds())
        self._begin_run()

    def take_changes(self, changes: list[Change], now: datetime) -> None:
        for change in changes if self._is_on else ():
            if change.source and change.plain:
                self._waiting.append((change, now))
                if len(self._waiting) >= _CHANGES_PER_BATCH or not self._timer.is_running:
                    self._note_waiting()
            elif change.source:
                self._note_source(change.source, {watch.field for watch in change.watches}, now)
            else:
                self._note_in_turns(list(self._fields_of(change.watches)))

    def _note_in_turns(self, fields: list[SourceField]) -> None:
        """An outage concerns every device of a large home, and an alert must not wait for them all."""
        if self._is_on:
            self._note_fields(fields[:_FIELDS_PER_TURN])
            if rest := fields[_FIELDS_PER_TURN:]:
                asyncio.get_running_loop().call_soon(self._note_in_turns, rest)

    def _note_all(self) -> None:
        self._note_waiting()
        if self._is_on:
            watched = self._fields_of(self._intake.values.watches)
            self._note_fields(watched)
            for field in self._last.keys() - watched:
                self._forget(field, Point(self._intake.now().timestamp(), gap="blind"))

    def _fields_of(self, watches: Iterable[Watch]) -> set[SourceField]:
        members, watches = self._intake.values.members, [watch for watch in watches if watch.recorded]
        return {SourceField(Source(each.kind, name), each.field) for each in watches for name in members(each)}

    def _note_fields(self, fields: Iterable[SourceField]) -> None:
        now = self._intake.now()
        for source, field in fields:
            self._note_source(source, {field}, now)

    def _note_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        for change, now in waiting:
            assert change.source and change.plain
            time, fields = now.timestamp(), change.plain.fields
            for name, selector in {each.field: each.selector for each in change.heard if each.recorded}.items():
                value = fields[selector]
                self._note(SourceField(change.source, name), Point(time, value.value, value.heard.timestamp()))

    def _note_source(self, source: Source, fields: set[str | None], now: datetime) -> None:
        """Of several watches of one field, one that keeps its value through a message without it speaks for all."""
        self._note_waiting()
        values, chosen = self._intake.values, dict[str | None, Watch]()
        for watch in values.watches_of(source):
            is_better = watch.field not in chosen or chosen[watch.field].absent == "missing"
            if watch.recorded and watch.field in fields and is_better:
                chosen[watch.field] = watch
        for name in fields - chosen.keys():
            self._forget(SourceField(source, name), Point(now.timestamp(), gap="blind"))
        for name, watch in chosen.items():
            field = SourceField(source, name)
            if values.is_member(watch, source.name):
                self._note(field, values.point(watch, source.name, now))
            else:
                self._forget(field, values.point(watch, source.name, now))

    def _forget(self, field: SourceField, last_point: Point) -> None:
        if field in self._last:
            self._note(field, last_point)
            del self._last[field]

    def _note(self, field: SourceField, point: Point) -> None:
        last = self._last.get(field)
        if last and last[1:] == point[1:]:
            return
        self._last[field] = point
        self._add(field, point)
        if self._unwritten_bytes > MAX_UNWRITTEN_BYTES:
            self._write(self._clock.now())
        else:
            self._timer.start_if_idle(WRITTEN_AFTER)

    def _add(self, field: SourceField, point: Point) -> None:
        if field not in self._unwritten:
            self._unwritten[field] = Columns(tick_of(point.time))
        self._unwritten_bytes += self._unwritten[field].add(point)

    def _write(self, now: datetime, *, is_last: bool = False) -> "asyncio.Future[Any]":
        self._note_waiting()
        self._timer.cancel()
        if not (self._unwritten or self._run_is_written):
            return self._submit(lambda: None)
        settings = None if is_last else self._current_config.config.history
        writing = self._submit(self._write_batch, self._take_batch(now.timestamp(), is_last=is_last), settings, now)
        writing.add_done_callback(self._written)
        return asyncio.shield(writing)

    def _take_batch(self, now: float, *, is_last: bool) -> Batch:
        if self._period_is_new:  # so that a value which never changes outlasts the period that it came in
            self._period_is_new = False
            for field in self._last.keys() - self._unwritten.keys():
                self._add(field, self._last[field]._replace(time=now))
        elapsed, silences = self._clock.elapsed(), {}
        if is_last or elapsed - self._silences_saved_at >= _SILENCES_SAVED_AFTER:
            self._silences_saved_at = elapsed
            silences = self._silences()
        columns = {key_of(field): each for field, each in self._unwritten.items()}
        seconds = (elapsed - self._written_at).total_seconds()
        batch = Batch(self._run_start, now, seconds, columns, silences, dict(self._intake.values.channels))
        self._unwritten = {}
        self._unwritten_bytes = 0
        self._written_at = elapsed
        self._run_is_written = True
        return batch

    def _silences(self) -> dict[bytes, dict[str, Any]]:
        """Returns what each series has learnt, unless it has yet to be given what was saved."""
        values = self._intake.values
        return {
            key_of(SourceField(Source(watch.kind, name), watch.field)): series.silences.as_json()
            for watch, name, series in values.pasts
            if (watch, name) not in values.pasts.unloaded
        }

    def _write_batch(self, batch: Batch, settings: HistorySettings | None, now: datetime) -> bool | str:
        """Runs on the writer's thread. Returns whether a new period has begun, or else what went wrong."""
        assert self._writer
        try:
            self._writer.write(batch)
            return bool(settings and self._writer.clean_up(settings))
        except FAULTS as error:
            return self._recover(error, now)

    def _recover(self, error: Exception, now: datetime) -> str:
        """Sets a damaged file aside, on the writer's thread. Returns the message of the problem."""
        assert self._writer
        path = self._writer.path
        try:
            if is_damaged(error):
                self._writer.set_aside(now)
                return _(
                    "The history {path} is damaged ({error}). It was set aside, and a new one begins.",
                    path=path,
                    error=error,
                )
            self._writer.close()
        except FAULTS as other:
            error = other
        return _(
            "The history {path} cannot be used: {error}. Checks go on, but their values are not recorded.",
            path=path,
            error=error,
        )

    def _written(self, writing: "asyncio.Future[bool | str]") -> None:
        if writing.cancelled():
            return
        if error := writing.exception():
            self._services.tasks.fail(error)
        elif isinstance(outcome := writing.result(), str):
            self._fail(outcome)
        else:
            self._period_is_new |= outcome
            self._services.problems.clear(PROBLEM_ID)

    def _fail(self, message: str) -> None:
        self._services.problems.report(PROBLEM_ID, message)
        self._begin_run()

    def _submit(self, function: Callable[..., _T], *arguments: object) -> "asyncio.Future[_T]":
        return asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)
