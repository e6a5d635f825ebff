"""What a turn had to do without. It shows in the result."""

from typing import Any

from bridge.runs.active import ActiveRun

MOST_WARNINGS = 20


def warn(active: ActiveRun, problem: str) -> None:
    warnings: Any = active.run.details.setdefault("warnings", [])
    if problem not in warnings and len(warnings) < MOST_WARNINGS:
        warnings.append(problem)
