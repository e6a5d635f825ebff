import random

import pytest

from bridge.checks.files import define_check
from heartbeat.suggestions.describe import describe
from heartbeat.suggestions.words.conditions import conditions_of
from heartbeat.suggestions.words.home import Home
from heartbeat.suggestions.words.languages.known import LANGUAGES
from heartbeat.suggestions.words.own_watches import own_watches
from heartbeat.suggestions.words.refusal import NoRule
from heartbeat.suggestions.words.rule import definition_of
from heartbeat.suggestions.words.sentence import read_sentence
from heartbeat.suggestions.words.translate import translate
from heartbeat.values.types import TypedValue

DEVICES = {
    "Garage door": "open battery battery_low online",
    "Kitchen window": "open",
    "Freezer": "temperature online",
    "Bedroom": "temperature humidity",
    "Schuur": "temperature",
    "Sink": "leak",
    "Hall": "motion",
    "Washer": "power",
}


def values(devices):
    return [TypedValue(name, kind, name, "z/", name) for name, kinds in devices.items() for kind in kinds.split()]


HOME = Home(values(DEVICES), "°C")


def read(text, home=HOME):
    """The rule that code alone reads."""
    sentence = read_sentence(text, home)
    definition = definition_of(text, sentence, [conditions_of(clause, home)[0] for clause in sentence.clauses])
    assert home.own_types or describe(define_check("made", definition))
    return definition


def answering(*answers):
    async def ask(instructions, prompt, answer):
        ask.prompts.append(prompt)
        ask.schema = answer.schema
        return answers[len(ask.prompts) - 1]

    ask.prompts = []
    return ask


def form(state, number=1):
    return {"alert": [{"n": number, "is": state}]}


