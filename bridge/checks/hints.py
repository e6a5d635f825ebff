"""What is valid in a check, but may not do what its author expects."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from operator import attrgetter

from bridge.checks.definitions import Definitions
from bridge.checks.registry import CheckRegistry
from bridge.config.checks import Heartbeat
from bridge.config.load import Config
from bridge.config.mistakes import Mistake
from bridge.intake.intake import Intake
from bridge.jobs.warnings import target_warnings
from bridge.runs.active import ActiveRun
from cron.duration import format_duration
from cron.window import Window
from heartbeat.check import Check
from heartbeat.check_values import members_of, scope_of
from heartbeat.rule_runner import Update
from heartbeat.state import CheckState
from heartbeat.values.latest import Values

log = logging.getLogger(__name__)

_MAX_MEMBERS_LOOKED_AT = 20
_MAX_HINTS = 10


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


@dataclass
class ValueWarnings:
    """Logs what a rule's values show to be wrong with it, since not everyone runs `check`."""

    intake: Intake
    registry: CheckRegistry

    def __post_init__(self) -> None:
        self._logged: set[str] = set()
        """The digests of the checks. A warning shows a value, so its text alone would repeat it."""

    def after_update(self, update: Update) -> None:
        if update.before.status == "unknown" and update.after.status == "ok":
            self._look(update.check)

    def after_run(self, active: ActiveRun) -> None:
        for check in self.registry.of(active.job.id) if not active.side else ():
            self._look(check)

    def _look(self, check: Check) -> None:
        if check.digest in self._logged:
            return
        for hint in hints_on_values(check, self.registry.states[check.id], self.intake.values, self.intake.now()):
            self._logged.add(check.digest)
            log.warning("%s: %s", check.id, hint)
