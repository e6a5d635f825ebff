"""How long the commands that only list take to answer, in the default home with ten jobs."""

import time
from statistics import median

from benchmarks.default_home import DEVICES, FEW, DefaultHome
from benchmarks.figures import Figure
from benchmarks.jobs import store_jobs
from benchmarks.rig import installation

ROUNDS = 5
LIMIT_SECONDS = 0.3
LISTS = (
    "job list",
    "job history heartbeat",
    "alert list",
    "alert history",
    "check",
    "values",
    "device list",
    "channel list",
    "channel history",
    "checkin list",
    "recipe list",
    "suggestion list",
    "health",
)


def measure(_):
    with installation() as home:
        yield Figure("`--help`", _seconds(home, "--help"), "s", LIMIT_SECONDS)
        yield Figure("`next`", _seconds(home, "next", "0 9 * * 1-5"), "s", LIMIT_SECONDS)
    for state, seconds in _lists(DEVICES).items():
        for command in LISTS:
            yield Figure(f"`{command}`, {state}", seconds[command], "s", LIMIT_SECONDS)
    for state, seconds in _lists(FEW).items():
        yield Figure(f"The slowest of them with {FEW} devices, {state}", max(seconds.values()), "s", LIMIT_SECONDS)


def _lists(size):
    with installation() as home:
        store_jobs(home, 10)
        DefaultHome(home, size)
        running = {command: _seconds(home, *command.split()) for command in LISTS}
        home.stop()
        stopped = {command: _seconds(home, *command.split(), status=int(command == "health")) for command in LISTS}
    return {"with a bridge": running, "without a bridge": stopped}


def _seconds(home, *arguments, status=0):
    seconds = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        home.run(*arguments, status=status)
        seconds.append(time.perf_counter() - began)
    return median(seconds)
