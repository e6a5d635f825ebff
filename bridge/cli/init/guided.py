"""The steps of the guided set-up: the config, the essential checks, and a test alarm."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from bridge.app.bridge import Bridge
from bridge.cli.client import Data, ask, ask_bridge
from bridge.cli.init.asking import Flags, Questions, answers_from, heading
from bridge.cli.output import echo, print_finding, printable
from bridge.config.definition import define_job
from bridge.config.load import Config, load_config
from bridge.config.settings import Mqtt, WebSettings
from bridge.homeassistant.connection import connect
from bridge.homeassistant.registries import RegistryReader
from bridge.setup.files import read_secrets, write_answers
from bridge.setup.trials import try_broker, why_no_buttons
from bridge.util.diagnosis import Diagnosis
from bridge.util.redaction import Redactor
from cron.clock import Clock
from cron.run import Result, RunError
from heartbeat.kinds.device import gateway_link
from heartbeat.suggestions.wording import count_words

_USUAL_BROKER = "mqtt://127.0.0.1:1883"
_LOOK_EVERY_SECONDS = 1
_MONTHLY = {"id": "drill", "name": "Monthly drill", "schedule": "first saturday of the month 12:00", "drill": "10m"}
_CURE = "If it did not ring, allow the app's critical alerts, or let its alarms override Do Not Disturb."
_ALARM_ID = "test-alarm"
_ALARM = {"schedule": "manual", "drill": "2m", "notify": "never"}
_MAX_WAIT_SECONDS = 30
_LOOK_AT_GATEWAYS_SECONDS = 0.3


def set_up(config: Path, broker: str | None, flags: dict[str, Any]) -> bool:
    """Writes a config where there is none, or only the starter. Returns whether a bridge already runs on it."""
    path = config.absolute()
    read_secrets(config)  # a file that cannot take them is named before any question is asked
    # What matters is in the findings. To disable logging would also take away the reasons that Apprise gives.
    logging.getLogger().addHandler(logging.NullHandler())
    starter = load_config(config).mqtt if config.exists() else Mqtt()
    bridge_runs = any(ask_bridge(path, "bridge/problems", {}))
    runs_embedded = bridge_runs and starter.embedded
    broker_trial = partial(try_broker, embedded_port=starter.address[1] if runs_embedded else None)
    given = Flags(broker, **flags) if any(flags.values()) else None
    if given:
        answers = answers_from(given, broker_trial)
    else:
        answers = Questions(broker_trial, _USUAL_BROKER if starter.embedded else starter.url).ask()
    echo()
    for line in write_answers(config, answers):
        echo(line)
    if answers.zigbee2mqtt or answers.homeassistant:
        try:
            accept = given.accept_essentials if given else None
            _offer_essentials(path, accept=accept, bridge_runs=bridge_runs)
        except (click.Abort, KeyboardInterrupt):
            echo("\nThe config is written. `heartbeat2mqtt suggestion list` shows the checks to accept.")
            raise
    if answers.destination is None:
        echo("\nMessages go only to the MQTT topic heartbeat2mqtt/notify/default, and to no phone.")
    if given:
        _end_as_told(path, given, bridge_runs=bridge_runs)
    elif not (reason := why_no_buttons(answers)):
        _offer_test_alarm(path, bridge_runs=bridge_runs)
    elif answers.destination:
        echo(f"\nThere is no test alarm, since nobody could acknowledge it. {reason}")
    page = f"http://{WebSettings.host}:{WebSettings.port}"
    echo(f"\nThe bridge watches only while it runs. Its page is at {page}.")
    return bridge_runs


def _end_as_told(path: Path, flags: Flags, *, bridge_runs: bool) -> None:
    if flags.drill:
        _add_drill(path)
    if flags.test_alarm and not _try_alarm(path, bridge_runs=bridge_runs):
        raise click.ClickException("The config is written, but nobody acknowledged the test alarm.")


def _offer_essentials(path: Path, *, accept: bool | None, bridge_runs: bool) -> None:
    """Lists the essential checks and accepts them. With `accept` as None, it asks."""
    if not bridge_runs and (problem := asyncio.run(_learn_devices(load_config(path)))):
        echo(f"Some devices may be missing: {problem}.")
    devices = _devices_of_running_bridge(path) if bridge_runs else len(ask(path, "device/list")["devices"])
    suggestions = ask(path, "suggestion/list", {"replay": False})["suggestions"]
    essentials = [suggestion for suggestion in suggestions if suggestion["essential"]]
    heading(f"{'4. ' if accept is None else ''}The essential checks for your {count_words(devices, 'device')}")
    for suggestion in essentials:
        echo(f"  {suggestion['id']:<17}{suggestion['reason']}")
    accepted = _chosen(essentials) if accept is None else essentials if accept else []
    for suggestion in accepted:
        ask(path, "suggestion/accept", {"id": suggestion["id"]})
    for suggestion in (each for each in essentials if accept is None and each not in accepted):
        ask(path, "suggestion/dismiss", {"id": suggestion["id"], "keep_listed": True})
    if accepted:
        echo(f"Accepted {', '.join(suggestion['id'] for suggestion in accepted)}. Each is a file in checks.d.")
        echo("You will be told of each safety sensor that has not reported yet. Pressing its button mends that.")
    else:
        but = "" if accept is None else " Only an alarm of water, smoke, gas or heat is told all the same."
        echo(f"None was accepted, so no device is watched yet.{but}")
    if waiting := len(suggestions) - len(accepted):
        echo(f"`heartbeat2mqtt suggestion list` shows {count_words(waiting, 'more suggestion')}.")
    if accept and not accepted:
        raise click.ClickException("The config is written, but there was no essential check to accept.")


def _chosen(essentials: list[Data]) -> list[Data]:
    if not essentials or click.confirm("Accept them all?", True):
        return essentials
    return [each for each in essentials if click.confirm(printable(f"\n{each['summary']}\nAccept {each['id']}?"), True)]


def _devices_of_running_bridge(path: Path) -> int:
    """Counts the devices of a bridge that reads the new config by itself. Its list is whole when that stops growing."""
    deadline, before = time.monotonic() + _MAX_WAIT_SECONDS, 0
    while True:
        count = 0
        # It starts afresh for the new broker. `ask` would take its data folder in that moment.
        with suppress(click.ClickException):
            count = len(next(ask_bridge(path, "device/list", {}), {}).get("data", {}).get("devices", ()))
        if (count and count == before) or time.monotonic() > deadline:
            return count
        before = count
        time.sleep(_LOOK_EVERY_SECONDS)


def _offer_test_alarm(path: Path, *, bridge_runs: bool) -> None:
    heading("5. A test alarm")
    question = "It rings as a real one would, also through Do Not Disturb. Send it now?"
    while click.confirm(question, True) and not _try_alarm(path, bridge_runs=bridge_runs):
        question = "Try again?"
    if click.confirm("Repeat it as a drill at noon on the first Saturday of each month?", True):
        _add_drill(path)


def _try_alarm(path: Path, *, bridge_runs: bool) -> bool:
    """Says whether somebody has acknowledged it."""
    echo("Sending a test alarm. Tap Acknowledge on it within two minutes.")
    if bridge_runs:
        ask(path, "job/add", _ALARM | {"id": _ALARM_ID})
        try:
            run = ask(path, "job/run", {"id": _ALARM_ID, "wait": True})["run"]
        finally:
            ask(path, "job/remove", {"id": _ALARM_ID})
        output, error = run["output"], run["error"]
    else:
        result = asyncio.run(_send_test_alarm(load_config(path)))
        output, error = result.output, result.error
    print_finding(Diagnosis("alarm", "ok", output) if output else Diagnosis("alarm", "error", str(error), _CURE))
    return bool(output)


def _add_drill(path: Path) -> None:
    ask(path, "job/add", _MONTHLY)
    echo("Added the job drill. If nobody acknowledges it within ten minutes, you are told so.")


async def _send_test_alarm(config: Config) -> Result:
    """Runs a drill on a data folder of its own, so that the first real start finds nothing of it to send."""
    with TemporaryDirectory() as folder:
        bridge = Bridge(replace(config, data_dir=Path(folder)), Clock(), Redactor())
        async with bridge.opened():
            await bridge.features.channels.start()
            job = define_job(_ALARM_ID, _ALARM, config, trusted=True)
            bridge.core.jobs.put(job)
            result = await bridge.core.runner.start(job, "manual").ended()
            await bridge.features.channels.until_sent(seconds=5)  # so that the cards are cleared
            return result


async def _learn_devices(config: Config) -> str | None:
    """Learns the devices with no bridge running, and publishes nothing. Returns the reason if some may be missing."""
    bridge = Bridge(config, Clock(), Redactor())
    async with bridge.opened():
        try:
            async with asyncio.timeout(_MAX_WAIT_SECONDS):
                await _from_zigbee2mqtt(bridge)
                await _from_homeassistant(bridge)
        except TimeoutError:
            return f"the lists did not come within {_MAX_WAIT_SECONDS} seconds"
        except RunError as error:
            return bridge.core.redact(str(error))
    return None


async def _from_zigbee2mqtt(bridge: Bridge) -> None:
    core, values = bridge.core, bridge.features.checks.intake.values
    if topics := core.config.devices.zigbee2mqtt:
        core.tasks.spawn(core.broker.run(guest=True))
        await core.broker.until_subscribed()
        gateways, inventory = [f"{topic}/" for topic in topics], bridge.features.devices.inventory
        # One that is offline stays out of sight, though the broker has its list.
        while any(gateway_link(each) in values.outages and not inventory.listed_by(each) for each in gateways):
            await asyncio.sleep(_LOOK_AT_GATEWAYS_SECONDS)
        await bridge.features.devices.until_lists_are_read()


async def _from_homeassistant(bridge: Bridge) -> None:
    config, features = bridge.core.config, bridge.features
    if config.devices.homeassistant:
        async with connect(config.homeassistant) as connection:
            await RegistryReader(features.checks.intake, features.devices.inventory, lambda: None).load(connection)
