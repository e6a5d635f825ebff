"""The last step of `init`: a test alarm, and the offer of a monthly drill."""

import asyncio
from pathlib import Path

import click

from bridge.cli.client import ask
from bridge.cli.init.findings import show_findings
from bridge.cli.loading import load_or_exit
from bridge.setup.alarm import ALARM, ALARM_ID, send_test_alarm
from bridge.util.diagnosis import Diagnosis

_MONTHLY = {"id": "drill", "name": "Monthly drill", "schedule": "0 12 * * sat#1", "drill": "10m"}
_CURE = "If it did not ring, allow the app's critical alerts, or let its alarms override Do Not Disturb."


def offer_test_alarm(path: Path, *, bridge_runs: bool) -> None:
    click.secho("\nA test alarm", bold=True)
    question = "It rings as a real one would, also through Do Not Disturb. Send it now?"
    while click.confirm(question, True) and not try_alarm(path, bridge_runs=bridge_runs):
        question = "Try again?"
    if click.confirm("Repeat it as a drill at noon on the first Saturday of each month?", True):
        add_drill(path)


def try_alarm(path: Path, *, bridge_runs: bool) -> bool:
    """Says whether somebody has acknowledged it."""
    click.echo("Sending a test alarm. Tap Acknowledge on it within two minutes.")
    if bridge_runs:
        ask(path, "job/add", ALARM | {"id": ALARM_ID})
        try:
            run = ask(path, "job/run", {"id": ALARM_ID, "wait": True})["run"]
        finally:
            ask(path, "job/remove", {"id": ALARM_ID})
        output, error = run["output"], run["error"]
    else:
        result = asyncio.run(send_test_alarm(load_or_exit(path)))
        output, error = result.output, result.error
    return show_findings(
        [Diagnosis("alarm", "ok", output) if output else Diagnosis("alarm", "error", str(error), _CURE)]
    )


def add_drill(path: Path) -> None:
    ask(path, "job/add", _MONTHLY)
    click.echo("Added the job drill. If nobody acknowledges it within ten minutes, you are told so.")
