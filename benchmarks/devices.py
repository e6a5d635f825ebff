"""How long a large `bridge/devices` takes to load, and how long it delays an alert."""

import gzip
import json
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks.figures import Figure
from benchmarks.probe import Probe, probe_check
from benchmarks.relay import relay_probe
from benchmarks.rig import Sender, installation, start_watching, with_checks
from benchmarks.usage import peak_memory_mib
from tests.support.brokers import eventually

DEVICES, ROUNDS = 3000, 5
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
    rounds = [(*_with_the_bridge(payload), _with_a_relay(payload)) for _ in range(ROUNDS)]
    seconds, delays, memory, floors = zip(*rounds, strict=True)
    yield Figure(f"Loading a list of {DEVICES:,} devices, slowest round", max(seconds), "s", 5)
    yield Figure("Peak memory meanwhile", max(memory), "MiB", 100)
    yield Figure("Longest delay of an alert meanwhile, median round", median(delays), "ms", 100)
    yield Figure("The same, worst round", max(delays), "ms", 100)
    yield Figure("The same for a relay that drops the list, median round", median(floors), "ms")
    yield Figure("The same for that relay, worst round", max(floors), "ms")


def _with_the_bridge(payload):
    with installation() as home, Probe(home.broker.port, pause=PAUSE_SECONDS) as probe, ThreadPoolExecutor(1) as pool:
        pid = start_watching(home, f"devices: {{zigbee2mqtt: z}}\n{with_checks([probe_check(), *CHECKS])}")
        client = home.broker.client("heartbeat2mqtt/check/online/state")

        def is_loaded():
            return any(state["members"] >= DEVICES for state in client.on("check/online/state")[-1:])

        loading = pool.submit(_load, home.broker.port, payload, is_loaded)
        longest = _longest_ms(probe, loading)
        return loading.result(), longest, peak_memory_mib(pid)


def _with_a_relay(payload):
    with installation() as home, ThreadPoolExecutor(1) as pool:
        port = home.broker.port
        with relay_probe(port, home.folder.parent, "z/#", pause=PAUSE_SECONDS) as probe:
            return _longest_ms(probe, pool.submit(_load, port, payload, lambda: True))


def _longest_ms(probe, loading):
    probe.alerts_ms_until(loading)
    for _ in range(ALERTS_AFTERWARDS):
        probe.alert_ms()
    return probe.longest_ms


def _long_list(path):
    models = json.loads(gzip.decompress(path.read_bytes()))[:DEVICES]
    entries = [{"ieee_address": f"0x{n:016x}", "friendly_name": f"d{n}", "definition": m} for n, m in enumerate(models)]
    padding = "x" * max((LIST_BYTES - len(json.dumps(entries))) // DEVICES, 0)
    return json.dumps([entry | {"description": padding} for entry in entries], ensure_ascii=False).encode()


def _load(port, payload, is_loaded):
    with Sender(port) as sender:
        sent = sender.send("z/bridge/devices", payload)
        eventually(is_loaded)
    return time.time() - sent
