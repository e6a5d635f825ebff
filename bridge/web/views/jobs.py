"""Jobs: their next and last runs, and the tokens of today."""

from bridge.operations.table import Data, RequestError
from bridge.web.client import Fields, OperationsClient
from bridge.web.paging import Paging
from bridge.web.rendering import Page

_JOBS_PER_PAGE = 25
_RUNS_PER_JOB = 3


async def show(client: OperationsClient, query: Fields) -> Page:
    total = (await client.ask("job/list", limit=0))["total"]
    paging = Paging.of(query, total, _JOBS_PER_PAGE)
    jobs = (await client.ask("job/list", offset=paging.start, limit=paging.size))["jobs"]
    usage = await client.ask("usage/list")
    context = {
        "jobs": [job | {"runs": await _runs(client, job["id"])} for job in jobs],
        "paging": paging,
        "today": next((day for day in usage["days"] if day["day"] == client.today().isoformat()), None),
        "stopped": usage["stopped"],
    }
    return Page("jobs", context)


async def _runs(client: OperationsClient, job_id: str) -> list[Data]:
    try:
        return list((await client.ask("job/history", id=job_id, limit=_RUNS_PER_JOB))["runs"])
    except RequestError as error:
        if error.code == "not_found":  # removed since it was listed
            return []
        raise
