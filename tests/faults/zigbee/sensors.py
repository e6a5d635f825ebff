"""The safety sensors of a home, and what their owner does with them. They speak through the real Zigbee2MQTT."""

import itertools
import json
import re
import time

from tests.faults.zigbee.evidence import FIELDS, Alarm, Sensor
from tests.support.brokers import eventually

# Zigbee2MQTT logs a state in one way if it sends it, and in another if it has no broker.
_LOGGED_STATE = re.compile(r"topic:? '(.+?)', payload:? '(\{.*\})")


class Sensors:
    def __init__(self, gateway, evidence):
        self._gateway, self._evidence = gateway, evidence
        self._names = (f"Room {number:03}" for number in itertools.count(1))
        self._alarms = {}
        self.away = []

    @property
    def present(self):
        """Those that are on the network."""
        return [each for each in self._evidence.sensors if each.removed > time.monotonic() and each not in self.away]

    def install(self, kinds, other_devices):
        """Starts Zigbee2MQTT for the first time."""
        devices = {next(self._names): kind for kind in kinds}
        self._gateway.start(devices | other_devices)
        self._evidence.sensors += [Sensor(kind, self._gateway.address(name), [name]) for name, kind in devices.items()]

    def begin(self, sensor):
        if sensor in self.present and sensor not in self._alarms:
            began = time.monotonic()
            self._alarms[sensor] = Alarm(sensor, began, self._say(sensor, alarm=True))
            self._evidence.rounds[-1].alarms.append(self._alarms[sensor])

    def end(self, sensor):
        """Has the sensor say that all is well, whether it had an alarm or not."""
        if sensor in self.present:
            if alarm := self._alarms.pop(sensor, None):
                alarm.ended = time.monotonic()
            self._say(sensor, alarm=False)

    def pair(self, kind, *, rename):
        name, paired = next(self._names), time.monotonic()
        self._evidence.note_step(f"{name} is paired")
        self._gateway.pair(name, kind, rename=rename)
        self._evidence.sensors.append(Sensor(kind, self._gateway.address(name), [name], paired))
        return self._evidence.sensors[-1]

    def leave(self, sensor):
        self._evidence.note_step(f"{sensor.names[0]} leaves")
        self.away.append(sensor)
        self._gateway.leave(sensor.names[0])

    def join(self, sensor):
        self._evidence.note_step(f"{sensor.names[0]} joins")
        self._gateway.join(sensor.names[0])
        self.away.remove(sensor)

    def rename(self, sensor):
        sensor.names.append(next(self._names))
        self._evidence.note_step(f"{sensor.names[0]} is renamed to {sensor.names[-1]}")
        self._gateway.rename(sensor.names[0], sensor.names[-1])

    def remove(self, sensor):
        sensor.removed = time.monotonic()
        self._evidence.note_step(f"{sensor.names[0]} is removed")
        self._gateway.remove(sensor.names[0])

    def are_kept(self, sensors):
        """Says whether Zigbee2MQTT is set to send them all at QoS 1 and retained."""
        options = [self._gateway.options(each.names[0]) for each in sensors]
        return all(each.get("qos") == 1 and each.get("retain") for each in options)

    def _say(self, sensor, *, alarm):
        """Returns the state that Zigbee2MQTT has logged for the report."""
        first = len(self._gateway.lines)
        self._gateway.feed(sensor.names[0], alarm=alarm)

        def logged_state():
            for line in self._gateway.lines[first:]:
                found = _LOGGED_STATE.search(line.text)
                if found and found[1] in sensor.topics and json.loads(found[2]).get(FIELDS[sensor.kind]) is alarm:
                    return json.loads(found[2])
            return None

        return eventually(logged_state, f"Zigbee2MQTT to hear {sensor.names[-1]}")
