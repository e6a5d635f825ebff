"""Decides whether a recipe could be what a sentence asks for. A small model often picks a stray one."""

import re

from bridge.suggestions.recipe import Recipe
from bridge.suggestions.words.wish import Wish
from heartbeat.suggestions.names import purposes_of

_VAGUE = r"\b(too|left|leave|long|still|stays?|forg[eo]t\w*|night|bedtime|getting|low)\b"
# A recipe with only such inputs says nothing that the conditions cannot.
_PLAIN_INPUTS = {"sensors", "people", "limit", "clear", "for", "hours"}
A_DAY = 86400


def suits(recipe: Recipe, wish: Wish, *, has_conditions: bool) -> bool:
    """`has_conditions` says whether the form of conditions could take the sentence instead."""
    if recipe.job:
        is_timed = wish.of_role("clock") or any(each.unit == "s" and each.number >= A_DAY for each in wish.quantities)
        return bool(is_timed) or (not has_conditions and wish.says("remind|every|sunset|sunrise"))
    if not _is_spoken_of(recipe, wish, has_conditions):
        return False
    is_plain = recipe.inputs.keys() <= _PLAIN_INPUTS and "for_each" in recipe.check and "arm_when" not in recipe.check
    if not (has_conditions and is_plain):
        return True
    # The owner's own numbers go before a recipe's defaults, which are for what the sentence leaves vague.
    is_essential = recipe.offer and recipe.offer.essential
    waits = "for" in recipe.inputs and recipe.inputs["for"].default and not is_essential
    return not wish.quantities and (not waits or wish.says(_VAGUE))


def _is_spoken_of(recipe: Recipe, wish: Wish, has_conditions: bool) -> bool:
    inputs = recipe.inputs.values()
    # Any thermometer would fit these, though each has the limit of its own purpose.
    if any(each.of == "temperature" for each in inputs):
        return recipe.id in purposes_of(wish.english) or wish.says(rf"\b{recipe.id.partition('-')[0]}")
    if any((each.of or each.domain) and not each.optional for each in inputs):
        return True
    purpose = "" if has_conditions else recipe.purpose.removeprefix("Tells you when")
    return any(wish.says(word[:5]) for word in re.findall(r"\w{4,}", f"{recipe.id} {recipe.title} {purpose}".lower()))
