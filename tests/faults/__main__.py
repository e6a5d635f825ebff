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
from functools import partial
from pathlib import Path
from random import Random

from tests.faults import faults as job_faults
from tests.faults.answers import campaign as answers
from tests.faults.answers import checker as answer_checker
from tests.faults.campaign import Campaign
from tests.faults.checker import Heard, violations
from tests.faults.checkins import campaign as checkins
from tests.faults.checkins import checker as checkin_checker
from tests.faults.host import FAKETIME
from tests.faults.sensing import campaign as sensing
from tests.faults.sensing import faults as sensing_faults
from tests.faults.sensing.checker import Audit
from tests.faults.sensing.home import PARTNER
from tests.faults.zigbee import campaign as zigbee
from tests.faults.zigbee import checker as zigbee_checker
from tests.faults.zigbee import faults as zigbee_faults
from tests.faults.zigbee.timeline import timeline
from tests.support import ntfy, zigbee2mqtt
from tests.support.brokers import MOSQUITTO, PATIENCE
from tests.support.process import ROOT

MAX_STOP_SECONDS = 5
VERSIONS = ("3.1.1", "5")


def judge_jobs(evidence):
    heard = Heard(evidence.acknowledged)
    figures = {
        "jobs accepted": len(evidence.definitions),
        "results": len(heard.results),
        **Counter(f"results that are {result['status']}" for result in heard.results.values()),
        "notifications": len(heard.notifications),
        "messages that came again": heard.repeats,
        "device commands": len(evidence.commands),
        "scripts started": len(evidence.scripts),
    }
    return violations(evidence), Counter(figures)


def judge_sensing(evidence):
    audit = Audit(evidence)
    incidents = [incident for each in evidence.rounds for incident in each.incidents]
    figures = {
        "incidents": len(incidents),
        **{f"incidents {outcome}": count for outcome, count in audit.outcomes.items()},
        **Counter(f"incidents of the check {each.sensor.check}" for each in incidents),
        **Counter(f"violations of the kind '{each.promise}'" for each in audit.violations),
        "rounds under a mute": sum(each.muted for each in evidence.rounds),
        "incidents under the mute or `unless`": sum(
            incident.sensor.check in each.held_until for each in evidence.rounds for incident in each.incidents
        ),
        "notifications": len(audit.notifications),
        "notifications to the second person": sum(n["channel"] == PARTNER for n in audit.notifications.values()),
        "notifications that are grouped": sum(n["tag"].startswith("group.") for n in audit.notifications.values()),
        "notifications that came again": len(evidence.arrivals) - len(audit.notifications),
        "device commands": len(evidence.commands),
        "runs that were reported as failed or interrupted": len(evidence.failed_runs),
    }
    return list(map(str, audit.violations)), Counter(figures)


def judge_zigbee(evidence):
    audit = zigbee_checker.Audit(evidence)
    figures = {
        "alarms": sum(len(each.alarms) for each in evidence.rounds),
        **{f"alarms {outcome}": count for outcome, count in audit.outcomes.items()},
        **Counter(f"violations of the kind '{each.promise}'" for each in audit.violations),
        **Counter(f"notifications of the kind {each.payload['kind']}" for each in audit.arrivals),
        **Counter(f"rounds of {each.fault}" for each in evidence.rounds),
        **Counter(f"exits by {each.cause}" for each in evidence.exits),
    }
    return list(map(str, audit.violations)), Counter(figures)


def judge_answers(evidence):
    return answer_checker.violations(evidence), answer_checker.figures(evidence)


def judge_checkins(evidence):
    figures = {
        "check-ins sent": sum(each.sent for each in evidence.counts),
        "check-ins that got OK": sum(len(each.confirmed) for each in evidence.counts),
        "webhooks that got OK": len(evidence.confirmed_hooks),
    }
    return checkin_checker.violations(evidence), Counter(figures)


def zigbee_homes(folder, options):
    """Returns a function for each home, which runs it and gives its evidence, its violations and its figures."""
    chosen = [each for each in zigbee_faults.FAULTS if each.__name__ in options.only]
    faults = zigbee_faults.plan(Random(options.seed), options.rounds, chosen or zigbee_faults.FAULTS)
    size = zigbee.ROUNDS_IN_A_HOME
    return [
        partial(run_zigbee_home, folder / f"home-{home}", home, faults[first : first + size], options)
        for home, first in enumerate(range(0, options.rounds, size))
    ]


def run_zigbee_home(folder, home, faults, options):
    persistent = home % 2 == 0
    campaign = zigbee.Campaign(
        folder,
        f"{options.seed}/{home}",
        persistent=persistent,
        code=options.code.resolve(),
        patience=options.patience or PATIENCE,
    )
    evidence, found = campaign.evidence, []
    try:
        campaign.run(faults, lambda fault: print(f"{folder.name}: {fault.__name__}", file=sys.stderr, flush=True))
    except Exception:
        found.append(f"round {len(evidence.rounds)} did not end: {traceback.format_exc()}")
    (folder / "evidence.pickle").write_bytes(pickle.dumps(evidence))
    (folder / "timeline.txt").write_text(timeline(evidence))
    broken, figures = judge_zigbee(evidence)
    figures[f"rounds {'with' if persistent else 'without'} the broker's persistence"] = len(evidence.rounds)
    return evidence, [f"{folder.name}: {text}" for text in found + broken], figures


