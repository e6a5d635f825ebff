import asyncio
import gc
import math
import time
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from bridge.backtest import service
from bridge.backtest.thinning import MAX_SERIES, STEPS, Thinning
from bridge.web.chart import charts_of
from heartbeat.expressions.expression import Expression
from heartbeat.replay import RecordedPoints, Recording
from heartbeat.values.past import Point
from heartbeat.values.reading import Source

WARM = "heartbeat: {tasks: [{name: warm, watch: {t: home/t}, when: t > 30}]}"


def thinned(points, stale=math.inf):
    thinning = Thinning(0, 10 * STEPS, stale)
    for name, *point in points:
        thinning.add(name, Point(*point))
    list(thinning.finish())
    return thinning.series, thinning.states


def test_a_short_peak_is_kept_and_a_value_holds_until_the_next():
    series, _ = thinned([("a", -5, 1), ("a", 12, 9), ("a", 13, 2)])
    assert (series["a"].points, series["a"].gaps) == ([(1, 1), (1, 9), *[(2, 2)] * (STEPS - 2)], [])


def test_a_value_does_not_hold_through_a_gap_or_once_it_is_stale():
    series, _ = thinned([("a", 0, 1, 0), ("a", 50, None, None, "blind"), ("a", 200, 2, 200)], stale=100)
    assert series["a"].gaps == [(50, 200), (300, 10 * STEPS)]
    assert [index for index, point in enumerate(series["a"].points) if point] == [*range(5), *range(20, 30)]


def test_states_become_levels():
    series, states = thinned([("a", 0, True), ("a", 10, False)])
    assert (states, series["a"].points[:2]) == (["false", "true"], [(1, 1), (0, 0)])


def test_many_members_become_one_band():
    series, _ = thinned([(f"m{number}", 10, number) for number in range(MAX_SERIES + 1)])
    assert (series[""].points[:2], series[""].gaps) == ([None, (0, MAX_SERIES)], [(0, 10)])


@pytest.mark.parametrize(
    ("rule", "found"),
    [
        ("{{ t > -12 or 3 > u | float }}", {("t", -12), ("u", 3)}),
        ("0 < avg(t, '1h') < 5", {("t", 0), ("t", 5)}),
        ("time_above(t, 60, '1h') > 600", {("t", 60)}),
        ("change(t, '1h') > 2 or age(t) > 60 or t - u > 1 or t == 'on'", set()),
    ],
)
def test_only_numbers_on_the_scale_of_a_value_are_thresholds(rule, found):
    assert Expression(rule).thresholds == found


def test_the_time_axis_follows_a_change_of_the_clocks():
    series = {"label": "t", "points": [(1, 1)], "gaps": []}
    watch = {"name": "t", "from": "2027-03-27T21:00:00+01:00", "states": [], "thresholds": [], "series": [series]}
    [chart] = charts_of({"to": "2027-03-28T18:00:00+02:00", "watches": [watch]}, [], ZoneInfo("Europe/Berlin"))
    assert chart["moments"] == [(15, "28 Mar"), (40, "06:00"), (70, "12:00")]


async def test_the_time_in_which_the_bridge_was_stopped_is_a_gap(home):
    await home.start(WARM)
    await home.publish("home/t", "20")
    await home.advance("1h")
    await home.restart(down_for="1h")
    await home.publish("home/t", "25")
    await home.advance("2h")
    [watch] = (await home.ask("check/chart", id="warm"))["watches"]
    [series] = watch["series"]
    assert series["gaps"] == [["2027-01-11T13:00:00+01:00", "2027-01-11T14:00:00+01:00"]]
    assert (watch["thresholds"], series["points"][::80]) == ([30], [[20, 20], None, [25, 25]])


async def test_a_chart_of_thousands_of_members_leaves_the_loop_free_for_alarms(home, monkeypatch):
    async def read_history(config, watches, start, end):
        points = {None: Point(start.timestamp(), 20)}
        return Recording(start, end, [RecordedPoints(start, Source("topic", f"t{n}"), points) for n in range(5000)])

    monkeypatch.setattr(service, "read_history", read_history)
    await home.start(WARM)
    chart, turns = asyncio.create_task(home.core.operations.call("check/chart", {"id": "warm"})), [time.thread_time()]
    gc.disable()
    try:
        while not chart.done():
            await asyncio.wait([chart], timeout=0.001)
            turns.append(time.thread_time())
    finally:
        gc.enable()
    assert chart.result()["watches"][0]["series"][0]["label"] == "lowest to highest of 5,000"
    assert max(later - earlier for earlier, later in pairwise(turns)) < (turns[-1] - turns[0]) / 3


async def test_a_definition_cannot_read_what_allow_does_not_grant(home):
    await home.start(WARM)
    for definition in ({"name": "other", "watch": {"t": "home/t"}}, {"name": "warm", "watch": {"t": "home/lock"}}):
        assert (await home.respond("check/chart", definition=definition | {"when": "t"}))["code"] == "refused"
