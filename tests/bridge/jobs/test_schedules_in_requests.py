"""Manual jobs, times without a date, and lists of reminder intervals."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from cron.syntax import moment_from_now, parse_schedule


@pytest.mark.parametrize(
    ("schedule", "due"),
    [
        *((each, "11T18:30") for each in ("18:30", "18.30", "18:30:00", "today 18:30", "6:30pm", "at 6:30 P.M.")),
        *((each, "12T09:00") for each in ("9:00", "tomorrow 9:00", "Tomorrow at 9am", "9:00 tomorrow", "09:00:00")),
        *((each, "15T09:00") for each in ("friday 9:00", "on Fri, 9 am", "9 am on friday")),
        ("monday 12:00", "18T12:00"),
        ("monday 12:01", "11T12:01"),
        ("12am", "12T00:00"),
        ("00:20", "12T00:20"),
        ("tomorrow noon", "12T12:00"),
        ("00:20:00", "11T12:20"),
        ("in 01:30:00", "11T13:30"),
    ],
)
def test_a_time_without_a_date_is_the_next_one(schedule, due):
    zone = ZoneInfo("Europe/Berlin")
    moment = moment_from_now(schedule, zone, datetime(2027, 1, 11, 12, tzinfo=zone))
    assert moment.astimezone(zone).isoformat() == f"2027-01-{due}:00+01:00"
    with pytest.raises(ValueError, match=r"has no date; for each|which only `job add` or a request can do; write"):
        parse_schedule(schedule, zone)


async def test_a_request_stores_such_a_time_and_reads_it_back(home):
    await home.start("")
    added = await home.ask("job/add", id="tea", schedule="tomorrow 9:00", message="Tea", timezone="Europe/London")
    assert added["next_run"] == added["schedule"] == "2027-01-12T09:00:00+00:00"
    assert "in the past" in await home.refusal("job/add", schedule="today 9:00", message="Tea")
    for unclear in ("tomorrow 9", "13pm", "25:00", "next friday 9:00", "today 9:00 friday"):
        assert "is not a schedule" in await home.refusal("job/add", schedule=unclear, message="Tea")
    assert (await home.ask("job/pause", id="tea", until="18:30"))["paused_until"] == "2027-01-11T18:30:00+00:00"


async def test_a_manual_job_runs_only_when_asked_and_stays(home):
    await home.start("")
    added = await home.ask("job/add", id="bell", schedule="manual", message="Ring")
    assert (added["state"], added["next_run"], added["slots"]) == ("scheduled", None, [])
    await home.ask("job/run", id="bell")
    await home.restart(down_for="2d")
    await home.advance("1h")
    assert (len(home.results("bell")), home.state("bell")["state"]) == (1, "scheduled")
    assert (await home.ask("job/update", id="bell", schedule="every 1h"))["next_run"]
    assert not (await home.ask("job/update", id="bell", schedule="manual"))["next_run"]


async def test_the_first_failure_of_a_manual_job_is_told(home):
    await home.start("jobs: {valve: {schedule: manual, script: gone.sh}}")
    await home.ask("job/run", id="valve")
    assert [each["kind"] for each in home.notifications()] == ["failure"]


async def test_reminders_follow_their_list_across_a_restart(home):
    await home.start("jobs: {pills: {schedule: manual, message: Pills, remind: [5m, 15m, 1h]}}")
    await home.ask("job/run", id="pills")
    await home.advance("6m")
    await home.restart()
    await home.advance("140m")
    times = [each["time"][11:16] for each in home.notifications(kind="reminder")]
    assert times == ["12:05", "12:20", "13:20", "14:20"]


async def test_a_reminder_that_was_stored_without_its_count_goes_on(home):
    await home.start("jobs: {pills: {schedule: manual, message: Pills, remind: 5m}}")
    home.core.key_values("reminder")["pills"] = ["run", "Pills", False, home.clock.now().timestamp()]
    await home.restart()
    await home.advance("5m")
    assert len(home.notifications(kind="reminder", message="Pills")) == 1
