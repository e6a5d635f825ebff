"""Takes a sentence through the model's steps.

The model first puts it into English and picks a recipe. It then fills in that recipe, or the form of conditions.
Each form holds only the devices and the numbers of the sentence. An answer that fails a check is asked for once more,
with the reason, and after that the reason goes to the owner.
"""

import asyncio
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from bridge.config.mistakes import ConfigError
from bridge.suggestions.recipe import Recipe, all_recipes, load_recipe
from bridge.suggestions.recipe_filling import fill
from bridge.suggestions.words import prompts
from bridge.suggestions.words.conditions import ConditionForm, is_true_now
from bridge.suggestions.words.quantities import in_digits, lost_numbers, quantities_in, stands_in
from bridge.suggestions.words.recipe_form import RecipeForm
from bridge.suggestions.words.rule import RuleWriter, duration_text
from bridge.suggestions.words.scene import Scene
from bridge.suggestions.words.sensors import Sensor, sensors_meant
from bridge.suggestions.words.suitable import A_DAY, suits
from bridge.suggestions.words.wish import NoRule, Slip, Wish
from heartbeat.judging.answer import Answer, Ask
from heartbeat.suggestions.suggestion import Draft

MAX_SENTENCE_CHARACTERS = 400

_NO_DEVICES = (
    "no devices are known. They come from `devices: {zigbee2mqtt: zigbee2mqtt}` or `devices: {homeassistant: true}` "
    "in config.yaml, once the bridge runs. Without devices, write the sentence as the `prompt` of a task with a "
    "`watch` in HEARTBEAT.md, and use `suggestion add --checklist`"
)
_NOTHING_FITS = (
    "which device do you mean, and at what limit or in what state? `heartbeat2mqtt device list` shows their names"
)
_ORDER = r"^(please )?(turn|switch|shut|close|open|lock|unlock|start|stop|set) (on |off |up |down )?(the|my|all)\b"
_ASKS_TO_BE_TOLD = r"\b(me|i)\b|alert|warn|notif"
_ONCE = r"next time|(this|just|only) once|this one time"

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Reading:
    title: str
    """A few words to make an id of."""
    draft: Callable[[str], Draft]
    """Takes its id, which the jobs of its buttons are named after."""
    remarks: str = ""
    """What the owner should know of how the sentence was read."""


async def read_sentence(text: str, scene: Scene, ask: Ask) -> Reading:
    """Raises NoRule, or what `ask` raises."""
    text = " ".join(text.split())
    if len(text) > MAX_SENTENCE_CHARACTERS:
        raise NoRule(f"a sentence may have at most {MAX_SENTENCE_CHARACTERS} characters")
    english, recipe_id = await _checked(ask, f"Step 1. Wish: {text}", prompts.first_form(), partial(_first_step, text))
    wish = _wish(text, english, scene)
    sensors = await asyncio.to_thread(sensors_meant, wish, scene.sensors) if scene.home else scene.sensors
    try:
        if wish.says(_ORDER):
            raise NoRule("a check only tells you. To have something switched, write a job with an `action`")
        if unsure := [each.text for each in wish.quantities if not stands_in(text, each)]:
            raise NoRule(f"do you mean '{unsure[0]}'? Write it in digits, since a model may mistranslate a number")
        reading = await _Reader(wish, scene, sensors, ask).read(recipe_id)
    except NoRule as refusal:
        reason = str(refusal) if scene.sensors else _NO_DEVICES
        raise NoRule(reason if english == text else f'the model read it as "{english}": {reason}') from None
    translated = "" if english == text else f'The model read it as "{english}". Check that nothing is missing.'
    return replace(reading, remarks=f"{translated} {reading.remarks}".strip())


