"""Sixty healthy Zigbee devices, and what each says in a month.

A habit takes a source of chance, and yields the hour of the month and the fields of each report. The month begins at
midnight before a Monday.
"""

from itertools import count
from random import Random
from typing import NamedTuple

from tests.support import zigbee_models as models

DAYS = 30
AWAY = range(17, 22)
"""On these days nobody is at home, and nothing is touched."""
POWER_ON = None
"""In place of fields: the device has got power, and announces itself."""
# A sleeping device does not repeat a report that was lost. For one that reports daily, that would look like its death.
LOST_SHARE, LOST_UP_TO_HOURS = 0.02, 6


def every(hours, fields, *, unplugged=()):
    """Reports by itself, by a clock that is up to 2 % off. `fields` gives them for an hour of the month."""

    def habit(chance):
        for hour in count(chance.uniform(0, hours), hours * chance.uniform(0.98, 1.02)):
            if hour >= 24 * DAYS:
                return
            lost = hours <= LOST_UP_TO_HOURS and chance.random() < LOST_SHARE
            if not lost and int(hour // 24) not in unplugged:
                yield hour, fields(hour, chance)

    return habit


def used(times_a_day, begin, end=(), *, minutes=5):
    """Reports when somebody uses it, by day, and again when that is over."""

    def habit(chance):
        for day in sorted(set(range(DAYS)).difference(AWAY)):
            for _ in range(int(times_a_day + chance.random())):
                hour = 24 * day + chance.uniform(7, 22)
                yield hour, begin
                if end:
                    yield hour + minutes / 60, end

    return habit


def battery(hour, _):
    return {"battery": 92 - int(hour // 100)}


def cell(hour, chance):
    return battery(hour, chance) | {"voltage": chance.choice((2975, 2985, 2995))}


def diagnostics(hour, chance):
    return cell(hour, chance) | {"device_temperature": chance.randint(22, 27)}


def status(name):
    return lambda *_: {name: False, "tamper": False}


def climate(usual):
    return lambda _, chance: {"temperature": round(chance.gauss(usual, 0.7), 1), "humidity": chance.randint(42, 58)}


def air(_, chance):
    return {"co2": chance.randint(450, 1100)}


def valve(_, chance):
    return {"local_temperature": round(chance.gauss(20, 0.6), 1), "running_state": chance.choice(("idle", "heat"))}


def meter(watts):
    return lambda hour, chance: {"power": round(watts * chance.random(), 1), "energy": round(hour * watts / 2000, 2)}


def soil(hour, _):
    """It is watered every six days, and is dry on the last of them."""
    moisture = 60 - int(hour % 144 / 3)
    return {"soil_moisture": moisture, "water_warning": "alarm" if moisture < 20 else "none"}


def weather(hour, chance):
    return {"rain": hour % 90 > 80, "illuminance": chance.randint(0, 900)}


def opened(times_a_day):
    return used(times_a_day, {"contact": False}, {"contact": True})


def passed(times_a_day, field="occupancy"):
    return used(times_a_day, {field: True}, {field: False})


def switched(times_a_day):
    return used(times_a_day, {"state": "ON"}, {"state": "OFF"}, minutes=90)


def pressed(times_a_day):
    return used(times_a_day, {"action": "single"})


class Member(NamedTuple):
    name: str
    model: models.Model
    habits: list
    cache: dict | None = None
    """What it has sent before the month, if that is not its model's whole state."""


ONLY_BATTERY, NOTHING = {"battery": 92}, {}
MEMBERS = [
    Member("Kitchen/sink", models.CHATTY_LEAK_SENSOR, [every(0.85, diagnostics)]),
    Member("Cellar/boiler", models.CHATTY_LEAK_SENSOR, [every(0.85, diagnostics)]),
    Member("Kitchen/dishwasher leak", models.CHATTY_LEAK_SENSOR, [every(1, diagnostics)], ONLY_BATTERY),
    Member("Bathroom/tub", models.LEAK_SENSOR, [every(2, battery)]),
    Member("Laundry/floor", models.LEAK_SENSOR, [every(4, battery)], ONLY_BATTERY),
    Member("Attic/tank", models.LEAK_SENSOR, [every(12, battery)]),
    Member("Garage/drain", models.LEAK_SENSOR, [every(24, battery)], ONLY_BATTERY),
    Member("Hall/smoke", models.SMOKE_ALARM, [every(1, battery), every(4, status("smoke"))]),
    Member("Bedroom/smoke", models.SMOKE_ALARM, [every(6, battery)]),
    Member("Landing/smoke", models.SMOKE_ALARM, [every(12, battery)], ONLY_BATTERY),
    Member("Attic/smoke", models.SMOKE_ALARM, [every(24, battery)]),
    Member("Cellar/carbon monoxide", models.CO_ALARM, [every(8, battery)]),
    Member("Kitchen/gas", models.GAS_ALARM, [every(3, status("gas"))]),
    Member("Front door", models.CONTACT, [every(0.85, cell), opened(6)]),
    Member("Back door", models.CONTACT, [every(4, cell), opened(2)]),
    Member("Garage/door", models.CONTACT, [every(12, cell), opened(2)]),
    Member("Kitchen/window", models.CONTACT, [every(2, cell), opened(1)]),
    Member("Bedroom/window", models.CONTACT, [every(12, cell), opened(1)]),
    Member("Bathroom/window", models.CONTACT, [every(24, cell), opened(3)]),
    Member("Attic/window", models.CONTACT, [every(24, cell)], ONLY_BATTERY),
    Member("Hall/motion", models.MOTION, [every(1, cell), passed(12)]),
    Member("Kitchen/motion", models.MOTION, [every(4, cell), passed(10)]),
    Member("Landing/motion", models.MOTION, [every(12, cell), passed(8)]),
    Member("Cellar/motion", models.MOTION, [every(6, cell), passed(0.3)]),
    Member("Study/presence", models.PRESENCE, [passed(4, "presence")]),
    Member("Guest room/presence", models.PRESENCE, [passed(0.15, "presence")]),
    Member("Living room/air", models.AIR, [every(0.5, air)]),
    Member("Living room/climate", models.CLIMATE, [every(0.5, climate(21)), every(6, cell)]),
    Member("Bedroom/climate", models.CLIMATE, [every(0.85, climate(18)), every(6, cell)]),
    Member("Bathroom/climate", models.CLIMATE, [every(0.5, climate(22)), every(6, cell)]),
    Member("Küche/Klima", models.CLIMATE, [every(1, climate(21)), every(12, cell)]),
    Member("Cellar/climate", models.CLIMATE, [every(3, climate(12)), every(24, cell)]),
    Member("Garden/climate", models.CLIMATE, [every(0.85, climate(4)), every(6, cell)]),
    Member("Freezer", models.CLIMATE, [every(1, climate(-19)), every(6, cell)], {"temperature": -19, "battery": 92}),
    Member("Living room/radiator", models.THERMOSTAT, [every(0.5, valve), every(12, battery)]),
    Member("Bedroom/radiator", models.THERMOSTAT, [every(1, valve), every(12, battery)]),
    Member("Bathroom/radiator", models.THERMOSTAT, [every(1, valve), every(24, battery)]),
    Member("Guest room/radiator", models.THERMOSTAT, [every(4, valve), every(24, battery)]),
    Member("Living room/lamp", models.LAMP, [switched(2)]),
    Member("Kitchen/lamp", models.LAMP, [switched(3)]),
    Member("Bedroom/lamp", models.LAMP, [switched(1)]),
    Member("Study/lamp", models.LAMP, [switched(0.5)]),
    Member("Guest room/lamp", models.LAMP, [switched(0.1)]),
    Member("Hall/lamp on a wall switch", models.LAMP, [used(1, POWER_ON)]),
    Member("Cellar/lamp on a wall switch", models.LAMP, [used(0.15, POWER_ON)]),
    Member("Attic/lamp", models.LAMP, [], NOTHING),
    Member("Fridge plug", models.PLUG, [every(0.25, meter(90))]),
    Member("Television plug", models.PLUG, [every(0.5, meter(60), unplugged=AWAY)]),
    Member("Washer plug", models.PLUG, [used(0.3, {"power": 1900.0}, {"power": 0.0}, minutes=100)]),
    Member("Kettle plug", models.PLUG, [used(3, {"power": 2100.0}, {"power": 0.0})]),
    Member("Fairy lights plug", models.PLUG, []),
    Member("Bedroom/button", models.BUTTON, [every(0.85, cell), pressed(2)]),
    Member("Doorbell", models.BUTTON, [every(24, cell), pressed(0.5)]),
    Member("Living room/remote", models.BUTTON, [pressed(3)]),
    Member("Study/remote", models.BUTTON, [pressed(0.2)]),
    Member("Guest room/remote", models.BUTTON, []),
    Member("Spare button", models.BUTTON, [], NOTHING),
    Member("Ficus", models.SOIL, [every(1, soil), every(24, battery)]),
    Member("Lemon tree", models.SOIL, [every(2, soil), every(24, battery)]),
    Member("Garden/rain", models.RAIN, [every(1, weather), every(12, battery)]),
]


def entries():
    return [member.model.entry(number, member.name) for number, member in enumerate(MEMBERS, start=1)]


def cache():
    states = {member.name: member.model.state if member.cache is None else member.cache for member in MEMBERS}
    return {name: state for name, state in states.items() if state}


def reports(seed):
    """Yields the hour, the device's name and the fields of each report, in no order."""
    for member in MEMBERS:
        chance = Random(f"{seed} {member.name}")
        for habit in member.habits:
            for hour, fields in habit(chance):
                yield hour, member.name, fields
