"""Writes the manual's list of recipes. `script/recipes` runs it."""

from functools import cache

from bridge.suggestions.recipe import all_recipes

_HEAD = """# The list of recipes

`script/recipes` writes this page from the recipes' own files. [Suggestions](suggestions.md) explains how
to use one, and `heartbeat2mqtt recipe list ID` explains its inputs.

An input in **bold** is required. Every recipe also takes `name`, `message`, `deliver` and `priority`.
A ✓ means that it is suggested by itself if it suits your home, and a ★ that `init` offers it as an essential.

| Recipe | | What it does | Inputs, with their defaults |
|---|---|---|---|
"""


@cache
def recipe_list():
    return _HEAD + "".join(map(_row, all_recipes()))


def _row(recipe):
    mark = "" if not recipe.offer else "★" if recipe.offer.essential else "✓"
    inputs = ", ".join(_input(name, each) for name, each in recipe.inputs.items())
    return f"| `{recipe.id}` | {mark} | {recipe.purpose} | {inputs} |\n"


def _input(name, given):
    if given.is_required:
        return f"**`{name}`**"
    default = given.default_in("°C")
    return f"`{name}={default}`" if isinstance(default, str | int | float) else f"`{name}`"


if __name__ == "__main__":
    print(recipe_list(), end="")
