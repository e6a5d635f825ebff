"""A healthy home must be a quiet one. Run it with `-s` to see each message."""

from datetime import timedelta

import pytest

from tests.month.month import Month, Told, unexcused
from tests.support.process import Installation

WEEK = timedelta(days=7)


@pytest.fixture
async def month(mosquitto, home, tmp_path):
    month = Month(home)
    await month.set_up(Installation(tmp_path / "init", home.broker))
    yield month
    left = unexcused(month.told)
    print("", *(f"{'' if each in left else '(blind) '}{each}" for each in month.told), sep="\n")


async def test_a_healthy_month_brings_hardly_a_message(month):
    await month.play()
    left = unexcused(month.told)
    assert [str(each) for each in month.told if each.notification["priority"] == "urgent"] == []
    assert len([each for each in left if each.after < WEEK]) <= 2
    assert len([each for each in left if each.after >= WEEK]) <= 1

    # A bridge that had stopped watching would be quiet too.
    before = len(month.told)
    await month.zigbee.report("Garage/drain", water_leak=True)
    await month.settle()
    alarms = [(each.notification["priority"], each.notification["message"]) for each in month.told[before:]]
    assert alarms == [("urgent", "Water at Garage/drain!")]


async def test_a_sensor_that_dies_brings_one_message(month):
    """Its cache is sent twice after its death, and the play ends before the first reminder is due."""
    name, death = "Cellar/boiler", timedelta(days=9, hours=8)
    await month.play(days=12, deaths={name: death})
    since = [each for each in unexcused(month.told) if each.after >= death]
    assert [name in each.notification["message"] for each in since] == [True]
    assert since[0].notification["priority"] != "urgent"
    assert since[0].after - death < timedelta(hours=26)


def test_only_true_blindness_excuses_a_message_and_only_one():
    bridge_restart, broker_restart = timedelta(hours=19), timedelta(days=3, hours=6)
    early, first, second = (Told(after, {"id": n}) for n, after in enumerate([bridge_restart, *[broker_restart] * 2]))
    late = Told(broker_restart + timedelta(hours=2), {})
    assert unexcused([early, first, second]) == [early, second]
    assert unexcused([late]) == [late]
