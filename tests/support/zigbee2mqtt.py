"""Drives the real Zigbee2MQTT of tests/rigs/zigbee2mqtt, whose radio.js lists the kinds of device and the events."""

import functools
import json
import os
import signal
import subprocess
import threading
import time
from contextlib import closing, suppress
from typing import NamedTuple

import pytest
import yaml

from tests.support.brokers import PATIENCE, Listener, eventually
from tests.support.process import ROOT

RUN = ROOT / "tests/rigs/zigbee2mqtt/run"
STARTED = "Zigbee2MQTT started!"
_STOP_SECONDS = 10  # as Docker allows


class Line(NamedTuple):
    time: float
    """By the monotonic clock."""
    text: str


@functools.cache
def install():
    """Installs Zigbee2MQTT unless it is there. Returns what went wrong, or None."""
    done = subprocess.run([RUN, "--install"], capture_output=True, text=True)
    return f"Zigbee2MQTT could not be installed: {done.stderr[-1000:]}" if done.returncode else None


class Zigbee2MQTT:
    """One gateway through all its lives. A `device` is the name that it was added or paired with."""

    def __init__(self, folder, broker):
        self.folder, self._broker = folder, broker
        folder.mkdir(parents=True, exist_ok=True)
        self.kinds = {}
        self.lines = []
        """Its log."""
        self.process = None
        self._first_line = 0

    @property
    def alive(self):
        return self.process is not None and self.process.poll() is None

    @property
    def ready(self):
        return self.alive and self._logged(STARTED, self._first_line)

    @property
    def log(self):
        return "".join(line.text for line in self.lines[:])

    @property
    def settings(self):
        path = self.folder / "configuration.yaml"
        # It is empty for a moment while Zigbee2MQTT writes it.
        return yaml.safe_load(eventually(path.read_text, path.name)) if path.exists() else {}

    def address(self, device):
        return f"0x{list(self.kinds).index(device) + 1:016x}"

    def options(self, device):
        """Returns what configuration.yaml says of the device, such as its `friendly_name`, `qos` and `retain`."""
        return self.settings["devices"].get(self.address(device), {})

    def configure(self, **sections):
        """Replaces sections of configuration.yaml while it is stopped, as in `availability={"enabled": True}`."""
        (self.folder / "configuration.yaml").write_text(yaml.safe_dump(self.settings | sections))

    def start(self, devices=None, *, wait=True):
        """Starts it. `devices` maps the names of further devices, which count as paired long ago, to their kinds."""
        self.stop()
        self.kinds |= devices or {}
        self._first_line = len(self.lines)
        self.process = subprocess.Popen(
            [RUN, self.folder, str(self._broker.port), *map("=".join, (devices or {}).items())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        self._reader = threading.Thread(target=self._read_log, args=(self.process.stdout,), daemon=True)
        self._reader.start()
        if wait:
            self._await_log(STARTED, self._first_line, 4 * PATIENCE)
        return self

    def stop(self, number=signal.SIGTERM):
        if self.process:
            self.process.send_signal(number)
            try:
                self.process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:  # it waits without end for a broker that went before acknowledging
                self.process.kill()
                self.process.wait()
            self._reader.join()
            self.process.stdout.close()
            with suppress(BrokenPipeError):
                self.process.stdin.close()
            self.process = None

    def kill(self):
        self.stop(signal.SIGKILL)

    def restart(self):
        self.start()

    def feed(self, device, **event):
        """Puts an event on the air, and does not wait. Nobody hears it while Zigbee2MQTT is stopped."""
        assert device in self.kinds, device
        if self.process:
            with suppress(BrokenPipeError):
                self.process.stdin.write(json.dumps({"device": device, **event}) + "\n")
                self.process.stdin.flush()

    def report(self, device, **event):
        """Feeds an event, and waits until Zigbee2MQTT has sent the device's state or found that it has no broker."""
        topic = f"{self._base_topic}/{self.options(device)['friendly_name']}"
        self._feed_and_await(f"'{topic}', payload", device, **event)

    def leave(self, device):
        self._feed_and_await("left the network", device, leave=True)

    def join(self, device):
        self._feed_and_await("Successfully interviewed", device, join=True)

    def pair(self, device, kind, *, rename=True):
        """Pairs a new device while it runs. Without `rename`, it keeps its address as its name."""
        self.kinds[device] = kind
        self._feed_and_await("Successfully interviewed", device, pair=kind)
        if rename:
            self.rename(device, device)

    def rename(self, device, name):
        self.request("device/rename", **{"from": self.address(device), "to": name})

    def remove(self, device, **options):
        self.request("device/remove", id=self.address(device), **options)

    def set_options(self, device, **options):
        self.request("device/options", id=self.address(device), options=options)

    def request(self, name, /, **body):
        """Makes a request over MQTT, as its own frontend would, and returns the data of the answer."""
        base = self._base_topic
        with closing(Listener(self._broker.port, [f"{base}/bridge/response/#"], base=base)) as client:
            answer = client.request(name, **body)
        assert answer["status"] == "ok", answer
        return answer["data"]

    @property
    def _base_topic(self):
        return self.settings["mqtt"].get("base_topic", "zigbee2mqtt")

    def _feed_and_await(self, text, device, **event):
        first = len(self.lines)
        self.feed(device, **event)
        self._await_log(text, first)

    def _await_log(self, text, first, timeout=PATIENCE):
        def describe():
            return f"{text}: {self.log[-3000:]}"

        eventually(lambda: self._logged(text, first) or not self.alive, describe, timeout)
        assert self._logged(text, first), describe()

    def _logged(self, text, first):
        return any(text in line.text for line in self.lines[first:])

    def _read_log(self, output):
        with (self.folder / "zigbee2mqtt.log").open("a", buffering=1) as file:
            for text in output:
                self.lines.append(Line(time.monotonic(), text))
                file.write(text)


@pytest.fixture
def zigbee2mqtt_installed(mosquitto):
    if problem := install():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(problem)


@pytest.fixture
def zigbee2mqtt(zigbee2mqtt_installed, tmp_path, idle_broker):
    """One that has not been started. It exits at once unless the broker is running."""
    gateway = Zigbee2MQTT(tmp_path / "zigbee2mqtt", idle_broker)
    yield gateway
    gateway.kill()
