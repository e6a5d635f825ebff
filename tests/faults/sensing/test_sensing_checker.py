"""The checker of sensing must notice each kind of harm, and accept only what the promises allow."""

import ast
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.faults.evidence import Exit
from tests.faults.sensing import checker
from tests.faults.sensing.checker import Audit
from tests.faults.sensing.evidence import Arrival, Command, Escalation, Evidence, Incident, Round, Sensor, Sight
from tests.faults.sensing.home import LEAK_FILTER
from tests.faults.sensing.witnesses import SightWitness
from tests.faults.wire import CONNACK, SUBACK, SUBSCRIBE

CHANNELS = ("default", "hook")


class Story:
    """One round from second 0 to 100. The bridge cannot see from second 10 until the gap's end."""

    def __init__(
        self, *, began=11, qos=1, retained=False, lasting=False, numbered=True, gap=2, wiped=False, context=""
    ):
        sensor = Sensor("leak", "sensor/leak", qos, retained, numbered, context=context)
        self.incident = Incident(7, sensor, began, pulse=8, ended=50 if lasting else began + 0.1, lasting=lasting)
        self.round = Round("a fault", 0, 100, [self.incident], session_wiped=wiped)
        sights = [Sight(-5, True, 10, {8} if began < 9 else set()), Sight(10 + gap, not wiped, pulses={8})]
        self.evidence = Evidence(5, CHANNELS, (), [self.round], sights)

    def arrive(self, time, kind, message, *, tag="check.leak", channels=CHANNELS):
        for channel in channels:
            note = {"id": len(self.evidence.arrivals), "kind": kind, "message": message, "tag": tag, "channel": channel}
            self.evidence.arrivals.append(Arrival(time, note))
        return self

    def alert(self, about="leak 7", **where):
        return self.arrive(30, "alert", f"Incident <{about}>.", **where)

    def resolved(self, about="leak 7", time=60, **where):
        return self.arrive(time, "resolved", f"Resolved after 1s. It was: Incident <{about}>.", **where)

    def told(self, about="leak 7", **where):
        return self.alert(about, **where).resolved(about, **where)

    def problem(self, problem_id, time=20, kind="failure", **where):
        return self.arrive(time, kind, "Some words.", tag=f"problem.{problem_id}", **where)

    def again(self, **changes):
        self.evidence.arrivals.append(Arrival(70, self.evidence.arrivals[0].payload | changes))
        return self

    def commands(self, count, failed=0, **step):
        self.evidence.escalations = (Escalation("leak", "valve", **step),)
        self.evidence.commands += [Command(31, "valve")] * count
        self.evidence.failed_runs += [Command(31, "valve")] * failed
        return self

    def escalated(self):
        return self.told().commands(1, channel="partner", at_once=False)

    def having(self, part, **values):
        vars(getattr(self, part)).update(values)
        return self


ALLOWED = {
    "an alert and its end": (Story().told(), checker.TOLD),
    "a repeat with the same id": (Story().told().again(), checker.TOLD),
    "a sensor that says ON": (Story(numbered=False).told("leak ON"), checker.TOLD),
    "one command": (Story().told().commands(1), checker.TOLD),
    "a command that was interrupted": (Story().told().commands(0, failed=1), checker.TOLD),
    "a late step of a brief one that is not taken": (Story().told().commands(0, at_once=False), checker.TOLD),
    "a step that tells another": (Story(lasting=True).escalated().told(channels=["partner"]), checker.TOLD),
    "an alert after its hold": (Story().told().having("round", held_until={"leak": 29}), checker.TOLD),
    "a grouped message": (
        Story().arrive(30, "alert", "Incident <leak 7>.\nResolved after 1s. It was: Incident <leak 7>."),
        checker.TOLD,
    ),
    "the end of a mute": (
        Story().arrive(30, "notice", "Meanwhile:\n- leak: Incident <leak 7>. This has since resolved."),
        checker.TOLD,
    ),
    "QoS 0 in a short gap": (Story(qos=0), checker.IN_A_SHORT_GAP),
    "QoS 0 just before a kill": (Story(qos=0, began=9.99), checker.IN_A_SHORT_GAP),
    "a brief, retained one in a short gap": (Story(qos=0, retained=True), checker.IN_A_SHORT_GAP),
    "a long gap that is told": (Story(qos=0, gap=6).problem("gap"), checker.IN_A_TOLD_GAP),
    "a problem that is still open": (Story(qos=0, gap=6).problem("broker", time=1), checker.IN_A_TOLD_GAP),
    "a lost session that is told": (Story(wiped=True).problem("gap"), checker.IN_A_TOLD_GAP),
    "a session that was lost with the store": (
        Story(wiped=True).having("round", store_wiped=10).problem("store-corrupt"),
        checker.IN_A_TOLD_GAP,
    ),
    "a repeat after a corrupt store": (
        Story(began=5).having("round", store_wiped=10).problem("store-corrupt").alert().told(),
        checker.REPEATED_WITH_THE_STORE,
    ),
    "a loss with the store": (
        Story(began=5).having("round", store_wiped=10).problem("store"),
        checker.LOST_WITH_THE_STORE,
    ),
    "a full queue that is told": (
        Story(began=5).having("round", queue_filled=4).problem("broker-queue"),
        checker.IN_A_TOLD_GAP,
    ),
    "a lost reading that is told": (Story(context="other").problem("readings-lost"), checker.LOST_WITH_A_READING),
    "silence on what is too short": (Story().having("incident", harmless=True), checker.HARMLESS),
}

