"""`backtest`"""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import chain
from pathlib import Path

import click

from bridge.backtest.history import read_history
from bridge.backtest.plan import Plan, as_if_in_service, read_check_file
from bridge.backtest.readings_file import read_readings
from bridge.backtest.report import DEFAULT_SINCE, report_lines
from bridge.checks.definitions import read_definitions
from bridge.cli.client import ask_bridge
from bridge.cli.output import JsonCommand, echo, exit_if_json
from bridge.config import rules
from bridge.config.load import Config, host_zone, load_config
from bridge.config.mistakes import ConfigError, Mistake
from bridge.config.sections import validate
from bridge.util.redaction import Redactor
from cron.clock import Clock
from cron.text import did_you_mean
from heartbeat.replay import Recording

_FILE = click.Path(path_type=Path)


@click.command("backtest", cls=JsonCommand)
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--check", "check_file", type=_FILE, metavar="FILE", help="A check, or a list, that is not in service.")
@click.option("--since", metavar="DURATION", help="How far back the recorded history is replayed. Default: 30d.")
@click.option(
    "--readings",
    type=_FILE,
    metavar="FILE",
    help="Replay this instead: Home Assistant's history download, or a capture by mosquitto_sub -F %j.",
)
@click.pass_obj
def backtest(
    path: Path, ids: tuple[str, ...], check_file: Path | None, since: str | None, readings: Path | None
) -> None:
    config = _default_config() if check_file and readings and not path.exists() else load_config(path)
    redact = Redactor(config.secrets)
    try:
        span = _span(since)
        plan, warnings = _plan(config, ids, check_file)
        recording = read_readings(readings, config.timezone) if readings else _history(config, plan, span)
        report = plan.run(recording)
    except ConfigError as error:
        raise click.ClickException(redact("\n  ".join(map(str, error.mistakes)))) from None
    if since and readings:
        warnings.append("The replay spans the file; --since is only for the recorded history.")
    report = replace(report, warnings=[*warnings, *report.warnings])
    exit_if_json(redact.data(report.to_json()))
    echo("\n".join(report_lines(report, redact)))


def _default_config() -> Config:
    try:
        return Config(timezone=host_zone())
    except ValueError as error:
        raise click.ClickException(f"{error} as 'timezone' in a config.yaml") from None


def _span(since: str | None) -> timedelta:
    try:
        span: timedelta = validate(rules.interval, since) if since else DEFAULT_SINCE
    except ConfigError as error:
        raise click.BadParameter(str(error), param_hint="--since") from None
    return span


def _plan(config: Config, ids: Sequence[str], check_file: Path | None) -> tuple[Plan, list[str]]:
    """Plans the named checks, or else those of the file, or else all in service. Also returns warnings."""
    found = read_definitions(config)
    mistakes = [mistake for each in found for mistake in each.mistakes]
    in_file = as_if_in_service(read_check_file(check_file), config) if check_file else []
    checks = {check.id: check for check in chain(*(each.checks.values() for each in found), in_file)}
    problem = None if checks else "there are no checks; give one with --check FILE"
    for unknown in (id_ for id_ in ids if id_ not in checks):
        problem = f"there is no check '{unknown[:80]}'{did_you_mean(unknown, checks)}"
    if problem:
        raise ConfigError([Mistake(problem), *mistakes])
    chosen = [checks[id_] for id_ in dict.fromkeys(ids)] or in_file or list(checks.values())
    return Plan(chosen, checks, config), [f"A mistake may hide a check: {mistake}" for mistake in mistakes]


def _history(config: Config, plan: Plan, span: timedelta) -> Recording:
    now = Clock().now()
    next(ask_bridge(config.path, "history/flush", {}), None)
    return asyncio.run(read_history(config, plan.watches, now - span, now))
