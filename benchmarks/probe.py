"""A sensor that raises an alert whenever it is asked to, and times it."""

import time

from benchmarks.rig import Sender, Subscriber

# Long enough for all that follows an alert to be over, so that the next one finds its receiver at rest.
PAUSE_SECONDS = 0.03
# A client without TCP_NODELAY, as Home Assistant is, can send nothing while the broker delays an acknowledgement by
# 40 ms. That must be over before its turn, or the other's traffic would count against it.
_BETWEEN_TURNS_SECONDS = 0.07
LIMIT = 50


def probe_check(topic="probe"):
    return {"name": "Probe", "watch": {"level": {"topic": topic, "field": "level"}}, "when": f"level > {LIMIT}"}


class Probe:
    def __init__(self, port, topic="probe", base="heartbeat2mqtt", pause=PAUSE_SECONDS):
        self._topic = topic
        self._pause = pause
        self.longest_ms = 0
        """Of any alert or end of one so far."""
        self._sender = Sender(port)
        self._subscriber = Subscriber(port, "notify/#", base=base)

    def alert_ms(self):
        """From the sensor's message to the alert at a subscriber. The alert is then ended."""
        delay = self._delay_ms(LIMIT + 1, "alert")
        self._delay_ms(LIMIT - 1, "resolved")
        return delay

    def alerts_ms_until(self, future):
        """For as long as other work goes on."""
        delays = [self.alert_ms()]
        while not future.done():
            delays.append(self.alert_ms())
        future.result()
        return delays

    def _delay_ms(self, level, kind):
        sent = self._sender.send(self._topic, {"level": level})
        [(arrived, notification)] = self._subscriber.take(1)
        assert notification["kind"] == kind, notification
        time.sleep(self._pause)
        delay = 1000 * (arrived - sent)
        self.longest_ms = max(self.longest_ms, delay)
        return delay

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._subscriber.__exit__()
        self._sender.__exit__()


def in_turns(probes, count):
    """The delays of each. They take turns, so that the machine's mood is the same for all."""
    delays = [[] for _ in probes]
    for _ in range(count):
        for probe, own in zip(probes, delays, strict=True):
            time.sleep(_BETWEEN_TURNS_SECONDS)
            own.append(probe.alert_ms())
    return delays
