"""`check …`"""

from collections.abc import Callable
from typing import Any

import click

from bridge.cli.client import Data, answer
from bridge.cli.keys import key_options, keys_given
from bridge.cli.output import JsonGroup, echo, json_option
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


@click.group(cls=JsonGroup, invoke_without_command=True, subcommand_metavar="[COMMAND [ARGS]...]")
@json_option
@click.pass_context
def check(context: click.Context) -> None:
    if context.invoked_subcommand is None:
        from bridge.cli.validation import validate_files  # most of the bridge, which the subcommands do without

        validate_files(context.obj)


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


@check.command()
@click.argument("check_id", metavar="[ID]", required=False)
@_check_keys
def add(check_id: str | None, watches: Any, settings: Any, **flags: Any) -> None:
    """Add a check, as a file in checks_dir."""
    _confirm("Added", answer("check/add", {"id": check_id} | _body(watches, settings, flags)))


@check.command()
@_check_id
@_check_keys
def edit(check_id: str, watches: Any, settings: Any, **flags: Any) -> None:
    """Change keys of a check in checks_dir."""
    if not (changes := _body(watches, settings, flags)):
        raise click.UsageError("Name something to change, such as --when.")
    _confirm("Changed", answer("check/update", changes | {"id": check_id}))


@check.command()
@_check_id
def show(check_id: str) -> None:
    """Show a check's definition."""
    data = answer("check/get", {"id": check_id})
    source = f" ({data['source']})" if data["source"] else ""
    echo(f"Check {check_id}{source}: {data['summary'] or 'not in service'}")
    for line in (*(f"Warning: {each}" for each in data["warnings"]), *data["errors"]):
        echo(line)
    if data["definition"]:
        echo("\n" + dump_yaml(data["definition"]).removesuffix("\n"))


@check.command()
@_check_id
def remove(check_id: str) -> None:
    """Remove a check of checks_dir."""
    _confirm("Removed", answer("check/remove", {"id": check_id}))


def _confirm(done: str, data: Data) -> None:
    for warning in data.get("warnings", ()):
        echo(f"Warning: {warning}.", err=True)
    echo(f"{done} {data['id']}" + (f": it {data['summary']}." if data.get("summary") else "."))
