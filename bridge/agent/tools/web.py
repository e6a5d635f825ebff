"""The tools `web_fetch` and `web_search`."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from fnmatch import fnmatchcase

from bridge.agent.text import page_of
from bridge.agent.tools.tool import TEXT, Arguments, Tool, ToolError, Turn
from bridge.config.agent import web_host
from bridge.config.permissions import refusal
from bridge.util import lazy

TIMEOUT = timedelta(seconds=45)
LONGEST_QUERY = 400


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


async def _fetch(turn: Turn, arguments: Arguments) -> str:
    core, pages = turn.core, await lazy.load("bridge.agent.web.fetch")
    async with core.clock.timeout(TIMEOUT):
        text = await pages.fetch(arguments["url"], lambda host, port: check_host(core.config.allow.web, host, port))
    return page_of(core.redact(text), arguments.get("offset", 0))


async def _search(turn: Turn, arguments: Arguments) -> object:
    if not 0 < len(query := arguments["query"].strip()) <= LONGEST_QUERY:
        raise ToolError(f"the query must have 1 to {LONGEST_QUERY} characters")
    settings, engines = turn.core.config.search, await lazy.load("bridge.agent.web.search")
    async with turn.core.clock.timeout(TIMEOUT):
        return await engines.search(settings, query)


def _no_search(turn: Turn) -> str | None:
    return None if turn.core.config.search else "web search is not set up; a `search` section in config.yaml grants it"


WEB_TOOLS = (
    Tool(
        "web_fetch",
        "Read a web page as text.",
        _fetch,
        {"url": TEXT, "offset": {"type": "integer"}},
        ("url",),
        offered=lambda turn: bool(turn.core.config.allow.web),
    ),
    Tool("web_search", "Search the web.", _search, {"query": TEXT}, ("query",), withheld=_no_search),
)
