"""The one timer. It sleeps until the earliest slot and claims all that is due in one transaction."""

import heapq
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Protocol

from cron.clock import Alarm, Clock
from cron.job import JobState, Timing
from cron.schedule import EPOCH, TICK, Every, Schedule, latest_slot

# A run that starts within this of its slot is on time.
GRACE = timedelta(seconds=1)
# After the clock is set back by less than this, a wall-clock slot that already ran is not run again.
# A larger step means that the clock was wrong, and waiting it out would starve the job.
MAX_REWIND = timedelta(hours=3)
# Bounds the time for which one transaction keeps the first notifications waiting.
MAX_CLAIMED_SLOTS = 250


class StateStore(Protocol):
    def transaction(self) -> AbstractContextManager[None]: ...
    def save_state(self, state: JobState) -> None: ...


class Claims(Protocol):
    """Hears what became of a slot, inside the transaction that advances it."""

    def due(self, job_id: str, slot: datetime, *, late: bool) -> None: ...
    def missed(self, job_id: str, first: datetime, last: datetime, *, paused: bool = False) -> None: ...
    def replanned(self, job_id: str) -> None: ...


@dataclass(slots=True)
class _ScheduledJob:
    timing: Timing
    state: JobState
    slots: Schedule

    @property
    def exhausted(self) -> bool:
        return self.timing.repeat is not None and self.state.repeats_done >= self.timing.repeat

    @property
    def wake(self) -> datetime | None:
        if self.state.paused:
            return self.state.paused_until
        return self.state.next_slot if self.timing.enabled and not self.exhausted else None


