"""Reads the files of jobs_dir. Nothing here changes anything, so it can run off the event loop."""

import logging
from dataclasses import dataclass
from functools import partial

from bridge.config.definition import define_job
from bridge.config.folders import list_definition_files, naming_mistake, read_definition
from bridge.config.job import RESERVED_IDS, Job
from bridge.config.load import Config
from bridge.config.mistakes import ConfigError, Mistake
from bridge.config.sections import validate
from bridge.util.files import Stamp, stamp

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class JobFile:
    name: str
    stamp: Stamp
    id: str | None
    """None if the file cannot have the id that its name suggests."""
    job: Job | None = None
    mistakes: tuple[Mistake, ...] = ()


def claimable_id(name: str, config: Config) -> str | None:
    return None if _naming_mistake(name, config) else name.rpartition(".")[0]


def read_job_files(config: Config) -> list[JobFile]:
    return [read_job_file(name, config) for name in list_definition_files(config.jobs_dir)]


def read_job_file(name: str, config: Config) -> JobFile:
    path, label = config.jobs_dir / name, f"{config.jobs_dir.name}/{name}"
    seen = stamp(path)
    if misnamed := _naming_mistake(name, config):
        return JobFile(name, seen, None, mistakes=(Mistake(misnamed, label),))
    job_id = path.stem
    try:
        define = partial(define_job, job_id, settings=config, trusted=False)
        return JobFile(name, seen, job_id, validate(define, read_definition(path, "job"), label))
    except ConfigError as error:
        return JobFile(name, seen, job_id, mistakes=tuple(error.mistakes))
    except Exception as error:  # no file may stop the other jobs
        log.exception("%s could not be loaded", label)
        mistake = Mistake(f"could not be loaded: {type(error).__name__}; the log has more", label)
        return JobFile(name, seen, job_id, mistakes=(mistake,))


def _naming_mistake(name: str, config: Config) -> str | None:
    job_id = name.rpartition(".")[0]
    if misnamed := naming_mistake(config.jobs_dir, name, "job"):
        return misnamed
    if job_id in RESERVED_IDS:
        return f"the id '{job_id}' is reserved for the built-in job"
    if job_id in config.jobs:
        return f"config.yaml already has a job '{job_id}'"
    return None
