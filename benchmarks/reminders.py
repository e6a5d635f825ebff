"""Many reminders that fall due in the same second, beside the peers."""

import math
import subprocess
import sys
import time
from datetime import UTC, datetime
from statistics import median

from benchmarks.figures import Figure, percentile
from benchmarks.rig import Subscriber, installation
from tests.support.process import ROOT

REMINDERS, ROUNDS = 100, 5
_LEAD_SECONDS = {"heartbeat2mqtt": 2, "apscheduler": 4, "paho": 2}


def measure(_):
    """The three take turns, so that the machine's mood is the same for each."""
    with installation() as home, Subscriber(home.broker.port, "notify/#") as subscriber:
        client = home.start("").broker.client("heartbeat2mqtt/none")
        rounds = [[_p99_ms(name, home, client, subscriber) for name in _LEAD_SECONDS] for _ in range(ROUNDS)]
    ours, apscheduler, paho = map(median, zip(*rounds, strict=True))
    yield Figure(f"{REMINDERS} reminders, heartbeat2mqtt", ours, "ms")
    yield Figure(f"{REMINDERS} reminders, APScheduler with SQLite", apscheduler, "ms")
    yield Figure(f"{REMINDERS} reminders, paho alone", paho, "ms")
    yield Figure("heartbeat2mqtt against APScheduler", ours / apscheduler, "times", 0.5)
    yield Figure("heartbeat2mqtt against paho alone", ours / paho, "times")


def _p99_ms(name, home, client, subscriber):
    due, peer = math.ceil(time.time() + _LEAD_SECONDS[name]), None
    if name == "heartbeat2mqtt":
        schedule = datetime.fromtimestamp(due, UTC).isoformat()
        for _ in range(REMINDERS):
            client.publish("bridge/request/job/add", {"schedule": schedule, "message": "Take the bins out."})
    else:
        arguments = map(str, (name, home.broker.port, home.folder, due, REMINDERS))
        peer = subprocess.Popen([sys.executable, "-m", "benchmarks.peers", *arguments], cwd=ROOT)
    try:
        time.sleep(max(due + 0.4 - time.time(), 0))
        return 1000 * percentile([moment - due for moment, _ in subscriber.take(REMINDERS)], 0.99)
    finally:
        if peer:
            peer.terminate()
            peer.wait()
