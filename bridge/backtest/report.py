"""A backtest, and its outcome as JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Any

from bridge.config.load import Config
from cron.clock import iso
from heartbeat.check import Check
from heartbeat.recording import Recording
from heartbeat.replay import MAX_LISTED_EVENTS, Replay
from heartbeat.replay_result import CheckResult, PastNotification
from heartbeat.values.latest import Values

DEFAULT_SINCE = timedelta(days=30)


def new_replay(
    checks: Sequence[Check], recording: Recording, config: Config, max_listed: int = MAX_LISTED_EVENTS
) -> Replay:
    base_topic = config.mqtt.base_topic
    values = Values(config.timezone, base_topic, config.homeassistant.status_topic)
    return Replay(
        checks, recording, values, base_topic=base_topic, blind_after=config.notify.blind_after, max_listed=max_listed
    )


@dataclass(frozen=True, slots=True)
class Report:
    start: datetime
    end: datetime
    zone: tzinfo
    results: Sequence[CheckResult]
    warnings: Sequence[str]

    def to_json(self) -> dict[str, Any]:
        """It is not redacted yet."""
        return {
            "from": iso(self.start, self.zone),
            "to": iso(self.end, self.zone),
            "checks": [self._check(result) for result in self.results],
            "warnings": list(self.warnings),
        }

    def _check(self, result: CheckResult) -> dict[str, Any]:
        alerts = [
            {
                "key": alert.key,
                "opened": iso(alert.opened, self.zone),
                "resolved": iso(alert.resolved, self.zone),
                "message": alert.message,
            }
            for alert in result.alerts
        ]
        return {
            "id": result.check.id,
            "name": result.check.name,
            "replayed": result.problem is None,
            "problem": result.problem,
            "known": round(result.known, 4),
            "unknown_cause": result.unknown_cause,
            "without_readings": result.without_readings,
            "notifications": result.notification_count,
            "alerts": alerts,
            "notices": [self._notification(each) for each in result.notices],
            "told": [self._notification(each) for each in result.notifications],
            "truncated": result.truncated,
        }

    def _notification(self, told: PastNotification) -> dict[str, Any]:
        return {"time": iso(told.time, self.zone), "kind": told.kind, "key": told.key, "message": told.message}
