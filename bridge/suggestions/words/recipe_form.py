"""The form of a recipe's inputs: what the model may fill into each, and the checks of what it has filled in."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from bridge.suggestions.recipe import Recipe
from bridge.suggestions.recipe_inputs import Input
from bridge.suggestions.words import prompts
from bridge.suggestions.words.quantities import Quantity, in_digits, quantities_in
from bridge.suggestions.words.sensors import Sensor
from bridge.suggestions.words.wish import Slip, Wish
from cron.language import N_
from heartbeat.judging.answer import Answer
from heartbeat.suggestions.names import purposes_of

_MAX_ITEMS = 8
_LISTS = ("sensors", "entities", "texts", "days")
_WRITTEN = ("text", "texts", "url", "action", "schedule")
_IN_ITS_OWN_WORDS = ("message", "button", "action")
_A_TIME = r"[0-9]:[0-9]|[0-9] ?[ap]m\b|\b(at|every) [0-9]|sunset|sunrise"
_A_DAY = 86400
_QUOTED_OR_PATH = r'(?<=["“„«])[^"“”«»]+(?=["“”»])|(?<!\S)/[^\s,]*[^\s,.]'
_VAGUE = r"\b(too|left|leave|long|still|stays?|forg[eo]t\w*|night|bedtime|getting|low)\b"
# A recipe with only such inputs says nothing that the conditions cannot.
_PLAIN_INPUTS = {"sensors", "people", "limit", "clear", "for", "hours"}


class RecipeForm:
    def __init__(self, wish: Wish, recipe: Recipe, sensors: Sequence[Sensor], entities: Sequence[Sensor]) -> None:
        """`sensors` are those that the sentence could mean, and `entities` all that have no type."""
        self._wish = wish
        self._recipe = recipe
        self._sensors = sensors
        self._entities = entities
        self._choices = {name: self._choices_of(name, each) for name, each in recipe.inputs.items()}

    @property
    def is_complete(self) -> bool:
        """Says whether the sentence gives all that the recipe needs."""
        needed = (name for name, each in self._recipe.inputs.items() if each.is_required or each.of)
        return all(self._recipe.inputs[name].optional or self._is_offered(name) for name in needed)

    def suits(self, *, has_conditions: bool) -> bool:
        """Says whether the recipe could be meant, and the conditions would not do better. Small models pick strays."""
        wish, recipe = self._wish, self._recipe
        if recipe.job:
            is_timed = wish.of_role("clock") or any(n.unit == "s" and n.number >= _A_DAY for n in wish.quantities)
            return bool(is_timed) or (not has_conditions and wish.says("remind|every|sunset|sunrise"))
        if wish.is_question or not self._is_spoken_of(has_conditions):
            return False
        is_plain = recipe.inputs.keys() <= _PLAIN_INPUTS and "for_each" in recipe.check
        if not (has_conditions and is_plain) or "arm_when" in recipe.check:
            return True
        # The owner's own numbers go before a recipe's defaults, which are for what the sentence leaves vague.
        is_essential = recipe.offer and recipe.offer.essential
        waits = "for" in recipe.inputs and recipe.inputs["for"].default and not is_essential
        return not wish.quantities and (not waits or wish.says(_VAGUE))

    @property
    def prompt(self) -> str:
        inputs = [
            f"{name} ({each.label}{': ' if self._choices[name] else ''}{', '.join(self._choices[name])})"
            for name, each in self._recipe.inputs.items()
            if self._is_offered(name)
        ]
        return f"Step 3. Inputs: {'; '.join(inputs)}\nWish: {self._wish.text}"

    @property
    def answer(self) -> Answer:
        fields, inputs = {}, self._recipe.inputs
        for name in filter(self._is_offered, inputs):
            item = prompts.one_of([*self._choices[name]]) if self._choices[name] else prompts.text(200)
            fields[name] = (
                prompts.list_of(item, len(self._choices[name]) or _MAX_ITEMS) | {"minItems": 1}
                if inputs[name].type in _LISTS
                else item
            )
        # Left out, the sensors would be all of their type, though the sentence names one.
        optional = [name for name, each in inputs.items() if not (each.is_required or name == "sensors")]
        return prompts.form("inputs", fields, optional)

    def read(self, answer: Mapping[str, Any]) -> tuple[dict[str, Any], list[Sensor]]:
        """Returns the inputs, and the sensors among them."""
        inputs: dict[str, Any] = {}
        sensors: list[Sensor] = []
        used: list[Quantity] = []
        taken: list[Quantity] = []
        for name in (name for name in self._recipe.inputs if self._is_offered(name) and answer.get(name)):
            given = self._recipe.inputs[name]
            texts = list(dict.fromkeys(answer[name])) if given.type in _LISTS else [answer[name]]
            values = [self._choices[name].get(text, text) for text in texts]
            if given.type in _WRITTEN:
                used += self._numbers_in(name, " ".join(texts))
            elif given.type == "hours":
                used += self._wish.of_role("clock")
            elif given.type in ("sensor", "sensors"):
                sensors += values
                values = [_sensor_input(values, given)]
            elif isinstance(values[0], Quantity):
                if values[0] in taken:  # a small model gives each input the one number that there is
                    continue
                taken += values
                values = [_number_input(name, values[0], sensors)]
            inputs[name] = values if given.type in ("entities", "texts", "days") else values[0]
        self._wish.check_all_used(used + taken)
        return inputs, sensors

    def _is_spoken_of(self, has_conditions: bool) -> bool:
        wish, recipe = self._wish, self._recipe
        # Any thermometer would fit these, though each has the limit of its own purpose.
        if any(each.of == "temperature" for each in recipe.inputs.values()):
            return recipe.id in purposes_of(wish.english) or wish.says(rf"\b{recipe.id.partition('-')[0]}")
        if any((each.of or each.domain) and not each.optional for each in recipe.inputs.values()):
            return True
        purpose = "" if has_conditions else recipe.purpose.removeprefix("Tells you when")
        words = re.findall(r"\w{4,}", f"{recipe.id} {recipe.title} {purpose}".lower())
        return any(wish.says(word[:5]) for word in words)

    def _is_offered(self, name: str) -> bool:
        given = self._recipe.inputs[name]
        if given.type == "schedule":
            return self._wish.says(_A_TIME)
        is_preset = isinstance(given.default, list) or (given.type == "text" and given.optional)
        return bool(self._choices[name]) or (given.type in _WRITTEN and not is_preset)

    def _choices_of(self, name: str, given: Input) -> dict[str, Any]:
        wish = self._wish
        match given.type:
            case "sensor" | "sensors":
                # A typed value is true or false, so it never equals a text.
                compares_texts = any(each.type == "texts" for each in self._recipe.inputs.values())
                fitting = [
                    each
                    for each in self._sensors
                    if (each.kind == given.of if given.of else "entity" in each.watch or not compares_texts)
                    and (given.type == "sensors" or not each.is_group)
                ]
                return {
                    each.label if given.of or "entity" in each.watch else f"{each.label} {each.kind}": each
                    for each in fitting
                }
            case "entity" | "entities":
                return self._entities_for(given)
            case "text" if given.optional:  # a small model would fill it with any words of the sentence
                return {each: each for each in re.findall(_QUOTED_OR_PATH, wish.text)}
            case "number":
                return {each.text: each for each in wish.of_role("amount")}
            case "duration":
                durations = wish.of_role("repeat") if name == "remind" else wish.of_role("lasting", "window", "repeat")
                return {each.text: each for each in durations if name != "for" or each.role == "lasting"}
            case "boolean":
                return {"yes": True} if wish.is_about(name.rpartition("_")[2]) else {}
        listed = {"hours": [wish.hours] if wish.hours else [], "days": wish.days}.get(given.type, given.choices)
        return {each: each for each in listed}

    def _entities_for(self, given: Input) -> dict[str, str]:
        """Takes those that are named. The only one of a domain is meant without that, if the recipe needs one."""
        named, known = (
            [
                entity
                for each in sensors
                if (entity := each.watch.get("entity"))
                and (not given.domain or entity.partition(".")[0] in given.domain)
            ]
            for sensors in (self._sensors, self._entities)
        )
        return {entity: entity for entity in named or (known if len(known) == 1 and given.is_required else ())}

    def _numbers_in(self, name: str, written: str) -> list[Quantity]:
        """Returns those of the sentence that a text uses. It must bring none of its own."""
        wish, is_schedule = self._wish, self._recipe.inputs[name].type == "schedule"
        is_quoted = all(word in wish.text.lower() for word in written.lower().split())
        if not (is_quoted or is_schedule or name in _IN_ITS_OWN_WORDS):
            raise Slip(N_("'{words}' is not in the sentence"), words=written[:60])
        used = wish.of_role("repeat") if is_schedule and wish.of_role("clock", "amount") else []
        for number in quantities_in(in_digits(written)):
            same = [each for each in wish.quantities if _is_same(each, number)]
            if not same and number.role != "repeat":
                raise Slip(N_("'{words}' is not in the sentence"), words=number.text)
            used += same
        if is_schedule and any(day[:3] not in written.lower() for day in wish.days):
            raise Slip(N_("the rule would leave out the days"))
        return used


def _is_same(said: Quantity, written: Quantity) -> bool:
    """ "At 7" may be 7:00 or 19:00."""
    is_hour = said.role == "amount" and written.role == "clock" and written.number / 60 % 12 == said.number % 12
    return is_hour or said.number == written.number


def _number_input(name: str, number: Quantity, sensors: Sequence[Sensor]) -> str | float:
    if number.unit == "s":
        return number.duration
    return sensors[0].limit(number, is_difference=name == "by") if sensors and number.unit != "times" else number.number


def _sensor_input(sensors: Sequence[Sensor], given: Input) -> Any:
    """Returns them in a form that `find_sensors` takes."""
    if doubt := next((each.doubt for each in sensors if each.doubt), None):
        raise doubt
    if group := next((each for each in sensors if each.is_group), None):
        return dict(group.watch)
    names = [each.watch.get("device") or each.watch["entity"] for each in sensors]
    if given.of or "entity" in sensors[0].watch:
        return names
    if len({each.kind for each in sensors}) > 1:
        raise Slip(N_("the sensors must all measure the same"))
    return f"{','.join(names)}:{sensors[0].kind}"
