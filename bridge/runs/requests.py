"""The requests that start, cancel or preview a job's run."""

from bridge.config import rules
from bridge.config.job import Job
from bridge.jobs.editing import BY_ID
from bridge.jobs.registry import Jobs
from bridge.jobs.requests import by_id
from bridge.operations.table import Data, Operations, Request
from bridge.runs.runner import Runner
from bridge.store.runs import RunStore
from bridge.util.redaction import Redactor
from cron.run import Result


class RunRequests:
    def __init__(self, jobs: Jobs, runner: Runner, runs: RunStore, redact: Redactor) -> None:
        self._jobs = jobs
        self._runner = runner
        self._runs = runs
        self._redact = redact

    def register(self, operations: Operations) -> None:
        operations.register("job/preview", self._preview, BY_ID, "read")
        operations.register("job/run", self._run, by_id(mode=rules.one_of("force", "due")), "control")
        operations.register("job/cancel", self._cancel, BY_ID, "control")

    def _preview(self, request: Request) -> Data:
        job = self._jobs.require_valid(request.body["id"])
        action = self._runner.actions.get(job.kind)
        shown = self._redact.data(action.preview(job)) if action and action.preview else {"prompt": None}
        return {"id": job.id, "action": job.kind, "slots": self._jobs.next_slots(job.id)} | dict(shown)

    def _run(self, request: Request) -> Data:
        job = self._jobs.require_valid(request.body["id"])
        if request.body.get("mode") == "due":
            run_id = self._run_if_due(job, request)
        else:
            run_id = self._runner.start(job, request.trigger).run.id
        return self._jobs.describe(job.id) | {"run_id": run_id}

    def _run_if_due(self, job: Job, request: Request) -> str:
        if not self._jobs.scheduler.claim_if_due(job.id):
            return self._runner.record_not_run(job, request.trigger, Result("skipped", reason="the job is not due")).id
        running = (active.run.id for active in self._runner.active if active.lane == job.id)
        return next(running, None) or str(self._runs.history(job.id, 1)[0]["run_id"])

    def _cancel(self, request: Request) -> Data:
        job_id = self._jobs.require(request.body["id"]).state.id
        return self._jobs.describe(job_id) | {"cancelled": self._runner.cancel(job_id, "cancelled by request")}
