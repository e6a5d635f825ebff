"""Keeps `granted.yaml`: what the owner has let single check files and job files do, beyond `allow`.

It stands beside config.yaml, since whoever can write those files must not be able to grant them anything.
"""

import logging
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from bridge.config import rules
from bridge.config.document import dump_yaml, read_file
from bridge.config.mistakes import ConfigError
from bridge.config.sections import keys, list_of, named, validate
from bridge.config.settings import Settings
from bridge.util.files import Stamp, stamp, write_atomically

log = logging.getLogger(__name__)

FILE_NAME = "granted.yaml"
MAX_FILE_BYTES = 1024 * 1024

Grants = Mapping[str, Sequence[str]]
"""Names, by their key of `allow`."""

_HEADER = "# What you have let single files do beyond `allow`, by adding them on the command line or the page.\n"
_OF_FOLDER = named(named(list_of(rules.text)))
_FILE = keys({"checks": _OF_FOLDER, "jobs": _OF_FOLDER})


class Holder(NamedTuple):
    kind: Literal["checks", "jobs"]
    id: str


def grants_of(settings: Settings, holder: Holder) -> Grants:
    """Returns none while the file has a mistake. Each file that needs one then has a mistake of its own."""
    path = settings.path.parent / FILE_NAME
    return _read_or_log(path, stamp(path)).get(holder.kind, {}).get(holder.id, {})


def jobs_of(settings: Settings, holder: Holder, job_ids: Sequence[str]) -> list[str]:
    """Returns those of these jobs that came with the file, and that no other file may run."""
    return [job_id for job_id in job_ids if job_id in grants_of(settings, holder).get("run", ())]


def grant(settings: Settings, holder: Holder, wanted: Grants) -> None:
    """Adds to what a file may do, and forgets the files that are gone. Raises ConfigError or OSError."""
    if not (wanted := {key: names for key, names in wanted.items() if names}):
        return
    path, folders = settings.path.parent / FILE_NAME, {"checks": settings.checks_dir, "jobs": settings.jobs_dir}
    kept = {
        kind: {
            id_: {key: list(names) for key, names in grants.items()}
            for id_, grants in holders.items()
            if (kind, id_) == holder or any((folders[kind] / f"{id_}.{end}").exists() for end in ("yaml", "yml"))
        }
        for kind, holders in _read(path).items()
    }
    own = kept.setdefault(holder.kind, {}).setdefault(holder.id, {})
    for key, names in wanted.items():
        own[key] = sorted({*own.get(key, ()), *names})
    write_atomically(path, _HEADER + dump_yaml(kept))


def _read(path: Path) -> dict[str, dict[str, Grants]]:
    return validate(_FILE, read_file(path, FILE_NAME, max_bytes=MAX_FILE_BYTES), FILE_NAME) if path.exists() else {}


@lru_cache(maxsize=1)
def _read_or_log(path: Path, seen: Stamp) -> dict[str, dict[str, Grants]]:
    try:
        return _read(path)
    except ConfigError as error:
        log.error("%s", error)
        return {}
