"""What goes first, and what is not given up."""

import socket
import threading
from contextlib import suppress
from datetime import timedelta

import pytest

from tests.support.receivers import HANG, deliveries_settle, delivery, pass_time, refuse, say

LEAK = """
heartbeat:
  tasks:
    - {name: Leak, watch: {wet: cellar}, when: wet == 1, message: Water, deliver: hook, priority: PRIORITY}
"""


async def start(home, receiver, priority="urgent"):
    await home.start(f"channels: {{hook: {{webhook: '{receiver.url}'}}}}" + LEAK.replace("PRIORITY", priority))


async def leak(home, wet=1, hung=0):
    told = len(home.notifications())
    await home.publish("cellar", str(wet))
    await home.until(lambda: len(home.notifications()) > told)
    await deliveries_settle(home, hung=hung)


async def test_urgent_waits_neither_for_a_backlog_nor_for_a_slow_call(home, receiver):
    receiver.script.append(HANG)
    await start(home, receiver)
    for number in range(5):
        await say(home, f"note {number}", "hook", priority="low", hung=1)
    await home.until(lambda: receiver.requests)
    await leak(home, hung=1)
    assert receiver.taken() == ["Water"]
    receiver.released.set()
    await deliveries_settle(home)
    assert receiver.taken() == ["Water", "note 1", "note 2", "note 3", "note 4"]


async def test_a_message_that_keeps_failing_holds_up_no_other(home, receiver):
    refuse(receiver, "Bad", 500)
    await start(home, receiver)
    bad = await say(home, "Bad", "hook")
    await say(home, "Second", "hook")
    await leak(home)
    assert receiver.taken() == ["Water"]
    await pass_time(home, "6s")
    await say(home, "Third", "hook")
    assert receiver.taken() == ["Water", "Second", "Third"]
    assert (await delivery(home, bad))[0] == "pending"


async def test_urgent_is_tried_at_once_while_others_wait_out_an_outage(home, receiver):
    receiver.status = 503
    await start(home, receiver)
    await say(home, "Bins", "hook")
    await pass_time(home, "20m")
    receiver.status = 200
    await leak(home)
    assert receiver.taken() == ["Water"]


async def test_urgent_arrives_within_ten_seconds_of_an_outages_end_and_the_rest_follows(home, receiver):
    receiver.status = 503
    await start(home, receiver)
    for text in ("one", "two"):
        await say(home, text, "hook")
    await leak(home)
    await pass_time(home, "5m")
    receiver.status = 200
    await pass_time(home, "10s")
    assert receiver.taken() == ["Water", "one", "two"]


@pytest.mark.parametrize("priority", ["urgent", "normal"])
async def test_resolved_never_overtakes_its_alert(home, receiver, priority):
    refuse(receiver, "Water", 500)
    await start(home, receiver, priority)
    await leak(home)
    await leak(home, 0)
    await pass_time(home, "1m")
    await home.restart()
    await deliveries_settle(home)
    assert receiver.taken() == []
    receiver.refused.clear()
    await pass_time(home, "5m")
    assert receiver.taken("kind") == ["alert", "resolved"]


async def test_urgent_hurries_an_earlier_one_with_its_tag(home, receiver):
    receiver.script.append(HANG)
    await start(home, receiver)
    await say(home, "Slow", "hook", hung=1)
    await home.until(lambda: receiver.requests)
    job = await say(home, "Earlier", "hook", hung=1)
    await home.ask("job/update", id=job, message="Later", priority="urgent")
    await home.ask("job/run", id=job)
    await home.until(lambda: len(receiver.taken()) == 2)
    assert receiver.taken() == ["Earlier", "Later"]


async def test_urgent_ends_the_backoff_of_an_earlier_one_with_its_tag(home, receiver):
    receiver.status = 503
    await start(home, receiver)
    job = await say(home, "Earlier", "hook")
    await pass_time(home, "10m")
    receiver.script.append(503)
    receiver.status = 200
    await home.ask("job/update", id=job, message="Later", priority="urgent")
    await home.ask("job/run", id=job)
    await pass_time(home, "10s")
    assert receiver.taken() == ["Earlier", "Later"]


@pytest.mark.parametrize("status", [404, 403])
@pytest.mark.parametrize("priority", ["urgent", "normal"])
async def test_an_alert_outlasts_a_passing_refusal(home, receiver, status, priority):
    receiver.status = status
    await start(home, receiver, priority)
    await leak(home)
    await pass_time(home, "40s")
    receiver.status = 200
    await pass_time(home, "30s")
    assert receiver.taken() == ["Water"]
    assert home.notifications(kind="failure") == []


async def test_a_lasting_404_is_told_early_and_the_message_still_arrives(home, receiver):
    receiver.status = 404
    await start(home, receiver)
    await say(home, "Bins", "hook")
    await pass_time(home, "5m")
    [notice] = home.problem_notices("channel:hook", kind="failure", channel="default")
    assert "404" in notice["message"]
    receiver.status = 200
    await pass_time(home, "5m")
    assert receiver.taken() == ["Bins"]
    assert len(home.problem_notices("channel:hook", kind="recovery", channel="default")) == 1


@pytest.mark.parametrize("stopped", [False, True])
async def test_two_days_without_tries_do_not_count(home, receiver, stopped):
    receiver.status = 503
    await start(home, receiver)
    job = await say(home, "Bins", "hook")
    if stopped:
        await home.restart(down_for="2d")
    else:
        home.clock.jump(timedelta(days=2))
    await pass_time(home, "1m")
    receiver.status = 200
    await pass_time(home, "2m")
    assert await delivery(home, job) == ("delivered", None)


@pytest.mark.parametrize(
    ("entry", "opening"),
    [
        ("url: 'mailto://127.0.0.1:PORT?from=home@example.org&to=ann@example.org'", b"220-"),
        ("webhook: 'http://127.0.0.1:PORT'", b"HTTP/1.1 200 OK\r\nX-Slow: "),
    ],
    ids=["smtp", "http"],
)
async def test_a_server_that_drips_is_cut_off_and_tried_anew(home, entry, opening):
    connections, cut_off, done = [], threading.Event(), threading.Event()

    def drip():
        with suppress(OSError):
            while not done.is_set():
                with server.accept()[0] as connection, suppress(ConnectionError):
                    connection.sendall(opening)
                    connections.append(connection)
                    while not done.wait(0.02):
                        connection.sendall(b"x")
                cut_off.set()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=drip, daemon=True).start()
        try:
            await home.start(f"channels: {{slow: {{{entry.replace('PORT', str(server.getsockname()[1]))}}}}}")
            job = await say(home, "Bins", "slow", hung=1)
            await home.until(lambda: connections)
            await pass_time(home, "60s", hung=1)
            await home.until(cut_off.is_set)
            await deliveries_settle(home)
            assert await delivery(home, job) == ("pending", "there was no answer within 30s")
            await pass_time(home, "4s", hung=1)
            await home.until(lambda: len(connections) == 2)
        finally:
            done.set()
