"""The sensors of the campaign's home, and the files that watch them."""

import json
import time

from tests.faults.sensing.evidence import Escalation, Sensor
from tests.faults.wire import DEVICE
from tests.support import zigbee

BLIND_AFTER_SECONDS = 5
CHANNELS = ("default", "hook")
PULSE = "sensor/pulse"
LEAK_FILTER = "sensor/leak/+"
PARTNER = "partner"
ESCALATIONS = (Escalation("mains", "shut-valve"), Escalation("mains", "sound-siren", PARTNER, at_once=False))
# Longer than it takes to notice a silent connection.
CLEAR_FOR_SECONDS = 5
GROUP_SECONDS = 1
GATEWAY = "zigbee2mqtt"
_FAR_AHEAD = "2099-01-01T00:00:00+00:00"

_HABITS = [(qos, retained) for qos in (0, 1) for retained in (False, True)]
LEAKS = [Sensor("leaks", f"sensor/leak/{index}", *habits) for index, habits in enumerate(_HABITS)]
LEAKS += [Sensor("leaks", f"sensor/leak/mixed{qos}", qos, retains_all_well=True) for qos in (0, 1)]
SWITCHES = [Sensor(f"on{index}", f"sensor/on/{index}", *habits, False) for index, habits in enumerate(_HABITS)]
BY_TYPE = [Sensor(f"z{index}", f"{GATEWAY}/z{index}", *habits, False) for index, habits in enumerate(_HABITS)]
FLAPPING = Sensor("flapping", "sensor/flapping")
IN_CHECKLIST = Sensor("in-checklist", "sensor/in-checklist")
IN_FILE = Sensor("in-file", "sensor/in-file")
DOORS = [Sensor("doors", f"sensor/door/{index}") for index in range(3)]
MAINS = Sensor("mains", "sensor/mains")
POWER = Sensor("power", "sensor/power")
PUMP = Sensor("pump", "sensor/pump")
WINDOW = Sensor("window", "sensor/window")
FREEZER = Sensor("freezer", "sensor/freezer")
DAMP = Sensor("damp", "sensor/damp")
WALL = Sensor("wall", "sensor/wall", context="sensor/humidity")
HIGH_CONTEXT = 90
TALKATIVE = "sensor/leak/talkative"


def payload(sensor, number):
    """0 means that all is well."""
    if sensor.retains_all_well:
        return json.dumps({"incident": number, "uptime": time.monotonic()})
    if sensor.numbered:
        return json.dumps({"incident": number, "battery": 87})
    if sensor in BY_TYPE:
        return json.dumps({"water_leak": bool(number), "battery": 87})
    return "ON" if number else "OFF"


def gateway_messages():
    """What Zigbee2MQTT retains whenever it has connected."""
    devices = [zigbee.device(index, each.check, zigbee.LEAK, zigbee.BATTERY) for index, each in enumerate(BY_TYPE, 1)]
    return {f"{GATEWAY}/bridge/state": '{"state": "online"}', f"{GATEWAY}/bridge/devices": json.dumps(devices)}


def _check(sensor, **keys):
    watch = {"topic": sensor.topic, "field": "incident"} if sensor.numbered else sensor.topic
    return {
        "name": sensor.check,
        "watch": {"x": watch},
        "when": "x > 0" if sensor.numbered else "x == 'ON'",
        "message": f"Incident <{sensor.check} {{{{ x }}}}>.",
        "priority": "urgent",
        "deliver": list(CHANNELS),
    } | keys


def _check_of_each(sensor, **keys):
    return _check(
        sensor._replace(topic=sensor.topic.rpartition("/")[0] + "/+"),
        for_each="x",
        when="value > 0",
        message=f"Incident <{sensor.check} {{{{ value }}}}>.",
        **keys,
    )


def _check_by_type():
    """It names the device where the others name the check."""
    keys = {"watch": {"x": {"type": "leak"}}, "for_each": "x", "when": "value", "message": "Incident <{{ label }} ON>."}
    return _check(Sensor("by-type", ""), **keys)


