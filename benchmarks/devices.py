"""How long a large `bridge/devices` takes to load, and how long it delays an alert. It needs Mosquitto.

    python -m benchmarks.devices definitions.json.gz

The file is the one that benchmarks.device_types takes.
"""

import asyncio
import gzip
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import paho.mqtt.client as mqtt
import psutil

from tests.support.brokers import free_port

DEVICES = 3000
LIST_BYTES = 10**7
CONFIG = """
mqtt: {{url: 'mqtt://127.0.0.1:{port}'}}
devices: {{zigbee2mqtt: z}}
heartbeat:
  tasks:
    - {{name: probe, watch: {{wet: {{type: leak, device: probe}}}}, when: wet, priority: urgent}}
    - {{name: leak, watch: {{all: {{type: leak, exclude: probe}}}}, for_each: all, when: value}}
    - {{name: batteries, watch: {{all: {{type: battery_low}}}}, for_each: all, when: value}}
    - {{name: offline, watch: {{all: {{type: online}}}}, for_each: all, when: not value}}
"""
LEAK = {"type": "binary", "name": "water_leak", "property": "water_leak", "access": 1}
PROBE = {"ieee_address": "0xprobe", "friendly_name": "probe", "definition": {"exposes": [LEAK]}}


def long_list(path: Path) -> bytes:
    models = json.loads(gzip.decompress(path.read_bytes()))[:DEVICES]
    entries = [{"ieee_address": f"0x{n:016x}", "friendly_name": f"d{n}", "definition": m} for n, m in enumerate(models)]
    padding = "x" * max((LIST_BYTES - len(json.dumps(entries))) // DEVICES, 0)
    padded = [PROBE, *(entry | {"description": padding} for entry in entries)]
    return json.dumps(padded, ensure_ascii=False).encode()


async def measure(port: int, pid: int, payload: bytes) -> None:
    last: dict[str, Any] = {}
    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    client.on_message = lambda _client, _data, message: last.update({message.topic: json.loads(message.payload)})
    client.connect("127.0.0.1", port)
    client.subscribe([("heartbeat2mqtt/notify/#", 0), ("heartbeat2mqtt/check/offline/state", 0)])
    client.loop_start()

    def members() -> int:
        return int(last.get("heartbeat2mqtt/check/offline/state", {}).get("members", -1))

    async def probe() -> float:
        before = last.get("heartbeat2mqtt/notify/default")
        start = time.monotonic()
        client.publish("z/probe", json.dumps({"water_leak": not before or before["kind"] != "alert"}))
        while last.get("heartbeat2mqtt/notify/default") is before and time.monotonic() - start < 10:
            await asyncio.sleep(0.001)
        return (time.monotonic() - start) * 1000

    client.publish("z/bridge/devices", json.dumps([PROBE]), retain=True)
    while members() < 1:
        await asyncio.sleep(0.05)
    print(f"Without a list being read, the slowest of 10 alerts took {max([await probe() for _ in range(10)]):.0f} ms")
    for what in ("New", "Unchanged", "Unchanged"):
        sender = await asyncio.create_subprocess_exec(
            "mosquitto_pub", "-h", "127.0.0.1", "-p", str(port), "-t", "z/bridge/devices", "-s", stdin=subprocess.PIPE
        )
        cpu_before = cpu_seconds(pid)
        await sender.communicate(payload)
        start, loaded, delays = time.monotonic(), None, []
        while loaded is None or time.monotonic() - start < 2:
            delays.append(await probe())
            await asyncio.sleep(0.05)
            loaded = loaded or (time.monotonic() - start if members() > DEVICES else None)
        took = f", loaded in {loaded:.1f} s" if what == "New" else ""
        print(f"{what} list of {len(payload) / 1e6:.1f} MB{took}; slowest of {len(delays)} alerts {max(delays):.0f} ms")
        print(f"CPU time, with those alerts: {cpu_seconds(pid) - cpu_before:.1f} s;", end=" ")
        print(*(line for line in memory(pid) if line.startswith(("VmRSS", "VmHWM"))))


def cpu_seconds(pid: int) -> float:
    times = psutil.Process(pid).cpu_times()
    return times.user + times.system


def memory(pid: int) -> list[str]:
    return Path(f"/proc/{pid}/status").read_text().splitlines()


def main(path: Path) -> None:
    payload, port = long_list(path), free_port()
    with tempfile.TemporaryDirectory() as folder:
        config, broker_config = Path(folder, "config.yaml"), Path(folder, "mosquitto.conf")
        config.write_text(CONFIG.format(port=port))
        broker_config.write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\nset_tcp_nodelay true\n")
        broker = subprocess.Popen(["mosquitto", "-c", broker_config], stderr=subprocess.DEVNULL)
        time.sleep(0.5)
        bridge = subprocess.Popen(
            [sys.executable, "-m", "bridge", "--config", config, "run"], stdout=subprocess.DEVNULL
        )
        try:
            asyncio.run(asyncio.wait_for(measure(port, bridge.pid, payload), 60))
        finally:
            for process in (bridge, broker):
                process.terminate()
                process.wait()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
