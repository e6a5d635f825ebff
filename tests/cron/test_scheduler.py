from datetime import timedelta

import pytest

from cron.clock import Clock


def job(schedule, more=""):
    return f"jobs: {{bins: {{schedule: '{schedule}', message: Bins, {more}}}}}"


def runs(home):
    return [(result["status"], result["due"][8:16]) for result in home.results("bins")]


@pytest.fixture
def napping(home):
    home.clock.longest_nap = Clock.longest_nap


async def test_a_slot_missed_by_a_moment_runs_once_and_late(home):
    await home.start(job("45 12 * * *"))
    await home.advance("44m50s")
    await home.restart(down_for="70s")
    assert runs(home) == [("ok", "11T12:45")]
    assert home.results()[0]["late"] is True


async def test_a_slot_older_than_catch_up_is_missed(home):
    await home.start(job("45 12 * * *"))
    await home.restart(down_for="9h")
    assert runs(home) == [("missed", "11T12:45")]
    assert home.notifications() == []
    assert home.state("bins")["next_run"] == "2027-01-12T12:45:00+01:00"


async def test_catch_up_always(home):
    await home.start(job("45 12 * * *", "catch_up: always"))
    await home.restart(down_for="20h")
    assert runs(home) == [("ok", "11T12:45")]


async def test_a_host_that_slept_two_days_catches_up_once(home, napping):
    await home.start(job("0 * * * *"))
    home.clock.jump(timedelta(days=2, minutes=10))
    await home.advance("3s")
    assert runs(home) == [("missed", "11T13:00"), ("ok", "13T12:00")]
    assert home.results()[0]["last_due"] == "2027-01-13T11:00:00+01:00"


async def test_a_restart_after_a_run_does_not_repeat_it(home):
    await home.start(job("0 13 * * *"))
    await home.advance("80m")
    await home.restart()
    assert runs(home) == [("ok", "11T13:00")]
    assert home.results()[0]["late"] is False


async def test_an_interval_keeps_its_grid_through_restarts(home):
    await home.start(job("every 3h"))
    for _ in range(14):
        await home.advance("40m")
        await home.restart(connected=False)
    assert runs(home) == [("ok", "11T15:00"), ("ok", "11T18:00"), ("ok", "11T21:00")]


async def test_an_anchor_places_the_grid(home):
    await home.start(job("every 2h", "anchor: 2026-06-01 00:10"))
    assert home.state("bins")["next_run"] == "2027-01-11T13:10:00+01:00"


async def test_a_clock_set_back_repeats_no_wall_clock_slot(home, napping):
    await home.start(job("1 12 * * *"))
    await home.advance("2m")
    home.clock.jump(timedelta(minutes=-10))
    await home.advance("15m")
    assert runs(home) == [("ok", "11T12:01")]


async def test_a_clock_set_back_does_not_starve_an_interval(home, napping):
    await home.start(job("every 1m"))
    await home.advance("1m")
    home.clock.jump(timedelta(hours=-1))
    await home.advance("2m")
    assert [status for status, _ in runs(home)] == ["ok"] * 3


async def test_a_clock_that_was_a_year_ahead_does_not_starve_a_job(home, napping):
    await home.start(job("0 13 * * *"))
    for days in (365, -365):
        home.clock.jump(timedelta(days=days))
        await home.advance("3s")
    assert home.state("bins")["next_run"] == "2027-01-11T13:00:00+01:00"


async def test_a_boot_with_no_clock_repeats_nothing(home, napping):
    await home.start(job("1 12 * * *"))
    await home.advance("5m")
    await home.stop()
    home.clock.jump(timedelta(days=-3000))
    await home.start()
    home.clock.jump(timedelta(days=3000))
    await home.advance("3s")
    assert runs(home) == [("ok", "11T12:01")]


async def test_a_disabled_job_catches_up_on_nothing(home):
    await home.start(job("30 12 * * *", "enabled: false"))
    await home.restart(down_for="40m")
    assert home.state("bins")["state"] == "paused"
    await home.reload(job("30 12 * * *"))
    assert runs(home) == []
    assert home.state("bins")["next_run"] == "2027-01-12T12:30:00+01:00"


