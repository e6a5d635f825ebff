import json
import math
import random
from datetime import timedelta
from itertools import pairwise

import pytest

from heartbeat.values import series as series_module
from heartbeat.values.payload import is_number, typed, untyped
from heartbeat.values.series import Series
from heartbeat.values.silences import Silences

HOUR, DAY = 3600, 86400


def is_high(value):
    return is_number(value) and value > 5


@pytest.mark.parametrize("seed", range(6))
def test_a_series_answers_as_a_plain_list_would(seed):
    chance, keep = random.Random(seed), [40, 900, 6000][seed % 3]
    series, each_second = Series(timedelta(seconds=keep)), []
    for _ in range(3000):
        value = chance.choice([None, "idle", *range(10), chance.uniform(-50, 50)])
        series.append(len(each_second), value)
        each_second += [value] * chance.randint(1, 5)
        if chance.random() > 0.03:
            continue
        start, end = sorted(chance.choices(range(max(len(each_second) - keep, 0), len(each_second)), k=2))
        period, held = series.between(start, end), each_second[start:end]
        numbers = [value for value in each_second[start : end + 1] if is_number(value)]
        known = [(second, value) for second, value in enumerate(each_second[: end + 1]) if value is not None]
        steps = [(old, new) for (_, old), (second, new) in pairwise(known) if second > start]
        assert period.seconds(is_high) == sum(map(is_high, held))
        assert period.integral() == pytest.approx(sum(filter(is_number, held)))
        assert (period.lowest(), period.highest()) == (min(numbers, default=math.inf), max(numbers, default=-math.inf))
        assert period.turns(is_high) == sum(is_high(new) and not is_high(old) for old, new in steps)
        assert period.changes() == sum(old != new for old, new in steps)
    assert len(series) < keep / 2 + 10


def test_an_absurd_reading_spoils_no_later_sum():
    series = Series()
    for second in range(200):
        series.append(second, 1e30 if second == 3 else second % 2)
    assert series.between(100, 200).integral() == 50


def test_a_step_of_the_clock_leaves_all_as_long_ago_as_it_was():
    series = Series()
    series.append(1000, 1)
    series.append(1060, 9)
    series.silences.heard(1060)
    assert series.between(1000, 1100).seconds(is_high) == 40
    series.shift(timedelta(seconds=-500))
    assert series.between(500, 600).seconds(is_high) == series.silences.current(600) == 40


def test_repeats_and_large_values_take_no_room(monkeypatch):
    series = Series()
    for second, value in enumerate(["Open", "open", None, None, {"a": "x" * 9999}, {"a": "x" * 9999}, {"a": 1}]):
        series.append(second, value)
    assert [time for time, _ in series] == [0, 2, 4, 6] and len(str(list(series))) < 100
    monkeypatch.setattr(series_module, "MAX_ENTRIES", 100)
    for second in range(7, 1000):
        series.append(second, second)
    assert 80 < len(series) <= 100


def heard_every(seconds, days):
    silences = Silences()
    for time in range(0, days * DAY + 1, seconds):
        silences.heard(time)
    return silences


@pytest.mark.parametrize(("every", "days", "hours"), [(600, 6, 25), (600, 7, 2), (4 * HOUR, 8, 12), (DAY, 9, 72)])
def test_the_deadline_is_learnt_in_a_week(every, days, hours):
    silences = heard_every(every, days)
    assert silences.deadline == hours * HOUR
    assert Silences.from_json(json.loads(json.dumps(silences.as_json()))).deadline == hours * HOUR


def test_blind_time_is_no_silence():
    silences = heard_every(600, 8)
    silences.pause(8 * DAY + 100)
    assert silences.current(10 * DAY) == 100
    silences.resume(10 * DAY)
    assert silences.current(10 * DAY + 50) == 150
    silences.heard(10 * DAY + 60)
    assert silences.deadline == 2 * HOUR


def test_an_outage_is_not_learnt_as_normal_and_is_forgotten():
    silences = heard_every(600, 8)
    silences.heard(15 * DAY)
    assert silences.deadline == 6 * HOUR
    for time in range(15 * DAY, 44 * DAY, 600):
        silences.heard(time)
    assert silences.deadline == 2 * HOUR


def test_a_value_comes_back_from_json_as_it_was():
    value = typed({"code": "0042", "list": ["1.10", "ON", 7, "7", None, True], "big": "1E3"})
    again = typed(json.loads(json.dumps(untyped(value))))
    assert again == value and str(again) == str(value)
    assert (str(again["code"]), again["code"] + 1, f"{again['list'][0]}") == ("0042", 43, "1.10")
