from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from cron.schedule import Every, Location, coming_slots
from cron.syntax import moment_from_now, parse_schedule

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2027, 3, 1, 12, tzinfo=BERLIN)


def slots(text):
    return coming_slots(parse_schedule(text, BERLIN, Location(52.5, 13.4)), NOW, 40)


@pytest.mark.parametrize(
    ("words", "same"),
    [
        ("every sunday 19:00", "0 19 * * sun"),
        ("Every Sunday at 7 pm", "0 19 * * sun"),
        ("sundays, 19.00", "0 19 * * sun"),
        ("every day at 8", "0 8 * * *"),
        ("every day at 2:30", "30 2 * * *"),
        ("daily at midnight", "0 0 * * *"),
        ("at noon each day", "0 12 * * *"),
        ("weekdays 7:30", "30 7 * * mon-fri"),
        ("every weekday at 7:30am", "30 7 * * mon-fri"),
        ("9:00 on weekends", "0 9 * * sat,sun"),
        ("every mon, wed and fri at 6", "0 6 * * mon,wed,fri"),
        ("tues and thurs 18:00", "0 18 * * tue,thu"),
        ("friday to monday at 8", "0 8 * * fri,sat,sun,mon"),
        ("mon-fri 8:00", "0 8 * * mon-fri"),
        ("every day at 8, 14 and 20", "0 8,14,20 * * *"),
        ("every month on the 1st at 9", "0 9 1 * *"),
        ("on the last day of the month at 18:00", "0 18 L * *"),
        ("first saturday of every month at 10", "0 10 * * 6#1"),
        ("every last friday of the month 16:00", "0 16 * * 5L"),
        ("every day at sunset + 20m", "sunset + 20m"),
    ],
)
def test_words_run_as_their_expression_would(words, same):
    assert slots(words) == slots(same)
    assert moment_from_now(words, BERLIN, NOW) is None


def test_the_times_of_a_day_need_not_share_their_minute():
    times = [f"{slot.astimezone(BERLIN):%H:%M}" for slot in slots("every day at 7:30 and 9pm")]
    assert times[:3] == ["21:00", "07:30", "21:00"]


def test_every_day_alone_is_still_an_interval():
    assert isinstance(parse_schedule("every day", BERLIN), Every)


@pytest.mark.parametrize(
    ("words", "cure"),
    [
        ("every sunday", "needs a time of day"),
        ("sunday 19:00", "has no date"),
        ("every day at 25", "not a time of day"),
        ("every month on the 32nd at 9", "not a valid day"),
        ("every 2 days at 8", "with an 'anchor'"),
        ("every sundya 19:00", "like 'every sunday 19:00'"),
        ("after done", "needs a length of time"),
        ("3 months after done", "not a duration"),
        ("10m after backup", "write 'after backup'"),
        ("20m after sunset", r"'sunset \+ 20m'"),
    ],
)
def test_refusals_say_what_to_write(words, cure):
    with pytest.raises(ValueError, match=cure):
        parse_schedule(words, BERLIN)
