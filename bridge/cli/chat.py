"""The `chat` command."""

import sys
from pathlib import Path

import click

from bridge.cli.client import ask
from bridge.cli.output import JsonCommand, echo, print_json, wants_json


@click.command("chat", cls=JsonCommand)
@click.argument("text", nargs=-1)
@click.pass_obj
def chat(path: Path, text: tuple[str, ...]) -> None:
    if text:
        _say(path, " ".join(text))
        return
    interactive, failed = sys.stdin.isatty(), False
    if interactive:
        echo("/new starts afresh, and Ctrl-D leaves.", err=True)
    while line := _read_line(interactive):
        try:
            if line.strip():
                _say(path, line)
        except click.ClickException as error:
            echo(f"Error: {error.message}", err=True)
            failed = True
    if failed and not interactive:
        sys.exit(1)


def _read_line(interactive: bool) -> str:
    if interactive:
        click.echo("> ", nl=False, err=True)
    return sys.stdin.readline()


def _say(path: Path, text: str) -> None:
    data = ask(path, "agent/chat", {"text": text}, with_broker=True)
    if wants_json():
        print_json(data)
    else:
        echo(data["output"])
