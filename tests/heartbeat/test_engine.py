"""The engine's state machine, by table. A script is a row of words: payloads, waits and commands."""

import copy
from dataclasses import replace
from datetime import timedelta
from functools import partial

import pytest

from cron.duration import parse_duration
from heartbeat import notices, rule_runner, telling
from heartbeat.commands import Command
from heartbeat.engine import ValueChanged, step
from heartbeat.events import AlertEvent, RunJob
from heartbeat.judging.questions import MAX_CALLS_AN_HOUR, make_case
from heartbeat.judging.report import Verdict
from heartbeat.telling import Mute
from heartbeat.unknowns import count_beat
from heartbeat.values.watch import Outage
from heartbeat.verdicts import take_confirmation
from tests.support.rules import START, Rules, read_check

HIGH = "watch: {x: t}, when: x > 5"
EACH = "watch: {all: z/+}, for_each: all, when: value > 5"
COMMANDS = {
    "ack": Command("ack"),
    "dismiss": Command("resolve"),
    "pause": Command("pause"),
    "resume": Command("resume"),
    "beat": count_beat,
}


def play(rules, script):
    """`9` and `a=9` are payloads on t and z/a, `+5m` is a wait, and the rest are commands."""
    for word in script.split():
        command, _, length = word.partition(":")
        until = length and rules.now + parse_duration(length)
        if word.startswith("+"):
            rules.wait(word[1:])
        elif command in ("mute", "unmute"):
            rules.mute(Mute(until) if command == "mute" else None)
        elif command == "snooze":
            rules.apply(Command("snooze", until))
        elif command in COMMANDS:
            rules.apply(COMMANDS[command])
        else:
            member, sign, payload = word.rpartition("=")
            rules.hear(f"z/{member}" if sign else "t", payload)
    return rules


