"""Gets the answers to `init`, from its flags or from questions."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace

import click

from bridge.cli.output import echo, print_finding, printable
from bridge.config.mistakes import ConfigError
from bridge.homeassistant.diagnose import diagnose as try_homeassistant
from bridge.setup.files import EMBEDDED_BROKER, PHONES, Answers, DefaultChannel, ntfy_destination, with_scheme
from bridge.setup.trials import (
    Trial,
    findings_of,
    run_trial,
    try_destination,
    try_zigbee2mqtt,
    why_no_buttons,
    with_home,
)

_NONE = "none"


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
    """Tries each part. One that fails ends the command before anything is written."""
    _check_combination(flags)
    answers = Answers(
        with_scheme(flags.broker or EMBEDDED_BROKER, "mqtt"),
        flags.username,
        flags.password,
        flags.zigbee2mqtt,
        flags.homeassistant and with_scheme(flags.homeassistant, "http"),
        flags.token,
    )
    _require(try_broker, answers)
    if answers.zigbee2mqtt:
        _require(try_zigbee2mqtt, answers)
    if answers.homeassistant:
        _require(try_homeassistant, answers)
        answers = with_home(answers)
    if flags.fahrenheit:
        answers = replace(answers, temperature_unit="F")
    if destination := _destination(flags, answers):
        answers = replace(answers, destination=destination)
        _require(try_destination, answers)
    if (flags.test_alarm or flags.drill) and (reason := why_no_buttons(answers)):
        raise click.UsageError(f"--test-alarm and --drill need a way with buttons. {reason}")
    return answers


def _works(trial: Trial, answers: Answers) -> bool:
    findings = run_trial(trial, answers)
    for finding in findings:
        print_finding(finding)
    return all(finding.status != "error" for finding in findings)


def _require(trial: Trial, answers: Answers) -> None:
    if not _works(trial, answers):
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


class Questions:
    """Tries each answer at once, and asks for it again if it does not work."""

    def __init__(self, try_broker: Trial, likely_broker: str) -> None:
        self._try_broker = try_broker
        self._broker = likely_broker
        self._answers = Answers(EMBEDDED_BROKER)
        # Whoever knows a topic on a public server can read it, so it must not be guessable.
        self._ntfy_topic = f"https://ntfy.sh/heartbeat-{secrets.token_hex(8)}"

    def ask(self) -> Answers:
        echo("Enter takes the answer in [brackets]. Nothing is written until all of it works.")
        heading("1. Your MQTT broker")
        self._until_it_works(self._ask_for_broker)
        heading("2. Your devices")
        if not self._answers.is_embedded:
            self._until_it_works(self._ask_for_zigbee2mqtt)
        self._until_it_works(self._ask_for_homeassistant)
        unit = click.prompt(
            "Temperatures in", self._answers.temperature_unit, type=click.Choice(["C", "F"], case_sensitive=False)
        )
        self._answers = replace(self._answers, temperature_unit=unit)
        heading("3. Where messages go")
        self._until_it_works(self._ask_for_destination)
        return self._answers

    def _until_it_works(self, question: Callable[[], bool]) -> None:
        while True:
            try:
                if question():
                    return
            except ConfigError as error:
                for finding in findings_of(error):
                    print_finding(finding)

    def _take(self, answers: Answers, trial: Trial) -> bool:
        works = _works(trial, answers)
        if works:
            self._answers = answers
        return works

    def _ask_for_broker(self) -> bool:
        self._broker = _text(f"Its address, or '{_NONE}'", "" if "@" in self._broker else self._broker)
        answers = Answers(EMBEDDED_BROKER if self._broker.lower() == _NONE else with_scheme(self._broker, "mqtt"))
        if not answers.is_embedded and (username := _optional("User name, if it needs one").strip()):
            answers = replace(answers, username=username, password=_optional("Password (not shown)", hidden=True))
        return self._take(answers, self._try_broker)

    def _ask_for_zigbee2mqtt(self) -> bool:
        topic = _text(f"Zigbee2MQTT's base topic, or '{_NONE}'", "zigbee2mqtt")
        if topic.lower() == _NONE:
            return True
        if not self._take(replace(self._answers, zigbee2mqtt=topic), try_zigbee2mqtt):
            return False
        echo("An alarm is lost if it comes while the bridge restarts, unless Zigbee2MQTT sends it at QoS 1.")
        keep = click.confirm(
            "May the bridge set that, and `retain`, for each leak, smoke, gas, CO and heat alarm?", True
        )
        self._answers = replace(self._answers, keep_alarms=keep)
        return True

    def _ask_for_homeassistant(self) -> bool:
        address = _text("Home Assistant's address, such as homeassistant.local:8123", _NONE)
        if address.lower() == _NONE:
            return True
        token = _secret("A long-lived access token, from your profile there, under Security")
        answers = replace(self._answers, homeassistant=with_scheme(address, "http"), token=token)
        if not self._take(answers, try_homeassistant):
            return False
        self._answers = with_home(answers)
        if home := self._answers.home:
            echo(f"Its zone is {home.timezone}, and its language {home.language}.")
        return True

    def _ask_for_destination(self) -> bool:
        ways: dict[str, Callable[[], DefaultChannel | None]] = {
            "ntfy, a free app for your phone": self._ntfy,
            "Telegram": lambda: DefaultChannel("telegram", _secret("Your bot's token"), _text("The chat's id")),
            "Another service, by its Apprise URL": lambda: DefaultChannel("url", _secret("Its URL")),
            "A webhook": lambda: DefaultChannel("webhook", _secret("Its URL")),
            "Only to MQTT for now": lambda: None,
        }
        if home := self._answers.home:
            names = printable(", ".join(phone.title for phone in home.phones)) or "none has yet"
            ways = {f"The phones that have Home Assistant's app ({names})": lambda: PHONES, **ways}
        for number, way in enumerate(ways, start=1):
            echo(f"  {number}  {way}")
        choice = click.prompt("Choose", 1, type=click.IntRange(1, len(ways)))
        if (destination := list(ways.values())[choice - 1]()) is None:
            return True
        answers = replace(self._answers, destination=destination)
        works = _works(try_destination, answers) and click.confirm("Did it arrive?", True)
        if works:
            self._answers = answers
        return works

    def _ntfy(self) -> DefaultChannel:
        echo("Subscribe to a topic in the ntfy app first. A test message is sent to it next.")
        return ntfy_destination(_text("The topic's address", self._ntfy_topic))


def heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def _text(question: str, default: str = "") -> str:
    return str(click.prompt(question, default or None)).strip()


def _optional(question: str, *, hidden: bool = False) -> str:
    return str(click.prompt(question, "", show_default=False, hide_input=hidden))


def _secret(question: str) -> str:
    return str(click.prompt(f"{question} (not shown)", hide_input=True)).strip()
