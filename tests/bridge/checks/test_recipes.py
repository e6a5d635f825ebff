"""Runs the YAML of docs/recipes.md, and further everyday configs."""

import re
from pathlib import Path

import pytest

from tests.support import devices
from tests.support.model import call
from tests.support.receivers import Receiver

_PAGE = (Path(__file__).parents[3] / "docs/recipes.md").read_text(encoding="utf-8")
RECIPES = {
    section.partition("\n")[0]: re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)
    for section in _PAGE.split("\n## ")[1:]
}
LEAK = """
heartbeat:
  tasks:
    - name: Leak
      watch:
        sensors: {topic: zigbee2mqtt/#, field: water_leak, stale_after: 25h, availability: zigbee2mqtt/bridge/state}
      for_each: sensors
      when: value
      clear_for: 10m
      message: "Water at {{ label }}!"
      priority: urgent
      remind: 5m
"""
FREEZER = """
heartbeat:
  tasks:
    - name: Freezer
      watch:
        temp: {topic: zigbee2mqtt/freezer, field: temperature, stale_after: 2h}
      when: temp > -12
      clear_when: temp < -15
      for: 10m
      message: "The freezer is at {{ temp }} °C."
      priority: urgent
"""
BATTERIES = """
notify:
  quiet_hours: 22:00-07:00
heartbeat:
  tasks:
    - name: Batteries
      watch:
        batteries: {topic: zigbee2mqtt/#, field: battery, stale_after: 3d, exclude: [spare_*]}
      for_each: batteries
      when: value < 15
      clear_when: value > 40
      message: "The battery of {{ label }} is at {{ value }} %."
      priority: low
      notify_resolved: false
"""
DOOR = """
heartbeat:
  tasks:
    - name: Front door
      watch:
        closed: {topic: zigbee2mqtt/front_door, field: contact, stale_after: 25h}
        occupied: home/occupied
      when: not closed and not occupied
      for: 2m
      message: The front door is open and nobody is home.
      priority: urgent
"""
WINDOW = """
heartbeat:
  tasks:
    - name: Heating outdoors
      watch:
        closed: {topic: zigbee2mqtt/+/window, field: contact, stale_after: 25h}
        heating: {topic: zigbee2mqtt/+/radiator, field: running_state, stale_after: 25h}
      for_each: closed
      when: not value and heating.get('zigbee2mqtt/' ~ label ~ '/radiator') == 'heat'
      for: 10m
      message: "{{ label }}: the window is open and the heating is on."
"""
SILENT = """
heartbeat:
  tasks:
    - name: Silent sensors
      watch:
        devices: {topic: zigbee2mqtt/#, field: linkquality}
      for_each: devices
      when: age(value) > 25 * 3600
      message: "{{ label }} has been silent for {{ age(value) | duration }}."
"""
BACKUP = """
heartbeat:
  tasks:
    - name: Backup
      watch:
        ping: backup/done
      when: age(ping) > 26 * 3600
      message: "The last backup was {{ age(ping) | duration }} ago."
"""
DIGEST = """
jobs:
  digest:
    schedule: "0 8 * * *"
    digest: 24h
heartbeat:
  tasks:
    - name: Cellar
      watch:
        humidity: {topic: zigbee2mqtt/cellar, field: humidity, stale_after: 25h}
      when: humidity > 80
      message: The cellar is damp.
"""
WATCHDOG = """
watchdog:
  url: https://hc-ping.com/your-uuid
"""
MEDICATION = """
jobs:
  medication:
    schedule: "0 8 * * *"
    message: Take your morning tablets.
    remind: 15m
    priority: urgent
"""
PROSE = """
models:
  main: {base_url: "http://127.0.0.1:11434/v1", model: your-model}
allow:
  read: ["zigbee2mqtt/#"]
heartbeat:
  every: 1h
  active_hours: 07:00-22:00
"""
CHECKLIST = """
# Around the house

- Is the garage open after dark? Its topic is `zigbee2mqtt/garage_door`.
- If `zigbee2mqtt/bathroom` has been humid, suggest opening the window.
"""


def told(home):
    return [(each["kind"], each["message"]) for each in home.notifications()]


def kinds(home):
    return [kind for kind, _ in told(home)]


def status(home, check):
    return home.features.checks.state_of(check)["status"]


async def play(home, device, field, *steps):
    for value, length in steps:
        await home.publish(f"zigbee2mqtt/{device}", {field: value, "linkquality": 80})
        await home.advance(length)


def test_each_recipe_has_a_test():
    tested = re.findall(r'RECIPES\["(.+?)"\]\[', Path(__file__).read_text(encoding="utf-8"))
    assert set(RECIPES) <= set(tested)


