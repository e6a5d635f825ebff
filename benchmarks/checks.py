"""What checks cost: `python -m benchmarks.checks [burst] [day] [replay --readings FILE]`. It needs Linux.

`burst` and `day` run the real process against Mosquitto. Times are of the processor, not of the clock.
"""

import argparse
import csv
import gzip
import json
import os
import random
import statistics
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import paho.mqtt.client as paho

from benchmarks.rig import Subscriber, installation
from bridge.backtest.candidates import CHECKS, as_if_in_service
from bridge.backtest.plan import Plan
from bridge.backtest.readings_file import read_readings
from bridge.config.load import Config

DEVICES, MESSAGES_A_SECOND = 300, 5
REPEATS = 3
SETTLE_SECONDS = 2

LEAK = """
heartbeat:
  tasks:
    - {name: Leak, watch: {all: {topic: zigbee2mqtt/+, field: water_leak}}, for_each: all, when: value}
"""
HOME = (
    LEAK
    + """
    - {name: Battery, watch: {all: {topic: zigbee2mqtt/+, field: battery}}, for_each: all, when: value < 15}
    - {name: Frost, watch: {all: {topic: zigbee2mqtt/+, field: temperature}}, for_each: all, when: value < 5}
    - {name: Damp, watch: {all: {topic: zigbee2mqtt/+, field: humidity}}, for_each: all, when: value > 80, for: 1h}
    - {name: Silent, watch: {all: {topic: zigbee2mqtt/+, field: linkquality}}, for_each: all, when: age(all) > 90000}
"""
)
REPLAYED = [
    {"name": "threshold", "watch": {"h": "sensor.bathroom_humidity"}, "when": "h > 80", "for": "30m"},
    {
        "name": "wildcard",
        "watch": {"all": "sensor.*_temperature"},
        "for_each": "all",
        "when": "value < 0",
        "for": "30m",
    },
]


class Usage(NamedTuple):
    cpu_seconds: float
    written_bytes: int
    """To files, its log among them: what it passed to the kernel, or what the kernel wrote for it if that is more."""


def counters(pid):
    io = dict(line.split(": ") for line in Path(f"/proc/{pid}/io").read_text().splitlines())
    nanoseconds = sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return nanoseconds / 1e9, int(io["wchar"]), int(io["write_bytes"])


def usage_since(pid, before):
    cpu, passed, written = (now - earlier for now, earlier in zip(counters(pid), before, strict=True))
    return Usage(cpu, max(passed, written))


class Devices:
    """Zigbee2MQTT's messages, from leak sensors and climate sensors."""

    def __init__(self, broker):
        self._noise = random.Random(1)
        self._client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self._client.connect("127.0.0.1", broker.port)
        self._client.loop_start()

    def send(self, number, **fields):
        noise = self._noise
        common = {"battery": 60 + number % 40, "linkquality": noise.randrange(40, 200), "voltage": 3000}
        climate = {"temperature": round(noise.gauss(21, 0.3), 1), "humidity": round(noise.gauss(50, 1), 1)}
        own = fields or (climate if number % 3 else {"water_leak": False})
        self._client.publish(f"zigbee2mqtt/device{number}", json.dumps(common | own))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()


def one_burst(count):
    with installation() as home, Subscriber(home.broker, "notify/#") as subscriber, Devices(home.broker) as devices:
        pid = home.start(LEAK).process.pid
        time.sleep(SETTLE_SECONDS)
        for number in range(count):
            devices.send(number, water_leak=False)
        time.sleep(SETTLE_SECONDS)
        before = counters(pid)
        for number in range(count):
            devices.send(number, water_leak=True)
        assert len({payload["key"] for _, payload in subscriber.take(count)}) == count
        time.sleep(SETTLE_SECONDS)
        return usage_since(pid, before)


def burst(_):
    runs = {count: [one_burst(count) for _ in range(REPEATS)] for count in (50, 500)}
    cpu = {count: statistics.median(run.cpu_seconds for run in each) for count, each in runs.items()}
    return {
        "cpu_seconds": {count: round(seconds, 3) for count, seconds in cpu.items()},
        "cpu_500_against_50": round(cpu[500] / cpu[50], 1),
        "megabytes_written_for_500": round(max(run.written_bytes for run in runs[500]) / 1e6, 1),
    }


def day(options):
    """Values are saved each five minutes, so the time that is measured is a multiple of that."""
    seconds = options.saves * 300
    with installation() as home, Devices(home.broker) as devices:
        pid = home.start(HOME).process.pid
        time.sleep(SETTLE_SECONDS)
        for number in range(DEVICES):
            devices.send(number)
        time.sleep(5 * SETTLE_SECONDS)
        before, began = counters(pid), time.monotonic()
        for sent in range(seconds * MESSAGES_A_SECOND):
            devices.send(sent % DEVICES)
            time.sleep(max(began + (sent + 1) / MESSAGES_A_SECOND - time.monotonic(), 0))
        used = usage_since(pid, before)
        assert {check["status"] for check in home.json("alert", "list")["checks"]} == {"ok"}
    return {
        "seconds_measured": seconds,
        "megabytes_written_a_day": round(used.written_bytes / seconds * 86400 / 1e6, 1),
        "share_of_a_core": round(used.cpu_seconds / seconds, 4),
    }


def bare_parse(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="") as file:
        rows = csv.reader(file)
        next(rows)
        return [(entity, state, datetime.fromisoformat(changed)) for entity, state, changed in rows]


def timed(work):
    began = time.process_time()
    result = work()
    return time.process_time() - began, result


def replay(options):
    """The checks fit Fraunhofer IBP's Open Smart Home Data (CC BY-SA 4.0), written as a history download."""
    config = Config()
    checks = as_if_in_service(CHECKS(REPLAYED), config)
    parse_seconds = statistics.median(timed(lambda: bare_parse(options.readings))[0] for _ in range(REPEATS))
    read_seconds, recording = timed(lambda: read_readings(options.readings, UTC))
    replay_seconds, results = timed(Plan(checks, {}, config).new_replay(recording).run)
    assert not any(result.problem for result in results), [result.problem for result in results]
    return {
        "readings": len(recording.records),
        "alerts": {result.check.id: result.alert_count for result in results},
        "cpu_seconds": {
            "bare": round(parse_seconds, 2),
            "read": round(read_seconds, 2),
            "replay": round(replay_seconds, 2),
        },
        "against_a_bare_parse": round((read_seconds + replay_seconds) / parse_seconds, 1),
    }


def main():
    parts = {"burst": burst, "day": day, "replay": replay}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; the default is all")
    parser.add_argument("--readings", type=Path, help="a history download, for `replay`")
    parser.add_argument("--saves", type=int, default=2, help="how many times five minutes `day` measures")
    options = parser.parse_args()
    chosen = options.parts or [name for name in parts if options.readings or name != "replay"]
    if set(chosen) - parts.keys() or ("replay" in chosen and not options.readings):
        parser.error(f"the parts are {', '.join(parts)}, and `replay` needs --readings")
    figures = {name: parts[name](options) for name in chosen}
    print(json.dumps({"load_average": round(os.getloadavg()[0], 1)} | figures, indent=2))


if __name__ == "__main__":
    main()
