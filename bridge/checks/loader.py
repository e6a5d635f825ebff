"""Puts the checks of the config and the files in service, with the last good version of each that has a mistake."""

import logging
from collections.abc import Iterator, MutableMapping
from typing import Any

from bridge.checks.definitions import Definitions, check_from_text, in_service, read_definitions
from bridge.checks.hints import hints_on
from bridge.checks.registry import CheckRegistry
from bridge.config.current import CurrentConfig
from heartbeat.check import PROSE_ID, Check

log = logging.getLogger(__name__)


class CheckLoader:
    def __init__(
        self, current_config: CurrentConfig, registry: CheckRegistry, last_good: MutableMapping[str, Any]
    ) -> None:
        self._current_config = current_config
        self._registry = registry
        self._last_good = last_good
        """For each heartbeat, the text that each check of its files was read from, by the check's own id."""
        self._hints: list[str] = []
        self._logged: set[str] | None = None

    def load(self) -> None:
        self._current_config.reloaded.connect(self.define)
        self.define()

    def start(self) -> None:
        self._logged = set()
        self._log_new_hints()

    def define(self) -> None:
        current, config = self._current_config, self._current_config.config
        found = read_definitions(config)
        mistakes = [mistake for each in found for mistake in each.mistakes]
        current.also_watched["checklists"] = [each.path for each in found if each.path]
        current.report("checklists", mistakes)
        checks = {check.id: check for each in found for check in self._kept(each)}
        checks |= {id_: check for each in found for id_, check in each.checks.items()}
        self._registry.define(list(checks.values()), {each.job.id: each.job for each in found}, complete=not mistakes)
        self._hints = [current.redact(str(hint)) for each in found for hint in hints_on(each, config)]
        self._log_new_hints()

    def _kept(self, found: Definitions) -> Iterator[Check]:
        """Those that a file had, and may have lost only to one of its mistakes."""
        stored, texts = self._last_good.get(found.job.id, {}), dict(found.texts)
        for own_id, text in stored.items() if found.mistakes else ():
            is_missing = own_id not in texts and own_id not in found.disabled
            prose_is_gone = own_id == PROSE_ID and found.readable
            if is_missing and not prose_is_gone:
                texts[own_id] = text
                if check := check_from_text(own_id, text, found.job, self._current_config.config):
                    yield in_service(check, found.job)
        if texts != stored:
            self._last_good[found.job.id] = texts

    def _log_new_hints(self) -> None:
        """Not everyone runs `check` after an edit."""
        if self._logged is not None:
            for hint in (hint for hint in self._hints if hint not in self._logged):
                log.warning("%s", hint)
            self._logged = set(self._hints)
