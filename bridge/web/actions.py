"""What the buttons do. Each is one request, so a form can reach no other."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bridge.operations.table import Data
from bridge.web.client import Fields, OperationsClient
from bridge.web.views.check import save_numbers

BY = "the page"


@dataclass(frozen=True, slots=True)
class FormAction:
    perform: Callable[[OperationsClient, Fields], Awaitable[Data]]
    done: str
    view: str
    """Where a browser without the script goes afterwards."""


def _request(name: str, *keys: str, **fixed: str) -> Callable[[OperationsClient, Fields], Awaitable[Data]]:
    return lambda client, form: client.ask(name, **{key: form[key] for key in keys if form.get(key)}, **fixed)


ACTIONS = {
    "ack": FormAction(
        _request("check/ack", "id", "key", by=BY), "Acknowledged. There will be no more reminders.", "./"
    ),
    "snooze": FormAction(_request("check/snooze", "id", "key", "for", by=BY), "Snoozed.", "./"),
    "unack": FormAction(_request("check/unack", "id", "key", by=BY), "No longer acknowledged.", "./"),
    "unsnooze": FormAction(_request("check/unsnooze", "id", "key", by=BY), "No longer snoozed.", "./"),
    "resolve": FormAction(
        _request("check/resolve", "id", "key", by=BY), "Closed. It opens again if it still holds.", "./"
    ),
    "pause-check": FormAction(_request("check/pause", "id", by=BY), "The check is paused.", "./"),
    "resume-check": FormAction(_request("check/resume", "id", by=BY), "The check is resumed.", "./"),
    "mute": FormAction(_request("heartbeat/mute", "for", "urgent", by=BY), "Muted.", "./"),
    "unmute": FormAction(_request("heartbeat/unmute", by=BY), "No longer muted.", "./"),
    "save-check": FormAction(save_numbers, "Saved. The change is in service.", "./"),
    "suggest": FormAction(_request("suggestion/add", "text"), "Here is the suggestion.", "suggestions"),
    "accept": FormAction(_request("suggestion/accept", "id"), "Accepted. The check is in service.", "suggestions"),
    "dismiss": FormAction(_request("suggestion/dismiss", "id"), "Dismissed.", "suggestions"),
    "run-job": FormAction(_request("job/run", "id"), "The job has been started.", "jobs"),
    "done-job": FormAction(_request("job/done", "id", by=BY), "Noted as done.", "jobs"),
    "pause-job": FormAction(_request("job/pause", "id"), "The job is paused.", "jobs"),
    "resume-job": FormAction(_request("job/resume", "id"), "The job is resumed.", "jobs"),
    "remind": FormAction(_request("job/add", "message", "schedule"), "The reminder is set.", "jobs"),
}
