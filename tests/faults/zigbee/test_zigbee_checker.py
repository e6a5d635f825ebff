"""The checker of the Zigbee2MQTT campaign must notice each kind of harm, and accept only the excuses that it names."""

import math
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from tests.faults.evidence import Exit
from tests.faults.sensing.evidence import Arrival
from tests.faults.zigbee import checker
from tests.faults.zigbee.checker import Audit
from tests.faults.zigbee.evidence import Alarm, Evidence, Message, Round, Sensor, Survey
from tests.support.process import ROOT

WET = {"water_leak": True, "linkquality": 90}
CACHED_WET, CACHED_DRY = {"water_leak": True}, {"water_leak": False}


class Story:
    """One round from second 0 to 100, with an alarm at second 10. A lasting one is surveyed at 50, and ends at 60."""

    def __init__(self, *, lasting=False, paired=-math.inf):
        self.sensor = Sensor("leak", "0x01", ["Sink"], paired)
        self.round = Round("a fault", 0, 100, [Alarm(self.sensor, 10, WET, 60 if lasting else 11)])
        self.evidence = Evidence(0, [self.sensor, Sensor("leak", "0x02", ["Bath"])], [self.round])
        self.surveyed(alerts=["0x01"] if lasting else [])

    def surveyed(self, when="after_fault", *, alerts=(), unknown=(), check="leak"):
        state = {"id": check, "alerts": [{"key": key} for key in alerts], "unknown": [{"key": key} for key in unknown]}
        setattr(self.round, when, Survey(50 if when == "after_fault" else 90, [state]))
        return self

    def published(self, time=10.1, payload=WET, *, qos=1):
        self.evidence.published.append(Message(time, "zigbee2mqtt/Sink", payload, qos, retained=bool(qos)))
        return self

    def delivered(self, time=10.2, *, qos=1):
        self.evidence.delivered.append(Message(time, "zigbee2mqtt/Sink", WET, qos, retained=False))
        return self

    def wiped(self, time):
        self.round.wipes.append(time)
        return self

    def stopped(self, time):
        self.evidence.stops.append(time)
        return self

    def earlier_alarm(self):
        self.round.alarms.insert(0, Alarm(self.sensor, 2, WET | {"linkquality": 50}, 3))
        return self.tell("alert", 2.5)

    def earlier_round(self, **fields):
        self.evidence.rounds.insert(0, Round("another fault", -100, 0, [Alarm(self.sensor, -50, WET, -40)]))
        return self.tell("alert", -45, **fields)

    def unlisted(self):
        self.round.lists_are_stale = True
        return self.surveyed()

    def removed(self, time):
        self.sensor.removed = time
        return self

    def left(self):
        self.round.departures.append(self.sensor)
        return self

    def exited(self, *fields):
        self.evidence.exits.append(Exit(*fields))
        return self

    def tell(self, kind, time=20, **fields):
        note = {
            "id": len(self.evidence.arrivals),
            "kind": kind,
            "check": "leak",
            "key": "0x01",
            "keys": None,
            "tag": "check.leak.0x01",
            "message": "Some words.",
            "priority": "normal" if kind in ("failure", "recovery") else "urgent",
            "time": datetime.fromtimestamp(time, UTC).isoformat(),
        }
        self.evidence.arrivals.append(Arrival(time, note | fields))
        self.evidence.arrivals.sort(key=lambda each: each.time)
        return self

    def problem(self, problem_id="gap", time=20, kind="failure"):
        return self.tell(kind, time, tag=f"problem.{problem_id}", check=None, key=None)


def told(**options):
    return Story(**options).published().delivered().tell("alert")


def forgotten():
    """Zigbee2MQTT comes back from a kill with an old cache, and the check is ok."""
    return Story(lasting=True).published(30, CACHED_DRY).surveyed()


