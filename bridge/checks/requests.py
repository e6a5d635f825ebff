"""The requests that list checks, or act on their alerts."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import partial
from typing import get_args

from bridge.checks.hints import hints_on_values
from bridge.checks.registry import CheckRegistry
from bridge.checks.state_topics import StateTopics
from bridge.checks.wakes import Wakes
from bridge.config import rules
from bridge.config.current import CurrentConfig
from bridge.config.sections import keys, list_of
from bridge.intake.intake import Intake
from bridge.operations.table import Data, Operations, Request, RequestError, by_id
from bridge.runs.requests import WHO, future_moment
from cron.clock import iso
from heartbeat.check import Check
from heartbeat.check_values import facts_of, scope_of
from heartbeat.commands import Command, NoSuchAlert, Verb, ask_again
from heartbeat.telling import MAX_HELD_NOTES, Mute

VERBS = ("run", *get_args(Verb))

_HOW_LONG = {"for": rules.interval, "until": rules.text}
_BY = {"by": WHO}
_KEYS = (
    {"id": rules.text, "key": rules.any_text, "keys": list_of(rules.text, max_items=MAX_HELD_NOTES + 1)}
    | _HOW_LONG
    | _BY
)


@dataclass
class CheckRequests:
    current_config: CurrentConfig
    intake: Intake
    registry: CheckRegistry
    topics: StateTopics
    wakes: Wakes

    def register(self, operations: Operations) -> None:
        operations.register("check/list", self._list, keys(_KEYS), "read")
        operations.register("check/run", self._run, by_id(), "control")
        for verb in get_args(Verb):
            operations.register(f"check/{verb}", partial(self._command, verb), keys(_KEYS, ["id"]), "control")
        operations.register("heartbeat/mute", self._mute, keys(_HOW_LONG | _BY | {"urgent": rules.boolean}), "control")
        operations.register("heartbeat/unmute", self._unmute, keys(_BY), "control")

    def _list(self, request: Request) -> Data:
        body = request.body
        checks = [self.registry.require(body["id"])] if "id" in body else self.registry.checks.values()
        return {"checks": [self._described(check) for check in checks]} | self._mute_state()

    def _described(self, check: Check) -> Data:
        """Returns its state, and what moves too often for a retained topic."""
        redact, values, now = self.current_config.redact, self.intake.values, self.intake.now()
        state, payload = self.registry.states[check.id], self.topics.payload(check)
        for alert, key in zip(payload["alerts"], state.alerts, strict=False):
            alert["values"] = redact(facts_of(check, scope_of(check, state, values, now).of_member(key))) or None
        outage = next(filter(None, map(values.outage, check.watch.values())), None)
        return payload | {
            "warnings": [redact(hint) for hint in hints_on_values(check, state, values, now)],
            "blind": outage and redact(outage.cause),
            "kinds": sorted({watch.kind for watch in check.watch.values()}),
        }

    def _run(self, request: Request) -> Data:
        check = self.registry.require(request.body["id"])
        self.registry.apply(check.id, ask_again)
        return self.topics.payload(check) | {"run_id": self.wakes.force(self.registry.job_of(check), check.id)}

    def _command(self, verb: Verb, request: Request) -> Data:
        check, body = self.registry.require(request.body["id"]), request.body
        until = _end(request, check.zone) if verb in ("pause", "snooze") else None
        if verb == "snooze" and until is None:
            raise RequestError("say how long, with 'for' (such as 4h) or 'until'")
        by = body.get("by", "MQTT")  # each other way in names itself
        try:
            self.registry.apply(check.id, Command(verb, until, body.get("key"), body.get("keys", ()), by))
        except NoSuchAlert as error:
            raise RequestError(str(error), "not_found") from None
        return self.topics.payload(check)

    def _mute(self, request: Request) -> Data:
        until = _end(request, self.current_config.config.timezone)
        self.registry.set_mute(Mute(until, request.body.get("urgent", False)))
        return self._mute_state()

    def _unmute(self, request: Request) -> Data:
        self.registry.set_mute(None)
        return self._mute_state()

    def _mute_state(self) -> Data:
        mute = self.registry.mute
        until = iso(mute.until, self.current_config.config.timezone) if mute else None
        return {"muted": mute is not None, "muted_until": until, "urgent": mute is not None and mute.urgent_too}


def _end(request: Request, zone: tzinfo) -> datetime | None:
    body = request.body
    if "for" in body and "until" in body:
        raise RequestError("give either 'for' or 'until'")
    if "until" in body:
        return future_moment("until", body["until"], zone, request.received)
    return request.received + body["for"] if "for" in body else None
