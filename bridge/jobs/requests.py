"""The requests that look at jobs, pause them, or end their reminders."""

from collections.abc import Callable
from datetime import datetime, tzinfo

from bridge.config import rules
from bridge.config.current import CurrentConfig
from bridge.config.job import Job
from bridge.config.sections import keys
from bridge.jobs.editing import BY_ID, JobEditing
from bridge.jobs.registry import Jobs
from bridge.operations.table import Data, Level, Operations, Request, RequestError
from bridge.store.notifications import NotificationStore
from bridge.store.runs import RUNS_PER_JOB, RunStore
from cron.clock import readable
from cron.syntax import parse_moment_or_delay

DEFAULT_PAGE_JOBS = 500
MAX_PAGE_JOBS = 20_000
WHO = rules.matching(r".{1,100}", "one line of at most 100 characters")
"""The rule for `by`, which says who answered."""


def future_moment(key: str, text: str, zone: tzinfo, now: datetime) -> datetime:
    """A time, or a delay from now."""
    try:
        moment = parse_moment_or_delay(text, zone, now)
    except ValueError as error:
        raise RequestError(f"{key}: {error}, or as a delay such as 2h") from None
    if moment <= now:
        raise RequestError(f"{key}: {text} is in the past; it is now {readable(now, zone)}")
    return moment


def by_id(**more: rules.Rule) -> rules.Rule:
    return keys({"id": rules.text, **more}, ["id"])


def _as_json(job: Job) -> Data:
    """YAML gives only text. A key that the schema reads as a number or a boolean is shown as one."""
    nested = {key: rules.data(value) for key, value in job.definition.items() if isinstance(value, dict)}
    typed = {key: value for key in job.definition if isinstance(value := getattr(job, key, None), int)}
    return job.definition | nested | typed


class JobRequests:
    def __init__(
        self,
        current_config: CurrentConfig,
        jobs: Jobs,
        editing: JobEditing,
        runs: RunStore,
        notifications: NotificationStore,
        end_reminders: Callable[[str], object],
        answer: Callable[[str, str], object],
    ) -> None:
        self._current_config = current_config
        self._jobs = jobs
        self._editing = editing
        self._runs = runs
        self._notifications = notifications
        self._end_reminders = end_reminders
        self._answer = answer

    def register(self, operations: Operations) -> None:
        which = {
            "offset": rules.integer(),
            "limit": rules.integer(),
            "last_status": rules.text,
            "reminding": rules.boolean,
        }
        operations.register("job/list", self._list, keys(which), "read")
        operations.register("job/get", self._get, BY_ID, "read")
        operations.register("job/history", self._history, by_id(limit=rules.integer()), "read")
        operations.register("job/pause", self._pause, by_id(until=rules.text), "control")
        operations.register("job/resume", self._resume, BY_ID, self._level_of_resume)
        operations.register("job/ack", self._ack, by_id(by=WHO), "control")
        operations.register("job/done", self._done, by_id(by=WHO), "control")

    def _list(self, request: Request) -> Data:
        offset, limit = request.body.get("offset", 0), min(request.body.get("limit", DEFAULT_PAGE_JOBS), MAX_PAGE_JOBS)
        status = request.body.get("last_status")
        ids = sorted(entry.state.id for entry in self._jobs if status in (None, entry.state.last_status))
        if request.body.get("reminding"):
            ids = [job_id for job_id in ids if job_id in self._jobs.reminding]
        return {"jobs": [self._jobs.describe(job_id) for job_id in ids[offset : offset + limit]], "total": len(ids)}

    def _get(self, request: Request) -> Data:
        entry = self._jobs.require(request.body["id"])
        definition = self._current_config.redact.data(_as_json(entry.job)) if entry.job else None
        return self._jobs.describe(entry.state.id) | {"definition": definition, "is_file": entry.state.from_file}

    def _history(self, request: Request) -> Data:
        job_id = request.body["id"]
        runs = self._runs.history(job_id, min(request.body.get("limit", 20), RUNS_PER_JOB))
        if not runs:
            self._jobs.require(job_id)
        for run in runs:
            run["deliveries"] = self._notifications.deliveries(run["run_id"])
            found = {delivery["status"] for delivery in run["deliveries"]}
            run["delivery"] = next(
                (s for s in ("failed", "pending", "held", "delivered", "merged") if s in found), None
            )
        return {"runs": runs}

    def _pause(self, request: Request) -> Data:
        entry, until = self._jobs.require(request.body["id"]), request.body.get("until")
        zone = entry.job.timezone if entry.job else self._current_config.config.timezone
        self._jobs.pause(entry, future_moment("until", until, zone, request.received) if until else None)
        if not self._jobs.awaits_done(entry.state.id):  # whose reminders only rest
            self._end_reminders(entry.state.id)
        state = self._jobs.describe(entry.state.id)
        if entry.job and entry.job.heartbeat:
            state["warnings"] = ["its `when` checks go on alerting; 'heartbeat2mqtt alert mute' holds them"]
        return state

    def _level_of_resume(self, body: Data) -> Level:
        job = self._jobs.job(str(body.get("id")))
        return "edit" if job and not job.enabled and not job.trusted else "control"

    def _resume(self, request: Request) -> Data:
        entry = self._jobs.require(request.body["id"])
        if entry.job and not entry.job.enabled:
            if entry.job.trusted:
                raise RequestError(f"the job '{entry.job.id}' has 'enabled: false'; change that in config.yaml")
            self._editing.change(entry.job.id, {"enabled": None}, request)
        self._jobs.resume(entry)
        return self._jobs.describe(entry.state.id)

    def _ack(self, request: Request) -> Data:
        job_id = self._jobs.require(request.body["id"]).state.id
        if self._jobs.awaits_done(job_id):
            return self._jobs.describe(job_id) | {"warnings": ["a chore reminds until it is done or paused"]}
        self._answer(job_id, request.body.get("by", "MQTT"))
        return self._jobs.describe(job_id)

    def _done(self, request: Request) -> Data:
        job_id = self._jobs.require_valid(request.body["id"]).id
        self._jobs.note_done(self._jobs.require(job_id))
        self._answer(job_id, request.body.get("by", "MQTT"))
        return self._jobs.describe(job_id)