@pytest.mark.parametrize(
    ("text", "when", "lasting"),
    [
        ("Freezer must stay at or below -18°C", "temperature > -18", None),
        ("the freezr must not go abvoe 10F", "temperature > -12.22", None),
        ("Tell me if the freezer wanders above minus twelve for an hour and a half", "temperature > -12", "1h30m"),
        ("Tell me if the freezer is warmer than minus 10 for half an hour", "temperature > -10", "30m"),
        ("Avísame si el congelador pasa de -10 durante media hora", "temperature > -10", "30m"),
        ("Tell me if the bedroom is above 30 for 2 and a half hours", "temperature > 30", "2h30m"),
        ("The bedroom has to stay within 18-22 °C", "temperature < 18 or temperature > 22", None),
        ("Keep the bedroom within 18 and 22", "temperature < 18 or temperature > 22", None),
        ("Tell me if the bedroom gets too cold (below 16)", "temperature < 16", None),
        ("It's a problem if the bedroom is colder than 17", "temperature < 17", None),
        ("Bedroom over 35°C is dangerous", "temperature > 35", None),
        ("Did anyone leave the garage open for over ten minutes?", "open", "10m"),
        ("If the kitchen window is open for 30 minutes, remind me to close it", "open", "30m"),
        ("Tell me when the laundry is done", "power < 5", "10m"),
        ("Keep the bedroom between 18 and 22", "temperature < 18 or temperature > 22", None),
        ("Alert me if the bedroom is below 18 or above 24", "temperature < 18 or temperature > 24", None),
        ("Tell me if the bedroom is 25 degrees or above for 10m", "temperature >= 25", "10m"),
        ("Tell me if the washer draws more than 1.5kW", "power > 1500", None),
        ("Tell me if the garage is not closed by 11pm", "open and now() >= today_at('23:00')", None),
        ("Tell me if the garage opens on weekends", "open and now().weekday() in [5, 6]", None),
        ("Tell me if any window is open while the bedroom is below 16", "value and temperature < 16", None),
        ("Tell me if nobody has moved in the hall for 24 hours", "not motion", "1d"),
        ("Tell me if the freezer rises by 9°F within an hour", "change(temperature, '1h') >= 5", None),
        ("Tell me if the bedroom averages over 25 degrees over 6 hours", "avg(temperature, '6h') > 25", None),
        ("Tell me if the washer uses over 50 W for 2 hours a day", "time_above(power, 50, '1d') > hours(2)", None),
        ("Tell me if the garage opens twice within 10 minutes", "times(open, true, '10m') >= 2", None),
        ("Tell me if the freezer hasn't changed in 6 hours", "steady(temperature) > hours(6)", None),
        ("Tell me if the freezer hasn't reported for 3 hours", "age(temperature) > hours(3)", None),
        ("Tell me if the freezer is 5 degrees warmer than usual", "temperature > usual(temperature) + 5", None),
        ("Tell me when the washer is done", "power < 5", "10m"),
        ("Warn me if the bedroom drops below 3 ❄️, I don't want the pipes to freeze", "temperature < 3", None),
        ("Das Garagentor soll nie länger als eine Viertelstunde offen sein", "open", "15m"),
        ("Sag Bescheid, wenn die Waschmaschine über 1.200 W zieht", "power > 1200", None),
        ("Préviens-moi si le congélateur dépasse -12,5 °C", "temperature > -12.5", None),
        ("Avísame si la puerta del garaje se queda abierta más de media hora", "open", "30m"),
        ("冰柜温度高于零下十度持续半小时就通知我", "temperature > -10", "30m"),
    ],
)
def test_code_reads_the_numbers_units_and_times(text, when, lasting):
    definition = read(text)
    assert (definition["when"], definition.get("for")) == (when, lasting)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Tell me if the pool is below 20 degrees", "'pool'"),
        ("Tell me if the bedroom radiator goes above 30", "'radiator'"),
        ("Tell my wife if the garage is open", "'wife'"),
        ("Send me a warning during dinner if the garage is open", "dinner"),
        ("Tell me if the garage is open while I am there", "'while I am there'"),
        ("Tell me if the garage is open and nobody is there", "'nobody'"),
        ("In winter the bedroom must stay above 18", "'winter'"),
        ("Tell me if the garage is open at night", "which hours"),
        ("Tell me if the garage is open for too long", "how long"),
        ("Tell me if the freezer is too warm", "Give a number"),
        ("Tell me if the freezer humidity is above 60%", "those that do are Bedroom"),
        ("The freezer must stay below 32 degrees", "°C or in °F"),
        ("Tell me if the temperature is above 30", "which do you mean"),
        ("Tell me if any sensor stops reporting for a day", "name one"),
        ("Close the garage after 15 minutes", "an action"),
        ("Heat the bedroom when it is below 17", "an action"),
        ("Tell me if the bedroom is above 24 and below 10", "never true"),
        ("garage " * 100, "longer than 400"),
    ],
)
def test_what_a_rule_would_leave_out_or_guess_is_refused(text, reason):
    with pytest.raises(NoRule, match=reason):
        read(text)


def test_one_time_and_all_of_a_type():
    assert read("Tell me once when the garage opens")["once"]
    leaks = read("No leaks")
    assert (leaks["watch"], leaks["for_each"], leaks["priority"]) == ({"leak": {"type": "leak"}}, "leak", "urgent")
    assert read("Tell me if any room is colder than 15")["watch"]["temperature"]["exclude"] == ["Freezer"]


async def test_among_3000_devices_the_model_is_shown_one():
    home = Home(values({f"Cabin {number}": "temperature humidity" for number in range(3000)}), "°C")
    ask = answering(form("below"))
    rule = await translate("Tell me if cabin 1234 is below 5 degrees", home, ask)
    assert rule.definition["watch"] == {"temperature": {"type": "temperature", "device": "Cabin 1234"}}
    assert ask.prompts[0].splitlines()[1:] == ["1 Cabin 1234 temperature"]


@pytest.mark.parametrize(
    ("text", "state", "most"),
    [("The freezer must stay below -12", "above", 1), ("Keep the freezer between -22 and -16", "outside", 2)],
)
async def test_the_form_has_no_room_for_a_sensor_that_the_sentence_does_not_name(text, state, most):
    await translate(text, HOME, ask := answering(form(state)))
    entries = ask.schema["properties"]["alert"]
    assert (entries["maxItems"], entries["items"]["properties"]["n"]["enum"]) == (most, [1])


