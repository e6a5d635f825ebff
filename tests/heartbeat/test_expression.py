from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from heartbeat.expressions.errors import ExpressionError
from heartbeat.expressions.expression import Expression
from heartbeat.expressions.scope import Scope
from heartbeat.expressions.template import Template
from heartbeat.kinds.topic import TopicWatch
from tests.support.clock import FakeClock
from tests.support.values import FedValues


def scope(later=0, **payloads):
    clock = FakeClock()
    values, watches = FedValues(), {name: TopicWatch(topic=name) for name in payloads} | {"all": TopicWatch(topic="+")}
    values.want(watches.values())
    for name, payload in payloads.items():
        values.put_message(name, payload.encode(), clock.now())
    clock.jump(timedelta(seconds=later))
    return Scope(values, watches, clock.now())


@pytest.mark.parametrize(
    ("source", "payload", "holds"),
    [
        ("x > -12", "-4.5", True),
        ("x > 9", '"10"', True),
        ("{{ x == 7 }}", "007", True),
        ("x", "OFF", False),
        ("x and x == 'on' and x == 'ON' and x == true and x in ['On']", "oN", True),
        ("x != 'off' or x != false", "OFF", False),
        ("x.state", '{"state": "OFF"}', False),
        ("x.update.state == 'idle' and x.items == 2", '{"update": {"state": "idle"}, "items": 2}', True),
        ("x", "False", False),
        ("not x.shut and x.shut == false", '{"shut": "false"}', True),
        ("x == 'true' and x != 'false' and x != '2'", "true", True),
        ("x == '1' and '1.0' == x and x in ['0', '1'] and x not in ('2', 'a')", "1", True),
        ("x == '0123'", "0123", True),
        ("now.strftime('%H') == '11' and now.strftime('%H') > '09' and '1' in x", "a1", True),
        ("x != 'unavailable' and x > 1", "2", True),
        ("x.error or x.error != ''", '{"error": ""}', False),
        ("x.values", '{"a": 1}', None),
        ("x.tmep > 1", '{"temp": 5}', None),
        ("x.temp > 1", '{"temp": "unavailable"}', None),
        ("x > 1", "warm", None),
        ("1 / x", "0", None),
        ("x.lower().startswith('op')", "OPEN", True),
        ("all.values() | select('lt', 5)", "7", False),
        ("all.values() | select('lt', 5) | length == 1", "3", True),
        ("now.hour == 11 and now().weekday() == 0", "1", True),
    ],
)
def test_conditions(source, payload, holds):
    assert Expression(source).test(scope(x=payload)).holds is holds


@pytest.mark.parametrize("payload", ["unavailable", "Unknown", "null", "NaN", "", " ", '{"cut'])
@pytest.mark.parametrize("source", ["x > 1", "not x", "x != 'on'", "x | float(0) > 1", "x | default(0) > 1", "y and x"])
def test_a_missing_value_is_never_false(source, payload):
    truth = Expression(source).test(scope(x=payload, y="off"))
    assert truth.holds is None and "x" in truth.cause


@pytest.mark.parametrize("source", ["x or y", "y or x", "(x or y) and y", "x is undefined"])
def test_a_dead_sensor_does_not_hide_a_live_one(source):
    assert Expression(source).test(scope(x="unavailable", y="on")).holds


def test_age_takes_a_name_with_or_without_quotes():
    assert Expression("age(x) == 90 and age('x') == 90").test(scope(later=90, x="1")).holds


@pytest.mark.parametrize(
    ("source", "limits", "tick"),
    [
        ("x > 1", set(), None),
        ("age(x) > 2 * 3600 or 60 < age(y)", {7200, 60}, None),
        ("now.hour > 22 and now().weekday() < 5", set(), timedelta(minutes=1)),
        ("age(x) / 60 > y", set(), timedelta(seconds=1)),
        ("now.timestamp() > x", set(), timedelta(seconds=1)),
    ],
)
def test_an_expression_knows_how_it_depends_on_time(source, limits, tick):
    expression = Expression(source)
    assert (expression.age_limits, expression.tick) == (limits, tick)


