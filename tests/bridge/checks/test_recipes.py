"""Runs the YAML of docs/recipes.md."""

import re
from pathlib import Path

from tests.support.model import call

_PAGE = (Path(__file__).parents[3] / "docs/recipes.md").read_text(encoding="utf-8")
RECIPES = {
    section.partition("\n")[0]: re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)
    for section in _PAGE.split("\n## ")[1:]
}


def told(home):
    return [(each["kind"], each["message"]) for each in home.notifications()]


async def play(home, device, field, *steps):
    for value, length in steps:
        await home.publish(f"zigbee2mqtt/{device}", {field: value, "linkquality": 80})
        await home.advance(length)


def test_each_recipe_has_a_test():
    tested = re.findall(r'RECIPES\["(.+?)"\]\[', Path(__file__).read_text(encoding="utf-8"))
    assert set(RECIPES) <= set(tested)


async def test_freezer(home):
    await home.start(RECIPES["A warming freezer"][0])
    await play(home, "freezer", "temperature", (-8, "5m"), (-18, "1h"), (-9.5, "20m"), (-13, "20m"), (-11, "20m"))
    assert told(home) == [("alert", "The freezer is at -9.5 °C.")]
    await play(home, "freezer", "temperature", (-18, "3h"))
    assert [kind for kind, _ in told(home)] == ["alert", "resolved", "failure"]


async def test_leak(home):
    await home.start(RECIPES["A leak"][0])
    await play(home, "cellar", "water_leak", (False, "1m"))
    await play(home, "sink", "water_leak", (True, "6m"))
    await home.ask("check/ack", id="leak")
    await home.advance("1h")
    assert told(home) == [("alert", "Water at sink!"), ("reminder", "Water at sink!")]


async def test_batteries(home):
    await home.start(RECIPES["Low batteries across all devices"][0])
    await play(home, "lock", "battery", (16, "0"))
    await play(home, "spare_button", "battery", (1, "11h"))
    await play(home, "lock", "battery", (14, "1h"), (16, "1h"), (13, "1h"))
    assert told(home) == []
    await play(home, "lock", "battery", (12, "6h"), (100, "1h"))
    assert told(home) == [("alert", "The battery of lock is at 14 %.")]


async def test_washer(home):
    await home.start(RECIPES["The washer finishing"][0])
    await play(home, "washer_plug", "power", (0, "1h"))
    for washes in range(2):
        await play(home, "washer_plug", "power", (1900, "20m"), (2, "2m"), (40, "10m"))
        await home.restart()
        assert len(told(home)) == washes
        await play(home, "washer_plug", "power", (1, "1h"), (8, "10m"), (1, "1h"))
    assert told(home) == [("alert", "The washing is done.")] * 2


async def test_door(home):
    await home.start(RECIPES["A door open while nobody is home"][0])
    await home.publish("home/occupied", "on", retain=True)
    await play(home, "front_door", "contact", (False, "10m"))
    assert told(home) == []
    await home.publish("home/occupied", "off", retain=True)
    await home.advance("2m")
    assert told(home) == [("alert", "The front door is open and nobody is home.")]


async def test_silent_sensor(home):
    await home.start(RECIPES["A sensor gone silent"][0])
    await play(home, "attic", "temperature", (9, "0"))
    await play(home, "hall", "temperature", (20, "24h"), (20, "2h"))
    assert told(home) == [("alert", "attic has been silent for 1d1h.")]
    await play(home, "attic", "temperature", (9, "0"))
    assert told(home)[1][0] == "resolved"


async def test_medication(home):
    await home.start(RECIPES["A medication reminder that repeats until acknowledged"][0])
    await home.advance("20h40m")
    await home.publish("heartbeat2mqtt/job/medication/set", "ack")
    await home.advance("5h")
    assert [kind for kind, _ in told(home)] == ["message", "reminder", "reminder"]


async def test_prose(home, model):
    home.write("workspace/HEARTBEAT.md", RECIPES["A prose-only checklist"][1])
    await home.start(RECIPES["A prose-only checklist"][0].replace("http://127.0.0.1:11434/v1", model.url))
    await home.publish("zigbee2mqtt/garage_door", {"contact": False}, retain=True)
    verdict = {"check": "checklist", "status": "alert", "message": "The garage is open.", "key": "garage"}
    model.reply(call("mqtt_read", topic="zigbee2mqtt/garage_door"), call("report", checks=[verdict]))
    await home.advance("1h")
    assert "contact" in model.requests[1].messages[-1]["content"]
    assert told(home) == [("alert", "The garage is open.")]
