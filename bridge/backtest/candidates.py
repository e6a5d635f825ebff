"""Checks that are not in service yet, as the main heartbeat would run them."""

from collections.abc import Iterable
from pathlib import Path

from bridge.checks.definitions import in_service, main_heartbeat
from bridge.config.checks import CHECK, MAX_CHECKS
from bridge.config.document import read_file
from bridge.config.load import Config
from bridge.config.mistakes import ConfigError, Mistake
from bridge.config.sections import list_of, validate
from heartbeat.check import Check

MAX_CHECK_FILE_BYTES = 1024 * 1024

CHECKS = list_of(CHECK, max_items=MAX_CHECKS)


def read_check_file(path: Path) -> tuple[Check, ...]:
    """One check, which the file's name can name, or a list. The keys that hold it in config.yaml may stand above it."""
    document = read_file(path, str(path), max_bytes=MAX_CHECK_FILE_BYTES)
    for key in ("heartbeat", "tasks"):
        if isinstance(document, dict) and document.keys() == {key}:
            document = document[key]
    if not document:
        raise ConfigError([Mistake("has no check", str(path))])
    if isinstance(document, dict) and not document.keys() & {"id", "name"}:
        document["id"] = path.stem
    checks: tuple[Check, ...] = validate(CHECKS, document, str(path))
    return checks


def as_if_in_service(checks: Iterable[Check], config: Config) -> list[Check]:
    job = main_heartbeat(config)
    by_id: dict[str, Check] = {}
    for check in checks:
        if check.id in by_id:
            raise ConfigError([Mistake(f"two checks have the id '{check.id}'; give one of them another 'id'")])
        by_id[check.id] = in_service(check, job)
    return list(by_id.values())
