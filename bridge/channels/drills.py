"""The job action `drill`: a test alarm that somebody has to acknowledge."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from bridge.checks.registry import CheckRegistry
from bridge.config.job import Job
from bridge.runs.active import ActiveRun, Outcome
from bridge.store.notifications import Notification
from cron.clock import Clock
from cron.decision import Decision, Note
from cron.duration import format_duration
from cron.language import _
from cron.run import Result
from cron.wording import worded_duration


@dataclass(slots=True)
class Drills:
    clock: Clock
    registry: CheckRegistry
    every_way: Callable[[], tuple[str, ...]]
    _waiting: dict[str, tuple[str, asyncio.Future[str]]] = field(default_factory=dict)
    """For each job, the id of its run, and who has acknowledged."""

    def awaits(self, notification: Notification) -> bool:
        run_id, answer = self._waiting.get(notification.job or "", ("", None))
        return run_id == notification.run_id and answer is not None and not answer.done()

    def acknowledge(self, job_id: str, by: str) -> None:
        if job_id in self._waiting and not (answer := self._waiting[job_id][1]).done():
            answer.set_result(by)

    async def perform(self, active: ActiveRun) -> Outcome:
        job, targets = active.job, self._targets(active.job)
        assert job.drill
        answer: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._waiting[job.id] = active.run.id, answer
        text = _("This is a test alarm, and nothing is wrong. Acknowledge it to show that a real one would reach you.")
        alarm = Note("alert", text, title=_("Test alarm"), deliver=targets, priority="urgent", tag=f"drill.{job.id}")
        try:
            active.tell(alarm)
            async with self.clock.timeout(job.drill):
                by = await answer
        except TimeoutError:
            return self._failure(alarm, worded_duration(job.drill))
        finally:
            del self._waiting[job.id]
        result = Result("ok", f"Acknowledged by {by} after {format_duration(self.clock.now() - active.run.started)}")
        return Outcome(result, Decision("already_sent", "The test alarm was acknowledged."), counts_failure=False)

    def _targets(self, job: Job) -> tuple[str, ...]:
        """Gives the job's own, or else those of the urgent checks."""
        urgent = (check for check in self.registry.checks.values() if check.priority == "urgent")
        theirs = (target for check in urgent for target in check.deliver or self.registry.job_of(check).deliver)
        return job.deliver if "deliver" in job.definition else tuple(dict.fromkeys(theirs)) or job.deliver

    def _failure(self, alarm: Note, waited: str) -> Outcome:
        """Tells by every way, also the one that was tried, for a home that has no other."""
        text = _(
            "Nobody acknowledged the test alarm within {duration}, so a real one may not reach you. It went to {ways}.",
            duration=waited,
            ways=", ".join(alarm.deliver or ()),
        )
        note = replace(alarm, kind="failure", message=text, deliver=self.every_way(), priority="normal", tag=None)
        result = Result("error", error=_("nobody acknowledged the test alarm within {duration}", duration=waited))
        return Outcome(
            result, Decision("failure", "The test alarm was not acknowledged.", (note,)), counts_failure=False
        )
