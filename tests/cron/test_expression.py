from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from cron.schedule import coming_slots
from cron.syntax import parse_schedule


def slots(expression, start, count, zone="UTC"):
    found = coming_slots(parse_schedule(expression, ZoneInfo(zone)), datetime.fromisoformat(start), count)
    return [f"{slot:%m-%d %H:%M}" for slot in found]


def test_a_daily_time_follows_the_wall_clock():
    # Madrid goes to +02:00 on 28 March 2027, and back on 31 October.
    assert slots("15 7 * * *", "2027-03-27T00:00Z", 2, "Europe/Madrid") == ["03-27 06:15", "03-28 05:15"]
    assert slots("15 7 * * *", "2027-10-30T00:00Z", 2, "Europe/Madrid") == ["10-30 05:15", "10-31 06:15"]


def test_a_skipped_time_runs_once_right_after_the_gap():
    # Berlin jumps from 02:00 to 03:00 at 01:00Z.
    assert slots("15,30 2 * * *", "2027-03-27T12:00Z", 2, "Europe/Berlin") == ["03-28 01:00", "03-29 00:15"]


def test_a_repeated_time_runs_once():
    # Berlin shows 02:30 at 00:30Z, and again at 01:30Z.
    assert slots("30 2 * * *", "2027-10-30T12:00Z", 2, "Europe/Berlin") == ["10-31 00:30", "11-01 01:30"]
    assert slots("30 2 * * *", "2027-10-31T01:10Z", 1, "Europe/Berlin") == ["11-01 01:30"]


def test_a_wildcard_keeps_its_pace_through_the_repeated_hour():
    expected = ["10-31 00:30", "10-31 01:00", "10-31 01:30", "10-31 02:00"]
    assert slots("*/30 * * * *", "2027-10-31T00:00Z", 4, "Europe/Berlin") == expected


def test_a_gap_at_midnight():
    # Santiago jumps from 00:00 to 01:00 at 04:00Z. For the wildcard, cronsim gives 01:00, which does not match.
    assert slots("0 0 * * *", "2027-09-04T12:00Z", 2, "America/Santiago") == ["09-05 04:00", "09-06 03:00"]
    assert slots("* */2 * * 0", "2027-09-05T03:59Z", 1, "America/Santiago") == ["09-05 05:00"]


def test_a_clock_change_of_half_an_hour():
    # Lord Howe jumps from 02:00 to 02:30 at 15:30Z.
    assert slots("15 2 * * *", "2027-10-02T00:00Z", 2, "Australia/Lord_Howe") == ["10-02 15:30", "10-03 15:15"]


@pytest.mark.parametrize(
    ("expression", "days"),
    [
        ("0 8 * * 4#3", ["01-21", "02-18"]),
        ("0 8 L * *", ["01-31", "02-28"]),
        ("0 8 10 * 2", ["01-05", "01-10", "01-12"]),
        ("0 8 30 2 mon", ["02-01", "02-08"]),
        ("0 8 * * 1-1", ["01-04", "01-11"]),
        ("0 8-8 * * Monday", ["01-04", "01-11"]),
        ("00 08 * * 5L", ["01-29", "02-26"]),
        ("0 8 ? February 7", ["02-07", "02-14"]),
        ("0 8 * * sat-sun", ["01-02", "01-03", "01-09"]),
        ("0 0 8 * * *", ["01-01", "01-02"]),
    ],
)
def test_days(expression, days):
    assert slots(expression, "2027-01-01T00:00Z", len(days)) == [f"{day} 08:00" for day in days]


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("0 0 30 2 *", "never fires"),
        ("*/90 * * * *", "use 'every'"),
        ("*/0 * * * *", "not a valid minute"),
        ("0 25 * * *", "not a valid hour"),
        ("0 9 * *", "4 fields"),
        ("0 R * * *", "not a valid hour"),
        ("@reboot", "@daily"),
    ],
)
def test_refusals_name_the_cause(expression, cause):
    with pytest.raises(ValueError, match=cause):
        parse_schedule(expression, UTC)


CLOCK_CHANGES = [
    ("Europe/Berlin", "2027-03-28T01:00Z"),
    ("Europe/Berlin", "2027-10-31T01:00Z"),
    ("America/New_York", "2027-03-14T07:00Z"),
    ("America/New_York", "2027-11-07T06:00Z"),
    ("America/Santiago", "2027-04-04T03:00Z"),
    ("Australia/Sydney", "2027-04-03T16:00Z"),
]


def field(least, most):
    value = st.integers(least, most)
    listed = st.lists(value, min_size=1, max_size=3).map(lambda values: ",".join(map(str, values)))
    span = st.tuples(value, value).map(lambda ends: f"{min(ends)}-{max(ends)}")
    return st.one_of(st.just("*"), listed, span, st.integers(2, max(most, 2)).map("*/{}".format))


@settings(max_examples=400)
@given(
    st.sampled_from(CLOCK_CHANGES),
    st.integers(-30 * 60, 3 * 60),
    field(0, 59),
    field(0, 4) | field(0, 23),
    st.sampled_from(["* * *", "* * *", "* * 0", "1-15 * 6", "28 3,10 *"]),
)
def test_agrees_with_cronsim_across_clock_changes(change, minutes, minute, hour, days):
    zone, expression = ZoneInfo(change[0]), f"{minute} {hour} {days}"
    start = datetime.fromisoformat(change[1]) + timedelta(minutes=minutes)
    assume(start.astimezone(zone).fold == 0)  # cronsim is wrong when it starts inside the repeated hour
    oracle = CronSim(expression, start.astimezone(zone))
    assert coming_slots(parse_schedule(expression, zone), start, 8) == [next(oracle).astimezone(UTC) for _ in range(8)]
