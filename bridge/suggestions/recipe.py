"""Reads the recipes of the package. A recipe is a check or a job with inputs, in one YAML file."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from bridge.config import rules
from bridge.config.folders import label_of, read_definition
from bridge.config.sections import list_of, named, option, section, validate
from bridge.operations.table import RequestError
from bridge.suggestions.recipe_inputs import COMMON_INPUTS, Input
from cron.text import did_you_mean
from heartbeat.suggestions.purposes import USES, Use
from heartbeat.values.types import TYPES, DeviceType

FOLDER = Path(__file__).parents[1] / "recipes"


@dataclass(frozen=True, slots=True, kw_only=True)
class Offer:
    """When a recipe is suggested without being asked for."""

    use: int = option(rules.integer())
    """How many of 21 public Home Assistant configs have an alert of its kind. The list is ranked by it."""
    essential: bool = option(rules.boolean, False)
    for_: Use | None = option(rules.one_of(*USES), None)
    """With it, the suggestion names the devices that serve this purpose. Without it, it watches the whole type."""
    suffix: str = option(rules.identifier, "")
    """What follows a device's name in the id of a suggestion for that device alone, if not the recipe's id."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Recipe:
    id: str = option(rules.identifier)
    title: str = option(rules.text)
    purpose: str = option(rules.text)
    needs: tuple[DeviceType, ...] = option(list_of(rules.one_of(*TYPES)), ())
    offer: Offer | None = option(section(Offer), None)
    inputs: Mapping[str, Input] = option(named(section(Input)), {})
    check: Mapping[str, Any] = option(rules.data_mapping, {})
    job: Mapping[str, Any] = option(rules.data_mapping, {})

    def __post_init__(self) -> None:
        if bool(self.check) == bool(self.job):
            raise ValueError("needs either 'check' or 'job'")

    @property
    def common_inputs(self) -> dict[str, Input]:
        return {name: each for name, each in COMMON_INPUTS.items() if name not in self.inputs}

    @property
    def all_inputs(self) -> dict[str, Input]:
        return {**self.inputs, **self.common_inputs}


_RECIPE = section(Recipe)


@cache
def recipe_ids() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.yaml"))


@cache
def load_recipe(recipe_id: str) -> Recipe:
    """Reads one file, and leaves out its example, which only the tests need."""
    if recipe_id not in recipe_ids():
        hint = did_you_mean(recipe_id, recipe_ids()) or "; `heartbeat2mqtt recipe list` shows them"
        raise RequestError(f"there is no recipe '{recipe_id[:80]}'{hint}", "not_found")
    path = FOLDER / f"{recipe_id}.yaml"
    document = read_definition(path, "check")
    document["id"] = recipe_id
    del document["example"]
    recipe: Recipe = validate(_RECIPE, document, label_of(path))
    return recipe


def all_recipes() -> list[Recipe]:
    return [load_recipe(recipe_id) for recipe_id in recipe_ids()]
