"""Suggestions: checks that are not in service yet."""

from bridge.config.document import dump_yaml
from bridge.operations.table import RequestError
from bridge.web.chart import charts_of, spans_of_backtest
from bridge.web.client import Fields, OperationsClient
from bridge.web.rendering import Page


async def show(client: OperationsClient, query: Fields) -> Page:
    listed = await client.ask("suggestion/list")
    suggestions = [each | {"yaml": dump_yaml(each["definition"])} for each in listed["suggestions"]]
    suggestions.sort(key=lambda each: each["origin"] != "words")  # what was typed stands under its box
    return Page("suggestions", {"suggestions": suggestions, "left_out": listed["left_out"]})


async def show_chart(client: OperationsClient, query: Fields) -> Page:
    for each in (await client.ask("suggestion/list", replay=False))["suggestions"]:
        if each["id"] == query.get("id"):
            definition = each["definition"] | {"id": each["id"]}
            data = await client.ask("check/chart", definition=definition, since="30d", backtest=True)
            charts = charts_of(data, spans_of_backtest(data["backtest"]), client.zone)
            return Page("chart", {"charts": charts, "data": data})
    raise RequestError("that suggestion is no longer there", "not_found")
