import os
import signal
from datetime import UTC, datetime, timedelta

import pytest
from paho.mqtt import publish

from bridge.doctor.diagnose import diagnose_bridge
from tests.support.brokers import PATIENCE
from tests.support.gaps import polled, unseen_for

LEAK = "heartbeat: {tasks: [{name: leak, watch: {wet: sensor/leak}, when: wet == 1}]}\n"


@pytest.fixture(autouse=True)
def quick_polling(monkeypatch):
    monkeypatch.setattr("bridge.health.gaps.MAX_POLL", timedelta(milliseconds=10))


async def test_a_long_stop_is_told_once_with_its_span(home):
    await home.start("")
    await home.advance("1h")
    await home.restart(down_for="119s")
    assert home.core.last_alive == home.clock.now() - timedelta(seconds=119)
    await home.restart(down_for="3h")
    await home.until(home.problem_notices)
    await home.restart()
    await polled(home)
    (notice,) = home.problem_notices()
    assert "not running for 3h, from Mon 11 Jan 13:01." in notice["message"]
    assert "may have been missed" in notice["message"]


@pytest.mark.parametrize(("down", "notices"), [(timedelta(seconds=30), 0), (timedelta(hours=5), 1)])
@pytest.mark.parametrize("hardware_clock", ["1970", "stood still"])
async def test_a_gap_is_measured_once_the_clock_is_set(home, down, notices, hardware_clock):
    await home.start("")
    await home.stop()
    home.write("data/alive", "an earlier boot")
    stopped = home.clock.now()
    mark = home.folder / "data/alive"
    os.utime(mark, (stopped.timestamp(), stopped.timestamp()))
    if hardware_clock == "1970":
        home.clock.jump(datetime(1970, 1, 2, tzinfo=UTC) - stopped)
    await home.start()
    await polled(home)
    assert not home.problem_notices()
    home.clock.jump(stopped + down - home.clock.now())
    await polled(home)
    assert len(home.problem_notices("gap")) == notices


async def test_a_step_while_it_runs_invents_no_gap(home):
    await home.start("")
    await home.restart(down_for="10s")
    home.clock.jump(timedelta(days=2))
    await polled(home)
    await home.restart()
    await polled(home)
    assert not home.problem_notices()


async def test_a_clock_that_is_set_back_during_a_stop_hides_no_gap(home):
    await home.start("")
    await home.stop()
    home.clock.suspend(timedelta(minutes=10))
    home.clock.jump(timedelta(minutes=-9))
    await home.start()
    (notice,) = await home.until(home.problem_notices)
    assert "for 10m, from Mon 11 Jan 11:51." in notice["message"]


async def seeing(home):
    await home.core.broker.confirm_sight()
    await polled(home)


async def test_a_stop_and_an_outage_add_up(mosquitto, home, broker):
    broker.stop()
    broker.start(persistent=True)
    await seeing(await home.start(LEAK))
    await home.stop()
    broker.stop()
    home.clock.suspend(timedelta(seconds=119))
    await home.start(connected=False)
    await unseen_for(home, 120)
    broker.start(persistent=True)
    await seeing(home)
    (notice,) = home.problem_notices()
    assert "was restarted, and could not watch the home for 2m" in notice["message"]
    assert "kept meanwhile have been checked" in notice["message"]


async def test_the_time_before_a_silent_connection_is_given_up_counts(mosquitto, home, broker):
    await seeing(await home.start(LEAK + "notify: {blind_after: 1s}"))
    broker.process.send_signal(signal.SIGSTOP)
    await unseen_for(home, 1.2)
    broker.process.send_signal(signal.SIGCONT)
    await home.until(lambda: any("had no connection" in each["message"] for each in home.problem_notices("gap")))


@pytest.mark.parametrize("persistent", [True, False])
async def test_a_lost_queue_is_told_and_shown_by_doctor_though_no_sensor_was_heard(mosquitto, home, broker, persistent):
    broker.stop()
    broker.start(persistent=persistent)
    await seeing(await home.start(LEAK))
    await home.stop()
    broker.stop()
    broker.start(persistent=persistent)
    await seeing(await home.start())
    findings = diagnose_bridge(home.core.config, [], await home.ask("bridge/problems"))
    await home.restart()
    await seeing(home)
    assert ["persistence true" in each["message"] for each in home.problem_notices()] == ([] if persistent else [True])
    assert all(each["message"].startswith("The bridge was restarted") for each in home.problem_notices())
    assert ["persistence true" in each.fix for each in findings] == ([] if persistent else [True])


async def hear_a_sensor(home, broker):
    await seeing(await home.start(LEAK))
    publish.single("sensor/leak", "1", 1, hostname="127.0.0.1", port=broker.port)
    await home.until(home.notifications)


@pytest.mark.parametrize("down_for", ["1s", "3h"])
async def test_a_lost_queue_is_told_once(mosquitto, home, broker, down_for):
    await hear_a_sensor(home, broker)
    await home.stop()
    broker.stop()
    broker.start()
    await home.advance(down_for)
    await seeing(await home.start())
    await home.restart()
    await seeing(home)
    assert ["the broker did not keep it" in each["message"] for each in home.problem_notices()] == [True]


async def test_a_lost_queue_is_not_told_if_nothing_is_watched(mosquitto, home, broker):
    await home.start("")
    assert await home.core.broker.round_trip(PATIENCE)
    broker.stop()
    broker.start()
    await home.restart()
    await seeing(home)
    assert not home.problem_notices()


async def test_a_broker_that_allows_one_connection_is_not_said_to_have_lost_its_queue(mosquitto, home, broker):
    broker.stop()
    broker.start("allow_anonymous true\nuse_username_as_clientid true")
    home.configure(f"mqtt: {{url: '{broker.url}', username: u, password: p}}\n{LEAK}")
    for _ in range(2):
        await home.restart()
        await home.until(lambda: home.core.problems.get("broker-session"))
        await seeing(home)
    assert not home.problem_notices("gap")


async def test_an_outage_that_was_told_is_not_told_again_as_a_gap(mosquitto, home, broker):
    await hear_a_sensor(home, broker)
    broker.stop()
    await home.until(lambda: home.core.problems.get("broker"))
    await home.advance("3m")
    broker.start()
    await home.until(lambda: home.problem_notices("broker", kind="recovery"))
    await seeing(home)
    await home.restart()
    await seeing(home)
    assert [each["tag"] for each in home.problem_notices()] == ["problem.broker"] * 2


@pytest.mark.parametrize("restarts", [False, True])
async def test_queues_that_are_lost_while_the_connection_keeps_dropping_are_told_once_at_its_end(
    mosquitto, home, broker, restarts
):
    await hear_a_sensor(home, broker)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bridge.mqtt.connection.Connection.unstable", True)
        for _ in range(2):
            broker.stop()
            await home.until(lambda: home.problem_notices("broker-unstable") and not home.core.broker.watch_client)
            broker.start()
            await home.core.broker.until_subscribed()
            await polled(home)
        assert not home.problem_notices("gap")
    if restarts:
        await home.restart()
    home.core.problems.clear("broker-unstable")
    await home.advance("3m")
    await seeing(home)
    assert ["the broker did not keep it" in each["message"] for each in home.problem_notices("gap")] == [True]
