"""What the scheduler knows of a job: its timing, which the user wrote, and its state, which is stored."""

import hashlib
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo

from cron.schedule import AfterDone, AfterJob, Every, Once, Schedule, Shifted, Windowed
from cron.window import Window


@dataclass(frozen=True, slots=True)
class Timing:
    schedule: Schedule
    zone: tzinfo
    enabled: bool = True
    repeat: int | None = None
    offset: timedelta = timedelta()
    window: Window | None = None
    catch_up: timedelta = timedelta(hours=1)
    plan: str = ""
    """Differs whenever the slots differ. It is stored, so it must not depend on how this code spells a schedule."""

    @property
    def one_shot(self) -> bool:
        return isinstance(self.schedule, Once)

    @property
    def is_chore(self) -> bool:
        return isinstance(self.schedule, AfterDone)

    @property
    def leader(self) -> str | None:
        """The id of the job that this one runs after."""
        return self.schedule.job if isinstance(self.schedule, AfterJob) else None

    def slots(self, first_seen: datetime, last_done: datetime | None = None) -> Schedule:
        schedule = self.schedule
        if isinstance(schedule, AfterDone):
            schedule = replace(schedule, done=last_done or schedule.done or first_seen)
        if isinstance(schedule, Every) and schedule.anchor is None:
            schedule = replace(schedule, anchor=first_seen)
        if self.offset:
            schedule = Shifted(schedule, self.offset)
        return Windowed(schedule, self.window, self.zone) if self.window else schedule


@dataclass(slots=True)
class JobState:
    id: str
    created: datetime
    updated: datetime
    digest: str = ""
    from_file: bool = False
    plan: str = ""
    next_slot: datetime | None = None
    last_slot: datetime | None = None
    paused: bool = False
    paused_until: datetime | None = None
    repeats_done: int = 0
    completed_digest: str | None = None
    """The definition that was completed, so that a file which was edited since is not deleted."""
    run_count: int = 0
    last_run: datetime | None = None
    last_done: datetime | None = None
    last_status: str | None = None
    last_error: str | None = None
    failures: int = 0
    failure_told: bool = False


def fixed_offset(job_id: str, window: timedelta) -> timedelta:
    """Picks a point in the window that depends on the id alone."""
    step = timedelta(seconds=1) if window >= timedelta(minutes=1) else timedelta(milliseconds=1)
    return step * (int.from_bytes(hashlib.sha256(job_id.encode()).digest()[:8]) % max(window // step, 1))
