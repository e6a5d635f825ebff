"""The last step of `init`: the essential checks."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

import click

from bridge.cli.client import Data, ask, ask_bridge
from bridge.cli.loading import load_or_exit
from bridge.cli.output import printable
from bridge.setup.devices import MAX_WAIT_SECONDS, learn_devices
from bridge.store.database import StoreError
from heartbeat.suggestions.wording import count_words

_LOOK_EVERY_SECONDS = 1


def offer_essentials(path: Path, *, accept: bool | None, bridge_runs: bool) -> None:
    """With `accept` as None, it asks."""
    devices = _devices_of_running_bridge(path) if bridge_runs else _devices(path)
    suggestions = ask(path, "suggestion/list", {"replay": False})["suggestions"]
    essentials = [suggestion for suggestion in suggestions if suggestion["essential"]]
    click.secho(
        f"\n{'4. ' if accept is None else ''}The essential checks for your {count_words(devices, 'device')}", bold=True
    )
    for suggestion in essentials:
        click.echo(printable(f"  {suggestion['id']:<17}{suggestion['reason']}"))
    accepted = _chosen(essentials) if accept is None else essentials if accept else []
    for suggestion in accepted:
        ask(path, "suggestion/accept", {"id": suggestion["id"]})
    for suggestion in (each for each in essentials if accept is None and each not in accepted):
        ask(path, "suggestion/dismiss", {"id": suggestion["id"], "keep_listed": True})
    if accepted:
        click.echo(f"Accepted {', '.join(suggestion['id'] for suggestion in accepted)}. Each is a file in checks.d.")
        click.echo("You will be told of each safety sensor that has not reported yet. Pressing its button mends that.")
    else:
        but = "" if accept is None else " Only an alarm of water, smoke, gas or heat is told all the same."
        click.echo(f"None was accepted, so no device is watched yet.{but}")
    if waiting := len(suggestions) - len(accepted):
        click.echo(f"`heartbeat2mqtt suggestion list` shows {count_words(waiting, 'more suggestion')}.")
    if accept and not accepted:
        raise click.ClickException("The config is written, but there was no essential check to accept.")


def _chosen(essentials: list[Data]) -> list[Data]:
    if not essentials or click.confirm("Accept them all?", True):
        return essentials
    return [each for each in essentials if click.confirm(printable(f"\n{each['summary']}\nAccept {each['id']}?"), True)]


def _devices(path: Path) -> int:
    """Has them learnt, and counts them."""
    try:
        if problem := asyncio.run(learn_devices(load_or_exit(path))):
            click.echo(printable(f"Some devices may be missing: {problem}."))
    except StoreError as error:
        raise click.ClickException(str(error)) from None
    return len(ask(path, "device/list")["devices"])


def _devices_of_running_bridge(path: Path) -> int:
    """It reads the new config by itself. Its list is whole when that stops growing."""
    deadline, before = time.monotonic() + MAX_WAIT_SECONDS, 0
    while True:
        count = 0
        # It starts afresh for the new broker. `ask` would take its data folder in that moment.
        with suppress(click.ClickException):
            count = len(next(ask_bridge(path, "device/list", {}), {}).get("data", {}).get("devices", ()))
        if (count and count == before) or time.monotonic() > deadline:
            return count
        before = count
        time.sleep(_LOOK_EVERY_SECONDS)
