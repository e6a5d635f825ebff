"""The files of checks_dir."""

from functools import partial
from typing import Any

import voluptuous as vol

from bridge.config.checks import CHECK, MAX_CHECKS
from bridge.config.current import CurrentConfig
from bridge.config.folders import DefinitionFolder, FileKind
from bridge.config.sections import validate
from bridge.util.files import write_atomically
from bridge.util.signals import Signal
from heartbeat.check import Check


def define_check(check_id: str, definition: dict[str, Any], label: str | None = None) -> Check:
    """Raises ConfigError."""
    check: Check = validate(partial(_with_id, check_id), definition, label)
    return check


def _with_id(check_id: str, definition: dict[str, Any]) -> Any:
    if definition.get("id") not in (None, check_id):
        raise vol.Invalid(f"differs from the check's id '{check_id}', which is its file's name", ["id"])
    return CHECK(definition | {"id": check_id})


CHECK_FILES = FileKind(
    "check",
    lambda config: config.checks_dir,
    lambda check_id, definition, label, config: define_check(check_id, definition, label),
    # As many again may be switched off or misnamed. A folder with more is not meant for checks.
    max_files=2 * MAX_CHECKS,
)


class ChecksFolder(DefinitionFolder[Check]):
    def __init__(self, current_config: CurrentConfig) -> None:
        super().__init__(CHECK_FILES, current_config)
        self.changed: Signal[[]] = Signal()
        self.deleted: Signal[[Check]] = Signal()
        """By a request, and not by hand: an editor may delete a file to save it."""

    def write(self, check_id: str, text: str) -> None:
        write_atomically(path := self.path_of(check_id), text)
        self._take_written(path)

    def _apply(self, names: list[str]) -> None:
        self._changes()  # a folder that is new or back counts as there once its files are read
        self.changed.emit()
