"""What the page adds to the memory, and how soon an alert comes while the page is flooded."""

import multiprocessing
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from benchmarks.figures import Figure, percentile
from benchmarks.probe import Probe, probe_check
from benchmarks.rig import Sender, installation, start_watching, with_checks
from benchmarks.usage import memory_mib
from bridge.web.site import MAX_BODY_BYTES
from tests.support.brokers import eventually, free_port, is_listening
from tests.support.zigbee import home_of_60

ALERTS = 100
CLIENTS = 100
WARM = {"name": "warm", "watch": {"rooms": {"type": "temperature"}}, "for_each": "rooms", "when": "value > 30"}
CONFIG = f"devices: {{zigbee2mqtt: z}}\n{with_checks([probe_check(), WARM])}"
VIEWS = ["", "check?id=warm", "check-chart?id=warm", "suggestions", "suggestion-chart?id=batteries", "devices", "jobs"]
VIEWS += ["recipes", "recipe?id=general", "check-edit?id=warm", "services", "notifications", "lately"]


def get(view):
    return f"GET /{view} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


FLOODS = {
    "requests for every view": [get(view) for view in VIEWS],
    "the largest bodies": [
        f"POST /mute HTTP/1.1\r\nHost: localhost\r\nContent-Length: {MAX_BODY_BYTES}\r\n\r\n".encode()
        + b"x" * MAX_BODY_BYTES
    ],
    "requests that never end": [b"GET / HTTP/1.1\r\nHost: loc"],
}


def send(port, request):
    with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
        connection.sendall(request)
        return connection.makefile("rb").read()


def flood(port, requests):
    def repeat(number):
        while True:
            with suppress(OSError):
                send(port, requests[number % len(requests)])

    with ThreadPoolExecutor(CLIENTS) as pool:
        pool.map(repeat, range(CLIENTS))


@contextmanager
def flooded(port, requests):
    """From a process of its own, so that it does not hold up the measuring."""
    process = multiprocessing.get_context("spawn").Process(target=flood, args=(port, requests))
    process.start()
    try:
        time.sleep(3)
        yield
    finally:
        process.terminate()
        process.join()


def measure(_):
    port, devices = free_port(), home_of_60()
    with installation() as home, Probe(home.broker.port) as probe, Sender(home.broker.port) as sender:
        sender.send("z/bridge/devices", [each for each, _ in devices], retain=True)
        for each, state in devices:
            sender.send(f"z/{each['friendly_name']}", state, retain=True)
        pid = start_watching(home, CONFIG)
        without = memory_mib(pid)
        home.configure(f"{CONFIG}\nweb: {{port: {port}}}")
        eventually(lambda: is_listening(port), "the page")
        for view in VIEWS:
            assert send(port, get(view)).startswith(b"HTTP/1.1 200"), view
        yield Figure("Memory that the page adds, once each view was shown", memory_mib(pid) - without, "MiB", 15)
        for name, requests in FLOODS.items():
            with flooded(port, requests):
                delays = [probe.alert_ms() for _ in range(ALERTS)]
            yield Figure(f"Sensor to alert, p99, under {name}", percentile(delays, 0.99), "ms")
        yield Figure("Memory that the page adds, after these floods", memory_mib(pid) - without, "MiB", 15)
