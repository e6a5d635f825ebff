"""Add: a box for a sentence, the checks that are suggested, and the recipes."""

from bridge.config.document import dump_yaml
from bridge.operations.table import RequestError
from bridge.web.client import Fields, OperationsClient
from bridge.web.rendering import Page
from bridge.web.views.check import backtest_of


async def show(client: OperationsClient, query: Fields) -> Page:
    listed = await client.ask("suggestion/list")
    suggestions = [each | {"yaml": dump_yaml(each["definition"])} for each in listed["suggestions"]]
    suggestions.sort(key=lambda each: each["origin"] != "words")  # what was typed stands under its box
    return Page("suggestions", listed | {"suggestions": suggestions, "sentences": client.sentences.listed()})


async def show_chart(client: OperationsClient, query: Fields) -> Page:
    for each in (await client.ask("suggestion/list", replay=False))["suggestions"]:
        if each["id"] == query.get("id"):
            return Page("chart", await backtest_of(client, each["definition"] | {"id": each["id"]}, "30d"))
    raise RequestError("that suggestion is no longer there", "not_found")