def run_home(folder, home, options):
    """Returns its evidence, its violations and its figures."""
    folder, seed = folder / f"home-{home}", f"{options.seed}/{home}"
    rounds, done = len(range(home, options.rounds, options.homes)), Counter()
    host = {"code": options.code.resolve(), "mount": not options.no_mount}
    if options.jobs:
        campaign, faults, judge, version = Campaign(folder, seed, **host), job_faults, judge_jobs, VERSIONS[0]
    elif options.checkins:
        campaign, faults, judge = checkins.Campaign(folder, seed, **host), checkins, judge_checkins
        version = VERSIONS[0]
    elif options.answers:
        campaign = answers.Campaign(folder, seed, patience=options.patience or answers.MAX_WAIT_SECONDS, **host)
        faults, judge, version = answers, judge_answers, VERSIONS[0]
    else:
        version, faults, judge = VERSIONS[home % len(VERSIONS)], sensing_faults, judge_sensing
        patience = options.patience or sensing.MAX_WAIT_SECONDS
        campaign = sensing.Campaign(folder, seed, version=version, patience=patience, **host)
    chosen = [each for each in faults.FAULTS if each.__name__ in options.only]

    def show(fault):
        done[f"rounds of {fault.__name__}"] += 1
        print(f"{folder.name}: round {done.total()} of {rounds}, {fault.__name__}", file=sys.stderr, flush=True)

    found, figures = [], Counter()
    try:
        campaign.run(Random(seed).choices(chosen, k=rounds) if chosen else faults.plan(Random(seed), rounds), show)
    except Exception:
        found.append(f"round {done.total() + 1} did not end: {traceback.format_exc()}")
    evidence = campaign.evidence
    (folder / "evidence.pickle").write_bytes(pickle.dumps(evidence))
    if not (found and options.jobs):  # the jobs' evidence is whole only at the end
        broken, figures = judge(evidence)
        found += broken
    found += [f"exits: SIGTERM took {each:.1f} s" for each in stop_times(evidence) if each > MAX_STOP_SECONDS]
    figures.update(f"exits by {each.cause}" for each in evidence.exits)
    figures[f"rounds under MQTT {version}, with a {campaign.disk.name} as the full disk"] = done.total()
    return evidence, [f"{folder.name}: {text}" for text in found], figures + done


def stop_times(evidence):
    return [each.seconds for each in evidence.exits if each.cause == "SIGTERM"]


def campaigns(folder, options):
    if options.zigbee2mqtt:
        homes = zigbee_homes(folder, options)
    else:
        homes = [partial(run_home, folder, home, options) for home in range(options.homes)]
    with ThreadPoolExecutor(options.homes) as pool:
        evidences, found, figures = zip(*pool.map(lambda run: run(), homes), strict=True)
    for name, count in sorted(sum(figures, Counter()).items()):
        print(f"{count:8,}  {name}")
    if stops := sorted(seconds for evidence in evidences for seconds in stop_times(evidence)):
        print(f"SIGTERM took {stops[len(stops) // 2]:.2f} s at the median, and {stops[-1]:.2f} s at most.")
    return [text for texts in found for text in texts]


def year(folder):
    from tests.faults.year import growth, live_a_year

    return growth(asyncio.run(live_a_year(folder)))


def main():
    parser = argparse.ArgumentParser("script/faults", description="See docs/internals/campaigns.md.")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--zigbee2mqtt", action="store_true", help="run the default home on the real Zigbee2MQTT")
    instead.add_argument("--jobs", action="store_true", help="run the campaign of jobs, instead of that of sensing")
    instead.add_argument("--checkins", action="store_true", help="run the campaign of check-ins instead")
    instead.add_argument("--answers", action="store_true", help="press buttons on Telegram and ntfy instead")
    instead.add_argument("--year", action="store_true", help="simulate a year instead")
    parser.add_argument("--rounds", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--homes", type=int, default=4, help="bridges that share the rounds, side by side")
    parser.add_argument("--only", nargs="+", default=[], metavar="FAULT", help="draw only from these faults")
    parser.add_argument("--code", type=Path, default=ROOT, help="another checkout, whose bridge is tested")
    parser.add_argument("--patience", type=float, help="seconds to wait for a notification")
    parser.add_argument("--no-mount", action="store_true", help="use the real disk, and a file size limit")
    options = parser.parse_args()
    if min(options.rounds, options.homes) < 1:
        parser.error("--rounds and --homes must be at least 1")
    faults = zigbee_faults if options.zigbee2mqtt else job_faults if options.jobs else sensing_faults
    names = [
        fault.__name__ for fault in (checkins if options.checkins else answers if options.answers else faults).FAULTS
    ]
    if set(options.only) - set(names):
        parser.error(f"the faults are: {', '.join(names)}")
    if not (MOSQUITTO and (FAKETIME or options.year or options.zigbee2mqtt)):
        parser.error("this needs Mosquitto and libfaketime: apt-get install mosquitto faketime")
    if options.zigbee2mqtt and (problem := zigbee2mqtt.install()):
        parser.error(problem)
    if options.answers and (problem := ntfy.install()):
        parser.error(problem)
    folder, began = Path(tempfile.mkdtemp(prefix="faults-")), time.monotonic()
    found = year(folder) if options.year else campaigns(folder, options)
    print(*found, f"{len(found)} violations, in {(time.monotonic() - began) / 60:.1f} minutes.", sep="\n")
    if found:
        sys.exit(f"The logs and the evidence are in {folder}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
