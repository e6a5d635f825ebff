"""Real brokers on free loopback ports, and a client that records what they send."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import paho.mqtt.client as paho
import pytest

MOSQUITTO = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin:/usr/local/sbin:/opt/homebrew/sbin")
PATIENCE = 30

_EMBEDDED = """
import asyncio, sys
from bridge.config.settings import Mqtt
from bridge.mqtt.embedded import embedded_broker
async def main():
    async with embedded_broker(Mqtt(url=f"embedded://127.0.0.1:{sys.argv[1]}")):
        await asyncio.Event().wait()
asyncio.run(main())
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def eventually(condition, what="the condition", timeout=PATIENCE):
    """Waits for another process. The patience only ends a test that has already failed."""
    give_up = time.monotonic() + timeout
    while not (found := condition()):
        assert time.monotonic() < give_up, f"waited in vain for {what() if callable(what) else what}"
        time.sleep(0.01)
    return found


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class BrokerProcess:
    """Mosquitto if it is installed, else the embedded broker."""

    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.process = None
        self._clients = []

    def start(self, extra="allow_anonymous true", *, persistent=False):
        command = [sys.executable, "-c", _EMBEDDED, str(self.port)]
        if MOSQUITTO:
            self.folder.mkdir(parents=True, exist_ok=True)
            lines = ["user root" if os.geteuid() == 0 else "", "set_tcp_nodelay true", "max_queued_messages 100000"]
            lines += [f"persistence {str(persistent).lower()}", f"persistence_location {self.folder}/"]
            lines += [f"listener {self.port} 127.0.0.1", extra, ""]
            (self.folder / "mosquitto.conf").write_text("\n".join(lines))
            command = [MOSQUITTO, "-c", str(self.folder / "mosquitto.conf")]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        eventually(lambda: is_listening(self.port), "the broker")
        return self

    def stop(self):
        while self.process and self.process.poll() is None:  # Mosquitto loses a signal that comes as it starts.
            self.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(1)
        self.process = None

    def client(self, *filters, **options):
        self._clients.append(Listener(self.port, filters or ["#"], **options))
        return self._clients[-1]

    def close(self):
        self.stop()
        for client in self._clients:
            client.close()


class Heard(NamedTuple):
    topic: str
    payload: object
    retained: bool


class Listener:
    """Topics given to `on`, `wait` and `request` are relative to base_topic, unless they start with '/'."""

    def __init__(self, port, filters, *, base="heartbeat2mqtt", login=None, session=None):
        self.base = base
        self.heard = []
        self.subscribed = threading.Event()
        self._client = paho.Client(paho.CallbackAPIVersion.VERSION2, session or "", clean_session=not session)
        if login:
            self._client.username_pw_set(*login)
        self._client.reconnect_delay_set(0.05, 0.05)
        self._client.on_connect = lambda client, *_: client.subscribe([(name, 1) for name in filters])
        self._client.on_subscribe = lambda *_: self.subscribed.set()
        self._client.on_disconnect = lambda *_: self.subscribed.clear()
        self._client.on_message = self._record
        self._client.connect("127.0.0.1", port)
        self._client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._client.loop_start()
        assert self.subscribed.wait(PATIENCE)

    def _record(self, client, userdata, message):
        try:
            payload = json.loads(message.payload)
        except ValueError:
            payload = message.payload.decode(errors="replace")
        self.heard.append(Heard(message.topic, payload, bool(message.retain)))

    def full(self, topic):
        return topic[1:] if topic.startswith("/") else f"{self.base}/{topic}"

    def on(self, topic, **fields):
        payloads = [each.payload for each in list(self.heard) if paho.topic_matches_sub(self.full(topic), each.topic)]
        if not fields:
            return payloads
        return [each for each in payloads if isinstance(each, dict) and each | fields == each]

    def wait(self, topic, count=1, **fields):
        """The `count`th payload on the topic that has these fields."""
        eventually(lambda: len(self.on(topic, **fields)) >= count, lambda: f"{topic} {fields}: {self.on(topic)[-5:]}")
        return self.on(topic, **fields)[count - 1]

    def publish(self, topic, payload="", *, retain=False, qos=1):
        text = payload if isinstance(payload, str | bytes) else json.dumps(payload)
        self._client.publish(self.full(topic), text, qos=qos, retain=retain).wait_for_publish(PATIENCE)

    def request(self, request_name, /, **body):
        body.setdefault("transaction", uuid.uuid4().hex)
        earlier = len(self.on(f"bridge/response/{request_name}", transaction=body["transaction"]))
        self.publish(f"bridge/request/{request_name}", body)
        return self.wait(f"bridge/response/{request_name}", earlier + 1, transaction=body["transaction"])

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()


@pytest.fixture
def idle_broker(tmp_path):
    """One that has not been started."""
    process = BrokerProcess(tmp_path / "broker")
    yield process
    process.close()


@pytest.fixture
def broker(idle_broker):
    return idle_broker.start()


@pytest.fixture
def mosquitto():
    """Ask for this first in a test that the embedded broker cannot serve."""
    if not MOSQUITTO:
        if os.environ.get("CI"):
            pytest.fail("CI must have Mosquitto")
        pytest.skip("needs Mosquitto")


def refusing_subscriptions(broker, *filters):
    """The lines for `BrokerProcess.start`. Unlike an ACL file, Mosquitto's dynamic security refuses a subscription."""
    plugins = [*Path("/usr/lib").glob("*/mosquitto_dynamic_security.so"), *Path("/usr/lib").glob("mosquitto_dyn*.so")]
    if not plugins:
        pytest.skip("needs Mosquitto's dynamic security plug-in")
    everything = dict.fromkeys(("publishClientSend", "publishClientReceive", "subscribe", "unsubscribe"), True)
    rules = [{"acltype": "subscribeLiteral", "topic": name, "allow": False} for name in filters]
    config = {
        "defaultACLAccess": everything,
        "clients": [],
        "roles": [{"rolename": "limited", "acls": rules}],
        "groups": [{"groupname": "all", "roles": [{"rolename": "limited"}]}],
        "anonymousGroup": "all",
    }
    broker.folder.mkdir(parents=True, exist_ok=True)
    (broker.folder / "rules.json").write_text(json.dumps(config))
    return f"allow_anonymous true\nplugin {plugins[0]}\nplugin_opt_config_file {broker.folder}/rules.json"
