"""The tools `web_fetch` and `web_search`."""

from datetime import timedelta

from bridge.agent.tool import TEXT, Arguments, Tool, ToolError, Turn, page_of
from bridge.util import lazy

TIMEOUT = timedelta(seconds=45)
MAX_QUERY_CHARS = 400


def web_tools(turn: Turn) -> list[Tool]:
    page = {"url": TEXT, "offset": {"type": "integer"}}
    return [
        Tool("web_fetch", "Read a web page as text.", _fetch, page, ("url",), offered=bool(turn.config.allow.web)),
        Tool("web_search", "Search the web.", _search, {"query": TEXT}, ("query",), withheld=_no_search),
    ]


async def _fetch(turn: Turn, arguments: Arguments) -> str:
    web = await lazy.load("bridge.agent.web.fetch")
    async with turn.services.clock.timeout(TIMEOUT):
        text = await web.fetch(arguments["url"], turn.services.current_config.permissions.check_web)
    return page_of(turn.services.redact(text), arguments.get("offset", 0))


async def _search(turn: Turn, arguments: Arguments) -> object:
    query = arguments["query"].strip()
    if not 0 < len(query) <= MAX_QUERY_CHARS:
        raise ToolError(f"the query must have 1 to {MAX_QUERY_CHARS} characters")
    settings = turn.config.search
    web = await lazy.load("bridge.agent.web.fetch")
    async with turn.services.clock.timeout(TIMEOUT):
        return await web.search(settings, query)


def _no_search(turn: Turn) -> str | None:
    if turn.config.search:
        return None
    return "web search is not set up; a `search` section in config.yaml grants it"
