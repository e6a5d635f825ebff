"""Values of the wrong kind, numeric text, Home Assistant's functions, and warnings."""

import re
import subprocess
import sys
from datetime import timedelta
from itertools import product

import pytest

from heartbeat.expressions.errors import ExpressionError
from heartbeat.expressions.expression import Expression
from heartbeat.expressions.functions import FUNCTIONS
from heartbeat.expressions.sandbox import ARITHMETIC, FILTERS, TESTS
from heartbeat.expressions.scope import Scope
from heartbeat.expressions.template import Template
from heartbeat.kinds.topic import TopicWatch
from tests.support.clock import FakeClock
from tests.support.values import FedValues


def scope(**payloads):
    clock = FakeClock()
    values, watches = FedValues(), {name: TopicWatch(topic=name) for name in payloads} | {"all": TopicWatch(topic="+")}
    values.want(watches.values())
    for name, payload in payloads.items():
        values.put_message(name, payload.encode(), clock.now())
    return Scope(values, watches, clock.now())


@pytest.mark.parametrize(
    ("source", "payload", "seen", "cure"),
    [
        ("x == 0", "None", 'x is the text "None"', "x != 'none' and"),
        ("x != 'open'", "None", 'x is the text "None"', "x != 'none' and"),
        ("'err' in x", "None", 'x is the text "None"', "x != 'none' and"),
        ("x == 'offline'", '{"since": 4, "state": "offline"}', 'x is the mapping {"since": 4', "add `field: state`"),
        ("5 < x", '{"unit": "C", "temp": 4}', "x is the mapping", "add `field: temp`"),
        ("x.a > 5", '{"a": {"b": 1}}', 'x.a is the mapping {"b": 1}', "`x.a.b`"),
        ("x == 1", "[1]", "x is the list [1]", "add `field: 0`"),
        ("all > 1", "2", 'all is the mapping {"x": 2}', "add `for_each: all`"),
        ("x == 5", "warm", 'x is the text "warm"', "text in quotes"),
        ("x > '5'", "warm", 'x is the text "warm"', "text in quotes"),
        ("x > 5", "ON", 'x is the text "ON"', "text in quotes"),
        ("x.battery == 0", '{"battery": ""}', 'x.battery is the text ""', "x.battery != '' and"),
        ("x == 'open'", "5", "x is the number 5", "with a number"),
        ("x == 'open'", "true", "x is true", "true or false"),
        ("x in ['', 'open', 'ajar']", "false", "x is false", "true or false"),
        ("x not in {'a': 1}", "7", "x is the number 7", "with a number"),
        ("x is eq 5", "warm", 'x is the text "warm"', "text in quotes"),
        ("x * 1.8 > 5", "warm", 'x is the text "warm", which is no number', "text in quotes"),
        ("x | float > 5", "warm", 'x is the text "warm", which is no number', "text in quotes"),
        ("x | int == 1", "ON", 'x is the text "ON", which is no number', "text in quotes"),
        ("all.values() | select('gt', 5)", "warm", 'an item of all.values() is the text "warm"', "text in quotes"),
        ("all.values() | rejectattr('a', 'eq', 5)", '{"a": "None"}', 'is the text "None"', "none"),
    ],
)
def test_the_wrong_kind_is_unknown_and_names_the_cure(source, payload, seen, cure):
    truth = Expression(source).test(scope(x=payload))
    assert truth.holds is None and seen in truth.cause and cure in truth.cause
    assert any(seen in warning for warning in Expression(source).warnings_for(scope(x=payload)))


