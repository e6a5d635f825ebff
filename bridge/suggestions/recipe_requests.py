"""`recipe/list` and `recipe/use`."""

from dataclasses import dataclass, replace

from bridge.config import rules
from bridge.config.sections import keys, named
from bridge.operations.table import Data, Operations, Request
from bridge.suggestions.from_devices import DeviceDrafts
from bridge.suggestions.installing import Installer
from bridge.suggestions.recipe import Recipe, all_recipes, load_recipe
from bridge.suggestions.recipe_filling import fill
from bridge.suggestions.recipe_inputs import COMMON_INPUTS, Input
from bridge.suggestions.recipe_sensors import Home
from bridge.suggestions.requests import suggestion_data
from bridge.suggestions.service import Suggestions
from bridge.util.redaction import Redactor
from cron.language import translate
from heartbeat.suggestions.suggestion import Draft
from heartbeat.suggestions.wording import list_words

_USE = keys({"id": rules.text, "inputs": named(rules.anything, max_items=100), "preview": rules.boolean}, ["id"])


@dataclass
class RecipeRequests:
    _suggestions: Suggestions
    _installer: Installer
    _devices: DeviceDrafts
    _redact: Redactor

    def register(self, operations: Operations) -> None:
        operations.register("recipe/list", self._list, keys({"id": rules.text}), "read")
        operations.register("recipe/use", self._use, _USE, "edit")

    def _list(self, request: Request) -> Data:
        recipes = [load_recipe(request.body["id"])] if "id" in request.body else all_recipes()
        unit = self._devices.home().temperature_unit
        return {"recipes": [_recipe_data(recipe, unit) for recipe in recipes]}

    async def _use(self, request: Request) -> Data:
        recipe, inputs, home = load_recipe(request.body["id"]), request.body.get("inputs", {}), self._devices.home()
        draft = fill(recipe, inputs, home)
        draft = fill(recipe, inputs, home, self._id_for(recipe, draft))
        draft = replace(draft, reason=_warning(draft, home))
        if request.body.get("preview"):
            self._installer.validate(draft, by_owner=request.by_owner)
        else:
            self._suggestions.add(draft, by_owner=request.by_owner)
        [suggestion] = await self._suggestions.previews([draft])
        return suggestion_data(suggestion, self._redact)

    def _id_for(self, recipe: Recipe, draft: Draft) -> str:
        """One that waits already keeps its id, so that asking again makes no second one."""
        same = (each.id for each in self._suggestions.stored() if _without_ids(each) == _without_ids(draft))
        name = recipe.id if draft.definition["name"] == translate(recipe.title) else draft.definition["name"]
        return next(same, None) or self._suggestions.free_id(name, is_job=draft.is_job)


def _without_ids(draft: Draft) -> tuple[object, ...]:
    return {**draft.definition, "buttons": None}, list(draft.jobs.values())


def _warning(draft: Draft, home: Home) -> str:
    watches = draft.definition.get("watch", {}).values()
    wanted = {watch["type"] for watch in watches if isinstance(watch, dict) and "type" in watch}
    lacking = sorted(wanted.difference(*home.channels.values()))
    return f"No device of the type {list_words(lacking, 'or')} is known, so it cannot look yet." if lacking else ""


def _recipe_data(recipe: Recipe, temperature_unit: str) -> Data:
    return {
        "id": recipe.id,
        "title": recipe.title,
        "purpose": recipe.purpose,
        "kind": "job" if recipe.job else "check",
        "needs": list(recipe.needs),
        "inputs": [_input_data(name, each, temperature_unit) for name, each in recipe.all_inputs.items()],
    }


def _input_data(name: str, given: Input, temperature_unit: str) -> Data:
    return {
        "name": name,
        "type": given.type,
        "label": given.label,
        "required": given.is_required,
        "default": given.default_in(temperature_unit),
        "of": given.of,
        "domain": list(given.domain),
        "choices": list(given.choices),
        "requires": list(given.requires),
        "follows": given.follows,
        "common": given is COMMON_INPUTS.get(name),
    }
