"""What `heartbeat2mqtt check` says of the checks."""

from collections.abc import Collection, Iterator
from typing import Any

from bridge.checks.definitions import read_definitions
from bridge.checks.hints import hints_on
from bridge.checks.references import with_references
from bridge.config.load import Config
from bridge.config.mistakes import Mistake
from cron.duration import format_duration
from heartbeat.check import PROSE_ID, Check


def explain_checks(config: Config, jobs: Collection[str]) -> tuple[list[dict[str, Any]], list[Mistake], list[Mistake]]:
    """Returns each check as it was understood, the mistakes, and the hints."""
    found = read_definitions(config)
    checks, of_references = with_references(found, jobs, config)
    places = {check_id: origin.place for each in found for check_id, origin in each.origins.items()}
    hints = [hint for each in found for hint in hints_on(each, config)]
    busy = {each.job.id for each in found if each.checks or each.mistakes}
    for job in (job for job in config.jobs.values() if job.heartbeat and job.id not in busy):
        hints.append(Mistake("has no checks, so its beats are skipped and cost nothing", key=job.id))
    replaced = {id_: item.lines[0] for each in found for item, id_ in each.replaced}
    understood = [
        {
            "id": check.id,
            "name": check.name,
            "job": check.job,
            "source": places[check.id],
            "summary": summary_of(check) + _replaces(replaced.get(check.id)),
            "replaces_line": replaced.get(check.id),
        }
        for check in checks
    ]
    return understood, [*(mistake for each in found for mistake in each.mistakes), *of_references], hints


def _replaces(line: int | None) -> str:
    return f"; replaces line {line} of the checklist, which the model no longer gets" if line else ""


def summary_of(check: Check) -> str:
    return "; ".join([_how_it_judges(check), *_how_it_tells(check)])


def _how_it_tells(check: Check) -> Iterator[str]:
    if check.tell == "notice":
        yield "tells a notice each time, and keeps no alert open"
    if check.tell == "each":
        yield "tells of each message" + (", and of each key once a day" if check.key else "")
    if check.unless:
        yield f"unless {' or '.join(check.unless)} has an open alert"
    if check.group:
        yield f"groups what follows within {format_duration(check.group)}"
    for step in check.escalate:
        deeds = [f"tells {', '.join(step.deliver)}"] if step.deliver else []
        deeds += [f"runs {step.run}"] if step.run else []
        if deeds:
            yield f"escalates after {format_duration(step.after)}: {' and '.join(deeds)}"
    if check.once:
        yield "ends once it has told"


def _how_it_judges(check: Check) -> str:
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
