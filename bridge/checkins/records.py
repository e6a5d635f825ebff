"""Keeps the record of each watched check-in, and tells the intake where it stands as pings come and time passes."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from bridge.intake.adapter import Services
from bridge.store.key_value import KeyValueStore
from cron.clock import Alarm
from cron.language import _
from heartbeat.checkins.record import MAX_BODY_BYTES, Ping, Record, Standing
from heartbeat.checkins.timetable import Timetable
from heartbeat.kinds.checkin import CheckinWatch
from heartbeat.values.latest import Observation
from heartbeat.values.payload import decode
from heartbeat.values.reading import Reading, Source
from heartbeat.values.trust import INFERRED, RECEIVED, Provenance

# A wake that is later than this shows that the host slept, or that its clock was set forward.
_MAX_OVERSLEPT = timedelta(seconds=10)
# A clock that is set back by less only makes the deadlines that much later.
_MAX_STEP_IGNORED = timedelta(hours=1)


class Records:
    def __init__(self, services: Services, deaf_because: Callable[[Record], str | None]) -> None:
        self._services = services
        self._intake = services.intake
        self._deaf_because = deaf_because
        self._store = KeyValueStore(services.database, "checkins")
        self._alarm = Alarm(services.clock)
        self._records: dict[str, Record] = {}
        self._unsaved: set[str] = set()
        self._saved = asyncio.Event()
        self._changes_at: dict[str, float] = {}
        self.timetables: dict[str, Timetable] = {}
        """Of the names that are watched."""

    def __getitem__(self, name: str) -> Record:
        return self._records[name]

    def load(self) -> None:
        last_alive = self._services.last_alive()
        for name, data in self._store.everything().items():
            record = Record.from_json(data)
            stopped = last_alive.timestamp() if last_alive else record.heard
            self._records[name] = replace(record, deaf_since=record.deaf_since or max(stopped, record.listened))
        self._intake.saver.companions.append(self._save)
        self._intake.clock_stepped.connect(self._follow_clock)

    def stop(self) -> None:
        now = self._now()
        with self._services.database.transaction():
            for name in self.timetables:
                if self[name].deaf_since is None:
                    self._records[name] = replace(self[name], listened=now)
                    self._unsaved.add(name)
            self._save()

    def forget_unwatched(self) -> None:
        """Call it only at a start, since an editor takes a file away for a moment."""
        for name in self._records.keys() - self.timetables.keys() if self._intake.forgets_unwanted else ():
            del self._records[name]
            self._store.pop(name, None)

    def follow_watches(self) -> None:
        by_name: dict[str, list[CheckinWatch]] = {}
        for watch in self._intake.watches(CheckinWatch):
            by_name.setdefault(watch.checkin, []).append(watch)
        before, now, zone = self.timetables, self._now(), self._intake.values.zone
        self.timetables = {name: Timetable(watches, zone) for name, watches in by_name.items()}
        for name in before.keys() - by_name.keys():
            self._changes_at.pop(name, None)
            self._records[name] = replace(self[name], deaf_since=self[name].deaf_since or now)
        for name, watches in by_name.items():
            if name not in self._records:
                self._put(name, Record(heard=now, since=now))
            if name not in before or (before[name].watches, before[name].zone) != (watches, zone):
                self._review(name, now)

    def review_all(self) -> None:
        """Call it when a way by which check-ins come has opened or closed."""
        for name in self.timetables:
            self._review(name, self._now())

    def take(self, name: str, ping: Ping) -> None:
        """Takes a ping of a watched name. It is saved in one transaction with what the checks make of it."""
        now, text = self._now(), self._services.current_config.redact(ping.body.replace("\0", ""))
        body = text.encode(errors="replace")[:MAX_BODY_BYTES].decode(errors="ignore")
        record = self._listening(name, now).after_ping(ping._replace(body=body), self.timetables[name], now)
        self._put(name, record)
        self._announce(name, now, RECEIVED, None)

    async def until_saved(self) -> None:
        if self._unsaved:
            await self._saved.wait()

    def standing(self, name: str) -> Standing:
        """Returns where it stands. Its time stands still while nobody listens."""
        return self[name].standing(self.timetables[name], self[name].deaf_since or self._now())

    async def run(self) -> None:
        clock = self._services.clock
        while True:
            for name in [name for name, time in self._changes_at.items() if time <= self._now()]:
                if self.standing(name).down:  # or a crash just now would excuse the run that it has missed
                    self._put(name, replace(self[name], listened=self._now()))
                self._review(name, self._now())
            if not self._changes_at:
                await self._alarm.wait(None)
                continue
            until = min(datetime.fromtimestamp(min(self._changes_at.values()), UTC), clock.now() + clock.longest_nap)
            await self._alarm.wait(until)
            if clock.now() - until > _MAX_OVERSLEPT:
                for name in self.timetables:
                    self._records[name] = replace(self[name], deaf_since=self[name].deaf_since or until.timestamp())
                self.review_all()

    def _now(self) -> float:
        return self._intake.now().timestamp()

    def _listening(self, name: str, now: float) -> Record:
        record, brief = self[name], self._services.current_config.config.notify.blind_after.total_seconds()
        return record if record.deaf_since is None else record.after_deafness(self.timetables[name], now, brief)

    def _review(self, name: str, now: float) -> None:
        cause = self._deaf_because(self[name])
        record = replace(self[name], deaf_since=self[name].deaf_since or now) if cause else self._listening(name, now)
        if record != self[name]:
            self._put(name, record)
        self._announce(name, now, INFERRED, cause)

    def _announce(self, name: str, now: float, provenance: Provenance, cause: str | None) -> None:
        record, timetable, standing = self[name], self.timetables[name], self.standing(name)
        if standing.is_unsure:
            cause = cause or _("{name} may have checked in while the bridge could not listen", name=name)
        heard = datetime.fromtimestamp(min(record.heard, now), UTC)
        reading = Reading(_value(record, standing), heard, len(record.body))
        with self._intake.gathering():
            self._intake.take(Observation(Source(CheckinWatch.kind, name), reading, provenance))
            if cause or any(watch in self._intake.values.outages for watch in timetable.watches):
                self._intake.set_sight(dict.fromkeys(timetable.watches, cause))
        earlier = self._changes_at.pop(name, None)
        if standing.changes_at and record.deaf_since is None:
            self._changes_at[name] = standing.changes_at
            if earlier is None or standing.changes_at < earlier:
                self._alarm.ring()

    def _put(self, name: str, record: Record) -> None:
        self._records[name] = record
        self._unsaved.add(name)
        self._intake.saver.save_soon([Source(CheckinWatch.kind, name)])

    def _save(self) -> None:
        if self._unsaved:
            for name in self._unsaved:
                self._store[name] = {each.name: getattr(self[name], each.name) for each in fields(Record)}
            self._services.database.after_commit(self._saved.set)
            self._unsaved, self._saved = set(), asyncio.Event()

    def _follow_clock(self, step: timedelta) -> None:
        if step < -_MAX_STEP_IGNORED:
            for name, record in self._records.items():
                self._put(name, record.shifted(step.total_seconds()))
            asyncio.get_running_loop().call_soon(self.review_all)


def _value(record: Record, standing: Standing) -> dict[str, Any]:
    value = {"status": standing.status, "down": standing.down, "body": record.body, "seconds": record.seconds}
    if record.body.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            if isinstance(data := decode(record.body.encode()), dict | list):
                return value | {"json": data}
    return value
