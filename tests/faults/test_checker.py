"""The checker must notice each kind of harm, and accept what the promises allow."""

from datetime import UTC, datetime

import pytest

from tests.faults.checker import violations
from tests.faults.evidence import Evidence, Exit, Packet, Recurring, Rewind

DAY = 86400


def at(second):
    return datetime.fromtimestamp(second, UTC).isoformat()


def report(evidence, job, due, status="ok", *, last_due=None, told=None):
    run = {"run_id": f"run{len(evidence.acknowledged)}", "job": job}
    result = {"status": status, "trigger": "schedule", "due": at(due), "error": None, "reason": "a reason"}
    if told:
        note = {"id": f"of-{run['run_id']}", "kind": "message", "channel": "default", "message": told}
        evidence.acknowledged.append(Packet("notify/default", run | note))
    evidence.acknowledged += [
        Packet(f"job/{job}/result", run | result | ({"last_due": at(last_due)} if last_due else {})),
        Packet(f"job/{job}/decision", run | {"notify": bool(told)}),
    ]
    return run["run_id"]


@pytest.fixture
def evidence():
    """Of a campaign from second 10 to 20, in which all went well."""
    evidence = Evidence(began=10, ended=20, kept={"later"}, one_shots={"bins": 11, "fan": 12, "backup": 13})
    evidence.recurring = {"every": Recurring(2, elapsed=True), "cron": Recurring(2, elapsed=False)}
    evidence.files = {"later": {"message": "Later"}, "every": {"prompt": "x"}, "cron": {"prompt": "x"}}
    evidence.definitions = evidence.files | {"bins": {"message": "Bins"}, "fan": {"publish": {}}}
    evidence.definitions["backup"] = {"script": "backup.sh"}
    evidence.listed, evidence.retained = dict.fromkeys(evidence.files, "scheduled"), set(evidence.files)
    report(evidence, "bins", 11, told="Bins")
    report(evidence, "fan", 12)
    evidence.commands.append("fan")
    evidence.scripts.append(report(evidence, "backup", 13, "interrupted"))
    for job in evidence.recurring:
        report(evidence, job, 10, "interrupted")
        report(evidence, job, 10)
        report(evidence, job, 12, "missed", last_due=18)
        report(evidence, job, 20)
    return evidence


def rewind(evidence, seconds):
    evidence.rewinds.append(Rewind(21, 21 - seconds, len(evidence.acknowledged)))


def again(evidence, place, **changes):
    topic, payload = evidence.acknowledged[place]
    evidence.acknowledged.append(Packet(topic, payload | changes))


def lose(evidence, first, count=1):
    del evidence.acknowledged[first : first + count or None]


ALLOWED = {
    "nothing else": lambda e: None,
    "a message that comes again": lambda e: [again(e, place) for place in range(5)],
    "an interval that the clock passes again": lambda e: (rewind(e, 5), report(e, "every", 18)),
    "a cron slot after the clock was a day ahead": lambda e: (rewind(e, DAY), report(e, "cron", 18)),
}

HARM = {
    "jobs: later is missing from job/list": lambda e: e.listed.pop("later"),
    "jobs: later is missing from jobs_dir": lambda e: e.files.pop("later"),
    "jobs: fan is left over in the retained": lambda e: e.retained.add("fan"),
    "jobs: the file of later": lambda e: e.files.update(later={}),
    "jobs: later is scheduled": lambda e: e.paused.add("later"),
    "slots: cron has 0 results for 1970-01-01T00:00:20": lambda e: lose(e, -2, 2),
    "slots: cron has 0 results for 1970-01-01T00:00:12 to 1970-01-01T00:00:18": lambda e: lose(e, -4, 2),
    "slots: cron has 2 results for 1970-01-01T00:00:10": lambda e: report(e, "cron", 10),
    "slots: cron has 2 results for 1970-01-01T00:00:14": lambda e: report(e, "cron", 14),
    "slots: cron has 2 results for 1970-01-01T00:00:18": lambda e: (rewind(e, 5), report(e, "cron", 18)),
    "slots: every has 2 results for 1970-01-01T00:00:14": lambda e: (rewind(e, 5), report(e, "every", 14)),
    "slots: every has 2 results for 1970-01-01T00:00:18": lambda e: (report(e, "every", 18), rewind(e, 5)),
    "slots: every has 3 results": lambda e: (rewind(e, 5), report(e, "every", 18), report(e, "every", 18)),
    "slots: every has a result for 1970-01-01T00:00:31": lambda e: report(e, "every", 31),
    "slots: fan was due": lambda e: report(e, "fan", 12, "skipped"),
    "slots: later has a result": lambda e: report(e, "later", 12, "skipped"),
    "results: the run": lambda e: lose(e, -1),
    "results: {": lambda e: again(e, 1, status="error"),
    "notifications: the message of bins": lambda e: lose(e, 0),
    "notifications: the message of the run run0 arrived under 2 ids": lambda e: again(e, 0, id="other"),
    "alerts: 1 changes": lambda e: setattr(e, "sensor_changes", 1),
    "devices: fan sent 2": lambda e: e.commands.append("fan"),
    "devices: fan sent 0": lambda e: e.commands.clear(),
    "scripts: backup started 2 times": lambda e: e.scripts.append(report(e, "backup", 13)),
    "scripts: the run unheard": lambda e: e.scripts.append("unheard"),
    "exits: the bridge ended with 1 (cause: none)": lambda e: e.exits.append(Exit("none", 1, 0, "")),
    "exits: the bridge ended with 1 (cause: full disk)": lambda e: e.exits.append(Exit("full disk", 1, 0, "Error: 13")),
    "exits: the log has a traceback": lambda e: e.exits.append(Exit("SIGKILL", -9, 0, "Traceback")),
}


@pytest.mark.parametrize("event", ALLOWED)
def test_it_accepts(evidence, event):
    ALLOWED[event](evidence)
    assert violations(evidence) == []


@pytest.mark.parametrize("words", HARM)
def test_it_notices(evidence, words):
    HARM[words](evidence)
    assert any(text.startswith(words) for text in violations(evidence)), violations(evidence)
