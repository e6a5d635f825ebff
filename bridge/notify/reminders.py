"""A job's `remind`: its notification again and again, until it is answered or runs again."""

from dataclasses import dataclass
from datetime import UTC, datetime

from bridge.config.job import Job
from bridge.jobs.registry import Jobs
from bridge.notify.notifier import Notifier
from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.store.notifications import Notification
from bridge.util.signals import Signal
from cron.clock import Alarm, Clock
from cron.decision import Note
from cron.schedule import next_reminder


@dataclass(slots=True)
class _Reminder:
    run_id: str
    message: str
    by_model: bool
    told: float
    sent: int = 0
    """How many reminders have gone out. Stored format 1 lacks it."""


class Reminders:
    def __init__(self, clock: Clock, database: Database, jobs: Jobs, notifier: Notifier) -> None:
        self._clock = clock
        self._database = database
        self._jobs = jobs
        self._notifier = notifier
        self._key_values = KeyValueStore(database, "reminder")
        self._pending: dict[str, _Reminder] = {}
        self._alarm = Alarm(clock)
        self.answered: Signal[[str, str]] = Signal()
        """With the job's id, and who answered."""

    def load(self) -> None:
        self._pending = {job_id: _Reminder(*stored) for job_id, stored in self._key_values.everything().items()}
        self._jobs.removed.connect(self.end)
        self._jobs.changed.connect(lambda job_id: self._alarm.ring() if job_id in self._pending else None)
        self._jobs.reminding = self._pending

    def awaits(self, notification: Notification) -> bool:
        """Says whether it is of the run that is being reminded of."""
        reminder = self._pending.get(notification.job or "")
        return reminder is not None and reminder.run_id == notification.run_id

    def begin(self, job: Job, run_id: str, note: Note) -> None:
        self._save(job.id, _Reminder(run_id, note.message, note.by_model, self._clock.now().timestamp()))
        self._alarm.ring()

    def answer(self, job_id: str, by: str) -> None:
        self.end(job_id)
        self.answered.emit(job_id, by)

    def end(self, job_id: str) -> None:
        if self._pending.pop(job_id, None):
            del self._key_values[job_id]
            self._notifier.withdraw_reminders(job_id)
            if self._jobs.find(job_id):
                self._jobs.changed.emit(job_id)

    async def run(self) -> None:
        while True:
            with self._database.transaction():
                coming = [self._remind_if_due(job_id, reminder) for job_id, reminder in list(self._pending.items())]
            await self._alarm.wait(min(filter(None, coming), default=None))

    def _remind_if_due(self, job_id: str, reminder: _Reminder) -> datetime | None:
        if (job := self._jobs.job(job_id)) is None:
            return None
        if self._jobs.awaits_done(job_id):
            if not job.remind or not job.enabled or self._jobs.require(job_id).state.paused:
                return None
        elif not job.remind or not job.enabled or job.timing.is_chore:  # which an edit has put off
            self.end(job_id)
            return None
        now = self._clock.now()
        reminder.told = min(reminder.told, now.timestamp())  # the clock may have been set back
        if (due := next_reminder(datetime.fromtimestamp(reminder.told, UTC), job.remind, reminder.sent)) > now:
            return due
        self._notifier.send(Note("reminder", reminder.message, by_model=reminder.by_model), job, reminder.run_id)
        reminder.told = now.timestamp()
        reminder.sent += 1
        self._save(job_id, reminder)
        return next_reminder(now, job.remind, reminder.sent)

    def _save(self, job_id: str, reminder: _Reminder) -> None:
        self._pending[job_id] = reminder
        self._key_values[job_id] = [reminder.run_id, reminder.message, reminder.by_model, reminder.told, reminder.sent]
