import asyncio

import pytest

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


@pytest.mark.parametrize("change", [{}, {"enabled": False}, {"schedule": "in 1h"}])
async def test_one_that_waits_is_withdrawn_when_its_job_is_paused_or_moved(home, broker, change):
    broker.stop()
    home.hung = 1
    await home.start("allow: {publish: fan/set}", connected=False)
    await home.ask("job/add", id="fan", schedule="1m", publish={"topic": "fan/set"})
    await home.advance("2m")
    await home.ask("job/update" if change else "job/pause", id="fan", **change)
    assert [result["status"] for result in home.results()] == ["cancelled"]


async def test_after_an_outage_a_device_ends_as_the_latest_slot_says(home, broker):
    broker.stop()
    home.hung = 2
    await home.start(
        """
        jobs:
          'off': {schedule: 1/2 * * * *, publish: {topic: pump, payload: OFF, retain: true}}
          'on': {schedule: 0/2 * * * *, publish: {topic: pump, payload: ON, retain: true}}
        """,
        connected=False,
    )
    await home.advance("3m")
    await asyncio.to_thread(broker.start)
    await home.until(lambda: len(home.results(status="ok")) == 2)
    assert broker.client("pump").wait("/pump") == "OFF"
    assert [result["status"] for result in home.results("off")] == ["missed", "ok"]
