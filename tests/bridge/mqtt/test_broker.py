"""The broker and the publisher against real Mosquitto, under both versions of MQTT."""

import asyncio
import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from datetime import timedelta

import psutil
import pytest

from bridge.config.settings import Mqtt
from bridge.mqtt import connection
from bridge.mqtt.broker import Broker
from bridge.mqtt.embedded import embedded_broker
from bridge.mqtt.message import MAX_MESSAGE_BYTES, Disconnected
from bridge.mqtt.publisher import Publisher
from bridge.mqtt.rejections import NOTE
from bridge.mqtt.retained import Retained
from bridge.mqtt.transport import MAX_PACKETS_PER_TURN
from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.store.notifications import NotificationStore
from bridge.store.outbox import Outbox
from bridge.util.problems import Problems
from tests.support.brokers import PATIENCE, free_port, refusing_subscriptions
from tests.support.clock import FakeClock

OPEN = "allow_anonymous true\n"


async def until(condition):
    give_up = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < give_up
        await asyncio.sleep(0.002)
    return found


class Side:
    """The MQTT side of one bridge."""

    def __init__(self, folder, settings):
        folder.mkdir(exist_ok=True)
        self.database = Database(folder)
        self.database.open()
        self.clock = FakeClock()
        self.problems = Problems(self.clock)
        self.history = []
        self.problems.changed.connect(lambda: self.history.append(self.problem_ids))
        self.broker = Broker(settings, problems=self.problems, store=KeyValueStore(self.database, "mqtt"))
        self.outbox = Outbox(self.database, NotificationStore(self.database))
        self.outbox.load()
        self.retained = Retained(self.database)
        self.publisher = Publisher(self.clock, self.database, self.broker, self.outbox, self.retained, self.problems)
        self.heard = []
        self.tasks = []

    @property
    def problem_ids(self):
        return {each.id for each in self.problems}

    @property
    def payloads(self):
        return [each.payload.decode() for each in self.heard]

    def watch(self, *filters, **options):
        for name in filters:
            self.broker.subscribe(name, self.heard.append, durable=True, **options)
        return self

    def notify(self, message, **fields):
        self.outbox.post("notify/default", json.dumps({"message": message} | fields), notification=1)

    def launch(self, *, guest=False):
        self.tasks = [asyncio.create_task(self.publisher.run()), asyncio.create_task(self.broker.run(guest=guest))]
        return self

    async def start(self, **options):
        self.launch(**options)
        await asyncio.wait_for(self.broker.until_subscribed(), PATIENCE)
        return self

    async def stop(self):
        for task in self.tasks:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
        self.database.close()


@pytest.fixture(params=["3.1.1", "5"])
def version(request):
    return request.param


@pytest.fixture
async def side(mosquitto, idle_broker, tmp_path, version):
    made = []

    def make(folder="data", **settings):
        made.append(Side(tmp_path / folder, Mqtt(**{"url": idle_broker.url, "version": version} | settings)))
        return made[-1]

    yield make
    for each in made:
        await each.stop()


def with_acl(broker, rules):
    broker.folder.mkdir(exist_ok=True)
    (broker.folder / "acl").write_text(rules)
    return f"{OPEN}acl_file {broker.folder}/acl"


async def test_what_came_during_a_stop_is_delivered_in_order_before_it_sees_but_no_command(side, broker):
    sensor = broker.client("none")
    first = side().watch("leak/#")
    first.broker.subscribe("heartbeat2mqtt/job/+/set", print, qos=1)
    await first.start()
    assert not first.broker.session_resumed
    await first.stop()
    for number in range(150):
        sensor.publish("/leak/cellar", str(number))
    sensor.publish("job/valve/set", "run")
    guest = await side().watch("leak/#").start(guest=True)
    await guest.stop()

    second, commands, when_seen = side().watch("leak/#"), [], []
    second.broker.subscribe("heartbeat2mqtt/job/+/set", commands.append, qos=1)
    second.broker.sight_changed.connect(lambda: second.broker.sees("leak/#") or when_seen.append(len(second.heard)))
    assert "not connected" in second.broker.sees("leak/#")
    await second.start()
    assert second.payloads == [str(number) for number in range(150)]
    assert {(each.qos, each.retained) for each in second.heard} == {(1, False)}
    assert (when_seen[0], second.broker.session_resumed, commands, guest.heard) == (150, True, [], [])
    await second.stop()
    assert (await side().watch("leak/#").start()).heard == []


