"""The requests `job/…`, which look at jobs, run them, pause them, and change their definitions."""

from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import partial

from bridge.config import rules
from bridge.config.current import CurrentConfig
from bridge.config.definition import chain_mistakes, define_job, job_warnings
from bridge.config.folders import read_definition
from bridge.config.job import JOB, RESERVED_IDS, Job, derive_id
from bridge.config.permissions import Application, Holder, grant, jobs_of
from bridge.config.sections import keys, validate
from bridge.jobs.folder import JobsFolder
from bridge.jobs.registry import Jobs
from bridge.notify.reminders import Reminders
from bridge.operations.table import Data, Level, Operations, Request, RequestError, by_id
from bridge.runs.runner import Runner
from bridge.store.notifications import NotificationStore
from bridge.store.runs import RUNS_PER_JOB, RunStore
from cron.clock import iso, readable
from cron.run import Result
from cron.schedule import Once
from cron.syntax import moment_from_now, parse_moment

DEFAULT_PAGE_JOBS = 500
MAX_PAGE_JOBS = 20_000
WHO = rules.matching(r".{1,100}", "one line of at most 100 characters")
"""The rule for `by`, which says who answered."""


def future_moment(key: str, text: str, zone: tzinfo, now: datetime) -> datetime:
    """Reads a time, or a delay from now. Raises RequestError unless it lies ahead."""
    try:
        moment = moment_from_now(text, zone, now) or parse_moment(text, zone)
    except ValueError as error:
        raise RequestError(f"{key}: {error}, or as a delay such as 2h") from None
    if moment <= now:
        raise RequestError(f"{key}: {text} is in the past; it is now {readable(now, zone)}")
    return moment


def _as_json(job: Job) -> Data:
    """Returns the definition with its numbers and booleans typed, since YAML gives only text."""
    nested = {key: rules.data(value) for key, value in job.definition.items() if isinstance(value, dict)}
    typed = {key: value for key in job.definition if isinstance(value := getattr(job, key, None), int)}
    return job.definition | nested | typed


