"""The sensors, which talk to the broker directly, and write down what they said."""

import itertools
import time

import paho.mqtt.client as paho

from tests.faults.sensing.evidence import Incident
from tests.faults.sensing.home import PULSE, gateway_messages, payload
from tests.support.brokers import PATIENCE


class Sensors:
    """One connection serves them all, so the broker gets their messages in order."""

    def __init__(self, port, evidence):
        self._port, self._evidence = port, evidence
        self._numbers = itertools.count(1)
        self._client = None

    @property
    def connected(self):
        return self._client is not None

    def connect(self):
        self._client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self._client.connect("127.0.0.1", self._port, keepalive=0)
        self._client.loop_start()
        for topic, text in gateway_messages().items():
            self.send(topic, text, 0, retain=True)

    def disconnect(self):
        if self._client:
            self._client.disconnect()
            self._client.loop_stop()
            self._client = None

    def begin(self, sensor, **kind):
        incident = Incident(next(self._numbers), sensor, time.monotonic(), **kind)
        self._evidence.rounds[-1].incidents.append(incident)
        self.report(sensor, incident.number)
        incident.pulse = self.pulse()
        return incident

    def end(self, incident):
        incident.ended = min(incident.ended, time.monotonic())
        self.report(incident.sensor, 0)

    def report(self, sensor, number):
        retain = sensor.retained or (sensor.retains_all_well and not number)
        self.send(sensor.topic, payload(sensor, number), sensor.qos, retain=retain)

    def pulse(self):
        """Returns once the broker has all that was sent."""
        number = next(self._numbers)
        self.send(PULSE, number, 1).wait_for_publish(PATIENCE)
        return number

    def send(self, topic, text, qos, *, retain=False):
        return self._client.publish(topic, text, qos, retain)
