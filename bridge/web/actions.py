"""What the buttons do. A form can reach no request and no key but those that are named here."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bridge.operations.table import Data
from bridge.web.client import Fields, OperationsClient
from bridge.web.views import add, check, jobs, notifications

BY = "the page"

_Perform = Callable[[OperationsClient, Fields], Awaitable[Data]]


@dataclass(frozen=True, slots=True)
class FormAction:
    perform: _Perform
    done: str
    view: str = "./"
    """Where the browser goes afterwards, if it has no script or the form ends its view."""
    undo: str | None = None
    """The action that takes it back, given the `id` and `kind` of the answer and the `key` of the form."""


def _request(name: str, *keys: str, **fixed: str) -> _Perform:
    return lambda client, form: client.ask(name, **{key: form[key] for key in keys if form.get(key)}, **fixed)


async def _remove(client: OperationsClient, form: Fields) -> Data:
    return await client.ask("job/remove" if form.get("kind") == "job" else "check/remove", id=form.get("id"))


async def _add_sentence(client: OperationsClient, form: Fields) -> Data:
    client.sentences.add(form.get("text", ""))
    return {}


async def _drop_sentence(client: OperationsClient, form: Fields) -> Data:
    client.sentences.drop(form.get("id", ""))
    return {}


ACTIONS = {
    "ack": FormAction(
        _request("check/ack", "id", "key", by=BY), "Acknowledged. There will be no more reminders.", undo="unack"
    ),
    "snooze": FormAction(_request("check/snooze", "id", "key", "for", by=BY), "Snoozed.", undo="unsnooze"),
    "unack": FormAction(_request("check/unack", "id", "key", by=BY), "No longer acknowledged."),
    "unsnooze": FormAction(_request("check/unsnooze", "id", "key", by=BY), "No longer snoozed."),
    "resolve": FormAction(_request("check/resolve", "id", "key", by=BY), "Closed. It opens again if it still holds."),
    "pause-check": FormAction(_request("check/pause", "id", by=BY), "The check is paused.", undo="resume-check"),
    "resume-check": FormAction(_request("check/resume", "id", by=BY), "The check is resumed."),
    "mute": FormAction(_request("heartbeat/mute", "for", "urgent", by=BY), "Muted.", undo="unmute"),
    "unmute": FormAction(_request("heartbeat/unmute", by=BY), "No longer muted."),
    "save-check": FormAction(check.save, "Saved. The change is in service."),
    "remove": FormAction(_remove, "Removed."),
    "suggest": FormAction(_add_sentence, "The bridge is working on it. You may leave meanwhile.", "suggestions"),
    "drop-sentence": FormAction(_drop_sentence, "The sentence is dropped.", "suggestions"),
    "accept": FormAction(_request("suggestion/accept", "id"), "Accepted. It is in service.", "suggestions", "remove"),
    "dismiss": FormAction(_request("suggestion/dismiss", "id"), "Dismissed.", "suggestions", "restore"),
    "restore": FormAction(_request("suggestion/restore", "id"), "It is suggested again.", "suggestions"),
    "use-recipe": FormAction(add.use_recipe, "Added. It is in service.", undo="remove"),
    "run-job": FormAction(_request("job/run", "id"), "It has been started.", "jobs"),
    "done-job": FormAction(_request("job/done", "id", by=BY), "Noted as done.", "jobs"),
    "pause-job": FormAction(_request("job/pause", "id"), "It is paused.", "jobs", "resume-job"),
    "resume-job": FormAction(_request("job/resume", "id"), "It is resumed.", "jobs"),
    "remind": FormAction(jobs.add, "The reminder is set.", "jobs"),
    "save-job": FormAction(jobs.save, "Saved.", "jobs"),
    "set-type": FormAction(_request("device/update", "id", "sensor", "type"), "The type is set.", "devices"),
    "forget": FormAction(_request("device/forget", "id"), "The device is forgotten.", "devices"),
    "send-test": FormAction(notifications.send_test, "A test message is on its way.", "notifications"),
    "send-drill": FormAction(
        notifications.send_drill, "A test alarm is on its way. Acknowledge it where it arrives.", "notifications"
    ),
}
