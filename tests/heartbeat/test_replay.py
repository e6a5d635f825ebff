from datetime import UTC, datetime, timedelta

import pytest

from bridge.config.checks import CHECK
from bridge.config.document import read_yaml
from heartbeat.replay import RecordedMessage, RecordedPoints, RecordedState, Recording, Replay
from heartbeat.values.past import Point
from heartbeat.values.reading import Source
from heartbeat.values.recorded import NOT_RECORDED

START = datetime(2027, 1, 11, tzinfo=UTC)
WARM = "{name: Warm, watch: {t: sensor.freezer}, when: t > -10, for: 10m}"


def at(minutes):
    return START + timedelta(minutes=minutes)


def freezer(*pairs):
    return [RecordedState(at(minutes), "sensor.freezer", state) for minutes, state in pairs]


def recorded(*pairs):
    """The freezer in the bridge's own history. Where the value is None, the bridge was blind."""
    for minutes, value in pairs:
        time = at(minutes).timestamp()
        point = Point(time, gap="blind") if value is None else Point(time, value, time)
        yield RecordedPoints(at(minutes), Source("entity", "sensor.freezer"), {None: point})


def replay(definition, records, minutes=100, **options):
    check = CHECK(read_yaml(definition, "check"))
    return Replay([check], Recording(START, at(minutes), records), **options).run()[0]


def told(result):
    return [((each.time - START) / timedelta(minutes=1), each.kind) for each in result.notifications]


def test_timers_run_out_between_readings_and_after_the_last():
    result = replay(WARM, freezer((0, "-18"), (5, "-4"), (40, "-18"), (60, "-4"), (65, "-18"), (80, "-3")))
    assert told(result) == [(15, "alert"), (50, "resolved"), (90, "alert")]
    assert [(alert.opened, alert.resolved) for alert in result.alerts] == [(at(15), at(50)), (at(90), None)]
    assert (result.known, result.problem, result.without_readings) == (1, None, [])


def test_an_unknown_check_is_told_at_its_second_beat_and_counts_against_known():
    result = replay(WARM, freezer((0, "-18"), (20, "unavailable"), (70, "-18")))
    assert told(result) == [(60, "failure"), (70, "recovery")]
    assert (result.known, result.unknown_cause) == (0.5, "sensor.freezer is unavailable")


def test_readings_before_the_start_only_give_the_first_values():
    assert told(replay(WARM, freezer((-90, "-4"), (-60, "-18"), (-30, "-4")))) == [(10, "alert")]


def test_a_gap_is_unknown_and_tells_nothing():
    result = replay(WARM, recorded((0, -18), (10, None), (90, -18)))
    assert (told(result), result.known) == ([], pytest.approx(0.2))
    assert result.unknown_cause == NOT_RECORDED


def test_the_retained_messages_at_the_start_arrive_before_a_rule_looks():
    records = [RecordedMessage(at(n / 1000), topic, b"1", True) for n, topic in enumerate("ab")]
    result = replay("{name: A, watch: {a: a, b: b}, when: a > 5 or b is not defined}", records)
    assert (told(result), result.known) == ([], 1)


@pytest.mark.parametrize("records", [[], [RecordedState(START, "sensor.other", "1")]])
def test_no_readings_is_said(records):
    result = replay(WARM, records)
    assert (result.problem, result.known, told(result)) == ("there are no readings of sensor.freezer", 0, [])


def test_each_watch_without_readings_is_named():
    watches = "{t: sensor.freezer, all: {entity: [sensor.freezer, sensor.b]}, leak: {topic: z/+, field: leak}}"
    records = [*freezer((0, "1")), RecordedMessage(at(1), "z/lamp", b'{"on": 1}')]
    result = replay(f"{{name: A, watch: {watches}, when: t > 5}}", records)
    assert result.without_readings == ["sensor.b", "z/+ with the field 'leak'"]


@pytest.mark.parametrize(
    ("keys", "needed"),
    [("prompt: Odd?", "model"), ("prompt: Odd?, when: t > 1", "model"), ("script: a, when: t", "script")],
)
def test_what_needs_the_model_or_a_script_is_not_replayed(keys, needed):
    result = replay(f"{{name: A, watch: {{t: sensor.freezer}}, {keys}}}", freezer((0, "5")))
    assert needed in result.problem
    assert result.known == 0


def test_the_counts_go_on_when_the_lists_are_full():
    result = replay(WARM, freezer(*((20 * n, "-4" if n % 2 else "-18") for n in range(9))), 200, max_listed=2)
    assert (result.alert_count, result.notification_count, len(result.alerts), result.truncated) == (4, 8, 2, True)


def test_functions_over_time_use_the_readings_before_the_start_but_not_through_a_gap():
    definition = """{name: A, watch: {t: sensor.freezer}, when: "avg(t, '1h') > -10"}"""
    readings = ((-120, -18), (-60, -4))
    assert told(replay(definition, freezer(*readings))) == [(0, "alert")]
    assert told(replay(definition, recorded(*readings))) == [(0, "alert")]
    assert told(replay(definition, recorded(*readings, (-50, None), (-10, -4))))[0][0] > 20
