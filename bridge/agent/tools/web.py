"""The tools `web_fetch` and `web_search`."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from fnmatch import fnmatchcase

from bridge.agent.text import page_of
from bridge.agent.tool import TEXT, Arguments, Tool, ToolError, Turn
from bridge.config.agent import web_host
from bridge.config.current import CurrentConfig
from bridge.config.permissions import refusal
from bridge.util import lazy
from cron.clock import Clock

TIMEOUT = timedelta(seconds=45)
MAX_QUERY_CHARS = 400


def check_host(allowed: Iterable[str], host: str, port: int) -> bool:
    """Whether `allow.web` lists the host by name. Raises if it does not list it at all."""
    entries = []
    for entry in allowed:
        with suppress(ValueError):
            entries.append(web_host(entry))
    patterns = [pattern for pattern, only_port in entries if only_port in (None, port)]
    if not any(fnmatchcase(host, pattern) for pattern in patterns):
        # To an owner who granted one port, suggest one more port, and not the whole host.
        by_port = any(fnmatchcase(host, pattern) for pattern, _ in entries)
        raise refusal("web", (f"[{host}]:{port}" if ":" in host else f"{host}:{port}") if by_port else host)
    return host in patterns and "*" not in host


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
            text = await pages.fetch(arguments["url"], self._check_host)
        return page_of(self._current_config.redact(text), arguments.get("offset", 0))

    def _check_host(self, host: str, port: int) -> bool:
        return check_host(self._current_config.config.allow.web, host, port)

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
