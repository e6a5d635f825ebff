"""What probes cost, beside Prometheus' blackbox exporter on the same sites in the same minute."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks.figures import Figure, percentile
from benchmarks.probe import Probe, in_turns, probe_check
from benchmarks.rig import installation, start_watching, with_checks
from benchmarks.usage import Usage, memory_mib
from tests.support.brokers import free_port

PROBES, HANGING, SECONDS = 200, 50, 60
EXPORTER = shutil.which("prometheus-blackbox-exporter")
# The first probes start at 50 a second, and each first result is a change of state.
_FIRST_ROUND_SECONDS = 10 * PROBES / 50 + 4


def measure(options):
    assert EXPORTER, "this part needs Debian's prometheus-blackbox-exporter"
    with ExitStack() as stack:
        folder, threads = stack.enter_context(tempfile.TemporaryDirectory()), stack.enter_context(ThreadPoolExecutor())
        sites = _run(stack, sys.executable, "-m", "benchmarks.probed_sites", folder, stdout=subprocess.PIPE)
        plain, secure = sites.stdout.readline().split()
        requests = threads.submit(sites.stdout.readlines)
        http, https, ca = f"http://localhost:{plain}", f"https://localhost:{secure}", f"{folder}/ca.pem"
        urls = {
            "many": [f"{http}/many/{n}" for n in range(10 * PROBES)],
            "http": [f"{http}/http/{n}" for n in range(PROBES)],
            "https": [f"{https}/https/{n}" for n in range(PROBES)],
            "mixed": [f"{http}/{'mixed' if n % (PROBES // HANGING) else 'hang'}/{n}" for n in range(PROBES)],
            "none": [],
        }
        homes = {name: stack.enter_context(installation()) for name in urls}
        pids = {"many": start_watching(homes["many"], _config(urls["many"], ca))}
        settled = time.monotonic() + _FIRST_ROUND_SECONDS
        pids |= {name: start_watching(homes[name], _config(urls[name], ca)) for name in urls if name != "many"}
        ports = {"http": free_port(), "https": free_port()}
        pids |= {f"exporter {name}": _start_exporter(stack, folder, port, ca) for name, port in ports.items()}
        alarms = [stack.enter_context(Probe(homes[name].broker.port)) for name in ("mixed", "none")]
        time.sleep(max(settled - time.monotonic(), 2))

        memory_without = memory_mib(pids["none"])
        usages, end = {name: Usage(pid) for name, pid in pids.items()}, time.monotonic() + SECONDS
        scrapes = [threads.submit(_scrape, port, urls[name]) for name, port in ports.items()]
        delays = [[], []]
        while time.monotonic() < end:
            for own, taken in zip(delays, in_turns(alarms, 1), strict=True):
                own += taken
        cpu_ms = {name: 1000 * usage.cpu_seconds() for name, usage in usages.items()}
        for scrape in scrapes:
            scrape.result()
        for name in ports:
            what = f"{PROBES} {name.upper()} probes a minute"
            yield Figure(f"{what}, CPU time of the whole bridge", cpu_ms[name], "ms")
            yield Figure(f"{what}, CPU time of the exporter", cpu_ms[f"exporter {name}"], "ms")
            yield Figure(f"{what}, against the exporter", cpu_ms[name] / cpu_ms[f"exporter {name}"], "times", 1)
            yield Figure(f"{what}, more memory than without", memory_mib(pids[name]) - memory_without, "MiB", 10)
        yield Figure("Ten times as many HTTP probes, CPU time", cpu_ms["many"] / cpu_ms["http"], "times", 12)
        for name, of in (("median", median), ("p99", lambda values: percentile(values, 0.99))):
            later = of(delays[0]) - of(delays[1])
            yield Figure(f"While {HANGING} probes hang, an alarm is later by, {name}", later, "ms", 10)
        sites.terminate()
        offset = _offset_ms(requests.result())
        yield Figure(f"While {HANGING} probes hang, the others are off their time by at most", offset, "ms", 1000)


def _run(stack, *command, **options):
    process = stack.enter_context(subprocess.Popen(command, text=True, **options))
    stack.callback(process.terminate)
    return process


def _config(urls, ca):
    """One check for each URL, and one for an alarm."""
    watches = [{"http": url, "timeout": "50s"} | ({"ca": ca} if url.startswith("https") else {}) for url in urls]
    checks = [{"name": f"s{n}", "watch": {"s": w}, "when": "not s.up", "for": "5m"} for n, w in enumerate(watches)]
    jobs = {f"h{n}": {"heartbeat": {"tasks": checks[n : n + PROBES]}} for n in range(0, len(checks), PROBES)}
    return f"jobs: {json.dumps(jobs)}\n{with_checks([probe_check()])}"


def _start_exporter(stack, folder, port, ca):
    module = {"prober": "http", "http": {"preferred_ip_protocol": "ip4", "tls_config": {"ca_file": ca}}}
    path = Path(folder, f"{port}.yaml")
    path.write_text(json.dumps({"modules": {"site": module}}))
    flags = [f"--config.file={path}", f"--web.listen-address=127.0.0.1:{port}"]
    return _run(stack, EXPORTER, *flags, stderr=subprocess.DEVNULL).pid


def _scrape(port, urls):
    """Asks for each URL once in the minute, evenly and on one connection, as Prometheus does."""
    began = time.monotonic()
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        for number, url in enumerate(urls):
            time.sleep(max(began + number * SECONDS / len(urls) - time.monotonic(), 0))
            connection.request("GET", f"/probe?module=site&target={url}")
            assert b"probe_success 1" in connection.getresponse().read()


def _offset_ms(lines):
    """Returns by how much the time between two requests of one probe was furthest from a minute."""
    times = {}
    for moment, path in map(str.split, lines):
        times.setdefault(path, []).append(float(moment))
    assert all(len(times[f"/many/{n}"]) >= 2 for n in range(10 * PROBES)), "a probe was not made"
    steps = [b - a for path, own in times.items() if path.startswith("/mixed") for a, b in pairwise(own)]
    assert len(steps) >= PROBES - HANGING, "a probe was not made"
    return 1000 * max(abs(step - 60) for step in steps)
