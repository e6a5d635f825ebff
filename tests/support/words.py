"""The scripted model's part in turning a sentence into a rule."""

import json

from tests.support.model import say

STEPS = ("wish", "recipe", "rule", "inputs")
"""The names of the forms."""


def picked(recipe="general", english=None):
    """The answer to the first step."""
    return {"language": "German" if english else "English", "english": english or "", "recipe": recipe}


def when(*conditions):
    """The filled form of conditions, each written as `device|is|limit|limit2`."""
    return {
        "when": [dict(zip(("device", "is", "limit", "limit2"), each.split("|"), strict=False)) for each in conditions]
    }


def replies(*answers):
    return [say(json.dumps(answer)) for answer in answers]


def reading(*tests):
    """A model that takes the first condition of the form that ends in one of these words, with all its limits."""

    def reply(request):
        if request.schema_name != "rule":
            return say(json.dumps(picked("general" if request.schema_name == "wish" else "none")))
        form = request.body["response_format"]["json_schema"]["schema"]["properties"]["when"]["items"]["anyOf"]
        entries = [{key: field["enum"] for key, field in entry["properties"].items()} for entry in form]
        found = [
            "|".join([entry["device"][0], words, *entry.get("limit", ())])
            for test in tests
            for entry in entries
            for words in entry["is"]
            if words.endswith(test)
        ]
        return say(json.dumps(when(*found[:1])))

    return reply