async def test_a_job_added_during_a_long_sleep_fires_on_time(home):
    await home.start(job("0 9 * * *"))
    await home.ask("job/add", id="tea", schedule="in 5m", message="Tea")
    await home.advance("5m")
    assert home.results("tea")[0]["started"] == "2027-01-11T12:05:00+01:00"


async def test_a_pause_survives_and_resuming_never_catches_up(home):
    await home.start(job("every 10m"))
    await home.ask("job/pause", id="bins")
    await home.restart(down_for="15m")
    await home.reload(job("every 10m", "name: Renamed"))
    await home.advance("10m")
    assert (await home.ask("job/resume", id="bins"))["next_run"] == "2027-01-11T12:30:00+01:00"
    assert runs(home) == []


async def test_a_pause_ends_by_itself(home):
    await home.start(job("every 10m"))
    assert (await home.ask("job/pause", id="bins", until="2027-01-11 12:25"))["state"] == "paused"
    await home.advance("31m")
    assert runs(home) == [("ok", "11T12:30")]


async def test_a_one_shot_that_passed_in_a_pause_is_told_as_missed(home):
    await home.start(job("2027-01-11 12:10"))
    await home.ask("job/pause", id="bins")
    await home.advance("20m")
    assert (await home.ask("job/resume", id="bins"))["state"] == "completed"
    assert runs(home) == [("missed", "11T12:10")]
    assert "Bins" in home.notifications(kind="failure")[0]["message"]


async def test_repeat_counts_only_scheduled_runs_that_ran(home):
    await home.start(job("every 2h", "repeat: 2"))
    await home.ask("job/run", id="bins")
    await home.restart(down_for="3h30m")
    await home.advance("1d")
    assert [status for status, _ in runs(home)] == ["ok", "missed", "ok", "ok"]
    assert (home.state("bins")["state"], home.state("bins")["next_run"]) == ("completed", None)
    await home.reload(job("every 2h", "repeat: 3"))
    await home.advance("1d")
    assert len(home.results(status="ok")) == 4


async def test_stagger_is_fixed_by_the_id(home):
    await home.start("jobs: {a: &a {schedule: '0 13 * * *', stagger: 10m, message: x}, b: *a}")
    first = [home.state(name)["next_run"] for name in "ab"]
    await home.restart()
    assert [home.state(name)["next_run"] for name in "ab"] == first
    assert first[0] != first[1]
    assert all(slot.startswith("2027-01-11T13:0") for slot in first)


async def test_more_jobs_than_one_claim_takes_all_run_once(home):
    await home.start("jobs:\n" + "".join(f"  j{n}: {{schedule: '1 12 * * *', message: x}}\n" for n in range(300)))
    await home.advance("2m")
    assert sorted(result["job"] for result in home.results()) == sorted(f"j{n}" for n in range(300))


async def test_jobs_catch_up_in_the_order_of_their_latest_slots(home):
    await home.start("jobs: {'on': {schedule: 1/10 * * * *, message: x}, 'off': {schedule: 5/10 * * * *, message: x}}")
    await home.advance("2m")
    await home.restart(down_for="14m")
    assert [(each["job"], each["due"][14:16]) for each in home.results(late=True, status="ok")] == [
        ("on", "11"),
        ("off", "15"),
    ]


async def test_enabling_a_one_shot_whose_time_has_passed_does_not_run_it(home):
    await home.start(job("2027-01-11 12:10", "enabled: false"))
    await home.advance("11m")
    await home.reload(job("2027-01-11 12:10"))
    assert runs(home) == [("missed", "11T12:10")]


@pytest.mark.parametrize("config", [job("2027-01-11 12:01"), job("1 12 * * *", "repeat: 1")])
async def test_a_new_zone_does_not_revive_a_completed_job(home, config):
    await home.start(config)
    await home.advance("2m")
    await home.reload(config + "\ntimezone: Europe/London")
    await home.advance("2d")
    assert len(home.results()) == 1
