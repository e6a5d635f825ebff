"""The requests that list checks, or act on their alerts."""

from collections.abc import Callable
from datetime import datetime, tzinfo
from functools import partial
from typing import Any

from bridge.checks.hints import hints_on_values
from bridge.checks.registry import CheckRegistry
from bridge.checks.state_topics import StateTopics
from bridge.checks.wakes import Wakes
from bridge.config import rules
from bridge.config.current import CurrentConfig
from bridge.config.sections import keys, list_of
from bridge.intake.intake import Intake
from bridge.operations.table import Data, Operations, Request, RequestError
from bridge.runs.requests import WHO, future_moment
from cron.clock import iso
from heartbeat.check import Check
from heartbeat.check_values import present_values
from heartbeat.commands import NoSuchAlert
from heartbeat.inputs import Acknowledge, AskAgain, Dismiss, Input, Pause, Resume, Snooze, Unacknowledge, Unsnooze
from heartbeat.mute import Mute
from heartbeat.telling import MAX_HELD_NOTES

VERBS = ("run", "pause", "resume", "ack", "unack", "snooze", "unsnooze", "resolve")

_HOW_LONG = {"for": rules.interval, "until": rules.text}
_BY = {"by": WHO}
_KEYS = (
    {"id": rules.text, "key": rules.any_text, "keys": list_of(rules.text, max_items=MAX_HELD_NOTES + 1)}
    | _HOW_LONG
    | _BY
)

_Command = Callable[[Check, Request], Input]
_COMMANDS: dict[str, _Command] = {
    "pause": lambda check, request: Pause(_end(request, check.zone), **_common(request)),
    "resume": lambda check, request: Resume(**_common(request)),
    "ack": lambda check, request: Acknowledge(**_common(request)),
    "unack": lambda check, request: Unacknowledge(**_common(request)),
    "unsnooze": lambda check, request: Unsnooze(**_common(request)),
    "resolve": lambda check, request: Dismiss(**_common(request)),
    "snooze": lambda check, request: Snooze(_required_end(request, check.zone), **_common(request)),
}


class CheckRequests:
    def __init__(
        self, current_config: CurrentConfig, intake: Intake, registry: CheckRegistry, topics: StateTopics, wakes: Wakes
    ) -> None:
        self._current_config = current_config
        self._intake = intake
        self._registry = registry
        self._topics = topics
        self._wakes = wakes

    def register(self, operations: Operations) -> None:
        operations.register("check/list", self._list, keys(_KEYS), "read")
        operations.register("check/run", self._run, keys({"id": rules.text}, ["id"]), "control")
        for verb, command in _COMMANDS.items():
            operations.register(f"check/{verb}", partial(self._command, command), keys(_KEYS, ["id"]), "control")
        operations.register("heartbeat/mute", self._mute, keys(_HOW_LONG | _BY | {"urgent": rules.boolean}), "control")
        operations.register("heartbeat/unmute", self._unmute, keys(_BY), "control")

    def _list(self, request: Request) -> Data:
        body = request.body
        checks = [self._registry.require(body["id"])] if "id" in body else self._registry.checks.values()
        return {"checks": [self._described(check) for check in checks]} | self._mute_state()

    def _described(self, check: Check) -> Data:
        """Its state, and what moves too often for a retained topic."""
        redact, values, now = self._current_config.redact, self._intake.values, self._intake.now()
        state, payload = self._registry.states[check.id], self._topics.payload(check)
        for alert, key in zip(payload["alerts"], state.alerts, strict=False):
            alert["values"] = redact(present_values(check, state, values, now, key)) or None
        outage = next(filter(None, map(values.outage, check.watch.values())), None)
        return payload | {
            "warnings": [redact(hint) for hint in hints_on_values(check, state, values, now)],
            "blind": outage and redact(outage.cause),
            "kinds": sorted({watch.kind for watch in check.watch.values()}),
        }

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

    def _mute(self, request: Request) -> Data:
        until = _end(request, self._current_config.config.timezone)
        self._registry.set_mute(Mute(until, request.body.get("urgent", False)))
        return self._mute_state()

    def _unmute(self, request: Request) -> Data:
        self._registry.set_mute(None)
        return self._mute_state()

    def _mute_state(self) -> Data:
        mute = self._registry.mute
        until = iso(mute.until, self._current_config.config.timezone) if mute else None
        return {"muted": mute is not None, "muted_until": until, "urgent": mute is not None and mute.urgent_too}


def _common(request: Request) -> dict[str, Any]:
    body = request.body
    by = body.get("by", "MQTT")  # each other way in names itself
    return {"key": body.get("key"), "keys": body.get("keys", ()), "by": by}


def _end(request: Request, zone: tzinfo) -> datetime | None:
    body = request.body
    if "for" in body and "until" in body:
        raise RequestError("give either 'for' or 'until'")
    if "until" in body:
        return future_moment("until", body["until"], zone, request.received)
    return request.received + body["for"] if "for" in body else None


def _required_end(request: Request, zone: tzinfo) -> datetime:
    if (until := _end(request, zone)) is None:
        raise RequestError("say how long, with 'for' (such as 4h) or 'until'")
    return until