class Scheduler:
    """Plans and claims slots. Its methods change the state that they are given, and only the timer saves it."""

    def __init__(self, clock: Clock, store: StateStore, claims: Claims) -> None:
        self._clock = clock
        self._store = store
        self._claims = claims
        self._entries: dict[str, _ScheduledJob] = {}
        self._queue: list[tuple[datetime, str]] = []
        self._alarm = Alarm(clock)
        self._started = clock.now()
        self.rounds = 0

    def put(self, timing: Timing, state: JobState) -> None:
        """Add a job or replace its timing. A stored slot stands for as long as the plan is the same."""
        was_disabled = state.id in self._entries and not self._entries[state.id].timing.enabled
        entry = _ScheduledJob(timing, state, timing.slots(state.created, state.last_done))
        self._entries[state.id] = entry
        if state.plan != timing.plan:
            if state.completed_digest is not None:
                state.repeats_done = 0
                state.completed_digest = None
            state.plan = timing.plan
            state.last_slot = None
            self._plan_from_now(entry)
        elif state.next_slot is None and not timing.one_shot:
            self._plan_from_now(entry)
        elif was_disabled and timing.enabled:
            self._skip_to(entry, self._clock.now())
        if not timing.one_shot and (entry.exhausted or not timing.enabled):
            state.next_slot = None  # so that enabling it later catches up on nothing
        self._follow_clock_back(entry, self._clock.now())
        self._enqueue(entry)

    def remove(self, job_id: str) -> None:
        self._entries.pop(job_id, None)

    def pause(self, state: JobState, until: datetime | None) -> None:
        state.paused = True
        state.paused_until = until
        if entry := self._entries.get(state.id):
            self._enqueue(entry)

    def resume(self, state: JobState, at: datetime) -> None:
        """Go on with the first slot after `at`. A one-shot whose time passed in the pause is `missed`."""
        if not state.paused:
            return
        state.paused = False
        state.paused_until = None
        if entry := self._entries.get(state.id):
            self._skip_to(entry, at)
            self._enqueue(entry)
        else:
            state.plan = ""

    def note_done(self, state: JobState, at: datetime) -> None:
        """Has a chore count from this moment."""
        state.last_done = at
        if (entry := self._entries.get(state.id)) and entry.timing.is_chore:
            state.next_slot = state.last_slot = None
            self.put(entry.timing, state)

    def is_due_chore(self, job_id: str) -> bool:
        entry = self._entries.get(job_id)
        due = entry.slots.next_after(EPOCH) if entry and entry.timing.is_chore else None
        return due is not None and due <= self._clock.now()

    def next_run(self, job_id: str) -> datetime | None:
        entry = self._entries.get(job_id)
        return entry.wake if entry and not entry.state.paused else None

    def is_spent(self, job_id: str) -> bool:
        """Whether the job has no slot left."""
        entry = self._entries.get(job_id)
        return entry is not None and (entry.exhausted or (entry.timing.one_shot and entry.state.next_slot is None))

    async def run(self) -> None:
        self._started = self._clock.now()
        previous = self._started
        while True:
            now = self._clock.now()
            if now < previous - GRACE:
                self._clock_went_back(now)
            previous = now
            self._claim_due(now)
            self.rounds += 1
            await self._alarm.wait(self._queue[0][0] if self._queue else None)

    def poke(self) -> None:
        self._alarm.ring()

    def claim_if_due(self, job_id: str) -> bool:
        now, entry = self._clock.now(), self._entries[job_id]
        claimed = False
        while not entry.state.paused and entry.wake and entry.wake <= now:
            self._wake(entry, entry.wake, now)
            claimed = True
        return claimed

    def _claim_due(self, now: datetime) -> None:
        if not self._queue or self._queue[0][0] > now:
            return
        with self._store.transaction():
            for _ in range(MAX_CLAIMED_SLOTS):
                if not self._queue or self._queue[0][0] > now:
                    break
                wake, job_id = heapq.heappop(self._queue)
                if (entry := self._entries.get(job_id)) and entry.wake == wake:
                    self._wake(entry, wake, now)

    def _wake(self, entry: _ScheduledJob, wake: datetime, now: datetime) -> None:
        state = entry.state
        if state.paused:
            self.resume(state, wake)
            self._claims.replanned(state.id)
        else:
            self._claim(entry, wake, now)
            self._enqueue(entry)
        self._store.save_state(state)

    def _claim(self, entry: _ScheduledJob, first: datetime, now: datetime) -> None:
        state, slots = entry.state, entry.slots
        if state.last_slot and first <= state.last_slot <= now:
            # The clock was wrong for a while and is right again: these slots are accounted for already.
            state.next_slot = slots.next_after(state.last_slot)
            return
        latest = latest_slot(slots, first, now)
        in_time = now - latest <= max(entry.timing.catch_up, GRACE)
        # The latest slot queues again, so that jobs catch up in the order of their slots: on, and then off.
        last = latest_slot(slots, first, latest - TICK) if in_time and latest > first else latest
        state.next_slot = slots.next_after(last)
        state.last_slot = last
        if in_time and latest == first:
            self._claims.due(state.id, first, late=now - first > GRACE or first < self._started)
        else:
            self._claims.missed(state.id, first, last)

    def _skip_to(self, entry: _ScheduledJob, moment: datetime) -> None:
        if (passed := entry.state.next_slot) and passed < moment and not entry.timing.is_chore:
            entry.state.next_slot = entry.slots.next_after(moment - TICK)
            if entry.timing.one_shot:
                self._claims.missed(entry.state.id, passed, passed, paused=True)

    def _plan_from_now(self, entry: _ScheduledJob) -> None:
        # A one-shot that is found too late still gets its result, and a chore that is overdue still runs.
        after = EPOCH - TICK if entry.timing.one_shot or entry.timing.is_chore else self._clock.now()
        entry.state.next_slot = entry.slots.next_after(after)

    def _clock_went_back(self, now: datetime) -> None:
        self._started = min(self._started, now)
        with self._store.transaction():
            for entry in self._entries.values():
                if self._follow_clock_back(entry, now):
                    self._store.save_state(entry.state)
                    self._enqueue(entry)
                    self._claims.replanned(entry.state.id)

    def _follow_clock_back(self, entry: _ScheduledJob, now: datetime) -> bool:
        state, schedule = entry.state, entry.timing.schedule
        last_seen = max(state.last_slot or state.updated, state.updated)
        tolerated = GRACE if isinstance(schedule, Every) else MAX_REWIND
        if state.next_slot is None or entry.timing.one_shot or last_seen - now <= tolerated:
            return False
        if isinstance(schedule, Every) and schedule.anchor is None and state.created > now:
            # The grid stays; only its start, which now lies in the future, moves back.
            state.created -= schedule.period * ((state.created - now) // schedule.period + 1)
            entry.slots = entry.timing.slots(state.created)
        state.next_slot = min(state.next_slot, entry.slots.next_after(now) or state.next_slot)
        return True

    def _enqueue(self, entry: _ScheduledJob) -> None:
        """Queues the job's next wake. Outdated items stay in the queue, and are passed over when they come up."""
        if len(self._queue) > 2 * len(self._entries) + 100:
            self._queue = sorted((wake, job_id) for job_id, each in self._entries.items() if (wake := each.wake))
        if wake := entry.wake:
            heapq.heappush(self._queue, (wake, entry.state.id))
            if self._queue[0][0] == wake:
                self._alarm.ring()
