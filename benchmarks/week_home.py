"""An invented home of 40 Zigbee2MQTT devices, its 12 checks, ten incidents, and a model that applies fixed rules."""

import json
import math
import random
import re
from typing import NamedTuple

from tests.support.model import call

CHECKS = """
heartbeat:
  every: 30m
  tasks:
    - name: Freezer
      watch: {temp: {topic: zigbee2mqtt/freezer, field: temperature, stale_after: 6h}}
      when: temp > -12
      clear_when: temp < -15
      for: 45m
    - name: Fridge
      watch: {temp: {topic: zigbee2mqtt/fridge, field: temperature}}
      when: temp > 9
      for: 45m
    - name: Leak
      watch: {sensors: {topic: zigbee2mqtt/+, field: water_leak}}
      for_each: sensors
      when: value
    - name: Batteries
      watch: {batteries: {topic: zigbee2mqtt/+, field: battery}}
      for_each: batteries
      when: value < 15
      clear_when: value > 40
    - name: Washer
      watch: {power: {topic: zigbee2mqtt/washer, field: power}}
      arm_when: power > 100
      when: power < 5
      for: 3m
      notify_resolved: false
    - name: Door
      watch:
        closed: {topic: zigbee2mqtt/front_door, field: contact}
        occupied: {topic: zigbee2mqtt/presence, field: presence}
      when: not closed and not occupied
      for: 5m
    - name: Silent
      watch: {devices: {topic: zigbee2mqtt/+, field: linkquality}}
      for_each: devices
      when: age(value) > 6 * 3600
    - name: Air
      watch: {co2: {topic: zigbee2mqtt/air, field: co2}}
      when: co2 > 1200
      prompt: Is this more than cooking or a few guests would explain?
    - name: Cellar
      watch:
        humidity: {topic: zigbee2mqtt/cellar, field: humidity, tolerance: 6}
        temp: {topic: zigbee2mqtt/cellar, field: temperature, tolerance: 3}
      prompt: Is the cellar damp enough for mould to grow?
    - name: Plants
      watch: {soil: {topic: zigbee2mqtt/+, field: soil_moisture, tolerance: 8}}
      prompt: Does a plant need water? The fern suffers sooner than the ficus.
    - name: Heating
      watch:
        temp: {topic: zigbee2mqtt/thermostat, field: local_temperature, tolerance: 1.5}
        target: {topic: zigbee2mqtt/thermostat, field: current_heating_setpoint}
      prompt: Is the heating failing to reach its target?
    - name: Server
      watch: {watts: {topic: zigbee2mqtt/server, field: power, tolerance: 20}}
      prompt: The home server idles near 45 W. Does it seem to be off, or stuck at full load?
"""

RULE_CHECKS = CHECKS[: CHECKS.index("    - name: Air")] + "allow: {read: ['zigbee2mqtt/#']}\n"
CHECKLIST = """
tasks:
  - name: Air
    watch: {co2: {topic: zigbee2mqtt/air, field: co2}}
    prompt: Warn me if the CO2 is above 2000 ppm.
  - name: Cellar
    watch: {humidity: {topic: zigbee2mqtt/cellar, field: humidity}}
    prompt: The cellar should not be more humid than 75%.
  - name: Plants
    watch: {soil: {topic: zigbee2mqtt/+, field: soil_moisture}}
    prompt: Tell me if the soil of any of the plants has been below 25% for half an hour.
  - name: Heating
    watch: {temp: {topic: zigbee2mqtt/thermostat, field: local_temperature}}
    prompt: It must not get colder than 18 degrees.
  - name: Server
    watch: {watts: {topic: zigbee2mqtt/server, field: power}}
    prompt: The server should draw between 10 and 150 W.
"""
"""The five checks that need the model in CHECKS, worded with the limits that its script applies."""


class Episode(NamedTuple):
    """Between two hours of the week, a device's field has this value. Without a field, the device is silent."""

    check: str
    device: str
    field: str | None
    value: object
    start: float
    end: float


INCIDENTS = [
    Episode("freezer", "freezer", "temperature", -6, 19.5, 24),
    Episode("leak", "sink", "water_leak", True, 30, 31),
    Episode("cellar", "cellar", "humidity", 86, 40, 66),
    Episode("washer", "washer", "power", 1800, 50, 52),
    Episode("batteries", "bedroom", "battery", 13, 70, 169),
    Episode("door", "front_door", "contact", False, 94, 96),
    Episode("silent", "attic", None, None, 100, 125),
    Episode("heating", "thermostat", "local_temperature", 16, 115, 121),
    Episode("plants", "fern", "soil_moisture", 14, 130, 150),
    Episode("batteries", "window_2", "battery", 12, 140, 160),
]
FALSE_LEADS = [
    Episode("freezer", "freezer", "temperature", -9, 60, 60.4),
    Episode("fridge", "fridge", "temperature", 11, 78, 78.4),
    Episode("door", "front_door", "contact", False, 30, 32),
    Episode("air", "air", "co2", 1400, 55, 56),
    Episode("server", "server", "power", 90, 86, 87),
    Episode("silent", "hall", None, None, 10, 14),
]
RESTARTS = (20, 58, 104)
"""During a `for` timer, with a model's alert open, and while a sensor is silent."""

