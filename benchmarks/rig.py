"""A real bridge process and a real Mosquitto, with clients that send to it and note when its messages come."""

import json
import queue
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import paho.mqtt.client as paho

from tests.support.brokers import MOSQUITTO, BrokerProcess
from tests.support.process import Installation

_PATIENCE_SECONDS = 60


@contextmanager
def installation(broker=None, command=None):
    """With a broker of its own, unless one is given. `command` runs another release in place of this checkout."""
    assert MOSQUITTO, "the benchmarks need mosquitto and mosquitto-clients"
    with tempfile.TemporaryDirectory() as folder:
        home = Installation(Path(folder, "home"), broker or BrokerProcess(Path(folder, "broker")).start())
        if command:
            home.command = [command]
            del home.env["PYTHONPATH"]
        try:
            yield home
        finally:
            if home.process and home.process.poll() is None:
                home.stop()
            if broker is None:
                home.broker.close()


def start_watching(home, checks):
    """Returns the id of the process, once it has subscribed to what the checks watch."""
    home.start(checks if isinstance(checks, str) else with_checks(checks))
    time.sleep(1.5)
    return home.process.pid


def with_checks(checks):
    return f"heartbeat: {json.dumps({'tasks': checks})}"


class Sender:
    """It writes to its socket in the caller's thread, so that no hand-over is part of a delay."""

    def __init__(self, port):
        self._client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self._client.connect("127.0.0.1", port, keepalive=0)
        self._client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._client.loop()

    def send(self, topic, payload, *, retain=False):
        """Returns when it was sent."""
        encoded = payload if isinstance(payload, bytes) else json.dumps(payload)
        sent = time.time()
        self._client.publish(topic, encoded, retain=retain)
        while self._client.want_write():
            self._client.loop()
        return sent

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()


class Subscriber:
    """mosquitto_sub stamps the messages, so that this interpreter's speed is no part of any figure."""

    def __init__(self, port, *topics, base="heartbeat2mqtt"):
        filters = [word for topic in (*topics, "ready") for word in ("-t", f"{base}/{topic}")]
        address = ["-h", "127.0.0.1", "-p", str(port), "--nodelay"]
        subprocess.run(["mosquitto_pub", *address, "-r", "-t", f"{base}/ready", "-m", "{}"], check=True)
        command = ["mosquitto_sub", *address, "-q", "1", "-F", "%U %t %p", *filters]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self._process.stdout.readline()
        self._lines = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self._process.stdout:
            self._lines.put(line)

    def take(self, count):
        """The time and the payload of the next messages."""
        lines = [self._lines.get(timeout=_PATIENCE_SECONDS).split(" ", 2) for _ in range(count)]
        return [(float(moment), json.loads(payload)) for moment, _, payload in lines]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()
