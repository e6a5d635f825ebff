"""What holds for any run of readings, waits and commands."""

from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.store.checks import CheckStore
from bridge.store.database import Database
from heartbeat.engine import tick
from heartbeat.events import AlertEvent, RunJob
from heartbeat.values.watch import Outage
from tests.heartbeat.test_engine import EACH, HIGH, play
from tests.support.rules import START, Rules, read_check

READINGS = [f"{member}={value}" for member in "ab" for value in ("1", "9", "9", "null")]
WAITS = ["+1m", "+4m", "+11m", "+2h"]
COMMANDS = ["ack", "snooze:10m", "snooze:3h", "resume", "pause", "mute:15m", "unmute", "beat"]
MISHAPS = ["start", "step", "blink", "blind", "see"]
OPTIONS = ["for: 5m", "clear_for: 10m", "remind: [5m, 1h]", "group: 5m", "escalate: {after: 5m, run: job}"]

scripts = st.lists(st.sampled_from(READINGS + WAITS + COMMANDS), max_size=40).map(" ".join)
checks = st.sets(st.sampled_from(OPTIONS)).map(lambda options: read_check(", ".join([EACH, *sorted(options)])))
seeded = settings(max_examples=150)


@seeded
@given(checks, scripts)
def test_when_all_is_over_the_user_has_last_heard_that_each_alert_ended(check, script):
    rules = play(Rules(check), f"{script} resume a=1 b=1 +1d")
    state = rules.state()
    assert (state.status, state.alerts, state.held, state.snoozes, state.conditions) == ("ok", {}, {}, {}, {})
    for key in ("z/a", "z/b"):
        lines = [line for note in rules.notes for line in note.message.splitlines() if f"{key} is" in line]
        about_alerts = [line for line in lines if "cannot be checked" not in line]
        assert not about_alerts or "esolved" in about_alerts[-1]


@seeded
@given(checks, scripts)
def test_a_problem_that_lasts_is_told_whatever_came_before(check, script):
    rules = play(Rules(check), f"{script} resume a=9 +1d")
    assert rules.state().alerts["z/a"].told
    assert any("z/a is 9" in note.message for note in rules.notes)


def suffer(rules, mishap):
    watches, runner = rules.values.watches, rules.runner
    if mishap == "start":
        runner.wake("c", rules.now)
        runner.wake_first_at("c", rules.now + timedelta(seconds=1))
    elif mishap == "step":
        step = timedelta(hours=-1)
        rules.now += step
        rules.values.shift(step)
        rules.updates += runner.step_clock(step, rules.now)
    else:
        outage = None if mishap == "see" else Outage("it is away", rules.now, brief=mishap == "blink")
        rules.take(rules.values.set_outages(dict.fromkeys(watches, outage), rules.now))


@settings(max_examples=400)
@given(checks, st.lists(st.sampled_from([*MISHAPS, "+1s", "+4m"]), max_size=12))
def test_a_problem_that_lasts_is_told_without_another_reading_whatever_befalls_the_bridge(check, script):
    rules = play(Rules(check), "a=9")
    for word in [*script, "see", "+1d"]:
        (suffer if word in MISHAPS else play)(rules, word)
    assert (rules.state().status, [note.kind for note in rules.notes].count("alert")) == ("alert", 1)


@seeded
@given(checks, scripts)
def test_it_is_never_ok_while_a_value_is_missing_or_an_alert_open(check, script):
    rules = Rules(check)
    for word in script.split():
        state = play(rules, word).state()
        samples = [
            rules.values.sample(check.member_watch, key, rules.now) for key in rules.values.members(check.member_watch)
        ]
        if state.status == "ok" and not state.paused:
            assert samples and not state.alerts and not any(sample.problem for sample in samples)


@seeded
@given(checks, scripts)
def test_a_job_is_run_at_most_once_for_an_alert(check, script):
    rules = play(Rules(check), script)
    assert len(rules.events(RunJob)) <= sum(event.kind == "opened" for _, event in rules.events(AlertEvent))


@seeded
@given(checks, scripts)
def test_the_wakes_are_enough_and_further_ticks_change_nothing(check, script):
    woken, ticked = play(Rules(check), script), Rules(check)
    for word in script.split():
        for part in ["+1m"] * {"+4m": 4, "+11m": 11}.get(word, 0) or [word]:
            play(ticked, part).apply(tick)
    assert (ticked.told, ticked.state()) == (woken.told, woken.state())


@seeded
@given(
    st.lists(st.tuples(st.sampled_from([1, 9, None]), st.integers(1, 15)), max_size=25),
    st.integers(0, 12),
    st.integers(0, 12),
)
def test_for_and_clear_for_agree_with_a_count_by_the_minute(readings, wait, clear_wait):
    rules = Rules(read_check(f"{HIGH}, for: {wait}m, clear_for: {clear_wait}m"))
    expected, is_open, since, minute = [], False, None, 0
    for value, length in readings:
        rules.hear("t", value)
        rules.wait(timedelta(minutes=length))
        for now in range(minute, minute + length + 1):
            since = None if value is None or (value > 5) == is_open else now if since is None else since
            if since is not None and now - since >= (clear_wait if is_open else wait):
                expected.append(f"{now} {'resolved' if is_open else 'alert'}")
                is_open, since = not is_open, None
        minute += length
    assert [each for each in rules.told if each.endswith(("alert", "resolved"))] == expected
    assert rules.now == START + timedelta(minutes=minute)


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    database = Database(tmp_path_factory.mktemp("store"))
    database.open()
    yield database
    database.close()


@seeded
@given(checks | st.just(read_check(f"{EACH}, tell: each, key: '{{{{ value }}}}', group: 5m")), scripts)
def test_each_state_is_read_back_as_it_was_stored(database, check, script):
    store, loaded = CheckStore(database), CheckStore(database)
    store.load()
    with database.transaction():
        for update in play(Rules(check), script).updates:
            store.save("c", update.after)
    loaded.load()
    assert loaded.states == store.states
