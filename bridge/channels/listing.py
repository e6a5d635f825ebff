"""`channel/list` and `notification/list`: who is told by which way, whether that works, and what was sent."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

from bridge.channels.failures import problem_id
from bridge.channels.queue import Queues
from bridge.channels.transports import Transports
from bridge.checks.registry import CheckRegistry
from bridge.config import rules
from bridge.config.current import CurrentConfig
from bridge.config.sections import keys
from bridge.operations.table import Data, Operations, Request
from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.store.notifications import Notification
from bridge.util.problems import Problems
from cron.clock import iso

MAX_LISTED = 200
_MAX_MESSAGE_CHARACTERS = 500
_DEFAULT_SINCE = timedelta(days=7)


@dataclass(slots=True)
class Listing:
    current_config: CurrentConfig
    database: Database
    problems: Problems
    registry: CheckRegistry
    transports: Transports
    queues: Queues
    job_answers: KeyValueStore

    def register(self, operations: Operations) -> None:
        operations.register("channel/list", self._list_channels, keys({}), "read")
        rule = keys({"since": rules.interval, "undelivered": rules.boolean})
        operations.register("notification/list", self._list_notifications, rule, "read")

    def _list_channels(self, request: Request) -> Data:
        config, told = self.current_config.config, defaultdict[str, list[str]](list)
        for check in self.registry.checks.values():
            first = check.deliver or self.registry.job_of(check).deliver
            for target in dict.fromkeys([*first, *(each for step in check.escalate for each in step.deliver)]):
                told[target].append(check.id)
        data: Data = self.current_config.redact.data(
            {
                "channels": [self._described(name) for name in config.channels],
                "people": [{"name": name, "deliver": list(each.deliver)} for name, each in config.people.items()],
                "targets": [{"target": target, "checks": checks} for target, checks in told.items()],
            }
        )
        return data

    def _described(self, name: str) -> Data:
        transport, problem = self.transports.get(name), self.problems.get(problem_id(name))
        oldest = self.queues.oldest(name)
        last = self.database.query(
            "SELECT json_extract(payload, '$.time') FROM notifications WHERE channel = 'delivered' "
            "AND json_extract(payload, '$.channel') = ? ORDER BY number DESC LIMIT 1",
            name,
        )
        return {
            "name": name,
            "kind": type(transport).__name__.removesuffix("Transport").lower() if transport else "adapter",
            "error": problem.message if problem else oldest and oldest.error,
            "waiting": self.queues.length(name),
            "last_delivered": last[0][0] if last else None,
        }

    def _list_notifications(self, request: Request) -> Data:
        zone = self.current_config.config.timezone
        since = request.received - request.body.get("since", _DEFAULT_SINCE)
        rows = self.database.query(
            "SELECT number, payload, iif(held, 'held', coalesce(channel, broker, 'pending')) AS status, error "
            "FROM notifications WHERE (NOT ? OR status IN ('held', 'pending', 'failed')) "
            "AND json_extract(payload, '$.parent') IS NULL ORDER BY number DESC LIMIT ?",
            *(request.body.get("undelivered", False), MAX_LISTED),
        )
        found = [(Notification.from_row(number, payload), status, error) for number, payload, status, error in rows]
        notifications = [
            {key: getattr(each, key) for key in ("id", "time", "job", "check", "kind", "title", "channel", "to")}
            | {"message": each.message[:_MAX_MESSAGE_CHARACTERS], "status": status, "error": error}
            for each, status, error in found
            if status in ("pending", "held") or datetime.fromisoformat(each.time) >= since
        ]
        answers = [
            each | {"time": iso(datetime.fromtimestamp(each["time"], zone), zone)}
            for each in self.job_answers.get("answers", ())
            if each["time"] >= since.timestamp()
        ]
        data: Data = self.current_config.redact.data({"notifications": notifications, "answers": answers})
        return data
