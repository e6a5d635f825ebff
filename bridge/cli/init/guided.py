"""The guided set-up, from questions or from flags."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

import click

from bridge.cli.client import ask_bridge
from bridge.cli.init.alarm import add_drill, offer_test_alarm, try_alarm
from bridge.cli.init.essentials import offer_essentials
from bridge.cli.init.flags import Flags, answers_from
from bridge.cli.init.questions import Questions
from bridge.config.load import load_config
from bridge.config.settings import Mqtt
from bridge.config.web import WebSettings
from bridge.setup.files import read_secrets, write_answers
from bridge.setup.trials import hears_answers, try_broker

_USUAL_BROKER = "mqtt://127.0.0.1:1883"


def set_up(config: Path, broker: str | None, flags: dict[str, Any]) -> bool:
    """The config is absent, or the starter. Gives whether a bridge already runs on it."""
    read_secrets(config)  # a file that cannot take them is named before any question is asked
    # What matters is in the findings. To disable logging would also take away the reasons that Apprise gives.
    logging.getLogger().addHandler(logging.NullHandler())
    starter = load_config(config).mqtt if config.exists() else Mqtt()
    bridge_runs = any(ask_bridge(config.absolute(), "bridge/problems", {}))
    runs_embedded = bridge_runs and starter.embedded
    broker_trial = partial(try_broker, embedded_port=starter.address[1] if runs_embedded else None)
    given = Flags(broker, **flags) if any(flags.values()) else None
    if given:
        answers = answers_from(given, broker_trial)
    else:
        answers = Questions(broker_trial, _USUAL_BROKER if starter.embedded else starter.url).ask()
    click.echo()
    for line in write_answers(config, answers):
        click.echo(line)
    if answers.zigbee2mqtt or answers.homeassistant:
        try:
            accept = given.accept_essentials if given else None
            offer_essentials(config.absolute(), accept=accept, bridge_runs=bridge_runs)
        except (click.Abort, KeyboardInterrupt):
            click.echo("\nThe config is written. `heartbeat2mqtt suggestion list` shows the checks to accept.")
            raise
    if answers.destination is None:
        click.echo("\nMessages go only to the MQTT topic heartbeat2mqtt/notify/default, and to no phone.")
    if given:
        _end_as_told(config.absolute(), given, bridge_runs=bridge_runs)
    elif hears_answers(answers):
        offer_test_alarm(config.absolute(), bridge_runs=bridge_runs)
    page = f"http://{WebSettings.host}:{WebSettings.port}"
    click.echo(f"\nThe bridge watches only while it runs. Its page is at {page}.")
    return bridge_runs


def _end_as_told(path: Path, flags: Flags, *, bridge_runs: bool) -> None:
    if flags.drill:
        add_drill(path)
    if flags.test_alarm and not try_alarm(path, bridge_runs=bridge_runs):
        raise click.ClickException("The config is written, but nobody acknowledged the test alarm.")