@pytest.mark.parametrize(
    ("source", "now", "following"),
    [
        ("x and (now() >= today_at('22:30') or now() < today_at('06:00'))", "2027-01-04 12:00", "2027-01-04 22:30"),
        ("now() >= today_at('22:30') or now() < today_at('06:00')", "2027-03-28 00:00", "2027-03-28 06:00"),
        ("now().weekday() in [5] and x", "2027-01-04 12:00", "2027-01-05 00:00"),
        ("now() > today_at('22:30')", "2027-01-04 12:00", "2027-01-04 12:01"),
        ("now() >= today_at('22:30') - timedelta(hours=x)", "2027-01-04 12:00", "2027-01-04 12:01"),
        ("now() >= today_at('22:30') or now().hour == 13", "2027-01-04 12:00", "2027-01-04 12:01"),
    ],
)
def test_a_rule_with_fixed_times_sleeps_until_the_next_of_them(source, now, following):
    now, following = (
        datetime.fromisoformat(each).replace(tzinfo=ZoneInfo("Europe/Berlin")) for each in (now, following)
    )
    assert Expression(source).next_tick(now) == following


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("tmep > 1", "did you mean 'temp'"),
        ("age(tmep) > 1", "did you mean 'temp'"),
        ("temp == open", "needs quotes"),
        ("temp = 1", "=="),
        ("temp == “open”", "curly quotes"),
        ("temp == 'unavailable'", "temp is undefined"),
        ("temp > 1 or temp in ['unknown', 'off']", "temp is undefined"),
        ("temp >", "not valid"),
        ("states('sensor.x')", "unknown function 'states'"),
        ("temp | flaot", "did you mean 'float'"),
        ("temp is big", "big"),
        ("temp.format(1)", "unknown method"),
        ("(" * 900 + "1" + ")" * 900, "nested too deeply"),
        ("1+" * 1500 + "1", "nested too deeply"),
        ("1" * 5000, "longer than"),
    ],
    ids=lambda text: text[:24],
)
def test_mistakes_are_found_before_any_value_arrives(source, words):
    with pytest.raises(ValueError, match=words):
        Expression(source).check_names(["temp"])


def test_templates():
    source = "{% for k, v in all.items() %}{{ k }}={{ v }}{{ ', ' if not loop.last }}{% endfor %}; {{ z }}; "
    source += "{{ '%.1f' | format(x) }} {{ age(x) | duration }} {{ now.strftime('%H:%M') }}"
    text = Template(source).render(scope(later=5400, x="1.26", y="{{ 7 * 7 }}", z="null"))
    assert text == "x=1.26, y={{ 7 * 7 }}; unknown; 1.3 1h30m 12:30"


@pytest.mark.parametrize("source", ["{{ x.__class__ }}", "{{ x['__class__'] }}", "{{ x.upper }}", "{{ now.tzinfo }}"])
def test_pythons_attributes_are_out_of_reach(source):
    assert Template(source).render(scope(x="text")) == "unknown"


@pytest.mark.parametrize(
    "source",
    [
        "{% macro m() %}{{ m() }}{% endmacro %}",
        "{% include 'config.yaml' %}",
        "{% for i in x recursive %}{% endfor %}",
        "{{ x | center(999999999) }}",
        "{{ x | attr('upper') }}",
        "{{ lipsum(999999) }}",
    ],
)
def test_what_cannot_be_counted_is_not_offered(source):
    with pytest.raises(ValueError, match=r"offered|recursive|unknown"):
        Template(source)


@pytest.mark.parametrize(
    "source",
    [
        "{{ range(10 ** 12) }}",
        "{{ 9 ** (9 ** 9) }}",
        "{{ ((9 ** 60) ** 60) ** 60 }}",
        "{{ 'x' * 10 ** 12 }}",
        "{{ [x] * 10 ** 12 }}",
        "{{ '%999999999999d' % 1 }}",
        "{{ '%.999999999f' | format(1) }}",
        "{{ '%*d' % (999999999999, 1) }}",
        "{{ '%999999999999d' is odd }}",
        "{{ 1 | round(-999999999) }}",
        "{{ x | replace('a', x) }}",
        "{{ x.replace('', x) }}",
        "{{ range(1000) | join(x) }}",
        "{{ range(1000) | select('in', range(1000)) }}",
        "{{ x }}",
        "{% for a in range(999) %}" * 3 + "{% endfor %}" * 3,
        "{% for a in x %}{% endfor %}{% for a in x %}{% endfor %}",
        "{% set a = x %}" + "{% set a = a ~ a %}" * 60,
        "{% set a = 1 %}" + "{% set a = [a, a] %}" * 60 + "{{ a }}",
        "{% set a = 1 %}" + "{% set a = (a, a) %}" * 60 + "{{ {a: 1} | length }}",
    ],
    ids=lambda text: text[:40],
)
def test_work_has_a_limit(source):
    with pytest.raises(ExpressionError, match=r"more than|at most|too large"):
        Template(source).render(scope(x="a" * 100_000))


def test_it_knows_which_names_it_tests_for_presence():
    expression = Expression("a is undefined or b is not defined or c | default(0) > d or age(e) > 1")
    assert [name for name in "abcde" if expression.tests_presence(name)] == ["a", "b", "c"]
    assert Expression("a is defined").tests_presence("a") and Template("{{ a | d('-') }}").tests_presence("a")
    assert expression.uses_age and not Expression("a > 1").uses_age


@pytest.mark.parametrize("step", [" + x", " or x", " | abs", " if x else x"])
def test_the_deepest_expression_that_loads_also_works(step):
    expression, values = Expression("x" + step * 98), scope(x="1")
    assert expression.test(values).holds and expression.explain(values)[0].holds
    assert expression.warnings() == expression.warnings_for(values) == []
    with pytest.raises(ValueError, match="nested too deeply"):
        Expression("x" + step * 100)