def test_a_message_whose_handler_never_returned_comes_again(mosquitto, broker, version):
    program = f"""
import asyncio, os
from bridge.config.settings import Mqtt
from bridge.mqtt.broker import Broker
async def main():
    broker = Broker(Mqtt(url="{broker.url}", version="{version}"))
    broker.subscribe("leak", lambda message: os._exit(int(message.payload)), durable=True)
    task = asyncio.create_task(broker.run())
    await broker.until_subscribed()
    await broker.publish("leak", input())
    await task
asyncio.run(main())
"""
    runs = [subprocess.run([sys.executable, "-c", program], input=each, timeout=PATIENCE) for each in (b"7", b"8")]
    assert [each.returncode for each in runs] == [7, 7]


@pytest.mark.parametrize(("folder", "watched"), [("data", ["kept"]), ("data", []), ("lost", ["kept"])])
async def test_a_filter_dropped_during_a_stop_leaves_the_session(side, broker, version, folder, watched):
    sensor = broker.client("none")
    await (await side().watch("kept", "dropped").start()).stop()
    sensor.publish("/kept", "queued")
    second = side(folder).watch(*watched).launch()
    await until(lambda: second.broker.client)
    await second.broker.until_subscribed()
    assert second.payloads == ["queued"] * len(watched)
    await second.stop()
    sensor.publish("/dropped", "unwanted")
    assert (await side(folder).watch("dropped").start()).heard == []


async def test_all_retained_messages_come_before_it_sees_and_only_they_count_as_retained(side, broker, version):
    sensor = broker.client("none")
    for number in range(120):
        sensor.publish(f"/room/{number}", "old", retain=True)
    bridge, commands, others = side().watch("room/+"), [], []
    bridge.broker.subscribe("heartbeat2mqtt/job/+/set", commands.append, qos=1)
    bridge.broker.subscribe("#", others.append)
    await bridge.start()
    assert [each.retained for each in bridge.heard] == [True] * 120
    sensor.publish("/room/1", "new", retain=True)
    sensor.publish("job/valve/set", "run", retain=True)
    await until(lambda: commands and len(bridge.heard) == 121)
    assert not bridge.heard[-1].retained
    assert [each.retained for each in others if each.payload in (b"new", b"run")] == [False, False]
    assert commands[0].retained == (version == "5")


async def test_a_lost_broker_is_a_problem_with_grace_and_the_session_outlives_it(side, idle_broker):
    idle_broker.start(persistent=True)
    bridge = await side().watch("leak").start()
    assert await bridge.broker.round_trip(PATIENCE)
    idle_broker.stop()
    await until(lambda: bridge.problems.get("broker") and bridge.broker.sees("leak"))
    assert bridge.problems.get("broker").grace
    assert not await bridge.broker.round_trip(0.05)
    idle_broker.start(persistent=True).client("none").publish("/leak", "wet")  # the loop stands still meanwhile
    await until(lambda: bridge.broker.sees("leak") is None and not bridge.problem_ids)
    assert (bridge.payloads, bridge.broker.session_resumed) == (["wet"], True)


async def test_an_acl_that_forbids_the_echo_fails_the_round_trip_but_not_the_sight(side, idle_broker):
    idle_broker.start(with_acl(idle_broker, "topic read leak\ntopic write heartbeat2mqtt/#\n"))
    bridge = await side().watch("leak").start()
    assert not await bridge.broker.round_trip(0.3)
    assert bridge.broker.sees("leak") is None


async def test_two_bridges_with_one_client_id_are_one_problem_until_it_is_over(side, broker, monkeypatch):
    monkeypatch.setattr(connection, "MAX_RETRY_SECONDS", 0.1)
    monkeypatch.setattr(connection, "STABLE_SECONDS", 1.5)
    one, other = side().watch("leak").launch(), side("other").watch("leak").launch()
    assert "two bridges" in (await until(lambda: one.problems.get("broker-unstable"))).message
    told_at = len(one.history)
    await until(lambda: len(one.history) > told_at + 6)
    assert all("broker-unstable" in each for each in one.history[told_at:])
    await other.stop()
    await until(lambda: not one.problem_ids & {"broker", "broker-unstable"})
    assert await one.broker.round_trip(PATIENCE)


