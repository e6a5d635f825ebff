"""`check` by itself, which looks for mistakes in all files."""

from collections.abc import Iterator
from pathlib import Path

import click

from bridge.channels.diagnose import url_warnings
from bridge.checks.hints import explain_checks
from bridge.cli.client import ask
from bridge.cli.output import echo, print_json, wants_json
from bridge.config.corrections import FILE_NAME as CORRECTIONS
from bridge.config.definition import chain_mistakes, job_warnings
from bridge.config.job import Job
from bridge.config.load import Config, load_config
from bridge.config.mistakes import ConfigError
from bridge.devices.corrections import read_file
from bridge.jobs.folder import JOB_FILES
from bridge.store.database import FILE_NAME
from bridge.util.redaction import Redactor


def validate_files(path: Path) -> None:
    redact = Redactor()
    jobs: list[Job] = []
    warnings: list[str] = []
    checks: list[dict[str, str]] = []
    try:
        config = load_config(path)
        redact.learn(config.secrets)
        files = JOB_FILES.read_all(config)
        jobs = [*config.jobs.values(), *(file.defined for file in files if file.defined)]
        known = {file.id: file.defined for file in files if file.id} | config.jobs
        checks, mistakes, hints = explain_checks(config, known)
        mistakes += chain_mistakes(jobs, known)
        mistakes += [mistake for file in files for mistake in file.mistakes]
        warnings = [
            redact(str(warning)) for warning in (*_warnings(config, jobs), *hints, *_value_warnings(path, config))
        ]
        try:
            warnings += _unused_corrections(path, config)
        except ConfigError as error:
            mistakes += error.mistakes
    except ConfigError as error:
        mistakes = error.mistakes
    errors = [redact(str(mistake)) for mistake in mistakes]
    if wants_json():
        understood = {"jobs": [job.id for job in jobs], "checks": redact.data(checks)}
        print_json({"valid": not errors, "errors": errors, "warnings": warnings} | understood)
    else:
        for check in redact.data(checks):
            echo(f"Check {check['id']} ({check['source']}): {check['summary']}")
        for line in (*(f"Warning: {each}" for each in warnings), *errors):
            echo(line)
        echo(f"Mistakes: {len(errors)}." if errors else f"No mistakes. Jobs: {len(jobs)}.")
    if errors:
        raise SystemExit(1)


def _value_warnings(path: Path, config: Config) -> list[str]:
    """Names the rules that do not fit the values that the bridge has last seen."""
    if not (config.data_dir / FILE_NAME).exists():
        return []
    try:
        checks = ask(path, "check/list")["checks"]
    except click.ClickException as error:
        return [f"the rules were not compared with the last values: {error.message}"]
    return [f"{check['id']}: {warning}" for check in checks for warning in check.get("warnings", ())]


def _unused_corrections(path: Path, config: Config) -> list[str]:
    """Names those that fit no device that the bridge knows. A mistake in their file raises ConfigError."""
    if not read_file(config)[1] or not (config.data_dir / FILE_NAME).exists():
        return []
    try:
        corrections = ask(path, "device/corrections")["corrections"]
    except click.ClickException as error:
        return [f"{CORRECTIONS} was not compared with the devices: {error.message}"]
    return [f"{CORRECTIONS}:{each['line']}: has no effect: {each['unused']}" for each in corrections if each["unused"]]


def _warnings(config: Config, jobs: list[Job]) -> Iterator[str]:
    """Yields what is valid, but cannot work as things stand."""
    yield from url_warnings(config)
    ids = {job.id for job in jobs}
    for job in jobs:
        yield from (f"{job.id}: {warning}" for warning in job_warnings(job, config))
        for other in (each for each in job.context_from if each not in ids):
            yield f"{job.id}: context_from names '{other}', and there is no such job"
