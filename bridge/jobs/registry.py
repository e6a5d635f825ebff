"""Each job's definition beside its state."""

import logging
from collections.abc import Container, Iterator
from copy import copy
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Any

from bridge.config.current import CurrentConfig
from bridge.config.definition import chain_mistakes, endless_chain
from bridge.config.job import Job
from bridge.operations.table import RequestError
from bridge.store.runs import RunStore
from bridge.util.signals import Signal
from cron.clock import Clock, iso
from cron.job import JobState
from cron.schedule import coming_slots
from cron.scheduler import Scheduler
from cron.text import did_you_mean

log = logging.getLogger(__name__)

# Editors and version control take a file away for a moment; its job must not lose its pause or its grid.
RETURN_WITHIN = timedelta(seconds=10)
# A chore may have counted for months, which a move to another file must not undo.
CHORE_RETURNS_WITHIN = timedelta(days=1)
_PREVIEWED_SLOTS = 5


@dataclass(slots=True)
class JobEntry:
    state: JobState
    job: Job | None = None
    """The last good definition; None if there has been none since the start."""
    mistake: str | None = None


class Jobs:
    def __init__(self, clock: Clock, store: RunStore, current_config: CurrentConfig) -> None:
        self._clock = clock
        self._store = store
        self._current_config = current_config
        self._entries: dict[str, JobEntry] = {}
        self._running: set[str] = set()
        self._unclaimed: dict[str, JobState] = {}
        self._vanished: dict[str, tuple[datetime, JobState]] = {}
        """Each with the time until which it may return."""
        self._followers: dict[str, Job] = {}
        """The jobs that run `after` another."""
        self._chains_changed = False
        self.scheduler = Scheduler(clock, store, self)
        self.reminding: Container[str] = ()
        """The ids of the jobs whose reminders go on."""
        self.on_due: Signal[[Job, datetime, bool]] = Signal()
        self.on_missed: Signal[[Job, datetime, datetime, bool]] = Signal()
        self.defined: Signal[[str]] = Signal()
        """A job is new, or its definition changed."""
        self.changed: Signal[[str]] = Signal()
        """What `describe` says may have changed."""
        self.removed: Signal[[str]] = Signal()
        self.defined.connect(self._track_chain)
        self.removed.connect(self._track_chain)

    def load(self) -> None:
        self._unclaimed = self._store.states()

    def drop_unclaimed_states(self, *, keep_those_of_files: bool) -> None:
        """Drops the state of the jobs that went while the bridge was stopped."""
        gone = [state.id for state in self._unclaimed.values() if not (keep_those_of_files and state.from_file)]
        with self._store.transaction():
            for job_id in gone:
                del self._unclaimed[job_id]
                self._store.forget_job(job_id)
                self.removed.emit(job_id)
        if gone:
            log.info("These jobs are gone, and so is their state: %s", ", ".join(gone[:50]))

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[JobEntry]:
        return iter(self._entries.values())

    def find(self, job_id: str) -> JobEntry | None:
        return self._entries.get(job_id)

    def job(self, job_id: str) -> Job | None:
        entry = self._entries.get(job_id)
        return entry.job if entry else None

    def require(self, job_id: str) -> JobEntry:
        if job_id not in self._entries:
            hint = did_you_mean(job_id, self._entries) if len(self._entries) < 500 else ""
            raise RequestError(f"there is no job '{job_id}'{hint}", "not_found")
        return self._entries[job_id]

    def require_valid(self, job_id: str) -> Job:
        entry = self.require(job_id)
        if entry.job is None:
            raise RequestError(f"the job '{job_id}' is invalid: {entry.mistake}")
        return entry.job

    def followers_of(self, job_id: str) -> list[Job]:
        """Lists the jobs to start after a good run of this one."""
        followers = (job for job in self._followers.values() if job.timing.leader == job_id)
        return [job for job in followers if not endless_chain(job, self.job)]

    def put(self, job: Job) -> None:
        stored = job.id in self._entries or job.id in self._unclaimed
        entry = self._entry(job.id)
        state, before = entry.state, copy(entry.state)
        if entry.job and state.completed_digest:  # only an edit that the bridge did not see keeps a finished file
            state.completed_digest = job.digest
        same = entry.job == job and entry.mistake is None
        entry.job = job
        entry.mistake = None
        if same:
            return
        if state.digest != job.digest:
            state.digest = job.digest
            state.updated = self._now()
        elif state.completed_digest:  # a new zone or location moves its slots, but does not ask for it again
            state.plan = job.timing.plan
        state.from_file = not job.trusted
        self.scheduler.put(job.timing, state)
        if not stored or state != before:
            self._store.save_state(state)
        self.defined.emit(job.id)
        self.changed.emit(job.id)

    def mark_invalid(self, job_id: str, mistake: str) -> None:
        """Notes the mistake. The last good definition, if there is one, goes on running."""
        self._entry(job_id).mistake = self._current_config.redact(mistake)
        self.defined.emit(job_id)
        self.changed.emit(job_id)

    def remove(self, job_id: str, *, may_return: bool = False) -> None:
        if (entry := self._entries.pop(job_id, None)) is None:
            return
        if may_return:
            now = self._clock.now()
            expired = takewhile(lambda each: now > self._vanished[each][0], self._vanished)
            for each in list(expired):
                del self._vanished[each]
            is_chore = entry.job and entry.job.timing.is_chore
            self._vanished[job_id] = now + (CHORE_RETURNS_WITHIN if is_chore else RETURN_WITHIN), entry.state
        self.scheduler.remove(job_id)
        self._store.forget_job(job_id)
        self.removed.emit(job_id)

    def forget(self, job_id: str) -> None:
        """Drops all that is known of the id, so that a new job inherits nothing from an earlier one."""
        self.remove(job_id)
        self._vanished.pop(job_id, None)
        self._unclaimed.pop(job_id, None)

    def pause(self, entry: JobEntry, until: datetime | None) -> None:
        self.scheduler.pause(entry.state, until)
        self.save(entry)

    def resume(self, entry: JobEntry) -> None:
        self.scheduler.resume(entry.state, self._clock.now())
        self.save(entry)

    def note_done(self, entry: JobEntry) -> None:
        self.scheduler.note_done(entry.state, self._now())
        self.save(entry)

    def awaits_done(self, job_id: str) -> bool:
        """Tells whether it is a chore that has run, and so only reminds until it is done."""
        return job_id in self.reminding and self.scheduler.is_due_chore(job_id)

    def mark_running(self, job_id: str, *, running: bool) -> None:
        (self._running.add if running else self._running.discard)(job_id)
        if job_id in self._entries:
            self.changed.emit(job_id)

    def save(self, entry: JobEntry) -> None:
        self._store.save_state(entry.state)
        self.changed.emit(entry.state.id)

    def state_of(self, entry: JobEntry) -> str:
        if entry.job is None or entry.mistake:
            return "invalid"
        if entry.job.id in self._running:
            return "running"
        if self.scheduler.is_spent(entry.job.id):
            return "completed"
        return "paused" if entry.state.paused or not entry.job.enabled else "scheduled"

    def is_finished_one_shot(self, job_id: str) -> bool:
        """Tells whether it is a finished one-shot whose file is to be deleted."""
        entry = self._entries.get(job_id)
        if entry is None or entry.job is None or entry.state.completed_digest != entry.job.digest:
            return False
        job = entry.job
        return job.timing.one_shot and not job.trusted and not job.keep and self.state_of(entry) == "completed"

    def next_slots(self, job_id: str) -> list[str | None]:
        job, state = self.require_valid(job_id), self._entries[job_id].state
        left = min(_PREVIEWED_SLOTS, job.repeat - state.repeats_done) if job.repeat else _PREVIEWED_SLOTS
        slots = coming_slots(job.timing.slots(state.created), self._clock.now(), left)
        if job.timing.is_chore:  # when it is due after that depends on when it is done
            slots = list(filter(None, [self._next_run(job_id)]))
        return [iso(slot, job.timezone) for slot in slots]

    def describe(self, job_id: str) -> dict[str, Any]:
        """Returns the payload of `job/<id>/state`."""
        entry, zone, redact = self._entries[job_id], self._current_config.config.timezone, self._current_config.redact
        job, state = entry.job, entry.state
        zone = job.timezone if job else zone
        return {
            "id": job_id,
            "name": redact(job.name) if job else job_id,
            "state": self.state_of(entry),
            "schedule": job and redact(job.schedule),
            "next_run": iso(self._next_run(job_id), zone),
            "last_run": iso(state.last_run, zone),
            "last_done": iso(state.last_done, zone),
            "reminding": job_id in self.reminding,
            "last_status": state.last_status,
            "last_error": entry.mistake or state.last_error,
            "run_count": state.run_count,
            "created": iso(state.created, zone),
            "updated": iso(state.updated, zone),
            "action": job and job.kind,
            "enabled": job.enabled if job else None,
            "paused": state.paused,
            "paused_until": iso(state.paused_until, zone),
        }

    def due(self, job_id: str, slot: datetime, *, late: bool) -> None:
        if not self.awaits_done(job_id):
            self.on_due.emit(self.require_valid(job_id), slot, late)

    def missed(self, job_id: str, first: datetime, last: datetime, *, paused: bool = False) -> None:
        if not (job := self.require_valid(job_id)).timing.is_chore:  # which stays due
            self.on_missed.emit(job, first, last, paused)

    def replanned(self, job_id: str) -> None:
        self.changed.emit(job_id)

    def _track_chain(self, job_id: str) -> None:
        had_followers = bool(self._followers)
        if (job := self.job(job_id)) and job.timing.leader:
            self._followers[job_id] = job
        else:
            self._followers.pop(job_id, None)
        if (had_followers or self._followers) and not self._chains_changed:
            self._chains_changed = True  # one transaction can define thousands of jobs
            self._store.after_commit(self._report_chains)

    def _report_chains(self) -> None:
        self._chains_changed = False
        known = {job_id: entry.job for job_id, entry in self._entries.items()}
        self._current_config.report("jobs_dir/ chains", chain_mistakes(list(self._followers.values()), known))

    def _next_run(self, job_id: str) -> datetime | None:
        return None if self.awaits_done(job_id) else self.scheduler.next_run(job_id)

    def _entry(self, job_id: str) -> JobEntry:
        if job_id not in self._entries:
            state = self._unclaimed.pop(job_id, None)
            if (vanished := self._vanished.pop(job_id, None)) and self._clock.now() <= vanished[0]:
                state = vanished[1]
            self._entries[job_id] = JobEntry(state or JobState(job_id, self._now(), self._now()))
        return self._entries[job_id]

    def _now(self) -> datetime:
        return self._clock.now().replace(microsecond=0)
