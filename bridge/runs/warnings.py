"""What a run had to do without. It shows in the result."""

from typing import Any

from cron.run import Run

MAX_WARNINGS = 20


def warn(run: Run, warning: str) -> None:
    warnings: Any = run.details.setdefault("warnings", [])
    if warning not in warnings and len(warnings) < MAX_WARNINGS:
        warnings.append(warning)
