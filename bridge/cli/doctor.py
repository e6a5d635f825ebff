"""`doctor`"""

import asyncio
import logging
import textwrap
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import click

from bridge.cli.client import Data, ask_bridge
from bridge.cli.loading import load_or_last_good_or_exit
from bridge.cli.output import json_option, print_json, printable
from bridge.config.load import Config
from bridge.doctor.bridge import diagnose as diagnose_bridge
from bridge.doctor.diagnose import diagnose
from bridge.doctor.score import Score
from bridge.util.finding import Finding
from bridge.util.redaction import Redactor

_TIMEOUT_SECONDS = 5
_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}
_INDENT = " " * 9


@click.command("doctor")
@click.option("--judge", is_flag=True, help="Also score a model on 60 household cases, each one call or more.")
@click.option("--held-out", is_flag=True, help="Score it only on the 20 cases that no prompt was tuned on.")
@click.option("--model", "model_name", metavar="NAME", help="The model to judge. Default: the heartbeat's.")
@click.option("--send-test", is_flag=True, help="Send a test notification to each channel.")
@json_option
@click.pass_obj
def command(path: Path, judge: bool, held_out: bool, model_name: str | None, send_test: bool, as_json: bool) -> None:

    logging.getLogger("amqtt").setLevel(logging.CRITICAL)
    config, mistakes = load_or_last_good_or_exit(path)
    judged = _model_to_judge(config, model_name) if judge or held_out or model_name else None
    redact = Redactor(config.secrets)
    findings: list[Finding] = []

    def found(finding: Finding) -> None:
        findings.append(Finding(**redact.data(asdict(finding))))
        if not as_json:
            _print(findings[-1])

    for finding in diagnose_bridge(config, mistakes, _ask(path, "bridge/problems")):
        found(finding)
    score = asyncio.run(_diagnose(config, _ask(path, "usage/list"), judged, held_out, send_test, found))
    healthy = all(finding.status != "error" for finding in findings)
    if as_json:
        report = {"ok": healthy, "findings": [asdict(finding) for finding in findings]}
        print_json(report | ({"judge": redact.data(score.as_data())} if score else {}))
    raise SystemExit(0 if healthy else 1)


def _model_to_judge(config: Config, name: str | None) -> str:
    if not config.models:
        raise click.ClickException("There is no model to judge. Add one under `models`.")
    heartbeat = config.jobs.get("heartbeat")
    name = name or (heartbeat.model if heartbeat else None) or next(iter(config.models))
    if name not in config.models:
        raise click.ClickException(f"There is no model '{name}'. The models are: {', '.join(config.models)}.")
    return name


def _ask(path: Path, name: str) -> Data | None:
    try:
        response = next(ask_bridge(path, name, {}, _TIMEOUT_SECONDS), None)
    except TimeoutError:
        raise click.ClickException("A bridge runs on this data folder, but does not answer. Restart it.") from None
    return response and response.get("data", {})


async def _diagnose(
    config: Config,
    usage: Data | None,
    judged: str | None,
    held_out: bool,
    send_test: bool,
    found: Callable[[Finding], None],
) -> Score | None:

    async for findings in diagnose(config, usage, send_test=send_test):
        for finding in findings:
            found(finding)
    if not judged:
        return None
    score = await _judge_with_progress(config, judged, held_out)
    for finding in score.findings():
        found(finding)
    return score


async def _judge_with_progress(config: Config, name: str, held_out: bool) -> Score:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from bridge.doctor.judge import judge, load_cases

    cases = [case for case in load_cases() if case.held_out or not held_out]
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)) as progress:
        return await judge(config, name, progress.track(cases, description="Judging"))


def _print(finding: Finding) -> None:
    status = click.style(f"{finding.status:<8}", fg=_COLOURS[finding.status])
    click.echo(f"{status} {printable(finding.subject)}: {printable(finding.message)}")
    if finding.fix:
        click.echo(textwrap.indent(printable(finding.fix), _INDENT))