async def test_freezer(home):
    await home.start(FREEZER)
    await play(home, "freezer", "temperature", (-8, "5m"), (-18, "1h"), (-9.5, "20m"), (-13, "20m"), (-11, "20m"))
    assert told(home) == [("alert", "The freezer is at -9.5 °C.")]
    await play(home, "freezer", "temperature", (-18, "3h"))
    assert [kind for kind, _ in told(home)] == ["alert", "resolved", "failure"]


async def test_leak(home):
    await home.start(LEAK)
    await play(home, "cellar", "water_leak", (False, "1m"))
    await play(home, "sink", "water_leak", (True, "6m"))
    await home.ask("check/ack", id="leak")
    await home.advance("1h")
    assert told(home) == [("alert", "Water at sink!"), ("reminder", "Water at sink!")]


async def test_a_leak_sensor_that_flaps_alerts_at_once_and_only_once(home):
    await home.start(LEAK)
    await play(home, "Kitchen/sink", "water_leak", (True, "0"))
    assert told(home) == [("alert", "Water at Kitchen/sink!")]
    await play(home, "Kitchen/sink", "water_leak", *[(False, "1s"), (True, "1s")] * 100)
    assert kinds(home) == ["alert"]


@pytest.mark.parametrize(
    ("topic", "wait"), [("zigbee2mqtt/sink/availability", "1h"), ("zigbee2mqtt/bridge/state", "1h"), ("other", "400d")]
)
async def test_a_dead_leak_sensor_is_unknown_and_told_once(home, topic, wait):
    await home.start(
        LEAK.replace("heartbeat:", "heartbeat:\n  every: 30m" if wait == "1h" else "heartbeat:\n  every: 7d")
    )
    await play(home, "sink", "water_leak", (False, "1m"))
    await home.publish(topic, {"state": "offline"}, retain=True)
    await home.advance(wait)
    assert (kinds(home), status(home, "leak")) == (["failure"], "unknown")


async def test_unanswered_leak(home, broker):
    valve = broker.client("zigbee2mqtt/main_valve/set")
    await home.start(RECIPES["A leak that nobody answers"][0])
    await play(home, "sink", "water_leak", (True, "4m"))
    await home.restart()
    await home.advance("2m")
    await home.restart()
    await home.advance("3h")
    assert [each["kind"] for each in home.notifications(channel="partner")] == ["alert"]
    assert [each["status"] for each in home.results("shut-valve")] == ["ok"]
    assert await home.until(lambda: [each.payload for each in valve.heard]) == [{"state": "OFF"}]


async def test_window(home):
    await home.start(WINDOW)
    for room, heating in (("Kitchen", "heat"), ("Hall", "idle"), ("Cellar", None)):
        await play(home, f"{room}/window", "contact", (False, "0"))
        if heating:
            await play(home, f"{room}/radiator", "running_state", (heating, "0"))
    await home.advance("2h")
    assert told(home) == [("alert", "Kitchen: the window is open and the heating is on.")]


async def test_coordinator(home):
    await home.start(RECIPES["One message when the coordinator dies"][0])
    names = [f"device {number}" for number in range(300)]
    zigbee = devices.Zigbee2Mqtt(home, {name: {"battery": 80} for name in names}, availability=True)
    await zigbee.start()
    await zigbee.report(*names)
    await zigbee.stop()
    await home.advance("2d")
    await zigbee.start()
    await zigbee.report(*names)
    await home.advance("1h")
    assert kinds(home) == ["alert", "resolved"]

    await home.advance("23h")
    await zigbee.report(*names[20:])
    await home.advance("2h")
    first, rest = home.notifications()[2:]
    assert (first["keys"], len(rest["keys"]), rest["key"], rest["message"].count("is offline")) == (None, 19, None, 19)
    state = await home.ask("check/ack", id="offline-devices", keys=rest["keys"])
    assert sum(alert["acknowledged"] for alert in state["alerts"]) == 19


async def test_visitors_and_presses(home):
    await home.start(RECIPES["Each person at the door, and each press of a button"][0])
    for event_id, label in (("1.1-a", "person"), ("2.2-b", "car"), ("3.3-c", "person")):
        for message in devices.frigate_event(event_id, "door", label):
            await home.publish("frigate/events", message)
    await home.restart()
    await home.publish("frigate/events", devices.frigate_event("3.3-c", "door", "person")[-1])
    for payload in ({"action": "single"}, {"action": "single"}, {"battery": 90}, {"action": ""}):
        await home.publish("zigbee2mqtt/doorbell", payload)
    assert [message for _, message in told(home)] == ["Someone is at the door."] * 2 + ["The doorbell rang."] * 2


