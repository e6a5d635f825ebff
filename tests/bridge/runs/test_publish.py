import asyncio

FAN = "jobs: {fan: {schedule: 1 12 * * *, publish: {topic: fan/set, payload: {state: OFF}, retain: true}}}"


async def test_a_mapping_goes_out_as_json_and_tells_nobody(home, broker):
    await home.start(FAN)
    await home.advance("1m")
    assert broker.client("fan/set").wait("/fan/set") == {"state": "OFF"}
    assert (home.results()[0]["status"], home.decisions()[0]["rule"]) == ("ok", "never")


async def test_it_waits_for_the_broker_within_catch_up(home, broker):
    broker.stop()
    home.hung = 1
    await home.start(FAN, connected=False)
    await home.advance("5m")
    await asyncio.to_thread(broker.start)
    (result,) = await home.until(home.results)
    assert (result["status"], result["late"]) == ("ok", True)


async def test_it_is_never_sent_after_catch_up(home, broker):
    broker.stop()
    home.hung = 1
    await home.start(FAN, connected=False)
    await home.advance("7m")
    await asyncio.to_thread(broker.start)
    listener = broker.client()
    await home.until(lambda: listener.on("job/fan/result", status="missed"))
    assert listener.on("/fan/set") == []


async def test_one_that_was_interrupted_before_it_was_sent_goes_again_once(home, broker):
    broker.stop()
    home.hung = 1
    await home.start(FAN, connected=False)
    await home.advance("1m")
    for _ in range(5):
        await home.restart(connected=False)
    assert [(each["status"], each["due"][11:16]) for each in home.results()] == [("interrupted", "12:01")] * 2
    assert home.notifications() == []


async def test_a_catch_up_acts_on_what_changed_while_the_bridge_was_stopped(home, broker):
    client = broker.client("fan/set")
    client.publish("/humidity", "80", retain=True)
    await home.start(FAN.replace("publish:", "watch: {humidity: humidity}, when: humidity > 70, publish:"))
    await home.stop()
    client.publish("/humidity", "40", retain=True)
    await home.restart(down_for="2m")
    assert home.results("fan")[0]["status"] == "skipped"
