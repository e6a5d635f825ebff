"""Whether a job costs more when many others are stored."""

import time
from statistics import median

from benchmarks.figures import Figure
from benchmarks.rig import Sender, Subscriber, installation
from benchmarks.usage import Usage, memory_mib

RUNS = 10
_ADD = "heartbeat2mqtt/bridge/request/job/add"


def measure(_):
    for count in (10, 10_000):
        with installation() as home:
            store_jobs(home, count)
            with Subscriber(home.broker.port, "bridge/state", "job/+/state") as states:
                began = time.time()
                home.start("")
                moments = [moment for moment, _ in states.take(count + 1)]
            yield Figure(f"{count:,} jobs: from the start to `online`", moments[0] - began, "s", 10)
            yield Figure(f"{count:,} jobs: until each job's state is out", moments[-1] - began, "s")
            time.sleep(3)
            yield from _among_stored(home, f"{count:,} jobs")


def store_jobs(home, count):
    for number in range(count):
        schedule = f"{number % 60} {number // 60 % 24} 29 2 *"
        home.write(f"jobs.d/stored{number}.yaml", f"schedule: {schedule}\nmessage: Job number {number}\n")


def _among_stored(home, name):
    port, pid = home.broker.port, home.process.pid
    with Sender(port) as sender, Subscriber(port, "bridge/response/#") as responses:
        adding = []
        for number in range(30):
            sent = sender.send(_ADD, {"schedule": "in 1d", "message": "x", "transaction": number})
            adding.append(responses.take(1)[0][0] - sent)
        sender.send(_ADD, {"schedule": "* * * * * *", "message": "Tick"})
    yield Figure(f"{name}: `job/add`, from the request to its response", 1000 * median(adding), "ms", 20)
    with Subscriber(port, "notify/#") as notifications:
        notifications.take(2)
        usage = Usage(pid)
        lateness = [moment % 1 for moment, _ in notifications.take(RUNS)]
        written = usage.written_bytes()
    yield Figure(f"{name}: one due job, from its slot to the subscriber", 1000 * median(lateness), "ms", 10)
    yield Figure(f"{name}: written for each run", written / RUNS / 1000, "KB", 64)
    yield Figure(f"{name}: memory", memory_mib(pid), "MiB")
