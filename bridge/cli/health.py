"""`health`"""

from pathlib import Path

import click

from bridge.cli.client import Data, ask_bridge
from bridge.cli.output import JsonCommand, echo, exit_if_json, print_json, short_time, wants_json

_TIMEOUT_SECONDS = 5


@click.command("health", cls=JsonCommand)
@click.option("--strict", is_flag=True, help="Also exit with 1 while the bridge has a problem.")
@click.pass_obj
def health(path: Path, strict: bool) -> None:
    try:
        response: Data = next(ask_bridge(path, "health", {}, _TIMEOUT_SECONDS), {"error": "no bridge is running"})
    except TimeoutError:
        response = {"error": "the bridge does not answer"}
    if "error" in response:
        if wants_json():
            problem = {"id": "not-running", "message": response["error"], "since": None}
            print_json({"healthy": False, "error": response["error"], "problems": [problem]})
        raise click.ClickException(response["error"])
    data = response["data"]
    problems = data.get("problems", [])
    status = 1 if strict and problems else 0
    exit_if_json({"healthy": not problems} | data, status)
    verdict = "Running, with problems" if problems else "Healthy"
    broker = "connected" if data["broker_connected"] else "not connected"
    echo(f"{verdict}. Jobs: {data['jobs']}. In the outbox: {data['outbox']}. The broker is {broker}.")
    for problem in problems:
        echo(f"Since {short_time(problem['since'])}: {problem['message']}")
    raise SystemExit(status)
