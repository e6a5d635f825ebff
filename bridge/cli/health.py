"""`health`"""

from pathlib import Path

import click

from bridge.cli.client import Data, ask_bridge
from bridge.cli.output import json_option, print_json

_TIMEOUT_SECONDS = 5


@click.command("health")
@json_option
@click.pass_obj
def command(path: Path, as_json: bool) -> None:
    try:
        response: Data = next(ask_bridge(path, "health", {}, _TIMEOUT_SECONDS), {"error": "no bridge is running"})
    except TimeoutError:
        response = {"error": "the bridge does not answer"}
    if "error" in response:
        if as_json:
            print_json({"healthy": False, "error": response["error"]})
        raise click.ClickException(response["error"])
    health = response["data"]
    if as_json:
        print_json({"healthy": True} | health)
    else:
        broker = "connected" if health["broker_connected"] else "not connected"
        click.echo(f"Healthy. Jobs: {health['jobs']}. In the outbox: {health['outbox']}. The broker is {broker}.")