@pytest.mark.parametrize(
    ("source", "payload", "holds"),
    [
        ("x == '' or x == none or x == 'none'", "5", False),
        ("x != 'unavailable' and x != ''", '{"a": 1}', True),
        ("x == 'none' and x in ['None', 'eco']", "None", True),
        ("x != 'none' and x == 0", "None", False),
        ("x == 'eco'", "none", False),
        ("x == 'heat'", "off", False),
        ("x == 1 and x == true", "ON", True),
        ("x == 'on'", "true", True),
        ("x in ['idle', 3]", "4", False),
        ("x == []", "[1]", False),
        ("'door' in x and x == ['door']", '["Door"]', True),
        ("x > '5'", "10", True),
        ("x > '2029'", "2030-01-31", True),
        ("x.get('a', 1) == none and x.get('b', 1) == 1", '{"a": null}', True),
        ("x == 'offline' and x in ['OFFLINE'] and x is eq 'offLINE'", "Offline", True),
        ("x == 'GEÖFFNET'", "geöffnet", True),
        ("x", "not_home", True),
        ("x | float(0) > 5 or x | int(default=0) > 5", "warm", False),
        ("x in {'ON': 1} and {'ON': 'open'}[x] == 'open' and {'On': 'open'}.get(x) == 'open'", "ON", True),
        ("{'on': 'open', 'off': 'shut'}[x] == 'shut' and {'a': 1}.get(x, 2) == 2", "false", True),
        ("x.map[x.key] == 1", '{"map": {"ON": 1}, "key": "ON"}', True),
    ],
)
def test_plain_comparisons(source, payload, holds):
    assert Expression(source).test(scope(x=payload)).holds is holds


def test_one_member_of_the_wrong_kind_hides_no_other():
    assert Expression("all.values() | select('lt', 15)").test(scope(x="None", y="3")).holds


def test_a_member_is_named_with_its_watch():
    whole = scope(x="low")
    whole.for_each = "all"
    assert 'all (x) is the text "low"' in Expression("value < 15").test(whole.of_member("x")).cause


def test_no_message_shows_pythons_words():
    values = scope(a="warm", b="0", c='[1, "x", null]', d='{"k": [1]}', e="null", f="-1e300")
    calls = [f"X {symbol} Y" for symbol in (*ARITHMETIC, "<", "in", "~")] + ["X[Y]", "X[Y:]", "{X: Y}", "X.split(Y)"]
    calls += [form.format(name) for name in FILTERS for form in ("X | {}", "X | {}(Y)")]
    calls += [f"X is {name}(Y)" for name in TESTS if name.isidentifier()]
    calls += ["range(X, Y)", "min(X, Y)", "timedelta(X, Y)", "hours(X)", "X.get(Y)"]
    python = re.compile(r"Error|operand|object|instance|argument|NoneType|'(str|int|float|dict|list)'|worked out")
    for call, (left, right) in product(calls, ["ab", "ba", "bb", "cd", "dc", "ea", "be", "ff", "cb"]):
        cause = Expression(call.replace("X", left).replace("Y", right)).test(values).cause
        assert not python.search(cause), cause
    assert Expression("1 / b").test(values).cause == "`1 / b` failed: it divides by zero"


@pytest.mark.parametrize(
    ("source", "payload", "text"),
    [
        ("{{ x.code }} {{ x.code + 1 }} {{ x.code | string }} {{ x.code[:2] }}", '{"code": "0042"}', "0042 43 0042 00"),
        ("v{{ x }} {{ 'v' ~ x }} {{ x * 2 }} {{ x | float }} {{ [x] | join }}", '"1.10"', "v1.10 v1.10 2.2 1.1 1.10"),
        ("{% set x = x | round(1) %}{{ x }}", "1.26", "1.3"),
        ("{% if x > 5 %}{% set x = 5 %}{% endif %}{{ x }}", "3", "3"),
        ("{% for i in [1, 2, 3] if i > 1 %}{{ s | d(0) }}{% set s = i %}{{ loop.index }}{% endfor %}", "1", "0102"),
        ("{% for i in [] %}a{% else %}b{% endfor %}{% if x < 1 %}c{% elif x %}d{% endif %}", "1", "bd"),
        ("{{ 'yes' if x == 'open' else 'no' }} {{ 'a' | float }}", "5", "no unknown"),
        ("{{ as_timestamp(x) }} {{ x | as_timestamp | int }}", "1970-01-01T01:01:40+01:00", "100.0 100"),
        ("{{ as_datetime(x).year }} {{ x | timestamp_custom('%H:%M') }}", "1700000000000", "2023 22:13"),
        ("{{ as_timestamp(x, 0) }} {{ float(x, 1) }} {{ int(x, 2) }} {{ is_number(x) }}", "soon", "0 1 2 False"),
        ("{{ (now() - today_at('10:30')).total_seconds() }} {{ (now() + timedelta(hours=2)).hour }}", "1", "1800.0 13"),
        ("{{ log(x, 10) }} {{ x | log | round(1) }} {{ sqrt(x) }} {{ sqrt(-x, 0) }}", "100", "2.0 4.6 10.0 0"),
        ("{{ min(x, 2) }} {{ max([x, 2]) }} {{ average(x, 2) }} {{ [x, 1, 9] | median }}", "3", "2 3 2.5 3"),
        ("{{ iif(x, 'open', 'shut') }} {{ x | bool }} {{ 'yes' | bool }}", "OFF", "shut False True"),
        ("{{ minutes(x) }} {{ hours(x) | duration }} {{ days(x) }}", "2", "120 2h 172800"),
    ],
)
def test_templates(source, payload, text):
    template = Template(source)
    template.check_names(["x"])
    assert template.render(scope(x=payload)) == text


