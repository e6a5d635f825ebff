import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.config.watches import WATCHES
from bridge.store.database import Database
from bridge.store.readings import ReadingStore
from heartbeat.expressions.scope import Scope
from heartbeat.kinds.entity import EntityWatch
from heartbeat.kinds.topic import TopicWatch
from heartbeat.values import view as limits
from heartbeat.values.latest import Observation
from heartbeat.values.reading import Reading, Source
from heartbeat.values.trust import LIVE, RECEIVED
from heartbeat.values.watch import Outage
from tests.support.values import FedValues

NOW = datetime(2027, 1, 11, 12, tzinfo=UTC)
HOUR = timedelta(hours=1)
TEMP = TopicWatch(topic="z/freezer", field="temperature", stale_after=2 * HOUR)
BATTERIES = TopicWatch(topic="z/+", field="battery", exclude=("spare*", "z/old"))
LEAKS = TopicWatch(topic="z/#", field="water_leak")


class Heard(FedValues):
    """With a clock that the test sets."""

    def __init__(self, *watches):
        super().__init__()
        self.now = NOW
        self.want(watches)

    def hear(self, topic, payload, retained=False):
        payload = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        return self.put_message(topic, payload, self.now, retained=retained)

    def compare(self, topic, retained):
        self.trust.end_comparison([Source("topic", topic)])
        self.hear(topic, retained, retained=True)

    def of(self, watch, member=None):
        return self.sample(watch, member, self.now)


def test_short_form():
    kinds = [WATCHES({"x": text})["x"].kind for text in ("sensor.a", "sensor.*_battery", "a/b.c", "door", "a.b.c")]
    assert kinds == ["entity", "entity", "topic", "topic", "topic"]


def test_a_field_is_a_key_or_a_path():
    watches = [TopicWatch(topic="t", field=field) for field in ("a.b", "c.0.d", "c.5")]
    values = Heard(*watches)
    values.hear("t", b'{"a.b": 1, "c": [{"d": "2"}]}')
    assert [values.of(watch).value for watch in watches] == [1, 2, None]


def test_a_wildcard_holds_those_that_have_the_field_and_says_why_the_others_are_left_out():
    values = Heard(BATTERIES)
    for name in ("lock", "spare 2", "old", "lock/set", "Kitchen/sink"):
        values.hear(f"z/{name}", {"battery": 9})
    values.hear("z/lamp", {"state": "ON"})
    assert (values.members(BATTERIES), values.of(BATTERIES, "z/lock").label) == (["z/lock"], "lock")
    assert dict(values.left_out(BATTERIES)) == {
        "z/lamp": "it has not sent the field 'battery'",
        "z/old": "`exclude` has z/old",
        "z/spare 2": "`exclude` has spare*",
        "z/Kitchen/sink": "a '+' stands for one level only; end the topic in '#'",
    }

    values.hear("z/lock", b"\xff\xfe")
    assert values.of(BATTERIES, *values.members(BATTERIES)).problem == "z/lock sent binary data"
    values.hear("z/lock", b"")
    assert values.members(BATTERIES) == []


@pytest.mark.parametrize(
    ("pattern", "topic", "is_member"),
    [
        ("z/#", "z/Kitchen/sink", True),
        ("z/#", "z/Garden/bridge", True),
        ("z/#", "z/set", True),
        ("z/#", "z/hall/get", False),
        ("z/#", "z/Kitchen/sink/set/x", False),
        ("z/#", "z/bridge/health", False),
        ("z/#", "z/bridge/response/device/rename", False),
        ("#", "cmnd/plug/POWER", False),
        ("#", "node/switch/pump/command", False),
        ("z/+/set", "z/hall/set", True),
        ("+/bridge/state", "z/bridge/state", True),
        ("z/bridge/#", "z/bridge/state", True),
    ],
)
def test_commands_and_a_gateways_own_topics_are_members_only_where_they_are_named(pattern, topic, is_member):
    watch = TopicWatch(topic=pattern, field="x")
    values = Heard(watch)
    values.hear(topic, {"x": 1})
    assert values.is_member(watch, topic) is is_member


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
    values = Heard(TEMP)
    values.hear("z/freezer", payload)
    assert problem in values.of(TEMP).problem


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    database = Database(tmp_path_factory.mktemp("store"))
    database.open()
    yield ReadingStore(database)
    database.close()


