"""For each urgent check: whether a message that is sent while the bridge restarts would still reach it."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from bridge.checks.definitions import read_definitions
from bridge.config.load import Config
from bridge.config.settings import Mqtt
from bridge.mqtt.client import Client, connect
from bridge.mqtt.connection import drain
from bridge.mqtt.message import Disconnected, Message
from bridge.util.finding import Finding
from cron.clock import Clock
from cron.run import new_id
from heartbeat.check import Check
from heartbeat.values.reading import ABSENT, message_reading
from heartbeat.values.watch import Watch

# Some brokers pass messages on a moment after they have answered all else.
SETTLE_SECONDS = 0.3
MAX_NAMED_TOPICS = 3

_QUEUE_QOS_0 = "set `queue_qos0_messages true` in Mosquitto's config"
_ZIGBEE2MQTT = "in Zigbee2MQTT, give the device `qos: 1` and `retain: true`"
_TASMOTA = "Tasmota sends only at QoS 0, but `SensorRetain 1` or `PowerRetain 1` keeps a lasting state"
_SHELLY = "a first-generation Shelly has `mqtt_max_qos` and `mqtt_retain`, and later ones send at QoS 1"
_ESPHOME = "in ESPHome, give the sensor `qos: 1`"
_SETTINGS_BY_TOPIC = {"zigbee": _ZIGBEE2MQTT, "tele/": _TASMOTA, "stat/": _TASMOTA, "shell": _SHELLY}


class _Trial(NamedTuple):
    queued: set[int]
    """The QoS levels that the broker kept for a client that was away."""
    retained: dict[str, Message]
    refused: list[str]


class _Risk(NamedTuple):
    text: str
    fix: str


async def diagnose(config: Config) -> list[Finding]:
    checks = [check for each in read_definitions(config) for check in each.checks.values() if _is_urgent(check)]
    filters = {watch.topic for check in checks for watch in check.watch.values() if watch.topic}
    trial: _Trial | Disconnected = _Trial(set(), {}, [])
    if filters and not config.mqtt.embedded:
        try:
            trial = _Trial(await _queued_levels(config.mqtt), *await _retained(config.mqtt, filters))
        except Disconnected as error:
            trial = error
    return [_finding(check, config.mqtt, trial) for check in checks]


def _is_urgent(check: Check) -> bool:
    return check.priority == "urgent" and check.enabled and bool(check.watch)


def _finding(check: Check, settings: Mqtt, trial: _Trial | Disconnected) -> Finding:
    subject = f"check {check.id}"
    risks = [risk for watch in check.watch.values() for risk in _risks(watch, settings, trial)]
    if risks:
        texts, fixes = (" ".join(dict.fromkeys(each)) for each in zip(*risks, strict=True))
        return Finding(subject, "warning", texts, fixes)
    assert isinstance(trial, _Trial)
    why = "it queues QoS 0 and 1" if 0 in trial.queued else "it queues QoS 1, at which the last message was sent"
    return Finding(subject, "ok", f"the broker keeps a message that is sent while the bridge restarts: {why}")


def _risks(watch: Watch, settings: Mqtt, trial: _Trial | Disconnected) -> Iterator[_Risk]:
    if not watch.topic:
        yield _Risk(
            f"Home Assistant queues nothing. After a restart the bridge reads the state of {watch.description}, "
            "so it sees a lasting problem, but misses one that began and ended meanwhile.",
            "If the device is on MQTT, watch its topic instead.",
        )
    elif settings.embedded:
        yield _Risk(
            "The embedded broker stops with the bridge and keeps nothing, so a message during a restart is lost.",
            "Use a broker of its own, such as Mosquitto, and name it in `mqtt.url`.",
        )
    elif isinstance(trial, Disconnected):
        yield _Risk(
            f"It is not known whether a message survives a restart, because the broker could not be tried: {trial}.",
            "Run this again once the broker takes the connection.",
        )
    elif watch.topic in trial.refused:
        yield _Risk(f"The broker refused the subscription to {watch.topic}.", "Allow it in the broker's access rules.")
    elif 1 not in trial.queued:
        yield _Risk(
            "The broker kept no test message for a client that was away. A message during a restart is lost, "
            "unless it is retained and still the last on its topic.",
            f"Let the broker keep sessions, and let this user read and write {settings.base_topic}/#.",
        )
    elif 0 not in trial.queued:
        yield from _risks_of_qos_0(watch, watch.topic, trial.retained)


def _risks_of_qos_0(watch: Watch, topic_filter: str, retained: Mapping[str, Message]) -> Iterator[_Risk]:
    members = [message for _, message in sorted(retained.items()) if _is_member(watch, message)]
    fix = f"Either {_QUEUE_QOS_0}, or change the sensor: {_sensor_settings(topic_filter)}."
    if at_qos_0 := [message.topic for message in members if message.qos == 0]:
        yield _Risk(
            f"The broker does not queue QoS 0, at which {_named(at_qos_0)} was sent. It is retained, so a lasting "
            "problem is seen after a restart, but one that began and ended meanwhile is missed.",
            fix,
        )
    if not members:
        yield _Risk(
            f"Nothing is retained on {topic_filter}, so its QoS is not known. A message during a restart "
            "survives at QoS 1, and is lost at QoS 0, which most sensors use.",
            fix,
        )
    elif watch.is_wildcard:
        yield _Risk(
            f"The QoS of any device on {topic_filter} that is not retained is not known; at QoS 0 its message "
            f"during a restart is lost. Retained at QoS 1: {len(members) - len(at_qos_0)} of {len(members)}.",
            fix,
        )


def _is_member(watch: Watch, message: Message) -> bool:
    if not watch.matches(message.topic):
        return False
    reading = message_reading(message.payload, Clock().now(), retained=True)
    return not watch.is_wildcard or reading.value(watch.field) is not ABSENT


def _sensor_settings(topic_filter: str) -> str:
    likely = (text for start, text in _SETTINGS_BY_TOPIC.items() if topic_filter.lower().startswith(start))
    return next(likely, "; ".join([_ZIGBEE2MQTT, _ESPHOME, _SHELLY, _TASMOTA]))


def _named(topics: list[str]) -> str:
    others = len(topics) - MAX_NAMED_TOPICS
    return ", ".join(topics[:MAX_NAMED_TOPICS]) + (f" and {others} more" if others > 0 else "")


async def _queued_levels(settings: Mqtt) -> set[int]:
    """The session's id is fixed, so that this also removes one that an interrupted trial has left."""
    session_id, topic = _client_id(settings, "doctor"), f"{settings.base_topic}/bridge/doctor"
    levels = {f'{{"id": "{new_id()}"}}': qos for qos in (0, 1)}
    heard: list[Message] = []
    try:
        async with connect(settings, heard.append, client_id=session_id, persistent=True) as client:
            await client.subscribe({topic: 1})
        async with connect(settings, heard.append, client_id=_client_id(settings, new_id()[:6])) as client:
            for payload, qos in levels.items():
                client.send(topic, payload, lambda refusal: None, qos=qos)
            await _settle(client, heard)
        async with connect(settings, heard.append, client_id=session_id, persistent=True) as client:
            await _settle(client, heard)
    finally:
        with suppress(Disconnected):
            async with connect(settings, heard.append, client_id=session_id):
                pass  # a clean start discards the session
    payloads = {message.payload for message in heard}
    return {qos for payload, qos in levels.items() if payload.encode() in payloads}


async def _retained(settings: Mqtt, filters: set[str]) -> tuple[dict[str, Message], list[str]]:
    """A retained message comes at the QoS at which it was sent. Also returns the filters that were refused."""
    heard: list[Message] = []
    async with connect(settings, heard.append, client_id=_client_id(settings, new_id()[:6])) as client:
        refused = await client.subscribe(dict.fromkeys(filters, 1))
        await _settle(client, heard)
    return {message.topic: message for message in heard if message.retained}, refused


async def _settle(client: Client, heard: list[Message]) -> None:
    await asyncio.sleep(SETTLE_SECONDS)
    await drain(client, lambda: sum(message.retained or message.qos > 0 for message in heard))


def _client_id(settings: Mqtt, ending: str) -> str:
    return f"{settings.client_id or settings.base_topic}-{ending}"
