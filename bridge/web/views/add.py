"""Add: the suggestions, a box for a sentence, and each recipe's form, which is read from its inputs."""

from bridge.config.document import dump_yaml
from bridge.operations.table import Data, RequestError
from bridge.web.client import Fields, OperationsClient, Page
from bridge.web.schedules import schedule_from
from bridge.web.views.check import backtest_of

_TAKE_ENTITIES = ("entity", "entities", "sensor", "sensors")


async def show_suggestions(client: OperationsClient, query: Fields) -> Page:
    listed = await client.ask("suggestion/list")
    suggestions = [each | {"yaml": dump_yaml(each["definition"])} for each in listed["suggestions"]]
    suggestions.sort(key=lambda each: each["origin"] != "words")  # what was typed stands under its box
    return Page("suggestions", listed | {"suggestions": suggestions, "sentences": client.sentences.listed()})


async def show_chart(client: OperationsClient, query: Fields) -> Page:
    for each in (await client.ask("suggestion/list", replay=False))["suggestions"]:
        if each["id"] == query.get("id"):
            return Page("chart", await backtest_of(client, each["definition"] | {"id": each["id"]}, "30d"))
    raise RequestError("that suggestion is no longer there", "not_found")


async def show_recipes(client: OperationsClient, query: Fields) -> Page:
    """Lists first those for the home's devices, and last those that need a device which it lacks."""
    recipes = sorted((await client.ask("recipe/list"))["recipes"], key=lambda each: each["title"].casefold())
    types = set(await client.sensors_by_type())
    groups = {
        "For your devices": [each for each in recipes if each["needs"] and types.issuperset(each["needs"])],
        "For anything else": [each for each in recipes if not each["needs"]],
        "For devices that you do not have": [each for each in recipes if not types.issuperset(each["needs"])],
    }
    return Page("recipes", {"groups": groups})


async def show_recipe(client: OperationsClient, query: Fields) -> Page:
    recipe = await _recipe(client, query)
    pickers = [each for each in recipe["inputs"] if each["type"] in _TAKE_ENTITIES and not each["of"]]
    domains = [domain for each in pickers for domain in each["domain"] if all(each["domain"] for each in pickers)]
    context = {
        "recipe": recipe,
        "sensors": await client.sensors_by_type(),
        "entities": await client.entities(sorted(set(domains))) if pickers else [],
        "targets": await client.targets(),
        **_sections(recipe["inputs"]),
    }
    return Page("recipe", context)


def _sections(inputs: list[Data]) -> Data:
    """Folds away each optional sensor with the inputs that need it, and the inputs that every recipe has."""
    heads = [each["name"] for each in inputs if each["type"] == "sensor" and not each["required"]]
    folded = [[each for each in inputs if each["name"] == head or each["requires"] == [head]] for head in heads]
    # The check of a URL has only the recipe's title for a name, so the form asks for a better one.
    unfolded = ("deliver", "name") if any(each["type"] == "url" for each in inputs) else ("deliver",)
    common = [each for each in inputs if each["common"] and each["name"] not in unfolded]
    shown = [each for each in inputs if not any(each in section for section in (*folded, common))]
    return {"shown": shown, "folded": folded, "common": common}


async def show_preview(client: OperationsClient, query: Fields) -> Page:
    made = await client.ask("recipe/use", id=query.get("id"), inputs=await _inputs(client, query), preview=True)
    if made["kind"] == "job":
        return Page("preview", {"suggestion": made})
    backtest = await backtest_of(client, made["definition"] | {"id": made["id"]}, "30d")
    return Page("preview", {"suggestion": made, **backtest})


async def use_recipe(client: OperationsClient, form: Fields) -> Data:
    made = await client.ask("recipe/use", id=form.get("id"), inputs=await _inputs(client, form))
    return await client.ask("suggestion/accept", id=made["id"]) | {"warnings": filter(None, [made["reason"]])}


async def _recipe(client: OperationsClient, fields: Fields) -> Data:
    recipe: Data = (await client.ask("recipe/list", id=fields.get("id", "")))["recipes"][0]
    return recipe


async def _inputs(client: OperationsClient, form: Fields) -> Data:
    """Leaves out what is empty, which then has its default."""
    values = {each["name"]: _value(each, form) for each in (await _recipe(client, form))["inputs"]}
    return {name: value for name, value in values.items() if value not in (None, "", [])}


def _value(given: Data, form: Fields) -> object:
    name = f"input.{given['name']}"
    text = form.get(name, "").strip()
    match given["type"]:
        case "duration":
            return text and text + form.get(f"{name}.unit", "")
        case "hours":
            return "-".join(filter(None, form.getlist(name)))
        case "schedule":
            return schedule_from(form, name)
        case "boolean":
            return bool(text) if given["default"] or text else None
        case "sensor" | "sensors":
            return _sensors(given, [each for each in form.getlist(name) if each], form.get(f"{name}.typed", "").strip())
        case "days" | "texts" | "entities":
            return ",".join(filter(None, form.getlist(name)))
    return text


def _sensors(given: Data, picked: list[str], typed: str) -> object:
    """Without a type of the recipe's own, what is picked is `key:type`, or `all:type`."""
    if typed or not picked:
        return typed
    if given["of"]:
        return picked
    key, _, kind = picked[0].rpartition(":")
    return {"type": kind} if key == "all" else picked[0]
