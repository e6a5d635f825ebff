"""How long a large `bridge/devices` takes to load, and how long it delays an alert."""

import gzip
import json
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.figures import Figure
from benchmarks.probe import Probe, probe_check
from benchmarks.rig import Sender, installation, start_watching, with_checks
from benchmarks.usage import peak_memory_mib
from tests.support.brokers import eventually

DEVICES = 3000
LIST_BYTES = 10**7
# So short that no stall of the bridge fits between two messages of the probe.
PAUSE_SECONDS = 0.01
# The checks have all their members a little before the bridge is done.
ALERTS_AFTERWARDS = 20
CHECKS = [
    {"name": kind, "watch": {"all": {"type": kind}}, "for_each": "all", "when": when}
    for kind, when in (("leak", "value"), ("battery_low", "value"), ("online", "not value"))
]


def measure(options):
    if not options.definitions:
        return
    payload = _long_list(options.definitions)
    with installation() as home, Probe(home.broker.port, pause=PAUSE_SECONDS) as probe, ThreadPoolExecutor(1) as pool:
        pid = start_watching(home, f"devices: {{zigbee2mqtt: z}}\n{with_checks([probe_check(), *CHECKS])}")
        client = home.broker.client("heartbeat2mqtt/check/online/state")
        probe.alert_ms()
        loading = pool.submit(_load, home.broker.port, client, payload)
        probe.alerts_ms_until(loading)
        for _ in range(ALERTS_AFTERWARDS):
            probe.alert_ms()
        yield Figure(f"Loading a list of {DEVICES:,} devices", loading.result(), "s", 5)
        yield Figure("Longest delay of an alert meanwhile", probe.longest_ms, "ms", 100)
        yield Figure("Peak memory meanwhile", peak_memory_mib(pid), "MiB", 100)


def _long_list(path):
    models = json.loads(gzip.decompress(path.read_bytes()))[:DEVICES]
    entries = [{"ieee_address": f"0x{n:016x}", "friendly_name": f"d{n}", "definition": m} for n, m in enumerate(models)]
    padding = "x" * max((LIST_BYTES - len(json.dumps(entries))) // DEVICES, 0)
    return json.dumps([entry | {"description": padding} for entry in entries], ensure_ascii=False).encode()


def _load(port, client, payload):
    with Sender(port) as sender:
        sent = sender.send("z/bridge/devices", payload)
        eventually(lambda: any(state["members"] >= DEVICES for state in client.on("check/online/state")[-1:]))
    return time.time() - sent
