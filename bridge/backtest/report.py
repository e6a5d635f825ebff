"""The outcome of a backtest, and its JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Any

from cron.clock import iso
from heartbeat.replay_result import CheckResult, PastNotification

DEFAULT_SINCE = timedelta(days=30)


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
            "job_runs": [{"time": iso(time, self.zone), "job": job} for time, job in result.job_runs],
            "pending": [{"key": key, "since": iso(since, self.zone)} for key, since in result.pending],
            "held": result.held_count,
            "truncated": result.truncated,
        }

    def _notification(self, told: PastNotification) -> dict[str, Any]:
        fields = {"time": iso(told.time, self.zone), "kind": told.kind, "key": told.key, "message": told.message}
        return fields | ({"keys": list(told.keys)} if told.keys else {})
