"""Gives jobs their `watch`, their `when`, and what a run has at hand."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from bridge.config.checks import expression, template
from bridge.config.job import GIVEN_NAMES, Job, has_templates, templates_of
from bridge.intake.intake import Intake, Wants
from bridge.jobs.registry import Jobs
from bridge.runs.active import ActiveRun
from bridge.store.key_value import KeyValueStore
from bridge.util.encoding import to_json
from cron.language import _
from cron.run import Result, RunError
from heartbeat.check import with_absent_defaults
from heartbeat.expressions.errors import ExpressionError
from heartbeat.expressions.expression import Expression
from heartbeat.expressions.scope import Scope
from heartbeat.expressions.template import Template
from heartbeat.values.payload import is_number
from heartbeat.values.series import counter_step
from heartbeat.values.watch import Gap, Reader, Watch


@dataclass(slots=True)
class RunScope(Scope):
    given: Mapping[str, Any] = field(default_factory=dict)

    def value(self, name: str) -> tuple[Any, Gap | None]:
        value = GIVEN_NAMES.get(name) if self.given.get(name) is None else self.given[name]
        return Scope.value(self, name) if name in self.watches or value is None else (value, None)


@dataclass(frozen=True, slots=True)
class JobValues:
    intake: Intake
    job: Job
    given: Mapping[str, Any] = field(default_factory=dict)

    @property
    def scope(self) -> Scope:
        now = self.intake.now().astimezone(self.job.timezone)
        return RunScope(self.intake.values, _watches(self.job), now, given=self.given)

    def describe(self) -> str:
        given = [f"{name} = {to_json(value)}" for name, value in self.given.items() if value is not None]
        return "\n".join(filter(None, [self.scope.describe(), *given]))

    def render(self, source: str) -> str:
        try:
            return template(source).render(self.scope)
        except (ExpressionError, ValueError) as error:
            raise RunError(_("the {kind}'s template failed: {error}", kind=self.job.kind, error=error)) from None


class JobWatches:
    def __init__(self, jobs: Jobs, intake: Intake, usage: KeyValueStore) -> None:
        self._usage = usage
        self._jobs = jobs
        self._intake = intake
        self._watches: dict[str, dict[Watch, timedelta | None]] = {}
        """For each job, its watches and how much of their past it can use."""
        self._outdated = False

    def load(self) -> None:
        # Not when a job is removed, since an editor takes a file away for a moment.
        for job_id in [each for each in self._usage if not self._jobs.find(each)]:
            del self._usage[job_id]
        self._watches = {e.job.id: _needs(e.job) for e in self._jobs if e.job and e.job.watch}
        self._jobs.defined.connect(self._job_changed)
        self._jobs.removed.connect(self._job_changed)
        self._want()

    def values_of(self, job: Job) -> JobValues | None:
        if self._outdated:
            self._want()
        return JobValues(self._intake, job) if job.watch else None

    def precondition(self, active: ActiveRun) -> Result | None:
        job = active.job
        values = self.values_of(job) or JobValues(self._intake, job)
        values = replace(values, given=active.run.given | self._since_done(active, values.scope))
        active.watched = values if active.run.given or has_templates(job) else None
        if not job.when:
            return None
        scope = values.scope
        truth = expression(job.when).test(scope)
        if truth.holds is None:
            return Result("error", error=_("its `when` is unknown: {cause}", cause=truth.cause))
        if truth.holds:
            return None
        return Result("skipped", reason=f"`{job.when.strip()}` is false ({scope.summary() or 'by the clock'})")

    def _since_done(self, active: ActiveRun, scope: Scope) -> dict[str, Any]:
        job = active.job
        if not (job.timing.is_chore and job.watch and active.state):
            return {}
        # It starts again when the chore is done, and when it is given other counters.
        start = to_json([str(active.state.last_done or active.state.created), job.definition["watch"]])
        stored_start, counters = self._usage.get(job.id, (start, {}))
        counters = counters if stored_start == start else {}
        totals = count_usage(counters, scope)
        self._usage[job.id] = start, counters
        return {"since_done": totals}

    def _job_changed(self, job_id: str) -> None:
        job, before = self._jobs.job(job_id), self._watches.pop(job_id, {})
        if job and job.watch:
            self._watches[job_id] = _needs(job)
        if before != self._watches.get(job_id, {}) and not self._outdated:
            self._outdated = True  # a reload can define thousands of jobs in one go
            asyncio.get_running_loop().call_soon(self._want)

    def _want(self) -> None:
        self._outdated = False
        spans = [(watch, span) for each in self._watches.values() for watch, span in each.items() if span is not None]
        longest = dict(sorted(spans, key=lambda pair: pair[1]))
        self._intake.want("jobs", Wants([watch for each in self._watches.values() for watch in each], longest))


def _needs(job: Job) -> dict[Watch, timedelta | None]:
    watches = _watches(job)
    needs: dict[Watch, timedelta | None] = dict.fromkeys(watches.values())
    for source in _sources(job):
        for name in source.history_needed.keys() & watches.keys():
            needs[watches[name]] = max(needs[watches[name]] or timedelta(), source.history_needed[name])
    return needs


def _watches(job: Job) -> dict[str, Watch]:
    sources = _sources(job)
    reader = Reader(job.trusted, [each.source for each in sources], has_prompt=bool(job.prompt))
    return {name: watch.as_read_by(reader) for name, watch in with_absent_defaults(job.watch, sources).items()}


def _sources(job: Job) -> list[Expression | Template]:
    when = [expression(job.when)] if job.when else []
    return [*when, *(template(source) for _, source in templates_of(job) if job.watch)]


def count_usage(counters: dict[str, tuple[float, float]], scope: Scope) -> dict[str, float]:
    """Brings each counter's last reading and total up to date, and returns the totals of those that have a value.

    It needs no history, so a chore can be years apart.
    """
    totals = {}
    for name in scope.watches:
        value, _ = scope.value(name)
        if is_number(value):
            last, total = counters.get(name, (value, 0))
            if value:  # a zero may be a passing fault, and the next reading shows whether it was a reset
                last, total = value, round(total + counter_step(last, value), 6)
            counters[name] = float(last), total
            totals[name] = int(total) if total % 1 == 0 else total
    return totals
