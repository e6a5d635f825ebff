"""What `heartbeat2mqtt check` says of the checklists."""

from typing import Any

from bridge.checks.definitions import read_definitions
from bridge.checks.hints import hints_on
from bridge.config.load import Config
from bridge.config.mistakes import Mistake
from cron.duration import format_duration
from heartbeat.check import PROSE_ID, Check


def explain_checklists(config: Config) -> tuple[list[dict[str, Any]], list[Mistake], list[Mistake]]:
    """Each check as it was understood, then the problems, then the hints."""
    checks: list[dict[str, Any]] = []
    mistakes: list[Mistake] = []
    hints: list[Mistake] = []
    for found in read_definitions(config):
        mistakes += found.mistakes
        hints += hints_on(found, config)
        if not found.checks and not found.mistakes:
            hints.append(Mistake("has no checks, so its beats are skipped and cost nothing", key=found.job.id))
        for check_id, check in found.checks.items():
            place = found.places.get(check_id, config.path.name)
            checks.append(
                {"id": check_id, "name": check.name, "job": found.job.id, "source": place, "summary": _summary(check)}
            )
    return checks, mistakes, hints


def _summary(check: Check) -> str:
    sources = [watch.description for watch in check.watch.values()] + ([check.script] if check.script else [])
    reads = f"; reads {', '.join(dict.fromkeys(sources))}" if sources else ""
    every = f"every {format_duration(check.interval)}" if check.interval else "at each beat"
    if check.when:
        lasting = f" for {format_duration(check.for_)}" if check.for_ else ""
        each = f", for each of {check.for_each}" if check.for_each else ""
        return f"{'asks the model' if check.prompt else 'alerts'} when {check.when}{lasting}{each}{reads}"
    if check.id.endswith(PROSE_ID) and not check.has_values:
        lines = [line for line in (check.prompt or "").splitlines() if line.strip()]
        return f"asks the model {every}, with {len(lines)} line{'s' * (len(lines) != 1)} of prose"
    return f"asks the model {every}{' if a value moved' if sources else ''}{reads}"
