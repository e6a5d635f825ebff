"""Beats outside the schedule: the `event` action, `heartbeat/wake`, and a check that is run by hand."""

from collections import deque
from dataclasses import dataclass
from datetime import datetime, timedelta

from bridge.config import rules
from bridge.config.current import CurrentConfig
from bridge.config.job import Job
from bridge.config.sections import keys
from bridge.jobs.registry import Jobs
from bridge.operations.table import Data, Level, Operations, Request
from bridge.runs.active import ActiveRun
from bridge.runs.runner import Runner
from bridge.store.events import Events, heartbeat_target, session_target
from cron.clock import Alarm, Clock
from cron.run import Result, RunError

# A beat's work can end in a wake, by way of an automation or a subagent. This bounds such a circle.
MAX_WAKES_AN_HOUR = 60
_HOUR = timedelta(hours=1)


@dataclass
class Wakes:
    clock: Clock
    current_config: CurrentConfig
    jobs: Jobs
    runner: Runner
    events: Events

    def __post_init__(self) -> None:
        self._alarm = Alarm(self.clock)
        self._wanted: set[str] = set()
        self._forced: dict[str, set[str]] = {}
        self._by_hand: dict[str, str] = {}
        """For each heartbeat, the run that was started only for its forced checks."""
        self._woken: dict[str, deque[datetime]] = {}

    def register(self, operations: Operations) -> None:
        rule = keys({"id": rules.text, "text": rules.any_text, "mode": rules.one_of("now", "next-heartbeat")})
        operations.register("heartbeat/wake", self._request, rule, _level)

    def start(self) -> None:
        for job in self.current_config.config.jobs.values():
            if job.heartbeat and any(event.wake for event in self.events.waiting(heartbeat_target(job.id))):
                self._wanted.add(job.id)
        self.runner.ended.connect(lambda _: self._alarm.ring() if self._wanted or self._forced else None)
        self.current_config.reloaded.connect(self._alarm.ring)

    def force(self, job: Job, check_id: str) -> str | None:
        """Runs a beat for one check. Returns the run's id, or None if it has to follow the beat that is running."""
        self._forced.setdefault(job.id, set()).add(check_id)
        return None if self.runner.is_running(job.id) else self._start_by_hand(job)

    def take(self, active: ActiveRun) -> tuple[set[str], bool]:
        """Returns the checks that this beat must run, and whether it is only for those. If not, it serves all wakes."""
        job_id = active.job.id
        only_those = self._by_hand.pop(job_id, None) == active.run.id
        if not only_those:
            self._wanted.discard(job_id)
        return self._forced.pop(job_id, set()), only_those

    def _start_by_hand(self, job: Job) -> str:
        active = self.runner.start(job, "manual")
        self._by_hand[job.id] = active.run.id
        return active.run.id

    def _request(self, request: Request) -> Data:
        job, now = self._heartbeat(request.body.get("id", "heartbeat")), request.body.get("mode", "now") == "now"
        return {"id": job.id, "beat": self._queue(job, request.body.get("text", ""), wake=now)}

    def queue_event(self, active: ActiveRun) -> Result:
        job, text = active.job, active.job.event or ""
        session = (job.origin or "isolated") if job.session == "current" else job.session
        sharing = (
            each for each in self.current_config.config.jobs.values() if each.heartbeat and each.session == session
        )
        heartbeat = self._heartbeat("heartbeat") if session == "isolated" else next(sharing, None)
        if heartbeat is None:
            self.events.add(session_target(session), text, self.clock.now())
            return Result("ok", text, reason=f"queued for the next turn of {session}")
        return Result(
            "ok", text, reason=f"queued; the beat comes {self._queue(heartbeat, text, wake=job.wake == 'now')}"
        )

    def _heartbeat(self, job_id: str) -> Job:
        job = self.current_config.config.jobs.get(job_id)
        if job is None or job.heartbeat is None:
            hint = "; add a 'heartbeat:' section to config.yaml" if job_id == "heartbeat" else ""
            raise RunError(f"there is no heartbeat with the id '{job_id[:80]}'{hint}")
        return job

    def _queue(self, job: Job, text: str, *, wake: bool) -> str:
        """Queues the text, and returns in words when the beat will be."""
        if text.strip():
            self.events.add(heartbeat_target(job.id), text, self.clock.now(), wake=wake)
        if self._is_paused(job):
            return "after the heartbeat is resumed"
        if not wake:
            return "on schedule"
        self._wanted.add(job.id)
        self._alarm.ring()
        if wait := self._wait(job):
            return wait[1]
        return "after the one that is running" if self.runner.is_running(job.id) else "now"

    def _is_paused(self, job: Job) -> bool:
        return not job.enabled or self.jobs.require(job.id).state.paused

    def _wait(self, job: Job) -> tuple[datetime, str] | None:
        now, woken = self.clock.now(), self._woken.setdefault(job.id, deque(maxlen=MAX_WAKES_AN_HOUR))
        if (hours := job.timing.window) and not hours.contains(now, job.timezone):
            return hours.next_start(now, job.timezone), "at the start of the active hours"
        if len(woken) == MAX_WAKES_AN_HOUR and timedelta() <= now - woken[0] < _HOUR:
            return woken[0] + _HOUR, f"later: it was woken {MAX_WAKES_AN_HOUR} times in an hour, which is the limit"
        return None

    async def run(self) -> None:
        while True:
            times = [self._serve(job_id) for job_id in self._wanted | self._forced.keys()]
            await self._alarm.wait(min(filter(None, times), default=None))

    def _serve(self, job_id: str) -> datetime | None:
        """Starts the beat, or gives the time at which to try again."""
        job = self.jobs.job(job_id)
        if self.runner.is_running(job_id):
            return None
        # A run by hand that is still listed ended before it took its checks, as on a false `when`.
        if self._by_hand.pop(job_id, None) or job is None or job.heartbeat is None:
            self._forced.pop(job_id, None)
        if job is None or job.heartbeat is None or self._is_paused(job):
            self._wanted.discard(job_id)
        if job and job_id in self._forced:
            self._start_by_hand(job)
        elif job and job_id in self._wanted:
            if wait := self._wait(job):
                return wait[0]
            self._wanted.discard(job_id)
            if not self.jobs.scheduler.claim_if_due(job_id):
                self._woken[job_id].append(self.clock.now())
                self.runner.start(job, "wake")
        return None


def _level(body: Data) -> Level:
    return "edit" if body.get("text") else "control"
