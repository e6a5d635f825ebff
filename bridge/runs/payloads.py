"""A run's result and decision, as they are published and stored."""

from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

from cron.clock import iso
from cron.decision import Rule
from cron.run import Result, Run


@dataclass(frozen=True, slots=True)
class ResultPayload:
    run: Run
    result: Result
    zone: tzinfo
    duration_ms: int
    details: dict[str, Any]
    """The run's, without secrets."""

    def to_json(self) -> dict[str, Any]:
        run, result, usage = self.run, self.result, self.run.usage
        counts = {"calls": usage.calls, "input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
        return {
            "run_id": run.id,
            "job": run.job,
            "status": result.status,
            "trigger": run.trigger,
            "due": iso(run.due, self.zone),
            "started": iso(run.started, self.zone),
            "duration_ms": self.duration_ms,
            "late": run.late,
            "output": result.output,
            "error": result.error,
            "reason": result.reason,
            "model": run.model,
            "usage": counts | ({} if usage.cost is None else {"cost": usage.cost}),
            **self.details,
        }


@dataclass(frozen=True, slots=True)
class DecisionPayload:
    run_id: str
    job: str
    notify: bool
    rule: Rule
    reason: str

    def to_json(self) -> dict[str, Any]:
        return {"run_id": self.run_id, "job": self.job, "notify": self.notify, "rule": self.rule, "reason": self.reason}
