"""What code makes of a model's answers, whether they are right or not."""

from dataclasses import replace

import pytest

from bridge.checks.definitions import define_check
from bridge.doctor.words import load_sentences, sample_scene, try_sentence
from bridge.models.server_quirks import max_prompt_tokens
from bridge.models.trimming import estimate_tokens
from bridge.suggestions.recipe import all_recipes
from bridge.suggestions.recipe_sensors import Home
from bridge.suggestions.words.prompts import GENERAL, first_form, instructions
from bridge.suggestions.words.quantities import in_digits, quantities_in
from bridge.suggestions.words.reader import read_sentence
from bridge.suggestions.words.scene import Scene, device_sensors, entity_sensors
from bridge.suggestions.words.wish import NoRule
from bridge.util.catalogues import use_language
from heartbeat.values.types import TypedValue
from tests.support.words import picked, when

SCENE = sample_scene()


class Model:
    """It repeats its last answer, as a model that insists does."""

    def __init__(self, *answers):
        self.answers = list(answers) if answers and "language" in answers[0] else [picked(), *answers]
        self.prompts = []

    async def __call__(self, instructions, prompt, form):
        self.prompts.append(prompt)
        if form.name == "recipe" and list(self.answers[0]) != ["recipe"]:
            return {"recipe": "none"}
        return self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]


async def definition(text, *answers, scene=SCENE):
    draft = (await read_sentence(text, scene, Model(*answers))).draft("it")
    if not draft.is_job:
        define_check("it", dict(draft.definition))
    return draft.definition


def scene_of(*values, states=None):
    channels = {}
    for value in values:
        channels.setdefault(value.key, {})[value.type] = value
    home = Home("°C", channels)
    return Scene([*device_sensors(home, lambda value: None), *entity_sensors(home, states or {})], home)


def device(label, kind, **facts):
    return TypedValue(label, kind, label, "homeassistant", **facts)


RIGHT_ANSWERS = {
    "must stay below 10 °F": [when("Freezer|temperature above|10 °f")],
    "Keep the nursery": [when("Nursery|temperature outside|18|22 degrees")],
    "there is smoke": [when("any device|smoke")],
    "more humid": [picked("damp"), when("Cellar|humidity above|70%")],
    "a window is open": [when("any window|open", "Bedroom|temperature below|16 degrees")],
    "between 11pm": [picked("open-at-night"), when("Front door|open")],
    "any battery": [when("any device|battery below|20%")],
    "rises by": [when("Freezer|temperature rises by|5 degrees")],
    "5 times": [when("Garage door|open|5 times")],
    "than usual": [when("Fridge|temperature above usual|5 degrees")],
    "hasn't reported": [when("Freezer|silent")],
    "washer is done": [picked("done"), {"recipe": "finished"}, {"sensors": ["Washer"]}],
    "Next time": [when("Mailbox|open")],
    "quarter of an hour": [when("Garage door|open")],
    "all left": [picked("unlocked-away"), {"sensors": ["Back door"]}],
    "descale": [picked("reminder"), {"recipe": "chore"}, {"message": "Descale it after 90 days.", "every": "90 days"}],
    "keep forgetting": [picked("chore"), when("Garage door|open")],
    "about mould": [when("Bathroom|humidity above|70%")],
    "sensor stops working": [picked("offline"), {"sensors": ["Freezer"]}],
    "Grandma": [when("Hall motion|no motion")],
    "averages": [when("Cellar|humidity above|65%")],
    "after 10pm": [when("Garage door|open")],
    "0.5 kW": [when("Sump pump|power above|0.5 kw")],
    "gets home": [picked("arrives"), {"sensors": ["Anna"]}],
    "Did Ben leave": [when("Ben|away")],
    "Anna gets": [when("Anna|at home")],
    "water filter": [picked("chore"), {"message": "Change the water filter.", "every": "60 days"}],
    "with the bedroom window": [when("Heater|power above|500 w", "Bedroom window|open")],
    "bins out": [picked("reminder"), {"message": "Put the bins out.", "schedule": "every tuesday 19:00"}],
    "getting too warm": [picked("frost"), {"recipe": "freezer"}, {"sensors": ["Freezer"]}],
    "last 10 minutes": [when("Attic smoke|smoke")],
    "detector is down": [picked("smoke"), *[{"sensors": ["Hall smoke"]}] * 2, when("Hall smoke|offline")],
    "My blog": [picked("site-down"), {"url": "https://blog.example.org"}],
    "Im Keller": [picked(english="The basement must not exceed 75 %"), when("Cellar|humidity above|75 %")],
}


@pytest.mark.parametrize("words", RIGHT_ANSWERS)
async def test_a_right_answer_gives_the_right_rule(words):
    case = next(case for case in load_sentences(held_out=False) if words in case.text)
    tried = await try_sentence(case, Model(*RIGHT_ANSWERS[words]))
    assert tried.outcome == "right", tried.answer


