"""A check is spared the readings that cannot change its answer, and no others."""

import json
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heartbeat.values.change import Change
from heartbeat.values.watch import Outage
from heartbeat.watchers import Watchers
from tests.support.rules import Rules, read_check

TOPICS = "watch: {all: {topic: z/+, field: v, stale_after: 1h}}, for_each: all"
ENTITIES = "watch: {all: sensor.*}, for_each: all"
ABSENT = "watch: {value: {topic: z/a, field: v, absent: missing}, other: {topic: z/a, field: w}}"
TWO = "watch: {value: {topic: z/a, field: v}, other: {entity: sensor.b, stale_after: 1h}}"


def is_concerned(keys, old, new):
    rules = Rules(read_check(f"watch: {{x: t, y: u}}, {keys}"))
    rules.hear("t", old)
    [change] = rules.values.put_message("t", json.dumps(new).encode(), rules.now)
    return bool(Watchers(rules.runner.checks.values()).concerned(change))


@pytest.mark.parametrize(
    ("keys", "old", "new", "expected"),
    [
        ("when: x > 5", 1, 4.9, False),
        ("when: x > 5", 9, "6.10", False),
        ("when: x > 5", 4, 5, True),
        ("when: x > 5", 5, 6, True),
        ("when: x > 5", 9, 1, True),
        ("when: x > 5", 1, True, True),
        ("when: x > 5", 1, None, True),
        ("when: x < -18", -10, -20, True),
        ("when: x < -18", 10, 20, False),
        ("when: 1 < x < 5 and y", 2, 3, False),
        ("when: x > 5, clear_when: x < 2", 3, 1, True),
        ("when: x > y", 1, 2, True),
        ("when: x > 5 or x * 2 > 3", 1, 2, True),
        ("when: x", 1, 0, True),
        ("when: x", "on", "on", False),
        ("when: x > 5, tell: each", 6, 7, True),
        ("when: x > 5, prompt: Is it odd", 6, 7, True),
        ("when: x > 5 or age(x) > 60", 1, 1, True),
    ],
)
def test_a_check_looks_only_if_its_answer_could_change(keys, old, new, expected):
    assert is_concerned(keys, old, new) is expected


class LookingAlways(Rules):
    def take(self, changes):
        super().take([Change(change.source, change.watches, change.heard) for change in changes])


def play(rules, script):
    for action, member, value in script:
        if action == "say":
            rules.hear(f"z/{member}", {"v": value} if value != "nothing" else {})
            rules.take(rules.values.put_entity(f"sensor.{member}", value, None, rules.now))
        elif action == "rename":
            rules.take(rules.values.put_entity(f"sensor.{member}", value, {"friendly_name": "spare"}, rules.now))
        elif action in ("offline", "online"):
            rules.hear(f"z/{member}/availability", action)
        elif action in ("blind", "see"):
            outage = Outage("it is away", rules.now) if action == "blind" else None
            rules.take(rules.values.set_outages(dict.fromkeys(rules.values.watches, outage), rules.now))
        else:
            rules.wait(action)
    return rules


@settings(max_examples=200)
@given(
    st.sampled_from([TOPICS, ENTITIES, ABSENT, TWO]),
    st.sampled_from(["value > 5", "value == 5", "2 <= value < 7", "value > 5 and NAME != 'spare'"]),
    st.sets(st.sampled_from(["for: 5m", "clear_when: value < 2", "tell: notice", "arm_when: value > 7"])),
    st.lists(
        st.tuples(
            st.sampled_from(["say"] * 8 + ["rename", "offline", "online", "blind", "see", "3m", "50m"]),
            st.sampled_from("aab"),
            st.sampled_from([0, 1, 3, 4, 5, 6, 8, 9, "8.50", True, "text", None, "nothing"]),
        ),
        min_size=10,
        max_size=40,
    ),
)
def test_it_does_the_same_as_if_it_looked_at_every_reading(watch, when, options, script):
    rule = when.replace("NAME", "label" if "for_each" in watch else "other ~ ''")
    check = read_check(", ".join([watch, f"when: {json.dumps(rule)}", *sorted(options)]))
    assert play(Rules(check), script).updates == play(LookingAlways(check), script).updates


def test_a_change_that_is_put_off_until_the_first_wake_is_seen_though_the_check_woke_sooner():
    rules = Rules(read_check("watch: {x: t}, when: x > 5, for: 1m"))
    (watch,) = rules.values.watches
    rules.hear("t", 9)
    rules.runner.wake("c", rules.now)
    rules.runner.wake_first_at("c", rules.now + timedelta(seconds=1))
    rules.take(rules.values.set_outages({watch: Outage("it is away", rules.now, brief=False)}, rules.now))
    rules.take(rules.values.set_outages({watch: None}, rules.now))
    rules.wait("1s")
    assert rules.state().status == "ok"
    rules.wait("1m")
    assert [note.kind for note in rules.notes] == ["alert"]


def test_a_field_that_comes_back_with_its_old_value_is_seen():
    rules, statuses = Rules(read_check("watch: {x: {topic: t, field: v}}, when: x is undefined")), []
    for message in ({"v": 1}, {"other": 1}, {"v": 1}):
        rules.hear("t", message)
        statuses.append(rules.state().status)
    assert statuses == ["ok", "alert", "ok"]
