"""Plays one script on the simulator and on the real Zigbee2MQTT, and compares what each sends at each step."""

import json
import signal
import threading
import uuid
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import groupby
from typing import NamedTuple

import paho.mqtt.client as paho
import pytest

from cron.duration import parse_duration
from tests.support.brokers import PATIENCE, BrokerProcess, eventually
from tests.support.clock import FakeClock
from tests.support.zigbee_simulator import SimulatedZigbee2Mqtt

KINDS = {"sink": "leak", "Hall/smoke": "smoke", "lamp": "lamp", "button": "button", "unheard": "climate"}
WET = {"water_leak": True, "tamper": False, "battery_low": False}
DRY = WET | {"water_leak": False}
NO_SMOKE = dict.fromkeys(("smoke", "test", "tamper", "trouble", "battery_low", "battery_defect", "ac_status"), False)
NO_SMOKE |= {"restore_reports": False, "supervision_reports": False}
ENTRY_KEYS = ("ieee_address", "friendly_name", "type", "interview_state", "power_source", "definition")
MARK = "test/mark"


class Sent(NamedTuple):
    topic: str
    qos: int
    retain: bool
    payload: object


class Recorder:
    """Notes the QoS and the retain flag with which each message was published."""

    def __init__(self, port):
        self.heard, self._marks, self._subscribed = [], set(), threading.Event()
        options = paho.SubscribeOptions(qos=1, retainAsPublished=True, noLocal=True, retainHandling=2)
        self.client = client = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5)
        client.on_connect = lambda *_: client.subscribe([("zigbee2mqtt/#", options), (MARK, paho.SubscribeOptions(1))])
        client.on_subscribe = lambda *_: self._subscribed.set()
        client.on_message = self._record
        client.connect("127.0.0.1", port)
        client.loop_start()
        assert self._subscribed.wait(PATIENCE)

    def _record(self, _client, _data, message):
        if message.topic == MARK:
            self._marks.add(message.payload.decode())
            return
        payload = json.loads(message.payload) if message.payload[:1] in (b"{", b"[") else message.payload.decode()
        self.heard.append(Sent(message.topic.removeprefix("zigbee2mqtt/"), message.qos, message.retain, payload))

    def publish(self, topic, payload):
        self.client.publish(topic, payload, qos=1).wait_for_publish(PATIENCE)

    def catch_up(self):
        self.publish(MARK, mark := uuid.uuid4().hex)
        eventually(lambda: mark in self._marks)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()


def gist(messages, sample):
    """Returns what matters of each message. Of `bridge/info`, those are the keys of the simulator's `sample`."""
    essence = []
    for message in messages:
        topic, payload = message.topic, message.payload
        if topic == "bridge/logging" or "health_check" in topic:
            continue
        if topic == "bridge/devices":
            payload = [[each.get(key) for key in ENTRY_KEYS] for each in payload if each["type"] != "Coordinator"]
        elif topic == "bridge/info":
            payload = within(payload, sample), payload["config"]["devices"]
        elif topic == "bridge/definitions":
            payload = None
        elif isinstance(payload, dict) and payload.get("linkquality"):
            payload = payload | {"linkquality": "a number"}
        essence.append(message._replace(payload=payload))
    return essence


def within(value, sample):
    if not isinstance(sample, dict):
        return value
    return {key: within(value[key], inner) for key, inner in sample.items() if key != "devices"}


def by_topic(messages):
    """Keeps only the order within each topic, without repeats, for a step in which the real one races with itself."""
    return [message for message, _ in groupby(sorted(messages, key=lambda each: each.topic))]


