"""How often `overdue` would cry wolf over healthy devices: `python -m benchmarks.overdue FILE`.

FILE is gzipped JSON with, for each device, a list of its longest silence on each day, in seconds. The figures in
docs/internals/measurements.md are for the 83 real devices in the tests of TheThinkingHome/device_sentinel (GPL-3.0).
"""

import gzip
import json
import math
import statistics
import sys

from heartbeat.values.silences import DAYS_TO_LEARN, Silences

DAY = 86400


def deadlines(days):
    """The deadline in force at each day's longest silence. The rest of the day is filled with shorter ones."""
    silences, now = Silences(), 0
    silences.heard(now)
    for day, longest in enumerate(days, start=1):
        yield silences.deadline
        now += longest
        silences.heard(now)
        rest = day * DAY - now
        count = math.ceil(rest / max(longest, 60))
        for step in range(1, count + 1):
            silences.heard(now + rest * step / count)
        now = max(now, day * DAY)


def main(path):
    with gzip.open(path) as file:
        devices = json.load(file)
    rows = [
        (day, longest, deadline)
        for days in devices
        for day, (longest, deadline) in enumerate(zip(days, deadlines(days), strict=True))
    ]
    for name, learnt in (("while learning", False), ("once learnt", True)):
        part = [(longest, deadline) for day, longest, deadline in rows if (day >= DAYS_TO_LEARN) == learnt]
        alarms = sum(longest > deadline for longest, deadline in part)
        median = statistics.median(deadline for _, deadline in part) / 3600
        print(f"{name}: {len(part)} device-days, {alarms} false alarms, median deadline {median:.1f} h")


if __name__ == "__main__":
    main(sys.argv[1])
