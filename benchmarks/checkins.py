"""How many check-ins reach the disk in a second, what a flood of them costs an alert, and how periods are learnt."""

import json
import socket
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from statistics import median

from benchmarks.figures import Figure
from benchmarks.probe import Probe, probe_check
from benchmarks.rig import installation, start_watching, with_checks
from benchmarks.usage import Usage
from tests.checkins.month import allowed_delay, month
from tests.support.brokers import free_port

KEY, NAMES, CLIENTS, SECONDS = "benchmark-key", 50, 25, 5
# The rules of learning were made with the seeds below 100.
SEED = 2027


def measure(_):
    port = free_port()
    checks = [{"name": f"job{n}", "watch": {"job": {"checkin": f"job{n}"}}, "when": "job.down"} for n in range(NAMES)]
    config = f"checkins: {json.dumps({'key': KEY, 'port': port})}\n{with_checks([probe_check(), *checks])}"
    with installation() as home, Probe(home.broker.port) as probe, ProcessPoolExecutor(1) as pool:
        pid = start_watching(home, config)
        at_rest = [probe.alert_ms() for _ in range(50)]
        usage, flood = Usage(pid), pool.submit(_flood, port)
        delays = probe.alerts_ms_until(flood)
        (confirmed, seconds), cpu_seconds = flood.result(), usage.cpu_seconds()
        home.kill()
        stored = sum(each["pings"] for each in home.json("checkin", "list")["checkins"])
    yield Figure(f"Time for 500 check-ins from {CLIENTS} clients, each on disk", 500 * seconds / confirmed, "s", 1)
    yield Figure("CPU time for one check-in", 1000 * cpu_seconds / confirmed, "ms")
    yield Figure("Check-ins that got OK, and are gone after a kill", confirmed - stored, limit=0)
    yield Figure("Sensor to alert before that flood, median", median(at_rest), "ms")
    yield Figure("Sensor to alert in that flood, median", median(delays), "ms")
    yield Figure("Sensor to alert in that flood, longest", max(delays), "ms")
    yield from _learning()


def _flood(port):
    """Returns how many got OK, and in how many seconds. Each has a connection of its own, as with curl."""

    def send(client):
        confirmed = 0
        while time.monotonic() < began + SECONDS:
            name = f"job{(client + confirmed * CLIENTS) % NAMES}"
            with socket.create_connection(("127.0.0.1", port)) as connection, connection.makefile("rb") as answer:
                head = f"POST /ping/{KEY}/{name} HTTP/1.1\r\nHost: bridge\r\nContent-Length: 100\r\n\r\n"
                connection.sendall(f"{head}{confirmed:100}".encode())
                assert answer.read().endswith(b"\r\n\r\nOK")
            confirmed += 1
        return confirmed

    began = time.monotonic()
    with ThreadPoolExecutor(CLIENTS) as pool:
        return sum(pool.map(send, range(CLIENTS))), time.monotonic() - began


def _learning():
    jobs = month(SEED)
    late = sum(delay > allowed_delay(job) for job, outcome in jobs for delay in outcome.delays)
    beyond = max(delay - allowed_delay(job) for job, outcome in jobs for delay in outcome.delays_at_change)
    yield Figure(
        "False alarms in a month of 50 jobs with learnt periods", sum(o.false_alarms for _, o in jobs), limit=0
    )
    yield Figure("Runs whose absence would be told after a quarter of the period, or five minutes", late, limit=0)
    yield Figure("How much later than that at a change of the clocks, at most", max(beyond, 0) / 60, "min")
