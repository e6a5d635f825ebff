"""Alert latency, throughput and the cost of a quiet beat: `python -m benchmarks.heartbeat`.

It runs the real process against Mosquitto, and measures at a subscriber. The model is a scripted server.
"""

import json
import os
import queue
import random
import socket
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import paho.mqtt.client as paho

from benchmarks.week import prompt_tokens
from benchmarks.week_home import CHECKS, judge, readings
from tests.support.brokers import MOSQUITTO, PATIENCE, BrokerProcess, eventually
from tests.support.model import HANG, ScriptedModel
from tests.support.process import Installation

SAMPLES = 300
RATE, SECONDS = 2000, 20

FIFTH_CHECK = """
    - name: Bedroom
      watch: {humidity: {topic: zigbee2mqtt/bedroom, field: humidity, tolerance: 10}}
      prompt: Is the bedroom too dry or too humid for good sleep?
"""


class Probe:
    """A leak sensor and a subscriber in one client."""

    def __init__(self, port):
        self._arrivals = queue.Queue()
        self._wet = False
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self.client.on_message = lambda _, __, message: self._arrivals.put((time.perf_counter(), message.payload))
        self.client.connect("127.0.0.1", port)
        self.client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.client.subscribe("heartbeat2mqtt/notify/#", 1)
        self.client.loop_start()

    def flip(self):
        """Returns the time at which the message was sent."""
        self._wet, sent = not self._wet, time.perf_counter()
        self.client.publish("zigbee2mqtt/probe", json.dumps({"water_leak": self._wet}))
        return sent

    def milliseconds_since(self, sent):
        arrived, payload = self._arrivals.get(timeout=PATIENCE)
        assert json.loads(payload)["key"] == "zigbee2mqtt/probe", payload
        return 1000 * (arrived - sent)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()


def spread(times):
    p99 = statistics.quantiles(times, n=100, method="inclusive")[98]
    return {"median_ms": round(statistics.median(times), 1), "p99_ms": round(p99, 1), "max_ms": round(max(times), 1)}


def cpu_seconds(pid):
    used = subprocess.run(["ps", "-o", "time=", "-p", str(pid)], capture_output=True, text=True, check=True).stdout
    return sum(float(part) * 60**place for place, part in enumerate(reversed(used.split(":"))))


def latency(probe):
    alerts = []
    for _ in range(SAMPLES):
        alerts.append(probe.milliseconds_since(probe.flip()))
        probe.milliseconds_since(probe.flip())
        time.sleep(0.01)
    return spread(alerts)


def throughput(probe, noise):
    """The probe queues behind the other messages, so a growing backlog would show as a growing delay."""
    messages = [
        (f"zigbee2mqtt/{name}", json.dumps(each)) for _ in range(50) for name, each in readings(0, noise).items()
    ]
    batch, sent, began = RATE // 100, [], time.perf_counter()
    for tick in range(SECONDS * 100):
        for index in range(tick * batch, (tick + 1) * batch):
            probe.client.publish(*messages[index % len(messages)])
        if tick % 10 == 9:
            sent.append(probe.flip())
        time.sleep(max(began + (tick + 1) / 100 - time.perf_counter(), 0))
    rate = round(RATE * SECONDS / (time.perf_counter() - began))
    delays = [probe.milliseconds_since(each) for each in sent]
    quarter = len(delays) // 4
    return {"sent_a_second": rate, "first_quarter": spread(delays[:quarter]), "last_quarter": spread(delays[-quarter:])}


def quiet_beats(listener, model, noise):
    beats = []
    for _ in range(2):
        before = len(model.requests)
        for name, payload in readings(0, noise).items():
            listener.publish(f"/zigbee2mqtt/{name}", payload)
        result = listener.wait(
            "job/heartbeat/result", run_id=listener.request("job/run", id="heartbeat")["data"]["run_id"]
        )
        requests = model.requests[before:]
        tokens = sum(map(prompt_tokens, requests))
        beats.append({"checks_asked": len(result.get("checks", ())), "calls": len(requests), "prompt_tokens": tokens})
    return {"all_five_due": beats[0], "only_noise_since": beats[1]}


def measure(bridge, broker, model):
    noise = random.Random(1)
    model.always(judge)
    bridge.start(f"models: {json.dumps({'main': model.config()})}\n{CHECKS}{FIFTH_CHECK}")
    listener = broker.client("heartbeat2mqtt/bridge/response/#", "heartbeat2mqtt/job/+/result")
    figures = {"load_average": round(os.getloadavg()[0], 1), "quiet_beat": quiet_beats(listener, model, noise)}
    probe = Probe(broker.port)
    figures["latency"] = latency(probe)
    before = cpu_seconds(bridge.process.pid)
    figures["throughput"] = throughput(probe, noise)
    figures["throughput"]["share_of_a_core"] = round((cpu_seconds(bridge.process.pid) - before) / SECONDS, 2)
    model.always(HANG)
    calls = len(model.requests)
    listener.request("check/run", id="cellar")
    eventually(lambda: len(model.requests) > calls)
    figures["latency_while_the_model_hangs"] = latency(probe)
    probe.close()
    return figures


def main():
    if not MOSQUITTO:
        raise SystemExit("This benchmark needs Mosquitto.")
    with tempfile.TemporaryDirectory() as folder:
        broker, model = BrokerProcess(Path(folder, "broker")).start(), ScriptedModel().start()
        bridge = Installation(Path(folder, "home"), broker)
        try:
            print(json.dumps(measure(bridge, broker, model), indent=2))
        finally:
            if bridge.process:
                bridge.stop()
            model.stop()
            broker.close()


if __name__ == "__main__":
    main()
