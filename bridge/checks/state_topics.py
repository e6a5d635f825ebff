"""Each `check/<id>/state`."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any

from bridge.checks.guesses import Guesses, as_guess
from bridge.checks.registry import CheckRegistry
from bridge.intake.intake import Intake
from bridge.mqtt.broker import Broker
from bridge.mqtt.retained import Retained
from bridge.util.redaction import Redactor
from bridge.util.signals import Signal
from cron.clock import iso
from heartbeat.check import Check
from heartbeat.check_values import MAX_MESSAGE_LENGTH, count_members
from heartbeat.values.change import Change

MAX_LISTED = 100


@dataclass
class StateTopics:
    redact: Redactor
    broker: Broker
    retained: Retained
    intake: Intake
    registry: CheckRegistry
    guesses: Guesses

    def __post_init__(self) -> None:
        self._member_counts: dict[str, int] = {}
        self._membership_version = 0
        self.changed: Signal[[str]] = Signal()
        """The payload of the check with this id is new, another or gone."""

    def load(self) -> None:
        self.registry.changed.connect(self._publish)

    def states(self) -> dict[str, dict[str, Any]]:
        return {check_id: self.payload(check) for check_id, check in self.registry.checks.items()}

    def state_of(self, check_id: str) -> dict[str, Any] | None:
        check = self.registry.checks.get(check_id)
        return self.payload(check) if check else None

    def payload(self, check: Check) -> dict[str, Any]:
        state, redact, zone = self.registry.states[check.id], self.redact, check.zone
        alerts = list(islice(state.alerts.items(), MAX_LISTED))
        unknowns = list(islice(state.unknowns.items(), MAX_LISTED))
        problems, causes = [alert.message for _, alert in alerts], [unknown.cause for _, unknown in unknowns]
        lines = list(dict.fromkeys(causes)) if state.status == "unknown" or not problems else problems
        message = "\n".join(lines) or (state.message if state.checked else "Not checked yet.")
        is_guess = check.id in self.guesses
        if is_guess and state.status != "unknown":
            message = as_guess(message)
        if state.paused:
            message = "\n".join(["It is paused.", *problems])
        if state.ended:
            message = "It has told, and with `once` it has ended."
        return {
            "id": check.id,
            "name": redact(check.name),
            "job": check.job,
            "status": state.status,
            "guess": is_guess,
            "message": message and redact(message)[:MAX_MESSAGE_LENGTH],
            "since": iso(state.since, zone),
            "paused": state.paused,
            "paused_until": iso(state.paused_until, zone),
            "snoozed_until": iso(max(state.snoozes.values(), default=None), zone),
            "muted": state.muted,
            "held_by": state.held_by,
            "priority": check.priority,
            "members": count_members(check, self.intake.values),
            "open_alerts": len(state.alerts),
            "alerts": [
                {
                    "key": redact(key) or None,
                    "message": redact(as_guess(alert.message) if is_guess else alert.message),
                    "since": iso(alert.since, zone),
                    "acknowledged": alert.acknowledged,
                    "snoozed_until": iso(state.snoozed_until(key), zone),
                }
                for key, alert in alerts
            ],
            "unknown": [{"key": redact(key) or None, "cause": redact(unknown.cause)} for key, unknown in unknowns],
        }

    def _publish(self, check_id: str) -> None:
        topic = self.broker.topic(f"check/{check_id}/state")
        if check := self.registry.checks.get(check_id):
            self._member_counts[check_id] = count_members(check, self.intake.values)
            self.retained.provide(topic, partial(self.state_of, check_id))
        else:
            self._member_counts.pop(check_id, None)
            self.retained.clear(topic)
        self.changed.emit(check_id)

    def follow_members(self, changes: list[Change], now: datetime) -> None:
        values = self.intake.values
        if values.membership_version != self._membership_version:
            self._membership_version = values.membership_version
            for check_id, check in self.registry.checks.items():
                if count_members(check, values) != self._member_counts.get(check_id):
                    self._publish(check_id)
