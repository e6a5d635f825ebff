"""What the page costs: `python -m benchmarks.page`. It needs Linux and Mosquitto, and stays on loopback.

A real bridge watches 60 devices. The delay from a leak to its notification is taken while the page is flooded.
"""

import json
import multiprocessing
import socket
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psutil

from benchmarks.rig import Subscriber, installation, percentile
from bridge.web.server import MAX_BODY_BYTES
from tests.support.brokers import eventually, free_port, is_listening
from tests.support.zigbee import home_of_60

ALERTS = 200
CLIENTS = 100
CONFIG = """
devices: {zigbee2mqtt: z}
heartbeat:
  tasks:
    - {name: leak, watch: {wet: leak}, when: wet}
    - {name: warm, watch: {rooms: {type: temperature}}, for_each: rooms, when: value > 30}
"""
VIEWS = ["", "check?id=warm", "check-chart?id=warm", "suggestions", "suggestion-chart?id=batteries", "devices", "jobs"]


def get(view):
    return f"GET /{view} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


FLOODS = {
    "no visitor": [],
    "every view, over and over": [get(view) for view in VIEWS],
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
        pool.map(repeat, range(CLIENTS if requests else 0))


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


def publisher(home, topic, *options):
    return ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(home.broker.port), "--nodelay", "-r", "-t", topic, *options]


def delays(home, subscriber):
    with subprocess.Popen(publisher(home, "leak", "-l"), stdin=subprocess.PIPE, text=True, bufsize=1) as sensor:
        time.sleep(0.5)
        for number in range(ALERTS):
            sent = time.time()
            print("off" if number % 2 else "on", file=sensor.stdin)
            yield (subscriber.take(1)[0][0] - sent) * 1000
            time.sleep(0.03)


def memory(home):
    return psutil.Process(home.process.pid).memory_info().rss / 2**20


def main():
    port, devices = free_port(), home_of_60()
    with installation() as home, Subscriber(home.broker, "notify/#") as subscriber:
        retained = {"z/bridge/devices": [each for each, _ in devices], "leak": False}
        retained |= {f"z/{each['friendly_name']}": state for each, state in devices}
        for topic, payload in retained.items():
            subprocess.run(publisher(home, topic, "-m", json.dumps(payload)), check=True)
        home.start(CONFIG)
        home.json("values")  # by then it has subscribed
        without = memory(home)
        home.configure(f"{CONFIG}web: {{port: {port}}}")
        eventually(lambda: is_listening(port), "the page")
        for view in VIEWS:
            assert send(port, get(view)).startswith(b"HTTP/1.1 200"), view
        print(f"Without the page: {without:.0f} MiB. After each view was shown: {memory(home) - without:+.1f} MiB")
        for name, requests in FLOODS.items():
            with flooded(port, requests):
                taken = list(delays(home, subscriber))
            figures = f"median {statistics.median(taken):.0f}, 99% {percentile(taken, 0.99):.0f}, most {max(taken):.0f}"
            print(f"{name}: {figures} ms; {memory(home) - without:+.1f} MiB")


if __name__ == "__main__":
    main()