class Twins:
    """The simulator and the real one, with the same devices, each on a broker of its own."""

    def __init__(self, real, real_broker, own_broker):
        self.real, self.brokers = real, (own_broker, real_broker)
        self.clock = FakeClock()
        self.recorders = [Recorder(broker.port) for broker in self.brokers]
        self.simulator = SimulatedZigbee2Mqtt(own_broker, self.clock, self._pair_long_ago())
        self._info = None

    def _pair_long_ago(self):
        """Has the real one configure its devices, which it would else do at any moment, and returns their entries."""
        self.real.start({})
        for name, kind in KINDS.items():
            with self.configuring():
                self.real.pair(name, kind)
        self.real.stop()
        (self.real.folder / "state.json").unlink()
        self.recorders[1].catch_up()
        return [each.payload for each in self.recorders[1].heard if each.topic == "bridge/devices"][-1][1:]

    @contextmanager
    def configuring(self):
        """Waits afterwards until the real one has configured one more device."""
        line = "z2m: Successfully configured"
        before = self.real.log.count(line)
        yield
        eventually(lambda: self.real.log.count(line) > before, lambda: self.real.log[-3000:])

    def configure(self, **enabled):
        self.simulator.configure(**enabled)
        self.real.configure(**{name: {"enabled": value} for name, value in enabled.items()})

    async def step(self, simulated, real, *, wait="0", tidy=list):
        """Does one thing to both, asserts that they send the same, and returns all that each has sent."""
        own, theirs = self.recorders
        for recorder in self.recorders:
            recorder.heard.clear()
        simulated()
        self.simulator.sync()
        await self.clock.advance(wait)
        self.simulator.sync()
        own.catch_up()
        self._info = next((each.payload for each in own.heard if each.topic == "bridge/info"), self._info)
        expected = tidy(gist(own.heard, self._info))
        real()
        with suppress(AssertionError):  # the comparison below says more
            eventually(
                lambda: len(tidy(gist(theirs.heard[:], self._info))) >= len(expected),
                timeout=PATIENCE + parse_duration(wait).seconds,
            )
        if self.real.alive:
            self.real.request("health_check")
        theirs.catch_up()
        assert tidy(gist(theirs.heard, self._info)) == expected
        return own.heard[:], theirs.heard[:]

    async def both(self, method, *arguments, **options):
        return await self.step(*(partial(getattr(each, method), *arguments, **options) for each in self._gateways()))

    async def report(self, name, event, fields):
        address = self.real.address(name)
        return await self.step(
            lambda: self.simulator.report(address, **fields), lambda: self.real.report(name, **event)
        )

    async def publish(self, topic, payload, **options):
        return await self.step(*(partial(each.publish, topic, payload) for each in self.recorders), **options)

    async def request(self, name, tidy=list, **body):
        return await self.publish(f"zigbee2mqtt/bridge/request/device/{name}", json.dumps(body), tidy=tidy)

    def _gateways(self):
        return self.simulator, self.real


@pytest.fixture
def twins(zigbee2mqtt, broker, tmp_path):
    with closing(BrokerProcess(tmp_path / "own broker").start()) as own_broker:
        twins = Twins(zigbee2mqtt, broker, own_broker)
        yield twins
        for recorder in twins.recorders:
            recorder.close()


def linkquality(messages, topic):
    [state] = [each.payload for each in messages if each.topic == topic]
    return state["linkquality"]


async def test_reports_options_and_restarts_with_the_defaults(twins):
    await twins.both("start")
    for heard in await twins.report("sink", {"alarm": True}, WET):
        line, state = [each for each in heard if "zigbee2mqtt/sink" in str(each.payload) or each.topic == "sink"]
        text = json.dumps(state.payload, separators=(",", ":"))
        message = f"z2m:mqtt: MQTT publish: topic 'zigbee2mqtt/sink', payload '{text}'"
        assert line == Sent("bridge/logging", 0, False, {"level": "info", "message": message})
    await twins.report("sink", {"battery": 80}, {"battery": 80})
    await twins.report("Hall/smoke", {"battery": 90}, {"battery": 90})
    await twins.report("button", {"press": True}, {"action": "single"})
    await twins.report("button", {"battery": 70}, {"battery": 70})
    await twins.report("lamp", {"on": True}, {"state": "ON"})

    await twins.request("options", id="sink", options={"qos": 1, "retain": True}, transaction="first")
    await twins.request("options", id=twins.real.address("lamp"), options={"retain": True})
    await twins.request("options", id="lamp", options={"retain": None, "qos": 1})
    await twins.request("options", id="nobody", options={"qos": 1}, transaction=7)
    await twins.request("options", id="sink")
    await twins.publish("zigbee2mqtt/bridge/request/device/options", "no JSON")
    await twins.report("sink", {"alarm": False}, DRY)

    await twins.both("stop")
    await twins.both("start")
    await twins.report("sink", {"alarm": True}, WET)
    await twins.both("kill")
    await twins.both("start")


