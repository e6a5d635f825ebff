"""For each urgent check: whether a message that is sent while the bridge restarts would still reach it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from bridge.checks.definitions import read_definitions
from bridge.config.load import Config
from bridge.config.settings import Mqtt
from bridge.doctor.broker import Kept, try_broker
from bridge.mqtt.message import Disconnected, Message
from bridge.util.diagnosis import Diagnosis
from cron.clock import Clock
from heartbeat.check import Check
from heartbeat.devices.channels import channels_of
from heartbeat.devices.device import Device
from heartbeat.devices.zigbee2mqtt import DEVICE_LIST, SETTINGS, DeviceList, entries, read_settings
from heartbeat.kinds.device import DeviceWatch
from heartbeat.kinds.topic import TopicWatch
from heartbeat.values.reading import ABSENT, message_reading
from heartbeat.values.watch import Known, Watch

MAX_NAMED_TOPICS = 3

_QUEUE_QOS_0 = "set `queue_qos0_messages true` in Mosquitto's config"
_PERSISTENCE = "For the queue to outlast a restart of the broker too, Mosquitto needs `persistence true`."
_ZIGBEE2MQTT = "in Zigbee2MQTT, give the device `qos: 1` and `retain: true`"
_KEEP_ALARMS = "set `keep_alarms: true` under `devices`, and the bridge has Zigbee2MQTT send it at QoS 1"
_TASMOTA = "Tasmota sends only at QoS 0, but `SensorRetain 1` or `PowerRetain 1` keeps a lasting state"
_SHELLY = "a first-generation Shelly has `mqtt_max_qos` and `mqtt_retain`, and later ones send at QoS 1"
_ESPHOME = "in ESPHome, give the sensor `qos: 1`"
_SETTINGS_BY_TOPIC = {"zigbee": _ZIGBEE2MQTT, "tele/": _TASMOTA, "stat/": _TASMOTA, "shell": _SHELLY}


class _Risk(NamedTuple):
    text: str
    fix: str


async def diagnose(config: Config) -> list[Diagnosis]:
    checks = [check for each in read_definitions(config) for check in each.checks.values() if _is_urgent(check)]
    filters = {name for check in checks for watch in check.watch.values() for name in _filters(watch, config)}
    trial: Kept | Disconnected = Kept(set(), {}, [])
    if filters and not config.mqtt.embedded:
        try:
            trial = await try_broker(config.mqtt, filters)
        except Disconnected as error:
            trial = error
    return [_finding(check, config, trial) for check in checks]


def _is_urgent(check: Check) -> bool:
    return check.priority == "urgent" and check.enabled and bool(check.watch)


def _filters(watch: Watch, config: Config) -> list[str]:
    if isinstance(watch, DeviceWatch):
        return [f"{base_topic}/#" for base_topic in config.devices.zigbee2mqtt]
    return [watch.topic] if isinstance(watch, TopicWatch) else []


def _finding(check: Check, config: Config, trial: Kept | Disconnected) -> Diagnosis:
    subject = f"check {check.id}"
    risks = [risk for watch in check.watch.values() for risk in _risks(watch, config, trial)]
    if risks:
        texts, fixes = (" ".join(dict.fromkeys(each)) for each in zip(*risks, strict=True))
        return Diagnosis(subject, "warning", texts, fixes)
    assert isinstance(trial, Kept)
    why = "it queues QoS 0 and 1" if 0 in trial.queued else "it queues QoS 1, at which the last message was sent"
    text = f"the broker keeps a message that is sent while the bridge restarts: {why}. {_PERSISTENCE}"
    return Diagnosis(subject, "ok", text)


def _risks(watch: Watch, config: Config, trial: Kept | Disconnected) -> Iterator[_Risk]:
    filters = _filters(watch, config)
    is_by_type = isinstance(watch, DeviceWatch)
    if watch.in_home_assistants_history or (is_by_type and config.devices.homeassistant):
        source = f"each {watch.description} that only it knows" if is_by_type else watch.description
        yield _Risk(
            f"Home Assistant queues nothing. After a restart the bridge reads the state of {source}, "
            "so it sees a lasting problem, but misses one that began and ended meanwhile.",
            "If the device is on MQTT, watch its topic instead.",
        )
    if not filters:
        return
    if risk := _risk_of_broker(filters, config.mqtt, trial):
        yield risk
    elif isinstance(trial, Kept) and 0 not in trial.queued:
        if isinstance(watch, DeviceWatch):
            yield from _risks_by_type(watch, config, trial.retained)
        else:
            yield from _risks_by_topic(watch, trial.retained)


def _risk_of_broker(filters: list[str], settings: Mqtt, trial: Kept | Disconnected) -> _Risk | None:
    if settings.embedded:
        return _Risk(
            "The embedded broker stops with the bridge and keeps nothing, so a message during a restart is lost.",
            "Use a broker of its own, such as Mosquitto, and name it in `mqtt.url`.",
        )
    if isinstance(trial, Disconnected):
        return _Risk(
            f"It is not known whether a message survives a restart, because the broker could not be tried: {trial}.",
            "Run this again once the broker takes the connection.",
        )
    if refused := [name for name in filters if name in trial.refused]:
        return _Risk(
            f"The broker refused the subscription to {_named(refused)}.", "Allow it in the broker's access rules."
        )
    if 1 not in trial.queued:
        return _Risk(
            "The broker kept no test message for a client that was away. A message during a restart is lost, "
            "unless it is retained and still the last on its topic.",
            f"Let the broker keep sessions, and let this user read and write {settings.base_topic}/#.",
        )
    return None


def _risks_by_topic(watch: Watch, retained: Mapping[str, Message]) -> Iterator[_Risk]:
    members = [topic for topic, message in sorted(retained.items()) if _is_member(watch, message)]
    fix = _fix(_sensor_settings(watch.description))
    yield from _risks_of_topics(members or [watch.description], retained, fix)
    if members and watch.is_wildcard:
        at_qos_1 = sum(retained[topic].qos > 0 for topic in members)
        yield _Risk(
            f"The QoS of any device on {watch.description} that is not retained is not known; at QoS 0 its message "
            f"during a restart is lost. Retained at QoS 1: {at_qos_1} of {len(members)}.",
            fix,
        )


def _risks_by_type(watch: DeviceWatch, config: Config, retained: Mapping[str, Message]) -> Iterator[_Risk]:
    devices = [each for base in config.devices.zigbee2mqtt for each in _devices(watch, f"{base}/", config, retained)]
    infos = {each: retained.get(each + SETTINGS) for each in {device.gateway for device in devices}}
    settings = {gateway: read_settings(info.payload) for gateway, info in infos.items() if info}
    unqueued = [each for each in devices if not ((own := settings.get(each.gateway)) and own.is_queued(each))]
    may_keep = not config.devices.keep_alarms and any(device.is_of_safety for device in unqueued)
    fix = _fix(_KEEP_ALARMS if may_keep else _ZIGBEE2MQTT)
    yield from _risks_of_topics(sorted(device.gateway + device.name for device in unqueued), retained, fix)
    if not devices and not config.devices.homeassistant:
        yield _Risk(
            f"Zigbee2MQTT lists no {watch.description}, so its QoS is not known.",
            "See `heartbeat2mqtt device list`.",
        )


def _risks_of_topics(topics: list[str], retained: Mapping[str, Message], fix: str) -> Iterator[_Risk]:
    if at_qos_0 := [topic for topic in topics if topic in retained and retained[topic].qos == 0]:
        yield _Risk(
            f"The broker does not queue QoS 0, at which {_named(at_qos_0)} was sent. It is retained, so a lasting "
            "problem is seen after a restart, but one that began and ended meanwhile is missed.",
            fix,
        )
    if not_retained := [topic for topic in topics if topic not in retained]:
        yield _Risk(
            f"Nothing is retained on {_named(not_retained)}, so its QoS is not known. A message during a restart "
            "survives at QoS 1, and is lost at QoS 0, which most sensors use.",
            fix,
        )


def _devices(watch: DeviceWatch, gateway: str, config: Config, retained: Mapping[str, Message]) -> Iterator[Device]:
    """Areas, labels and device classes come from Home Assistant, so they narrow nothing here."""
    listed = DeviceList(gateway)
    with suppress(KeyError, ValueError):  # the running bridge reports a list that is missing or broken
        for position, entry in enumerate(entries(retained[gateway + DEVICE_LIST].payload)):
            listed.add(position, entry)
    wider = replace(watch, area=(), label_=(), device_class=())
    for device in listed.devices.values():
        if any(map(wider.takes, channels_of(device, config.temperature_unit).values())):
            yield device


def _fix(sensor_settings: str) -> str:
    return f"Either {_QUEUE_QOS_0}, or change the sensor: {sensor_settings}. {_PERSISTENCE}"


def _is_member(watch: Watch, message: Message) -> bool:
    if not watch.matches(message.topic, Known()):
        return False
    reading = message_reading(message.payload, Clock().now(), retained=True)
    return not watch.is_wildcard or reading.value(watch.field) is not ABSENT


def _sensor_settings(topic_filter: str) -> str:
    likely = (text for start, text in _SETTINGS_BY_TOPIC.items() if topic_filter.lower().startswith(start))
    return next(likely, "; ".join([_ZIGBEE2MQTT, _ESPHOME, _SHELLY, _TASMOTA]))


def _named(topics: list[str]) -> str:
    others = len(topics) - MAX_NAMED_TOPICS
    return ", ".join(topics[:MAX_NAMED_TOPICS]) + (f" and {others} more" if others > 0 else "")
