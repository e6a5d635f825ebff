"""How soon a push leaves for Home Assistant, while another channel and the camera hang.

Home Assistant is the tests' stand-in, which notes when each call arrives and never serves a picture.
"""

import json
import queue
import time
from statistics import median

from benchmarks.figures import Figure, percentile
from benchmarks.probe import LIMIT, probe_check
from benchmarks.rig import Sender, installation, start_watching, with_checks
from tests.bridge.homeassistant.conftest import StandIn
from tests.support.receivers import HANG, Receiver

ALERTS, PHONES = 60, 3


class _Arrivals(queue.SimpleQueue):
    def append(self, call):
        if call["service_data"]["data"].get("channel") == "alarm_stream":
            self.put(time.time())


def measure(_):
    hass = StandIn()
    hass.calls, hass.services["notify"] = _Arrivals(), {f"mobile_app_phone_{n}": {} for n in range(PHONES)}
    hass.start()
    check = probe_check() | {"priority": "urgent", "deliver": ["stuck", "default"], "image": "camera.hall"}
    with Receiver() as stuck, installation() as home, Sender(home.broker.port) as sender:
        stuck.status = HANG
        channels = {"default": {"phones": "all"}, "stuck": {"webhook": stuck.url}}
        start_watching(home, f"{hass.section}channels: {json.dumps(channels)}\n{with_checks([check])}")
        first, last = zip(*(_delays_ms(sender, hass.calls) for _ in range(ALERTS)), strict=True)
    hass.stop()
    yield Figure("Sensor to the first push", median(first), "ms", 10)
    yield Figure(f"Sensor to the last of {PHONES} pushes", median(last), "ms", 10)
    yield Figure(f"Sensor to the last of {PHONES} pushes, 95th percentile", percentile(last, 0.95), "ms")


def _delays_ms(sender, arrivals):
    sent = sender.send("probe", {"level": LIMIT + 1})
    delays = [1000 * (arrivals.get(timeout=30) - sent) for _ in range(PHONES)]
    time.sleep(0.1)
    sender.send("probe", {"level": LIMIT - 1})
    time.sleep(0.1)
    return delays[0], delays[-1]