@pytest.mark.parametrize(
    ("keys", "script", "told", "status"),
    [
        (HIGH, "", "", "unknown"),
        (HIGH, "1", "", "ok"),
        (HIGH, "9 +1m 8 +1m 1", "0 alert, 2 resolved", "ok"),
        (HIGH, "9 +1m null +1m 9", "0 alert", "alert"),
        (HIGH, "9 warm", "0 alert", "unknown"),
        (HIGH, "9 dismiss", "0 alert, 0 alert", "alert"),
        (HIGH, "pause 9 +5m resume", "5 alert", "alert"),
        (f"{HIGH}, notify_resolved: false", "9 1", "0 alert", "ok"),
        # Timers
        (f"{HIGH}, for: 10m", "9 +9m 1 +1m 9 +1h 1 +1h", "20 alert, 80 resolved", "ok"),
        (f"{HIGH}, for: {{minutes: 10}}", "9 +9m null 9 +1h", "19 alert", "alert"),
        (f"{HIGH}, for: 10m, clear_for: 0", "9 +1h 1", "10 alert, 60 resolved", "ok"),
        (f"{HIGH}, clear_for: 5m", "9 " + "+1m 1 +1m 9 " * 100 + "1 +1h", "0 alert, 205 resolved", "ok"),
        (f"{HIGH}, clear_when: x < 2", "9 +1m 3 +1m 9 +1m 1", "0 alert, 3 resolved", "ok"),
        (f"{HIGH}, arm_when: x < 0", "9 +1m -1 +1m 9 +1m 1 +1m 9", "2 alert, 3 resolved", "ok"),
        (f"{HIGH}, active_hours: 13:00-14:00", "9 +3h", "60 alert", "alert"),
        ("watch: {x: t}, when: age(x) >= 600", "1 +9m 1 +1h", "19 alert", "alert"),
        ("watch: {x: t}, when: \"time_above(x, 5, '1h') > 600\"", "1 +1h 9 +5m 1 +5m 9 +30m", "75.0 alert", "alert"),
        # Unknown
        (HIGH, "null beat +1m beat beat +1m 1", "1 failure, 2 recovery", "ok"),
        (HIGH, "1 null +2h", "60.0 failure", "unknown"),
        ("watch: {x: {topic: t, stale_after: 1h}}, when: x > 5", "1 +59m 1 +61m", "", "unknown"),
        ("watch: {x: t}, when: \"avg(x, '5h') > 5\"", "1 +1h beat beat beat +4h", "", "ok"),
        (EACH, "a=1 b=null", "", "unknown"),
        (EACH, "a=9 b=null", "0 alert z/a", "alert"),
        (EACH, "a=9 b=1 +1m a=", "0 alert z/a, 1 resolved z/a", "ok"),
        # Reminders and snoozes
        (
            f"{HIGH}, remind: [5m, 15m, 1h]",
            "9 +3h",
            "0 alert, 5 reminder, 20 reminder, 80 reminder, 140 reminder",
            "alert",
        ),
        (f"{HIGH}, remind: 5m", "9 +6m ack +1h 1", "0 alert, 5 reminder, 66 resolved", "ok"),
        (HIGH, "9 snooze:1h +2h", "0 alert, 60 reminder", "alert"),
        (HIGH, "9 snooze:1h +1m 1 +2h", "0 alert, 60 resolved", "ok"),
        (HIGH, "9 snooze:1h 1 9 1 9 +2h 1", "0 alert, 60 reminder, 120 resolved", "ok"),
        (HIGH, "1 snooze:1h 9 1 +2h", "", "ok"),
        (HIGH, "1 snooze:4h resume 9", "0 alert", "alert"),
        (HIGH, "1 snooze:4h 9 snooze:10m +1h", "10 reminder", "alert"),
        (HIGH, "9 snooze:4h +1m 1 +1m resume", "0 alert, 2 resolved", "ok"),
        (HIGH, "9 snooze:1h 1 pause +2h", "0 alert, 60 resolved", "unknown"),
        (HIGH, "9 snooze:1h pause +2h resume", "0 alert, 120 reminder", "alert"),
        (f"{HIGH}, active_hours: 12:00-12:30", "9 snooze:1h 1 +2h", "0 alert, 60 resolved", "ok"),
        # Notices
        (f"{HIGH}, tell: notice, once: true", "1 snooze:1h 9 +2h", "60 notice", "ok"),
        (f"{HIGH}, tell: notice", "9 +1m 8 +1m 1 +1m 9", "0 notice, 3 notice", "ok"),
        (f"{HIGH}, tell: each", "9 +1m 9 +1m 1 +1h 8", "0 notice, 1 notice, 62 notice", "ok"),
        (
            f"{HIGH}, tell: each, key: '{{{{ x }}}}'",
            "9 8 9 +23h 9 +1h 9",
            "0 notice 9, 0 notice 8, 1440 notice 9",
            "ok",
        ),
        (f"{HIGH}, tell: notice, once: true", "9 1 9 null", "0 notice", "ok"),
        (f"{HIGH}, once: true", "9 1 9", "0 alert", "ok"),
        (f"{HIGH}, tell: notice", "1 snooze:1h 9 1 +2h", "60 notice", "ok"),
        # Groups
        (f"{EACH}, group: 5m", "a=9 +1m b=9 c=9 +1h", "0 alert z/a, 5 alert z/b z/c", "alert"),
        (
            f"{EACH}, group: 5m",
            "a=9 b=9 +6m c=9 +1h d=9",
            "0 alert z/a, 5 alert z/b, 10 alert z/c, 66 alert z/d",
            "alert",
        ),
        (f"{EACH}, group: 5m", "a=9 a=1 b=9 b=1 +1h", "0 alert z/a, 5 alert z/a z/b", "ok"),
        (f"{EACH}, group: 5m", "a=9 b=9 pause +1h", "0 alert z/a, 5 alert z/b", "unknown"),
        # The mute
        (f"{EACH}, group: 5m", "a=9 b=9 a=1 a=9 mute:1h +2h", "0 alert z/a, 60 notice", "alert"),
        (f"{EACH}, group: 5m", "a=9 a=1 mute:1h a=9 a=1 +2h", "0 alert z/a, 60 resolved z/a", "ok"),
        (f"{HIGH}, remind: 10m", "mute:1h 9 +71m", "60 notice, 70 reminder", "alert"),
        (HIGH, "9 mute:1h +1m 1 +2h", "0 alert, 60 resolved", "ok"),
        (HIGH, "mute:1h 9 1 +5m unmute", "5 notice", "ok"),
        (HIGH, "1 mute:1h +2h", "", "ok"),
        (HIGH, "mute:1h 9 +2h 1", "60 notice, 120 resolved", "ok"),
        (f"{HIGH}, priority: urgent", "mute:1h 9 +2h", "0 alert", "alert"),
    ],
)
def test_what_is_told_and_when(keys, script, told, status):
    rules = play(Rules(read_check(keys)), script)
    expected = told.split(", ") if told else []
    assert len(rules.told) == len(expected), rules.told
    for got, wanted in zip(rules.told, expected, strict=True):
        minute, _, rest = wanted.partition(" ")
        assert (float(got.split()[0]), got.partition(" ")[2]) == (pytest.approx(float(minute), abs=0.1), rest)
    assert rules.state().status == status


