"""The broker's queue for the watched topics: one that overflows is told, and one that stalls is set going again."""

import asyncio
import subprocess
from datetime import timedelta
from itertools import count

import pytest
from paho.mqtt import publish
from paho.mqtt.client import MQTTv5
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from bridge.mqtt.client import Client
from bridge.mqtt.echo import Echoes
from bridge.mqtt.queue_monitor import QueueMonitor
from tests.support.gaps import polled

LEAK = "heartbeat: {tasks: [{name: leak, watch: {wet: sensor/leak}, when: wet == 1}]}\n"
ROOMS = "heartbeat: {tasks: [{name: leak, watch: {all: room/+}, for_each: all, when: value == 1}]}\n"
SHORT_QUEUE = "max_queued_messages 30"


@pytest.fixture(autouse=True)
def quick_polling(monkeypatch):
    monkeypatch.setattr("bridge.health.gaps.MAX_POLL", timedelta(milliseconds=10))


@pytest.fixture
def quick_reviews(monkeypatch):
    monkeypatch.setattr("bridge.mqtt.queue_monitor.REVIEW_EVERY_SECONDS", 0.05)


async def seeing(home):
    await home.core.broker.confirm_sight()
    await home.core.broker.until_subscribed()
    await polled(home)


@pytest.fixture(params=["3.1.1", "5"])
def start(request, mosquitto, home, broker):
    async def start_with(settings, checks=LEAK):
        broker.stop()
        broker.start(f"allow_anonymous true\n{settings}")
        await seeing(await home.start(f"mqtt: {{url: '{broker.url}', version: '{request.param}'}}\n{checks}"))

    return start_with


def send(broker, *messages):
    """It blocks the loop until the broker has them all, so a bridge that runs reads nothing meanwhile."""
    publish.multiple([*messages, ("unwatched", "", 1, False)], hostname="127.0.0.1", port=broker.port)


def dry(times, qos=1):
    return [("sensor/leak", "0", qos, False)] * times


def wet(*, retain=False):
    return "sensor/leak", "1", 1, retain


def told(home):
    return [each["kind"] for each in home.notifications()]


def notices(home):
    return [(each["tag"].removeprefix("problem."), each["kind"]) for each in home.problem_notices()]


async def test_an_overflow_is_told_though_an_outage_of_the_broker_has_not_been_called_over(start, home, broker):
    await start(SHORT_QUEUE)
    await home.stop()
    broker.stop()
    await home.start(connected=False)
    await home.until(lambda: home.core.problems.get("broker"))
    await home.advance("3m")
    await home.stop()
    broker.start(f"allow_anonymous true\n{SHORT_QUEUE}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bridge.notify.problem_notices._RECOVERY_DELAYS", (30,))
        await seeing(await home.start())
        await home.stop()
        send(broker, *dry(100))
        await seeing(await home.start())
        await home.until(lambda: home.problem_notices("gap"))
    assert notices(home) == [("broker", "failure"), ("gap", "failure")]
    assert "more than the broker keeps" in home.problem_notices("gap")[0]["message"]


@pytest.mark.parametrize("down_for", ["1s", "3h"])
@pytest.mark.parametrize("sent", [25, 31, 100])
async def test_a_queue_that_overflowed_during_a_stop_is_told_once(start, home, broker, down_for, sent):
    await start(SHORT_QUEUE)
    await home.stop()
    send(broker, *dry(sent))
    await home.advance(down_for)
    await seeing(await home.start())
    await home.restart()
    await seeing(home)
    expected = [sent > 30] if sent > 30 or down_for == "3h" else []
    assert ["more than the broker keeps" in each["message"] for each in home.problem_notices()] == expected


async def test_a_loss_of_more_than_half_of_all_packet_ids_is_told_and_the_bridge_sees_again(start, home, broker):
    await start(SHORT_QUEUE)
    await home.stop()
    flood = ["mosquitto_pub", "-p", str(broker.port), "-t", "sensor/leak", "-q", "1", "-m", "0", "--repeat", "40000"]
    subprocess.run(flood, check=True)
    await home.start()
    await home.until(home.problem_notices)
    send(broker, wet())
    await home.until(home.notifications)
    assert (told(home), notices(home)) == (["alert"], [("gap", "failure")])


