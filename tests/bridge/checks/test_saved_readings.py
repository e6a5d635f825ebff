"""What a kill may lose of the readings: nothing that the answer of a rule turns on."""

import pytest

from bridge.store.readings import ReadingStore
from heartbeat.values.latest import Values
from heartbeat.values.watch import Source

PAIR = "watch: {a: s/a, b: s/b}"


async def start(home, keys):
    await home.start(f"heartbeat: {{tasks: [{{name: c, {keys}}}]}}")


async def kill_and_start(home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ReadingStore, "save", lambda *_: None)
        await home.stop()
    await home.start()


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
    assert [each["kind"] for each in home.notifications()] == ["alert"]
    await home.publish("s/b", calm)
    assert [each["kind"] for each in home.notifications()] == ["alert", "resolved"]


async def test_the_first_half_of_an_alarm_survives_a_kill(home):
    await start(home, f"{PAIR}, when: a and b")
    for topic, value in [("s/a", False), ("s/b", False), ("s/a", True)]:
        await home.publish(topic, value)
    await kill_and_start(home)
    await home.publish("s/b", True)
    assert [each["kind"] for each in home.notifications()] == ["alert"]


@pytest.mark.parametrize(
    ("when", "first", "later"),
    [
        ("a > -12", -18, -17),
        ("a == ''", "2027-01-11T11:00:00Z", "2027-01-11T11:00:10Z"),
        ("age(a) > 600", "tick", "tock"),
        ("a.x > 5", {"x": 1}, {"x": 2}),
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
