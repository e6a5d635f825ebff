"""Tries one part of the answers. Each reaches only the address that the answers give for it."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bridge.channels.diagnose import diagnose as diagnose_channels
from bridge.channels.transport import kind_of
from bridge.config.homeassistant import HomeAssistantSettings
from bridge.config.load import Config
from bridge.config.mistakes import ConfigError, Mistake
from bridge.config.settings import is_loopback
from bridge.doctor.broker import diagnose as diagnose_broker
from bridge.homeassistant.home_facts import learn_home
from bridge.mqtt.client import Client
from bridge.mqtt.message import Disconnected, Message
from bridge.setup.files import Answers, config_of
from bridge.util.catalogues import ENGLISH, use_language
from bridge.util.diagnosis import Diagnosis
from bridge.util.redaction import Redactor
from bridge.util.tasks import wait_at_most
from cron.run import RunError, new_id

Trial = Callable[[Config], Coroutine[None, None, list[Diagnosis]]]

_SECONDS_FOR_THE_LIST = 5


def run_trial(trial: Trial, answers: Answers) -> list[Diagnosis]:
    """Runs it in a folder of its own, so that a failed one leaves nothing behind."""
    with TemporaryDirectory() as folder:
        try:
            config = config_of(answers, Path(folder, "config.yaml"))
        except ConfigError as error:
            return findings_of(error)
        findings = asyncio.run(trial(config))
    redact = Redactor(config.secrets)
    return [replace(each, message=redact(each.message)) for each in findings]


def findings_of(error: ConfigError) -> list[Diagnosis]:
    """Words the mistakes without the file and the line, since there is no file yet."""
    return [Diagnosis(mistake.key or "that", "error", mistake.message) for mistake in error.mistakes]


async def try_broker(config: Config, *, embedded_port: int | None) -> list[Diagnosis]:
    """Refuses `embedded_port`, where a running bridge has its own broker: that would pass, and then stop."""
    host, port = config.mqtt.address
    if config.mqtt.embedded:
        return [Diagnosis("broker", "ok", "the bridge will run one of its own, which serves this machine alone")]
    if is_loopback(host) and port == embedded_port:
        fix = "Name the broker that your devices use."
        return [Diagnosis("broker", "error", "that is the bridge's own embedded broker, which would stop", fix)]
    [finding] = await diagnose_broker(config.mqtt, bridge_runs=False)
    fix = "Check that the broker runs at that address, and that this login may use it."
    return [replace(finding, fix=finding.fix and fix)]


async def try_zigbee2mqtt(config: Config) -> list[Diagnosis]:
    topic, listed = f"{config.devices.zigbee2mqtt[0]}/bridge/devices", asyncio.Event()

    def receive(message: Message) -> None:
        if message.payload:
            listed.set()

    if config.mqtt.embedded:
        return [
            Diagnosis("Zigbee2MQTT", "error", "it needs the broker that Zigbee2MQTT uses, and not the embedded one")
        ]
    try:
        async with Client(config.mqtt, receive, client_id=f"heartbeat2mqtt-{new_id()[:6]}") as client:
            await client.subscribe({topic: 1})
            await wait_at_most(listed.wait(), _SECONDS_FOR_THE_LIST)
    except Disconnected as error:
        return [Diagnosis("Zigbee2MQTT", "error", f"the broker: {error}")]
    if listed.is_set():
        return [Diagnosis("Zigbee2MQTT", "ok", "it has a list of devices")]
    fix = "Check that Zigbee2MQTT runs and uses this broker. Its base topic is in its settings, under MQTT."
    return [Diagnosis("Zigbee2MQTT", "error", f"there is no list of devices on {topic}", fix)]


def with_home(answers: Answers) -> Answers:
    """Adds what Home Assistant knows of the home. Raises ConfigError if it does not say."""
    try:
        home = asyncio.run(learn_home(HomeAssistantSettings(url=answers.homeassistant, token=answers.token)))
    except RunError as error:
        raise ConfigError([Mistake(str(error), key="Home Assistant")]) from None
    return replace(answers, home=home, temperature_unit=home.temperature_unit)


def why_no_buttons(answers: Answers) -> str | None:
    """Says why an alarm by the chosen way could not be acknowledged, and what would mend that."""
    channel = config_of(answers, Path("config.yaml")).channels.get("default")
    if not channel or not (kind := kind_of("default", channel)) or not kind.has_cards:
        return "Only the phones, ntfy and Telegram have buttons."
    if channel.phones and answers.home and not answers.home.token_is_admin:
        return (
            "Home Assistant's token is not an administrator's, so alarms reach the phones with no buttons. "
            "Make the token as an administrator to get them."
        )
    return None


async def try_destination(config: Config) -> list[Diagnosis]:
    fix = "Check the address, its token and the recipient, and that the service can be reached from here."
    use_language(config.language or ENGLISH)
    findings = await diagnose_channels(config, send_test=True)
    return [replace(each, subject="messages", fix=fix if each.status == "error" else each.fix) for each in findings]