async def test_a_refused_wide_filter_leaves_the_narrow_ones_working(side, idle_broker):
    idle_broker.start(refusing_subscriptions(idle_broker, "#", "extra"))
    bridge, commands = side().watch("leak/+").watch("extra", optional=True), []
    bridge.broker.subscribe("heartbeat2mqtt/job/+/set", commands.append, qos=1)
    ends = [bridge.broker.subscribe("#", print, durable=durable) for durable in (True, False)]
    await bridge.start()
    assert "subscription to #." in bridge.problems.get("broker-subscription").message
    assert bridge.broker.sees("leak/+") is None
    assert ["refused" in bridge.broker.sees(name) for name in ("#", "extra")] == [True, True]
    sensor = idle_broker.client("none")
    sensor.publish("/leak/cellar", "wet")
    sensor.publish("job/valve/set", "run")
    await until(lambda: bridge.heard and commands)
    for end in ends:
        end()
    await until(lambda: not bridge.problem_ids)


async def test_a_refused_filter_is_asked_for_again(side, idle_broker, monkeypatch):
    monkeypatch.setattr(connection, "RETRY_REFUSED_SECONDS", 0.05)
    idle_broker.start(refusing_subscriptions(idle_broker, "leak"))
    bridge = await side().watch("leak").start()
    attempts = []
    bridge.broker.sight_changed.connect(lambda: attempts.append(bridge.broker.sees("leak")))
    await until(lambda: len(attempts) > 3)
    assert bridge.history == [{"broker-subscription"}]
    idle_broker.stop()
    idle_broker.start()
    await until(lambda: bridge.broker.sees("leak") is None and not bridge.problem_ids)


@pytest.mark.parametrize("limit", ["use_username_as_clientid true", "max_connections 1"])
async def test_a_broker_that_allows_one_connection_is_still_watched(side, idle_broker, limit):
    port = free_port()
    sensor = idle_broker.start(f"{OPEN}listener {port} 127.0.0.1\n{limit}").client("none")
    bridge = side(url=f"mqtt://127.0.0.1:{port}", username="bridge").watch("leak").launch()
    await until(lambda: bridge.problem_ids == {"broker-session"} and bridge.broker.sees("leak") is None)
    sensor.publish("/leak", "wet")
    assert await bridge.broker.round_trip(PATIENCE)
    assert (bridge.payloads, bridge.problem_ids) == (["wet"], {"broker-session"})


async def test_a_message_that_is_too_large_is_cut_or_fails_and_the_rest_goes_on(side, idle_broker):
    listener = idle_broker.start(OPEN + "max_packet_size 65536").client()
    before = side()
    before.notify("first")
    before.notify("ü" * 150_000)
    before.outbox.post("job/a/result", json.dumps({"output": "x" * 100_000, "status": "ok"}))
    before.outbox.post("job/b/result", json.dumps({"other": "x" * 100_000}))
    before.outbox.post("job/c/result", "{}")
    before.notify("last")
    await before.stop()
    bridge = side().watch("leak")
    bridge.retained.provide("state/large", lambda: {"state": "alert", "alerts": ["x" * 100] * 1000})
    bridge.retained.provide("state/small", lambda: "fine")
    bridge.launch()
    await until(lambda: listener.on("/state/small") and not len(bridge.outbox) and bridge.publisher.drained.is_set())
    first, cut, last = dict.fromkeys(each["message"] for each in listener.on("notify/default"))
    assert (first, last, cut.endswith("üü" + NOTE), len(cut) > 5000) == ("first", "last", True, True)
    assert listener.wait("job/a/result", status="ok", truncated=True)["output"].endswith(NOTE)
    assert listener.wait("/state/large", state="alert", truncated=True)["alerts"]
    assert (listener.on("job/b/result"), listener.wait("job/c/result")) == ([], {})
    assert bridge.problem_ids == {"broker-message-size"}
    assert not any("broker-unstable" in each for each in bridge.history)


