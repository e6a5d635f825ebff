"""An answer ends with its incident."""

from dataclasses import replace
from datetime import timedelta

import pytest

from heartbeat.commands import Command
from heartbeat.events import AlertEvent, RunJob
from tests.support.rules import START, Rules, read_check

URGENT = "watch: {x: z/+}, for_each: x, when: value > 0, priority: urgent, message: Smoke"
LEAK = f"{URGENT}, clear_for: 5m"
SNOOZE = Command("snooze", START + timedelta(hours=4))


def alerting(keys):
    rules = Rules(read_check(keys))
    rules.hear("z/a", 1)
    return rules


def play(rules, *steps):
    """A number is a reading of z/a, and a text a time to wait."""
    for step in steps:
        rules.wait(step) if isinstance(step, str) else rules.hear("z/a", step)


def history(rules):
    return [(event.kind, event.by) for _, event in rules.events(AlertEvent)]


def test_a_snooze_of_an_urgent_alert_ends_with_it():
    rules = alerting(URGENT)
    rules.apply(SNOOZE)
    play(rules, "1m", 0, "1h", 1, "5h")
    assert rules.told == ["0 alert z/a", "1 resolved z/a", "61 alert z/a"]


@pytest.mark.parametrize("key", [None, "z/a"])
def test_a_snooze_that_comes_too_late_silences_no_urgent_alert(key):
    rules = alerting(URGENT)
    play(rules, 0)
    rules.apply(replace(SNOOZE, key=key))
    rules.hear("z/b", 1)
    play(rules, 1)
    assert rules.told == ["0 alert z/a", "0 resolved z/a", "0 alert z/b", "0 alert z/a"]


def test_a_snooze_of_the_whole_check_ends_when_that_becomes_urgent():
    rules = Rules(read_check(URGENT.replace("urgent", "normal")))
    rules.apply(SNOOZE)
    rules.define(read_check(URGENT))
    play(rules, 1)
    assert rules.told == ["0 alert z/a"]


@pytest.mark.parametrize("answer", [Command("ack"), SNOOZE])
def test_an_answer_lapses_when_the_problem_has_been_back_for_clear_for(answer):
    rules = alerting(f"{LEAK}, remind: 1h")
    rules.apply(answer)
    play(rules, "1m", 0, "4m", 1, "70m")
    assert rules.told == ["0 alert z/a", "10 reminder z/a", "70 reminder z/a"]
    assert history(rules)[-1] in [("unacknowledged", None), ("unsnoozed", None)]


def test_an_acknowledgement_outlasts_a_problem_that_flickers_and_one_that_stays():
    rules = alerting(f"{LEAK}, remind: 1h")
    rules.apply(Command("ack"))
    play(rules, "1d", 0, "4m", 1, "4m", 0, "4m", 1, "4m", 0, "1h")
    assert [note.kind for note in rules.notes] == ["alert", "resolved"]


def test_an_acknowledgement_of_the_problem_that_came_back_stands():
    rules = alerting(LEAK)
    rules.apply(Command("ack"))
    play(rules, 0, "1m", 1, "1m")
    rules.apply(Command("ack"))
    play(rules, "1d")
    assert rules.told == ["0 alert z/a"]


def test_no_answer_lapses_over_a_value_that_is_missing():
    rules = alerting(LEAK.replace("z/+", "{topic: z/+, stale_after: 2m}") + ", notify_resolved: false")
    rules.apply(Command("ack"))
    play(rules, 0, "30m")
    assert rules.told == ["0 alert z/a"]


def test_a_snooze_of_a_check_that_is_not_urgent_outlasts_its_flapping():
    rules = alerting(LEAK.replace("urgent", "normal"))
    rules.apply(SNOOZE)
    play(rules, 0, "1m", 1, "1h", 0, "10m", 1, "1h")
    assert rules.told == ["0 alert z/a"]


