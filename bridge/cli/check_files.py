"""`check add`, `check edit`, `check show` and `check remove`"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from bridge.cli.client import Data, ask
from bridge.cli.keys import key_options, keys_given
from bridge.cli.output import json_option, print_json, printable
from bridge.config.document import dump_yaml

_FLAGS = {
    "name": "The name that people see.",
    "when": "The rule, such as 'temp > -12'.",
    "for": "How long the rule must hold.",
    "prompt": "What the model is to judge.",
    "message": "What the alert says.",
    "deliver": "A target such as telegram:12345.",
    "priority": "low, normal or urgent.",
}
_check_id = click.argument("check_id", metavar="ID")


def _check_keys(function: Callable[..., None]) -> Callable[..., None]:
    help_text = (
        "An entity or a topic to watch, such as temp=sensor.freezer. These replace the check's earlier watches. "
        "For a field of JSON, use --set 'watch={temp: {topic: zigbee2mqtt/freezer, field: temperature}}'."
    )
    function = key_options(_FLAGS, "once=true")(function)
    return click.option("--watch", "watches", multiple=True, metavar="NAME=SOURCE", help=help_text)(function)


def _body(watches: tuple[str, ...], settings: tuple[str, ...], flags: dict[str, str | None]) -> Data:
    watch = {}
    for each in watches:
        name, equals, source = each.partition("=")
        if not equals:
            raise click.UsageError(f"--watch takes NAME=SOURCE, not '{each}'")
        watch[name.strip()] = source.strip()
    return ({"watch": watch} if watch else {}) | keys_given(settings, flags)


@click.command("add")
@click.argument("check_id", metavar="[ID]", required=False)
@_check_keys
@json_option
@click.pass_obj
def add(path: Path, /, check_id: str | None, watches: Any, settings: Any, as_json: bool, **flags: Any) -> None:
    """Add a check, as a file in checks_dir."""
    _confirm("Added", ask(path, "check/add", {"id": check_id} | _body(watches, settings, flags)), as_json)


@click.command("edit")
@_check_id
@_check_keys
@json_option
@click.pass_obj
def edit(path: Path, /, check_id: str, watches: Any, settings: Any, as_json: bool, **flags: Any) -> None:
    """Change keys of a check in checks_dir."""
    if not (changes := _body(watches, settings, flags)):
        raise click.UsageError("Name something to change, such as --when.")
    _confirm("Changed", ask(path, "check/update", changes | {"id": check_id}), as_json)


@click.command("show")
@_check_id
@json_option
@click.pass_obj
def show(path: Path, check_id: str, as_json: bool) -> None:
    """Show a check's definition."""
    data = ask(path, "check/get", {"id": check_id})
    if as_json:
        print_json(data)
        return
    source = f" ({data['source']})" if data["source"] else ""
    click.echo(printable(f"Check {check_id}{source}: {data['summary'] or 'not in service'}"))
    for line in (*(f"Warning: {each}" for each in data["warnings"]), *data["errors"]):
        click.echo(printable(line))
    if data["definition"]:
        click.echo("\n" + printable(dump_yaml(data["definition"])), nl=False)


@click.command("remove")
@_check_id
@json_option
@click.pass_obj
def remove(path: Path, check_id: str, as_json: bool) -> None:
    """Remove a check of checks_dir."""
    _confirm("Removed", ask(path, "check/remove", {"id": check_id}), as_json)


COMMANDS = (add, edit, show, remove)


def _confirm(done: str, data: Data, as_json: bool) -> None:
    if as_json:
        print_json(data)
        return
    for warning in data.get("warnings", ()):
        click.echo(f"Warning: {printable(warning)}.", err=True)
    click.echo(printable(f"{done} {data['id']}" + (f": it {data['summary']}." if data.get("summary") else ".")))
