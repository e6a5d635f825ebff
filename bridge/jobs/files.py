"""Reads the files of jobs_dir. Nothing here changes anything, so it can run off the event loop."""

import logging
import os
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bridge.config.definition import define_job
from bridge.config.document import read_file
from bridge.config.job import RESERVED_IDS, Job
from bridge.config.load import Config
from bridge.config.mistakes import ConfigError, Mistake
from bridge.config.sections import validate
from bridge.util.files import Stamp, stamp

log = logging.getLogger(__name__)

LARGEST_JOB_FILE = 256 * 1024

# Other files, such as an editor's backups, are none of our business. These were surely meant as jobs.
_MEANT_AS_JOB = re.compile(r"[^.#].*\.(ya?ml|ya?ml\.txt)", re.IGNORECASE)
_JOB_FILE = re.compile(r"([a-z0-9_-]{1,64})\.ya?ml")


@dataclass(frozen=True, slots=True)
class JobFile:
    name: str
    stamp: Stamp
    id: str | None
    """None if the file cannot have the id that its name suggests."""
    job: Job | None = None
    mistakes: tuple[Mistake, ...] = ()


def is_job_file(name: str) -> bool:
    return _MEANT_AS_JOB.fullmatch(name) is not None


def list_job_files(folder: Path) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if is_job_file(name))  # noqa: PTH208 - a Path each is slow
    except FileNotFoundError:
        return []
    except OSError as error:
        raise ConfigError([Mistake(f"cannot be read: {error.strerror}", str(folder))]) from None


def claimable_id(name: str, config: Config) -> str | None:
    return None if _naming_mistake(name, config) else name.rpartition(".")[0]


def read_job_file(name: str, config: Config) -> JobFile:
    path, label = config.jobs_dir / name, f"{config.jobs_dir.name}/{name}"
    seen = stamp(path)
    if misnamed := _naming_mistake(name, config):
        return JobFile(name, seen, None, mistakes=(Mistake(misnamed, label),))
    job_id = path.stem
    try:
        define = partial(define_job, job_id, settings=config, trusted=False)
        return JobFile(name, seen, job_id, validate(define, read_definition(path), label))
    except ConfigError as error:
        return JobFile(name, seen, job_id, mistakes=tuple(error.mistakes))
    except Exception as error:  # no file may stop the other jobs
        log.exception("%s could not be loaded", label)
        mistake = Mistake(f"could not be loaded: {type(error).__name__}; the log has more", label)
        return JobFile(name, seen, job_id, mistakes=(mistake,))


def read_definition(path: Path) -> Any:
    label = f"{path.parent.name}/{path.name}"
    document = read_file(path, label, largest=LARGEST_JOB_FILE)
    if not isinstance(document, dict):
        raise ConfigError([Mistake("must hold one job's keys, such as 'schedule:' and 'message:'", label, 1)])
    if len(document) == 1 and isinstance(inner := next(iter(document.values())), dict) and "schedule" in inner:
        raise ConfigError([Mistake("the file's name is the job's id; leave out the line above its keys", label, 1)])
    return document


def _naming_mistake(name: str, config: Config) -> str | None:
    if not (match := _JOB_FILE.fullmatch(name)):
        return "must be named <id>.yaml, with an id of 1 to 64 of a-z, 0-9, '_' and '-'"
    if match[1] in RESERVED_IDS:
        return f"the id '{match[1]}' is reserved for the built-in job"
    if match[1] in config.jobs:
        return f"config.yaml already has a job '{match[1]}'"
    if name.endswith(".yml") and (config.jobs_dir / f"{match[1]}.yaml").exists():
        return f"{match[1]}.yaml already defines this job"
    return None
