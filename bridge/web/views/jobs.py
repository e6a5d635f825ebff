"""Reminders, chores and the other jobs: their next and last runs, and the form that adds or edits a reminder."""

from datetime import timedelta
from zoneinfo import ZoneInfo

from bridge.config.job import is_derived
from bridge.operations.table import Data, RequestError
from bridge.util.redaction import HIDDEN
from bridge.web.client import Fields, OperationsClient, Page, Paging
from bridge.web.schedules import When, schedule_from, when_of
from bridge.web.views.check import as_list

_JOBS_PER_PAGE = 25
_RUNS_PER_JOB = 3
_NAMES = {"message": "Reminder", "drill": "Test alarm"}


async def show(client: OperationsClient, query: Fields) -> Page:
    total = (await client.ask("job/list", limit=0))["total"]
    paging = Paging.of(query, total, _JOBS_PER_PAGE)
    listed = (await client.ask("job/list", offset=paging.start, limit=paging.size))["jobs"]
    jobs = [job for each in listed if (job := await described(client, each["id"]))]
    soon = client.now() + timedelta(hours=1)
    usage = await client.ask("usage/list")
    undelivered = (await client.ask("notification/list", undelivered=True))["notifications"]
    context = {
        "jobs": sorted(jobs, key=lambda job: (not job["reminding"], job["action"] != "message")),
        "undelivered": [each for each in undelivered if each["job"] and not each["check"]],
        "paging": paging,
        "tokens": next((day for day in usage["days"] if day["day"] == client.now().date().isoformat()), None),
        "stopped": usage["stopped"],
        "when": When("once", f"{soon:%H}:00", f"{soon:%Y-%m-%d}"),
        "targets": await client.targets(),
    }
    return Page("jobs", context)


async def show_form(client: OperationsClient, query: Fields) -> Page:
    job = await client.ask("job/get", id=query.get("id"))
    definition = job["definition"] or {}
    context = {
        "job": job,
        "definition": definition,
        "when": _when(client, job),
        "targets": await client.targets(),
        "deliver": as_list(definition.get("deliver")),
        "remind": ", ".join(as_list(definition.get("remind"))),
    }
    return Page("job_edit", context)


async def add(client: OperationsClient, form: Fields) -> Data:
    return await client.ask("job/add", **_keys(form))


async def save(client: OperationsClient, form: Fields) -> Data:
    """Sends only the keys that differ, so that the others stay as they were written."""
    job = await client.ask("job/get", id=form.get("id"))
    before = job["definition"] or {}
    changes = {key: value for key, value in _keys(form).items() if as_list(value) != as_list(before.get(key))}
    if "schedule" in changes and _when(client, job | {"schedule": changes["schedule"]}) == _when(client, job):
        del changes["schedule"]
    if HIDDEN in str(changes):
        raise RequestError("its message holds a secret, so it can be changed only in its file")
    return await client.ask("job/update", id=job["id"], **changes)


async def described(client: OperationsClient, job_id: str) -> Data | None:
    """Returns None if it was removed since it was listed."""
    try:
        job = await client.ask("job/get", id=job_id)
        runs = (await client.ask("job/history", id=job_id, limit=_RUNS_PER_JOB))["runs"]
    except RequestError as error:
        if error.code == "not_found":
            return None
        raise
    definition = job["definition"] or {}
    text = None if "watch" in definition else definition.get("message") or definition.get("prompt")
    has_name = job["name"] != job_id or not (text or is_derived(job_id))
    return job | {
        "title": job["name"] if has_name else text or _NAMES.get(job["action"], "Scheduled job"),
        "text": text if has_name else None,
        "when": _when(client, job),
        "zone": definition.get("timezone"),
        "runs": runs,
    }


def _when(client: OperationsClient, job: Data) -> When:
    zone = (job["definition"] or {}).get("timezone")
    return when_of(job["schedule"], ZoneInfo(zone) if zone else client.zone)


def _keys(form: Fields) -> Data:
    remind = [each.strip() for each in form.get("remind", "").split(",") if each]
    return {
        "message": form.get("message", "").replace("\r\n", "\n") or None,
        "schedule": schedule_from(form, "schedule"),
        "remind": remind[0] if len(remind) == 1 else remind or None,
        "deliver": form.getlist("deliver") or None,
    }