def test_nobody_is_reminded_or_roused_while_the_problem_is_gone():
    rules = alerting(f"{LEAK}, remind: 2m, escalate: {{after: 3m, deliver: partner, run: valve}}")
    play(rules, "10s", 0, "1h")
    assert [note.kind for note in rules.notes] == ["alert", "resolved"]
    assert len(rules.events(RunJob)) == 1


def test_what_waited_while_the_problem_was_gone_is_told_when_it_is_back():
    rules = alerting(f"{LEAK}, remind: [2m, 1d], escalate: {{after: 3m, deliver: partner, run: valve}}")
    play(rules, 0, "4m", 1, "1h")
    assert rules.told == ["0 alert z/a", "4 reminder z/a", "4 alert z/a"]
    assert (rules.notes[-1].deliver, len(rules.events(RunJob))) == (("partner",), 1)


@pytest.mark.parametrize(("then", "told"), [(1, "4 reminder z/a"), (0, "5 resolved z/a")])
def test_a_snooze_that_ends_while_the_problem_is_gone_reminds_only_if_it_is_back(then, told):
    rules = alerting(LEAK.replace("urgent", "normal"))
    rules.apply(Command("snooze", START + timedelta(minutes=2)))
    play(rules, 0, "4m", then, "1h")
    assert rules.told == ["0 alert z/a", told]


def test_a_reminder_that_a_group_holds_is_not_sent_once_the_problem_is_gone():
    rules = alerting(f"{LEAK}, remind: 2m, group: 4m")
    play(rules, "3m", 0, "1h")
    assert rules.told == ["0 alert z/a", "8 resolved z/a"]


def test_a_reminder_says_that_the_rule_is_false_if_clear_when_keeps_the_alert_open():
    rules = alerting(f"{URGENT}, clear_when: value < -5, remind: 1h")
    play(rules, 0, "1h", 1, "1h")
    assert [note.message for note in rules.notes[1:]] == [
        "This has eased, but has not ended yet. It was: Smoke",
        "Smoke",
    ]


@pytest.mark.parametrize(
    ("answer", "undo", "kind"),
    [
        (Command("ack"), Command("unack", by="Ann"), "unacknowledged"),
        (SNOOZE, Command("unsnooze", key="a", by="Ann"), "unsnoozed"),
    ],
)
def test_an_answer_can_be_taken_back(answer, undo, kind):
    rules = alerting(f"{URGENT}, remind: 1h")
    rules.apply(answer)
    play(rules, "90m")
    rules.apply(undo)
    rules.apply(undo)
    play(rules, "1h")
    assert rules.told == ["0 alert z/a", "90 reminder z/a", "150 reminder z/a"]
    assert history(rules)[2:] == [(kind, "Ann")]


@pytest.mark.parametrize(("priority", "told"), [("urgent", ["1440 failure", "2880 failure"]), ("normal", [])])
def test_a_paused_check_is_unknown_and_an_urgent_one_is_told_of_daily(priority, told):
    rules = Rules(read_check(URGENT.replace("urgent", priority)))
    play(rules, 0)
    rules.apply(Command("pause"))
    play(rules, 1, "2d 1h")
    assert (rules.state().status, rules.told) == ("unknown", told)
    assert all(note.priority == "normal" for note in rules.notes)
    rules.updates.clear()
    rules.apply(Command("resume"))
    play(rules, "2d")
    assert [note.kind for note in rules.notes] == ["alert"]
    assert "ok" not in [update.after.status for update in rules.updates]


def test_a_check_that_is_resumed_looks_before_it_reminds():
    rules = alerting(URGENT)
    rules.apply(SNOOZE)
    rules.apply(Command("pause"))
    play(rules, 0)
    rules.apply(Command("resume"))
    assert [note.kind for note in rules.notes] == ["alert", "resolved"]


def test_a_paused_check_holds_no_other():
    power = read_check("watch: {x: y/power}, when: x == 0", name="power")
    rules = Rules(power, read_check(f"{URGENT}, unless: power"))
    rules.hear("y/power", 0)
    play(rules, 1, "1m")
    rules.apply(Command("pause"), "power")
    assert rules.told == ["0 alert", "1 alert z/a"]