_ROOMS = ("bedroom", "attic", "hall", "kitchen", "office", "bath", "nursery", "garage", "lounge", "porch")
_NOISE = {"temperature": 0.3, "local_temperature": 0.2, "humidity": 1, "soil_moisture": 1, "battery": 1, "co2": 30}


def readings(hour: float, noise: random.Random) -> dict[str, dict]:
    """What each device reports at this hour of the week, which starts on Monday at noon."""
    daily = math.sin(2 * math.pi * hour / 24)
    devices = {room: {"temperature": 20 + 2 * daily, "humidity": 50 - 5 * daily} for room in _ROOMS}
    devices |= {name: {"water_leak": False} for name in ("sink", "boiler", "dishwasher", "shower")}
    devices |= {name: {"contact": True} for name in ("front_door", *(f"window_{n}" for n in range(7)))}
    devices |= {name: {"soil_moisture": 46 - hour / 20} for name in ("fern", "ficus")}
    devices |= {"freezer": {"temperature": -18.5}, "fridge": {"temperature": 5}}
    devices |= {"cellar": {"temperature": 12 + daily / 2, "humidity": 60 + 2 * daily}}
    for payload in devices.values():
        payload["battery"] = 85 - hour / 50
    devices |= {f"lamp_{n}": {"state": noise.choice(["ON", "OFF"]), "brightness": 200} for n in range(6)}
    devices |= {"washer": {"power": noise.uniform(0, 2)}, "server": {"power": noise.gauss(45, 3)}}
    devices |= {"air": {"co2": 650 + 150 * daily}, "presence": {"presence": not 92 <= hour < 99}}
    devices |= {"thermostat": {"local_temperature": 20.7 + daily / 3, "current_heating_setpoint": 21}}
    devices |= {"tv": {"power": noise.uniform(0, 120)}, "stairs": {"occupancy": noise.random() < 0.2}}
    for episode in (*INCIDENTS, *FALSE_LEADS):
        if episode.start <= hour < episode.end:
            if episode.field:
                devices[episode.device][episode.field] = episode.value
            else:
                del devices[episode.device]
    for payload in devices.values():
        for field in sorted(payload.keys() & _NOISE.keys()):
            payload[field] = round(noise.gauss(payload[field], _NOISE[field]), 1)
        payload["linkquality"] = noise.randint(40, 200)
    return devices


_RULES = {
    "air": lambda values: values["co2"] > 2000,
    "bedroom": lambda values: not 25 < values["humidity"] < 75,
    "cellar": lambda values: values["humidity"] > 75,
    "plants": lambda values: min(values.values()) < 25,
    "heating": lambda values: values["temp"] < values["target"] - 3,
    "server": lambda values: not 10 < values["watts"] < 150,
}

_MEMORY = "- The home has sensors for climate, leaks and doors."


def _has_problem(check, lines):
    return _RULES[check]({name: float(number) for name, number in re.findall(r"(\S+) = (\S+)", lines)})


def judge_alone(request):
    """The same rules in a small model, which answers only under a JSON schema."""
    if "response_format" not in request.body:
        return _MEMORY
    name, lines = re.search(r"^(\w+): .*<data>\n(.*)\n</data>", request.messages[-1]["content"], re.M | re.S).groups()
    conclusion = "there is a problem" if _has_problem(name.lower(), lines) else "all is fine"
    return json.dumps({"finding": f"It reads {lines.splitlines()[0]}.", "conclusion": conclusion})


def judge(request):
    """Knows only what the prompt says. It reports a problem every time that it is asked, in other words each time."""
    if "report" not in request.tools:  # the nightly `dream` job, whose tokens count too
        return _MEMORY
    verdicts = []
    for check, lines in re.findall(r"^\[(\w+)\]\n((?:\S+ = .*\n?)+)", request.messages[-1]["content"], re.MULTILINE):
        problem = {"status": "alert", "key": check, "message": f"Something is wrong: {lines.splitlines()[0]}."}
        verdicts.append({"check": check} | (problem if _has_problem(check, lines) else {"status": "ok"}))
    return call("report", checks=verdicts)