@dataclass
class JobRequests:
    _current_config: CurrentConfig
    _jobs: Jobs
    _folder: JobsFolder
    _runs: RunStore
    _notifications: NotificationStore
    _reminders: Reminders
    _runner: Runner

    def register(self, operations: Operations) -> None:
        which = keys(
            {"offset": rules.integer(), "limit": rules.integer(), "last_status": rules.text, "reminding": rules.boolean}
        )
        operations.register("job/list", self._list, which, "read")
        operations.register("job/get", self._get, by_id(), "read")
        operations.register("job/history", self._history, by_id(limit=rules.integer()), "read")
        operations.register("job/preview", self._preview, by_id(), "read")
        operations.register("job/pause", self._pause, by_id(until=rules.text), "control")
        operations.register("job/resume", self._resume, by_id(), self._level_of_resume)
        operations.register("job/ack", self._ack, by_id(by=WHO), "control")
        operations.register("job/done", self._done, by_id(by=WHO), "control")
        operations.register("job/run", self._run, by_id(mode=rules.one_of("force", "due")), "control")
        operations.register("job/cancel", self._cancel, by_id(), "control")
        operations.register("job/add", self._add, rules.anything, "edit")
        operations.register("job/update", self._update, rules.anything, "edit")
        operations.register("job/remove", self._remove, by_id(), "edit")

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
        if not self._jobs.awaits_done(entry.state.id):  # a due chore's reminders go on after the pause
            self._reminders.end(entry.state.id)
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
            self._change(entry.job.id, {"enabled": None}, request)
        self._jobs.resume(entry)
        return self._jobs.describe(entry.state.id)

    def _ack(self, request: Request) -> Data:
        job_id = self._jobs.require(request.body["id"]).state.id
        if self._jobs.awaits_done(job_id):
            return self._jobs.describe(job_id) | {"warnings": ["a chore reminds until it is done or paused"]}
        self._reminders.answer(job_id, request.body.get("by", "MQTT"))
        return self._jobs.describe(job_id)

    def _done(self, request: Request) -> Data:
        job_id = self._jobs.require_valid(request.body["id"]).id
        self._jobs.note_done(self._jobs.require(job_id))
        self._reminders.answer(job_id, request.body.get("by", "MQTT"))
        return self._jobs.describe(job_id)

    def _preview(self, request: Request) -> Data:
        job = self._jobs.require_valid(request.body["id"])
        action = self._runner.actions.get(job.kind)
        shown = self._current_config.redact.data(action.preview(job)) if action and action.preview else {"prompt": None}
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

    def _change(self, job_id: str, changes: Data, request: Request) -> None:
        self._require_editable(job_id)
        # From the file, not from memory: it may have been edited a moment ago, or be what makes the job invalid.
        before = read_definition(self._folder.path_of(job_id), "job")
        definition = {key: value for key, value in (before | changes).items() if value is not None}
        moved = any(definition.get(key) != before.get(key) for key in ("schedule", "timezone"))
        self._folder.write(self._define(job_id, definition, request, must_be_ahead=moved), is_edit=True)

    def _add(self, request: Request) -> Data:
        definition = {key: value for key, value in request.body.items() if value is not None and key != "id"}
        given = request.body.get("id")
        job_id = _derive_id(request) if given is None else validate(keys({"id": rules.identifier}), {"id": given})["id"]
        job = self._define(job_id, definition, request, must_be_ahead=True)
        existing = self._jobs.job(job_id)
        if request.repeated and existing is None and self._has_run_since(job_id, request.received):
            # The first attempt wrote the file, and the one-shot has run and been deleted since.
            return {"id": job_id, "state": "completed", "schedule": job.schedule, "next_run": None, "slots": []}
        if not (request.repeated and existing and existing.digest == job.digest):
            taken = self._jobs.find(job_id) or self._folder.path_of(job_id).exists()
            if taken and not (self._jobs.is_finished_one_shot(job_id) and self._folder.is_current(job_id)):
                raise RequestError(f"there is already a job '{job_id}'; job/update changes it")
            self._folder.write(job, reset_state=True)
        return self._state_with_slots(job_id)

    def _update(self, request: Request) -> Data:
        changes = dict(request.body)
        job_id = validate(by_id(), {"id": changes.pop("id", None)})["id"]
        known = JOB.json_schema["properties"]
        if job_id and (entry := self._jobs.find(job_id)) and not entry.mistake:
            validate(keys(dict.fromkeys(known, rules.anything)), changes)  # also a misspelt key that is null
        self._change(job_id, changes, request)
        return self._state_with_slots(job_id)

    def _remove(self, request: Request) -> Data:
        job_id = request.body["id"]
        if request.repeated and self._jobs.find(job_id) is None:
            return {"id": job_id}
        self._require_editable(job_id)
        state = self._jobs.describe(job_id)
        buttons = [button.run for button in job.buttons] if (job := self._jobs.job(job_id)) else []
        self._folder.delete([job_id, *jobs_of(self._current_config.config, Holder("jobs", job_id), buttons)])
        self._runner.cancel(job_id, "the job was removed")
        return state | {"next_run": None}

    def _has_run_since(self, job_id: str, moment: datetime) -> bool:
        return any(datetime.fromisoformat(run["started"]) >= moment for run in self._runs.history(job_id, 1))

    def _require_editable(self, job_id: str) -> None:
        job = self._jobs.require(job_id).job
        if job and job.trusted:
            key = job_id if job_id in RESERVED_IDS else "jobs"
            raise RequestError(
                f"the job '{job_id}' belongs to config.yaml; pause it, or edit it there under '{key}'", "refused"
            )

    def _define(self, job_id: str, definition: Data, request: Request, *, must_be_ahead: bool) -> Job:
        config, now, holder = self._current_config.config, request.received, Holder("jobs", job_id)
        schedule = definition.get("schedule")
        zone = self._zone(definition)
        if isinstance(schedule, str) and (moment := moment_from_now(schedule, zone, now)):
            whole_second = (moment + timedelta(microseconds=999_999)).replace(microsecond=0)
            definition = definition | {"schedule": iso(whole_second, zone)}
        application = Application(config, holder, by_owner=request.by_owner)
        define = partial(define_job, job_id, settings=config, trusted=False, permissions=application)
        job: Job = validate(define, definition)
        if must_be_ahead and isinstance(job.timing.schedule, Once) and job.timing.schedule.at < now:
            raise RequestError(f"schedule: {job.schedule} is in the past; it is now {readable(now, job.timezone)}")
        known = {entry.state.id: entry.job for entry in self._jobs} | {job_id: job} if job.timing.leader else {}
        for mistake in chain_mistakes([job], known):
            raise RequestError(f"schedule: {mistake.message}")
        grant(config, holder, application.wanted)
        return job

    def _zone(self, definition: Data) -> tzinfo:
        given = validate(keys({"timezone": rules.zone}), {"timezone": definition.get("timezone")})
        zone: tzinfo = given.get("timezone", self._current_config.config.timezone)
        return zone

    def _state_with_slots(self, job_id: str) -> Data:
        warnings = list(job_warnings(self._jobs.require_valid(job_id), self._current_config.config))
        return self._jobs.describe(job_id) | {"slots": self._jobs.next_slots(job_id), "warnings": warnings}


def _derive_id(request: Request) -> str:
    """Derives it from the request alone, so that one that is sent again after a crash finds the same file."""
    words = next((text for key in ("name", "message", "prompt") if isinstance(text := request.body.get(key), str)), "")
    return derive_id(words, f"{request.key} {request.received.timestamp():.0f}")