HARM = {
    "untold: QoS 1 in a short gap": Story(),
    "untold: QoS 1 that the broker kept, though the gap is told": Story(gap=6).problem("gap"),
    "untold: QoS 1 in a session that the bridge itself dropped": Story(wiped=True)
    .having("round", session_wiped=False)
    .problem("gap"),
    "untold: QoS 1 in a session that was lost in a short gap": Story(wiped=True),
    "untold: QoS 1 in a session that was lost in a long gap": Story(wiped=True, gap=6),
    "untold: a lasting, retained one": Story(qos=0, retained=True, lasting=True).problem("gap"),
    "untold: a lasting, retained one, though the store was lost": Story(began=5, retained=True, lasting=True)
    .having("round", store_wiped=10)
    .problem("store"),
    "untold: QoS 0 that the bridge got": Story(qos=0, began=5).problem("gap"),
    "untold: QoS 0 after the gap": Story(qos=0, began=15).problem("gap"),
    "untold: QoS 0 in a long gap": Story(qos=0, gap=6),
    "untold: the notice is of an earlier gap": Story(qos=0, gap=6).problem("gap", time=1),
    "untold: the notice is of a later round": Story(qos=0, gap=6).problem("gap", time=101),
    "untold: the notice is of something else": Story(qos=0, gap=6).problem("file-config"),
    "untold: the problem was over": Story(qos=0, gap=6).problem("broker", 1).problem("broker", 2, "recovery"),
    "untold: the gap is told on one channel": Story(qos=0, gap=6).problem("gap", channels=["hook"]),
    "untold: on one channel": Story(qos=0).told(channels=["default"]),
    "untold: a loss of the store that is not told": Story(began=5).having("round", store_wiped=10),
    "untold: after the loss of the store": Story().having("round", store_wiped=10).problem("store"),
    "untold: a full queue that is not told": Story().having("round", queue_filled=10),
    "untold: before the queue was full": Story().having("round", queue_filled=12).problem("gap"),
    "untold: a lost reading that is not told": Story(context="other").problem("readings-lost", time=-1),
    "untold: the lost reading is of another rule": Story().problem("readings-lost"),
    "told twice: under two ids": Story().told().told(),
    "end untold: no resolved": Story().alert(),
    "end told twice: two resolved": Story().told().resolved(),
    "repeats: another text under the same id": Story().told().again(message="Other."),
    "false alert: an unknown number": Story().told().alert("leak 99"),
    "false alert: of another check": Story().told().alert("smoke 7"),
    "false alert: a sensor that says OFF": Story(numbered=False).told("leak ON").alert("leak OFF"),
    "false alert: before the incident": Story(numbered=False, began=40).told("leak ON"),
    "false alert: of nothing": Story().told().arrive(30, "alert", "pulse"),
    "false alert: before its `for`": Story().having("incident", harmless=True).told(),
    "false all-clear: while it lasts": Story(lasting=True).alert().resolved(time=40),
    "acted twice: for one alert": Story().told().commands(2),
    "acted twice: for no alert": Story(qos=0).commands(1),
    "step not taken: no command": Story().told().commands(0),
    "step not taken: nobody else is told": Story(lasting=True).escalated(),
    "told twice: by a step": Story().escalated().told(channels=["partner"]).told(channels=["partner"]),
    "end untold: to whom a step told": Story().escalated().alert(channels=["partner"]),
    "not held: an alert during its hold": Story().told().having("round", held_until={"leak": 31}),
    "problem untold: a typo": Story().told().having("round", problems=["file-config"]),
    "exits: a crash": Story().told().having("evidence", exits=[Exit("none", 1, 0, "")]),
}


@pytest.mark.parametrize("name", ALLOWED)
def test_it_accepts(name):
    story, outcome = ALLOWED[name]
    audit = Audit(story.evidence)
    assert audit.violations == []
    assert audit.outcomes == {outcome: 1}


@pytest.mark.parametrize("name", HARM)
def test_it_notices(name):
    assert name.partition(":")[0] in [each.promise for each in Audit(HARM[name].evidence).violations]


@pytest.mark.parametrize("name", ["checker", "evidence", "slots", "sensing/checker", "sensing/evidence"])
def test_it_imports_nothing_of_the_product(name):
    nodes = list(ast.walk(ast.parse((Path(__file__).parent.parent / f"{name}.py").read_text())))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert not [each for each in modules if each.partition(".")[0] in ("bridge", "heartbeat", "cron")]


def test_a_session_counts_as_resumed_only_if_it_had_subscribed():
    evidence = Evidence(5, CHANNELS, is_subscribed=False)
    for _ in range(2):
        witness = SightWitness(evidence, set())
        witness.from_broker(SimpleNamespace(kind=CONNACK, body=b"\1\0"), carried=True)
        witness.from_bridge(SimpleNamespace(kind=SUBSCRIBE, body=b"\0\1" + LEAK_FILTER.encode()), carried=True)
        witness.from_broker(SimpleNamespace(kind=SUBACK, body=b"\0\1\1"), carried=True)
    assert [each.resumed for each in evidence.sights] == [False, True]