async def test_backup(home):
    await home.start(BACKUP)
    for _ in range(2):
        await home.publish("backup/done", "")
        await home.advance("24h")
        await home.restart()
    assert (told(home), status(home, "backup")) == ([], "ok")
    await home.advance("3h")
    await home.publish("backup/done", "")
    assert told(home)[0] == ("alert", "The last backup was 1d2h ago.") and kinds(home)[1:] == ["resolved"]


async def test_tasmota(home):
    await home.start(RECIPES["Tasmota"][0])
    for plug, watts in (("kettle", 3100), ("lamp", 5)):
        await home.publish(f"tele/{plug}/LWT", "Online", retain=True)
        await home.publish(f"tele/{plug}/SENSOR", devices.tasmota_sensor(watts))
    await home.publish("tele/lamp/LWT", "Offline", retain=True)
    assert told(home) == [("alert", "kettle draws 3100 W.")]
    assert [each["key"] for each in home.features.checks.state_of("overload")["unknown"]] == ["tele/lamp/SENSOR"]


async def test_shelly(home):
    await home.start(RECIPES["Shelly"][0])
    await home.publish("shelly-heater/events/rpc", devices.shelly_status(apower=2500))
    for _ in range(3):
        await home.publish("shelly-heater/events/rpc", devices.shelly_status(aenergy={"total": 7.1}))
        await home.advance("41m")
    await home.publish("shelly-heater/online", "false", retain=True)
    assert (kinds(home), status(home, "heater")) == (["alert"], "unknown")


async def test_esphome(home):
    await home.start(RECIPES["ESPHome"][0])
    statuses = []
    for topic, payload in (
        ("binary_sensor/high_water/state", "OFF"),
        ("status", "offline"),
        ("status", "online"),
        ("binary_sensor/high_water/state", "ON"),
    ):
        await home.publish(f"sump/{topic}", payload, retain=True)
        statuses.append(status(home, "sump"))
    assert (statuses, kinds(home)) == (["ok", "unknown", "ok", "alert"], ["alert"])


async def test_digest_and_holiday(home):
    await home.start(DIGEST)
    await play(home, "cellar", "humidity", (60, "21h"))
    assert told(home) == []
    await home.ask("heartbeat/mute", **{"for": "2d"})
    await play(home, "cellar", "humidity", (85, "24h"))
    await home.restart()
    assert [(each["job"], "The cellar is damp." in each["message"]) for each in home.notifications()] == [
        ("digest", True)
    ]
    await play(home, "cellar", "humidity", (86, "24h"))
    assert told(home)[-1] == ("notice", "The mute has ended. Still open:\n- Cellar: The cellar is damp.")


async def test_watchdog(home):
    with Receiver() as monitor:
        await home.start(WATCHDOG.replace("https://hc-ping.com/your-uuid", monitor.url))
        await home.advance("1m")
        assert await home.until(lambda: monitor.requests)


async def test_batteries(home):
    await home.start(BATTERIES)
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
    assert told(home) == [("notice", "The washing is done.")] * 2
    assert status(home, "washer") == "ok"


async def test_door(home):
    await home.start(DOOR)
    await home.publish("home/occupied", "on", retain=True)
    await play(home, "front_door", "contact", (False, "10m"))
    assert told(home) == []
    await home.publish("home/occupied", "off", retain=True)
    await home.advance("2m")
    assert told(home) == [("alert", "The front door is open and nobody is home.")]


async def test_silent_sensor(home):
    await home.start(SILENT)
    await play(home, "attic", "temperature", (9, "0"))
    await play(home, "hall", "temperature", (20, "24h"), (20, "2h"))
    assert told(home) == [("alert", "attic has been silent for 1d1h.")]
    await play(home, "attic", "temperature", (9, "0"))
    assert told(home)[1][0] == "resolved"


async def test_medication(home):
    await home.start(MEDICATION)
    await home.advance("20h40m")
    await home.publish("heartbeat2mqtt/job/medication/set", "ack")
    await home.advance("5h")
    assert [kind for kind, _ in told(home)] == ["message", "reminder", "reminder"]


async def test_prose(home, model):
    home.write("workspace/HEARTBEAT.md", CHECKLIST)
    await home.start(PROSE.replace("http://127.0.0.1:11434/v1", model.url))
    await home.publish("zigbee2mqtt/garage_door", {"contact": False}, retain=True)
    verdict = {"check": "checklist", "status": "alert", "message": "The garage is open.", "key": "garage"}
    model.reply(call("mqtt_read", topic="zigbee2mqtt/garage_door"), call("report", checks=[verdict]))
    await home.advance("1h")
    assert "contact" in model.requests[1].messages[-1]["content"]
    assert told(home) == [("alert", "The garage is open.")]
