"""How long an alert waits while the bridge compacts its history or runs a backtest."""

from concurrent.futures import ThreadPoolExecutor

from benchmarks.figures import Figure
from benchmarks.probe import Probe, probe_check
from benchmarks.recorded import PERIOD_SECONDS, record
from benchmarks.rig import installation, start_watching
from benchmarks.traffic import DEVICES, Traffic, home_checks, send_all
from benchmarks.usage import peak_memory_mib
from bridge.cli.client import ask_bridge

_WORK = {
    "six hours are compacted": ("history/flush", {}),
    "a backtest runs": ("check/backtest", {"id": "humidity", "since": "6h"}),
}


def measure(_):
    """The bridge's first write finds six hours of batches."""
    with installation() as home, Probe(home.broker.port) as probe, ThreadPoolExecutor(1) as pool:
        record(home.folder / "data", DEVICES, PERIOD_SECONDS, 300, clean_up=False)
        pid = start_watching(home, [probe_check(), *home_checks()])
        send_all(home.broker.port, Traffic().one_of_each())
        probe.alert_ms()
        for name, request in _WORK.items():
            delays = probe.alerts_ms_until(pool.submit(next, ask_bridge(home.config_path, *request)))
            yield Figure(f"Longest delay of an alert while {name}", max(delays), "ms", 50)
            yield Figure(f"Peak memory while {name}", peak_memory_mib(pid), "MiB", 60)
