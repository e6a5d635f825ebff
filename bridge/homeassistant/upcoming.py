"""The one-shots that are still to come, for one sensor."""

import heapq
from datetime import datetime, timedelta

from bridge.config.current import CurrentConfig
from bridge.homeassistant.devices import MAX_NAME_CHARS
from bridge.jobs.registry import Jobs
from bridge.util.signals import Signal
from bridge.util.text import one_line
from cron.clock import Clock, Timer, iso

MAX_LISTED = 20
# Finding the next few looks at all of them, so a run of changes is gathered first.
GATHER = timedelta(seconds=0.5)


class Upcoming:
    def __init__(self, clock: Clock, current_config: CurrentConfig, jobs: Jobs) -> None:
        self._clock = clock
        self._current_config = current_config
        self._jobs = jobs
        self.changed: Signal[[]] = Signal()
        self._times: dict[str, datetime] = {}
        self._timer: Timer | None = None

    def update(self, job_id: str) -> None:
        job = self._jobs.job(job_id)
        if job and job.timing.one_shot and (time := self._jobs.scheduler.next_run(job_id)):
            self._times[job_id] = time
        elif self._times.pop(job_id, None) is None:
            return
        self._timer = self._timer or self._clock.call_later(GATHER, self._gathered)

    def describe(self) -> dict[str, object]:
        soonest = heapq.nsmallest(MAX_LISTED, self._times.items(), key=lambda item: item[1])
        return {"total": len(self._times), "jobs": [self._brief(*item) for item in soonest]}

    def _brief(self, job_id: str, time: datetime) -> dict[str, object]:
        job = self._jobs.require_valid(job_id)
        name = job.message if job.name == job_id and job.message else job.name
        return {
            "id": job_id,
            "name": one_line(self._current_config.redact(name), MAX_NAME_CHARS),
            "next_run": iso(time, job.timezone),
        }

    def _gathered(self) -> None:
        self._timer = None
        self.changed.emit()
