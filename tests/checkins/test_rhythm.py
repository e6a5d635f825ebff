from datetime import UTC, datetime
from itertools import accumulate

from tests.checkins.month import DAY, HOUR, MINUTE, Job, allowed_delay, live, month

MONDAY = datetime(2027, 1, 11, tzinfo=UTC).timestamp()


def lived(times):
    return live(Job("a job", DAY, UTC, [(None, MONDAY + time) for time in times]))


def test_a_month_of_varied_jobs_has_no_false_alarm_and_each_miss_would_be_told_soon():
    for job, outcome in month(seed=2, count=20):
        assert outcome.false_alarms == 0, job.name
        assert max(outcome.delays) <= allowed_delay(job), job.name


def test_pings_by_hand_teach_no_period():
    assert lived([*range(0, 600, 60), *(day * DAY for day in range(1, 30))]).false_alarms == 0


def test_a_nightly_pause_is_expected_after_two_nights():
    days = [day for day in range(28) if day % 7 < 5]
    outcome = lived(day * DAY + 8 * HOUR + quarter * 15 * MINUTE for day in days for quarter in range(40))
    assert outcome.false_alarms == 2
    assert max(outcome.delays[-400:]) <= 5 * MINUTE


def test_one_missed_run_excuses_no_later_one():
    outcome = lived(day * DAY + 6 * HOUR for day in range(30) if day != 9)
    assert outcome.false_alarms == 1
    assert max(outcome.delays) <= DAY / 4


def test_a_job_that_turns_from_hourly_to_daily_is_learnt_again():
    assert lived(accumulate([HOUR] * 200 + [DAY] * 60)).false_alarms == 2


def test_a_weekly_job_is_late_only_in_its_first_week():
    outcome = lived(week * 7 * DAY for week in range(12))
    assert outcome.false_alarms == 1
    assert max(outcome.delays) <= 7 * DAY / 4