async def test_an_overflow_is_told_though_the_bridge_ends_before_it_has_noticed(start, home, broker):
    await start(SHORT_QUEUE)
    await home.stop()
    send(broker, *dry(100), wet())
    at_the_end = asyncio.Event()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Echoes, "try_queue", lambda *_: at_the_end.set() or asyncio.Event().wait())
        patch.setattr("bridge.app.features._FIRST_VALUES_SECONDS", 0)
        await home.start()
        await home.until(at_the_end.is_set)
        await home.stop()
    for _ in range(2):
        await home.restart()
        await seeing(home)
    assert ["may not have kept all" in each["message"] for each in home.problem_notices()] == [True]


@pytest.mark.parametrize("retain", [False, True])
async def test_an_overflow_while_connected_is_a_problem_until_all_is_well(quick_reviews, start, home, broker, retain):
    await start(SHORT_QUEUE)
    send(broker, *dry(100), wet(retain=retain))
    await home.until(lambda: len(notices(home)) == 2)
    await seeing(home)
    assert told(home) == (["alert"] if retain else [])
    await home.restart()
    await seeing(home)
    assert notices(home) == [("broker-queue", "failure"), ("broker-queue", "recovery")]


async def test_retained_messages_that_do_not_fit_stay_a_problem(quick_reviews, start, home, broker):
    await start(SHORT_QUEUE)
    await home.stop()
    send(broker, *((f"room/{number}", "0", 1, True) for number in range(100)))
    await home.start(ROOMS)
    await home.until(home.problem_notices)
    overflows = []
    home.core.broker.queue_overflowed.connect(lambda: overflows.append(True))
    await home.until(lambda: len(overflows) > 3)
    assert notices(home) == [("broker-queue", "failure")]
    assert "max_queued_messages" in home.core.problems.get("broker-queue").message
    await home.reload(home.config_path.read_text().replace("room/+", "hall/+"))
    await home.until(lambda: not home.core.problems.get("broker-queue"))


async def test_an_overflow_that_was_told_is_not_told_again_after_a_restart(start, home, broker, monkeypatch):
    monkeypatch.setattr("bridge.mqtt.queue_monitor._RETRY_SECONDS", 0.01)
    await start(SHORT_QUEUE)
    send(broker, *dry(100))
    await home.until(home.problem_notices)
    await home.until(lambda: not home.core.broker._watch.session.is_in_backlog)
    await home.restart()
    await seeing(home)
    assert notices(home) == [("broker-queue", "failure")]


async def test_a_flood_at_qos_0_hides_no_retained_alarm(start, home, broker):
    await start("max_queued_messages 1000")
    send(broker, *[("sensor/leak", "0" + " " * 4000, 0, False)] * 5000, ("sensor/leak", "1", 0, True))
    await home.until(home.notifications)
    assert told(home) == ["alert"]


async def test_many_expired_messages_cost_few_connections(start, home, broker, monkeypatch):
    await start("")
    await home.stop()
    expiring = Properties(PacketTypes.PUBLISH)
    expiring.MessageExpiryInterval = 1
    messages = [("sensor/leak", "0", 1, False, properties) for properties in [None, expiring] * 20]
    publish.multiple(messages, hostname="127.0.0.1", port=broker.port, protocol=MQTTv5)
    await asyncio.sleep(2.1)  # The broker lets them expire by its own clock, in whole seconds.
    connects = []
    begin = QueueMonitor.begin
    monkeypatch.setattr(QueueMonitor, "begin", lambda monitor: connects.append(begin(monitor)))
    await seeing(await home.start())
    assert (len(connects), notices(home)) == (2, [("gap", "failure")])


@pytest.mark.parametrize("is_stopped", [False, True])
@pytest.mark.parametrize("qos", [0, 1])
async def test_the_states_of_a_large_home_at_once_are_no_problem(start, home, broker, is_stopped, qos):
    await start("max_queued_messages 1000", ROOMS)
    overflows = []
    if is_stopped:
        await home.stop()
    send(broker, *((f"room/{number}", "0", qos, True) for number in range(300)), ("room/299", "1", 1, False))
    if is_stopped:
        await home.start()
    home.core.broker.queue_overflowed.connect(lambda: overflows.append(True))
    await home.until(home.notifications)
    await seeing(home)
    await home.restart()
    await seeing(home)
    assert (told(home)[0], notices(home), overflows) == ("alert", [], [])


@pytest.mark.parametrize(("is_stopped", "problem"), [(False, "broker-queue"), (True, "gap")])
@pytest.mark.parametrize("sent", [900, 1100])
async def test_a_backlog_as_long_as_a_usual_queue_is_told(start, home, broker, is_stopped, problem, sent):
    await start("")
    if is_stopped:
        await home.stop()
    send(broker, *dry(sent), wet())
    if is_stopped:
        await home.start()
    await home.until(lambda: home.notifications() and (sent < 1000 or notices(home)))
    await seeing(home)
    assert notices(home) == ([(problem, "failure")] if sent > 1000 else [])