@given(st.binary() | st.text().map(lambda text: json.dumps({"temperature": text, "\ud800": "\udfff"}).encode()))
def test_any_payload_survives_storing(store, payload):
    values, restored = Heard(TEMP), Heard()
    values.hear("z/freezer", {"temperature": "1.10"})
    values.now += HOUR
    values.hear("z/freezer", payload)
    store.save(values, values.unsaved_readings)
    store.load(restored)
    restored.want([TEMP])
    assert repr(restored.sample(TEMP, None, values.now)) == repr(values.of(TEMP))


@pytest.mark.parametrize(("absent", "value"), [(None, 2500), ("keep", 2500), ("missing", None)])
def test_a_message_without_the_field_leaves_the_value_and_its_age(absent, value):
    power = TopicWatch(topic="shelly/events/rpc", field="params.switch:0.apower", absent=absent)
    values = Heard(power)
    values.hear("shelly/events/rpc", {"params": {"switch:0": {"apower": 2500}}})
    values.now += HOUR
    values.hear("shelly/events/rpc", {"params": {"switch:0": {"aenergy": {"total": 7}}}})
    assert values.of(power)[:2] == (value, value and NOW)


@pytest.mark.parametrize(
    "stamp", ["2027-01-11T09:00:00Z", "2027-01-11T10:00:00+01:00", "2027-01-11 09:00:00", 1799658000, 1799658000000]
)
def test_the_devices_own_time_gives_the_age_unless_the_value_changed(stamp):
    values = Heard(TEMP)
    values.hear("z/freezer", {"temperature": -18, "last_seen": stamp})
    assert (values.of(TEMP).heard, values.of(TEMP).stale) == (NOW - 3 * HOUR, True)
    values.hear("z/freezer", {"temperature": -4, "last_seen": stamp})
    assert values.of(TEMP)[:3] == (-4, NOW, None)


@pytest.mark.parametrize("stamp", ["N/A", None, 1e30, [1], "2099-01-01T00:00:00Z"])
def test_a_device_time_that_is_none_or_ahead_counts_as_now(stamp):
    values = Heard(TEMP)
    values.hear("z/freezer", {"temperature": -18, "last_seen": stamp})
    assert values.of(TEMP).heard == NOW


def test_a_retained_replay_does_not_make_a_value_younger():
    values = Heard(TEMP)
    values.hear("z/freezer", b'{"temperature": -18}')
    values.now += timedelta(days=3)
    values.hear("z/freezer", b'{"temperature":-18}', retained=True)
    assert Scope(values, {"temp": TEMP}, values.now).describe() == "temp: stale, not current (was -18 3d ago)"
    values.hear("z/freezer", b'{"temperature": -18}')
    assert Scope(values, {"temp": TEMP}, values.now).describe() == "temp = -18 (0s ago)"


@pytest.mark.parametrize(
    ("topic", "payload"), [("z/bridge/state", {"state": "online"}), ("homeassistant/status", b"online")]
)
def test_a_state_that_a_gateway_sends_again_is_no_sign_of_life_but_the_next_is(topic, payload):
    values = Heard(TEMP)
    values.hear("z/bridge/state", b"online", retained=True)
    values.hear("z/freezer", {"temperature": -18})
    values.now += 3 * HOUR
    values.hear(topic, payload)
    values.now += timedelta(seconds=30)
    [change] = values.hear("z/freezer", {"temperature": -18})
    assert (change.heard, values.of(TEMP).stale) == ((), True)
    values.hear("z/freezer", {"temperature": -18})
    assert not values.of(TEMP).stale


@pytest.mark.parametrize("offline", [b"offline", b"Offline", b'{"state":"offline"}', b"false", b'{"value": 0}'])
def test_while_its_availability_says_offline_a_value_is_missing_until_it_changes(offline):
    values = Heard(LEAKS)
    values.hear("z/sink/availability", offline, retained=True)
    values.hear("z/sink", {"water_leak": False}, retained=True)
    values.now += HOUR
    values.hear("z/sink", {"water_leak": False, "battery": 7})
    assert values.of(LEAKS, "z/sink").problem == "z/sink is offline, says z/sink/availability"
    values.hear("z/sink", {"water_leak": True})
    sample = values.of(LEAKS, "z/sink")
    assert (sample.value, sample.problem, sample.label, sample.blind) == (True, None, "sink", False)


