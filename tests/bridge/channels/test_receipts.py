import pytest

from tests.support.receivers import delivery, pass_time, say

CONFIG = "channels: {nodered: {require_receipt: true, give_up_after: 10m}}\n"


async def receipt(home, status, channel="nodered", *, retain=False, **fields):
    body = {"id": home.notifications()[0]["id"], "status": status} | fields
    await home.publish(f"heartbeat2mqtt/receipt/{channel}", body, retain=retain)


async def heard(home, listener):
    await home.flush()
    home.core.broker.send("heartbeat2mqtt/mark", "x")
    marks = len(listener.on("mark"))
    await home.until(lambda: len(listener.on("mark")) > marks)
    return listener.on("notify/nodered")


async def test_it_is_published_again_until_its_receipt_comes(home, broker):
    listener = broker.client()
    await home.start(CONFIG)
    job = await say(home, "Bins", "nodered")
    assert len(await heard(home, listener)) == 1
    assert await delivery(home, job) == ("pending", None)
    await pass_time(home, "30s")
    await home.restart()
    await pass_time(home, "10s")
    await receipt(home, "delivered")
    await pass_time(home, "1h")
    assert await heard(home, listener) == home.notifications() * 4
    assert await delivery(home, job) == ("delivered", None)


async def test_with_no_receipt_it_is_given_up_and_a_late_one_still_counts(home):
    await home.start(CONFIG)
    job = await say(home, "Bins", "nodered")
    await pass_time(home, "10m")
    assert await delivery(home, job) == ("failed", "no receipt came within 10m")
    assert len(home.notifications(kind="failure", channel="default")) == 1
    await receipt(home, "delivered")
    assert await delivery(home, job) == ("delivered", None)


async def test_nothing_is_given_up_for_want_of_a_broker(home, broker):
    broker.stop()
    await home.start(CONFIG, connected=False)
    job = await say(home, "Bins", "nodered")
    await pass_time(home, "2d")
    broker.start()
    await home.restart()
    await pass_time(home, "15s")
    assert await delivery(home, job) == ("pending", None)


async def test_a_failed_receipt_is_tried_again_unless_it_says_otherwise(home):
    await home.start(CONFIG)
    job = await say(home, "Bins", "nodered")
    await receipt(home, "failed", error="busy")
    assert await delivery(home, job) == ("pending", "the adapter failed: busy")
    await receipt(home, "failed", error="blocked", retry=False)
    assert await delivery(home, job) == ("failed", "the adapter failed: blocked")


async def test_a_receipt_is_recorded_also_where_none_is_required(home):
    await home.start("")
    job = await say(home, "Bins", "nodered")
    await receipt(home, "failed", error="x" * 5000)
    status, error = await delivery(home, job)
    assert (status, len(error)) == ("failed", 400)


async def test_commands_none_takes_only_the_receipts_that_were_asked_for(home, broker):
    await home.start(CONFIG + f"mqtt: {{url: '{broker.url}', commands: none}}")
    job = await say(home, "Bins", ["nodered", "plain"])
    await receipt(home, "delivered")
    await receipt(home, "failed", "plain", id=home.notifications()[1]["id"])
    assert await delivery(home, job) == ("delivered", None)
    assert home.notifications(kind="failure") == []


async def test_bad_receipts_are_logged_and_change_nothing(home, caplog):
    await home.start(CONFIG)
    job = await say(home, "Bins", "nodered")
    for payload in ("{", "[]", '{"id": 7}', '{"id": "x", "status": "delivered"}', '{"id": "x", "status": {}}'):
        await home.publish("heartbeat2mqtt/receipt/nodered", payload)
    await receipt(home, "delivered", "another")
    assert caplog.text.count("Ignored a message") == 6
    assert caplog.text.count("a receipt is a JSON object") == 3
    assert await delivery(home, job) == ("pending", None)


@pytest.mark.parametrize("status", ["delivered", "failed"])
async def test_nobody_else_speaks_for_a_built_in_channel(home, receiver, status):
    receiver.status = 500
    await home.start(f"channels: {{nodered: {{webhook: '{receiver.url}'}}}}")
    job = await say(home, "Bins", "nodered")
    await receipt(home, status, retry=False)
    assert (await delivery(home, job))[0] == "pending"