def _step(escalation):
    step = {"after": "0s" if escalation.at_once else "1s", "run": escalation.job}
    return step | ({"deliver": escalation.channel} if escalation.channel else {})


class Home:
    """It leaves out each key that the schema of the code under test lacks."""

    def __init__(self, folder, code, mqtt, webhook_url):
        self._schema = (code / "docs/config.schema.json").read_text()
        self._mqtt, self._webhook_url = mqtt, webhook_url
        self.config = folder / "config.yaml"
        self.checklist = folder / "workspace/HEARTBEAT.md"
        self.check_file = folder / f"checks.d/{IN_FILE.check}.yaml"
        self._script = folder / "scripts/chatter.sh"
        self.sensors = [*LEAKS, *SWITCHES, IN_CHECKLIST, *DOORS, MAINS, WINDOW]
        """Those that may have an incident in any round."""
        self.sensors += [IN_FILE] if self.knows("checks_dir") else []
        self.sensors += BY_TYPE if self.knows("zigbee2mqtt") else []

    def knows(self, key):
        return f'"{key}"' in self._schema

    def write_files(self):
        texts = {
            self.config: json.dumps(self._settings(), indent=1),
            self.checklist: f"# Checks\n\ntasks:\n  - {json.dumps(_check(IN_CHECKLIST))}\n",
            self.check_file: json.dumps(_check(IN_FILE)),
            self._script: "seq 100000 | head -c 100000\n",
        }
        for path, text in texts.items():
            path.parent.mkdir(exist_ok=True)
            if not path.exists() or path.read_text() != text:
                path.write_text(text)

    def _known(self, **keys):
        return {key: value for key, value in keys.items() if self.knows(key)}

    def _settings(self):
        tasks = [
            {"name": "pulse", "watch": {"x": PULSE}, "when": "x < 0"},
            _check_of_each(LEAKS[0]),
            *map(_check, SWITCHES),
            _check_of_each(DOORS[0], priority="normal", **self._known(group=f"{GROUP_SECONDS}s")),
            _check(MAINS, **self._known(escalate=list(map(_step, ESCALATIONS)))),
            _check(FLAPPING, **self._known(clear_for=f"{CLEAR_FOR_SECONDS}s")),
            _check(POWER),
            _check(PUMP, **self._known(unless=[POWER.check])),
            _check(WINDOW, priority="normal"),
            _check(FREEZER, **{"for": "1s"}),
            _check(
                WALL,
                watch={"x": {"topic": WALL.topic, "field": "incident"}, "y": WALL.context},
                when=f"x > 0 and y * 2 >= {2 * HIGH_CONTEXT}",
            ),
            _check(DAMP, **{"for": "10m"}),
        ]
        tasks += [_check_by_type()] if self.knows("zigbee2mqtt") else []
        actions = {each.job: {"publish": {"topic": DEVICE, "payload": each.job}} for each in ESCALATIONS}
        actions["marker"] = {"message": "Marker.", "deliver": "hook", "priority": "urgent"}
        actions["chatter"] = {"script": "chatter.sh"}
        schedule = "manual" if self.knows("digest") else _FAR_AHEAD  # the two came together
        return {
            "timezone": "UTC",
            "data_dir": "disk/data",
            "workspace": "workspace",
            "mqtt": self._mqtt,
            "notify": self._known(blind_after=f"{BLIND_AFTER_SECONDS}s"),
            "channels": {"hook": {"webhook": self._webhook_url}, PARTNER: {}},
            "allow": {"read": [IN_CHECKLIST.topic, IN_FILE.topic], "publish": [DEVICE]},
            "heartbeat": {"every": "1h", "tasks": tasks},
            "jobs": {job: {"schedule": schedule} | action for job, action in actions.items()},
        } | ({"devices": {"zigbee2mqtt": GATEWAY}} if self.knows("zigbee2mqtt") else {})
