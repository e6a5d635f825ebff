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
from bridge.suggestions.words.rule import RuleWriter
from bridge.suggestions.words.scene import Scene
from bridge.suggestions.words.sensors import Sensor, sensors_meant, words_of
from bridge.suggestions.words.wish import NoRule, Slip, Wish
from cron.language import N_, _, translate
from heartbeat.judging.answer import Answer, Ask
from heartbeat.suggestions.suggestion import Draft

MAX_SENTENCE_CHARACTERS = 400

_NO_DEVICES = N_(
    "no devices are known. They come from `devices: {zigbee2mqtt: zigbee2mqtt}` or `devices: {homeassistant: true}` "
    "in config.yaml, once the bridge runs. Without devices, write the sentence as the `prompt` of a task with a "
    "`watch` in HEARTBEAT.md, and use `suggestion add --checklist`"
)
_NOTHING_FITS = N_("which device do you mean, and at what limit or in what state? `device list` shows their names")
_ORDER = r"^(please )?(turn|switch|shut|close|open|lock|unlock|start|stop|set) (on |off |up |down )?(the|my|all)\b"
_ASKS_TO_BE_TOLD = r"\b(me|i)\b|alert|warn|notif"
_ONCE = r"next time|(this|just|only) once|this one time"

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Reading:
    title: str
    """A few words to make an id of."""
    draft: Callable[[str], Draft]
    """Takes its id, which the jobs of its buttons are named after. Its `reason` says how the sentence was read."""


async def read_sentence(text: str, scene: Scene, ask: Ask) -> Reading:
    """Turns a sentence into a rule or a job. Raises NoRule, or what `ask` raises."""
    text = " ".join(text.split())
    if len(text) > MAX_SENTENCE_CHARACTERS:
        raise NoRule(_("a sentence may have at most {n} characters", n=MAX_SENTENCE_CHARACTERS))
    english, recipe_id = await _checked(ask, f"Step 1. Wish: {text}", prompts.first_form(), partial(_first_step, text))
    wish = _wish(text, english, scene)
    sensors = await asyncio.to_thread(sensors_meant, wish, scene.sensors) if scene.home else scene.sensors
    remark = "" if english == text else _('The model read it as "{english}".', english=english)
    try:
        return await _Reader(wish, scene, sensors, ask, remark).read(recipe_id)
    except NoRule as refusal:
        reason = str(refusal) if scene.sensors else translate(_NO_DEVICES)
        raise NoRule(f"{reason} ({remark})" if remark else reason) from None


