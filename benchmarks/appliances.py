"""How well the suggested check finds the end of a wash: `python -m benchmarks.appliances FILE`.

FILE is a gzipped CSV of watts with the columns entity_id, state and last_changed. The figures in
docs/internals/measurements.md are for the machines of the tracebase data set (tracebase.org, ODbL).

Each day is scored by the real engine, with limits that were fitted to that machine's other days. The data has no
labels, so `label_cycles` makes them by a rule, with hindsight.
"""

import csv
import gzip
import statistics
import sys
from collections import Counter, defaultdict
from datetime import UTC, datetime
from itertools import pairwise

from bridge.checks.definitions import define_check
from bridge.suggestions.recipe import load_recipe
from bridge.suggestions.recipe_filling import fill
from bridge.suggestions.recipe_sensors import Home
from heartbeat.replay import RecordedState, Recording, Replay
from heartbeat.suggestions.appliance import Thresholds, fit
from heartbeat.suggestions.names import purposes_of

MINUTE, DAY = 60, 86400
ENTITY = "sensor.power"
ADDED_STANDBY_WATTS = 6


def read_days(path):
    """By machine and day."""
    machines = defaultdict(lambda: defaultdict(list))
    with gzip.open(path, "rt") as file:
        for row in csv.DictReader(file):
            time = datetime.fromisoformat(row["last_changed"]).timestamp()
            machines[row["entity_id"]][time // DAY].append((time, float(row["state"])))
    return {
        name: [sorted(readings) for _, readings in sorted(days.items())]
        for name, days in machines.items()
        if purposes_of(name) & {"washer", "dryer", "dishwasher"}
    }


def label_cycles(day):
    """A cycle is 10 minutes or more above 10 W that use 50 Wh or more, with no pause of 3 minutes.

    Shorter work within 45 minutes after it, such as a last pumping out, belongs to it.
    """
    runs = []
    for (start, watts), (end, _) in pairwise(day):
        if watts > 10:
            if not runs or start - runs[-1][1] >= 3 * MINUTE:
                runs.append([start, end, 0])
            runs[-1][1] = end
            runs[-1][2] += watts * (end - start) / 3600
    cycles = []
    for start, end, watt_hours in runs:
        if end - start >= 10 * MINUTE and watt_hours >= 50:
            cycles.append([start, end])
        elif cycles and start - cycles[-1][1] < 45 * MINUTE:
            cycles[-1][1] = end
    return cycles


def notices(day, thresholds):
    definition = dict(fill(load_recipe("finished"), {"sensors": ENTITY} | thresholds.inputs, Home()).definition)
    records = [RecordedState(datetime.fromtimestamp(time, UTC), ENTITY, watts) for time, watts in day]
    recording = Recording(records[0].time, records[-1].time, records)
    [result] = Replay([define_check("machine", definition)], recording).run()
    return [notice.time.timestamp() for notice in result.notices]


def score(day, told, counts, delays):
    """A notice counts for a cycle until the next one starts, and for an hour at most."""
    cycles, used = label_cycles(day), set()
    for (start, end), (next_start, _) in pairwise([*cycles, (float("inf"), None)]):
        own = [time for time in told if start <= time < min(next_start, end + 60 * MINUTE)]
        used.update(own)
        if day[-1][0] - end < 30 * MINUTE:
            continue  # The day's recording ends too soon to tell.
        counts["cycles"] += 1
        counts["extra"] += max(len(own) - 1, 0)
        if not own:
            counts["missed"] += 1
            counts["missed, as the next load began within 15 min"] += next_start - end < 15 * MINUTE
        elif own[0] < end:
            counts["early"] += 1
        else:
            delays.append((own[0] - end) / MINUTE)
    counts["extra"] += len(set(told) - used)


def measure(machines, thresholds_from, added_watts):
    counts, delays = Counter(early=0, missed=0), []
    for days in machines.values():
        seen = [[(time, watts + added_watts) for time, watts in day] for day in days]
        for index, day in enumerate(days):
            others = [each for other in seen[:index] + seen[index + 1 :] for each in (*other, (other[-1][0], None))]
            thresholds, before = thresholds_from(others), counts["cycles"]
            score(day, notices(seen[index], thresholds), counts, delays)
            counts["cycles with fitted limits"] += counts["cycles"] - before if thresholds.cycles else 0
    delay = f"{statistics.median(delays):.0f} min, at most {max(delays):.0f}" if delays else "none"
    return ", ".join(f"{name}: {count}" for name, count in sorted(counts.items())) + f", median delay: {delay}"


def main(path):
    machines = read_days(path)
    print(f"{len(machines)} machines, {sum(map(len, machines.values()))} days")
    for added_watts in (0, ADDED_STANDBY_WATTS):
        for name, thresholds_from in (("general", lambda _: Thresholds()), ("fitted", fit)):
            print(f"{name} limits, {added_watts} W added: {measure(machines, thresholds_from, added_watts)}")


if __name__ == "__main__":
    main(sys.argv[1])
