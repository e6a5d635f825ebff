"""Subscribes to what checks and jobs watch, and gives jobs their `watch` and `when`."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bridge.app.core import Core
from bridge.checks.board import Board
from bridge.config.checks import expression, template
from bridge.config.job import Job
from bridge.mqtt.message import Message
from bridge.runs.active import ActiveRun
from cron.clock import Clock
from cron.run import Result, RunError
from heartbeat.expressions.scope import Scope
from heartbeat.values.latest import Values
from heartbeat.values.watch import Watch


@dataclass(frozen=True, slots=True)
class JobValues:
    values: Values
    job: Job
    clock: Clock

    @property
    def scope(self) -> Scope:
        return Scope(self.values, self.job.watch, self.clock.now().astimezone(self.job.timezone))

    def describe(self) -> str:
        return self.scope.describe()

    def render(self, source: str) -> str:
        from heartbeat.expressions.expression import ExpressionError

        try:
            return template(source).render(self.scope)
        except ExpressionError as error:
            raise RunError(f"the message's template failed: {error}") from None


class Watching:
    def __init__(self, core: Core, values: Values, board: Board) -> None:
        self._core = core
        self._values = values
        self._board = board
        self._of_jobs: dict[str, tuple[Watch, ...]] = {}
        self._subscriptions: dict[str, Callable[[], None]] = {}
        self._last_message: Message | None = None
        self._outdated = False

    def load(self) -> None:
        core = self._core
        self._of_jobs = {e.job.id: tuple(e.job.watch.values()) for e in core.jobs if e.job and e.job.watch}
        core.jobs.defined.connect(self._job_changed)
        core.jobs.removed.connect(self._job_changed)
        core.runner.preconditions.append(self._precondition)
        self._board.redefined.connect(self._update)

    def values_of(self, job: Job) -> JobValues | None:
        return JobValues(self._values, job, self._core.clock) if job.watch else None

    def _precondition(self, active: ActiveRun) -> Result | None:
        job = active.job
        active.watched = self.values_of(job)
        if not job.when:
            return None
        scope = JobValues(self._values, job, self._core.clock).scope
        truth = expression(job.when).test(scope)
        if truth.holds is None:
            return Result("error", error=f"its `when` is unknown: {truth.cause}")
        if truth.holds:
            return None
        return Result("skipped", reason=f"`{job.when.strip()}` is false ({scope.summary() or 'by the clock'})")

    def _job_changed(self, job_id: str) -> None:
        job, before = self._core.jobs.job(job_id), self._of_jobs.pop(job_id, ())
        if job and job.watch:
            self._of_jobs[job_id] = tuple(job.watch.values())
        if before != self._of_jobs.get(job_id, ()) and not self._outdated:
            self._outdated = True  # a reload can define thousands of jobs in one go
            asyncio.get_running_loop().call_soon(self._update)

    def _update(self) -> None:
        self._outdated = False
        watches = [watch for monitor in self._board.monitors.values() for watch in monitor.check.watch.values()]
        watches += [watch for each in self._of_jobs.values() for watch in each]
        new = self._values.want(watches, forget_others=not self._board.has_mistakes)
        topics = self._values.wanted_topics
        # Subscribing again replays the retained messages, which may have the field that a new watch wants.
        for topic in self._subscriptions.keys() - (topics - {watch.topic for watch in new}):
            self._subscriptions.pop(topic)()
        for topic in topics - self._subscriptions.keys():
            self._subscriptions[topic] = self._core.broker.subscribe(topic, partial(self._receive, topic))

    def _receive(self, topic_filter: str, message: Message) -> None:
        own = self._core.broker.topic("")
        if message is self._last_message or (message.topic.startswith(own) and not topic_filter.startswith(own)):
            return
        self._last_message = message  # it comes once for each filter that matches
        self._values.put_message(message.topic, message.payload, retained=message.retained)
