import threading
from datetime import timedelta

import pytest

from bridge.channels import blocking, feature, web
from tests.support.receivers import HANG, deliveries_settle, delivery, pass_time, refuse, say


def hook(receiver, more="", name="hook"):
    return f"channels:\n  {name}: {{webhook: '{receiver.url}/in/', {more}}}\n"


async def test_a_failed_delivery_is_tried_again_after_ever_longer_waits(home, receiver):
    receiver.script += [503] * 3
    await home.start(hook(receiver))
    job = await say(home, "Bins", "hook")
    assert await delivery(home, job) == ("pending", "the server answered 503 Service Unavailable")
    assert home.results(job)[0]["status"] == "ok"

    tries = []
    for _ in range(15):
        await pass_time(home, "1s")
        tries.append(len(receiver.requests))
    assert [tries.index(count) + 1 for count in (2, 3, 4)] == [2, 6, 14]
    assert await delivery(home, job) == ("delivered", None)
    assert len({request.body for request in receiver.requests}) == 1


@pytest.mark.parametrize("header", ["90", "90.0", "Mon, 11 Jan 2027 11:01:30 GMT"])
async def test_retry_after_is_honoured(home, receiver, header):
    receiver.script.append(429)
    receiver.headers["Retry-After"] = header
    await home.start(hook(receiver))
    await say(home, "Bins", "hook")
    await pass_time(home, "89s")
    assert receiver.taken() == []
    await pass_time(home, "1s")
    assert receiver.taken() == ["Bins"]


async def test_the_queue_keeps_its_order_across_a_restart(home, receiver):
    receiver.status = 500
    await home.start(hook(receiver))
    for text in ("one", "two", "three"):
        await say(home, text, "hook")
    await home.stop()
    receiver.status = 200
    await home.restart(down_for="3d")
    await deliveries_settle(home)
    await home.restart()
    await pass_time(home, "1h")
    assert receiver.taken() == ["one", "two", "three"]


async def test_it_delivers_while_the_broker_is_down(home, broker, receiver):
    broker.stop()
    await home.start(hook(receiver), connected=False)
    job = await say(home, "Bins", "hook")
    assert receiver.taken() == ["Bins"]
    assert await delivery(home, job) == ("delivered", None)


async def test_a_one_shot_missed_while_stopped_is_delivered(home, receiver):
    await home.start(hook(receiver) + "jobs: {pill: {schedule: '2027-01-11T13:00', message: Pill, deliver: hook}}")
    await home.restart(down_for="2d")
    await deliveries_settle(home)
    assert receiver.taken("kind") == ["failure"]


async def test_quiet_hours_hold_it_back(home, receiver):
    await home.start(hook(receiver) + "notify: {quiet_hours: 11:00-13:00}")
    job = await say(home, "Later", "hook", priority="low")
    assert (await delivery(home, job), receiver.requests) == (("held", None), [])
    await pass_time(home, "1h")
    assert receiver.taken() == ["Later"]


async def test_a_failing_recipient_holds_up_no_other(home, receiver):
    receiver.script.append(500)
    await home.start(hook(receiver))
    for text, to in (("first", "ann"), ("second", "ann"), ("third", "bob")):
        await say(home, text, f"hook:{to}")
    assert receiver.taken() == ["third"]
    await pass_time(home, "2s")
    assert receiver.taken() == ["third", "first", "second"]


async def test_a_hung_call_holds_up_no_other_channel_and_is_not_made_twice(home, receiver, other):
    receiver.script.append(HANG)
    await home.start(hook(receiver, "timeout: 5m") + f"  other: {{webhook: '{other.url}'}}")
    job = await say(home, "Bins", ["hook", "other"], hung=1)
    await home.until(lambda: receiver.requests)
    assert other.taken() == ["Bins"]
    await pass_time(home, "6m", hung=1)
    assert await delivery(home, job) == ("pending", "there was no answer within 5m")
    receiver.released.set()
    await deliveries_settle(home)
    assert await delivery(home, job) == ("delivered", None)
    assert len(receiver.requests) == 1


