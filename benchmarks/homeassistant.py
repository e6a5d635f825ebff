"""The bridge beside a real Home Assistant: the same messages, from the same broker, at the same time.

Home Assistant has an MQTT sensor for each field that the bridge watches, its default recorder, and no dashboard open.
This part runs inside the network namespace of the rig, which `running_rig` starts.
"""

import fcntl
import json
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from types import SimpleNamespace

from benchmarks.figures import Figure
from benchmarks.probe import LIMIT, Probe, in_turns, probe_check
from benchmarks.relay import relay_probe
from benchmarks.rig import Sender, installation, start_watching
from benchmarks.traffic import DAY, DEVICES, FIELDS, Traffic, home_checks, play, send_all, topic_of
from benchmarks.usage import Usage, memory_mib
from heartbeat.values.trust import SAVED_AFTER
from tests.e2e.homeassistant.hass import BROKER_PORT, ROOT, Hass, rig

ALERTS = 100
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
    hass, theirs = _start_homeassistant()
    broker = SimpleNamespace(port=BROKER_PORT, url=f"mqtt://127.0.0.1:{BROKER_PORT}")
    traffic = Traffic()
    with installation(broker) as home:
        ours = start_watching(home, [probe_check(), *home_checks()])
        send_all(BROKER_PORT, traffic.one_of_each())
        play(BROKER_PORT, traffic.over(_SETTLE_SECONDS))
        yield from _usage(traffic, ours, theirs, SAVED_AFTER.total_seconds())
        topic, payload = traffic.one_of_each()[0]
        send_all(BROKER_PORT, [(topic, payload)])
        hass.shows("sensor.device_0_temperature", str(payload["temperature"]))
        assert {check["status"] for check in home.json("alert", "list")["checks"] if check["id"] != "probe"} == {"ok"}
        yield from _delays(hass, home.folder)


def _usage(traffic, ours, theirs, seconds):
    """The bridge saves its values and its history once in that time."""
    usages = Usage(ours), Usage(theirs)
    play(BROKER_PORT, traffic.over(seconds))
    written = [usage.written_bytes() / seconds * DAY / 1e6 for usage in usages]
    yield from _both("Written a day", *written, "MB")
    yield Figure("Written a day, against Home Assistant", written[0] / written[1], "times", 0.05)
    yield from _both("Share of a core", *(100 * usage.cpu_seconds() / seconds for usage in usages), "%")
    yield from _both("Memory", memory_mib(ours), memory_mib(theirs), "MiB", limit=60)


def _delays(hass, folder):
    with Sender(BROKER_PORT) as sender:  # `numeric_state` fires on a crossing
        sender.send(_TOPIC, {"level": LIMIT - 1})
    hass.shows("sensor.probe", str(LIMIT - 1))
    time.sleep(1)
    with (
        ProcessPoolExecutor(1) as pool,
        Probe(BROKER_PORT) as ours,
        Probe(BROKER_PORT, _TOPIC, "peer") as theirs,
        relay_probe(BROKER_PORT, folder) as relay,
    ):
        background = pool.submit(_play_traffic, ALERTS * 0.45)
        *medians, floor = [median(delays) for delays in in_turns([ours, theirs, relay], ALERTS)]
        background.result()
    yield from _both("Sensor to alert", *medians, "ms")
    yield Figure("Sensor to alert, a relay that only stores one row", floor, "ms")
    yield Figure("Sensor to alert, against Home Assistant", medians[0] / medians[1], "times")


def _play_traffic(seconds):
    play(BROKER_PORT, Traffic().over(seconds))


def _both(name, ours, theirs, unit, limit=None):
    return Figure(f"{name}, heartbeat2mqtt", ours, unit, limit), Figure(f"{name}, Home Assistant", theirs, unit)


def _start_homeassistant():
    """Returns a client, and the id of its process."""
    folder = Path(Hass().web.get("/api/config").json()["config_dir"])
    sensors = [_sensor(f"device {n} {field}", topic_of(n), field) for n in range(DEVICES) for field in FIELDS]
    config = {
        "homeassistant": {"time_zone": "Europe/Berlin"},
        "recorder": {},
        "history": {},
        "mqtt": {"sensor": [*sensors, _sensor("probe", _TOPIC, "level")]},
        "automation": [_automation("alert", above=LIMIT), _automation("resolved", below=LIMIT)],
    }
    (folder / "configuration.yaml").write_text(json.dumps(config))
    rig("start-hass")
    hass = Hass()
    hass.subscribed("benchmark")
    return hass, int((folder.parent / "hass.pid").read_text())


def _sensor(name, topic, field):
    return {"name": name, "state_topic": topic, "value_template": f"{{{{ value_json.{field} }}}}"}


def _automation(kind, **limit):
    payload = f'{{"kind": "{kind}", "message": "Probe: level is {{{{ trigger.to_state.state }}}}."}}'
    return {
        "mode": "queued",
        "triggers": [{"trigger": "numeric_state", "entity_id": "sensor.probe", **limit}],
        "actions": [{"action": "mqtt.publish", "data": {"topic": "peer/notify/default", "payload": payload, "qos": 1}}],
    }