@pytest.mark.parametrize(
    ("before", "after", "counts"),
    [
        ({"battery": 9, "linkquality": 80}, {"battery": 9}, False),
        ({"battery": 9}, {"battery": 9, "linkquality": 80}, True),
        ({"action": "single"}, {"action": "single"}, True),
        (b"pressed", b"pressed", True),
    ],
)
def test_only_what_a_gateway_could_have_cached_is_taken_for_a_resend(before, after, counts):
    values = Heard(TopicWatch(topic="z/x"))
    values.hear("z/bridge/state", b"online", retained=True)
    values.hear("z/x", before)
    values.hear("homeassistant/status", b"online")
    assert bool(values.hear("z/x", after)[0].heard) is counts


@pytest.mark.parametrize("payload", [{"ring": True}, {"ok": True, "linkquality": 1}])
def test_the_start_of_home_assistant_touches_only_the_topics_of_a_zigbee2mqtt(payload):
    bell = TopicWatch(topic="door/bell", stale_after=25 * HOUR)
    values = Heard(bell)
    values.hear("z/bridge/state", b"online", retained=True)
    values.hear("door/bell", payload)
    values.now += 24 * HOUR
    values.hear("homeassistant/status", b"online")
    values.now += timedelta(seconds=90)
    assert values.hear("door/bell", payload)[0].heard == (bell,)
    assert values.of(bell).heard == values.now


def test_a_retained_message_does_not_replace_one_that_the_broker_queued_after_it():
    values = Heard(LEAKS)
    values.hear("z/sink", {"water_leak": False})
    values.compare("z/sink", b'{"water_leak": false}')
    values.trust.note_disconnect()
    values.set_outages({LEAKS: Outage("not subscribed yet", NOW)}, NOW)
    values.hear("z/sink", {"water_leak": True})
    values.hear("z/sink", {"water_leak": False}, retained=True)
    assert values.of(LEAKS, "z/sink").value is True


@pytest.mark.parametrize(("still_retains", "leak"), [(True, True), (False, False)])
def test_the_next_leak_of_a_sender_that_retains_is_news_though_it_looks_like_the_last(still_retains, leak):
    values = Heard(LEAKS)
    values.hear("z/sink", {"water_leak": False}, retained=True)
    values.hear("z/sink", {"water_leak": True})
    values.compare("z/sink", b'{"water_leak": true}')
    values.hear("z/sink", {"water_leak": False})
    if not still_retains:
        values.compare("z/sink", b'{"water_leak": true}')
    values.trust.note_disconnect()
    values.hear("z/sink", {"water_leak": True}, retained=True)
    assert values.of(LEAKS, "z/sink").value is leak


def test_a_value_stays_in_doubt_until_a_live_message_brings_it():
    values = Heard(LEAKS, BATTERIES)
    values.hear("z/sink", {"water_leak": True, "battery": 90})
    values.trust.await_comparison([Source("topic", "z/sink")])
    values.trust.note_disconnect()
    values.hear("z/sink", {"water_leak": False, "battery": 90}, retained=True)
    assert (values.of(LEAKS, "z/sink").in_doubt, values.of(BATTERIES, "z/sink").in_doubt) == (True, False)
    values.hear("z/sink", {"battery": 89})
    values.shift(HOUR)
    assert values.of(LEAKS, "z/sink").in_doubt
    [change] = values.hear("z/sink", {"water_leak": False})
    assert (values.of(LEAKS, "z/sink").in_doubt, change.moved) == (False, (LEAKS,))


def test_a_field_that_is_first_watched_later_shares_the_doubt_of_its_message():
    values = Heard(LEAKS)
    values.hear("z/sink", {"water_leak": True, "battery": 5})
    values.trust.await_comparison([Source("topic", "z/sink")])
    values.trust.note_disconnect()
    values.hear("z/sink", {"water_leak": False, "battery": 90}, retained=True)
    values.want([LEAKS, BATTERIES])
    assert values.of(BATTERIES, "z/sink").in_doubt


def test_what_was_retained_before_a_topic_was_cleared_is_news_when_it_is_retained_again():
    values = Heard(LEAKS)
    values.hear("z/sink", {"water_leak": True}, retained=True)
    values.hear("z/sink", b"")
    values.trust.note_disconnect()
    values.hear("z/sink", {"water_leak": True}, retained=True)
    assert values.of(LEAKS, "z/sink").value is True


