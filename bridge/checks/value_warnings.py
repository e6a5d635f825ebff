"""Logs what a rule's values show to be wrong with it, since not everyone runs `check`."""

import logging
from dataclasses import dataclass

from bridge.checks.hints import hints_on_values
from bridge.checks.registry import CheckRegistry
from bridge.intake.intake import Intake
from bridge.runs.active import ActiveRun
from heartbeat.check import Check
from heartbeat.rule_runner import Update

log = logging.getLogger(__name__)


@dataclass
class ValueWarnings:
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
