"""Where a check-in stands as time passes. The clock starts on a Monday at 12:00."""

from datetime import timedelta

import pytest

from bridge.checkins import adapter
from bridge.checkins.records import Records
from bridge.health.gaps import AliveFile

NIGHTLY = "schedule: '0 3 * * *', grace: 1h"
HOOK = "heartbeat: {tasks: [{name: hook, watch: {h: {checkin: backup}}, tell: each, when: 'true', message: '%s'}]}\n"


@pytest.mark.parametrize(("timing", "due", "grace"), [(NIGHTLY, "15h", "1h"), ("", "1d", "3h 26m")])
async def test_one_that_never_came_is_down_after_its_first_deadline(jobs, timing, due, grace):
    await jobs.start(timing)
    assert (await jobs.standing(), jobs.state()) == (("new", False), "ok")
    await jobs.home.advance(due)
    assert await jobs.standing() == ("late", False)
    await jobs.home.advance(grace)
    assert (await jobs.standing(), jobs.told()) == (("late", True), ["alert"])


async def test_a_run_that_hangs_is_down_after_its_grace(jobs):
    await jobs.start(NIGHTLY)
    await jobs.ping("/start")
    await jobs.home.advance("59m")
    assert jobs.told() == []
    await jobs.home.advance("1m")
    assert (await jobs.standing(), jobs.told()) == (("running", True), ["alert"])


async def test_a_sender_whose_clock_is_ahead_has_not_missed_its_slot(jobs):
    await jobs.start(NIGHTLY)
    await jobs.home.advance("14h 59m 50s")
    await jobs.ping()
    assert (await jobs.listed())["deadline"] == "2027-01-13T04:00:00+01:00"


async def test_the_period_is_learnt_and_kept_through_a_restart(jobs):
    await jobs.start("")
    for _ in range(7):
        await jobs.ping()
        await jobs.home.advance("5m")
    await jobs.ping()
    await jobs.home.restart()
    assert (await jobs.listed())["learnt_period"] == 300
    await jobs.home.advance("7m")
    assert jobs.told() == []
    await jobs.home.advance("2m")
    assert jobs.told() == ["alert"]


@pytest.mark.parametrize("away", ["stopped", "asleep", "clock"])
async def test_a_run_that_fell_into_our_downtime_is_unknown_and_the_next_one_counts(jobs, away):
    await jobs.start(NIGHTLY)
    await jobs.ping()
    await jobs.home.advance("14h")
    if away == "stopped":
        await jobs.home.restart("3h")
    else:
        jobs.home.clock.longest_nap = timedelta(minutes=1)
        await jobs.ping("/start")
        await jobs.ping()
        (jobs.home.clock.suspend if away == "asleep" else jobs.home.clock.jump)(timedelta(hours=3))
    await jobs.home.advance("22h")
    assert (jobs.state(), jobs.told()) == ("unknown", [])
    await jobs.home.advance("1h")
    assert jobs.told() == ["alert"]


async def test_downtime_at_another_hour_only_adds_to_the_deadline(jobs):
    await jobs.start(NIGHTLY)
    await jobs.home.restart("2h")
    assert (await jobs.listed())["deadline"] == "2027-01-12T06:00:00+01:00"


async def test_a_restart_each_night_hides_no_dead_job(jobs):
    await jobs.start(NIGHTLY)
    await jobs.home.advance("14h 59m 50s")
    for told in ([], ["alert"]):
        await jobs.home.restart("30s")
        await jobs.home.advance("23h 59m 30s")
        assert jobs.told() == told


async def test_a_crash_just_after_an_alert_does_not_end_it(jobs, monkeypatch):
    monkeypatch.setattr(Records, "stop", lambda _: None)
    monkeypatch.setattr(AliveFile, "mark", lambda *_: None)
    await jobs.start("schedule: every 1h")
    await jobs.home.advance("3h")
    await jobs.home.restart("1d")
    await jobs.home.advance("1m")
    assert (jobs.state(), jobs.told()[0]) == ("alert", "alert")
    assert "resolved" not in jobs.told()


async def test_a_clock_that_was_far_ahead_delays_no_alert(jobs):
    await jobs.start("schedule: every 1h")
    await jobs.ping()
    jobs.home.clock.jump(timedelta(days=-400))
    await jobs.home.advance("2h 1m")
    assert jobs.told() == ["alert"]


async def test_each_check_in_is_an_event_and_neither_a_silence_nor_a_restart_is(jobs):
    await jobs.start(None, HOOK % "{{ h.json.disk }} is failing")
    for _ in range(2):
        await jobs.ping("", "-d", '{"disk": "sda"}')
    await jobs.home.advance("2d")
    await jobs.home.restart()
    await jobs.home.advance("1m")
    assert [each["message"] for each in jobs.home.notifications()] == ["sda is failing"] * 2


async def test_it_has_a_history_a_backtest_and_a_why(jobs):
    await jobs.start("schedule: every 1h, grace: 10m")
    await jobs.ping("", "-d", "a long log " * 900)
    await jobs.home.advance("2h")
    await jobs.ping()
    await jobs.home.advance("10m")
    [replayed] = (await jobs.home.ask("check/backtest", id="backup", since="3h"))["checks"]
    assert len(replayed["alerts"]) == 1 and jobs.told() == ["alert", "resolved"]
    assert "job.down" in str(await jobs.home.ask("check/explain", id="backup"))
    assert await jobs.home.ask("check/chart", id="backup")


async def test_the_topic_needs_no_port_and_what_the_broker_queued_counts(mosquitto, jobs, broker):
    jobs.section, sender = "", broker.client("none")
    sender.publish("checkin/backup", "of last year", retain=True)
    await jobs.start("schedule: every 1h")
    await jobs.home.core.broker.until_subscribed()
    for topic in ("checkin/other", "checkin/backup/stop", "checkin/backup/3"):
        sender.publish(topic, "No space left")
    await jobs.home.until(jobs.told)
    assert (await jobs.listed())["pings"] == 1

    await jobs.home.stop()
    sender.publish("checkin/backup")
    await jobs.home.start()
    await jobs.home.until(lambda: jobs.told() == ["alert", "resolved"])


async def test_past_its_rate_the_topic_is_ignored_with_one_warning(jobs, monkeypatch, caplog):
    monkeypatch.setattr(adapter, "MAX_A_SECOND", 0)
    monkeypatch.setattr(adapter, "_SECONDS_BETWEEN_WARNINGS", 3600)
    await jobs.start("")
    for _ in range(3):
        await jobs.home.publish("heartbeat2mqtt/checkin/backup", "")
    assert await jobs.home.core.broker.round_trip(30)
    assert ((await jobs.listed())["pings"], caplog.text.count("Ignored check-ins")) == (0, 1)
