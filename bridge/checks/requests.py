"""The `check/…` requests."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from bridge.checks.registry import CheckRegistry
from bridge.checks.state_topics import StateTopics
from bridge.checks.wakes import Wakes
from bridge.config import rules
from bridge.config.sections import keys
from bridge.jobs.requests import future_moment
from bridge.operations.table import Data, Operations, Request, RequestError
from heartbeat.check import Check
from heartbeat.commands import NoSuchAlert
from heartbeat.inputs import Acknowledge, AskAgain, Dismiss, Input, Pause, Resume, Snooze

VERBS = ("run", "pause", "resume", "ack", "snooze", "resolve")

_Command = Callable[[Check, Request], Input]
_COMMANDS: dict[str, _Command] = {
    "pause": lambda check, request: Pause(_end(check, request)),
    "resume": lambda check, request: Resume(),
    "ack": lambda check, request: Acknowledge(request.body.get("key")),
    "resolve": lambda check, request: Dismiss(request.body.get("key")),
    "snooze": lambda check, request: Snooze(_required_end(check, request), request.body.get("key")),
}


class CheckRequests:
    def __init__(self, registry: CheckRegistry, topics: StateTopics, wakes: Wakes) -> None:
        self._registry = registry
        self._topics = topics
        self._wakes = wakes

    def register(self, operations: Operations) -> None:
        every_key = {"id": rules.text, "key": rules.any_text, "for": rules.interval, "until": rules.text}
        operations.register("check/list", self._list, keys(every_key), "read")
        operations.register("check/run", self._run, keys({"id": rules.text}, ["id"]), "control")
        for verb, command in _COMMANDS.items():
            operations.register(f"check/{verb}", partial(self._command, command), keys(every_key, ["id"]), "control")

    def _list(self, request: Request) -> Data:
        body = request.body
        checks = [self._registry.require(body["id"])] if "id" in body else self._registry.checks.values()
        return {"checks": [self._topics.payload(check) for check in checks]}

    def _run(self, request: Request) -> Data:
        check = self._registry.require(request.body["id"])
        self._registry.apply(check.id, AskAgain())
        return self._topics.payload(check) | {"run_id": self._wakes.force(self._registry.job_of(check), check.id)}

    def _command(self, command: _Command, request: Request) -> Data:
        check = self._registry.require(request.body["id"])
        try:
            self._registry.apply(check.id, command(check, request))
        except NoSuchAlert as error:
            raise RequestError(str(error), "not_found") from None
        return self._topics.payload(check)


def _end(check: Check, request: Request) -> datetime | None:
    body = request.body
    if "for" in body and "until" in body:
        raise RequestError("give either 'for' or 'until'")
    if "until" in body:
        return future_moment("until", body["until"], check.zone, request.received)
    return request.received + body["for"] if "for" in body else None


def _required_end(check: Check, request: Request) -> datetime:
    if (until := _end(check, request)) is None:
        raise RequestError("say how long, with 'for' (such as 4h) or 'until'")
    return until
