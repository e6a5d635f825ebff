"""Ways: who is told by which way, whether each works, and a test or a drill."""

from contextlib import suppress

from bridge.channels.diagnose import TEST_MESSAGE
from bridge.operations.table import Data, RequestError
from bridge.web.client import Fields, OperationsClient
from bridge.web.rendering import Page
from cron.language import _, translate

DRILL_ID = "page-drill"
# Such a job runs once, and then removes itself.
_AT_ONCE = "in 1s"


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
    return Page("ways", context)


async def send_test(client: OperationsClient, form: Fields) -> Data:
    text, target = translate(TEST_MESSAGE), form.get("id", "")
    return await client.ask("job/add", name="heartbeat2mqtt", schedule=_AT_ONCE, message=text, deliver=target)


async def send_drill(client: OperationsClient, form: Fields) -> Data:
    return await client.ask("job/add", id=DRILL_ID, name=_("Test alarm"), schedule=_AT_ONCE, drill="5m")
