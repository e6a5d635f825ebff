"""Times in expressions, on the days when the clocks change."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from heartbeat.expressions.expression import Expression
from heartbeat.expressions.scope import Scope
from heartbeat.values.latest import Values

SPRING_NOON, AUTUMN_NOON = "2027-03-28T12:00+02:00", "2027-10-31T12:00+01:00"
SECOND_QUARTER_PAST_TWO = "2027-10-31T02:15+01:00"


@pytest.mark.parametrize(
    ("now", "rule"),
    [
        (SPRING_NOON, "now() - today_at('00:00') == timedelta(hours=11)"),
        (AUTUMN_NOON, "(now() - today_at('00:00')).total_seconds() == hours(13)"),
        (AUTUMN_NOON, "today_at('00:00') - now() == timedelta(hours=-13)"),
        (AUTUMN_NOON, "now() - as_datetime(now().timestamp() - hours(20)) == timedelta(hours=20)"),
        (SPRING_NOON, "now() - as_datetime('2027-03-27T12:00') == timedelta(hours=23)"),
        (SPRING_NOON, "(now() - timedelta(hours=24)).timestamp() == now().timestamp() - hours(24)"),
        (SPRING_NOON, "today_at('00:00') + timedelta(hours=11) == now()"),
        (AUTUMN_NOON, "(timedelta(minutes=780) + today_at('00:00')).isoformat() == now().isoformat()"),
        (SPRING_NOON, "(now() - timedelta(days=1)).hour == 12 and (now() - timedelta(weeks=1)).hour == 12"),
        ("2027-10-30T12:00+02:00", "(today_at('07:00') + timedelta(days=1)).hour == 7"),
        (SPRING_NOON, "timedelta(days=2).days == 2 and timedelta(days=1).total_seconds() == hours(24)"),
        (SECOND_QUARTER_PAST_TWO, "now() > today_at('02:30') and now() != today_at('02:15')"),
        (SECOND_QUARTER_PAST_TWO, "now() - today_at('02:30') == timedelta(minutes=45)"),
        (SECOND_QUARTER_PAST_TWO, "now() == utcnow() and max(now(), today_at('02:30')).minute == 15"),
        (SECOND_QUARTER_PAST_TWO, "(now() + timedelta(minutes=1)) - now() == timedelta(minutes=1)"),
    ],
)
def test_it_is_the_time_that_has_passed_which_counts(now, rule):
    moment = datetime.fromisoformat(now).astimezone(ZoneInfo("Europe/Berlin"))
    assert Expression(rule).test(Scope(Values(), {}, moment)).holds is True
