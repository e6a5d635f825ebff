"""How long the command line takes to answer."""

import time
from statistics import median

from benchmarks.figures import Figure
from benchmarks.jobs import store_jobs
from benchmarks.rig import installation

ROUNDS = 5


def measure(_):
    with installation() as home:
        home.configure("heartbeat:")
        store_jobs(home, 10)
        yield _timed("`--help`", home, "--help")
        yield _timed("`next`", home, "next", "0 9 * * 1-5")
        yield _timed("`job list`, without a bridge", home, "job", "list")
        yield _timed("`job list`, with a bridge", home.start(), "job", "list")


def _timed(name, home, *arguments):
    seconds = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        home.run(*arguments)
        seconds.append(time.perf_counter() - began)
    return Figure(name, median(seconds), "s", 0.4)