def test_an_entity_is_an_event_only_when_its_value_changes():
    bell = EntityWatch(entity="event.bell")
    values = Heard(bell)

    def is_event(state, attributes=None):
        return bool(values.put_entity("event.bell", state, attributes, NOW)[0].heard)

    assert [is_event("a"), is_event("a", {"x": 1}), is_event("b")] == [False, False, True]
    values.set_outages({bell: Outage("Home Assistant is starting", NOW, partial=True)}, NOW)
    assert [is_event("unavailable"), is_event("b"), is_event("c")][1:] == [False, True]


def test_the_wildcards_of_an_availability_topic_take_the_members_parts():
    plugs = TopicWatch(topic="tele/+/SENSOR", field="ENERGY.Power", availability="tele/+/LWT")
    values = Heard(plugs)
    for name in ("a", "b"):
        values.hear(f"tele/{name}/SENSOR", {"ENERGY": {"Power": 5}})
    assert values.hear("tele/b/LWT", b"Offline")[0].moved == (plugs,)
    assert [bool(values.of(plugs, member).problem) for member in values.members(plugs)] == [False, True]
    values.hear("tele/b/LWT", b"Online")
    assert values.of(plugs, "tele/b/SENSOR").problem is None


@pytest.mark.parametrize(("limit", "value"), [("MAX_MEMBERS", 3), ("MAX_MEMBER_BYTES", 3 * 300)])
def test_a_full_wildcard_says_so_and_starves_no_other_watch(monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    values = Heard(BATTERIES, TEMP, LEAKS)
    for number in range(10):
        values.hear(f"z/{number}", {"battery": 9, "pad": "x" * 270})
    values.hear("z/freezer", {"temperature": -18, "battery": 9, "pad": "x" * 270})
    values.hear("z/sink", {"water_leak": True, "battery": 9, "pad": "x" * 270})
    assert (len(values.members(BATTERIES)), values.of(TEMP).value, values.of(LEAKS, "z/sink").value) == (3, -18, True)
    assert "more than can be kept" in values.membership_gap(BATTERIES).cause
    assert values.membership_gap(LEAKS) is None


def test_an_alarm_that_a_full_wildcard_had_no_room_for_is_news_once_it_has(monkeypatch):
    monkeypatch.setattr(limits, "MAX_MEMBERS", 1)
    values = Heard(LEAKS, TEMP)
    values.hear("z/sink", {"water_leak": False})
    values.hear("z/freezer", {"temperature": -18, "water_leak": True})
    values.hear("z/sink", b"")
    [change] = values.hear("z/freezer", {"temperature": -18, "water_leak": True})
    assert (values.members(LEAKS), LEAKS in change.moved) == (["z/freezer"], True)


@pytest.mark.parametrize(("provenance", "moves"), [(LIVE, ((TEMP, 1, 2),)), (RECEIVED, ())])
def test_only_what_nobody_will_say_again_may_be_saved_early_or_doubted_after_a_crash(provenance, moves):
    values = Heard(TEMP)
    for degrees in (1, 2):
        reading = Reading({"temperature": degrees}, NOW)
        [change] = values.take(Observation(Source("topic", TEMP.topic), reading, provenance), NOW)
    assert (change.heard, change.moves) == ((TEMP,), moves)


def test_entities_have_a_state_and_attributes_and_go_missing_together():
    state, level = EntityWatch(entity="lock.front"), EntityWatch(entity="lock.*", field="battery_level")
    values = Heard(state, level)
    values.put_entity("lock.front", "locked", {"battery_level": "14", "friendly_name": "Front door"}, NOW)
    sample = values.of(level, "lock.front")
    assert (values.of(state).value, sample.value, sample.label) == ("locked", 14, "Front door")
    values.set_outages({state: Outage("Home Assistant is not connected", NOW)}, NOW)
    assert values.of(state).gap == ("Home Assistant is not connected", True)


def test_a_listed_entity_is_a_member_before_it_is_heard():
    doors = EntityWatch(entity=("lock.front", "lock.back"))
    values = Heard(doors)
    values.put_entity("lock.front", "locked", None, NOW)
    assert [values.of(doors, member).value for member in values.members(doors)] == [None, "locked"]


def test_a_message_moves_only_the_watches_whose_value_it_changes():
    values = Heard(BATTERIES, LEAKS, TEMP)
    (first,) = values.hear("z/freezer", {"battery": 9, "temperature": -18})
    (second,) = values.hear("z/freezer", {"battery": 9, "temperature": -17})
    assert (set(first.moved), second.moved, set(second.heard)) == ({BATTERIES, TEMP}, (TEMP,), {BATTERIES, TEMP})