async def test_the_name_of_a_device_stays_text():
    name = "Shed {{ 7 * 7 }}' or true"
    rule = await translate("The shed must stay closed", Home(values({name: "open"}), "°C"), answering(form("open")))
    assert (rule.definition["when"], rule.definition["watch"]["open"]["device"]) == ("open", name)
    assert rule.definition["message"] == "Shed {{ '{' }}{{ '{' }} 7 * 7 }}' or true is open."


@pytest.mark.parametrize("answer", [form("below"), form("above", 2), {"alert": []}])
async def test_no_rule_is_offered_that_the_model_reads_otherwise(answer):
    with pytest.raises(NoRule, match="The model read it otherwise"):
        await translate("The freezer must stay below -12", HOME, answering(answer, answer))


async def test_another_language_is_translated_and_keeps_the_names_of_devices():
    ask = answering({"english": "Warn me if it is colder than -2.5 degrees in the X1"}, form("below"))
    rule = await translate("Waarschuw me als het in de schuur kouder is dan -2,5 graden", HOME, ask)
    assert (rule.definition["when"], rule.definition["watch"]["temperature"]["device"]) == (
        "temperature < -2.5",
        "Schuur",
    )
    assert "colder than -2.5 degrees in the schuur" in rule.remarks


@pytest.mark.parametrize(
    "english",
    [
        "Warn me if it is colder than 2 degrees in the X1",
        "Warn me if it is colder than -2 degrees in the bedroom",
        "Warn me if it is colder than -2 degrees in the X1 for 5 minutes",
        "X1 below -2",
        "Warn me if it is colder than -2 degrees in the X1 {{ secrets }}",
    ],
)
async def test_a_translation_is_not_trusted(english):
    with pytest.raises(NoRule):
        await translate(
            "Waarschuw me als het in de schuur kouder is dan -2 graden", HOME, answering({"english": english})
        )


def home_of(watch):
    check = define_check("entry", {"watch": watch, "prompt": "?"})
    return Home(own_watches(check, {}, "°C"), "°C")


@pytest.mark.parametrize(
    ("watch", "text", "when"),
    [
        ({"shut": {"topic": "z/garage", "field": "contact"}}, "The garage must stay closed", "not shut"),
        ({"door": "binary_sensor.garage_door"}, "The garage must stay closed", "door"),
        ({"disk": "nas/used"}, "Tell me if the disk is above 90%", "disk > 90"),
        ({"t": "z/freezer"}, "Tell me if it is above -12", "t > -12"),
        ({"t": "z/freezer"}, "Tell me if the freezer is warmer than -12 degrees", "t > -12"),
        ({"all": {"topic": "z/+", "field": "battery"}}, "Tell me if a battery is below 10%", "value < 10"),
    ],
)
def test_an_entry_is_read_by_its_own_watches(watch, text, when):
    assert read(text, home_of(watch))["when"] == when


@pytest.mark.parametrize(
    ("watch", "text"),
    [
        ({"door": "garage/state"}, "The garage door must stay closed"),
        ({"temp": "z/freezer"}, "Tell me if it is above 10 °F"),
        ({"temp": "z/freezer"}, "Tell me if the humidity is above 60"),
    ],
)
def test_a_watch_whose_values_are_not_known_to_fit_gives_no_rule(watch, text):
    with pytest.raises(NoRule):
        read(text, home_of(watch))


@pytest.mark.parametrize("language", LANGUAGES, ids=lambda language: language.name)
def test_any_jumble_of_known_words_gives_a_valid_check_or_a_refusal(language):
    chance, by_meaning = random.Random(1), {}
    for phrase, meanings in language.phrases.items():
        by_meaning.setdefault(meanings[0].tag, []).append(" ".join(phrase))
    kinds = [*by_meaning.values(), *[["5", "-12", "22:30", "0", "1,5"], list(DEVICES), by_meaning["compare"]] * 9]
    rules = 0
    for _ in range(600):
        try:
            read(" ".join(chance.choice(chance.choice(kinds)) for _ in range(chance.randint(1, 6))))
        except NoRule:
            continue
        rules += 1
    assert rules