VALVE = f"{HIGH}, escalate: [{{after: 5m, deliver: partner}}, {{after: 10m, run: shut}}]"


@pytest.mark.parametrize(
    ("script", "targets", "runs"),
    [
        ("9 +1d", ["me", "partner"], [10]),
        ("9 +4m ack +1d", ["me"], []),
        ("9 +4m 1 +1d", ["me", "me"], []),
        ("9 +6m 1 +1d", ["me", "partner", "me partner"], []),
        ("9 snooze:1h +1d", ["me", "me", "partner"], [60]),
        ("mute:1h 9 +1d", ["me", "partner"], [60]),
        ("9 +20m snooze:1m +1d", ["me", "partner", "me"], [10]),
    ],
)
def test_each_step_of_an_escalation_is_taken_once_while_nobody_answers(script, targets, runs):
    rules = play(Rules(read_check(VALVE)), script)
    assert [" ".join(note.deliver) for note in rules.notes] == targets
    assert [(time - START) / timedelta(minutes=1) for time, _ in rules.events(RunJob)] == runs


@pytest.mark.parametrize(
    ("steps", "targets"),
    [
        ("{after: 1m, deliver: aunt}, {after: 5m, deliver: partner}, {after: 10m, run: shut}", ["aunt"]),
        ("{after: 1h, run: shut}, {after: 2h, deliver: partner}, {after: 3h, deliver: partner}", ["partner"]),
        ("{after: 1h, deliver: aunt}", ["aunt"]),
    ],
)
def test_an_edit_of_the_steps_repeats_none_and_passes_over_none(steps, targets):
    rules = play(Rules(read_check(VALVE)), "9 +20m")
    rules.define(read_check(f"{HIGH}, escalate: [{steps}]"))
    *escalations, end = play(rules, "+1d 1").notes[2:]
    assert [" ".join(note.deliver) for note in escalations] == targets
    assert set(end.deliver) == {"me", "partner", *targets}
    assert len(rules.events(RunJob)) == 1


def gateway_and_devices(timer=""):
    return Rules(read_check(f"{EACH}, unless: gateway, remind: 1h{timer}"), read_check(f"{HIGH}{timer}", "gateway"))


def test_while_a_check_of_unless_has_an_alert_nothing_opens_resolves_or_is_told():
    rules = play(gateway_and_devices(), "1 a=9 b=1 c=1 +1m 9 a=1 b=9 c=null +1d")
    assert (rules.told, rules.state().held_by) == (["0 alert z/a", "1 alert"], "gateway")
    play(rules, "1")
    assert rules.told[2:] == ["1441 resolved", "1441 resolved z/a", "1441 alert z/b"]


def test_a_held_check_whose_rule_holds_is_not_ok():
    assert play(gateway_and_devices(), "9 a=9").state().status == "unknown"


def test_of_two_timers_that_end_together_the_one_that_holds_the_other_goes_first():
    assert play(gateway_and_devices(", for: 1m"), "a=9 9 +1h").told == ["1 alert"]


def test_the_end_of_the_mute_is_one_message_for_all_checks():
    rules = Rules(
        read_check(f"{EACH}, message: '{{{{ label }}}} is high.'"),
        read_check(f"{HIGH}, tell: each, message: Ring.", "bell"),
    )
    (note,) = play(rules, "mute:1h a=9 b=9 b=1 9 9 +2h").notes
    assert note.message.splitlines() == [
        "The mute has ended. Still open:",
        "- c: a is high.",
        "Meanwhile:",
        "- c: b is high. This has since resolved.",
        "- bell: Ring. (2 times)",
    ]


