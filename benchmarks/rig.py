"""A real bridge process and a real Mosquitto, with a subscriber that notes when each message came."""

import json
import math
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from tests.support.brokers import MOSQUITTO, BrokerProcess, eventually
from tests.support.process import Installation


class Subscriber:
    """mosquitto_sub stamps the messages, so that this interpreter's speed is no part of any figure."""

    def __init__(self, broker, *topics):
        filters = [word for topic in (*topics, "ready") for word in ("-t", f"heartbeat2mqtt/{topic}")]
        address = ["-h", "127.0.0.1", "-p", str(broker.port), "--nodelay"]
        subprocess.run(["mosquitto_pub", *address, "-r", "-t", "heartbeat2mqtt/ready", "-m", "{}"], check=True)
        command = ["mosquitto_sub", *address, "-q", "1", "-F", "%U %t %p", *filters]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self._process.stdout.readline()
        self._lines = []
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self._process.stdout:
            self._lines.append(line)

    def take(self, count):
        """The time and the payload of the next messages."""
        eventually(lambda: len(self._lines) >= count, f"{count} messages", timeout=120)
        taken, self._lines[:count] = [line.split(" ", 2) for line in self._lines[:count]], []
        return [(float(moment), json.loads(payload)) for moment, _, payload in taken]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()


@contextmanager
def installation():
    assert MOSQUITTO, "the benchmarks need mosquitto and mosquitto-clients"
    with tempfile.TemporaryDirectory() as folder:
        broker = BrokerProcess(Path(folder, "broker")).start()
        home = Installation(Path(folder, "home"), broker)
        try:
            yield home
        finally:
            if home.process and home.process.poll() is None:
                home.stop()
            broker.close()


def store_jobs(home, count):
    for number in range(count):
        schedule = f"{number % 60} {number // 60 % 24} 29 2 *"
        home.write(f"jobs.d/stored{number}.yaml", f"schedule: {schedule}\nmessage: Job number {number}\n")


def whole_second_in(seconds):
    return math.ceil(time.time() + seconds)


def as_schedule(moment):
    return datetime.fromtimestamp(moment, UTC).isoformat()


def percentile(values, share):
    return sorted(values)[math.ceil(share * len(values)) - 1]
