"""The requests `value/list`, `check/explain` and `alert/history`."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass, replace
from datetime import datetime, timedelta
from itertools import chain, islice
from typing import Any

from bridge.backtest.service import Backtests
from bridge.checks.registry import CheckRegistry
from bridge.config import rules
from bridge.config.current import CurrentConfig
from bridge.config.sections import keys
from bridge.explain.explanation import Explanation, Hold, explain
from bridge.explain.values import left_out, seen_values
from bridge.intake.intake import Intake
from bridge.intake.job_values import JobWatches
from bridge.jobs.registry import Jobs
from bridge.operations.table import Data, Operations, Request, RequestError
from bridge.store.alert_history import KEPT_FOR, AlertHistory
from cron.clock import iso, readable
from cron.duration import parse_duration
from cron.syntax import parse_moment
from heartbeat.check import Check
from heartbeat.check_values import full_key, scope_of
from heartbeat.events import AlertEvent
from heartbeat.expressions.scope import Scope
from heartbeat.replay import reason_not_replayable
from heartbeat.rule_runner import Update
from heartbeat.state import CheckState
from heartbeat.values.latest import Values

MAX_LISTED_VALUES = 2000
MAX_LISTED_EVENTS = 1000
DEFAULT_SINCE = timedelta(days=7)
_EVENTS_IN_EXPLANATION = 5
# Long enough for most alerts to have opened, and for most rules to have been armed.
_REPLAYED_BEFORE = timedelta(days=2)
_NOT_RUNNING = "No bridge is running, so nothing is checked. This is what it last knew."
_REPLAY_LIMITS = "This is today's rule over the recorded values. It knows of no pause, snooze, acknowledgement or mute."


class Explanations:
    def __init__(
        self,
        current_config: CurrentConfig,
        intake: Intake,
        registry: CheckRegistry,
        jobs: Jobs,
        job_watches: JobWatches,
        backtests: Backtests,
        history: AlertHistory,
    ) -> None:
        self._current_config = current_config
        self._intake = intake
        self._registry = registry
        self._jobs = jobs
        self._job_watches = job_watches
        self._backtests = backtests
        self._running = False
        self.history = history

    def load(self) -> None:
        self._registry.saving.connect(self._record)

    async def start(self) -> None:
        self._running = True
        self.history.expire_removed(self._registry.checks, self._intake.now())

    async def stop(self) -> None:
        self._running = False

    def register(self, operations: Operations) -> None:
        operations.register("value/list", self._list_values, keys({"id": rules.text}), "read")
        explain_keys = {"id": rules.text, "key": rules.text, "at": rules.text}
        operations.register("check/explain", self._explain, keys(explain_keys, ["id"]), "read")
        history_keys = {"id": rules.text, "since": rules.interval, "limit": rules.integer(1, MAX_LISTED_EVENTS)}
        operations.register("alert/history", self._list_events, keys(history_keys), "read")

    def now(self, check: Check, key: str | None = None) -> Explanation:
        """It is not redacted; `to_json` does that."""
        state, mute = self._registry.states[check.id], self._registry.mute
        found = self._explanation(check, state, self._intake.values, self._intake.now(), key)
        muted = [Hold("muted", "Notifications are muted.", mute.until if mute else None)] if state.muted else []
        found = replace(found, holds=[*muted, *found.holds])
        return found if self._running else replace(found, status="unknown", warnings=(_NOT_RUNNING,))

    async def at(self, check: Check, moment: datetime, key: str | None = None) -> Explanation:
        if reason := reason_not_replayable(check):
            raise RequestError(f"{check.id} cannot be replayed, because {reason}; see `alert history {check.id}`")
        start = moment - _REPLAYED_BEFORE - max(check.for_, check.wait_before(resolving=True))
        recording, replay = await self._backtests.replay_until(check, start, moment)
        if problem := next(each.problem for each in replay.results() if each.check.id == check.id):
            then = readable(moment, check.zone)
            raise RequestError(f"nothing is known of {then}: {problem}; see `alert history {check.id}`", "not_found")
        found = self._explanation(check, replay.state_of(check.id), replay.values, moment, key)
        return replace(found, replayed=True, warnings=(_REPLAY_LIMITS, *recording.warnings))

    def to_json(self, value: Any) -> Any:
        """Redacted, and with times in the home's zone."""
        if is_dataclass(value):
            return {field.name: self.to_json(getattr(value, field.name)) for field in fields(value)}
        if isinstance(value, dict):
            return {self._current_config.redact(key): self.to_json(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.to_json(item) for item in value]
        if isinstance(value, datetime):
            return iso(value, self._current_config.config.timezone)
        return self._current_config.redact.data(value)

    def _explanation(
        self, check: Check, state: CheckState, values: Values, moment: datetime, key: str | None
    ) -> Explanation:
        if key:
            key = full_key(check, state, values, key)
            if key not in state.alerts and not (check.member_watch and values.is_member(check.member_watch, key)):
                raise RequestError(f"{check.id} has no key '{key[:100]}'; see `values {check.id}`", "not_found")
        found = explain(check, state, values, moment, key)
        events = self.history.events(check.id, None, moment, _EVENTS_IN_EXPLANATION)
        return replace(found, holds=[*found.holds, *self._delivery_holds(check, moment)], events=events)

    def _delivery_holds(self, check: Check, moment: datetime) -> Iterator[Hold]:
        config, job = self._current_config.config, self._registry.job_of(check)
        if all(target == "none" for target in check.deliver or job.deliver):
            yield Hold("deliver_none", "It has `deliver: none`, so its alerts are told to nobody.")
        priority, hours = check.priority or job.priority, config.notify.quiet_hours
        can_wait = priority == "low" or (check.prompt and priority != "urgent")
        if hours and can_wait and hours.contains(moment, config.timezone):
            until = hours.next_end(moment, config.timezone)
            yield Hold("quiet_hours", "Its notifications wait for the end of the quiet hours.", until)

    def _record(self, update: Update) -> None:
        redact = self._current_config.redact
        for event in update.events:
            if isinstance(event, AlertEvent):
                self.history.add(update.check.id, update.time, replace(event, message=redact(event.message)))

    def _scopes(self, wanted: str | None) -> dict[str, Scope]:
        """A job's id is taken only where no check has it."""
        values, now, states = self._intake.values, self._intake.now(), self._registry.states
        of_jobs = {
            each.job.id: watched.scope
            for each in self._jobs
            if each.job and (watched := self._job_watches.values_of(each.job))
        }
        checks = self._registry.checks.values()
        scopes = of_jobs | {check.id: scope_of(check, states[check.id], values, now) for check in checks}
        if wanted and wanted not in scopes:
            self._registry.require(wanted)
        return {wanted: scopes[wanted]} if wanted else scopes

    def _list_values(self, request: Request) -> Data:
        scopes = self._scopes(request.body.get("id")).items()
        seen = chain.from_iterable(seen_values(id_, scope) for id_, scope in scopes)
        others = chain.from_iterable(left_out(id_, scope.watches, scope.values) for id_, scope in scopes)
        values, left = list(islice(seen, MAX_LISTED_VALUES + 1)), list(islice(others, MAX_LISTED_VALUES + 1))
        return {
            "values": self.to_json(values[:MAX_LISTED_VALUES]),
            "left_out": self.to_json(left[:MAX_LISTED_VALUES]),
            "warnings": [] if self._running else [_NOT_RUNNING],
            "truncated": max(len(values), len(left)) > MAX_LISTED_VALUES,
        }

    async def _explain(self, request: Request) -> Data:
        body = request.body
        check, key = self._registry.require(body["id"]), body.get("key")
        if "at" in body:
            found = await self.at(check, _past_moment(body["at"], check, request.received), key)
        else:
            found = self.now(check, key)
        data: Data = self.to_json(found)
        return data

    def _list_events(self, request: Request) -> Data:
        check_id, limit = request.body.get("id"), request.body.get("limit", MAX_LISTED_EVENTS)
        if check_id and not self.history.has(check_id):
            self._registry.require(check_id)
        since = request.received - min(request.body.get("since", DEFAULT_SINCE), 10 * KEPT_FOR)
        events = self.history.events(check_id, since, None, limit + 1)
        return {"since": self.to_json(since), "events": self.to_json(events[:limit]), "truncated": len(events) > limit}


def _past_moment(text: str, check: Check, now: datetime) -> datetime:
    """A date with a time, a time of the last 24 hours, or how long ago."""
    words = text.strip().lower().removesuffix("ago").strip()
    today = now.astimezone(check.zone).date()
    yesterday = today - timedelta(days=1)
    try:
        if ":" not in words:
            moment = now - parse_duration(words)
        elif "-" in words or "yesterday" in words:
            moment = parse_moment(words.replace("yesterday", str(yesterday)), check.zone)
        elif (moment := parse_moment(f"{today} {words.removeprefix('today')}", check.zone)) > now and words[0] != "t":
            moment = parse_moment(f"{yesterday} {words}", check.zone)
    except (ValueError, OverflowError):
        examples = "'2027-01-15 09:00', '03:10', 'yesterday 22:00' or '2h ago'"
        raise RequestError(f"at: '{text[:60]}' is not a time such as {examples}") from None
    if moment > now:
        raise RequestError(f"at: {text} is in the future; it is now {readable(now, check.zone)}")
    return moment
