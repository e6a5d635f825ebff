"""The requests that change a job's definition."""

from collections.abc import Callable
from datetime import datetime, timedelta, tzinfo
from functools import partial

from bridge.config import rules
from bridge.config.chains import chain_mistakes
from bridge.config.current import CurrentConfig
from bridge.config.definition import define_job
from bridge.config.folders import read_definition
from bridge.config.grants import Holder, grant, jobs_of
from bridge.config.ids import derive_id
from bridge.config.job import JOB, RESERVED_IDS, Job
from bridge.config.permissions import Application
from bridge.config.sections import keys, validate
from bridge.jobs.folder import JobsFolder
from bridge.jobs.registry import Jobs
from bridge.jobs.warnings import job_warnings
from bridge.operations.table import Data, Operations, Request, RequestError
from bridge.store.runs import RunStore
from cron.clock import iso, readable
from cron.schedule import Once
from cron.syntax import moment_from_now

BY_ID = keys({"id": rules.text}, ["id"])


class JobEditing:
    def __init__(
        self,
        current_config: CurrentConfig,
        jobs: Jobs,
        folder: JobsFolder,
        runs: RunStore,
        cancel_run: Callable[[str, str], object],
    ) -> None:
        self._current_config = current_config
        self._jobs = jobs
        self._folder = folder
        self._runs = runs
        self._cancel_run = cancel_run

    def register(self, operations: Operations) -> None:
        operations.register("job/add", self._add, rules.anything, "edit")
        operations.register("job/update", self._update, rules.anything, "edit")
        operations.register("job/remove", self._remove, BY_ID, "edit")

    def change(self, job_id: str, changes: Data, request: Request) -> None:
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
        job_id = validate(BY_ID, {"id": changes.pop("id", None)})["id"]
        known = JOB.json_schema["properties"]
        if job_id and (entry := self._jobs.find(job_id)) and not entry.mistake:
            validate(keys(dict.fromkeys(known, rules.anything)), changes)  # also a misspelt key that is null
        self.change(job_id, changes, request)
        return self._state_with_slots(job_id)

    def _remove(self, request: Request) -> Data:
        job_id = request.body["id"]
        if request.repeated and self._jobs.find(job_id) is None:
            return {"id": job_id}
        self._require_editable(job_id)
        state = self._jobs.describe(job_id)
        buttons = [button.run for button in job.buttons] if (job := self._jobs.job(job_id)) else []
        self._folder.delete([job_id, *jobs_of(self._current_config.config, Holder("jobs", job_id), buttons)])
        self._cancel_run(job_id, "the job was removed")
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
    """From the request alone, so that one that is sent again after a crash finds the same file."""
    words = next((text for key in ("name", "message", "prompt") if isinstance(text := request.body.get(key), str)), "")
    return derive_id(words, f"{request.key} {request.received.timestamp():.0f}")
