"""The requests that look at jobs or control them."""

from collections.abc import Callable
from datetime import datetime, tzinfo

from bridge.app.core import Core
from bridge.config import rules
from bridge.config.job import Job
from bridge.config.sections import keys
from bridge.jobs.editing import BY_ID, JobEditing
from bridge.operations.table import Data, Level, Request, RequestError
from bridge.store.runs import RUNS_PER_JOB
from cron.clock import readable
from cron.run import Result
from cron.syntax import parse_moment_or_delay

DEFAULT_PAGE, LARGEST_PAGE = 500, 20_000


def future_moment(key: str, text: str, zone: tzinfo, now: datetime) -> datetime:
    """A time, or a delay from now."""
    try:
        moment = parse_moment_or_delay(text, zone, now)
    except ValueError as error:
        raise RequestError(f"{key}: {error}, or as a delay such as 2h") from None
    if moment <= now:
        raise RequestError(f"{key}: {text} is in the past; it is now {readable(now, zone)}")
    return moment


def _as_json(job: Job) -> Data:
    """YAML gives only text. A key that the schema reads as a number or a boolean is shown as one."""
    nested = {key: rules.data(value) for key, value in job.definition.items() if isinstance(value, dict)}
    typed = {key: value for key in job.definition if isinstance(value := getattr(job, key, None), int)}
    return job.definition | nested | typed


class JobRequests:
    def __init__(self, core: Core, editing: JobEditing) -> None:
        self._core = core
        self._jobs = core.jobs
        self._editing = editing

    def register(self) -> None:
        def by_id(**more: rules.Rule) -> rules.Rule:
            return keys({"id": rules.text, **more}, ["id"])

        table: dict[str, tuple[Callable[[Request], Data], rules.Rule, Level | Callable[[Data], Level]]] = {
            "list": (self._list, keys({"offset": rules.integer(), "limit": rules.integer()}), "read"),
            "get": (self._get, BY_ID, "read"),
            "history": (self._history, by_id(limit=rules.integer()), "read"),
            "preview": (self._preview, BY_ID, "read"),
            "run": (self._run, by_id(mode=rules.one_of("force", "due")), "control"),
            "pause": (self._pause, by_id(until=rules.text), "control"),
            "resume": (self._resume, BY_ID, self._level_of_resume),
            "cancel": (self._cancel, BY_ID, "control"),
            "ack": (self._ack, BY_ID, "control"),
        }
        for verb, (handler, rule, level) in table.items():
            self._core.operations.register(f"job/{verb}", handler, rule, level)

    def _list(self, request: Request) -> Data:
        offset, limit = request.body.get("offset", 0), min(request.body.get("limit", DEFAULT_PAGE), LARGEST_PAGE)
        ids = sorted(entry.state.id for entry in self._jobs)
        return {"jobs": [self._jobs.describe(job_id) for job_id in ids[offset : offset + limit]], "total": len(ids)}

    def _get(self, request: Request) -> Data:
        entry = self._jobs.require(request.body["id"])
        definition = self._core.redact.data(_as_json(entry.job)) if entry.job else None
        return self._jobs.describe(entry.state.id) | {"definition": definition}

    def _history(self, request: Request) -> Data:
        job_id = request.body["id"]
        runs = self._core.runs.history(job_id, min(request.body.get("limit", 20), RUNS_PER_JOB))
        if not runs:
            self._jobs.require(job_id)
        for run in runs:
            run["deliveries"] = self._core.notifications.deliveries(run["run_id"])
            found = {delivery["status"] for delivery in run["deliveries"]}
            run["delivery"] = next(
                (s for s in ("failed", "pending", "held", "delivered", "merged") if s in found), None
            )
        return {"runs": runs}

    def _preview(self, request: Request) -> Data:
        job = self._jobs.require_valid(request.body["id"])
        action = self._core.runner.actions.get(job.kind)
        shown = self._core.redact.data(action.preview(job)) if action and action.preview else {"prompt": None}
        return {"id": job.id, "action": job.kind, "slots": self._jobs.next_slots(job.id)} | dict(shown)

    def _run(self, request: Request) -> Data:
        job = self._jobs.require_valid(request.body["id"])
        if request.body.get("mode") == "due":
            run_id = self._run_if_due(job, request)
        else:
            run_id = self._core.runner.start(job, request.trigger).run.id
        return self._jobs.describe(job.id) | {"run_id": run_id}

    def _run_if_due(self, job: Job, request: Request) -> str:
        if not self._jobs.scheduler.claim_if_due(job.id):
            return self._core.runner.pass_over(job, request.trigger, Result("skipped", reason="the job is not due")).id
        going = (active.run.id for active in self._core.runner.active if active.lane == job.id)
        return next(going, None) or str(self._core.runs.history(job.id, 1)[0]["run_id"])

    def _pause(self, request: Request) -> Data:
        entry, until = self._jobs.require(request.body["id"]), request.body.get("until")
        zone = entry.job.timezone if entry.job else self._core.config.timezone
        self._jobs.pause(entry, future_moment("until", until, zone, request.received) if until else None)
        self._core.reminders.end(entry.state.id)
        return self._jobs.describe(entry.state.id)

    def _level_of_resume(self, body: Data) -> Level:
        job = self._jobs.job(str(body.get("id")))
        return "edit" if job and not job.enabled and not job.trusted else "control"

    def _resume(self, request: Request) -> Data:
        entry = self._jobs.require(request.body["id"])
        if entry.job and not entry.job.enabled:
            if entry.job.trusted:
                raise RequestError(f"the job '{entry.job.id}' has 'enabled: false'; change that in config.yaml")
            self._editing.change(entry.job.id, {"enabled": None}, request.received)
        self._jobs.resume(entry)
        return self._jobs.describe(entry.state.id)

    def _cancel(self, request: Request) -> Data:
        job_id = self._jobs.require(request.body["id"]).state.id
        return self._jobs.describe(job_id) | {"cancelled": self._core.runner.cancel(job_id, "cancelled by request")}

    def _ack(self, request: Request) -> Data:
        job_id = self._jobs.require(request.body["id"]).state.id
        self._core.reminders.end(job_id)
        return self._jobs.describe(job_id)