ACCEPTED = {
    "told": (told().tell("resolved", 30), checker.TOLD),
    "told by a reminder": (Story().tell("reminder"), checker.TOLD),
    "told by name alone": (Story().tell("alert", key=None, message="Water at Sink!"), checker.TOLD),
    "lasting": (told(lasting=True).tell("resolved", 61), checker.TOLD),
    "lasting and unknown": (told(lasting=True).surveyed(unknown=["0x01"]), checker.TOLD),
    "ended by its removal": (told(lasting=True).removed(30).tell("resolved", 31).surveyed(), checker.TOLD),
    "an all-clear that crossed it": (told(lasting=True).earlier_alarm().tell("resolved", 10.1), checker.TOLD),
    "a departure": (told().left().tell("alert", 30, check="offline", priority="normal"), checker.TOLD),
    "within clear_for": (Story().earlier_alarm().published().delivered().tell("resolved", 12), checker.STILL_OPEN),
    "no check, and open since an earlier round": (
        Story().earlier_round(check="unwatched-leak").delivered(),
        checker.STILL_OPEN,
    ),
    "never sent": (Story().problem(), checker.BLINDNESS_TOLD_AFTER),
    "a doubt": (Story().tell("failure"), checker.BLINDNESS_TOLD_AFTER),
    "wiped": (Story().published().wiped(12).problem(), checker.BLINDNESS_TOLD_AFTER),
    "brief, with no session": (Story().wiped(5).published().problem(), checker.BLINDNESS_TOLD_AFTER),
    "QoS 0 of a new device": (Story(paired=5).published(qos=0).problem(), checker.BLINDNESS_TOLD_AFTER),
    "QoS 0 into a kill": (
        Story(paired=5).published(qos=0).delivered(qos=0).stopped(10.3).problem(),
        checker.BLINDNESS_TOLD_AFTER,
    ),
    "an open problem": (Story().problem("broker", 5).problem("broker", 15, "recovery"), checker.BLINDNESS_TOLD_BEFORE),
    "an open doubt": (Story().tell("failure", 5), checker.BLINDNESS_TOLD_BEFORE),
    "paired with no broker": (Story(lasting=True, paired=5).unlisted().problem(), checker.UNLISTED),
    "an alert of a type with no file": (
        told().surveyed("at_rest", alerts=["0x01"], check="unwatched-leak"),
        checker.TOLD,
    ),
    "forgotten before it was sent": (forgotten().problem(), checker.FORGOTTEN),
}

HARMS = {
    "silence": (Story(), "untold"),
    "silence at QoS 0": (Story().published(qos=0), "untold"),
    "not urgent": (Story().tell("alert", priority="normal"), "untold"),
    "told in the next round": (Story().tell("alert", 110), "untold"),
    "an earlier alert that had ended": (Story().earlier_alarm().tell("resolved", 5), "untold"),
    "an alert of an earlier round": (Story().earlier_round(), "untold"),
    "a gap told before": (Story().problem(time=5), "untold"),
    "a problem that was over": (Story().problem("broker", 5).problem("broker", 8, "recovery"), "untold"),
    "a doubt that was over": (Story().tell("failure", 5).tell("recovery", 8), "untold"),
    "another problem": (Story().problem("web"), "untold"),
    "a doubt of another sensor": (Story().tell("failure", key="0x02"), "untold"),
    "queued": (Story().published().problem(), "untold"),
    "queued from the cache": (Story(lasting=True).published(30, CACHED_WET).problem(), "untold"),
    "received before a wipe": (Story().published().delivered().wiped(12).stopped(10.3).problem(), "untold"),
    "received at QoS 0": (Story(paired=5).published(qos=0).delivered(qos=0).problem(), "untold"),
    "retained after a wipe": (Story(lasting=True).wiped(5).published().problem(), "untold"),
    "QoS 0 in a told gap": (Story().published(qos=0).problem(), "not kept"),
    "resolved while wet": (told(lasting=True).tell("resolved", 30), "false all-clear"),
    "resolved during a second alarm": (told(lasting=True).earlier_alarm().tell("resolved", 12), "false all-clear"),
    "resolved before its removal": (told(lasting=True).tell("resolved", 30).removed(31), "false all-clear"),
    "ok while wet": (told(lasting=True).surveyed(), "false ok"),
    "hidden by another alert": (told(lasting=True).surveyed(alerts=["0x02"]), "false ok"),
    "ok after a told gap": (Story(lasting=True).problem().surveyed(), "false ok"),
    "ok by an old cache": (forgotten().delivered().tell("alert").problem(), "false ok"),
    "ok while another was paired": (Story(lasting=True).unlisted().problem(), "false ok"),
    "no check at all": (told(lasting=True).surveyed(check="smoke"), "false ok"),
    "forgotten in silence": (forgotten(), "untold", "false ok"),
    "an urgent failure": (told().tell("failure", 30, priority="urgent"), "urgent notice"),
    "an urgent recovery": (told().tell("recovery", 30, priority="urgent"), "urgent notice"),
    "a dry sensor": (told().tell("alert", key="0x02"), "false alert"),
    "a silent departure": (told().left(), "departure untold"),
    "an alert for ever": (told().surveyed("at_rest", alerts=["0x01"]), "never well"),
    "a doubt for ever": (told().surveyed("at_rest", unknown=["0x02"]), "never well"),
    "a traceback": (told().exited("SIGKILL", -9, 0, "Traceback (most recent call last):"), "exits"),
    "a crash": (told().exited("none", 1, 0, ""), "exits"),
}


@pytest.mark.parametrize("name", ACCEPTED)
def test_it_accepts(name):
    story, outcome = ACCEPTED[name]
    audit = Audit(story.evidence)
    assert audit.violations == []
    assert audit.outcomes[outcome]


@pytest.mark.parametrize("name", HARMS)
def test_it_notices(name):
    story, *promises = HARMS[name]
    assert [each.promise for each in Audit(story.evidence).violations] == promises


def test_it_imports_nothing_of_the_bridge():
    code = f"import sys, {checker.__name__}; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert not {name.partition(".")[0] for name in modules.split()} & {"bridge", "heartbeat", "cron"}
