"""The long forms, for script/faults."""

import argparse
import asyncio
import pickle
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from tests.faults.campaign import Campaign
from tests.faults.checker import Heard, violations
from tests.faults.faults import plan
from tests.faults.host import FAKETIME
from tests.support.brokers import MOSQUITTO

LONGEST_STOP_SECONDS = 5


def run_home(folder, seed, rounds, options):
    campaign, done = Campaign(folder, seed, mount=not options.no_mount), []

    def show(fault):
        done.append(fault.__name__)
        print(f"{folder.name}: round {len(done)} of {rounds}, {fault.__name__}", file=sys.stderr, flush=True)

    try:
        found = violations(campaign.run(plan(Random(seed), rounds), show))
    except Exception:
        found = [f"round {len(done) + 1} did not end: {traceback.format_exc()}"]
    stops = [each.seconds for each in campaign.evidence.exits if each.cause == "SIGTERM"]
    found += [f"exits: SIGTERM took {each:.1f} s" for each in stops if each > LONGEST_STOP_SECONDS]
    (folder / "evidence.pickle").write_bytes(pickle.dumps(campaign.evidence))
    return campaign, done, [f"{folder.name}: {text}" for text in found]


def figures(evidence):
    heard = Heard(evidence.acknowledged)
    return Counter(
        {
            "jobs accepted": len(evidence.definitions),
            "results": len(heard.results),
            **Counter(f"results that are {result['status']}" for result in heard.results.values()),
            "notifications": len(heard.notifications),
            "messages that came again": heard.repeats,
            "device commands": len(evidence.commands),
            "scripts started": len(evidence.scripts),
            **Counter(f"exits by {each.cause}" for each in evidence.exits),
        }
    )


def campaigns(folder, options):
    def run(home):
        rounds = len(range(home, options.rounds, options.homes))
        return run_home(folder / f"home-{home}", f"{options.seed}/{home}", rounds, options)

    with ThreadPoolExecutor(options.homes) as pool:
        homes, done, found = zip(*pool.map(run, range(options.homes)), strict=True)
    totals = sum((figures(home.evidence) for home in homes), Counter())
    totals.update(f"rounds of {name}" for names in done for name in names)
    for name, count in sorted(totals.items()):
        print(f"{count:8,}  {name}")
    if stops := sorted(each.seconds for home in homes for each in home.evidence.exits if each.cause == "SIGTERM"):
        print(f"SIGTERM took {stops[len(stops) // 2]:.2f} s at the median, and {stops[-1]:.2f} s at most.")
    print(f"The full disk was a {homes[0].disk.name}.")
    return [text for texts in found for text in texts]


def year(folder):
    from tests.faults.year import growth, live_a_year

    return growth(asyncio.run(live_a_year(folder)))


def main():
    parser = argparse.ArgumentParser("script/faults", description="See docs/reliability.md.")
    parser.add_argument("--rounds", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--homes", type=int, default=3, help="bridges that share the rounds, side by side")
    parser.add_argument("--no-mount", action="store_true", help="use the real disk, and a file size limit")
    parser.add_argument("--year", action="store_true", help="simulate a year instead")
    options = parser.parse_args()
    if min(options.rounds, options.homes) < 1:
        parser.error("--rounds and --homes must be at least 1")
    if not (MOSQUITTO and (FAKETIME or options.year)):
        parser.error("this needs Mosquitto and libfaketime: apt-get install mosquitto faketime")
    folder, began = Path(tempfile.mkdtemp(prefix="faults-")), time.monotonic()
    found = year(folder) if options.year else campaigns(folder, options)
    print(*found, f"{len(found)} violations, in {(time.monotonic() - began) / 60:.1f} minutes.", sep="\n")
    if found:
        sys.exit(f"The logs and the evidence are in {folder}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
