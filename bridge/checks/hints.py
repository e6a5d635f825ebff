"""How a check was understood, and what is valid in it but may not do what its author expects."""

from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any

from bridge.checks.definitions import Definitions, read_definitions
from bridge.checks.references import with_references
from bridge.config.checks import Heartbeat
from bridge.config.definition import target_warnings
from bridge.config.load import Config
from bridge.config.mistakes import Mistake
from cron.duration import format_duration
from cron.window import Window
from heartbeat.check import PROSE_ID, Check
from heartbeat.check_values import members_of, scope_of
from heartbeat.state import CheckState
from heartbeat.values.latest import Values

_MAX_MEMBERS_LOOKED_AT = 20
_MAX_HINTS = 10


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


def hints_on(found: Definitions, config: Config) -> Iterator[Mistake]:
    assert found.job.heartbeat
    yield from found.hints
    for check_id, check in found.checks.items():
        for hint in (*_hints(check, config), *_timing_hints(check, found.job.heartbeat)):
            yield Mistake(hint, found.origins[check_id].place or config.path.name, key=check_id)


def hints_on_values(check: Check, state: CheckState, values: Values, now: datetime) -> list[str]:
    """Returns the hints that show only beside the values that were last seen."""
    scope = scope_of(check, state, values, now)
    members = members_of(check, values)[:_MAX_MEMBERS_LOOKED_AT] if check.for_each else [""]
    hints = [hint for key in members for each in check.conditions for hint in each.warnings_for(scope.of_member(key))]
    for name, watch in check.watch.items():
        if passed_over := values.passed_over(watch):
            wider = f"{watch.description[:-1]}#"
            hints.append(f"the '+' of {name} passes over {', '.join(passed_over)}; write {wider} to watch that too")
    return list(dict.fromkeys(hints))[:_MAX_HINTS]


def _hints(check: Check, config: Config) -> list[str]:
    hints = [warning for expression in check.conditions for warning in expression.warnings()]
    if check.prompt and not config.models:
        hints.append("has a prompt, but there is no model under 'models'")
    if check.script and not (config.scripts_dir / check.script).is_file():
        hints.append(f"there is no script {check.script} in {config.scripts_dir}")
    needs = dict.fromkeys(watch.needs for watch in check.watch.values() if watch.needs)
    hints += [warning for setting, warning in needs if not attrgetter(setting)(config)]
    targets = [*(check.deliver or ()), *(target for step in check.escalate for target in step.deliver)]
    hints += target_warnings(targets, config)
    return hints + [warning for name, watch in check.watch.items() for warning in watch.warnings(name)]


def _timing_hints(check: Check, heartbeat: Heartbeat) -> Iterator[str]:
    if check.when and not check.script:
        return  # it needs no beat
    every = format_duration(heartbeat.every)
    if check.interval and check.interval < heartbeat.every:
        yield f"its interval is shorter than the heartbeat's, so it is checked only every {every}"
    if not (hours := check.active_hours):
        return
    start, beats = _some_start(hours), heartbeat.active_hours
    if beats and not (beats.contains(start, UTC) or hours.contains(_some_start(beats), UTC)):
        yield f"is never checked: its active_hours lie outside the heartbeat's, {beats}"
    elif hours.next_end(start, UTC) - start < heartbeat.every:
        yield f"may never be checked: its active_hours are shorter than the {every} between beats"


def _some_start(hours: Window) -> datetime:
    return hours.next_start(datetime(2000, 1, 1, tzinfo=UTC), UTC)
