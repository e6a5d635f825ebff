"""Filters that overlap, on brokers that send a copy for each and on brokers that do not."""

import asyncio
from contextlib import asynccontextmanager, suppress

import pytest
from paho.mqtt import publish

from bridge.config.settings import Mqtt
from bridge.mqtt import echo
from bridge.mqtt.broker import Broker
from bridge.mqtt.client import Client
from bridge.mqtt.echo import Copies, CopyProbe
from bridge.mqtt.embedded import embedded_broker
from bridge.mqtt.message import Disconnected, Message
from bridge.util.problems import Problems
from tests.support.brokers import PATIENCE, free_port, refusing_subscriptions
from tests.support.clock import FakeClock

BUTTON = "home/hall/button"
PRESSES = ["single", "single", "double", "single"]
# Mosquitto 2.0 sends copies under MQTT 5 whatever this says, and 2.1 has it on by default.
HABITS = ["allow_duplicate_messages true", "allow_duplicate_messages false"]


@pytest.fixture(params=["3.1.1", "5"])
def version(request):
    return request.param


@asynccontextmanager
async def listening(settings, store=None, *, durable=True):
    """Yields the broker, and the payloads that the first of three overlapping filters gets."""
    problems, heard = Problems(FakeClock()), []
    broker = Broker(settings, store=store, problems=problems)
    broker.subscribe("home/+/button", lambda message: heard.append(message.payload.decode()), durable=durable)
    for name in ("home/hall/+", "+/hall/button"):
        broker.subscribe(name, lambda message: None, durable=durable)
    task = asyncio.create_task(broker.run())
    try:
        async with asyncio.timeout(PATIENCE):
            await broker.until_subscribed()
            yield broker, heard
        assert (list(problems), broker.queue_loss) == ([], None)
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


async def press(broker, heard, qos=1):
    for payload in PRESSES:
        await broker.publish(BUTTON, payload, qos=qos)
    await broker.publish("home/attic/button", "end", qos=qos)
    while "end" not in heard:
        await asyncio.sleep(0.002)
    return heard[:-1]


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize(("qos", "durable"), [(0, True), (1, True), (1, False)])
async def test_each_press_comes_once(mosquitto, idle_broker, version, habit, qos, durable):
    idle_broker.start(f"allow_anonymous true\n{habit}")
    async with listening(Mqtt(url=idle_broker.url, version=version), durable=durable) as (broker, heard):
        assert await press(broker, heard, qos) == PRESSES


@pytest.mark.parametrize("habit", HABITS)
async def test_each_press_during_a_stop_comes_once(mosquitto, idle_broker, version, habit):
    idle_broker.start(f"allow_anonymous true\n{habit}")
    settings, store = Mqtt(url=idle_broker.url, version=version), {}
    async with listening(settings, store):
        pass
    publish.multiple([(BUTTON, each, 1, False) for each in PRESSES * 10], hostname="127.0.0.1", port=idle_broker.port)
    async with listening(settings, store) as (_, heard):
        assert heard == PRESSES * 10


async def test_no_wider_filter_is_needed(mosquitto, idle_broker, version):
    idle_broker.start(f"{refusing_subscriptions(idle_broker, '#', 'home/#', 'home/+/+', '+/+/+')}\n{HABITS[0]}")
    async with listening(Mqtt(url=idle_broker.url, version=version)) as (broker, heard):
        assert await press(broker, heard) == PRESSES


async def test_each_press_comes_once_from_the_embedded_broker():
    settings = Mqtt(url=f"embedded://127.0.0.1:{free_port()}")
    async with embedded_broker(settings), listening(settings) as (broker, heard):
        assert await press(broker, heard) == PRESSES


async def test_without_the_echo_no_press_is_lost(mosquitto, idle_broker, version, tmp_path):
    rules = tmp_path / "acl"
    rules.write_text("topic deny heartbeat2mqtt/bridge/echo\ntopic readwrite #\n")
    idle_broker.start(f"allow_anonymous true\nacl_file {rules}\n{HABITS[0]}")
    async with listening(Mqtt(url=idle_broker.url, version=version)) as (broker, heard):
        assert await press(broker, heard) == [each for each in PRESSES for _ in range(3)]


async def test_a_broker_that_hangs_up_on_the_echo_is_connected_all_the_same(broker, monkeypatch):
    send = Client.send

    def send_or_hang_up(client, topic, *arguments, **options):
        if topic.endswith("bridge/echo"):
            client.end(Disconnected("it closed the connection"))
        send(client, topic, *arguments, **options)

    monkeypatch.setattr(Client, "send", send_or_hang_up)
    async with listening(Mqtt(url=broker.url), durable=False) as (connected, _):
        assert connected.sees("home/+/button") is None


def test_a_copy_that_never_came_takes_no_later_press_with_it(monkeypatch):
    probe, now = CopyProbe("echo"), [0]
    probe.sends_copies = True
    monkeypatch.setattr(echo.time, "monotonic", lambda: now[0])
    counter, message = Copies(probe), Message(BUTTON, b"single", False)
    counter.set_filters(["home/+/button", "home/hall/+"])
    assert not counter.is_further_copy(message)
    now[0] += echo.MAX_SECONDS_APART + 1
    assert [counter.is_further_copy(message) for _ in range(3)] == [False, True, False]


async def test_one_press_is_one_notice(mosquitto, home, broker, version):
    broker.stop()
    broker.start(f"allow_anonymous true\n{HABITS[0]}")
    await home.start(f"""
mqtt: {{url: '{broker.url}', version: '{version}'}}
heartbeat:
  tasks:
    - {{name: bell, watch: {{all: home/+/button}}, for_each: all, when: value == 'single', tell: each}}
    - {{name: hall, watch: {{all: home/hall/+}}, for_each: all, when: value == 'never'}}
""")
    await home.core.broker.until_subscribed()
    for presses in (1, 2):
        await home.publish(BUTTON, "single")
        assert len(home.notifications(kind="notice")) == presses
