"""Measures the real process through a real Mosquitto: `script/benchmark [PART ...]`. It needs Linux, for /proc."""

import compileall
import json
import pstats
import subprocess
import sys
import time
from datetime import datetime
from statistics import median

import psutil

from benchmarks.rig import Subscriber, as_schedule, installation, percentile, store_jobs, whole_second_in
from tests.support.model import ScriptedModel, say
from tests.support.oversized import start_and_overload
from tests.support.process import ROOT

BURST, ROUNDS, IDLE_SECONDS = 100, 7, 60
MIB = 1024 * 1024


def burst():
    """The three take turns, so that the machine's mood is the same for each."""
    lateness, firsts = {"heartbeat2mqtt": [], "apscheduler": [], "paho": []}, []
    with installation() as home, Subscriber(home.broker, "notify/#") as subscriber:
        client = home.start("").broker.client("heartbeat2mqtt/none")
        for _ in range(ROUNDS):
            for name, figures in lateness.items():
                due, peer = whole_second_in(4), None
                if name == "heartbeat2mqtt":
                    _add_burst(client, due)
                else:
                    arguments = map(str, (name, home.broker.port, home.folder, due, BURST))
                    peer = subprocess.Popen([sys.executable, "-m", "benchmarks.peers", *arguments], cwd=ROOT)
                time.sleep(due + 1 - time.time())
                delays = [moment - due for moment, _ in subscriber.take(BURST)]
                figures.append(percentile(delays, 0.99))
                if peer:
                    peer.terminate()
                    peer.wait()
                else:
                    firsts.append(delays[0])
    for name, figures in lateness.items():
        yield f"{BURST} reminders, p99, {name}", 1000 * median(figures), "ms"
    yield f"{BURST} reminders, the first, heartbeat2mqtt", 1000 * median(firsts), "ms"


def profile():
    """Where the transaction that claims a burst spends its time."""
    with installation() as home, Subscriber(home.broker, "notify/#") as subscriber:
        home.command = [sys.executable, "-m", "benchmarks.profiled"]
        client = home.start("").broker.client("heartbeat2mqtt/none")
        for _ in range(ROUNDS):
            _add_burst(client, whole_second_in(4))
            subscriber.take(BURST)
        home.stop()
        rows = pstats.Stats(str(home.folder / "claims.prof")).stats
    seconds = {name: row[3] for (_, _, name), row in rows.items()}
    calls = {name: row[0] for (_, _, name), row in rows.items()}
    for label, name in (("SQLite", "<method 'execute' of 'sqlite3.Connection' objects>"), ("JSON", "to_json")):
        yield f"Claim, share of {label}", 100 * seconds[name] / seconds["_claim_due"], "%"
        yield f"Claim, calls of {label} for each job", calls[name] / ROUNDS / BURST, ""
    others = [row[2] for (file, _, _), row in rows.items() if file.startswith(str(ROOT))]
    yield "Claim, share of the costliest function of ours", 100 * max(others) / seconds["_claim_due"], "%"


def _add_burst(client, due):
    for _ in range(BURST):
        client.publish("bridge/request/job/add", {"schedule": as_schedule(due), "message": "Take the bins out."})


def scale():
    for count in (10, 1000, 10_000):
        with installation() as home, Subscriber(home.broker, "notify/#") as notifications:
            store_jobs(home, count)
            with Subscriber(home.broker, "bridge/state", "job/+/state") as states:
                began = time.time()
                home.start("")
                moments = [moment for moment, _ in states.take(count + 1)]
            yield f"Start with {count} jobs, until online", moments[0] - began, "s"
            yield f"Start with {count} jobs, until all states are out", moments[-1] - began, "s"
            time.sleep(5)
            yield from _among_stored(home, notifications, count)


