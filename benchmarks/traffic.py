"""An invented home of climate sensors. Each reports once a minute on average, and two of its fields move each time."""

import random
import time

from benchmarks.rig import Sender

DEVICES = 300
FIELDS = ("temperature", "humidity", "battery")
DAY = 86400


def topic_of(device):
    return f"z/device_{device}"


def field_check(field, when="value > 1000", name=None):
    """Over all devices. By default it never alerts."""
    return {"name": name or field, "watch": {"x": {"topic": "z/+", "field": field}}, "for_each": "x", "when": when}


def home_checks():
    return [field_check(field) for field in FIELDS]


class Traffic:
    """It is the same in each run."""

    def __init__(self, devices=DEVICES):
        self._chance = chance = random.Random(1)
        self._states = [
            [round(chance.uniform(15, 25), 2), round(chance.uniform(30, 70), 1), chance.randrange(100)]
            for _ in range(devices)
        ]

    def one_of_each(self):
        return [self._report(device) for device in range(len(self._states))]

    def over(self, seconds):
        """The second, the topic and the payload of each message."""
        devices, now = len(self._states), 0.0
        while (now := now + self._chance.expovariate(devices / 60)) < seconds:
            yield now, *self._report(self._chance.randrange(devices))

    def _report(self, device):
        state = self._states[device]
        state[0] = round(state[0] + self._chance.gauss(0, 0.05), 2)
        state[1] = round(state[1] + self._chance.gauss(0, 0.2), 1)
        return topic_of(device), dict(zip(FIELDS, state, strict=True)) | {"linkquality": 120, "voltage": 3000}


def send_all(port, messages):
    with Sender(port) as sender:
        for topic, payload in messages:
            sender.send(topic, payload)


def play(port, messages, speed=1):
    """Sends what `Traffic.over` gives, each at its time. Returns how many there were."""
    count, began = 0, time.monotonic()
    with Sender(port) as sender:
        for second, topic, payload in messages:
            time.sleep(max(began + second / speed - time.monotonic(), 0))
            sender.send(topic, payload)
            count += 1
    return count
