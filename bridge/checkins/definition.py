"""The check that a new name gets."""

from typing import Any

from bridge.suggestions.recipe import load_recipe
from bridge.suggestions.recipe_filling import fill
from bridge.suggestions.recipe_sensors import Home


def check_for(name: str, **timing: str) -> dict[str, Any]:
    """Returns the body of `check/add`. `timing` may have `schedule` and `grace`."""
    return {"id": f"checkin-{name}"[:64], **fill(load_recipe("checkin"), {"job": name, **timing}, Home()).definition}
