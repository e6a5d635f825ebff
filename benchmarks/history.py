"""What the history costs: `python -m benchmarks.history [load|load10|replay|alert]`. It needs Linux and Mosquitto.

`load` feeds the bridge's own values and recorder in simulated time, with no broker and no checks.
"""

import asyncio
import json
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.rig import Subscriber, installation, percentile
from bridge.app.bridge import Bridge
from bridge.backtest.history import read_history
from bridge.backtest.plan import Plan
from bridge.checks.definitions import read_definitions
from bridge.cli.client import ask_bridge
from bridge.config.history import HistorySettings
from bridge.config.load import load_config
from bridge.history.columns import Columns, key_of, tick_of
from bridge.history.file import open_to_read
from bridge.history.writer import Batch, Writer
from bridge.util.redaction import Redactor
from heartbeat.values.past import Point, SourceField
from heartbeat.values.watch import Source
from tests.support.clock import FakeClock

FIELDS = ("temperature", "humidity", "battery")
DAY = 86400
PERIOD = 6 * 3600 + 600


def config(when="value > 1000"):
    tasks = [
        {"name": name, "watch": {"x": {"topic": "z/+", "field": name}}, "for_each": "x", "when": "value > 1000"}
        for name in FIELDS
    ]
    tasks[0]["when"] = when
    tasks.append({"name": "leak", "watch": {"wet": "leak"}, "when": "wet"})
    return f"heartbeat: {json.dumps({'tasks': tasks})}"


def messages(devices, seconds):
    """Each device reports once a minute on average, at random times. Two of its fields move each time."""
    chance, now = random.Random(1), 0.0
    states = [[chance.uniform(15, 25), chance.uniform(30, 70), chance.randrange(100)] for _ in range(devices)]
    while (now := now + chance.expovariate(devices / 60)) < seconds:
        state = states[device := chance.randrange(devices)]
        state[0] = round(state[0] + chance.gauss(0, 0.05), 2)
        state[1] = round(state[1] + chance.gauss(0, 0.2), 1)
        yield now, f"z/device_{device}", dict(zip(FIELDS, state, strict=True))


def figure(path, name):
    return int(next(line for line in Path(path).read_text().splitlines() if line.startswith(name)).split()[1])


async def load(devices, seconds):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.yaml").write_text(config())
        clock = FakeClock()
        bridge = Bridge(load_config(Path(folder, "config.yaml")), clock, Redactor())
        async with bridge.opened():
            feed, history = bridge.features.checks.values, bridge.features.history
            await history.start()
            feed.set_outages(dict.fromkeys(feed.values.watches))
            written, cpu, rss = figure("/proc/self/io", "wchar"), time.process_time(), memory("self", "VmRSS")
            last = 0.0
            for now, topic, payload in messages(devices, seconds):
                await clock.advance(timedelta(seconds=now - last), _nothing)
                if now // 60 != last // 60:
                    await asyncio.sleep(0.001)
                last = now
                feed.put_message(topic, json.dumps(payload | {"linkquality": 120, "voltage": 3000}).encode())
            await history.recorder.flush()
            cpu, written = time.process_time() - cpu, figure("/proc/self/io", "wchar") - written
            with closing(open_to_read(Path(folder, "data/history.db"))) as database:
                [(kept,)] = database.execute("SELECT sum(pgsize) FROM dbstat WHERE name LIKE 'chunks%'")
                [(covered,)] = database.execute("SELECT max(uptime) FROM periods")
        print(f"{devices} devices, {seconds / 3600:.1f} simulated hours:")
        print(f"  {written * DAY / seconds / 1e6:.0f} MB written a day, by both databases")
        print(f"  {cpu / seconds:.3%} of a core; memory grew by {memory('self', 'VmHWM') - rss:.0f} MiB at its peak")
        if covered:
            print(f"  30 days would take {kept * 30 * DAY / covered / 1e6:.0f} MB")
        Path(folder, "config.yaml").write_text(config("avg(value, '1h') > 1000"))
        cpu, bridge = time.process_time(), Bridge(load_config(Path(folder, "config.yaml")), clock, Redactor())
        async with bridge.opened():
            opened = time.process_time() - cpu
            await bridge.features.history.start()
            await bridge.features.history.preloading.done.wait()
            loaded = time.process_time() - cpu - opened
        print(f"  a start with avg on each device: {opened:.1f} s of CPU to open, {loaded:.1f} s to load the past")