@dataclass(frozen=True, slots=True)
class _Reader:
    wish: Wish
    scene: Scene
    sensors: Sequence[Sensor]
    ask: Ask
    remark: str

    async def read(self, recipe_id: str) -> Reading:
        """Tries the recipe and then the conditions, or another recipe if the conditions have nothing to offer."""
        wish, sensors = self.wish, self.sensors
        self._check_is_a_wish(recipe_id)
        recipes = [each for each in all_recipes() if self.scene.home and each.id != prompts.GENERAL]
        forms = {each.id: RecipeForm(wish, each, sensors, self.scene.sensors) for each in recipes}
        is_named = any(not each.doubt for each in sensors)
        refusal = (sensors[0].doubt if sensors and not is_named else None) or NoRule(_(_NOTHING_FITS))
        lacks_a_time = recipe_id in forms and load_recipe(recipe_id).job and not forms[recipe_id].is_complete
        if lacks_a_time and all(each.is_group for each in sensors):
            sensors, refusal = [], NoRule(_("when should that be? Give a time of day, or a number of days"))
        conditions = ConditionForm(wish, sensors)
        usable = [
            id_ for id_, form in forms.items() if form.is_complete and form.suits(has_conditions=bool(conditions))
        ]
        # Without a device, only a time or an address ties a recipe to the sentence.
        others = [each for each in usable if load_recipe(each).job or (sensors and is_named) or wish.says(r"\w\.\w\w")]
        if others and recipe_id not in usable and not conditions:
            again = prompts.form("recipe", {"recipe": prompts.one_of([*others, prompts.NO_RECIPE])})
            prompt = f"Step 1. Wish: {wish.english}\nPick one of {', '.join(others)}, or none."
            recipe_id = (await self.ask(prompts.instructions(), prompt, again))["recipe"]
        if recipe_id in usable:
            form, read = forms[recipe_id], partial(self._by_recipe, load_recipe(recipe_id), forms[recipe_id])
            try:
                return await _checked(self.ask, form.prompt, form.answer, read)
            except NoRule as error:
                refusal = error
        if not conditions:
            raise refusal
        return await _checked(self.ask, conditions.prompt, conditions.answer, partial(self._by_conditions, conditions))

    def _check_is_a_wish(self, recipe_id: str) -> None:
        wish = self.wish
        if wish.says(_ORDER):
            raise NoRule(_("a check only tells you. To have something switched, write a job with an `action`"))
        if unsure := [each.text for each in wish.quantities if not stands_in(wish.text, each)]:
            raise NoRule(
                _("do you mean '{number}'? Write it in digits, since a model may misread it", number=unsure[0])
            )
        if recipe_id == prompts.NO_RECIPE and (wish.is_question or not (self.sensors and wish.says(_ASKS_TO_BE_TOLD))):
            raise NoRule(_("the model finds nothing in it to tell you of. Say it like 'Tell me if …'"))

    def _by_recipe(self, recipe: Recipe, form: RecipeForm, answer: Mapping[str, Any]) -> Reading:
        assert self.scene.home
        inputs, sensors = form.read(answer)
        fitted = self.scene.thresholds.get(str(sensors[0].watch.get("device"))) if sensors else None
        inputs = fitted.inputs | inputs if fitted and recipe.offer and recipe.offer.for_ == "appliance" else inputs
        return self._reading(partial(fill, recipe, inputs, self.scene.home), sensors)

    def _by_conditions(self, form: ConditionForm, answer: Mapping[str, Any]) -> Reading:
        conditions = form.read(answer)
        first, home, sensors = conditions[0], self.scene.home, [each.sensor for each in conditions]
        person = first.sensor.watch.get("device") if first.sensor.kind == "home" and not first.sensor.is_group else None
        # Where someone is, with nothing more, is news and no trouble that lasts.
        if home and person and len(conditions) == 1 and not self.wish.quantities:
            recipe = load_recipe("arrives" if first.test == "true" else "leaves")
            return self._reading(partial(fill, recipe, {"sensors": [person]}, home), sensors)
        definition = RuleWriter(self.wish, conditions).definition()
        title = " ".join(dict.fromkeys(f"{first.sensor.label} {first.words}".casefold().split()))
        remark = _("That is so right now.") if all(map(is_true_now, conditions)) else ""
        return self._reading(lambda draft_id: Draft(draft_id, "words", definition), sensors, title, remark)

    def _reading(self, make: Callable[[str], Draft], used: list[Sensor], title: str = "", remark: str = "") -> Reading:
        trial = make("trial")
        if not trial.is_job:
            self.wish.check_nothing_left_out(trial.definition)
            self._check_no_device_left_out(used)
        once = {"once": True} if self.wish.says(_ONCE) and not trial.is_job else {}
        reason = f"{self.remark} {remark}".strip()

        def draft(draft_id: str) -> Draft:
            made = make(draft_id)
            return replace(made, origin="words", definition={**made.definition, **once}, reason=reason)

        return Reading(title or trial.definition["message" if trial.is_job else "name"], draft)

    def _check_no_device_left_out(self, used: list[Sensor]) -> None:
        """Refuses a rule that lacks a device whose whole name stands beside a condition."""
        in_rule = words_of(" ".join(f"{each.label} {each.typed.area if each.typed else ''}" for each in used))
        said = words_of(re.sub(r"\bin the \w+", "", self.wish.with_conditions))  # "the freezer in the cellar"
        for each in self.sensors:
            if each.typed and words_of(each.label) <= said and words_of(each.label) - in_rule:
                raise NoRule(_("the rule would leave out {device}", device=each.label))


async def _checked(ask: Ask, prompt: str, form: Answer, read: Callable[[dict[str, Any]], Result]) -> Result:
    """Has the model fill in a form, and once more with the reason if its answer fails a check."""
    try:
        return read(await ask(prompts.instructions(), prompt, form) if form.schema["properties"] else {})
    except (Slip, ConfigError) as slip:
        reason = slip.english if isinstance(slip, Slip) else slip
    try:
        return read(await ask(prompts.instructions(), f"{prompt}\nYour first answer failed a check: {reason}", form))
    except ConfigError as error:
        raise NoRule(_("the model's answer does not fit the recipe: {mistake}", mistake=error)) from None


def _first_step(text: str, answer: Mapping[str, Any]) -> tuple[str, str]:
    """Returns the sentence in English, and the id of a recipe."""
    is_english = answer["language"].casefold().startswith("en")
    english = text if is_english else " ".join(answer["english"].split())[: 2 * MAX_SENTENCE_CHARACTERS]
    if not english:
        raise Slip(N_("the model gave no translation into English"))
    if not is_english and (lost := lost_numbers(text, english)):
        raise Slip(N_("the model's translation has lost the number {number}"), number=lost[0])
    return english, answer["recipe"]


def _wish(text: str, english: str, scene: Scene) -> Wish:
    """Finds the quantities of the sentence. The number in a name, such as "Plug 2", is none."""
    plain, labels = in_digits(english), " | ".join(each.label for each in scene.sensors).casefold()

    def is_in_a_name(start: int, number: str) -> bool:
        return bool(
            (word := plain[:start].split()[-1:]) and re.search(rf"\b{re.escape(f'{word[0]} {number}')}\b", labels)
        )

    return Wish(text, plain, tuple(each for each in quantities_in(plain) if not is_in_a_name(each.start, each.text)))
