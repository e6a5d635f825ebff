"""The config that is in force, and what is wrong with the files behind it."""

import logging
from collections.abc import Iterable
from pathlib import Path

from bridge.config.load import Config
from bridge.config.mistakes import Mistake
from bridge.config.permissions import Permissions
from bridge.util.redaction import Redactor
from bridge.util.signals import Signal

log = logging.getLogger(__name__)


class CurrentConfig:
    def __init__(self, config: Config, redact: Redactor) -> None:
        self._mistakes: dict[str, list[str]] = {}
        self.redact = redact
        self.also_watched: dict[str, Iterable[Path]] = {}
        """Further files whose change starts a reload, by who wants them."""
        self.reloaded: Signal[[]] = Signal()
        """After each reload, also one that changed nothing or kept the last good config."""
        self.mistakes_changed: Signal[[]] = Signal()
        self.replace(config)

    def replace(self, config: Config) -> None:
        self.config = config
        self.permissions = Permissions(config)
        self.redact.learn(config.secrets)

    @property
    def mistakes(self) -> list[str]:
        return [mistake for mistakes in self._mistakes.values() for mistake in mistakes]

    def report(self, source: str, mistakes: Iterable[Mistake]) -> None:
        """Replaces what was known to be wrong with `source`."""
        before = self._mistakes.pop(source, [])
        if after := [self.redact(str(mistake)) for mistake in mistakes]:
            self._mistakes[source] = after
        if after != before:
            for mistake in after:
                log.error("%s", mistake)
            self.mistakes_changed.emit()
