"""The functions over time, against examples and against a reckoning that looks at each moment in turn."""

import random
import re
import statistics
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from heartbeat.expressions.expression import Expression
from heartbeat.expressions.scope import Scope
from heartbeat.expressions.template import Template
from heartbeat.kinds.topic import TopicWatch
from heartbeat.values.latest import Values
from heartbeat.values.payload import typed
from heartbeat.values.series import Series
from heartbeat.values.summary import summarise
from heartbeat.values.watch import Sample

MINUTE, HOUR, DAY = 60, 3600, 86400
BERLIN = ZoneInfo("Europe/Berlin")
START = datetime(2026, 3, 2, tzinfo=UTC).timestamp()


class Past(Values):
    """One value, `x`, with readings at seconds after a start."""

    def __init__(self, *readings, start=START, zone=UTC):
        super().__init__()
        self.start, self.zone, self.x, self.latest = start, zone, Series(), Sample(problem="x is unavailable")
        for reading in readings:
            self.put(*reading)

    def put(self, second, value):
        self.x.append(self.start + second, typed(value))
        self.x.silences.heard(self.start + second)
        heard = datetime.fromtimestamp(self.start + second, UTC)
        self.latest = Sample(typed(value), heard, "x is unavailable" if value is None else None)

    def sample(self, watch, member, now):
        return self.latest

    def series(self, watch, member, now):
        return self.x

    def at(self, second):
        return Scope(self, {"x": TopicWatch(topic="x")}, datetime.fromtimestamp(self.start + second, self.zone))

    def show(self, source, second):
        return Template("{{ " + source + " }}").render(self.at(second))

    def follow(self, source, second, until):
        """Each look that the rule asks for while no reading comes, with its answer."""
        rule, looks = Expression(source), []
        while second <= until:
            truth = rule.test(self.at(second))
            looks.append((second, truth.holds))
            if truth.next_change is None:
                break
            second = truth.next_change.timestamp() - self.start
        return looks


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("avg(x, '100s')", "13"),
        ("lowest(x, '100s') ~ ' ' ~ highest(x, '100s')", "10 40"),
        ("before(x, '1m') ~ ' ' ~ change(x, '1m')", "10 30"),
        ("time_above(x, 10, '1m') ~ ' ' ~ time_in(x, 10, '1m') ~ ' ' ~ times(x, 40, '1m')", "10 50 1"),
        ("since(x, 10) ~ ' ' ~ since(x, 40) ~ ' ' ~ steady(x)", "10 0 10"),
        ("avg(x, '125s')", "13"),
        ("avg(x, '126s')", "unknown"),
        ("before(x, '101s')", "unknown"),
        ("highest(x, '1h')", "at least 40"),
        ("since(x, 7) | duration", "at least 1m40s"),
    ],
)
def test_examples(source, text):
    assert Past((0, 10), (90, 40)).show(source, 100) == text


@pytest.mark.parametrize(
    ("source", "holds"),
    [
        ("time_in(x, 'on', '24h') > hours(2)", True),
        ("time_in(x, 'on', '24h') / 3600 > 2", True),
        ("(time_in(x, 'on', '24h') / 3600) | round(1) >= 3", True),
        ("time_in(x, 'on', '24h') < hours(2)", False),
        ("time_in(x, 'on', '24h') > hours(4)", None),
        ("time_in(x, 'on', '24h') > hours(23.5)", False),
        ("times(x, 'off', '24h') >= 1 and times(x, 'off', '24h')", True),
        ("times(x, 'off', '24h') == 1", None),
        ("time_in(x, 'on', '24h') | default(0) > hours(4)", None),
    ],
)
def test_what_no_further_reading_could_undo_stands(source, holds):
    truth = Expression(source).test(Past((0, "ON"), (3 * HOUR, "OFF")).at(4 * HOUR))
    assert truth.holds is holds
    assert truth.tell_after == timedelta(hours=0 if holds is not None else 24)