@pytest.mark.parametrize(
    ("text", "answer", "reason"),
    [
        ("Tell me if the pool is below 20", when("Aquarium|temperature below|20"), "which device do you mean"),
        ("Tell me if the patio door opens", when("any door|open"), "do you mean Back door, Front door or Garage door"),
        ("Warn me if the temperature is above 30", when("any device|temperature above|30"), "or say 'any'"),
        ("Tell me if the freezer is above -10", when("Freezer|temperature above|10"), "one of those in the sentence"),
        ("Fridge above 8 for 20 minutes", when("Fridge|temperature above|20 minutes"), "one of those in the sentence"),
        ("Cellar over 70%", when("Cellar|temperature above|70%"), "none of those that fit"),
        ("Tell me if the cellar's humidity is over 170", when("Cellar|humidity above|170"), "no likely limit"),
        ("Tell me if the nursery is above 75", when("Nursery|temperature above|75"), "in °C or in °F"),
        ("The fridge must stay below 8", when("Fridge|temperature below|8"), "seem to say the opposite"),
        ("Tell me if the fridge tops 8", when("Fridge|temperature below|8"), "That is so right now"),
        ("The garage must not stay open", when("Garage door|closed"), "seem to say the opposite"),
        (
            "Tell me if the office is above 28 degrees or 1500 ppm",
            when("Office|temperature above|28 degrees"),
            "'1500 ppm' has no place",
        ),
        ("Tell me if the garage opens while we are away", when("Garage door|open"), "whether someone is at home"),
        ("Tell me if the garage opens unless it is Joe", when("Garage door|open"), "'unless it is joe'"),
        ("Tell me if the garage opens at night", when("Garage door|open"), "the hours"),
        ("Tell me if the garage is open for a few minutes", when("Garage door|open"), "for how long"),
        ("The hall smoke detector is down", when("Hall smoke|smoke"), "offline"),
        ("The front door should be locked", when("Back door|unlocked"), "do you mean Back door"),
        ("Remind me to water the plants on Sundays", picked("reminder"), "when should that be"),
        ("Is the garage open while no one is home?", when("Garage door|open", "everyone|at home"), "everyone: away"),
        ("Close the garage when it is open", when("Garage door|open"), "only tells you"),
        ("Tell me if the garage opens", {"when": [7]}, "none of those that fit"),
        ("Tell me if the garage opens between 25:00 and 26:00", when("Garage door|open"), "not a range of hours"),
        (
            "Let me know if the nursery is over 23 while the baby's asleep",
            when("Nursery|temperature above|23"),
            "leave out a condition of 'while the baby",
        ),
        (
            "Nursery over 23",
            when("Nursery|temperature above|23", "Nursery|humidity above|23"),
            "none of those that fit",
        ),
        ("Tell me if the bedroom is over 25 when Gran is staying", when("Bedroom|temperature above|25"), "a condition"),
        ("Keep the fridge from 2 to 7", when("Fridge|temperature above|7", "Fridge|temperature below|2"), "one range"),
        ("Tell me when the hatch opens", when("any device|open"), "or say 'any'"),
        ("Tell me if there is a leak in the pool", when("any device|leak"), "or say 'any'"),
        ("The clothes stay wet. Tell me when the washing is done", when("any device|leak"), "which device"),
        ("Tell me if the garage opens, but only when Gran is here", when("Garage door|open"), "a condition"),
        ("Tell me if the pool is leaking", when("any device|leak"), "do you mean Boiler or Kitchen sink"),
        ("Tell me if the CO2 in the shed is over 900 ppm", when("Office|co2 above|900 ppm"), "do you mean Office"),
        ("Crank up the heater if the bedroom is under 17", when("Bedroom|temperature below|17"), "leave out Heater"),
        (
            "Crank up the heater for me whenever the bedroom's under 17",
            when("Bedroom|temperature below|17", "Bedroom window|open"),
            "adds a condition for Bedroom window",
        ),
        ("I need to change the water filter every 60 days", when("any device|leak"), "is it a chore"),
        ("I must oil the garage door every 3 months", when("Garage door|open"), "is it a chore"),
        ("garage " * 60, when("Garage door|open"), "at most 400 characters"),
    ],
)
async def test_a_slip_that_is_repeated_becomes_a_question(text, answer, reason):
    with pytest.raises(NoRule, match=reason):
        await definition(text, answer)