def test_a_flood_of_messages_is_told_as_one_past_the_limit():
    rules = play(Rules(read_check(f"{HIGH}, tell: each, message: Ring.")), "9 " * 200 + "+1h 9")
    assert [note.message for note in rules.notes] == ["Ring."] * notices.MAX_NOTICES_A_MINUTE + [
        "Ring. (140 times)",
        "Ring.",
    ]


def test_the_default_text_of_a_rule_over_time_gives_what_the_rule_saw():
    rules = play(Rules(read_check("watch: {x: t}, when: \"avg(x, '10m') > 5 and x < 5\"")), "9 +10m 1")
    assert rules.notes[0].message == "c: avg(x, '10m') is 9, x is 1."


def test_a_retained_message_is_no_event():
    rules = Rules(read_check(f"{HIGH}, tell: each"))
    rules.hear("t", "9", retained=True)
    assert (rules.told, rules.state().status) == ([], "ok")


def test_what_is_held_goes_out_when_there_is_too_much_and_when_the_check_is_removed(monkeypatch):
    monkeypatch.setattr(telling, "MAX_HELD_NOTES", 2)
    rules = play(Rules(read_check(f"{EACH}, group: 1h")), "a=9 b=9 c=9 d=9 e=9")
    rules.apply(telling.release_all)
    assert rules.told == ["0 alert z/a", "0 alert z/b z/c z/d", "0 alert z/e"]


def test_ack_with_keys_covers_those_that_are_still_open():
    rules = play(Rules(read_check(EACH)), "a=9 b=9 c=9 b=1")
    rules.apply(Command("ack", keys=["z/a", "z/b"], by="the phone"))
    assert [key for key, alert in rules.state().alerts.items() if alert.acknowledged] == ["z/a"]
    assert rules.events(AlertEvent)[-1][1].by == "the phone"


@pytest.mark.parametrize(("brief", "told", "status"), [(True, ["10 alert"], "alert"), (False, [], "unknown")])
def test_a_timer_outlasts_a_brief_outage_and_a_long_one_is_unknown_without_a_notice(brief, told, status):
    check = read_check(f"{HIGH}, for: 10m")
    rules = play(Rules(check), "9 +1m")
    rules.take(rules.values.set_outages({check.watch["x"]: Outage("the broker is away", rules.now, brief)}, rules.now))
    assert (play(rules, "beat beat +1d").told, rules.state().status) == (told, status)


@pytest.mark.parametrize(
    ("keys", "before", "queued", "told"),
    [
        ("clear_for: 10m", "9 1", "9", ["0 alert"]),
        ("clear_for: 10m", "9 1", "2", ["0 alert", "21 resolved"]),
        ("for: 10m", "9", "1", []),
        ("for: 10m", "9", "8", ["21 alert"]),
    ],
)
def test_a_timer_that_ran_out_during_a_stop_waits_for_what_the_broker_queued(keys, before, queued, told):
    check = read_check(f"{HIGH}, {keys}")
    rules = play(Rules(check), before)
    rules.now += timedelta(minutes=20)
    rules.take(rules.values.set_outages({check.watch["x"]: Outage("not subscribed yet", rules.now)}, rules.now))
    play(rules, f"+1m {queued}")
    rules.take(rules.values.set_outages({check.watch["x"]: None}, rules.now))
    assert rules.told == told


def test_no_all_clear_falls_due_during_an_outage():
    check = read_check(f"{HIGH}, clear_for: 1m")
    rules = play(Rules(check), "9 1")
    rules.take(rules.values.set_outages({check.watch["x"]: Outage("the broker is away", rules.now)}, rules.now))
    assert play(rules, "+2m").told == ["0 alert"]


def test_a_check_whose_heartbeat_is_not_enabled_is_not_ok():
    rules = play(Rules(check := read_check(HIGH)), "1")
    rules.define(replace(check, enabled=False))
    assert (play(rules, "9 +1d").told, rules.state().status) == ([], "unknown")
    rules.define(check)
    assert rules.told == ["1440 alert"]


def test_a_rule_on_a_missing_value_waits_for_its_source():
    check, rules = read_check("watch: {x: t}, when: x is undefined"), Rules()
    rules.values.want(check.watch.values())
    rules.values.set_outages({check.watch["x"]: Outage("not subscribed yet", rules.now)}, rules.now)
    rules.define(check)
    assert (rules.told, rules.state().status) == ([], "unknown")
    rules.take(rules.values.set_outages({check.watch["x"]: None}, rules.now))
    assert rules.told == ["0 alert"]


