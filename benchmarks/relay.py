"""The least that a bridge can do: `python -m benchmarks.relay PORT FOLDER TOPIC [OTHER_FILTER]`.

It answers each message of a probe with one row in SQLite and one notification, and drops all other messages.
"""

import json
import socket
import sqlite3
import subprocess
import sys
from contextlib import contextmanager

import paho.mqtt.client as paho

from benchmarks.probe import LIMIT, Probe
from tests.support.process import ROOT

_BASE = "relay"


@contextmanager
def running_relay(port, folder, *other_filters):
    """Gives the id of its process."""
    command = [sys.executable, "-m", __name__, str(port), str(folder), _BASE, *other_filters]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield process.pid
        finally:
            process.terminate()


@contextmanager
def relay_probe(port, folder, *other_filters, **options):
    with running_relay(port, folder, *other_filters), Probe(port, _BASE, _BASE, **options) as probe:
        yield probe


def _serve(port, folder, topic, *other_filters):
    database = sqlite3.connect(f"{folder}/relay.db", isolation_level=None)
    database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE outbox (payload)")

    def answer(client, _, message):
        if message.topic == topic:
            payload = json.dumps({"kind": "alert" if json.loads(message.payload)["level"] > LIMIT else "resolved"})
            database.execute("INSERT INTO outbox VALUES (?)", (payload,))
            client.publish(f"{_BASE}/notify/default", payload, qos=1)

    client = paho.Client(paho.CallbackAPIVersion.VERSION2)
    client.on_message = answer
    client.on_subscribe = lambda *_: print("ready", flush=True)
    client.connect("127.0.0.1", int(port))
    client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.subscribe([(each, 1) for each in (topic, *other_filters)])
    client.loop_forever()


if __name__ == "__main__":
    _serve(*sys.argv[1:])