def _among_stored(home, notifications, count):
    client, process = home.broker.client("heartbeat2mqtt/none"), psutil.Process(home.process.pid)
    adding = []
    with Subscriber(home.broker, "bridge/response/#") as responses:
        for number in range(30):
            began = time.time()
            client.publish("bridge/request/job/add", {"schedule": "in 1d", "message": "x", "transaction": number})
            adding.append(responses.take(1)[0][0] - began)
    yield f"Add one job to {count}", 1000 * median(adding), "ms"
    client.publish("bridge/request/job/add", {"schedule": "* * * * * *", "message": "Tick"})
    notifications.take(3)
    time.sleep(0.5)
    written = process.io_counters().write_chars
    time.sleep(20)
    written = process.io_counters().write_chars - written
    yield f"One due among {count}", 1000 * median(moment % 1 for moment, _ in notifications.take(20)), "ms"
    yield f"Written per run among {count}", written / 20 / 1000, "KB"
    yield f"Memory with {count} jobs", process.memory_info().rss / MIB, "MiB"


def footprint():
    model = ScriptedModel()
    model.start()
    model.always(say("Wear a coat."))
    jobs = {"ask": {"schedule": "0 7 29 2 *", "prompt": "What should I wear?"}}
    config = f"models: {json.dumps({'main': model.config()})}\njobs: {json.dumps(jobs)}\nheartbeat: {{every: 1h}}"
    with installation() as home:
        home.write("workspace/HEARTBEAT.md", "# Heartbeat\n\n- Is the garage shut?\n")
        process = psutil.Process(home.start(config).process.pid)
        time.sleep(5)
        cpu, stamps = _cpu_seconds(process), _stamps(home)
        time.sleep(IDLE_SECONDS)
        yield "Idle, share of a core", 100 * (_cpu_seconds(process) - cpu) / IDLE_SECONDS, "%"
        yield "Idle, files written", len(_stamps(home) - stamps), ""
        yield "Memory, idle", process.memory_info().rss / MIB, "MiB"
        for _ in range(20):
            assert home.json("job", "run", "ask")["run"]["status"] == "ok"
        yield "Memory, after 20 model calls", process.memory_info().rss / MIB, "MiB"
    model.stop()


def commands():
    with installation() as home:
        home.configure("heartbeat:")
        store_jobs(home, 10)
        yield "--help", _time(home, "--help"), "s"
        yield "next", _time(home, "next", "0 9 * * 1-5"), "s"
        yield "job list, with no bridge", _time(home, "job", "list"), "s"
        yield "job list, with a bridge", _time(home.start(), "job", "list"), "s"


def overload():
    with installation() as home, Subscriber(home.broker, "notify/tick") as notifications:
        client = start_and_overload(home)
        time.sleep(2)
        ticks = notifications.take(len(client.on("job/tick/result", status="ok")))
        slots = {result["run_id"]: result["due"] for result in client.on("job/tick/result")}
    lateness = [moment - datetime.fromisoformat(slots[tick["run_id"]]).timestamp() for moment, tick in ticks]
    yield "Slots missed while oversized input is refused", len(client.on("job/tick/result", status="missed")), ""
    yield "Worst lateness while oversized input is refused", 1000 * max(lateness), "ms"


def _time(home, *arguments):
    seconds = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        home.run(*arguments)
        seconds.append(time.perf_counter() - began)
    return median(seconds)


def _cpu_seconds(process):
    """psutil counts in ticks of 10 ms, which is too coarse for this."""
    threads = (ROOT / f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def _stamps(home):
    return {(path, path.stat().st_mtime_ns) for path in home.folder.rglob("*")}


PARTS = {part.__name__: part for part in (burst, profile, scale, footprint, commands, overload)}

if __name__ == "__main__":
    for package in ("bridge", "cron", "heartbeat"):
        compileall.compile_dir(ROOT / package, quiet=1)  # as pip does, and as a first start does where it may
    for part in sys.argv[1:] or PARTS:
        for name, figure, unit in PARTS[part]():
            print(f"{name:<52}{figure:>9.3g} {unit}", flush=True)
