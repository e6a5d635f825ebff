"""Who is told by which channel, a test or a drill, and what was told and answered lately."""

from contextlib import suppress
from datetime import datetime

from bridge.channels.diagnose import TEST_MESSAGE
from bridge.operations.table import Data, RequestError
from bridge.web.client import Fields, OperationsClient, Page
from bridge.web.views.jobs import described
from cron.language import _, translate

DRILL_ID = "page-drill"
# Such a job runs once, and then removes itself.
_AT_ONCE = "in 1s"
MAX_SHOWN_EVENTS = 100
_SINCE = "30d"


async def show(client: OperationsClient, query: Fields) -> Page:
    listed = await client.ask("channel/list")
    known = {"people", "none", "last", "local", *(channel["name"] for channel in listed["channels"])}
    context = listed | {
        "names": await client.names_of_checks(),
        "missing": [each["target"] for each in listed["targets"] if each["target"].partition(":")[0] not in known],
        "drill_runs": False,
        "drill": None,
    }
    with suppress(RequestError):
        context["drill_runs"] = (await client.ask("job/get", id=DRILL_ID))["state"] != "completed"
    with suppress(RequestError):
        context["drill"] = next(iter((await client.ask("job/history", id=DRILL_ID, limit=1))["runs"]), None)
    return Page("notifications", context)


async def send_test(client: OperationsClient, form: Fields) -> Data:
    text, target = translate(TEST_MESSAGE), form.get("id", "")
    return await client.ask("job/add", name="heartbeat2mqtt", schedule=_AT_ONCE, message=text, deliver=target)


async def send_drill(client: OperationsClient, form: Fields) -> Data:
    return await client.ask("job/add", id=DRILL_ID, name=_("Test alarm"), schedule=_AT_ONCE, drill="5m")


async def show_lately(client: OperationsClient, query: Fields) -> Page:
    names = await client.names_of_checks()
    past = (await client.ask("alert/history", since=_SINCE, limit=MAX_SHOWN_EVENTS))["events"]
    sent = await client.ask("notification/list", since=_SINCE)
    labels: dict[str, str] = {}
    for check_id in {each["check"] for each in past if each["key"]}.intersection(names):
        labels |= (await client.ask("check/describe", id=check_id))["labels"]
    texts = {each["job"]: each["message"] for each in reversed(sent["notifications"])}
    for job_id in {each["job"] for each in sent["answers"]} - texts.keys():  # a chore that was done before it was due
        job = await described(client, job_id)
        texts[job_id] = job["title"] if job else "A job that has been removed"
    events = [
        *(each | {"type": "event"} for each in past),
        *(each | {"type": "answer", "message": texts[each["job"]]} for each in sent["answers"]),
        # That of a check is in its events already, unless it did not arrive.
        *(each | {"type": "sent"} for each in sent["notifications"] if not each["check"] or each["error"]),
    ]
    events.sort(key=lambda each: datetime.fromisoformat(each["time"]), reverse=True)
    return Page("lately", {"events": events[:MAX_SHOWN_EVENTS], "names": names, "labels": labels})