def test_a_dead_sensor_is_told_at_once_whatever_its_history():
    past = Past((0, 5), (HOUR, None))
    for source in ("avg(x, '1h') > 9", "avg(x, '9h') > 9", "steady(x) < 5"):
        assert Expression(source).test(past.at(HOUR + 1))[:4] == (None, "x is unavailable", False, timedelta())


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("avg(x, '1h') > 1", 'x is the text "warm", which is no number'),
        ("usual(x) > 1", "no number"),
        ("time_in(x, 5, '1h') > 1", "cannot be compared with the number 5"),
        ("time_above(x, 'a', '1h') > 1", 'cannot take the text "a"'),
        ("since(x, 'cold') > 9999 or x > 1", "cannot be compared"),
        ("steady(now) > 1", "no history is kept"),
    ],
)
def test_a_fault_is_told_at_once(source, words):
    truth = Expression(source).test(Past((0, "warm")).at(60))
    assert truth.holds is None and words in truth.cause and not truth.tell_after


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("avg(x, y)", "a span is a duration in quotes"),
        ("avg(x, 600)", "a span is a duration in quotes"),
        ("avg(x, 'lately')", "not a duration"),
        ("avg(x, '0')", "at least a second"),
        ("avg(x.temp, '1h')", "the name of a watch"),
        ("time_in(x, '1h')", "time_in(pump, 'on', '24h')"),
        ("usual(usual(x))", "usual() takes"),
        ("avg(z, '1h')", "unknown name 'z'"),
    ],
)
def test_mistakes_in_a_call(source, words):
    with pytest.raises(ValueError, match=re.escape(words)):
        Expression(source).check_names(["x", "y"])


def test_it_says_what_history_it_needs():
    rule = Expression("avg(a, '1h') > highest(a, '2h') or steady(b) > hours(6) or c > usual(c) or overdue(d) or e")
    hours = {name: span / timedelta(hours=1) for name, span in rule.history_needed.items()}
    assert hours == {"a": 2, "b": 12, "c": 28 * 24 + 1, "d": 0}
    assert (rule.history_required, rule.silence_names, rule.tick) == (timedelta(days=7), {"d"}, None)
    assert Template("{{ lowest(a, 'today') }}").history_needed == {"a": timedelta(hours=25)}


@pytest.mark.parametrize(("day", "hours"), [((2026, 3, 29), 11), ((2026, 10, 25), 13), ((2026, 6, 1), 12)])
def test_today_follows_the_clocks(day, hours):
    past = Past((-DAY, "on"), start=datetime(*day, tzinfo=BERLIN).timestamp(), zone=BERLIN)
    assert past.show("now.hour ~ ' ' ~ time_in(x, 'on', 'today') / 3600", hours * HOUR) == f"12 {hours}.0"
    looks = past.follow("time_in(x, 'on', 'today') > hours(5)", 0, (hours + 13) * HOUR)
    assert [(round(at / HOUR, 3), holds) for at, holds in looks] == [(0, False), (5, True), (hours + 12, False)]


def test_usual_keeps_to_the_time_of_day_and_needs_seven_days():
    first = datetime(2026, 3, 21, tzinfo=BERLIN)
    past = Past((0, 0), start=first.timestamp(), zone=BERLIN)
    shown = []
    for day in range(20):
        seven = (first + timedelta(days=day, hours=7)).timestamp() - past.start
        past.put(seven, 100 + day)
        shown.append(past.show("usual(x) ~ ' ' ~ usual(avg(x, '1h'))", seven + 1800))
        past.put(seven + HOUR, 0)
    assert shown[:7] == ["unknown unknown"] * 7
    assert (shown[7], shown[19]) == ("103 51.5", "109 54.5")


@pytest.mark.parametrize(
    ("source", "turns_at"),
    [
        ("since(x, 0) > days(3)", 3 * DAY),
        ("steady(x) / 60 >= 90", 90 * MINUTE),
        ("avg(x, '20m') > 7.5", 15 * MINUTE),
        ("(avg(x, '20m') - x) | abs < 1", 18 * MINUTE),
        ("avg(x, '20m') | round > 8", 17 * MINUTE),
        ("time_above(x, 5, '7d') > days(2)", 2 * DAY),
        ("lowest(x, '30m') > 5", 30 * MINUTE),
        ("overdue(x)", 75 * HOUR),
    ],
)
def test_time_alone_turns_a_rule_in_a_few_looks(source, turns_at):
    looks = Past((-20 * DAY, 1), *((-day * DAY, 0) for day in range(10, 0, -1)), (0, 10)).follow(source, 0, 60 * DAY)
    first_true = next(at for at, holds in looks if holds)
    assert turns_at <= first_true <= turns_at + 1 and len(looks) < 50


@pytest.mark.parametrize("seed", range(20))
def test_a_mean_far_from_its_limit_needs_fewer_looks_and_turns_no_later(seed):
    chance = random.Random(seed)
    readings = [(second, chance.choice([0, 1, 2, 1, 2, 0, 3, None])) for second in range(0, 3600, 20)]
    past, limit = Past(*readings, (3600, 10)), chance.uniform(4, 9)
    spared, full = (past.follow(f"avg(x, '50m'){more} > {limit}", 3600, 7200) for more in ("", " + 0"))
    assert len(spared) < len(full) / 2
    assert next(at for at, holds in spared if holds) == pytest.approx(next(at for at, holds in full if holds), abs=1)


