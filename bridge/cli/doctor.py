"""`doctor`"""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol, TypeVar

import click

from bridge.cli.client import Data, ask_bridge
from bridge.cli.output import JsonCommand, print_finding, print_json, wants_json
from bridge.config.load import Config, load_or_last_good
from bridge.doctor.diagnose import diagnose, diagnose_bridge
from bridge.util.diagnosis import Diagnosis
from bridge.util.redaction import Redactor

_TIMEOUT_SECONDS = 5

Case = TypeVar("Case")


class _Score(Protocol):
    def findings(self) -> Iterable[Diagnosis]: ...
    def as_data(self) -> dict[str, Any]: ...


@click.command("doctor", cls=JsonCommand)
@click.option("--judge", is_flag=True, help="Also score a model on 60 household cases, each one call or more.")
@click.option("--words", is_flag=True, help="Also score a model on turning sample sentences into rules.")
@click.option("--held-out", is_flag=True, help="Score it only on the third that nothing was tuned on.")
@click.option("--model", "model_name", metavar="NAME", help="The model to judge. Default: the heartbeat's.")
@click.option("--send-test", is_flag=True, help="Send a test notification to each channel.")
@click.pass_obj
def doctor(path: Path, judge: bool, words: bool, held_out: bool, model_name: str | None, send_test: bool) -> None:
    logging.getLogger("amqtt").setLevel(logging.CRITICAL)
    config, mistakes = load_or_last_good(path)
    name = _model_to_judge(config, model_name) if judge or words or held_out or model_name else ""
    redact = Redactor(config.secrets)
    findings: list[Diagnosis] = []

    def found(finding: Diagnosis) -> None:
        findings.append(Diagnosis(**redact.data(asdict(finding))))
        if not wants_json():
            print_finding(findings[-1])

    known = diagnose_bridge(config, mistakes, _ask(path, "bridge/problems"))
    of_channels = [finding for finding in known if finding.subject.startswith("channel ")]
    for finding in known:
        if finding not in of_channels:
            found(finding)
    asyncio.run(_diagnose(config, _ask(path, "usage/list"), send_test, found))
    for finding in of_channels:  # unless the channel's own trial has failed, and so has said it
        if not any((each.subject, each.status) == (finding.subject, "error") for each in findings):
            found(finding)
    scorers = ({"judge": _score_judging} if judge or not words else {}) | ({"words": _score_words} if words else {})
    scores = {}
    for kind, scorer in scorers.items() if name else ():
        score = asyncio.run(scorer(config, name, held_out))
        scores[kind] = redact.data(score.as_data())
        for finding in score.findings():
            found(finding)
    healthy = all(finding.status != "error" for finding in findings)
    if wants_json():
        print_json({"ok": healthy, "findings": [asdict(finding) for finding in findings]} | scores)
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


async def _diagnose(config: Config, usage: Data | None, send_test: bool, found: Callable[[Diagnosis], None]) -> None:
    async for findings in diagnose(config, usage, send_test=send_test):
        for finding in findings:
            found(finding)


async def _score_judging(config: Config, name: str, held_out: bool) -> _Score:
    from bridge.doctor.judge import judge, load_cases

    cases = [case for case in load_cases() if case.held_out or not held_out]
    return await judge(config, name, _with_progress(cases, "Judging"))


async def _score_words(config: Config, name: str, held_out: bool) -> _Score:
    from bridge.doctor.words import load_sentences, score_model

    return await score_model(name, config.models[name], _with_progress(load_sentences(held_out=held_out), "Reading"))


def _with_progress(cases: Sequence[Case], label: str) -> Iterator[Case]:
    for done, case in enumerate(cases):
        click.echo(f"\r{label}: {done}/{len(cases)}", nl=False, err=True)
        yield case
    click.echo(f"\r{label}: {len(cases)}/{len(cases)}", err=True)
