"""The default home beside a real Home Assistant: the same messages, from the same broker, at the same time.

Home Assistant has an MQTT entity for each field that the bridge has a type for, automations for smoke, batteries
and a probe, its default recorder, and no dashboard open.
This part runs inside the network namespace of the rig, which `running_rig` starts.
"""

import fcntl
import json
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from types import SimpleNamespace

from benchmarks.default_home import DEVICES, DefaultHome
from benchmarks.figures import Figure
from benchmarks.probe import LIMIT, Probe, in_turns
from benchmarks.relay import relay_probe
from benchmarks.rig import Sender, installation
from benchmarks.traffic import DAY
from benchmarks.usage import Usage, memory_mib
from heartbeat.values.trust import SAVED_AFTER
from tests.e2e.homeassistant.hass import BROKER_PORT, ROOT, Hass, rig

MESSAGES_A_SECOND = DEVICES / 60
_SWITCHES = ("water_leak", "smoke", "contact", "occupancy", "battery_low")
_NUMBERS = ("battery", "temperature", "humidity", "local_temperature", "power")
_RIG = ROOT / "tests/rigs/homeassistant/rig"
_LOCK = Path("/run/heartbeat2mqtt-ha.lock")
# The first save creates the files and the rows, which a day does not repeat.
_SETTLE_SECONDS = SAVED_AFTER.total_seconds() + 10
_TOPIC = "homeassistant-probe"


@contextmanager
def running_rig():
    """Gives the words to put before a command. There is one rig on a machine, so it waits for whoever has that."""
    with _LOCK.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            subprocess.run([_RIG, "start"], check=True)
            yield [_RIG, "exec"]
        finally:
            subprocess.run([_RIG, "stop"], check=True)


def measure(_):
    broker = SimpleNamespace(port=BROKER_PORT, url=f"mqtt://127.0.0.1:{BROKER_PORT}")
    with installation(broker) as installed:
        home = DefaultHome(installed, DEVICES)
        hass, theirs = _start_homeassistant(home.states)
        home.play(MESSAGES_A_SECOND * _SETTLE_SECONDS, MESSAGES_A_SECOND)
        yield from _usage(home, theirs, SAVED_AFTER.total_seconds())
        home.assert_all_is_watched()
        yield from _delays(home, hass, installed.folder)


def _usage(home, theirs, seconds):
    """The bridge saves its values and its history once in that time."""
    usages = Usage(home.pid), Usage(theirs)
    home.play(MESSAGES_A_SECOND * seconds, MESSAGES_A_SECOND)
    yield from _rows("Written a day", [usage.written_bytes() / seconds * DAY / 1e6 for usage in usages], "MB", 0.03)
    yield from _rows("Share of a core", [100 * usage.cpu_seconds() / seconds for usage in usages], "%", 0.33)
    yield from _rows("Memory", [memory_mib(home.pid), memory_mib(theirs)], "MiB", 0.22)


def _delays(home, hass, folder):
    with Sender(BROKER_PORT) as sender:  # `numeric_state` fires on a crossing
        sender.send(_TOPIC, {"level": LIMIT - 1})
    hass.shows("sensor.probe", str(LIMIT - 1))
    time.sleep(1)
    leaking = f"binary_sensor.{_object_id(home.leak_sensors[-1], 'water_leak')}"
    with home.listening(), Probe(BROKER_PORT, _TOPIC, "peer") as theirs, relay_probe(BROKER_PORT, folder) as relay:
        *medians, floor = [median(delays) for delays in in_turns([home, theirs, relay], len(home.leak_sensors))]
    hass.shows(leaking, "on")
    yield from _rows("Sensor to alert", medians, "ms")
    yield Figure("Sensor to alert, a relay that only stores one row", floor, "ms")
    yield Figure("Sensor to alert, against that relay", medians[0] / floor, "times", 1.5)


def _rows(name, values, unit, ratio_limit=None):
    ours, theirs = values
    yield Figure(f"{name}, heartbeat2mqtt", ours, unit)
    yield Figure(f"{name}, Home Assistant", theirs, unit)
    yield Figure(f"{name}, against Home Assistant", ours / theirs, "times", ratio_limit)


def _start_homeassistant(states):
    """Returns a client, and the id of its process."""
    folder = Path(Hass().web.get("/api/config").json()["config_dir"])
    fields = [(name, field) for name, state in states.items() for field in state]

    def entities(wanted, **keys):
        found = [(name, field) for name, field in fields if field in wanted]
        return [_sensor(_object_id(name, field), f"zigbee2mqtt/{name}", field) | keys for name, field in found]

    def watching(domain, wanted, **trigger):
        trigger["entity_id"] = [f"{domain}.{each['name']}" for each in entities(wanted)]
        return {"triggers": [trigger], "actions": [{"action": "mqtt.publish", "data": {"topic": "peer/told"}}]}

    config = {
        "homeassistant": {"time_zone": "Europe/Berlin"},
        "recorder": {},
        "history": {},
        "mqtt": {
            "sensor": [*entities(_NUMBERS), _sensor("probe", _TOPIC, "level")],
            "binary_sensor": entities(_SWITCHES, payload_on="True", payload_off="False"),
        },
        "automation": [
            _automation("alert", above=LIMIT),
            _automation("resolved", below=LIMIT),
            watching("binary_sensor", ["smoke"], trigger="state", to="on"),
            watching("sensor", ["battery"], trigger="numeric_state", below=15),
        ],
    }
    (folder / "configuration.yaml").write_text(json.dumps(config))
    rig("start-hass")
    hass = Hass()
    hass.subscribed("benchmark")
    return hass, int((folder.parent / "hass.pid").read_text())


def _object_id(name, field):
    return f"device_{name.rpartition(' ')[2]}_{field}"


def _sensor(name, topic, field):
    return {"name": name, "state_topic": topic, "value_template": f"{{{{ value_json.{field} }}}}"}


def _automation(kind, **limit):
    payload = f'{{"kind": "{kind}", "message": "Probe: level is {{{{ trigger.to_state.state }}}}."}}'
    return {
        "mode": "queued",
        "triggers": [{"trigger": "numeric_state", "entity_id": "sensor.probe", **limit}],
        "actions": [{"action": "mqtt.publish", "data": {"topic": "peer/notify/default", "payload": payload, "qos": 1}}],
    }
