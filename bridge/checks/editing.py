"""Validates, writes and removes check files. A change is in service when its method returns."""

import asyncio
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bridge.checks.definitions import refusal_of
from bridge.checks.files import ChecksFolder, define_check
from bridge.checks.loader import CheckLoader
from bridge.checks.registry import CheckRegistry
from bridge.config import rules
from bridge.config.checks import MAX_CHECKS
from bridge.config.current import CurrentConfig
from bridge.config.folders import definition_text, read_definition
from bridge.config.grants import Grants, Holder, grant
from bridge.config.mistakes import ConfigError, Mistake
from bridge.config.permissions import Application
from bridge.config.sections import keys, validate
from bridge.operations.table import RequestError
from bridge.util.files import stamp

log = logging.getLogger(__name__)

_ID = keys({"id": rules.identifier}, ["id"])


class CheckFiles:
    """A definition is a check's keys, as in its file. A refusal is a CodedError, and changes nothing."""

    def __init__(
        self, current_config: CurrentConfig, folder: ChecksFolder, loader: CheckLoader, registry: CheckRegistry
    ) -> None:
        self._current_config = current_config
        self._folder = folder
        self._loader = loader
        self._registry = registry
        self._some_finished = asyncio.Event()

    def is_taken(self, check_id: str) -> bool:
        """Also by a check that is switched off, or a file with a mistake."""
        return self._loader.origin_of(check_id) is not None or self._has_file(check_id)

    def holds(self, check_id: str, definition: Mapping[str, Any]) -> bool:
        """Whether the file of this id says just that."""
        file = self._folder.file_of(check_id)
        return file is not None and file.defined == define_check(check_id, dict(definition))

    def validate(self, check_id: str, definition: Mapping[str, Any], *, by_owner: bool = False) -> Grants:
        """Checks its keys, its rights and its references. Returns what the owner must grant it."""
        check = define_check(_valid_id(check_id), dict(definition))
        application = Application(self._current_config.config, Holder("checks", check_id), by_owner=by_owner)
        if refusal := refusal_of(check, application):
            raise ConfigError([Mistake(refusal, key="watch", code="refused")])
        if mistakes := self._loader.reference_mistakes(check, by_owner=by_owner):
            raise ConfigError(mistakes)
        return application.wanted

    def add(self, check_id: str, definition: Mapping[str, Any], *, by_owner: bool = False) -> None:
        wanted = self.validate(check_id, definition, by_owner=by_owner)
        if self.is_taken(check_id):
            raise RequestError(f"there is already a check '{check_id}'; give another 'id', or change that one")
        if len(self._folder.files) >= MAX_CHECKS:
            raise RequestError(f"there are already {MAX_CHECKS} check files, which is the limit", "failed")
        text = self._text(definition)
        grant(self._current_config.config, Holder("checks", check_id), wanted)
        self._registry.forget(check_id)
        self._folder.write(check_id, text)

    def update(self, check_id: str, changes: Mapping[str, Any], *, by_owner: bool = False) -> None:
        """A key that is None is removed."""
        self._require_file(check_id)
        # From the file, not from memory: it may have been edited a moment ago, or hold the mistake that this mends.
        before = read_definition(self._folder.path_of(check_id), "check")
        definition = {key: value for key, value in (before | dict(changes)).items() if value is not None}
        unknown = {key: value for key, value in changes.items() if value is None and key not in before}
        # A misspelt key is refused also when it is null.
        wanted = self.validate(check_id, definition | unknown, by_owner=by_owner)
        text = self._text(definition, self._folder.path_of(check_id))
        grant(self._current_config.config, Holder("checks", check_id), wanted)
        self._folder.write(check_id, text)

    def remove(self, check_id: str) -> None:
        self._require_file(check_id)
        self._loader.forget_file(check_id)
        file = self._folder.file_of(check_id)
        self._folder.delete([check_id])
        if file and file.defined:
            self._folder.deleted.emit(file.defined)
        self._registry.forget(check_id)

    async def remove_finished(self) -> None:
        """The end of a `once` check is on disk first, so a crash before its file is gone repeats nothing."""
        self._registry.changed.connect(lambda id_: self._some_finished.set() if self._is_finished(id_) else None)
        while True:
            for check_id in list(filter(self._is_finished, self._registry.checks)):
                try:
                    self.remove(check_id)
                except OSError as error:
                    log.error("The file of the check %s, which has ended, could not be deleted: %s", check_id, error)
            self._some_finished.clear()
            await self._some_finished.wait()

    def _is_finished(self, check_id: str) -> bool:
        """A file that is being edited stays."""
        state = self._registry.states.get(check_id)
        if state is None or not state.is_finished or self._loader.is_outside_folder(check_id):
            return False
        file = self._folder.file_of(check_id)
        return file is not None and file.defined is not None and file.defined.once and self._folder.is_current(check_id)

    def _has_file(self, check_id: str) -> bool:
        return stamp(self._folder.path_of(_valid_id(check_id))) is not None

    def _require_file(self, check_id: str) -> None:
        if self._has_file(check_id):
            return
        if (origin := self._loader.origin_of(check_id)) is None:
            self._registry.require(check_id)
        elif origin.file is None:
            cure = "accept or dismiss the suggestion for them"
            raise RequestError(f"the bridge adds '{check_id}' for alarms that no check covers; {cure}", "refused")
        elif self._loader.is_outside_folder(check_id):
            raise RequestError(
                f"the check '{check_id}' belongs to {origin.file}; pause it, or edit it there", "refused"
            )

    def _text(self, definition: Mapping[str, Any], replaces: Path | None = None) -> str:
        if self._folder.mistakes:
            raise RequestError(str(self._folder.mistakes[0]), "failed")
        return definition_text(dict(definition), "check", replaces)


def _valid_id(check_id: str) -> str:
    """It becomes a file's name."""
    valid: str = validate(_ID, {"id": check_id})["id"]
    return valid
