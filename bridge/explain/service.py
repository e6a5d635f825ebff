"""The requests `value/list`, `check/explain`, `check/describe` and `alert/history`."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from itertools import chain, islice
from typing import Any

from bridge.backtest.service import Backtests
from bridge.checks.loader import CheckLoader
from bridge.checks.registry import CheckRegistry
from bridge.config import rules
from bridge.config.sections import keys
from bridge.explain.explanation import explain, hold, left_out, seen_values
from bridge.intake.adapter import Services
from bridge.intake.job_values import JobWatches
from bridge.operations.table import Data, Request, RequestError, by_id
from bridge.store.alert_history import KEPT_FOR, AlertHistory, PastEvent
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
from heartbeat.suggestions.describe import describe
from heartbeat.values.latest import Values

MAX_LISTED_VALUES = 2000
MAX_LISTED_EVENTS = 1000
DEFAULT_SINCE = timedelta(days=7)
_EVENTS_IN_EXPLANATION = 5
# Under these fields, the keys of a mapping come from a device or a rule, and may hold a secret.
_USERS_DATA = ("value", "calls")
# Long enough for most alerts to have opened, and for most rules to have been armed.
_REPLAYED_BEFORE = timedelta(days=2)
_NOT_RUNNING = "No bridge is running, so nothing is checked. This is what it last knew."
_REPLAY_LIMITS = "This is today's rule over the recorded values. It knows of no pause, snooze, acknowledgement or mute."


@dataclass
class Explanations:
    services: Services
    registry: CheckRegistry
    loader: CheckLoader
    job_watches: JobWatches
    backtests: Backtests

    def __post_init__(self) -> None:
        self.current_config, self.intake = self.services.current_config, self.services.intake
        self.history = AlertHistory(self.services.database)
        self._running = False

    def load(self) -> None:
        self.registry.saving.connect(self._record)
        operations = self.services.operations
        operations.register("value/list", self._list_values, keys({"id": rules.text}), "read")
        explain_keys = {"id": rules.text, "key": rules.text, "at": rules.text}
        operations.register("check/explain", self._explain, keys(explain_keys, ["id"]), "read")
        operations.register("check/describe", self._describe, by_id(), "read")
        history_keys = {"id": rules.text, "since": rules.interval, "limit": rules.integer(1, MAX_LISTED_EVENTS)}
        operations.register("alert/history", self._list_events, keys(history_keys), "read")

    async def start(self) -> None:
        self._running = True
        self.history.expire_removed(self.registry.checks, self.intake.now())

    async def stop(self) -> None:
        self._running = False

    async def _explain(self, request: Request) -> Data:
        check, key = self.registry.require(request.body["id"]), request.body.get("key")
        if "at" in request.body:
            found = await self._explain_past(check, _past_moment(request.body["at"], check, request.received), key)
        else:
            state = self.registry.states[check.id]
            found = self._explanation(check, state, self.intake.values, self.intake.now(), key)
            found |= {} if self._running else {"status": "unknown", "warnings": [_NOT_RUNNING]}
        data: Data = self._to_json(found)
        return data

    async def _explain_past(self, check: Check, moment: datetime, key: str | None) -> Data:
        if reason := reason_not_replayable(check):
            raise RequestError(f"{check.id} cannot be replayed, because {reason}; see `alert history {check.id}`")
        start = moment - _REPLAYED_BEFORE - max(check.for_, check.wait_before(resolving=True))
        recording, replay = await self.backtests.replay_until(check, start, moment)
        if problem := next(each.problem for each in replay.results() if each.check.id == check.id):
            then = readable(moment, check.zone)
            raise RequestError(f"nothing is known of {then}: {problem}; see `alert history {check.id}`", "not_found")
        found = self._explanation(check, replay.state_of(check.id), replay.values, moment, key)
        return found | {"replayed": True, "warnings": [_REPLAY_LIMITS, *recording.warnings]}

    def _to_json(self, value: Any, redacts_keys: bool = False) -> Any:
        """Redacts a value, and gives its times in the home's zone."""
        if isinstance(value, PastEvent):
            value = asdict(value)
        if isinstance(value, dict):
            name = self.current_config.redact if redacts_keys else str
            return {name(key): self._to_json(item, redacts_keys or key in _USERS_DATA) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._to_json(item, redacts_keys) for item in value]
        if isinstance(value, datetime):
            return iso(value, self.current_config.config.timezone)
        return self.current_config.redact.data(value)

    def _explanation(self, check: Check, state: CheckState, values: Values, moment: datetime, key: str | None) -> Data:
        if key:
            key = full_key(check, state, values, key)
            if key not in state.alerts and not (check.member_watch and values.is_member(check.member_watch, key)):
                raise RequestError(f"{check.id} has no key '{key[:100]}'; see `values {check.id}`", "not_found")
        found = explain(check, state, values, moment, key)
        events = self.history.events(check.id, None, moment, _EVENTS_IN_EXPLANATION)
        mute = self.registry.mute
        muted = [hold("muted", "Notifications are muted.", mute.until if mute else None)] if state.muted else []
        holds = [*muted, *found["holds"], *self._delivery_holds(check, moment)]
        return found | {"holds": holds, "replayed": False, "events": events, "warnings": []}

    def _delivery_holds(self, check: Check, moment: datetime) -> Iterator[Data]:
        config = self.current_config.config
        if all(target == "none" for target in check.deliver or ()):
            yield hold("deliver_none", "It has `deliver: none`, so its alerts are told to nobody.")
        priority, hours = check.priority, config.notify.quiet_hours
        can_wait = priority == "low" or (check.prompt and priority != "urgent")
        if hours and can_wait and hours.contains(moment, config.timezone):
            until = hours.next_end(moment, config.timezone)
            yield hold("quiet_hours", "Its notifications wait for the end of the quiet hours.", until)

    def _record(self, update: Update) -> None:
        redact = self.current_config.redact
        for event in update.events:
            if isinstance(event, AlertEvent):
                self.history.add(update.check.id, update.time, replace(event, message=redact(event.message)))

    def _scopes(self, wanted: str | None) -> dict[str, Scope]:
        """Returns the scopes of all checks and jobs, or of one. Of two with one id, it is the check's."""
        values, now, states = self.intake.values, self.intake.now(), self.registry.states
        of_jobs = {
            each.job.id: watched.scope
            for each in self.registry.jobs
            if each.job and (watched := self.job_watches.values_of(each.job))
        }
        checks = self.registry.checks.values()
        scopes = of_jobs | {check.id: scope_of(check, states[check.id], values, now) for check in checks}
        if wanted and wanted not in scopes:
            self.registry.require(wanted)
        return {wanted: scopes[wanted]} if wanted else scopes

    def _list_values(self, request: Request) -> Data:
        scopes = self._scopes(request.body.get("id")).items()
        seen = chain.from_iterable(seen_values(id_, scope) for id_, scope in scopes)
        others = chain.from_iterable(left_out(id_, scope) for id_, scope in scopes)
        values, left = list(islice(seen, MAX_LISTED_VALUES + 1)), list(islice(others, MAX_LISTED_VALUES + 1))
        return {
            "values": self._to_json(values[:MAX_LISTED_VALUES]),
            "left_out": self._to_json(left[:MAX_LISTED_VALUES]),
            "warnings": [] if self._running else [_NOT_RUNNING],
            "truncated": max(len(values), len(left)) > MAX_LISTED_VALUES,
        }

    def _describe(self, request: Request) -> Data:
        """Gives a check's rule in plain words, and what its members are called."""
        check, redact = self.registry.require(request.body["id"]), self.current_config.redact
        scope = scope_of(check, self.registry.states[check.id], self.intake.values, self.intake.now())
        labels: dict[str, str] = {}
        for name, member, sample in islice(scope.samples(), MAX_LISTED_VALUES):
            watch = check.watch.get(name)
            sources = [member] if member else [*watch.given_names, watch.description] if watch else []
            labels |= {source: sample.label for source in sources if source and sample.label}
        return {
            "words": redact(describe(check, labels, self.current_config.config.temperature_unit)),
            "labels": {redact(source): redact(label) for source, label in labels.items()},
            "is_file": not self.loader.is_outside_folder(check.id),
        }

    def _list_events(self, request: Request) -> Data:
        check_id, limit = request.body.get("id"), request.body.get("limit", MAX_LISTED_EVENTS)
        if check_id and not self.history.has(check_id):
            self.registry.require(check_id)
        since = request.received - min(request.body.get("since", DEFAULT_SINCE), 10 * KEPT_FOR)
        events = self.history.events(check_id, since, None, limit + 1)
        return {
            "since": self._to_json(since),
            "events": self._to_json(events[:limit]),
            "truncated": len(events) > limit,
        }


def _past_moment(text: str, check: Check, now: datetime) -> datetime:
    """Reads a date with a time, a time of the last 24 hours, or how long ago."""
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
