import re
from pathlib import Path

import pytest

from bridge.suggestions.recipe import FOLDER, recipe_ids
from tests.support.recipe_list import recipe_list
from tests.support.recipes import Example

pytestmark = pytest.mark.parametrize("recipe_id", recipe_ids())


def test_its_example_alerts_and_its_twin_is_quiet(recipe_id):
    example = Example(recipe_id)
    assert example.told(example.data["alert"])[:1] == [example.data["message"]]
    assert example.told(example.data["quiet"]) == []


def test_it_names_each_of_its_inputs_and_no_other(recipe_id):
    recipe = Example(recipe_id).recipe
    named = set(re.findall(r"\$\{?(\w+)", str([recipe.check, recipe.job]).replace("$$", "")))
    assert named - {"temperature_unit", "member_entity", "member_camera"} == recipe.inputs.keys()
    assert {other for each in recipe.inputs.values() for other in each.requires} <= named


def test_the_manual_lists_it_as_it_is(recipe_id):
    [row] = (line for line in recipe_list().splitlines() if line.startswith(f"| `{recipe_id}` |"))
    assert row in Path(FOLDER.parents[1], "docs/recipe-list.md").read_text(), "run script/recipes"
