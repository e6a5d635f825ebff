import json
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heartbeat.expressions.scope import Scope
from heartbeat.values import latest as limits
from heartbeat.values.latest import Values
from heartbeat.values.watch import Watch
from tests.support.clock import FakeClock

TEMP = Watch(topic="z/freezer", field="temperature", stale_after=timedelta(hours=2))
BATTERIES = Watch(topic="z/+", field="battery", exclude=("spare*", "z/old"))


def watching(*watches, clock=None):
    values = Values(clock or FakeClock())
    values.want(watches)
    return values


def test_short_form():
    assert [Watch.parse(text).source.kind for text in ("sensor.a", "sensor.*_battery", "a/b.c", "door", "a.b.c")] == [
        *("entity", "entity", "topic", "topic", "topic"),
    ]


def test_a_field_is_a_key_or_a_path():
    watches = [Watch(topic="t", field=field) for field in ("a.b", "c.0.d", "c.5")]
    values = watching(*watches)
    values.put_message("t", b'{"a.b": 1, "c": [{"d": "2"}]}')
    assert [values.sample(watch).value for watch in watches] == [1, 2, None]


def test_a_wildcard_holds_those_that_have_the_field():
    values = watching(BATTERIES)
    for name in ("lock", "spare 2", "old", "lock/set"):
        values.put_message(f"z/{name}", b'{"battery": 9}')
    values.put_message("z/lamp", b'{"state": "ON"}')
    assert values.members(BATTERIES) == ["z/lock"]
    assert values.sample(BATTERIES, "z/lock").label == "lock"

    values.put_message("z/lock", b"\xff\xfe")
    assert values.sample(BATTERIES, *values.members(BATTERIES)).problem == "z/lock sent binary data"
    values.put_message("z/lock", b"")
    assert values.members(BATTERIES) == []


@pytest.mark.parametrize(
    ("payload", "problem"),
    [
        (b"\x89PNG\r\n", "binary"),
        (b"1" * 300_000, "more than the limit"),
        (b"[" * 100_000, "nested"),
        (b"[" * 30 + b"]" * 30, "nested"),
        (b'{"temperature": -4', "malformed JSON"),
        (b'{"temperature": 1e999}', "no value"),
        (b"12", "no field 'temperature'"),
    ],
    ids=lambda each: repr(each)[:20],
)
def test_a_bad_payload_is_a_missing_value_with_its_cause(payload, problem):
    values = watching(TEMP)
    values.put_message("z/freezer", payload)
    assert problem in values.sample(TEMP).problem


@given(st.binary() | st.text().map(lambda text: json.dumps({"temperature": text, "\ud800": "\udfff"}).encode()))
def test_any_payload_survives_storing(payload):
    values, restored = watching(TEMP), Values(FakeClock())
    values.put_message("z/freezer", payload)
    restored.restore(json.loads(json.dumps(list(values.take_unsaved()), ensure_ascii=False).encode()))
    restored.want([TEMP])
    assert restored.sample(TEMP) == values.sample(TEMP)


def test_a_retained_replay_does_not_make_a_value_younger():
    clock = FakeClock()
    values = watching(TEMP, clock=clock)
    values.put_message("z/freezer", b'{"temperature": -18}')
    clock.jump(timedelta(days=3))
    values.put_message("z/freezer", b'{"temperature":-18}', retained=True)
    assert Scope(values, {"temp": TEMP}, clock.now()).describe() == "temp: stale, not current (was -18 3d ago)"
    values.put_message("z/freezer", b'{"temperature": -18}')
    assert Scope(values, {"temp": TEMP}, clock.now()).describe() == "temp = -18 (0s ago)"


def test_past_the_cap_a_wildcard_says_so_and_named_topics_still_work(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SOURCES", 3)
    values = watching(BATTERIES, TEMP)
    for number in range(10):
        values.put_message(f"z/{number}", b'{"battery": 9}')
    values.put_message("z/freezer", b'{"temperature": -18}')
    assert (len(values.members(BATTERIES)), values.sample(TEMP).value) == (3, -18)
    assert "more than can be kept" in values.membership_problem(BATTERIES)


def test_entities_have_a_state_and_attributes_and_go_missing_together():
    state, level = Watch(entity="lock.front"), Watch(entity="lock.*", field="battery_level")
    values = watching(state, level)
    values.put_entity("lock.front", "locked", {"battery_level": "14", "friendly_name": "Front door"})
    sample = values.sample(level, "lock.front")
    assert (values.sample(state).value, sample.value, sample.label) == ("locked", 14, "Front door")
    values.set_entities_problem("Home Assistant is not connected")
    assert values.sample(state).problem == "Home Assistant is not connected"


def test_a_message_concerns_only_the_wildcards_whose_field_it_has():
    leaks = Watch(topic="z/+", field="water_leak")
    values, concerned = watching(BATTERIES, leaks, TEMP), []
    values.on_change.append(lambda source, watches: concerned.append(set(watches)))
    values.put_message("z/freezer", b'{"battery": 9}')
    values.put_message("z/freezer", b"{}")
    assert concerned == [{BATTERIES, TEMP}] * 2