@pytest.mark.parametrize(
    ("text", "recipe", "sensors", "reason"),
    [
        ("Warn me if the office is more humid than the bathroom", "damp", ["Office", "Bathroom"], "only with a number"),
        ("How much did the heater cost me last month?", "finished", ["Heater"], "which device"),
        ("When did the washer last finish?", "finished", ["Washer"], "which device"),
        ("How much did the heater cost me last month?", "none", [], "nothing in it to tell you of"),
        ("Tell me if the pool is losing water", "leak", ["any device"], "do you mean Boiler or Kitchen sink"),
    ],
)
async def test_a_recipe_and_its_defaults_do_not_pass_for_another_wish(text, recipe, sensors, reason):
    with pytest.raises(NoRule, match=reason):
        await definition(text, picked(recipe), {"sensors": sensors, **when("any device|leak")})


@pytest.mark.parametrize(
    "text",
    [
        "Tell me if there is a leak in the house",
        "The washer is old, so tell me if there is a leak",
        "Tell me if any leak sensor in the flat goes off",
    ],
)
async def test_an_alarm_without_a_place_is_for_all_of_its_sensors(text):
    assert (await definition(text, when("any device|leak")))["watch"] == {"leak": {"type": "leak"}}


@pytest.mark.parametrize(
    "text",
    [
        "Tell me if the freezer in the cellar is above -10",
        "Tell me if the freezer is greater than or equal to -10",
        "The heater stands beside it, so tell me if the freezer is warmer than about -10",
    ],
)
async def test_a_place_or_a_reason_is_no_second_condition(text):
    assert (await definition(text, when("Freezer|temperature above|-10")))["when"] == "temperature > -10"


async def test_the_owner_reads_their_own_language_and_the_model_english(request):
    request.addfinalizer(lambda: use_language("en"))
    use_language("de")
    model = Model(when("Fridge|temperature below|8"))
    with pytest.raises(NoRule, match="scheinen das Gegenteil zu sagen"):
        await read_sentence("The fridge must stay below 8", SCENE, model)
    assert "seem to say the opposite" in model.prompts[-1]


async def test_a_slip_is_asked_again_once_with_the_reason():
    model = Model(when("Fridge|temperature below|8"), when("Fridge|temperature above|8"))
    assert (await read_sentence("The fridge must stay below 8", SCENE, model)).draft("it").definition[
        "when"
    ] == "temperature > 8"
    assert ["the opposite" in prompt for prompt in model.prompts] == [False, False, True]


async def test_a_rule_that_is_plainly_meant_and_true_now_is_offered_with_a_remark():
    reading = await read_sentence("Tell me if the cellar is over 55%", SCENE, Model(when("Cellar|humidity above|55%")))
    assert reading.draft("it").reason == "That is so right now."


async def test_what_happened_in_the_last_hour_is_told_at_once():
    assert "for" not in await definition("Tell me if the mailbox was opened in the last hour", when("Mailbox|open"))


@pytest.mark.parametrize("english", ["Tell me if the freezer is above 15", "Tell me if the freezer is warm"])
async def test_a_translation_must_keep_each_number_and_its_sign(english):
    with pytest.raises(NoRule, match="lost the number -15"):
        await definition("Melde, wenn der Gefrierschrank über -15 ist", picked(english=english))


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("Avvisami se il garage resta aperto per mezz'ora", "Tell me if the garage stays open for an hour"),
        ("Melde, wenn die Garage nach halb acht offen ist", "Tell me if the garage is open after 8:30"),
    ],
)
async def test_a_translated_number_that_was_no_digits_becomes_a_question(text, english):
    with pytest.raises(NoRule, match=r"do you mean '(1 hour|8:30)'\? Write it in digits"):
        await definition(text, picked(english=english), when("Garage door|open"))


async def test_a_translation_may_write_a_number_in_its_own_way():
    made = await definition(
        "Melde, wenn das Büro nach 22 Uhr über 1.200 ppm hat, und erinnere mich täglich",
        picked(english="Tell me if the office is above 1,200 ppm after 10 pm, and remind me every day"),
        when("Office|co2 above|1,200 ppm"),
    )
    assert (made["when"].startswith("co2 > 1200 and"), made["remind"]) == (True, "1d")


@pytest.mark.parametrize(
    ("text", "conditions"),
    [
        (
            "Tell me if the nursery or the bedroom is over 25",
            ["Nursery|temperature above|25", "Bedroom|temperature above|25"],
        ),
        (
            "Tell me if the office temperature is over 30 and its humidity over 30",
            ["Office|temperature above|30", "Office|humidity above|30"],
        ),
        ("Tell me if the garage opens while Anna is away", ["Garage door|open", "Anna|away"]),
    ],
)
async def test_two_conditions_that_the_sentence_gives_are_kept(text, conditions):
    assert len((await definition(text, when(*conditions)))["watch"]) == 2