async def test_hung_calls_do_not_pile_up(home, monkeypatch):
    release, calls = threading.Event(), []
    monkeypatch.setattr(web, "post_webhook", lambda message: (calls.append(message), release.wait(), None)[-1])
    await home.start("channels: {hook: {webhook: 'http://127.0.0.1:1', give_up_after: 1s}}")
    for _ in range(6):
        job = await say(home, "Bins", "hook", hung=1)
        await pass_time(home, "1m", hung=1)
    release.set()
    assert len(calls) == blocking.MAX_HUNG_CALLS
    assert await delivery(home, job) == ("failed", "4 earlier calls to it still hang")


async def test_giving_up_is_recorded_and_told_once_and_so_is_the_recovery(home, receiver):
    receiver.status = 500
    await home.start(hook(receiver, "give_up_after: 1m"))
    jobs = [await say(home, text, "hook") for text in ("Take the pill", "Bins")]
    await pass_time(home, "59s")
    assert home.notifications(kind="failure") == []
    await pass_time(home, "1s")
    assert [(await delivery(home, job))[0] for job in jobs] == ["failed", "failed"]
    [notice] = home.notifications(kind="failure", channel="default")
    assert all(words in notice["message"] for words in ("channel hook", "500", "Take the pill"))

    receiver.status = 200
    await home.restart()
    await say(home, "Again", "hook")
    await say(home, "And again", "hook")
    [recovery] = home.notifications(kind="recovery")
    assert recovery["message"] == "The channel hook delivers again. Notifications given up meanwhile: 2."


async def test_dead_channels_that_tell_each_other_make_no_loop(home, receiver):
    receiver.status = 500
    more = f"  hook: {{webhook: '{receiver.url}', give_up_after: 5s, failures_to: default}}"
    await home.start(hook(receiver, "give_up_after: 5s, failures_to: [hook, default]", "default") + more)
    await say(home, "Bins", "default")
    await pass_time(home, "3d")
    assert [each["channel"] for each in home.notifications(kind="failure")] == ["hook", "default"]
    assert home.core.database.query("SELECT * FROM deliveries") == []


async def test_a_refused_notification_soon_makes_way_for_the_next(home, receiver):
    refuse(receiver, "one", 400)
    await home.start(hook(receiver))
    refused = await say(home, "one", "hook")
    await say(home, "two", "hook")
    await pass_time(home, "30s")
    assert await delivery(home, refused) == ("failed", "the server answered 400 Bad Request")
    assert receiver.taken() == ["two"]
    assert sum(request.json["message"] == "one" for request in receiver.requests) == 5


async def test_mending_the_config_delivers_at_once(home, receiver, other):
    receiver.status = 500
    await home.start(hook(receiver))
    await say(home, "Bins", "hook")
    await home.reload(hook(other))
    await deliveries_settle(home)
    assert other.taken() == ["Bins"]


async def test_removing_a_channel_fails_what_waits_for_it(home, receiver):
    receiver.status = 500
    await home.start(hook(receiver))
    job = await say(home, "Bins", "hook")
    await home.reload("")
    assert await delivery(home, job) == ("failed", "config.yaml no longer says how to deliver to it")


@pytest.mark.parametrize("step", [timedelta(minutes=30), timedelta(days=300)])
async def test_a_clock_set_back_does_not_stall_the_queue(home, receiver, step):
    receiver.script.append(500)
    await home.start(hook(receiver))
    await say(home, "Bins", "hook")
    home.clock.jump(-step)
    await pass_time(home, "2s")
    assert receiver.taken() == ["Bins"]


async def test_a_full_queue_gives_up_its_oldest(home, receiver, monkeypatch):
    monkeypatch.setattr(feature, "MAX_WAITING", 2)
    receiver.script.append(500)
    await home.start(hook(receiver))
    jobs = [await say(home, text, "hook") for text in ("one", "two", "three")]
    assert await delivery(home, jobs[0]) == ("failed", "more than 2 notifications were waiting for it")
    assert receiver.taken() == ["two", "three"]


@pytest.mark.parametrize("restart", [False, True])
async def test_parts_that_arrived_are_not_sent_again(home, receiver, restart):
    receiver.script += [200, 500]
    await home.start(f"channels: {{imessage: {{bluebubbles: '{receiver.url}', password: hunter22, to: '+1555'}}}}")
    text = " ".join(f"word{number}" for number in range(1200))
    job = await say(home, text, "imessage")
    assert "characters have arrived" in (await delivery(home, job))[1]
    if restart:
        await home.restart()
    await pass_time(home, "2s")
    assert len(receiver.taken()) == 3
    assert " ".join(receiver.taken()) == text
