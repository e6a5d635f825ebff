"""Lately: what happened to the alerts of all checks, what else was sent, and who answered."""

from datetime import datetime

from bridge.web.client import Fields, OperationsClient
from bridge.web.rendering import Page

MAX_SHOWN = 100
_SINCE = "30d"


async def show(client: OperationsClient, query: Fields) -> Page:
    names = await client.names_of_checks()
    past = (await client.ask("alert/history", since=_SINCE, limit=MAX_SHOWN))["events"]
    sent = await client.ask("notification/list", since=_SINCE)
    labels: dict[str, str] = {}
    for check_id in {each["check"] for each in past if each["key"]}.intersection(names):
        labels |= (await client.ask("check/describe", id=check_id))["labels"]
    texts = {each["job"]: each["message"] for each in reversed(sent["notifications"])}
    events = [
        *(each | {"type": "event"} for each in past),
        *(each | {"type": "answer", "message": texts.get(each["job"], each["job"])} for each in sent["answers"]),
        # That of a check is in its events already, unless it did not arrive.
        *(each | {"type": "sent"} for each in sent["notifications"] if not each["check"] or each["error"]),
    ]
    events.sort(key=lambda each: datetime.fromisoformat(each["time"]), reverse=True)
    return Page("lately", {"events": events[:MAX_SHOWN], "names": names, "labels": labels})