async def _nothing():
    pass


def memory(process, name):
    return figure(f"/proc/{process}/status", name) / 1024


def record(folder, devices, seconds, batch_seconds, *, clean_up=True):
    """A history that ends now, written without a bridge."""
    folder.mkdir(parents=True, exist_ok=True)
    writer, start, batch, until = Writer(folder, None), time.time() - seconds, {}, batch_seconds
    keys = {}
    for now, topic, payload in messages(devices, seconds):
        if now > until:
            writer.write(Batch(start, start + until, batch_seconds, batch, {}))
            if clean_up:
                writer.clean_up(HistorySettings())
            batch, until = {}, until + batch_seconds
        for name, value in payload.items():
            key = keys.get((topic, name)) or keys.setdefault(
                (topic, name), key_of(SourceField(Source("topic", topic), name))
            )
            batch.setdefault(key, Columns(tick_of(start + now))).add(Point(start + now, value, start + now))
    writer.write(Batch(start, start + seconds, batch_seconds, batch, {}))
    writer.close()


async def replay():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.yaml").write_text(config("avg(value, '1h') > 24"))
        settings = load_config(Path(folder, "config.yaml"))
        record(settings.data_dir, 1, 30 * DAY, 3600)
        lines = [json.dumps([datetime.fromtimestamp(t, UTC).isoformat(), data]) for t, _, data in messages(1, 30 * DAY)]
        plan = Plan([next(iter(read_definitions(settings))).checks["temperature"]], {}, settings)
        cpu = time.process_time()
        for line in lines:
            datetime.fromisoformat(json.loads(line)[0])
        bare, cpu, now = time.process_time() - cpu, time.process_time(), datetime.now(UTC)
        [result] = plan.run(await read_history(settings, plan.watches, now - timedelta(days=30), now)).results
        cpu = time.process_time() - cpu
        print(
            f"{len(lines):,} readings under avg, {result.known:.1%} known: {cpu:.2f} s, {cpu / bare:.0f} times a parse"
        )


def alert(devices=300, seconds=PERIOD):
    """A real process. Its first write finds six hours of batches to compact."""
    with installation() as home, Subscriber(home.broker, "notify/#") as subscriber:
        record(home.folder / "data", devices, seconds, 300, clean_up=False)
        home.start(config())
        home.json("values")  # by then it has subscribed
        print(f"{devices} devices, from a message to its notification:")
        command = [
            "mosquitto_pub",
            "-h",
            "127.0.0.1",
            "-p",
            str(home.broker.port),
            "--nodelay",
            "-r",
            "-t",
            "leak",
            "-l",
        ]
        with subprocess.Popen(command, stdin=subprocess.PIPE, text=True, bufsize=1) as publisher:
            wet = False

            def measure(label, work):
                nonlocal wet
                worker, delays = threading.Thread(target=work), []
                worker.start()
                while worker.is_alive():
                    wet, sent = not wet, time.time()
                    print("on" if wet else "off", file=publisher.stdin)
                    delays.append((subscriber.take(1)[0][0] - sent) * 1000)
                    time.sleep(0.03)
                median, high = statistics.median(delays), percentile(delays, 0.95)
                print(
                    f"  {label}: {len(delays)} alerts, median {median:.0f}, 95% {high:.0f}, most {max(delays):.0f} ms"
                )
                print(f"    peak memory so far: {memory(home.process.pid, 'VmHWM'):.0f} MiB")

            measure("idle", lambda: time.sleep(2))
            measure("compacting", lambda: next(ask_bridge(home.config_path, "history/flush", {})))
            measure(
                "backtest",
                lambda: next(ask_bridge(home.config_path, "check/backtest", {"id": "humidity", "since": "1h"})),
            )


def main():
    parts = {
        "load": lambda: asyncio.run(load(300, PERIOD)),
        "load10": lambda: asyncio.run(load(3000, 910)),
        "replay": lambda: asyncio.run(replay()),
        "alert": alert,
    }
    if sys.argv[1:]:
        parts[sys.argv[1]]()
    for name in () if sys.argv[1:] else parts:  # each in a process of its own, for its peak of memory
        subprocess.run([sys.executable, "-m", "benchmarks.history", name], check=True)


if __name__ == "__main__":
    main()
