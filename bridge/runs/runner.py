"""Starts runs, holds them to their deadline, and sees that each one ends in a result."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from bridge.config.current import CurrentConfig
from bridge.config.job import Job, reads_given
from bridge.jobs.registry import Jobs
from bridge.notify.notifier import Notifier
from bridge.runs.active import Action, ActionResult, ActiveRun, Outcome
from bridge.runs.deciding import decide, decide_without_gate, decide_without_reading
from bridge.runs.reporter import Reporter
from bridge.store.database import Database, StoreError
from bridge.store.runs import RunStore
from bridge.util.signals import Signal
from bridge.util.tasks import Tasks
from bridge.util.text import shorten
from cron.clock import Clock
from cron.decision import Note
from cron.language import _
from cron.run import Result, Run, RunError, RunSkipped, Trigger, new_id
from cron.wording import worded_duration
from heartbeat.events import AlertFacts
from heartbeat.judging.answer import Answer

log = logging.getLogger(__name__)

# A template must have room for the output of the job before, and for some words around it.
MAX_PASSED_CHARACTERS = 10_000
MAX_RUNS_IN_WINDOW = 10
WINDOW_SECONDS = 5
_TOO_OFTEN = (
    f"it was started {MAX_RUNS_IN_WINDOW} times within {WINDOW_SECONDS} s, which is the rate limit; "
    "jobs may be starting each other in a loop"
)

AskModel = Callable[[ActiveRun, str, str, Answer], Awaitable[dict[str, Any]]]
"""Takes instructions, a prompt and the form of the answer."""


class RunQueue:
    """Holds runs to `concurrency`, first come first served. The limit can change while they wait."""

    def __init__(self, limit: Callable[[], int]) -> None:
        self._limit = limit
        self._waiting: dict[asyncio.Event, None] = {}
        self._admitted: set[asyncio.Event] = set()

    def __len__(self) -> int:
        return len(self._waiting)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        ticket = asyncio.Event()
        self._waiting[ticket] = None
        try:
            self.admit()
            await ticket.wait()
            yield
        finally:
            self._waiting.pop(ticket, None)
            self._admitted.discard(ticket)
            self.admit()

    def admit(self) -> None:
        while self._waiting and len(self._admitted) < self._limit():
            ticket = next(iter(self._waiting))
            del self._waiting[ticket]
            self._admitted.add(ticket)
            ticket.set()


@dataclass(eq=False)
class Runner:
    _clock: Clock
    _database: Database
    _current_config: CurrentConfig
    _jobs: Jobs
    _runs: RunStore
    _notifier: Notifier
    _reporter: Reporter
    _tasks: Tasks
    _ask: AskModel

    def __post_init__(self) -> None:
        self._running: dict[str, ActiveRun] = {}
        self._waiting: dict[str, deque[ActiveRun]] = {}
        """For each busy lane, the runs that have something of their own at hand, and so must not be skipped."""
        self._recent_starts: deque[tuple[timedelta, str]] = deque()
        self._durability_changed = asyncio.Event()
        self._database.durability_changed.connect(self._durability_changed.set)
        self.queue = RunQueue(lambda: self._current_config.config.concurrency)
        self.actions: dict[str, Action] = {}
        self.preconditions: list[Callable[[ActiveRun], Result | None]] = []
        """Each may end a job's own run before its action, as a false `when` does."""
        self.began: Signal[[ActiveRun]] = Signal()
        self.ended: Signal[[ActiveRun]] = Signal()
        """After the commit; the run's lane is free again."""

    @property
    def active(self) -> list[ActiveRun]:
        return list(self._running.values())

    def is_running(self, lane: str) -> bool:
        return lane in self._running

    def start(
        self,
        job: Job,
        trigger: Trigger,
        *,
        due: datetime | None = None,
        late: bool = False,
        action: Action | None = None,
        lane: str | None = None,
    ) -> ActiveRun:
        """Starts a run on a lane, which holds one at a time. On any lane but the job's id, it is a side run."""
        now = self._clock.now()
        return self._claim(self.activate(job, Run(job.id, trigger, due or now, now, late), lane or job.id), action)

    def start_again(self, job: Job, run: Run) -> None:
        """Repeats an interrupted run, with what it had at hand."""
        again = replace(run, id=new_id(), started=self._clock.now(), late=True, attempt=run.attempt + 1)
        self._claim(self.activate(job, again, job.id))

    def run_for_alert(self, job_id: str, alert: AlertFacts | None, by: str | None = None) -> ActiveRun | None:
        """Starts a job for an escalation, or for the button that `by` pressed. Returns None if the job is gone.

        Call it in the transaction that records the step or the press. The run is claimed with that, and so never
        acts twice. The caller answers for the right to run the job.
        """
        entry, now = self._jobs.find(job_id), self._clock.now()
        if entry is None or (job := entry.job) is None:
            text = _("An alert could not run the job {job}, because it is gone or has a mistake.", job=job_id)
            self._notifier.announce(Note("failure", text, priority="urgent"))
            return None
        given = {"alert": alert and self._current_config.redact.data(alert._asdict())}
        run = Run(job_id, "manual" if by else "watch", now, now, details={**given, "by": by}, given=given)
        return self._claim_unless_paused(
            job, run, _("a button found it paused") if by else _("an escalation found it paused")
        )

    def _start_followers(self, before: Run, output: str) -> None:
        """Claims their runs in the transaction that ends this one, so that a crash neither loses nor doubles them."""
        for job in self._jobs.followers_of(before.job):
            now, given = self._clock.now(), {"output": shorten(output, MAX_PASSED_CHARACTERS)}
            run = Run(job.id, "after", now, now, details={"after_run_id": before.id}, given=given)
            self._claim_unless_paused(job, run, _("the job {job} found it paused", job=before.job))

    def _claim_unless_paused(self, job: Job, run: Run, if_paused: str) -> ActiveRun:
        active = self.activate(job, run, job.id)
        if job.enabled and not self._jobs.require(job.id).state.paused:
            return self._claim(active)
        self._refuse(active, Result("skipped", reason=if_paused))
        return active

    def _claim(self, active: ActiveRun, action: Action | None = None) -> ActiveRun:
        job, trigger = active.job, active.run.trigger
        with self._database.transaction():
            if (earlier := self._running.get(active.lane)) and earlier.awaits_connection and trigger == "schedule":
                # A device must end up as its latest slot says, and not as its oldest does.
                reason = _("it still had no connection when the job was due again")
                self.cancel(active.lane, reason)
                self._finish(earlier, Result("missed", reason=reason))
            is_busy = active.lane in self._running
            if is_busy and not (any(active.run.given.values()) and reads_given(job)):
                self._refuse(active, Result("skipped", reason=_("the run before it is still going")))
            elif trigger != "schedule" and job.kind in ("publish", "action") and not self._admit(job):
                self._refuse(active, Result("skipped", reason=_TOO_OFTEN))
            elif is_busy:
                self._runs.open(active.run, side=False, reply_to=None)
                self._waiting.setdefault(active.lane, deque()).append(active)
            else:
                self._begin(active, action or self.actions[job.kind])
        return active

    def _admit(self, job: Job) -> bool:
        """Counts a start against the rate limit, which ends a loop of jobs that start each other."""
        now, recent = self._clock.elapsed(), self._recent_starts
        while recent and now - recent[0][0] >= timedelta(seconds=WINDOW_SECONDS):
            recent.popleft()
        if sum(job_id == job.id for _time, job_id in recent) >= MAX_RUNS_IN_WINDOW:
            return False
        recent.append((now, job.id))
        return True

    def record_not_run(
        self, job: Job, trigger: Trigger, result: Result, due: datetime | None = None, **details: Any
    ) -> Run:
        """Gives a result to a run that does not take place."""
        now = self._clock.now()
        run = Run(job.id, trigger, due or now, now, late=result.status == "missed", details=details)
        self._refuse(self.activate(job, run, job.id), result)
        return run

    def cancel(self, lane: str, reason: str) -> bool:
        if (running := self._running.get(lane)) and not running.cancelled_for:
            running.cancelled_for = reason
            if running.task:
                running.task.cancel()
        return running is not None

    def cancel_if_outdated(self, job_id: str) -> None:
        """Cancels a scheduled run that still waits, if its job is now paused, moved or gone."""
        running, entry = self._running.get(job_id), self._jobs.find(job_id)
        if not running or running.run.trigger != "schedule" or not (running.queued or running.awaits_connection):
            return
        if entry is None or entry.job is None:
            self.cancel(job_id, _("the job was removed while its run waited"))
        elif entry.state.paused or not entry.job.enabled:
            self.cancel(job_id, _("the job was paused while its run waited"))
        elif entry.job.timing.plan != running.job.timing.plan:
            self.cancel(job_id, _("the job was given another schedule while its run waited"))

    def abandon_all(self) -> None:
        """Forgets all runs at a stop. Their records stay open, for `recovery` to report."""
        self._waiting.clear()
        while self._running:
            _lane, active = self._running.popitem()
            self._mark(active, running=False)

    def activate(self, job: Job, run: Run, lane: str) -> ActiveRun:
        active = ActiveRun(job, run, lane, self._clock, self._runs, self._notifier)
        if not active.side and (entry := self._jobs.find(job.id)):
            active.state = entry.state
        return active

    def _refuse(self, active: ActiveRun, result: Result) -> None:
        active.was_refused = True
        self.conclude(active, result)

    def conclude(self, active: ActiveRun, ending: ActionResult, *, will_retry: bool = False) -> None:
        with self._database.transaction():
            outcome = _as_outcome(self._guarded(active, ending) if callable(ending) else ending)
            outcome = decide_without_reading(active, outcome) or decide_without_gate(outcome)
            result = self._reporter.report(active, outcome, will_retry=will_retry)
            self._database.after_commit(partial(self._announce_end, active, result))
            if result.status == "ok" and not active.side:
                self._start_followers(active.run, result.output or "")

    def _announce_end(self, active: ActiveRun, result: Result) -> None:
        active.end(result)
        self.ended.emit(active)

    def _begin(self, active: ActiveRun, action: Action) -> None:
        early = self._guarded(active, partial(self._before_waiting, active, action))
        if early and (decided := decide_without_reading(active, _as_outcome(early))):
            self.conclude(active, decided)
            return
        job = active.job
        self._runs.open(active.run, side=active.side, reply_to=job.deliver[0] if job.kind == "chat" else None)
        self._running[active.lane] = active
        self._mark(active, running=True)
        self._database.after_commit(lambda: self._tasks.spawn(self._perform(active, action, early)))

    def _before_waiting(self, active: ActiveRun, action: Action) -> Result | Outcome | None:
        self._current_config.permissions.check_job(active.job)
        for precondition in () if active.side else self.preconditions:
            if result := precondition(active):
                return result
        return action.instant(active) if action.instant else None

    async def _perform(self, active: ActiveRun, action: Action, early: Result | Outcome | None) -> None:
        active.task = asyncio.current_task()
        self.began.emit(active)
        try:
            if active.cancelled_for:
                raise asyncio.CancelledError
            if not early and active.job.kind in ("publish", "action", "script") and not self._database.is_durable:
                # A lock or a full disk may pass in time. If not, `will_change` refuses.
                await active.wait_to_catch_up(self._until_durable, active.job.timeout)
            async with self.queue.turn() if action.queued else nullcontext():
                active.queued = False
                ending = await self._within_deadline(active, action, early)
        except asyncio.CancelledError:
            if not active.cancelled_for:
                raise  # the bridge is stopping; the run stays open, and `recovery` reports it
            ending = Result("cancelled", reason=active.cancelled_for)
        if self._running.get(active.lane) is active:
            self._finish(active, ending)

    async def _until_durable(self) -> None:
        while not self._database.is_durable:
            self._durability_changed.clear()
            await self._durability_changed.wait()

    def _finish(self, active: ActiveRun, ending: ActionResult) -> None:
        active.duration_ms = max(0, (self._clock.now() - active.run.started) // timedelta(milliseconds=1))
        with self._database.transaction():
            del self._running[active.lane]
            self._mark(active, running=False)
            self._runs.close(active.run)
            self.conclude(active, ending)
            self._begin_waiting(active.lane)

    def _begin_waiting(self, lane: str) -> None:
        while lane not in self._running and self._waiting.get(lane):
            active = self._waiting[lane].popleft()
            self._runs.close(active.run)
            self._begin(active, self.actions[active.job.kind])

    async def _within_deadline(self, active: ActiveRun, action: Action, early: Result | Outcome | None) -> ActionResult:
        active.run.started = self._clock.now()
        undecided = None
        try:
            async with active.cleanup, self._clock.timeout(active.job.timeout):
                self._current_config.permissions.check_job(active.job)
                ending = early or await action.perform(active)  # type: ignore[misc]  # an action has one of the two
                if callable(ending):
                    return ending
                undecided = _as_outcome(ending)
                return await decide(active, undecided, partial(self._ask, active))
        except TimeoutError:
            if undecided:
                return decide_without_gate(undecided)
            limit = worded_duration(active.job.timeout)
            return Result("error", error=_("timed out after {duration}, the job's timeout", duration=limit))
        except Exception as error:
            return self._failed(active, error)

    def _guarded(self, active: ActiveRun, step: Callable[[], Any]) -> Any:
        try:
            return step()
        except Exception as error:
            return self._failed(active, error)

    @staticmethod
    def _failed(active: ActiveRun, error: Exception) -> Result:
        if isinstance(error, StoreError):
            raise error
        if isinstance(error, RunSkipped):
            active.was_denied = True
            return Result("skipped", reason=str(error))
        if isinstance(error, RunError):
            return Result("error", error=str(error))
        log.error("The run of %s failed", active.job.id, exc_info=error)
        return Result("error", error=f"internal error: {type(error).__name__}: {error}")

    def _mark(self, active: ActiveRun, *, running: bool) -> None:
        if not active.side:
            self._jobs.mark_running(active.job.id, running=running)


def _as_outcome(ending: Result | Outcome) -> Outcome:
    return ending if isinstance(ending, Outcome) else Outcome(ending)
