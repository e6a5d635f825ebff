"""What a kill may lose of the readings: nothing that the answer of a rule turns on, unless that is told."""

import sqlite3
from contextlib import closing

import pytest

from bridge.mqtt.message import Disconnected
from bridge.store.readings import ReadingStore
from heartbeat.values.latest import Values
from heartbeat.values.reading import Source

PAIR = "watch: {a: s/a, b: s/b}"
DIFFERENCE = f"{PAIR}, when: a - b > 5"


async def start(home, keys):
    await home.start(f"heartbeat: {{tasks: [{{name: c, {keys}}}]}}")


async def kill_and_start(home):
    await home.flush()
    path = home.core.database.path
    with closing(sqlite3.connect(":memory:")) as snapshot:
        with closing(sqlite3.connect(path)) as database:
            database.backup(snapshot)
        await home.stop()
        with closing(sqlite3.connect(path)) as database:
            snapshot.backup(database)
    await start_again(home)


async def start_again(home):
    await home.start()
    await home.publish("other", 0)
    await home.advance("2s")


async def report(home, topic, *values, retain=False):
    for value in values:
        await home.publish(topic, value, retain=retain)
        await home.until(lambda: not home.features.checks.comparison.is_comparing)


def status(home):
    return home.features.checks.state_of("c")["status"]


def told(home):
    return [each["kind"] for each in home.notifications()]


@pytest.mark.parametrize(
    ("keys", "calm", "alarm"),
    [
        (f"{PAIR}, when: a or b", False, True),
        (f"{PAIR}, when: a or b", 0, 1),
        (f"{PAIR}, when: a == 'open' or b == 'open'", "closed", "open"),
        (f"{PAIR}, when: a > -12 or b > -12", -18, -4),
        ("watch: {all: s/+}, when: all.values() | select | list", "OFF", "ON"),
    ],
)
async def test_a_second_alarm_behind_an_open_alert_survives_a_kill(home, keys, calm, alarm):
    await start(home, keys)
    for topic, value in [("s/a", calm), ("s/b", calm), ("s/a", alarm), ("s/b", alarm)]:
        await home.publish(topic, value)
    await kill_and_start(home)
    await home.publish("s/a", calm)
    assert told(home) == ["alert"]
    await home.publish("s/b", calm)
    assert told(home) == ["alert", "resolved"]


async def test_the_first_half_of_an_alarm_survives_a_kill(home):
    await start(home, f"{PAIR}, when: a and b")
    for topic, value in [("s/a", False), ("s/b", False), ("s/a", True)]:
        await home.publish(topic, value)
    await kill_and_start(home)
    await home.publish("s/b", True)
    assert told(home) == ["alert"]


@pytest.mark.parametrize(
    ("when", "first", "later"),
    [
        ("a > -12", -18, -17),
        ("a == ''", "2027-01-11T11:00:00Z", "2027-01-11T11:00:10Z"),
        ("age(a) > 600", "tick", "tock"),
        ("a.x > 5", {"x": 1}, {"x": 2}),
        ("a * 2 > 5", 1, 2),
    ],
)
async def test_a_value_that_changes_all_day_is_not_written_each_time(home, when, first, later):
    await start(home, f'watch: {{a: s/a}}, when: "{when}"')
    await home.publish("s/a", first)
    await home.until(lambda: not home.features.checks.comparison.is_comparing)
    await home.publish("s/a", later)
    stored = Values()
    ReadingStore(home.core.database).load(stored)
    assert stored.readings[Source("topic", "s/a")].data == first


@pytest.mark.parametrize(
    ("keys", "first", "later", "other"),
    [
        (DIFFERENCE, 10, 14, 8),
        (f"{PAIR}, when: a.leak and b < 10", {"leak": False}, {"leak": True}, 8),
        (
            f"{PAIR}, when: a == 'the pump is running dry' and b < 10",
            "the pump is running well",
            "the pump is running dry",
            8,
        ),
        ("watch: {all: s/+}, when: all.values() | sum > 25", 10, 14, 12),
    ],
)
async def test_a_value_that_a_rule_combines_with_another_survives_a_kill(home, keys, first, later, other):
    await start(home, keys)
    await report(home, "s/b", 10)
    await report(home, "s/a", first, later)
    await kill_and_start(home)
    assert status(home) == "ok"
    await report(home, "s/b", other)
    assert (told(home), home.problem_notices()) == (["alert"], [])


@pytest.mark.parametrize(
    "keys", ["when: a * 2 > 25 and now().hour >= 13", "when: a * 2 > 25, active_hours: 13:00-14:00"]
)
async def test_a_value_that_counts_only_later_in_the_day_survives_a_kill(home, keys):
    await start(home, f"watch: {{a: s/a}}, {keys}")
    await report(home, "s/a", 10, 14)
    await kill_and_start(home)
    await home.advance("65m")
    assert told(home) == ["alert"]


async def change_often(home, *, retain=False):
    await start(home, DIFFERENCE)
    await report(home, "s/b", 10)
    await report(home, "s/a", 10, 11, 12, 13, retain=retain)


async def test_a_value_that_changes_often_is_in_doubt_after_a_kill_and_that_is_told_once(home):
    await change_often(home)
    for _ in range(2):
        await kill_and_start(home)
        assert status(home) == "unknown"
    assert [each["in_doubt"] for each in (await home.ask("value/list"))["values"]] == [True, False]
    [notice] = home.problem_notices()
    assert (notice["tag"], "last readings of s/a." in notice["message"]) == ("problem.readings-lost", True)
    await report(home, "s/a", 11)
    assert (status(home), told(home)) == ("ok", [])


async def test_a_value_that_keeps_changing_costs_no_further_write(home):
    await change_often(home)
    await home.flush()
    changes = home.core.database.query("SELECT total_changes()")
    await report(home, "s/a", 12, 13, 14, 13)
    assert home.core.database.query("SELECT total_changes()") == changes


@pytest.mark.parametrize("ending", ["quiet", "stop", "alert"])
async def test_a_value_that_changed_often_is_not_in_doubt_once_it_is_saved(home, ending):
    await change_often(home)
    if ending == "quiet":
        await home.advance("10m")
    elif ending == "stop":
        await home.restart()
    else:
        await report(home, "s/b", 1)
    await kill_and_start(home)
    await report(home, "s/b", 7)
    assert (told(home), home.problem_notices()) == (["alert"], [])


@pytest.mark.parametrize("changes_before", [0, 5])
async def test_an_older_retained_number_does_not_come_back_at_a_restart(mosquitto, home, changes_before):
    await start(home, DIFFERENCE)
    await report(home, "s/b", 10)
    await report(home, "s/a", *range(changes_before), 9, 10, retain=True)
    await report(home, "s/a", 14)
    await home.stop()
    await start_again(home)
    assert status(home) == "ok"
    await report(home, "s/b", 8)
    assert told(home) == ["alert"]


async def test_a_retained_number_that_may_be_older_gives_no_all_clear_after_a_lost_connection(mosquitto, home):
    await change_often(home, retain=True)
    await report(home, "s/a", 14)
    home.core.broker.watch_client.end(Disconnected("lost"))
    await home.until(lambda: home.core.broker.watch_client is None)
    await report(home, "s/b", 9)
    assert status(home) == "unknown"
