"""Reads the files of checks_dir. Nothing here changes anything, so it can run off the event loop."""

import logging
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import voluptuous as vol

from bridge.config.checks import CHECK, MAX_CHECKS
from bridge.config.folders import label_of, list_definition_files, naming_mistake, read_definition
from bridge.config.mistakes import ConfigError, Mistake
from bridge.config.sections import validate
from bridge.util.files import Stamp, stamp
from heartbeat.check import Check

log = logging.getLogger(__name__)

# As many again may be switched off or misnamed. A folder with more is not meant for checks.
MAX_FILES = 2 * MAX_CHECKS


@dataclass(frozen=True, slots=True)
class CheckFile:
    path: Path
    stamp: Stamp
    id: str | None
    """None if the file cannot have the id that its name suggests."""
    definition: dict[str, Any] = field(default_factory=dict)
    check: Check | None = None
    """It is well formed. Whether `allow` grants it is still open."""
    mistakes: tuple[Mistake, ...] = ()


def list_check_files(folder: Path) -> list[Path]:
    names = list_definition_files(folder)
    if len(names) > MAX_FILES:
        raise ConfigError([Mistake(f"has more than {MAX_FILES} YAML files, so none of them is read", str(folder))])
    return [folder / name for name in names]


def read_check_file(path: Path) -> CheckFile:
    seen, label = stamp(path), label_of(path)
    if misnamed := naming_mistake(path.parent, path.name, "check"):
        return CheckFile(path, seen, None, mistakes=(Mistake(misnamed, label),))
    try:
        definition = read_definition(path, "check")
        return CheckFile(path, seen, path.stem, definition, define_check(path.stem, definition, label))
    except ConfigError as error:
        return CheckFile(path, seen, path.stem, mistakes=tuple(error.mistakes))
    except Exception as error:  # no file may stop the other checks
        log.exception("%s could not be loaded", label)
        mistake = Mistake(f"could not be loaded: {type(error).__name__}; the log has more", label)
        return CheckFile(path, seen, path.stem, mistakes=(mistake,))


def define_check(check_id: str, definition: dict[str, Any], label: str | None = None) -> Check:
    """Raises ConfigError."""
    check: Check = validate(partial(_with_id, check_id), definition, label)
    return check


def _with_id(check_id: str, definition: dict[str, Any]) -> Any:
    if definition.get("id") not in (None, check_id):
        raise vol.Invalid(f"differs from the check's id '{check_id}', which is its file's name", ["id"])
    return CHECK(definition | {"id": check_id})
