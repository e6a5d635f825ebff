"""A healthy home must be a quiet one. Run it with `-s` to see each message."""

import re
from datetime import timedelta

import pytest

from tests.month.month import Month, Told, unexcused
from tests.support.process import Installation

WEEK = timedelta(days=7)
DOUBT = re.escape("This may be out of date, because a message from the sensor may have been lost.")

# What a message says, and what must have been so just before: a device, its field, and a test of the values.
CLAIMS = {
    r"(.+) has finished\.": lambda name: [(name, "power", lambda watts: max(watts) > 100 and watts[-1] < 5)],
    r"Frost is near at (.+): (.+) °C\.": lambda name, degrees: [
        (name, "temperature", lambda all_: float(degrees) in all_ and float(degrees) < 3)
    ],
    r"(.+) is running out: (\d+) % is left\.": lambda name, left: [
        (name, "soil_moisture", lambda all_: int(left) in all_ and int(left) < 15)
    ],
    r"It has begun to rain at (.+)\.": lambda name: [(name, "rain", lambda wet: wet[-1] and not all(wet))],
    r".+ cannot be checked: (.+) has not been heard to report '(\w+)'\.": lambda name, field: [
        (name, field, lambda all_: not all_)
    ],
    # The door closes while the broker is down.
    rf"(.+?) (?:has been left open|is open, .+)\. {DOUBT}": lambda name: [
        (name, "contact", lambda closed: not all(closed))
    ],
}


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


async def test_with_every_suggestion_accepted_nothing_untrue_is_told(month, home):
    listed = await home.ask("suggestion/list", replay=False)
    assert (len(listed["suggestions"]) > 12, listed["left_out"]) == (True, 0)
    for suggestion in listed["suggestions"]:
        await home.ask("suggestion/accept", id=suggestion["id"])
    await month.play()
    claimed = set()
    for told in month.told:
        if told.notification["kind"] in ("recovery", "resolved") or told.notification["tag"].startswith("problem."):
            continue
        for line in told.notification["message"].splitlines():
            pattern = next((each for each in CLAIMS if re.fullmatch(each, line)), None)
            assert pattern, str(told)
            claimed.add(pattern)
            for name, field, holds in CLAIMS[pattern](*re.fullmatch(pattern, line).groups()):
                assert holds(month.values_of(name, field, told.after, timedelta(hours=3))), told
    assert claimed == CLAIMS.keys()
    problems = [each for each in month.told if each.notification["tag"].startswith("problem.")]
    left = [each.notification for each in unexcused(problems) if each.notification["kind"] != "recovery"]
    assert [each["tag"] for each in left] == ["problem.unheard"]


def test_only_true_blindness_excuses_a_message_and_only_one():
    bridge_restart, broker_restart = timedelta(hours=19), timedelta(days=3, hours=6)
    early, first, second = (Told(after, {"id": n}) for n, after in enumerate([bridge_restart, *[broker_restart] * 2]))
    late = Told(broker_restart + timedelta(hours=2), {})
    assert unexcused([early, first, second]) == [early, second]
    assert unexcused([late]) == [late]