async def test_a_schedule_brings_no_time_of_its_own():
    with pytest.raises(NoRule, match="'9:00' is not in the sentence"):
        await definition(
            "Remind me of tea every day at 4pm", picked("reminder"), {"message": "Tea", "schedule": "every day 9:00"}
        )


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("minus twelve degrees for half an hour", [(-12, "°", "amount"), (1800, "s", "lasting")]),
        ("24-27°C", [(24, "", "amount"), (27, "°C", "amount")]),
        ("CO2 over 1,200 ppm within twenty-five mins", [(1200, "ppm", "amount"), (1500, "s", "window")]),
        ("7,5 every hour", [(7.5, "", "amount"), (3600, "s", "repeat")]),
        ("no one is in from 1 to 5 pm", [(780, "", "clock"), (1020, "", "clock")]),
    ],
)
def test_numbers_are_read_with_their_signs_and_units(text, found):
    assert [(each.number, each.unit, each.role) for each in quantities_in(in_digits(text))] == found


@pytest.mark.parametrize("name", ["Gate", "Room 10"])
async def test_a_limit_does_not_name_a_device_with_that_number(name):
    scene = scene_of(*(device(each, "open") for each in ("Gate", "Room 10", "Room 11")))
    model = Model(when(f"{name}|open"))
    await read_sentence(f"Tell me if {name} is open for 10 minutes", scene, model)
    assert f"Devices: {name} (open)\n" in model.prompts[-1]


async def test_any_room_is_not_the_living_room():
    made = await definition("Tell me if any room is above 28 degrees", when("any device|temperature above|28 degrees"))
    assert made["watch"] == {"temperature": {"type": "temperature"}}


async def test_a_group_goes_by_its_class_so_that_later_devices_count():
    scene = scene_of(
        *(
            device(name, "open", device_class=kind)
            for name, kind in [("A1", "window"), ("A2", "window"), ("A3", "door")]
        )
    )
    made = await definition("Tell me if any window is open", when("any window|open"), scene=scene)
    assert made["watch"] == {"open": {"type": "open", "device_class": "window"}}


async def test_entities_without_a_type_can_be_named_and_the_only_forecast_need_not_be():
    states = {"sensor.nas_disk": {"s": "40", "a": {"friendly_name": "NAS disk", "unit_of_measurement": "%"}}}
    scene = scene_of(states=states | {"weather.home": {"s": "sunny", "a": {}}})
    made = await definition("Tell me if the NAS disk is over 90%", when("NAS disk|above|90%"), scene=scene)
    assert (made["watch"], made["when"]) == ({"number": {"entity": "sensor.nas_disk"}}, "number > 90")
    made = await definition("Warn me of frost", picked("frost-ahead"), {"weather": "weather.home"}, scene=scene)
    assert "weather.home" in str(made["watch"])


async def test_a_probe_takes_only_an_address_that_stands_in_the_sentence():
    text = "Tell me if https://example.com/shop is down"
    made = await definition(text, picked("site-down"), {"url": "https://example.com/shop"})
    assert "https://example.com/shop" in str(made["watch"])
    with pytest.raises(NoRule, match="is not in the sentence"):
        await definition(text, picked("site-down"), {"url": "https://example.org"})


async def test_a_probe_looks_for_a_text_only_if_that_is_quoted():
    answer = {"url": "https://example.com", "contains": "Shop"}
    plain = await definition("Tell me if my Shop https://example.com is down", picked("site-down"), answer)
    quoted = await definition('Tell me if https://example.com is down or lacks "Shop"', picked("site-down"), answer)
    assert ["Shop" in str(each) for each in (plain, quoted)] == [False, True]


async def test_a_name_stays_text():
    scene = replace(SCENE, sensors=[replace(each, label=f"{each.label} {{{{ 7 }}}}") for each in SCENE.sensors])
    made = await definition("Tell me if the mailbox opens", when("Mailbox {{ 7 }}|open"), scene=scene)
    assert "{{ 7" not in made["message"]


async def test_a_home_of_2000_entities_fits_a_context_of_4096_tokens():
    kinds = ("temperature", "humidity", "battery", "open", "motion")
    scene = scene_of(*(device(f"Room {number} {kind}", kind) for number in range(400) for kind in kinds))
    model = Model(when("Room 217 temperature|temperature above|30 degrees"))
    reading = await read_sentence("Tell me if room 217 is above 30 degrees", scene, model)
    assert reading.draft("it").definition["watch"]["temperature"]["device"] == "Room 217 temperature"
    assert estimate_tokens(instructions() + max(model.prompts, key=len)) < max_prompt_tokens(4096)


def test_the_model_is_offered_every_recipe():
    ids = [recipe.id for recipe in all_recipes()]
    assert GENERAL in ids
    assert all(f"\n{each}: " in instructions() for each in ids)
    assert set(ids) < set(first_form().schema["properties"]["recipe"]["enum"])