@pytest.mark.parametrize("limit", ["max_packet_size", "message_size_limit"])
async def test_oversized_state_is_a_problem_until_it_fits(side, idle_broker, limit, version):
    if (limit, version) == ("message_size_limit", "3.1.1"):
        pytest.skip("Mosquitto acknowledges the message and drops it")
    listener = idle_broker.start(f"{OPEN}{limit} 4000").client()
    bridge, state = side(), ["x" * 5000]
    bridge.retained.provide("state", lambda: state[0])
    bridge.launch()
    await until(lambda: bridge.problem_ids & {"broker-message-size", "broker-publish"})
    state[0] = "small"
    bridge.retained.refresh("state")
    await until(lambda: listener.on("/state") == ["small"] and not bridge.problem_ids)


async def test_a_direct_publish_that_is_too_large_is_never_cut_and_soon_no_longer_tried(side, idle_broker):
    listener = idle_broker.start(OPEN + "max_packet_size 4000").client()
    bridge = await side().watch("leak").start()
    errors = []
    for _ in range(4):
        await bridge.broker.until_connected()
        with pytest.raises((Disconnected, PermissionError)) as raised:
            await bridge.broker.publish("display", json.dumps({"message": "x" * 5000}))
        errors.append(raised.value)
        assert bridge.broker.sees("leak") is None
    assert "size limit" in str(errors[-1])
    assert (listener.on("/display"), bridge.problem_ids) == ([], {"broker-message-size"})


async def test_a_notification_leaves_after_its_commit_and_before_all_else_that_follows_it(side, broker):
    listener, bridge = broker.client(), await side().start()
    await until(lambda: bridge.broker.client and bridge.publisher.drained.is_set())
    heard = []
    with bridge.database.transaction():
        bridge.database.after_commit(lambda: heard.append(listener.wait("notify/default")))  # it blocks the loop
        bridge.notify("leak")
    assert heard == [{"message": "leak"}]
    with suppress(ZeroDivisionError), bridge.database.transaction():
        bridge.notify("undone")
        raise ZeroDivisionError
    bridge.notify("last")
    await until(lambda: listener.on("notify/default", message="last"))
    assert [each["message"] for each in listener.on("notify/default")] == ["leak", "last"]


async def test_a_small_message_that_ends_the_connection_is_kept_and_holds_up_no_other(side, broker):
    listener, bridge = broker.client(), side()
    bridge.outbox.post("notify/\x01", "{}", notification=1)  # Mosquitto hangs up on a control character
    bridge.notify("leak")
    bridge.launch()
    await until(lambda: listener.on("notify/default") and bridge.publisher.drained.is_set())
    assert (len(bridge.outbox), bridge.problem_ids) == (1, {"broker-publish"})


@pytest.mark.parametrize("version", ["5"])
async def test_a_refused_publish_is_a_problem_until_it_is_taken(side, idle_broker):
    idle_broker.start(with_acl(idle_broker, "topic readwrite heartbeat2mqtt/bridge/#\n"))
    bridge = side()
    bridge.notify("leak")
    bridge.retained.provide("state", lambda: "fine")
    bridge.launch()
    assert "Not authorized" in (await until(lambda: bridge.problems.get("broker-publish"))).message
    with_acl(idle_broker, "topic readwrite #\n")
    idle_broker.process.send_signal(signal.SIGHUP)
    while bridge.problem_ids:
        await bridge.clock.advance(timedelta(minutes=1))
        await asyncio.wait_for(bridge.publisher.drained.wait(), PATIENCE)
    assert len(bridge.outbox) == 0


@pytest.mark.parametrize("excess", [0, 1])
async def test_a_payload_past_the_limit_is_handed_over_as_too_large_without_its_content(side, idle_broker, excess):
    sensor = idle_broker.start(f"{OPEN}max_packet_size {2 * MAX_MESSAGE_BYTES}").client("none")
    bridge = await side().watch("list").start()
    sensor.publish("/list", b"[]".ljust(MAX_MESSAGE_BYTES + excess))
    sensor.publish("/list", "small")
    await until(lambda: len(bridge.heard) == 2)
    large, small = bridge.heard
    assert (large.too_large, large.payload.startswith(b"[]")) == (bool(excess), not excess)
    assert (len(large.payload), small.too_large, bridge.problem_ids) == (MAX_MESSAGE_BYTES + excess, False, set())


