"""Ends a loop of jobs that start each other."""

from collections import deque
from datetime import timedelta

from bridge.config.job import Job
from cron.clock import Clock

MAX_RUNS_IN_WINDOW = 10
WINDOW_SECONDS = 5
TOO_OFTEN = (
    f"it was started {MAX_RUNS_IN_WINDOW} times within {WINDOW_SECONDS} s, which is the rate limit; "
    "jobs may be starting each other in a loop"
)


class RateLimit:
    """For the runs that no schedule starts, of the jobs that can start another."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._recent: deque[tuple[timedelta, str]] = deque()

    def admit(self, job: Job) -> bool:
        if job.kind not in ("publish", "action"):
            return True
        now = self._clock.elapsed()
        while self._recent and now - self._recent[0][0] >= timedelta(seconds=WINDOW_SECONDS):
            self._recent.popleft()
        if sum(job_id == job.id for _, job_id in self._recent) >= MAX_RUNS_IN_WINDOW:
            return False
        self._recent.append((now, job.id))
        return True