async def test_devices_that_are_renamed_leave_return_and_are_removed_and_paired(twins):
    simulator, real = twins.simulator, twins.real

    def join():
        with twins.configuring():
            real.join("Hall/smoke")

    def pair():
        with twins.configuring():
            real.pair("new", "smoke", rename=False)

    await twins.both("start")
    await twins.report("sink", {"alarm": True}, WET)
    await twins.report("Hall/smoke", {"battery": 90}, {"battery": 90})
    await twins.request("rename", **{"from": "sink", "to": "Küche/sink"})
    await twins.request("rename", **{"from": "unheard", "to": "still unheard"})

    await twins.both("leave", "Hall/smoke")
    await twins.step(lambda: simulator.report("Hall/smoke", battery=80), lambda: real.feed("Hall/smoke", battery=80))
    await twins.request("options", id="Hall/smoke", options={"qos": 1})
    await twins.step(lambda: simulator.join("Hall/smoke"), join, tidy=by_topic)
    await twins.report("Hall/smoke", {"battery": 70}, {"battery": 70})

    await twins.both("leave", "Hall/smoke")
    await twins.request("remove", id="Küche/sink")
    await twins.both("stop")
    await twins.both("start")
    await twins.step(lambda: simulator.join("Hall/smoke"), join, tidy=by_topic)
    await twins.report("Hall/smoke", {"alarm": False}, NO_SMOKE)

    entry = simulator.device("Hall/smoke").entry | {"ieee_address": f"0x{len(KINDS) + 1:016x}"}
    await twins.step(lambda: simulator.pair(entry), pair, tidy=by_topic)


async def test_what_it_hears_without_a_broker_is_dropped_and_stays_in_the_cache(twins):
    simulator, real = twins.simulator, twins.real
    await twins.both("start")
    await twins.request("options", id="sink", options={"qos": 1, "retain": True})
    for recorder, broker in zip(twins.recorders, twins.brokers, strict=True):
        recorder.close()
        broker.stop()
    simulator.report("sink", **WET)
    simulator.sync()
    eventually(lambda: "ECONNREFUSED" in real.log, lambda: real.log[-3000:])
    real.report("sink", alarm=True)

    # The real one is held, so that it cannot be back before its recorder is.
    real.process.send_signal(signal.SIGSTOP)
    twins.recorders = [Recorder(broker.start().port) for broker in twins.brokers]
    own, _ = await twins.step(simulator.sync, lambda: real.process.send_signal(signal.SIGCONT))
    assert [each.topic for each in own if each.topic != "bridge/logging"] == ["bridge/state"]
    await twins.report("sink", {"battery": 80}, {"battery": 80})


async def test_the_home_assistant_integration_adds_nulls_and_sends_the_cache_after_a_birth(twins):
    twins.configure(homeassistant=True)
    await twins.both("start")
    await twins.report("lamp", {"on": True}, {"state": "ON"})
    await twins.report("button", {"press": True}, {"action": "single"})
    await twins.both("stop")
    await twins.both("start")
    reported = await twins.report("Hall/smoke", {"battery": 90}, {"battery": 90})
    again = await twins.publish("homeassistant/status", "online", wait="30s")
    assert [linkquality(each, "Hall/smoke") for each in again] == [linkquality(each, "Hall/smoke") for each in reported]


@pytest.mark.parametrize(
    ("name", "event", "fields"), [("sink", {"alarm": True}, WET), ("lamp", {"on": True}, {"state": "ON"})]
)
async def test_availability(twins, name, event, fields):
    twins.configure(availability=True)
    await twins.both("start")
    await twins.report(name, event, fields)
    await twins.request("rename", tidy=by_topic, **{"from": name, "to": "renamed"})
    await twins.both("stop")
    await twins.both("start")
    await twins.request("options", id="renamed", options={"availability": {"timeout": 0.05, "max_jitter": 1000}})

    def report_and_die():
        twins.simulator.report("renamed", **fields)
        twins.simulator.device("renamed").dead = True

    own, _ = await twins.step(report_and_die, lambda: twins.real.report(name, **event, dead=True), wait="10s")
    assert own[-1] == Sent("renamed/availability", 1, True, {"state": "offline"})
    await twins.request("options", id="renamed", options={"availability": None})
    await twins.report(name, event, fields)
