"""`device …`"""

from collections import Counter

import click

from bridge.cli.client import Data, answer
from bridge.cli.output import JsonGroup, echo, print_table
from heartbeat.values.types import ALARM_TYPES

_HEADERS = ("Name", "Area", "Source", "State", "Types", "Checks", "Not covered")

device = JsonGroup("device")


@device.command("list")
def list_devices() -> None:
    """Show each device with its types, and what no check covers."""
    data = answer("device/list")
    if devices := data["devices"]:
        print_table(_HEADERS, map(_row, devices))
        echo(f"\n{_summary(devices)}")
    elif data["enabled"]:
        echo("No devices are known yet. The bridge learns of them while it runs.")
    else:
        echo("Devices are off. To turn them on, add this to config.yaml: devices: {zigbee2mqtt: zigbee2mqtt}")


@device.command("entities")
@click.argument("domains", metavar="[DOMAIN]...", nargs=-1)
def list_entities(domains: tuple[str, ...]) -> None:
    """Show Home Assistant's entities, or those of some domains such as calendar."""
    data = answer("entity/list", {"domains": list(domains) or None})
    print_table(("Entity", "Name"), ((each["id"], each["name"]) for each in data["entities"]))


@device.command("set")
@click.argument("device_id", metavar="ID")
@click.option("--sensor", metavar="NAME", help="The property or entity, if the device has several.")
@click.option(
    "--type", "kind", metavar="TYPE", required=True, help="'none' ignores it, and 'auto' takes a correction back."
)
@click.option("--on", metavar="VALUE", multiple=True, help="A value that means true, such as wet or open.")
@click.option("--off", metavar="VALUE", multiple=True, help="A value that means false.")
@click.option("--unit", help="The unit of a number that has no type yet.")
def set_type(device_id: str, kind: str, **details: object) -> None:
    """Correct the type of a sensor, or confirm a guess. ID is a device's id or name."""
    given = {key: value for key, value in details.items() if value not in (None, ())}
    data = answer("device/update", {"id": device_id, "type": kind} | given)
    echo(f"{data['name']} ({data['id']}) now has these sensors:")
    rows = [
        (each["sensor"], each["type"], "set by you" if each["corrected"] else "a guess" if each["guessed"] else "")
        for each in data["sensors"]
    ]
    print_table(("", "", ""), rows)


@device.command("forget")
@click.argument("device_id", metavar="ID")
def forget(device_id: str) -> None:
    """Drop a device that has left, and end its alerts."""
    data = answer("device/forget", {"id": device_id})
    echo(f"Forgot {data['name']} ({data['id']}).")


def _row(device: Data) -> tuple[object, ...]:
    types = [*device["types"], *(f"{kind} (a guess)" for kind in device["guessed_types"])]
    lists = (types, device["checks"], device["uncovered"])
    return (device["name"], device["area"], device["source"], device["state"] or "unknown", *map(", ".join, lists))


def _summary(devices: list[Data]) -> str:
    counts = Counter(kind for each in devices for kind in each["uncovered"])
    uncovered = sum(bool(each["uncovered"]) for each in devices)
    lines = [f"Devices with a type that is not covered: {uncovered} of {len(devices)}."]
    if alarms := [f"{kind} ({counts[kind]})" for kind in ALARM_TYPES if counts[kind]]:
        lines.append(f"Alarms that no check covers: {', '.join(alarms)}. See 'heartbeat2mqtt suggestion list'.")
    if guessed := sum(not set(each["guessed_types"]).isdisjoint(ALARM_TYPES) for each in devices):
        lines.append(
            f"Devices that may be alarms, by a guess: {guessed}. Confirm one with 'heartbeat2mqtt device set'."
        )
    return "\n".join(lines)