@pytest.mark.parametrize("by", [timedelta(minutes=50), timedelta(days=-365), timedelta(days=20_000)])
def test_a_step_of_the_clock_leaves_each_timer_and_age_as_it_was(by):
    rules = play(Rules(read_check("watch: {x: {topic: t, stale_after: 1h}}, when: x > 5, for: 10m")), "9 +4m")
    rules.now += by
    rules.values.shift(by)
    rules.updates += rules.runner.step_clock(by, rules.now)
    assert play(rules, "+359s").notes == []
    assert (len(play(rules, "+1s").notes), rules.state().status) == (1, "alert")
    assert play(rules, "+50m").state().status == "unknown"


def test_a_fault_in_one_evaluation_makes_that_member_unknown(monkeypatch):
    rules = play(Rules(read_check(EACH)), "a=1 b=1")
    with monkeypatch.context() as patch:
        patch.setattr("heartbeat.conditions.alert_text", lambda *_: 1 / 0)
        play(rules, "a=9")
    assert (play(rules, "b=2").state().status, list(rules.state().unknowns)) == ("unknown", ["z/a"])


def test_a_pulse_of_one_member_in_thousands_is_seen_by_a_rule_over_all_of_them():
    rules = Rules()
    check = read_check("watch: {all: z/+}, when: all.values() | select | list")
    rules.values.want(check.watch.values())
    for number in range(3000):
        rules.values.put_message(f"z/{number}", b"false", rules.now)
    rules.define(check)
    assert [note.kind for note in play(rules, "7=true +50ms 7=false +1m").notes] == ["alert", "resolved"]


def test_a_rule_that_cannot_keep_up_is_unknown_until_it_has_rested():
    rules = play(Rules(read_check("watch: {x: t}, when: (range(1000) | sum) and x + 0 > 5")), "1 2 " * 400)
    assert rules.state().unknowns[""].cause == rule_runner.OVERLOADED
    assert play(rules, "+1m").state().status == "ok"


def confirm(rules, status):
    """Answers the waiting question, and says whether there was one."""
    check, state = rules.runner.checks["c"], rules.state()
    if keys := [key for key, condition in state.conditions.items() if condition.awaiting_verdict]:
        case = make_case(check, state, rules.values, rules.now, keys)
        rules.apply(partial(take_confirmation, case=case, verdicts=[Verdict(status)]))
    return bool(keys)


def test_the_models_ok_holds_until_the_value_moves_or_recheck_has_passed():
    rules = Rules(read_check("watch: {x: {topic: t, tolerance: 2}}, when: x > 5, prompt: Is it bad, recheck: 12h"))
    asked = [confirm(play(rules, script), "ok") for script in ("6", "8", "9", "+11h", "+1h")]
    assert (asked, rules.told) == ([True, False, True, False, True], [])
    confirm(play(rules, "20"), "alert")
    assert rules.told == ["720 alert"]


def test_asking_again_waits_for_the_limit_on_calls():
    rules = Rules(read_check(f"{HIGH}, prompt: Is it bad"))
    asked = [confirm(play(rules, str(10 + number)), "ok") for number in range(MAX_CALLS_AN_HOUR + 1)]
    assert asked == [True] * MAX_CALLS_AN_HOUR + [False]
    assert confirm(play(rules, "+1h"), "ok")


def test_a_step_changes_nothing_that_it_was_given_and_costs_the_same_for_any_number_of_members():
    costs = []
    for count in (2, 400):
        rules = play(Rules(check := read_check(EACH)), " ".join(f"{number}=9" for number in range(count)))
        rules.values.put_message("z/0", b"1", rules.now)
        state = rules.state()
        before = copy.deepcopy(state)
        first, second = (step(check, state, ValueChanged("z/0"), rules.now, rules.values) for _ in range(2))
        assert (state, first, len(first.state.alerts)) == (before, second, count - 1)
        assert step(check, first.state, ValueChanged("z/1"), rules.now, rules.values).state is first.state
        costs.append(first.cost)
    assert costs[0] == costs[1]


def test_the_digest_of_a_check_is_the_one_that_format_1_stored():
    assert read_check("watch: {temp: freezer}, when: temp > -12, message: Warm").digest == "0cc0f01cbbc2539d"
