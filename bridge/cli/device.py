"""`device …`"""

from pathlib import Path

import click

from bridge.cli.client import Data, ask
from bridge.cli.output import json_option, print_json, print_table

_HEADERS = ("Name", "Area", "Source", "Online", "Types", "Checks", "Not watched")


@click.group("device")
def command() -> None:
    pass


@command.command("list")
@json_option
@click.pass_obj
def list_devices(path: Path, as_json: bool) -> None:
    """Show each device with its types, and what no check covers."""
    data = ask(path, "device/list")
    devices = data["devices"]
    if as_json:
        print_json(data)
    elif devices:
        print_table(_HEADERS, map(_row, devices))
        click.echo(f"\nDevices that no check watches: {sum(not each['checks'] for each in devices)} of {len(devices)}.")
    elif data["enabled"]:
        click.echo("No devices are known yet. The bridge learns of them while it runs.")
    else:
        click.echo("Devices are off. To turn them on, add this to config.yaml: devices: {zigbee2mqtt: zigbee2mqtt}")


def _row(device: Data) -> tuple[object, ...]:
    types = [*device["types"], *(f"{kind} (a guess)" for kind in device["guessed_types"])]
    online = "unknown" if device["online"] is None else device["online"]
    lists = (types, device["checks"], device["uncovered"])
    return (device["name"], device["area"], device["source"], online, *map(", ".join, lists))
