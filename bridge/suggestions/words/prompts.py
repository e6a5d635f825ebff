"""What the model is told. Both of its steps share one fixed text, so that a server can keep that in its cache."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from bridge.suggestions.recipe import Recipe, all_recipes
from heartbeat.judging.answer import Answer

Schema = dict[str, Any]

GENERAL = "general"
"""The recipe in whose place the model gets the form of conditions."""
NO_RECIPE = "none"

_STEPS = """
none: a question, small talk, or an order to switch or move something

Step 1: name the language of the wish. If it is not English, translate it exactly. Pick a recipe; if unsure, general.
Step 1. Wish: Shout if the shed drops under 4, my paint froze
{"language":"English","english":"","recipe":"general"}
Step 1. Wish: Der Speicher darf nicht zwei Stunden über 61 Grad sein
{"language":"German","english":"The tank must not be above 61 degrees for 2 hours","recipe":"general"}
Step 1. Wish: Dim the lamp when the TV is on
{"language":"English","english":"","recipe":"none"}
Step 1. Wish: dime cuando acabe la secadora
{"language":"Spanish","english":"tell me when the dryer has finished","recipe":"finished"}

Step 2: say in which state the owner wants the alert. If the wish says how things should be, that is the opposite. \
Give "when":[] if a device is not listed, or a condition cannot be said.
Step 2. Devices: Shed (temperature); Gate (open)
Wish: Keep the shed above 4
{"when":[{"device":"Shed","is":"temperature below","limit":"4"}]}
Step 2. Devices: Gate (open); Den (motion)
Wish: the gate is open for 9 min and nothing moves in the den? ping me
{"when":[{"device":"Gate","is":"open"},{"device":"Den","is":"no motion"}]}
Step 2. Devices: Tank (humidity)
Wish: The tank should be between 5 and 9% from 8pm to 7am
{"when":[{"device":"Tank","is":"humidity outside","limit":"5","limit2":"9%"}]}
Step 2. Devices: Gate (open)
Wish: Tell me if the gate opens while the cat is hungry
{"when":[]}

Step 3: fill in the recipe's inputs. Leave out what the wish does not say.
Step 3. Inputs: message (The message); schedule (When)
Wish: remind me to call Mum on Fridays at 6pm
{"message":"Call Mum.","schedule":"every friday 18:00"}

Do only the one step that you are asked for, and then stop."""


@cache
def instructions() -> str:
    lines = (f"{recipe.id}: {_gist(recipe)}" for recipe in all_recipes())
    return "You turn a wish for a home alert into JSON, in steps. The recipes:\n" + "\n".join(lines) + _STEPS


def first_form() -> Answer:
    ids = [*(recipe.id for recipe in all_recipes()), NO_RECIPE]
    return form("wish", {"language": text(20), "english": text(600), "recipe": one_of(ids)})


def form(name: str, properties: Mapping[str, Schema], optional: Sequence[str] = ()) -> Answer:
    schema = object_of(properties, optional)
    return Answer(name, "The answer to this step.", schema, temperature=0, constrained=True, shown=True)


def object_of(properties: Mapping[str, Schema], optional: Sequence[str] = ()) -> Schema:
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": dict(properties), "required": required, "additionalProperties": False}


def one_of(choices: Sequence[str]) -> Schema:
    return {"type": "string", "enum": list(dict.fromkeys(choices))}


def text(most: int) -> Schema:
    return {"type": "string", "maxLength": most}


def list_of(item: Schema, most: int) -> Schema:
    return {"type": "array", "items": item, "maxItems": most}


def _gist(recipe: Recipe) -> str:
    """Returns the core of its purpose, since all of them together must leave room in a small context."""
    core = re.sub(r"^Tells you (at once )?(when |of |each time that )?", "", recipe.purpose)
    return re.split(r"\.|, (?:such as|and|as|by|with|if) ", core)[0]