async def test_a_message_that_matches_two_filters_is_not_taken_for_a_drop(quick_reviews, start, home, broker):
    await start("", "heartbeat: {tasks: [{name: c, watch: {a: s/+/x, b: s/y/+}, when: 1 in a.values()}]}")
    await home.stop()
    send(broker, *[("s/y/x", "0", 1, False)] * 10)
    await seeing(await home.start())
    send(broker, *[("s/y/x", "0", 1, False)] * 10, ("s/y/x", "1", 1, False))
    await home.until(home.notifications)
    await seeing(home)
    assert notices(home) == []


async def test_without_the_echo_an_overflow_shows_in_the_next_message(start, home, broker, tmp_path):
    rules = tmp_path / "acl"
    rules.write_text("topic deny heartbeat2mqtt/bridge/echo\ntopic readwrite #\n")
    await start(f"{SHORT_QUEUE}\nacl_file {rules}")
    await home.restart()
    await seeing(home)
    assert (notices(home), list(home.core.problems)) == ([], [])
    await home.stop()
    send(broker, *dry(100))
    await seeing(await home.start())
    send(broker, *dry(1))
    await home.until(home.problem_notices)
    assert notices(home) == [("broker-queue", "failure")]


async def test_queued_messages_at_qos_0_do_not_leave_the_bridge_deaf_to_qos_1(start, home, broker):
    await start("queue_qos0_messages true")
    await home.stop()
    send(broker, *dry(100, qos=0))
    await seeing(await home.start())
    send(broker, wet())
    await home.until(home.notifications)
    assert (told(home), notices(home), list(home.core.problems)) == (["alert"], [], [])


@pytest.mark.parametrize("is_echo_denied", [False, True])
async def test_a_stall_that_lets_no_echo_through_is_ended_and_told(start, home, broker, tmp_path, is_echo_denied):
    rules = tmp_path / "acl"
    rules.write_text("topic deny heartbeat2mqtt/bridge/echo\ntopic readwrite #\n")
    await start("queue_qos0_messages true\n" + (f"acl_file {rules}" if is_echo_denied else "max_queued_bytes 200"))
    await home.stop()
    send(broker, *dry(1000, qos=0))
    await seeing(await home.start())
    send(broker, wet())
    await home.until(lambda: home.notifications() and notices(home))
    assert (told(home), notices(home), list(home.core.problems)) == (["alert"], [("gap", "failure")], [])


async def test_a_broker_that_is_slow_only_at_qos_1_is_not_left_for_good(start, home, broker, monkeypatch):
    on_message = Client._on_message

    def on_message_late(client, message):
        if message.qos:
            asyncio.get_running_loop().call_later(0.3, lambda: client.lost.done() or on_message(client, message))
        else:
            on_message(client, message)

    await start("")
    monkeypatch.setattr(Client, "_on_message", on_message_late)
    await home.restart()
    await home.until(lambda: home.core.broker.watch_client)
    send(broker, wet())
    await home.until(home.notifications)
    assert (told(home), notices(home)) == (["alert"], [])


@pytest.mark.parametrize("runs", [(0, 100, 1), (30, 100, 1), (30, 100, 0), (0, 30, 30, 30, 30, 30), (1, 2) * 40])
async def test_a_queue_of_both_qos_arrives_whole_and_in_order(start, home, broker, runs):
    """The runs are at QoS 1 and at QoS 0 by turns, and each QoS has a topic of its own."""
    watches = (
        f"{{name: q{qos}, watch: {{n: q{qos}}}, when: n >= 0, tell: each, message: '{{{{ n }}}}'}}" for qos in "01"
    )
    await start("queue_qos0_messages true", f"heartbeat: {{tasks: [{', '.join(watches)}]}}")
    await home.stop()
    numbers = count()
    levels = [(index + 1) % 2 for index, length in enumerate(runs) for _ in range(length)]
    messages = [(f"q{qos}", str(next(numbers)), qos, False) for qos in levels]
    send(broker, *messages)
    heard = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bridge.intake.topics.TopicAdapter._read", lambda _, message: heard.append(message[:2]))
        await seeing(await home.start())
    for name in ("q0", "q1"):
        assert [int(text) for topic, text in heard if topic == name] == [int(m[1]) for m in messages if m[0] == name]
    assert (notices(home), list(home.core.problems)) == ([], [])