@dataclass(frozen=True, slots=True)
class _Reader:
    wish: Wish
    scene: Scene
    sensors: Sequence[Sensor]
    ask: Ask

    async def read(self, recipe_id: str) -> Reading:
        """The conditions are tried if the recipe fails, and another recipe if they have nothing to offer."""
        wish, sensors = self.wish, self.sensors
        is_named = any(not each.doubt for each in sensors)
        refusal = NoRule(sensors[0].doubt if sensors and not is_named else _NOTHING_FITS)
        if recipe_id == prompts.NO_RECIPE and not (sensors and wish.says(_ASKS_TO_BE_TOLD)):
            raise NoRule("the model finds nothing in it to tell you of. Say it like 'Tell me if …'")
        job = next((each for each in all_recipes() if each.id == recipe_id and each.job and self.scene.home), None)
        if job and all(each.is_group for each in sensors) and (lacking := self._form(job).lacks):
            sensors, refusal = [], NoRule(f"the recipe '{job.id}' would need more: {lacking.lower()}?")
        conditions = ConditionForm(wish, sensors)
        usable = [each.id for each in all_recipes() if self._is_usable(each, bool(conditions))]
        # Without a device, only a time or an address ties a recipe to the sentence.
        others = [each for each in usable if load_recipe(each).job or (sensors and is_named) or wish.says(r"\w\.\w\w")]
        if others and recipe_id not in usable and not conditions:
            again = prompts.form("recipe", {"recipe": prompts.one_of([*others, prompts.NO_RECIPE])})
            prompt = f"Step 1. Wish: {wish.english}\nPick one of {', '.join(others)}, or none."
            recipe_id = (await self.ask(prompts.instructions(), prompt, again))["recipe"]
        if recipe_id in usable:
            try:
                return await self._by_recipe(load_recipe(recipe_id))
            except NoRule as error:
                refusal = error
        if not conditions:
            raise refusal
        return await _checked(self.ask, conditions.prompt, conditions.answer, partial(self._by_conditions, conditions))

    def _is_usable(self, recipe: Recipe, has_conditions: bool) -> bool:
        is_open = self.scene.home is not None and recipe.id != prompts.GENERAL and not self._form(recipe).lacks
        return is_open and suits(recipe, self.wish, has_conditions=has_conditions)

    def _form(self, recipe: Recipe) -> RecipeForm:
        return RecipeForm(self.wish, recipe, self.sensors, self.scene.sensors)

    async def _by_recipe(self, recipe: Recipe) -> Reading:
        form, home = self._form(recipe), self.scene.home
        assert home

        def read(answer: Mapping[str, Any]) -> Reading:
            inputs, sensors = form.read(answer)
            fitted = self.scene.thresholds.get(str(sensors[0].watch.get("device"))) if sensors else None
            inputs = fitted.inputs | inputs if fitted and recipe.offer and recipe.offer.for_ == "appliance" else inputs
            return self._reading(None, partial(fill, recipe, inputs, home))

        return (
            await _checked(self.ask, form.prompt, form.answer, read) if form.answer.schema["properties"] else read({})
        )

    def _by_conditions(self, form: ConditionForm, answer: Mapping[str, Any]) -> Reading:
        conditions = form.read(answer)
        first, home = conditions[0], self.scene.home
        person = first.sensor.watch.get("device") if first.sensor.kind == "home" and not first.sensor.is_group else None
        # Where someone is, with nothing more, is news and no trouble that lasts.
        if home and person and len(conditions) == 1 and not self.wish.quantities:
            recipe = load_recipe("arrives" if first.test == "true" else "leaves")
            return self._reading(None, partial(fill, recipe, {"sensors": [person]}, home))
        definition = RuleWriter(self.wish, conditions).definition()
        title = " ".join(dict.fromkeys(f"{first.sensor.label} {first.words}".casefold().split()))
        reading = self._reading(title, lambda draft_id: Draft(draft_id, "words", definition))
        return replace(reading, remarks="That is so right now." if all(map(is_true_now, conditions)) else "")

    def _reading(self, title: str | None, make: Callable[[str], Draft]) -> Reading:
        trial = make("trial")
        if not trial.is_job:
            self.wish.check_nothing_left_out(trial.definition)
            _check_is_no_chore(self.wish, trial.definition)
        once = {"once": True} if self.wish.says(_ONCE) and not trial.is_job else {}

        def draft(draft_id: str) -> Draft:
            made = make(draft_id)
            return replace(made, origin="words", definition={**made.definition, **once})

        return Reading(title or trial.definition["message" if trial.is_job else "name"], draft)


async def _checked(ask: Ask, prompt: str, form: Answer, read: Callable[[dict[str, Any]], Result]) -> Result:
    try:
        return read(await ask(prompts.instructions(), prompt, form))
    except (Slip, ConfigError) as slip:
        reason = str(slip)
    try:
        return read(await ask(prompts.instructions(), f"{prompt}\nYour first answer failed a check: {reason}", form))
    except ConfigError as error:
        raise NoRule(str(error)) from None


def _check_is_no_chore(wish: Wish, check: Mapping[str, Any]) -> None:
    """ "Every 60 days" is an alert's reminder only if a condition comes before it."""
    for each in wish.of_role("repeat"):
        is_reminder = each.number >= A_DAY and duration_text(each) == check.get("remind")
        if is_reminder and not wish.has_condition_before(each.start):
            raise NoRule(
                f"is it a chore? Say it like 'Remind me to … {each.text} after I last did it'. "
                "For an alert, begin with 'Tell me if …'"
            )


def _first_step(text: str, answer: Mapping[str, Any]) -> tuple[str, str]:
    """Returns the sentence in English, and the id of a recipe."""
    is_english = answer["language"].casefold().startswith("en")
    english = text if is_english else " ".join(answer["english"].split())[: 2 * MAX_SENTENCE_CHARACTERS]
    if not english:
        raise Slip("the model gave no translation into English")
    if not is_english and (lost := lost_numbers(text, english)):
        raise Slip(f"the model's translation has lost the number {lost[0]}")
    return english, answer["recipe"]


def _wish(text: str, english: str, scene: Scene) -> Wish:
    """The number in a name, such as "Plug 2", is no quantity."""
    plain, labels = in_digits(english), " | ".join(each.label for each in scene.sensors).casefold()

    def is_in_a_name(start: int, number: str) -> bool:
        return bool(
            (word := plain[:start].split()[-1:]) and re.search(rf"\b{re.escape(f'{word[0]} {number}')}\b", labels)
        )

    return Wish(text, plain, tuple(each for each in quantities_in(plain) if not is_in_a_name(each.start, each.text)))
