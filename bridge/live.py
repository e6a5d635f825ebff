"""The config that is in force, and what is wrong with the files behind it."""

import logging
from collections.abc import Iterable
from pathlib import Path

from bridge.config.load import Config
from bridge.config.problems import Problem
from bridge.permissions import Permissions
from bridge.redaction import Redactor
from bridge.signals import Signal

log = logging.getLogger(__name__)


class Live:
    def __init__(self, config: Config, redact: Redactor) -> None:
        self._problems: dict[str, list[str]] = {}
        self.redact = redact
        self.also_watched: dict[str, Iterable[Path]] = {}
        """Further files whose change starts a reload, by who wants them."""
        self.reloaded: Signal[[]] = Signal()
        """After each reload, also one that changed nothing or kept the last good config."""
        self.problems_changed: Signal[[]] = Signal()
        self.replace(config)

    def replace(self, config: Config) -> None:
        self.config = config
        self.permissions = Permissions(config)
        self.redact.learn(config.secrets)

    @property
    def problems(self) -> list[str]:
        return [problem for problems in self._problems.values() for problem in problems]

    def report(self, source: str, problems: Iterable[Problem]) -> None:
        """Replaces what was known to be wrong with `source`."""
        before = self._problems.pop(source, [])
        if after := [self.redact(str(problem)) for problem in problems]:
            self._problems[source] = after
        if after != before:
            for problem in after:
                log.error("%s", problem)
            self.problems_changed.emit()
