"""What `heartbeat2mqtt check` says of the checklists."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from bridge.checks.definitions import Definitions, read_definitions
from bridge.config.checks import Heartbeat
from bridge.config.load import Config
from bridge.config.mistakes import Mistake
from cron.duration import format_duration
from cron.window import Window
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


def hints_on(found: Definitions, config: Config) -> Iterator[Mistake]:
    """What is valid, but may not do what its author expects."""
    assert found.job.heartbeat
    yield from found.hints
    for check_id, check in found.checks.items():
        for hint in (*_hints(check, config), *_timing_hints(check, found.job.heartbeat)):
            yield Mistake(hint, found.places.get(check_id, config.path.name), key=check_id)


def _summary(check: Check) -> str:
    sources = [watch.source.name for watch in check.watch.values()] + ([check.script] if check.script else [])
    reads = f"; reads {', '.join(dict.fromkeys(sources))}" if sources else ""
    every = f"every {format_duration(check.interval)}" if check.interval else "at each beat"
    if check.when:
        lasting = f" for {format_duration(check.for_)}" if check.for_ else ""
        each = f", for each of {check.for_each}" if check.for_each else ""
        return f"{'asks the model' if check.prompt else 'alerts'} when {check.when}{lasting}{each}{reads}"
    if check.id == PROSE_ID:
        lines = [line for line in (check.prompt or "").splitlines() if line.strip()]
        return f"asks the model {every}, with {len(lines)} line{'s' * (len(lines) != 1)} of prose"
    return f"asks the model {every}{' if a value moved' if sources else ''}{reads}"


def _hints(check: Check, config: Config) -> list[str]:
    hints = []
    if check.prompt and not config.models:
        hints.append("has a prompt, but there is no model under 'models'")
    if check.script and not (config.scripts_dir / check.script).is_file():
        hints.append(f"there is no script {check.script} in {config.scripts_dir}")
    if any(watch.entity for watch in check.watch.values()) and not config.homeassistant.url:
        hints.append("watches an entity, but 'homeassistant' has no url; for a topic, write {topic: ...}")
    return hints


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
