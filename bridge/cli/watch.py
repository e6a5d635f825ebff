"""`watch`"""

import time
from pathlib import Path

import click

from bridge.cli.activity import describe
from bridge.cli.client import ask_bridge
from bridge.cli.output import json_option, print_json, printable


@click.command("watch")
@json_option
@click.pass_obj
def command(path: Path, as_json: bool) -> None:

    if not path.exists():
        raise click.ClickException(f"There is no {path}; name the bridge's config with --config.")
    waiting = False
    while True:
        for line in ask_bridge(path, "watch", {}):
            waiting = False
            if "topic" not in line:
                click.echo("Watching. Ctrl-C ends it.", err=True)
            elif as_json:
                print_json(line, indent=None)
            else:
                click.echo(printable(f"{time.strftime('%H:%M:%S')} {describe(line['topic'], line['payload'])}"))
        if not waiting:
            click.echo("No bridge is running. Waiting for one.", err=True)
        waiting = True
        time.sleep(0.5)
