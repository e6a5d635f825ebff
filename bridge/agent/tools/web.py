"""The tools `web_fetch` and `web_search`."""

from datetime import timedelta

from bridge.agent.text import page_of
from bridge.agent.tool import TEXT, Arguments, Tool, ToolError, Turn
from bridge.config.current import CurrentConfig
from bridge.util import lazy
from cron.clock import Clock

TIMEOUT = timedelta(seconds=45)
MAX_QUERY_CHARS = 400


class WebTools:
    def __init__(self, clock: Clock, current_config: CurrentConfig) -> None:
        self._clock = clock
        self._current_config = current_config

    def all(self) -> list[Tool]:
        return [
            Tool(
                "web_fetch",
                "Read a web page as text.",
                self._fetch,
                {"url": TEXT, "offset": {"type": "integer"}},
                ("url",),
                offered=lambda turn: bool(self._current_config.config.allow.web),
            ),
            Tool("web_search", "Search the web.", self._search, {"query": TEXT}, ("query",), withheld=self._no_search),
        ]

    async def _fetch(self, turn: Turn, arguments: Arguments) -> str:
        pages = await lazy.load("bridge.agent.web.fetch")
        async with self._clock.timeout(TIMEOUT):
            text = await pages.fetch(arguments["url"], self._current_config.permissions.check_web)
        return page_of(self._current_config.redact(text), arguments.get("offset", 0))

    async def _search(self, turn: Turn, arguments: Arguments) -> object:
        query = arguments["query"].strip()
        if not 0 < len(query) <= MAX_QUERY_CHARS:
            raise ToolError(f"the query must have 1 to {MAX_QUERY_CHARS} characters")
        settings = self._current_config.config.search
        engines = await lazy.load("bridge.agent.web.search")
        async with self._clock.timeout(TIMEOUT):
            return await engines.search(settings, query)

    def _no_search(self, turn: Turn) -> str | None:
        if self._current_config.config.search:
            return None
        return "web search is not set up; a `search` section in config.yaml grants it"