async def test_a_single_message_costs_one_read_and_no_round_trip(side, broker, monkeypatch):
    bridge, sensor, reads = await side().watch("room").start(), broker.client("none"), []
    await until(bridge.publisher.drained.is_set)
    await bridge.broker.confirm_sight()
    paho = bridge.broker.watch_client._paho
    loop_read = paho.loop_read
    monkeypatch.setattr(paho, "loop_read", lambda: reads.append(loop_read()))
    for count in range(1, 101):
        sensor.publish("/room", "21.5", qos=0)
        await until(lambda count=count: len(bridge.heard) == count)
    assert len(reads) == 100


@pytest.mark.parametrize("version", ["5"])
async def test_a_huge_incoming_message_is_not_sent_to_us(side, broker, monkeypatch):
    monkeypatch.setattr("bridge.mqtt.client.MAX_INCOMING_BYTES", 10_000)
    bridge, sensor = await side().watch("camera").start(), broker.client("none")
    sensor.publish("/camera", "x" * 20_000)
    sensor.publish("/camera", "small")
    assert await until(lambda: bridge.payloads) == ["small"]


async def test_urgent_goes_first_but_not_past_its_own_tag_and_an_overflow_is_a_problem(side, broker, monkeypatch):
    monkeypatch.setattr("bridge.store.outbox.MAX_WAITING", 10)
    listener, bridge = broker.client(), side()
    bridge.notify("dry", tag="cellar")
    bridge.notify("wet", tag="cellar", priority="urgent")
    bridge.notify("smoke", tag="hall", priority="urgent")
    for _ in range(11):
        bridge.outbox.post("job/a/result", "{}")
    assert bridge.problem_ids == {"outbox"}
    bridge.launch()
    await until(lambda: len(listener.on("notify/default")) == 3 and not bridge.problem_ids)
    assert [each["message"] for each in listener.on("notify/default")] == ["smoke", "dry", "wet"]


async def test_refused_logins_leave_no_socket_open(side, idle_broker, monkeypatch):
    monkeypatch.setattr(connection, "MAX_RETRY_SECONDS", 0.001)
    idle_broker.start("allow_anonymous false")
    bridge, attempts = side(), []
    before = len(psutil.Process().net_connections())
    bridge.broker.sight_changed.connect(lambda: attempts.append(len(psutil.Process().net_connections())))
    bridge.launch()
    await until(lambda: len(attempts) > 10)
    assert max(attempts) <= before
    assert "refused the login" in bridge.broker.problem


async def test_the_embedded_broker_serves_durable_subscriptions(tmp_path):
    settings = Mqtt(url=f"embedded://127.0.0.1:{free_port()}")
    async with embedded_broker(settings):
        bridge = await Side(tmp_path, settings).start()
        await bridge.broker.publish("leak", "old", retain=True)
        await bridge.watch("leak").broker.until_subscribed()
        assert (bridge.broker.sees("leak"), bridge.payloads) == (None, ["old"])
        await bridge.broker.publish("leak", "wet")
        assert await bridge.broker.round_trip(PATIENCE)
        await until(lambda: "wet" in bridge.payloads)
        assert (bridge.problem_ids, bridge.broker.session_resumed) == (set(), False)
        await bridge.stop()


async def test_in_a_flood_the_loop_gets_a_turn_every_few_messages(side, broker):
    bridge, per_turn = side(), []
    bridge.broker.subscribe("flood", lambda _: bridge.broker.send("answer", "x"))
    bridge.broker.subscribe("flood", bridge.heard.append)
    await bridge.start()
    subprocess.run(["mosquitto_pub", "-p", str(broker.port), "-t", "flood", "-l"], input=b"x\n" * 2000, check=True)
    async with asyncio.timeout(PATIENCE):
        while sum(per_turn) < 2000:
            await asyncio.sleep(0)
            per_turn.append(len(bridge.heard))
            bridge.heard.clear()
    assert max(per_turn) <= 2 * MAX_PACKETS_PER_TURN


async def test_a_handshake_that_hangs_blocks_neither_the_loop_nor_a_stop(side):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.setblocking(False)
        bridge = side(url=f"wss://127.0.0.1:{silent.getsockname()[1]}").launch()
        peer, _ = await asyncio.get_running_loop().sock_accept(silent)
        with peer:
            await bridge.stop()
            assert bridge.broker.problem == "it has not been reached yet"
