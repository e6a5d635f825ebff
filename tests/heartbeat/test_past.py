from datetime import UTC, datetime, timedelta

from heartbeat.kinds.topic import TopicWatch
from heartbeat.values.past import Past, Point
from heartbeat.values.watch import Outage
from tests.support.values import FedValues

HOUR = timedelta(hours=1)


def at(seconds):
    return datetime.fromtimestamp(seconds, UTC)


def keeping(watch, *others):
    values = FedValues()
    values.want([watch, *others])
    values.keep_history({watch: HOUR}, at(0))
    return values


def test_only_what_a_rule_needs_has_a_series():
    watch, other = TopicWatch(topic="a/+", field="t"), TopicWatch(topic="b")
    values = keeping(watch, other)
    for time, topic, payload in [(1, "a/x", b'{"t": 1}'), (2, "a/x", b'{"t": 1}'), (3, "a/y", b"{}"), (4, "b", b"1")]:
        values.put_message(topic, payload, at(time))
    assert [(name, list(series)) for _, name, series in values.pasts] == [("a/x", [(1, 1)])]
    values.keep_history({}, at(5))
    assert values.series(watch, "a/x") is None


def test_each_way_of_being_missing_is_a_gap():
    watch = TopicWatch(topic="a", stale_after=timedelta(seconds=100))
    values = keeping(watch)
    values.put_message("a", b"1", at(10))
    values.put_message("a", b"1", at(200))
    values.put_message("a/availability", b"offline", at(210))
    values.put_message("a/availability", b"online", at(220))
    values.put_message("a", b"unavailable", at(230))
    values.put_message("a", b"2", at(240))
    values.set_outages({watch: Outage("down", at(250))}, at(250))
    values.set_outages({watch: None}, at(260))
    assert list(values.series(watch, None, at(1000))) == [
        *[(10, 1), (110, None), (200, 1), (210, None), (220, 1)],
        *[(230, None), (240, 2), (250, None), (260, 2), (340, None)],
    ]


def test_blind_time_is_no_silence_and_a_step_of_the_clock_moves_all():
    watch = TopicWatch(topic="a")
    values = keeping(watch)
    values.put_message("a", b"1", at(10))
    values.set_outages({watch: Outage("down", at(20))}, at(20))
    values.set_outages({watch: None}, at(500))
    values.shift(HOUR)
    assert values.series(watch).silences.current(3600 + 505) == 15
    assert values.series(watch).start == 3610


def test_a_preloaded_past_keeps_what_came_while_it_was_read():
    watch = TopicWatch(topic="a")
    values = keeping(watch)
    values.put_message("a", b"2", at(100))
    values.put_message("a", b"3", at(120))
    earlier = Past(HOUR, None)
    earlier.add(Point(50, 1, 50))
    earlier.add(Point(100, 2, 100))
    assert values.preload(watch, "a", earlier.series, 110, at(130))
    assert list(values.series(watch)) == [(50, 1), (100, 2), (120, 3)]
    assert values.series(watch).silences.current(130) == 10
