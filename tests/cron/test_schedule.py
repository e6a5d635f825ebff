from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cron.duration import format_duration, parse_duration
from cron.schedule import Every, Location, Windowed, coming_slots, latest_slot
from cron.syntax import parse_moment, parse_schedule
from cron.window import Window

BERLIN = ZoneInfo("Europe/Berlin")
NOON = datetime(2027, 1, 11, 11, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("2h30m", 9000), ("1d", 86400), ("20 Minutes", 1200), ("00:05:00", 300), ("1.5 h", 5400), ("0", 0)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["30", "", "-5m", "1,5h", "05:00", "2 months", "1h30", "999999999999d"])
def test_an_unclear_duration_is_refused(text):
    with pytest.raises(ValueError, match=r"write it like|100 years"):
        parse_duration(text)


@given(st.integers(1, 3599))
def test_a_formatted_duration_reads_back(seconds):
    assert parse_duration(format_duration(timedelta(seconds=seconds))).total_seconds() == seconds


@pytest.mark.parametrize(
    ("text", "instant"),
    [
        ("2027-01-15T09:00", "2027-01-15T08:00Z"),
        ("2027-01-15 9:00:30", "2027-01-15T08:00:30Z"),
        ("2027-01-15 09:00+03:00", "2027-01-15T06:00Z"),
        ("2027-01-15T09:00:00.000Z", "2027-01-15T09:00Z"),
        ("2027-03-28 02:30", "2027-03-28T01:00Z"),
        ("2027-10-31 02:30", "2027-10-31T00:30Z"),
    ],
)
def test_moments(text, instant):
    assert parse_moment(text, BERLIN) == datetime.fromisoformat(instant)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("in 30m", "write 'every 30m'"),
        ("07:30", '"30 7 \\* \\* \\*"'),
        ("2027-02-30 09:00", "not a real date"),
        ("2027-02-03", "not a date with a time"),
        ("every 500ms", "shortest"),
        ("sunset", "location"),
        ("tomorrow", "not a schedule"),
    ],
)
def test_refusals_say_what_to_write(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_schedule(text, BERLIN)


def test_an_interval_is_elapsed_time_across_a_clock_change():
    daily = Every(timedelta(days=1), parse_moment("2027-03-27 12:00", BERLIN))
    assert [slot.astimezone(BERLIN).hour for slot in coming_slots(daily, NOON, 2)] == [12, 13]


def test_sunset_in_berlin():
    slot = parse_schedule("Sunset - 20m", BERLIN, Location(52.5, 13.4)).next_after(NOON)
    assert abs(slot - parse_moment("2027-01-11 15:55", BERLIN)) < timedelta(minutes=3)


@pytest.mark.parametrize("event", ["sunrise", "sunset"])
@pytest.mark.parametrize("place", [(52.5, 13.4), (41.9, -87.6), (23.8, 90.4), (64.1, -21.9), (-36.8, 174.8)])
def test_the_sun_gives_one_slot_a_day_all_year(event, place):
    # In Chicago and in Dhaka the event wanders across midnight UTC.
    year = coming_slots(parse_schedule(event, UTC, Location(*place)), NOON, 366)
    assert all(abs(later - earlier - timedelta(days=1)) < timedelta(minutes=10) for earlier, later in pairwise(year))


def test_sunrise_waits_for_the_end_of_the_polar_night():
    slot = parse_schedule("sunrise", UTC, Location(78.2, 15.6)).next_after(NOON)
    assert (slot.month, slot.day // 10) == (2, 1)


def test_a_daily_slot_outside_the_window_moves_to_its_start():
    nightly = Every(timedelta(days=1), parse_moment("2027-01-01 03:00", BERLIN))
    moved = Windowed(nightly, Window.parse("07:00-22:00"), BERLIN)
    assert [f"{slot.astimezone(BERLIN):%d %H:%M}" for slot in coming_slots(moved, NOON, 2)] == ["12 07:00", "13 07:00"]
    assert moved.next_after(parse_moment("2027-01-12 05:00", BERLIN)) == parse_moment("2027-01-12 07:00", BERLIN)


@pytest.mark.parametrize(
    ("hours", "inside", "outside"),
    [("21:00-05:00", ["21:00", "02:00"], ["05:00", "12:00"]), ("00:00-24:00", ["00:00", "23:59"], [])],
)
def test_windows(hours, inside, outside):
    window = Window.parse(hours)
    found = [time for time in inside + outside if window.contains(parse_moment(f"2027-01-11 {time}", BERLIN), BERLIN)]
    assert found == inside


def test_a_window_that_starts_when_it_ends_is_refused():
    with pytest.raises(ValueError, match="starts when it ends"):
        Window.parse("08:00-08:00")


@given(st.sampled_from(["*/7 * * * *", "0 9,10 * * *", "every 13m"]), st.integers(0, 100_000))
def test_the_latest_slot_is_what_stepping_finds(text, seconds):
    schedule = parse_schedule(text, BERLIN)
    every = coming_slots(schedule, NOON, 260)
    until = every[0] + timedelta(seconds=seconds)
    assert latest_slot(schedule, every[0], until) == max(slot for slot in every if slot <= until)


PIECES = [*"*/-,#:+ 0159LW?@٣²", "every ", "in ", "sunset", "2027-", "01-15 ", "09:00", "mon", "m", "h", "* * ", "z"]


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
    | st.lists(st.text("*/-,#0123579LW", min_size=1, max_size=4) | st.just("*"), min_size=5, max_size=6).map(" ".join)
    | st.text(max_size=30)
)
def test_any_text_is_a_schedule_that_moves_forward_or_a_value_error(text):
    try:
        schedule = parse_schedule(text, BERLIN, Location(52.5, 13.4))
    except ValueError:
        return
    assert all(earlier < later for earlier, later in pairwise([NOON, *coming_slots(schedule, NOON, 3)]))


@given(st.text("0123456789.: smhdw,-٣", max_size=20))
def test_any_text_is_a_duration_or_a_value_error(text):
    with suppress(ValueError):
        assert parse_duration(text) >= timedelta()