def test_overdue_waits_25_hours_until_it_knows_better():
    assert Past((0, 1)).follow("overdue(x)", 0, 9 * DAY) == [(0, False), (pytest.approx(25 * HOUR), True)]
    past = Past(*((-second, 1) for second in range(8 * DAY, -1, -600)))
    assert past.follow("overdue(x)", 0, DAY)[-1] == (pytest.approx(2 * HOUR, abs=1), True)
    assert Expression("overdue(x)").test(Past().at(0)).holds is None


def test_the_mean_of_one_number_is_that_number():
    past = Past((0, 7), (0.3, 20.1), (50.7, None), (51.1, 20.1))
    assert all(Expression("avg(x, '1m') == 20.1").test(past.at(61 + step * 0.37)).holds for step in range(200))


def reckon(name, moments, first):
    """`moments` has the value of each step of time up to the present, and `first` is where the span starts."""
    held, with_present = moments[first:-1], moments[first:]
    known = [value for value in held if value is not None]
    if name in ("before", "change"):
        old, new = moments[first], moments[-1]
        return old if name == "before" else None if None in (old, new) else new - old
    if len(known) * 5 < len(held) * 4:
        return None
    readings = [(index, value) for index, value in enumerate(moments) if value is not None]
    return {
        "avg": lambda: statistics.fmean(known),
        "lowest": lambda: min(value for value in with_present if value is not None),
        "highest": lambda: max(value for value in with_present if value is not None),
        "time_in": lambda: known.count(2),
        "time_above": lambda: sum(value > 2 for value in known),
        "times": lambda: sum(old != 2 == new for (_, old), (index, new) in pairwise(readings) if index > first),
    }[name]()


def reckon_elapsed(name, moments):
    readings = [(index, value) for index, value in enumerate(moments) if value is not None]
    if name == "since":
        events = [min(index + 1, len(moments) - 1) for index, value in readings if value == 2]
    else:
        events = [index for (_, old), (index, new) in pairwise(readings) if old != new]
    held = moments[events[-1] : -1] if events else [None]
    return None if held.count(None) * 5 > len(held) or (not held and moments[-1] is None) else len(held)


CALLS = {
    **{name: name + "(x, {})" for name in ("avg", "lowest", "highest", "before", "change")},
    **{name: name + "(x, 2, {})" for name in ("time_in", "time_above", "times")},
    "since": "since(x, 2)",
    "steady": "steady(x)",
}


def some_value(chance):
    return chance.choice([None, 0, 1, 2, 2, 3, 4.5, -7])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", CALLS)
def test_each_function_agrees_with_a_plain_reckoning(name, seed):
    chance, span = random.Random(seed), [20, 90, 400][seed]
    template = Template(f"{{{{ {CALLS[name].format(repr(f'{span}s'))} | default('none') }}}}")
    past, moments, answers = Past(), [None] * span, set()
    past.x.keep = template.history_needed["x"]
    for second in range(1200):
        moments.append(some_value(chance) if chance.random() < 0.15 else moments[-1])
        past.put(second, moments[-1])
        if chance.random() < 0.3:
            has_span = "{}" in CALLS[name]
            expected = reckon(name, moments, len(moments) - 1 - span) if has_span else reckon_elapsed(name, moments)
            shown = template.render(past.at(second))
            assert (None if shown == "none" else float(shown)) == pytest.approx(expected), second
            answers.add(shown)
    assert len(answers) > 1


@pytest.mark.parametrize("name", ["avg", "highest", "time_in", "times", "change"])
def test_today_and_usual_agree_with_a_plain_reckoning(name):
    chance, step = random.Random(name), HOUR
    past = Past(start=datetime(2026, 10, 10, tzinfo=BERLIN).timestamp(), zone=BERLIN)
    moments, scale = [], step if name == "time_in" else 1

    def expected(now):
        midnight = int(now.replace(hour=0).timestamp() - past.start) // step
        end = int(now.timestamp() - past.start) // step
        # A turn at midnight belongs to the day, so the reckoning starts with the moment before it.
        if midnight < 0 or (value := reckon(name, moments[: end + 1], midnight)) is None:
            return None
        earlier = [value for value in moments[:midnight] if value is not None]
        return value * scale + (name == "times" and moments[midnight] == 2 and earlier[-1:] not in ([], [2]))

    call = CALLS[name].format("'today'")
    for index in range(35 * 24):
        moments.append(some_value(chance))
        past.put(index * step, moments[-1])
        now = past.at(index * step).now
        if now.hour > 3 and chance.random() < 0.05:
            earlier = [each for days in range(1, 29) if (each := expected(now - timedelta(days))) is not None]
            usual = statistics.median(earlier) if len(earlier) >= 7 else None
            for source, value in ((call, expected(now)), (f"usual({call})", usual)):
                shown = past.show(f"{source} | default('none')", index * step)
                assert (None if shown == "none" else float(shown)) == pytest.approx(value), now


