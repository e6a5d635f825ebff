"""`channel/list` and `notification/list`: who is told by which way, whether that works, and what was sent."""

from collections import defaultdict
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
from cron.clock import Clock, iso

MAX_LISTED = 200
_MAX_MESSAGE_CHARACTERS = 500
_DEFAULT_SINCE = timedelta(days=7)


class ChannelListing:
    def __init__(
        self,
        current_config: CurrentConfig,
        transports: Transports,
        queues: Queues,
        problems: Problems,
        database: Database,
        registry: CheckRegistry,
    ) -> None:
        self._current_config = current_config
        self._transports = transports
        self._queues = queues
        self._problems = problems
        self._database = database
        self._registry = registry

    def register(self, operations: Operations) -> None:
        operations.register("channel/list", self._list, keys({}), "read")

    def _list(self, request: Request) -> Data:
        config, told = self._current_config.config, defaultdict[str, list[str]](list)
        for check in self._registry.checks.values():
            first = check.deliver or self._registry.job_of(check).deliver
            for target in dict.fromkeys([*first, *(each for step in check.escalate for each in step.deliver)]):
                told[target].append(check.id)
        data: Data = self._current_config.redact.data(
            {
                "channels": [self._described(name) for name in config.channels],
                "people": [{"name": name, "deliver": list(each.deliver)} for name, each in config.people.items()],
                "targets": [{"target": target, "checks": checks} for target, checks in told.items()],
            }
        )
        return data

    def _described(self, name: str) -> Data:
        transport, problem = self._transports.get(name), self._problems.get(problem_id(name))
        oldest = self._queues.oldest(name)
        last = self._database.query(
            "SELECT json_extract(payload, '$.time') FROM notifications WHERE channel = 'delivered' "
            "AND json_extract(payload, '$.channel') = ? ORDER BY number DESC LIMIT 1",
            name,
        )
        return {
            "name": name,
            "kind": type(transport).__name__.removesuffix("Transport").lower() if transport else "adapter",
            "error": problem.message if problem else oldest and oldest.error,
            "waiting": self._queues.length(name),
            "last_delivered": last[0][0] if last else None,
        }


class NotificationListing:
    """It also keeps who answered a reminder or a drill, which the history of alerts does not."""

    def __init__(self, clock: Clock, current_config: CurrentConfig, database: Database) -> None:
        self._clock = clock
        self._current_config = current_config
        self._database = database
        self._store = KeyValueStore(database, "job_answers")

    def register(self, operations: Operations) -> None:
        rule = keys({"since": rules.interval, "undelivered": rules.boolean})
        operations.register("notification/list", self._list, rule, "read")

    def note_answer(self, job_id: str, by: str) -> None:
        answer = {"time": self._clock.now().timestamp(), "job": job_id, "by": by}
        self._store["answers"] = [answer, *self._store.get("answers", ())][:MAX_LISTED]

    def _list(self, request: Request) -> Data:
        zone = self._current_config.config.timezone
        since = request.received - request.body.get("since", _DEFAULT_SINCE)
        rows = self._database.query(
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
            for each in self._store.get("answers", ())
            if each["time"] >= since.timestamp()
        ]
        data: Data = self._current_config.redact.data({"notifications": notifications, "answers": answers})
        return data
