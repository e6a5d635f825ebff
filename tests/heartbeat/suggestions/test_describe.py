import re
from dataclasses import replace

import pytest

from bridge.config.checks import CHECK
from bridge.config.document import read_yaml
from bridge.util.catalogues import use_language
from heartbeat.suggestions.describe import describe
from tests.support.process import ROOT
from tests.support.rules import read_check

WATCHES = """watch: {t: {type: temperature, device: '0x1'}, door: {type: open, device: Door}, mode: sensor.mode,
  p: {topic: z/plug, field: power}, all: {type: leak}}"""
T = "the temperature of Freezer"


def words(keys):
    return describe(replace(read_check(keys), deliver=None), {"0x1": "Freezer"}, "°C")


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("t > -12", f"{T} is above -12 °C"),
        ("{{ -12.5 >= t }}", f"{T} is at most -12.5 °C"),
        ("2 < t <= 8", f"{T} is above 2 °C and {T} is at most 8 °C"),
        ("t != p", f"{T} is not the power of z/plug"),
        ("door", "Door is open"),
        ("not door", "Door is closed"),
        ("door != 'off'", "Door is open"),
        ("not mode", "sensor.mode is false"),
        ("mode not in ['a', 'b']", 'sensor.mode is not "a" or "b"'),
        ("t is not defined", f"{T} is missing"),
        ("door and (p > 1 or mode)", "Door is open and (the power of z/plug is above 1 or sensor.mode is true)"),
        ("door and mode or not door", "(Door is open and sensor.mode is true) or Door is closed"),
        ("now() > today_at('10:00')", "it is after 10:00"),
        ("now().weekday() in [5, 6]", "it is Saturday or Sunday"),
        ("not mode.up", "sensor.mode does not answer"),
        ("age(t) > 25 * 3600", "Freezer was last heard more than 25 hours ago"),
        ("avg(t, '1h') > 0", f"the average of {T} in the last hour is above 0 °C"),
        ("lowest(t, 'today') < 0", f"the lowest of {T} since midnight is below 0 °C"),
        ("change(t, '90m') < -2", f"the change in {T} in the last 1 hour 30 minutes is below -2 °C"),
        ("before(mode, '1h') == 'heat'", 'sensor.mode 1 hour ago is "heat"'),
        ("time_in(door, 'on', '24h') >= hours(2)", "Door is open for a total of at least 2 hours in the last 24 hours"),
        (
            "time_above(t, 5, '6h') > 90",
            f"{T} is above 5 °C for a total of more than 1 minute 30 seconds in the last 6 hours",
        ),
        ("times(door, true, '1h') > 10", "it has happened more than 10 times in the last hour that Door is open"),
        ("since(door, 'on') > days(3)", "it is more than 3 days since the last time that Door is open"),
        ("steady(t) > hours(6)", f"{T} last changed more than 6 hours ago"),
        ("t > 2 * usual(t)", f"{T} is above 2 times what {T} usually is at this time of day"),
        ("overdue(t)", "Freezer has been silent for far longer than usual"),
    ],
)
def test_a_condition_is_put_in_words(rule, expected):
    assert words(f'{WATCHES}, when: "{rule}"') == f"Tells you when {expected}."


@pytest.mark.parametrize(
    "rule",
    [
        "not (door and mode)",
        "not t > 5",
        "t + 1 > 5",
        "all | length > 1",
        "now.hour != 7",
        "utcnow().hour > 5",
        "not overdue(t)",
    ],
)
def test_what_no_phrase_fits_is_quoted(rule):
    assert words(f'{WATCHES}, when: "{rule}"').startswith(f"Tells you when `{rule}` is true.")


def test_the_names_in_a_quotation_are_explained():
    assert words(f"{WATCHES}, when: t - p > 5").endswith(f"Here, `t` is {T} and `p` is the power of z/plug.")


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (
            "watch: {s: {type: leak, area: Cellar, exclude: spare}}, for_each: s, when: value, clear_for: 5m,"
            " priority: urgent, remind: [5m, 1h], escalate: [{after: 5m, deliver: partner, run: valve}]",
            "For each leak sensor in Cellar except spare, tells you when it detects a leak. "
            "The alert ends when that has been over for 5 minutes. It is urgent. "
            "It reminds you after 5 minutes, then every hour, until you acknowledge it. "
            "If nobody acknowledges it within 5 minutes, it also tells partner and runs the job valve.",
        ),
        (
            "watch: {p: a/b}, arm_when: p > 100, when: p < 5, for: 3m, tell: notice",
            "Tells you each time that a/b is below 5, if that lasts 3 minutes. "
            "That counts only after a time when a/b is above 100.",
        ),
        (
            "watch: {p: a/b}, when: p > 5, once: true, active_hours: 22:00-06:00, unless: away",
            "Tells you when a/b is above 5. After telling you once, the check ends. It looks only from 22:00 to 06:00. "
            "It is held back while the check away has an open alert.",
        ),
        (
            "watch: {p: a/b}, when: p > 5, clear_when: p < 2, notify_resolved: false, prompt: Is it bad, group: 1h",
            "Asks the model whether to tell you when a/b is above 5. The alert ends only when a/b is below 2. "
            "You are not told when it ends. All that follows within 1 hour of a message comes as one.",
        ),
        ("watch: {p: a/b}, when: p == 'single', tell: each", 'Tells you of each message with which a/b is "single".'),
        ("prompt: Any mail, interval: 1h", 'Asks the model, at most every hour, whether to tell you: "Any mail"'),
    ],
)
def test_how_it_tells_is_put_in_words(keys, expected):
    assert words(keys) == expected


def test_each_recipe_has_words_that_keep_its_limits():
    pages = "".join(path.read_text() for path in ROOT.glob("docs/recipes*.md"))
    documents = [
        read_yaml(text, "recipe") for text in re.findall(r"^```yaml\n(.*?)^```", pages, re.DOTALL | re.MULTILINE)
    ]
    checks = [CHECK(task) for document in documents for task in document.get("heartbeat", {}).get("tasks", [])]
    assert len(checks) > 15
    for check in checks:
        for limit in re.findall(r"[<>] (-?[\d.]+)(?:$| and| or)", str(check.when)):
            assert limit in describe(check) or "now" in str(check.when)


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        (
            "de",
            "Meldet sich, wenn gilt: Door ist offen und "
            "Temperatur von Freezer ist über -12 °C, und das 2 Stunden lang.",
        ),
        (
            "fr",
            "Vous prévient quand Door est ouvert(e) et température de Freezer dépasse -12 °C, si cela dure 2 heures.",
        ),
    ],
)
def test_the_words_are_in_the_language_of_the_home(language, expected, request):
    request.addfinalizer(lambda: use_language("en"))
    use_language(language)
    assert words(f"{WATCHES}, when: door and t > -12, for: 2h") == expected
