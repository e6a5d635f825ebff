from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from heartbeat.kinds.feeds import events_within, forecasts_within

NOW = datetime(2027, 3, 27, 19, 0, tzinfo=ZoneInfo("Europe/Berlin"))  # the clocks change that night


def test_a_calendar_gives_all_events_under_way_or_ahead_in_the_homes_time():
    events = [
        {"summary": "late", "start": "2027-03-28T12:01:00Z", "end": "2027-03-28T13:00:00Z"},
        {"summary": "brunch", "start": "2027-03-28T12:00:00Z", "end": "2027-03-28T13:00:00Z"},
        {"summary": "over", "start": "2027-03-27T17:00:00Z", "end": "2027-03-27T18:00:00Z"},
        {"summary": "tomorrow", "start": "2027-03-28", "end": "2027-03-29", "all_day": True},
        {"summary": "today", "start": "2027-03-27", "end": "2027-03-28", "all_day": True},
    ]
    found = events_within(events, NOW, timedelta(hours=18))
    assert [(each["summary"], each["start"], each["day"], each["started"]) for each in found] == [
        ("today", "2027-03-27", 0, True),
        ("tomorrow", "2027-03-28", 1, False),
        ("brunch", "2027-03-28T14:00:00+02:00", 1, False),
    ]


@pytest.mark.parametrize("hour", ["00:00", "11:00"])
def test_a_daily_forecast_counts_for_its_whole_day(hour):
    days = [{"datetime": f"2027-03-{day}T{hour}:00+00:00"} for day in (26, 27, 28, 29)]
    assert forecasts_within(days, "daily", NOW, timedelta(hours=6)) == days[1:3]
