"""The `chat` command."""

import sys
from pathlib import Path

import click

from bridge.cli.client import ask
from bridge.cli.output import json_option, print_json, printable


@click.command("chat")
@click.argument("text", nargs=-1)
@json_option
@click.pass_obj
def command(path: Path, text: tuple[str, ...], as_json: bool) -> None:
    if text:
        _say(path, " ".join(text), as_json)
        return
    interactive, failed = sys.stdin.isatty(), False
    if interactive:
        click.echo("/new starts afresh, and Ctrl-D leaves.", err=True)
    while line := _read_line(interactive):
        try:
            if line.strip():
                _say(path, line, as_json)
        except click.ClickException as error:
            error.show()
            failed = True
    if failed and not interactive:
        sys.exit(1)


def _read_line(interactive: bool) -> str:
    if interactive:
        click.echo("> ", nl=False, err=True)
    return sys.stdin.readline()


def _say(path: Path, text: str, as_json: bool) -> None:
    try:
        data = ask(path, "agent/chat", {"text": text}, with_broker=True)
    except click.ClickException as error:
        raise click.ClickException(printable(error.message)) from None
    if as_json:
        print_json(data)
    else:
        click.echo(printable(data["output"]))
