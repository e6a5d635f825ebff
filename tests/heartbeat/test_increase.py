import random

import pytest

from tests.heartbeat.test_history_functions import HOUR, MINUTE, Past
from tests.support.rules import Rules, read_check


def meter(values, step=MINUTE):
    return Past(*((number * step, value) for number, value in enumerate(values)))


@pytest.mark.parametrize(
    ("values", "risen"),
    [
        ([52000, 52200, 0, 250], "450"),
        ([52000, 52200, 250], "450"),
        ([52000, 52200, 0, 52250], "250"),
        ([52000, 52200, None, 0, None, 0, 52200], "200"),
        ([52000, 52200, 0], "200"),
        ([52000, None, 52300], "300"),
        ([52000, 52200.3, 52200.1, 52200.4], "200.4"),
        ([52000, 51999], "0"),
        ([0, 5, 0, 2], "7"),
        ([-10, -4, -6, 3], "13"),
        ([7], "0"),
        ([None, 100, 130], "at least 30"),
        ([100, 130, None], "at least 30"),
    ],
)
def test_how_far_a_counter_has_risen(values, risen):
    assert meter(values).show("increase(x, '1h')", HOUR) == risen


def test_a_counter_that_has_long_been_zero_was_reset():
    assert meter([0, 0.3, 0, 0.3], step=7 * HOUR).show("increase(x, '22h')", 22 * HOUR) == "0.6"


def test_a_meter_that_reads_zero_each_night_counts_only_what_is_new():
    rules = Rules(read_check("watch: {x: t}, when: \"increase(x, '1h') > 50\""))
    for level in range(52000, 52200, 20):
        for value, lasts in ((level, "3h"), (level + 10, "4h"), (0, "17h")):
            rules.hear("t", value)
            rules.wait(lasts)
    assert [note for note in rules.notes if note.kind == "alert"] == []
    rules.hear("t", 52260)
    assert rules.notes[-1].kind == "alert"


def test_what_it_gained_before_the_span_does_not_count():
    past = Past((0, 100), (10, None), (HOUR + 30, 900), (HOUR + 40, 905))
    assert past.show("increase(x, '1m')", HOUR + 60) == "at least 5"


def test_a_rule_turns_false_as_the_rise_leaves_its_span():
    looks = Past((0, 10), (HOUR, 30)).follow("increase(x, '1h') > 5", HOUR, 3 * HOUR)
    assert (looks[0], looks[-1]) == ((HOUR, True), (2 * HOUR, False))


def test_drops_to_zero_raise_no_alarm_however_old_readings_are_let_go():
    rules, level, chance = (
        Rules(read_check("watch: {x: t}, when: \"increase(x, '10m') > 50\"")),
        52000,
        random.Random(1),
    )
    rules.hear("t", level)
    for _ in range(1000):
        level += 1
        for value in [0, "", 0, level] if chance.random() < 0.1 else [level]:
            rules.hear("t", value)
            rules.wait("7m")
    assert [note for note in rules.notes if note.kind == "alert"] == []
    rules.hear("t", level + 60)
    assert rules.notes[-1].kind == "alert"
