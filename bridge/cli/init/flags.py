"""The answers to `init`, from its flags."""

from dataclasses import dataclass, replace

import click

from bridge.cli.init.findings import show_findings
from bridge.setup.answers import EMBEDDED_BROKER, PHONES, Answers, DefaultChannel, ntfy_destination, with_scheme
from bridge.setup.trials import (
    Trial,
    hears_answers,
    run_trial,
    try_destination,
    try_homeassistant,
    try_zigbee2mqtt,
    with_home,
)


@dataclass(frozen=True, slots=True, repr=False)
class Flags:
    broker: str | None
    username: str | None
    password: str | None
    zigbee2mqtt: str | None
    homeassistant: str | None
    token: str | None
    ntfy: str | None
    phones: bool
    notify: str | None
    webhook: str | None
    fahrenheit: bool
    accept_essentials: bool
    test_alarm: bool
    drill: bool


def answers_from(flags: Flags, try_broker: Trial) -> Answers:
    """Each part is tried, and one that fails ends the command before anything is written."""
    _check_combination(flags)
    answers = Answers(
        with_scheme(flags.broker or EMBEDDED_BROKER, "mqtt"),
        flags.username,
        flags.password,
        flags.zigbee2mqtt,
        flags.homeassistant and with_scheme(flags.homeassistant, "http"),
        flags.token,
    )
    trials = [(try_broker, True), (try_zigbee2mqtt, answers.zigbee2mqtt), (try_homeassistant, answers.homeassistant)]
    for trial in (trial for trial, is_wanted in trials if is_wanted):
        _require(trial, answers)
    if answers.homeassistant:
        answers = with_home(answers)
    if flags.fahrenheit:
        answers = replace(answers, temperature_unit="F")
    if destination := _destination(flags, answers):
        answers = replace(answers, destination=destination)
        _require(try_destination, answers)
    if (flags.test_alarm or flags.drill) and not hears_answers(answers):
        raise click.UsageError("--test-alarm and --drill need a way with buttons: the phones or ntfy.")
    return answers


def _require(trial: Trial, answers: Answers) -> None:
    if not show_findings(run_trial(trial, answers)):
        raise click.ClickException("Nothing was written.")


def _check_combination(flags: Flags) -> None:
    if not flags.broker and (flags.zigbee2mqtt or not flags.homeassistant):
        raise click.UsageError("Name the broker too, as in --broker mqtt://192.168.1.10:1883.")
    if bool(flags.homeassistant) != bool(flags.token) or (flags.phones and not flags.homeassistant):
        raise click.UsageError("--homeassistant and --token go together, and --phones needs both.")
    if sum(map(bool, (flags.ntfy, flags.phones, flags.notify, flags.webhook))) > 1:
        raise click.UsageError("Give only one of --ntfy, --phones, --notify and --webhook.")
    if flags.accept_essentials and not (flags.zigbee2mqtt or flags.homeassistant):
        raise click.UsageError("--accept-essentials needs devices, from --zigbee2mqtt or --homeassistant.")


def _destination(flags: Flags, answers: Answers) -> DefaultChannel | None:
    if flags.ntfy:
        return ntfy_destination(flags.ntfy)
    if flags.webhook:
        return DefaultChannel("webhook", flags.webhook)
    if flags.notify:
        return DefaultChannel("url", flags.notify)
    return PHONES if flags.phones or (answers.home and answers.home.phones) else None