@pytest.mark.parametrize("seed", range(60))
def test_the_answer_holds_until_the_next_change(seed):
    chance = random.Random(seed)
    span, unit, late = chance.choice([("'2m'", 1, 1), ("'2m'", 1, 1), ("'2h'", MINUTE, 60), ("'today'", 600, 60)])
    is_usual = seed % 10 == 0
    names = [*CALLS][seed % 7 :: 3]
    past, second = Past(zone=BERLIN), 0
    for _ in range(150 if is_usual else chance.randint(1, 25)):
        second += chance.uniform(0, 3 * HOUR if is_usual else 25 * unit)
        past.put(second, some_value(chance))
    past.put(second + 1, chance.choice([0, 2, 3]))
    for name in names[:1] if is_usual else names:
        call = CALLS[name].format(span)
        limit = chance.uniform(0, 90 * unit if name.startswith(("time_", "s")) else 3)
        form = chance.choice(["{} > {}", "{} <= {}", "(1 - {}) | abs > {}", "{} | round > {}", "{0} * {0} > {1}"])
        source = form.format(f"usual({call})" if is_usual else call, limit)
        rule, end = Expression(source), second + 150 * unit
        looks = [*past.follow(source, second + 1, end), (end, None)]
        for (at, holds), (next_at, _) in pairwise(looks):
            allowed = 60 if is_usual or name in ("since", "steady") else late
            if next_at - allowed > at:
                for moment in (next_at - allowed, *(chance.uniform(at, next_at - allowed) for _ in range(4))):
                    assert rule.test(past.at(moment)).holds is holds, (source, at, moment)


def test_explain_gives_each_part_with_its_calls():
    rule = Expression("(avg(x, '100s') > 12 and not x < 2 * (3 + 4)) or change(x,'1h') > hours(1) or x in [1, 'a']")
    assert [tuple(part) for part in rule.explain(Past((0, 10), (90, 40)).at(100))] == [
        ("avg(x, '100s') > 12", True, "", {"avg(x, '100s')": "13"}),
        ("not x < 2 * (3 + 4)", True, "", {}),
        (
            "change(x, '1h') > hours(1)",
            None,
            "change(x, '1h') needs the value that x had 1h ago",
            {"change(x, '1h')": "unknown", "hours(1)": "3600"},
        ),
        ("x in [1, 'a']", False, "", {}),
    ]
    assert Expression("x | default(0) > 1").explain(Past().at(0))[0][1:3] == (None, "x is unavailable")


@pytest.mark.parametrize(
    ("readings", "text"),
    [
        ([], "last 4h: no history"),
        ([(0, 21.5)], "last 4h: always 21.5"),
        ([(HOUR, -18), (2.5 * HOUR, -4)], "last 4h (75% known): min -18, max -4, means oldest first ? -18 -11 -4"),
        ([(0, 2e6), (2 * HOUR, 3e6)], "last 4h: min 2000000, max 3000000, mean 2500000"),
        ([(0, "OFF"), (3 * HOUR, "ON")], 'last 4h: "off" 75%, "on" 25%, 1 change, the last 1h ago'),
        ([(0, 'a\n"b' + "c" * 99)], 'last 4h: "a\\"bcccccccc" 100%, no change'),
    ],
)
def test_a_summary(readings, text):
    past = Past(*readings)
    assert summarise(past.x, timedelta(hours=4), past.at(4 * HOUR).now) == text


def test_under_for_each_a_function_is_of_the_member():
    class Rooms(Past):
        def series(self, watch, member, now):
            return self.x if member == "hall" else None

    now = Past().at(100).now
    rooms = Scope(Rooms((0, 10), (90, 40)), {"rooms": TopicWatch(topic="+")}, now, for_each="rooms")
    rule = Expression("avg(value, '100s') == 13 and avg(rooms, '100s') == 13")
    assert rule.test(rooms.of_member("hall")).holds
    assert "no history is kept" in rule.test(rooms.of_member("attic")).cause
