"""A check in service: its definition, its state and its values."""

import hashlib
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any

from cron.clock import iso
from heartbeat.check import Check
from heartbeat.expressions.scope import Scope
from heartbeat.state import CheckState, Status
from heartbeat.values.latest import Sample, Values
from heartbeat.values.payload import decode
from heartbeat.values.watch import Watch

EVERY_KEY = "#"
"""Stands for all keys in a snooze. No topic or entity has this name, and no key from a model keeps it."""
MAX_MESSAGE_LENGTH = 2000
_MAX_SHOWN = 100


@dataclass(slots=True, eq=False)
class Monitor:
    id: str
    job: str
    check: Check
    state: CheckState
    values: Values
    zone: tzinfo
    is_held: Callable[[str], bool]
    """Whether the quiet hours hold a notification with this tag."""
    changed: bool = False
    """The state differs from what is stored."""
    puzzling: dict[str, Any] | None = None
    """The values of the last verdict, if that was "cannot tell"."""

    def adopt(self, check: Check) -> None:
        """After an edit, alerts stay open but timers start again and the model is asked afresh."""
        self.check, state = check, self.state
        judged_by = (check.prompt, dict(check.watch), check.script, check.conditions, check.for_each)
        definition = hashlib.sha256(repr(judged_by).encode()).hexdigest()[:16]
        if definition == state.definition:
            return
        state.definition, state.last_due, state.judged_values, self.changed = definition, None, None, True
        self.puzzling = None
        state.script = state.script if check.script else None
        for keyed in (state.alerts, state.conditions, state.doubts):
            for key in [key for key in keyed if not self._can_have(key)]:
                del keyed[key]
        if not check.when:
            state.conditions.clear()
        for key, condition in state.conditions.items():
            condition.armed |= condition.asking
            condition.active, condition.asking = key in state.alerts, False
        self.stop_timers()

    def _can_have(self, key: str) -> bool:
        if not self.check.for_each:
            return not (key and self.check.when)
        watch = self.check.watch[self.check.for_each]
        return bool(key) and watch.matches(watch.source._replace(name=key))

    def stop_timers(self) -> None:
        for condition in self.state.conditions.values():
            if condition.turning_since:
                condition.turning_since, self.changed = None, True

    def pause(self, until: datetime | None) -> None:
        self.state.paused, self.state.paused_until, self.changed = True, until, True
        self.stop_timers()

    def resume(self) -> None:
        self.state.paused, self.state.paused_until, self.changed = False, None, True

    def in_hours(self, now: datetime) -> bool:
        return self.check.active_hours is None or self.check.active_hours.contains(now, self.zone)

    def scope(self, now: datetime) -> Scope:
        return Scope(self.values, self.check.watch, now.astimezone(self.zone), self._script(), self.check.for_each)

    def _script(self) -> Sample | None:
        output = self.state.script
        if not self.check.script:
            return None
        if output is None or output.error:
            return Sample(problem=output.error if output else f"the script {self.check.script} has not run yet")
        try:
            value = decode(output.text.encode()) if output.text else ""
        except ValueError as fault:
            return Sample(problem=f"the script {self.check.script} {fault}")
        return Sample(value, output.heard, f"the script {self.check.script} gave no value" if value is None else None)

    def members(self) -> list[str]:
        return self.values.members(self.check.watch[self.check.for_each]) if self.check.for_each else []

    def concerns_one_member(self, watches: Collection[Watch]) -> bool:
        """Whether a change that these watches saw leaves the keys of all other members as they were."""
        check = self.check
        touched = [name for name, watch in check.watch.items() if watch in watches]
        reads_all = any(expression.reads(check.for_each or "") for expression in check.conditions)
        return touched == [check.for_each] and not reads_all and "" not in self.state.doubts

    def full_key(self, key: str) -> str:
        """People and models may name a member by its label."""
        name = self.check.for_each
        known = [*self.state.alerts, *self.members()]
        if name is None or key in known:
            return key
        label = self.check.watch[name].label
        return next((member for member in known if key in (label(member), f"{name}[{member}]")), key)

    def subject(self, key: str) -> str:
        """How sentences name the check, or one key of it."""
        return f"{self.check.name} ({key})" if key else self.check.name

    def alert_text(self, scope: Scope) -> str:
        """A fault in the template must not cost the alert."""
        from heartbeat.expressions.expression import ExpressionError

        fault = ""
        try:
            if self.check.message and (text := self.check.message.render(scope)):
                return text[:MAX_MESSAGE_LENGTH]
        except ExpressionError as error:
            fault = f" (Its `message` failed: {error}.)"
        facts = scope.summary() or self.check.when or "the model found a problem, and did not say which"
        return f"{self.check.name}: {facts}.{fault}"

    def snoozed_until(self, key: str) -> datetime | None:
        return self.state.snoozes.get(key) or self.state.snoozes.get(EVERY_KEY)

    def update_status(self, now: datetime) -> None:
        if (status := self._status()) != self.state.status:
            self.state.status, self.state.since = status, now

    def _status(self) -> Status:
        state = self.state
        if "" in state.doubts or not state.checked:
            return "unknown"
        if state.doubts and self.check.for_each and state.doubts.keys() >= set(self.members()):
            return "unknown"
        if state.alerts or state.flagged:
            return "alert"
        waiting = any(condition.asking for condition in state.conditions.values())
        return "unknown" if waiting or (state.doubts and not self.check.for_each) else "ok"

    def payload(self, redact: Callable[[str], str]) -> dict[str, Any]:
        state = self.state
        alerts, doubts = list(state.alerts.items())[:_MAX_SHOWN], list(state.doubts.items())[:_MAX_SHOWN]
        problems, causes = [alert.message for _, alert in alerts], [doubt.cause for _, doubt in doubts]
        lines = causes if state.status == "unknown" else problems or causes
        message = "\n".join(lines) or (state.message if state.checked else "Not checked yet.")
        return {
            "id": self.id,
            "name": redact(self.check.name),
            "job": self.job,
            "status": state.status,
            "message": message and redact(message)[:MAX_MESSAGE_LENGTH],
            "since": iso(state.since, self.zone),
            "paused": state.paused,
            "paused_until": iso(state.paused_until, self.zone),
            "open_alerts": len(state.alerts),
            "alerts": [
                {
                    "key": redact(key) or None,
                    "message": redact(alert.message),
                    "since": iso(alert.since, self.zone),
                    "acknowledged": alert.acknowledged,
                    "snoozed_until": iso(self.snoozed_until(key), self.zone),
                }
                for key, alert in alerts
            ],
            "unknown": [{"key": redact(key) or None, "cause": redact(doubt.cause)} for key, doubt in doubts],
        }
