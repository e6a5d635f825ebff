"""What an action is given, and what it gives back."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Protocol, TypeVar

from bridge.config.job import Job
from bridge.notify.notifier import Notifier
from bridge.store.runs import RunStore
from cron.clock import Clock
from cron.decision import Decision, Note
from cron.job import JobState
from cron.language import _
from cron.run import Result, Run, RunError
from cron.scheduler import GRACE

Value = TypeVar("Value")

# Each wait is four times the one before. Three retries bridge 42 s, which is a model server's restart.
FIRST_BACKOFF = timedelta(seconds=2)
MAX_BACKOFF = timedelta(minutes=5)


@dataclass(frozen=True, slots=True)
class Outcome:
    result: Result
    decision: Decision | None = None
    """Without one, the job's `notify` and the silence rules decide."""
    by_model: bool = False
    counts_failure: bool = True
    """False if the action tells of its failures itself."""


ActionResult = Result | Outcome | Callable[[], Result | Outcome]
"""A function is called inside the transaction that ends the run. It gives its own decision, if it wants one."""


@dataclass(frozen=True, slots=True)
class Action:
    perform: Callable[["ActiveRun"], Awaitable[ActionResult]] | None = None
    instant: Callable[["ActiveRun"], Result | Outcome] | None = None
    """Instead of `perform`, for what needs no waiting: it ends in the transaction that claims it."""
    queued: bool = False
    """Whether it counts toward `concurrency`."""
    preview: Callable[[Job], dict[str, Any]] | None = None


class Watched(Protocol):
    def describe(self) -> str: ...
    def render(self, template: str) -> str: ...


@dataclass(eq=False, repr=False)  # a job may hold secrets
class ActiveRun:
    job: Job
    run: Run
    lane: str
    clock: Clock
    _store: RunStore
    _notifier: Notifier
    state: JobState | None = None
    """What the run is booked on. A job that is removed and added again meanwhile has another."""
    watched: Watched | None = None
    cleanup: AsyncExitStack = field(default_factory=AsyncExitStack)
    told: list[Note] = field(default_factory=list)
    changed_something: bool = False
    was_refused: bool = False
    """It ended without having begun."""
    was_denied: bool = False
    """It began, and was then skipped for a reason that the user did not ask for, such as a spent budget."""
    task: asyncio.Task[None] | None = None
    """Set once it has taken its first step: cancelled before that, a task would never report."""
    cancelled_for: str | None = None
    queued: bool = True
    duration_ms: int = 0
    result: Result | None = None
    _ended: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def side(self) -> bool:
        """Tells whether it leaves the job's state alone, as a `when` check or a chat turn does."""
        return self.lane != self.job.id

    @property
    def awaits_connection(self) -> bool:
        return self.job.kind in ("publish", "action") and not self.changed_something

    def will_change(self) -> None:
        """Records that a side effect follows, so that the run does not go again if it is interrupted.

        Raises RunError unless that is on disk, since a restart would then do the same again.
        """
        if self.changed_something:
            return
        self._store.set_phase(self.run, "changing")
        if not self._store.is_durable:
            raise RunError(
                _("nothing was done, because the database cannot be written and a restart might do it again")
            )
        self.changed_something = True

    def tell(self, note: Note) -> None:
        """Notifies now, however the run ends."""
        if self._notifier.send(note, self.job, self.run.id):
            self.told.append(note)

    async def wait_to_catch_up(self, wait: Callable[[], Awaitable[object]], at_most: timedelta) -> None:
        """Waits for what the run needs, for as long as `catch_up` allows, and notes if that has made it late."""
        left = self.job.catch_up - max(self.clock.now() - self.run.due, timedelta())
        with suppress(TimeoutError):
            async with self.clock.timeout(min(left, at_most)):
                await wait()
        self.run.late = self.run.late or self.clock.now() - self.run.due > GRACE

    async def retrying(self, step: Callable[[], Awaitable[Value]]) -> Value:
        for attempt in range(self.job.retries):
            try:
                return await step()
            except RunError as error:
                pause = error.retry_after or min(FIRST_BACKOFF * 4**attempt, MAX_BACKOFF)
                if not error.retryable or self.clock.now() + pause >= self.run.started + self.job.timeout:
                    raise
                self.run.details["retries"] = attempt + 1
                await self.clock.sleep(pause)
        return await step()

    async def ended(self) -> Result:
        await self._ended.wait()
        assert self.result is not None
        return self.result

    def end(self, result: Result) -> None:
        self.result = result
        self._ended.set()
