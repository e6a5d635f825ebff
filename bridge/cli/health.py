"""`health`"""

from pathlib import Path

import click

from bridge.cli.client import Data, ask_bridge
from bridge.cli.output import json_option, print_json, printable, short_time

_TIMEOUT_SECONDS = 5


@click.command("health")
@click.option("--strict", is_flag=True, help="Also exit with 1 while the bridge has a problem.")
@json_option
@click.pass_obj
def command(path: Path, strict: bool, as_json: bool) -> None:
    try:
        response: Data = next(ask_bridge(path, "health", {}, _TIMEOUT_SECONDS), {"error": "no bridge is running"})
    except TimeoutError:
        response = {"error": "the bridge does not answer"}
    if "error" in response:
        if as_json:
            problem = {"id": "not-running", "message": response["error"], "since": None}
            print_json({"healthy": False, "error": response["error"], "problems": [problem]})
        raise click.ClickException(response["error"])
    health = response["data"]
    problems = health.get("problems", [])
    if as_json:
        print_json({"healthy": not problems} | health)
    else:
        verdict = "Running, with problems" if problems else "Healthy"
        broker = "connected" if health["broker_connected"] else "not connected"
        click.echo(f"{verdict}. Jobs: {health['jobs']}. In the outbox: {health['outbox']}. The broker is {broker}.")
        for problem in problems:
            click.echo(f"Since {short_time(problem['since'])}: {printable(problem['message'])}")
    if strict and problems:
        raise SystemExit(1)
