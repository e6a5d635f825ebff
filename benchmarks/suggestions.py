"""What the suggestions cost in a large home: 500 devices with 2,000 entities in a real Home Assistant.

This part runs inside the network namespace of the rig, which `running_rig` starts.
"""

import random
import resource
import time
from itertools import cycle
from types import SimpleNamespace

from benchmarks.figures import Figure
from benchmarks.rig import Sender, installation
from benchmarks.usage import Usage, memory_mib
from bridge.config.settings import HistorySettings
from bridge.history.columns import Columns, key_of, tick_of
from bridge.history.writer import Batch, Writer
from heartbeat.kinds.device import channel_source
from heartbeat.values.past import Point, SourceField
from tests.e2e.homeassistant.hass import BROKER_PORT, URL, Hass, until

DEVICES, DAYS, DAY = 500, 30, 86400


def _binary(device_class, state="OFF"):
    return {"platform": "binary_sensor", "device_class": device_class}, state


def _number(device_class, unit, state):
    return {"platform": "sensor", "device_class": device_class, "unit_of_measurement": unit}, state


def _driven(platform, state):
    return {"platform": platform, "command_topic": "home/command"}, state


_BATTERY, _VOLTAGE = _number("battery", "%", 90), _number("voltage", "V", 3)
_UPDATE = {"platform": "update"}, {"installed_version": "1", "latest_version": "1"}
_WARM, _HUMID = _number("temperature", "°C", 20), _number("humidity", "%", 50)
_PLUG = [_driven("switch", "OFF"), _number("power", "W", 0), _VOLTAGE, _UPDATE]
# Of each 50 devices: their name, how many there are, and their four entities.
MIX = (
    ("Sink", 4, [_binary("moisture"), _BATTERY, _VOLTAGE, _UPDATE]),
    ("Smoke alarm", 3, [_binary("smoke"), _binary("problem"), _BATTERY, _VOLTAGE]),
    ("Door", 4, [_binary("door"), _BATTERY, _VOLTAGE, _UPDATE]),
    ("Window", 6, [_binary("window"), _BATTERY, _VOLTAGE, _UPDATE]),
    ("Motion", 6, [_binary("motion"), _number("illuminance", "lx", 80), _BATTERY, _UPDATE]),
    ("Room", 6, [_WARM, _HUMID, _BATTERY, _VOLTAGE]),
    ("Cellar", 1, [_WARM, _HUMID, _number("carbon_dioxide", "ppm", 600), _BATTERY]),
    ("Freezer", 1, [_number("temperature", "°C", -18), _HUMID, _BATTERY, _VOLTAGE]),
    ("Lock", 1, [_driven("lock", "LOCKED"), _binary("problem"), _BATTERY, _UPDATE]),
    ("Plug", 8, _PLUG),
    ("Lamp", 10, [_driven("light", "OFF"), _number("signal_strength", "dBm", -60), _VOLTAGE, _UPDATE]),
)
# How often a day each value changes in the history, and between what. The others stay false.
CHANGES = {
    "open": (6, (True, False)),
    "motion": (40, (True, False)),
    "on": (6, (True, False)),
    "unlocked": (6, (True, False)),
    "home": (4, (False, True)),
    "online": (0, (True,)),
    "battery": (1, (90, 89)),
    "power": (48, (5, 60)),
    "temperature": (48, (-18, -19)),
    "humidity": (48, (50, 55)),
    "co2": (48, (600, 700)),
}


def measure(_):
    hass = Hass()
    _announce(hass)
    broker = SimpleNamespace(port=BROKER_PORT, url=f"mqtt://127.0.0.1:{BROKER_PORT}")
    config = f"homeassistant: {{url: '{URL}', token: {hass.token}}}\ndevices: {{homeassistant: true}}\n"
    with installation(broker) as home:
        home.start(config + "history: false")
        until(lambda: len(home.json("device", "list")["devices"]) > DEVICES, 120)
        devices = home.json("device", "list")["devices"]
        home.stop()
        _record(home.folder / "data", devices)
        pid = home.start(config).process.pid
        _settle(pid)
        yield Figure("`suggestion list` with 2,000 entities, CPU of the first", _list_seconds(home, pid), "s", 1)
        yield Figure("The same, CPU of a later one", _list_seconds(home, pid), "s", 1)
        while home.json("suggestion", "accept", "--all")["accepted"]:
            _settle(pid)
        checks = home.json("alert", "list")["checks"]
        assert {check["status"] for check in checks} == {"ok"}, [each for each in checks if each["status"] != "ok"]
        yield Figure("Checks once every suggestion is accepted", len(checks))
        yield Figure("Memory then", memory_mib(pid), "MiB", 65)
        home.stop()
        pid = home.start().process.pid
        _settle(pid)
        yield Figure("Memory after a restart with them", memory_mib(pid), "MiB", 65)


def _list_seconds(home, pid):
    """Counts the command, and the bridge until it has replayed all that the list asked for."""
    usage, before = Usage(pid), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    home.json("suggestion", "list")
    command = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    _settle(pid)
    return command + usage.cpu_seconds()


def _settle(pid):
    """Waits for a second in which the bridge does next to nothing."""

    def is_quiet():
        usage = Usage(pid)
        time.sleep(1)
        return usage.cpu_seconds() < 0.02

    until(is_quiet, 60)


def _announce(hass):
    sorts = cycle((name, entities) for name, count, entities in MIX for _ in range(count))
    with Sender(BROKER_PORT) as sender:
        for number, (name, entities) in zip(range(DEVICES), sorts, strict=False):
            components = {}
            for index, (keys, state) in enumerate(entities):
                topic = f"home/{number}/{index}"
                components[index] = keys | {"unique_id": topic, "state_topic": topic}
                sender.send(topic, state.encode() if isinstance(state, str) else state, retain=True)
            device = {"identifiers": [f"device-{number}"], "name": f"{name} {number}"}
            announcement = {"device": device, "origin": {"name": "benchmark"}, "components": components}
            sender.send(f"homeassistant/device/d{number}/config", announcement, retain=True)
    hass.shows(f"sensor.lamp_{DEVICES - 1}_voltage", "3")
    for state in hass.web.get("/api/states").json():
        if state["entity_id"].startswith("person."):
            hass.set_state(state["entity_id"], "home", **state["attributes"])


def _record(folder, devices):
    """Writes a month of history that ends now."""
    writer, start, chance = Writer(folder, None), time.time() - DAYS * DAY, random.Random(1)
    for day in range(DAYS):
        begin, batch = start + day * DAY, {}
        for device in devices:
            for kind in device["types"]:
                count, values = CHANGES.get(kind, (0, (False,)))
                times = [begin] if day == 0 else []
                times += sorted(begin + chance.uniform(1, DAY) for _ in range(count))
                key = key_of(SourceField(channel_source(device["id"]), kind))
                for index, moment in enumerate(times, start=-len(times)):
                    columns = batch.setdefault(key, Columns(tick_of(begin)))
                    columns.add(Point(moment, values[index % len(values)], moment))
        writer.write(Batch(start, begin + DAY, DAY, batch, {}))
        writer.clean_up(HistorySettings())
    writer.close()
