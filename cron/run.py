"""A run is one occurrence of a job. It ends in a result."""

import os
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal

Status = Literal["ok", "error", "skipped", "missed", "interrupted", "cancelled"]
Trigger = Literal["schedule", "manual", "wake", "watch", "chat", "after"]
MAX_WARNINGS = 20


def new_id() -> str:
    return os.urandom(10).hex()


@dataclass
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None


@dataclass(slots=True)
class Run:
    job: str
    trigger: Trigger
    due: datetime
    started: datetime
    late: bool = False
    attempt: int = 1
    id: str = field(default_factory=new_id)
    model: str | None = None
    usage: Usage = field(default_factory=Usage)
    details: dict[str, Any] = field(default_factory=dict)
    """Further fields of the result, kept however the run ends."""
    given: dict[str, Any] = field(default_factory=dict)
    """What started it has put these names at hand, such as `alert`."""

    def warn(self, warning: str) -> None:
        """Notes in the result what the run had to do without."""
        warnings = self.details.setdefault("warnings", [])
        if warning not in warnings and len(warnings) < MAX_WARNINGS:
            warnings.append(warning)


@dataclass(frozen=True, slots=True)
class Result:
    status: Status
    output: str | None = None
    error: str | None = None
    reason: str | None = None


class RunError(Exception):
    """Ends a run as an `error`, with this text. A passing fault is worth another try first."""

    def __init__(self, message: str, *, retryable: bool = False, retry_after: timedelta | None = None) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.retry_after = retry_after


class RunSkipped(RunError):
    """Ends a run as `skipped`, with this reason. It is not a failure."""