def test_a_template_says_what_it_cannot_calculate_with():
    with pytest.raises(ExpressionError, match='x is the text "warm", which is no number'):
        Template("{{ x | round(1) }}").render(scope(x="warm"))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_example_of_a_function_loads(name):
    assert f"{name}(" in Expression(FUNCTIONS[name].example).source


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("states('sensor.x') > 1", "under `watch`"),
        ("state_attr('climate.x', 'temperature')", "field: temperature"),
        ("as_timestmp(x)", "did you mean 'as_timestamp'"),
        ("log()", "log(lux, 10)"),
        ("x | avg('1h')", "avg(temp, '20m')"),
    ],
)
def test_a_wrong_call_gets_the_right_hint(source, words):
    with pytest.raises(ValueError, match=re.escape(words)):
        Expression(source)


def test_a_time_of_day_costs_a_look_a_minute_and_is_not_late():
    rule, values = Expression("now() > today_at('11:00')"), scope()
    truth = rule.test(values)
    assert (rule.tick, truth.holds, truth.next_change) == (timedelta(minutes=1), False, values.now + timedelta(0, 1))
    assert Expression("today_at('8:00') < now() < today_at('9:00') + timedelta(hours=1)").tick == timedelta(minutes=1)
    assert Expression("age(x) > hours(2)").age_limits == {7200}


@pytest.mark.parametrize(
    ("source", "cure"),
    [
        ("age(t) > '2h'", "write hours(2)"),
        ("t > 1 and '90s' < steady(t)", "write 90,"),
        ("age(t) > timedelta(hours=2)", "hours()"),
        ("now() > '22:30'", "today_at('22:30')"),
        ("now.hour > '22:30'", "today_at"),
        ("t == 'a' or 'b'", "t in ['a', 'b']"),
        ("age(t) > 7200 and now.strftime('%H:%M') > '10:00' and now() > today_at('10:00')", None),
    ],
)
def test_warnings_from_the_source(source, cure):
    assert [cure in warning for warning in Expression(source).warnings()] == ([True] if cure else [])


@pytest.mark.parametrize(
    ("source", "payload", "words"),
    [
        ("not x", "not_home", 'x is the text "not_home", and any text'),
        ("x", '{"contact": false}', "add `field: contact`"),
        ("all", "off", "for_each"),
        ("x == 'open'", "ON", 'x is the text "ON"'),
        ("x in ['open']", "off", "'on' or 'off'"),
        ("x == 'on'", "closed", 'x is the text "closed"'),
        ("x == 'heat'", "off", None),
        ("x == 'off'", "heat", None),
        ("x and not x.a", "null", None),
        ("not x or x == 'on'", "OFF", None),
    ],
)
def test_warnings_for_the_value_last_seen(source, payload, words):
    found = Expression(source).warnings_for(scope(x=payload))
    assert [words in warning for warning in found] == ([True] if words else [])


def test_jinja_is_not_loaded_without_an_expression():
    modules = "heartbeat.check, heartbeat.expressions.errors, heartbeat.expressions.scope, heartbeat.values.summary"
    code = f"import sys, {modules}; print('jinja2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


def test_the_plain_values_show_numeric_text_as_sent():
    assert scope(x='"0042"').summary().startswith("x is 0042")


@pytest.mark.parametrize("name", ["eq", "equalto", "ne", "gt", "greaterthan", "ge", "lt", "lessthan", "le"])
def test_a_comparison_written_as_a_test_names_a_value_of_the_wrong_kind(name):
    truth = Expression(f"x is {name}(5)").test(scope(x="warm"))
    assert truth.holds is None
    assert 'x is the text "warm", which cannot be compared with the number 5' in truth.cause
