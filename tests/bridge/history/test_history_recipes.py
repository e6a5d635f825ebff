"""Runs the YAML of docs/recipes-history.md."""

import re
from pathlib import Path

import pytest

_PAGE = (Path(__file__).parents[3] / "docs/recipes-history.md").read_text(encoding="utf-8")
RECIPES = dict(re.findall(r"\n## (.*?)\n.*?```yaml\n(.*?)```", _PAGE, re.DOTALL))


def told(home):
    return [(each["kind"], each["message"]) for each in home.notifications()]


def kinds(home):
    return [kind for kind, _ in told(home)]


async def play(home, device, field, *steps):
    for value, length in steps:
        await home.publish(f"zigbee2mqtt/{device}", {field: value, "linkquality": 80})
        await home.advance(length)


async def dies_and_is_noticed(home):
    before = kinds(home).count("failure")
    await home.advance("9h")
    assert kinds(home).count("failure") == before + 1


def test_each_recipe_has_a_test():
    assert set(RECIPES) == set(re.findall(r'start\(RECIPES\["(.+?)"\]', Path(__file__).read_text(encoding="utf-8")))


async def test_fall(home):
    await home.start(RECIPES["A sudden fall in temperature"])
    await play(home, "bedroom", "temperature", (21, "1h"), (19, "25m"), (17, "25m"), (21, "30m"), (19, "10m"))
    await home.restart("5s")
    assert told(home) == []
    await play(home, "bedroom", "temperature", (17.5, "1h"))
    assert told(home) == [("alert", "The bedroom went from 21 to 17.5 °C in 20 minutes. Is a window open?")]
    await dies_and_is_noticed(home)


async def test_pump(home):
    await home.start(RECIPES["A pump that runs too long"])
    await play(home, "pump_plug", "power", *[(0, "2h")] * 6, (600, "90m"), (0, "1h"))
    await home.restart("1m")
    await play(home, "pump_plug", "power", (600, "29m"))
    assert told(home) == []
    await home.advance("3m")
    assert told(home) == [("alert", "The pump has run for more than two hours today.")]
    await home.advance("15h")  # the alert stands until midnight, whatever the sensor does
    await dies_and_is_noticed(home)


async def test_air(home):
    await home.start(RECIPES["Stale air"])
    await play(home, "office_air", "co2", (800, "50m"), (800, "20m"), (5000, "2m"), (800, "59m"), (1400, "39m"))
    assert told(home) == []
    await play(home, "office_air", "co2", (1400, "3m"))
    assert kinds(home) == ["alert"]
    await play(home, "office_air", "co2", (600, "55m"))
    assert kinds(home) == ["alert", "resolved"]
    await dies_and_is_noticed(home)


async def test_fridge(home):
    await home.start(RECIPES["A fridge that draws more than usual"].replace("  tasks:", "  every: 3h\n  tasks:"))
    await play(home, "fridge_plug", "power", *[(80, "1h"), (2, "2h")] * 8 * 8)
    await home.restart()
    await play(home, "fridge_plug", "power", (80, "1h"), (2, "2h"))
    assert told(home) == []
    await play(home, "fridge_plug", "power", (80, "2h"), (81, "1h"))
    assert kinds(home) == ["alert"]
    await dies_and_is_noticed(home)


@pytest.mark.parametrize("got_up", [True, False])
async def test_motion(home, got_up):
    await home.start(RECIPES["No motion by ten o'clock"])
    await play(home, "flat_hall", "occupancy", *[(False, "5h")] * 3, (True, "1m"), (False, "4h"))
    await play(home, "flat_hall", "occupancy", (got_up, "2s"), (False, "2h58m"))
    assert told(home) == []
    await home.advance("30m")
    assert kinds(home) == ([] if got_up else ["alert"])
    await play(home, "flat_hall", "occupancy", (True, "2s"), (False, "1h"))
    assert kinds(home) == ([] if got_up else ["alert", "resolved"])
    await dies_and_is_noticed(home)


async def test_stuck(home):
    await home.start(RECIPES["A sensor that is stuck"])
    for hour in range(0, 25, 4):
        assert told(home) == []
        await play(home, "hall", "temperature", (20 + hour % 3, "0"))
        await play(home, "attic", "temperature", (9.5, "4h" if hour < 20 else "3h"))
    assert told(home) == [("alert", "attic has shown 9.5 for a day.")]
    await home.advance("9h")
    assert "failure" in kinds(home)


async def test_dew_point(home):
    await home.start(RECIPES["A wall near the dew point"])
    await home.publish("zigbee2mqtt/bedroom", {"temperature": 20, "humidity": 60})  # its dew point is 12.0 °C
    await play(home, "north_wall", "temperature", (14.2, "1h"))
    assert told(home) == []
    await play(home, "north_wall", "temperature", (13.8, "31m"))
    assert kinds(home) == ["alert"]
    await dies_and_is_noticed(home)
