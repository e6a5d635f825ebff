"""The tools of MCP servers. A server runs only while a run uses it; between runs its list of tools is remembered."""

import asyncio
import hashlib
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from functools import partial
from typing import TYPE_CHECKING

from bridge.agent.services import Services
from bridge.agent.tool import Arguments, Tool, ToolError, ToolRefused, Turn
from bridge.config.agent import McpServer
from bridge.config.job import Job
from bridge.models.messages import ToolSpec, visible
from bridge.runs.active import ActiveRun
from bridge.util import lazy
from bridge.util.text import one_line

if TYPE_CHECKING:
    from bridge.agent.mcp_connection import McpConnection

LISTING_TIMEOUT = timedelta(seconds=30)
LISTING_LIFETIME = timedelta(hours=1)
FAILURE_LIFETIME = timedelta(minutes=1)
MAX_TOOLS = 64
MAX_DESCRIPTION_CHARS = 500
_MAX_NAME_CHARS = 64


@dataclass(frozen=True, slots=True)
class _Listing:
    server: McpServer
    expires: datetime
    specs: list[ToolSpec]
    problem: str | None = None


class McpTools:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._listings: dict[str, _Listing] = {}
        self._connections: dict[tuple[str, str], McpConnection] = {}

    async def refresh(self, active: ActiveRun) -> None:
        """Renews the lists that are out of date. A server that fails costs the turn only its tools, and a warning."""
        await asyncio.gather(*(self._list(active, name) for name in self.unlisted(active.job)))
        for name in self._servers_of(active.job):
            if (listing := self._listings.get(name)) and listing.problem:
                active.run.warn(listing.problem)

    def unlisted(self, job: Job) -> list[str]:
        def is_current(name: str) -> bool:
            listing, server = self._listings.get(name), self._services.config.mcp[name]
            return listing is not None and listing.server == server and listing.expires > self._services.clock.now()

        return [name for name in self._servers_of(job) if not is_current(name)]

    def tools(self, turn: Turn) -> list[Tool]:
        return [
            Tool(
                _full_name(name, spec.name),
                one_line(visible(spec.description), MAX_DESCRIPTION_CHARS),
                partial(self._call, name, spec.name),
                schema=spec.schema,
                withheld=partial(self._not_granted, name, spec.name),
                checks_arguments=True,
            )
            for name, listing in self._listings.items()
            for spec in listing.specs
        ]

    def _servers_of(self, job: Job) -> list[str]:
        def may_name(pattern: str, prefix: str) -> bool:
            return pattern.startswith(prefix) or ("*" in pattern and prefix.startswith(pattern.partition("*")[0]))

        patterns = ("*",) if job.tools is None else job.tools
        servers = [name for name, server in self._services.config.mcp.items() if server.tools]
        return [name for name in servers if any(may_name(pattern, f"mcp_{name}_") for pattern in patterns)]

    def _not_granted(self, name: str, tool: str, turn: Turn) -> str | None:
        if (server := self._services.config.mcp.get(name)) and _grants(server, tool):
            return None
        return f"'{tool}' is not in mcp.{name}.tools; adding it to that list in config.yaml would grant it"

    async def _list(self, active: ActiveRun, name: str) -> None:
        clock, server = self._services.clock, self._services.config.mcp[name]
        try:
            async with clock.timeout(LISTING_TIMEOUT):
                specs = await (await self._connection(active, name)).tools()
        except (ToolError, TimeoutError) as error:
            failure = str(error) or f"the MCP server '{name}' did not list its tools in time"
            self._listings[name] = _Listing(server, clock.now() + FAILURE_LIFETIME, [], failure)
            return
        granted = [spec for spec in specs if _grants(server, spec.name)]
        missing = [each for each in server.tools if not any(fnmatchcase(spec.name, each) for spec in specs)]
        problem = f"the MCP server '{name}' has no tool '{missing[0]}'" if missing else None
        if len(granted) > MAX_TOOLS:
            problem = f"only {MAX_TOOLS} tools of the MCP server '{name}' are offered; narrow its `tools`"
        others = [spec for spec in specs if not _grants(server, spec.name)]
        kept = granted[:MAX_TOOLS] + others[:MAX_TOOLS]
        self._listings[name] = _Listing(server, clock.now() + LISTING_LIFETIME, kept, problem)

    async def _call(self, name: str, tool: str, turn: Turn, arguments: Arguments) -> str:
        connection = await self._connection(turn.active, name)
        turn.active.will_change()
        async with self._services.clock.timeout(turn.job.script_timeout):
            return await connection.call(tool, arguments)

    async def _connection(self, active: ActiveRun, name: str) -> "McpConnection":
        key = (active.run.id, name)
        module = await lazy.load("bridge.agent.mcp_connection")
        if key not in self._connections:
            config = self._services.config
            if name not in config.mcp:
                raise ToolRefused(f"the MCP server '{name}' is no longer in config.yaml")
            self._connections[key] = module.McpConnection(name, config.mcp[name], config.path.parent)
            active.cleanup.push_async_callback(self._close, key)
        return self._connections[key]

    async def _close(self, key: tuple[str, str]) -> None:
        await self._connections.pop(key).close()


def _grants(server: McpServer, tool: str) -> bool:
    return any(fnmatchcase(tool, pattern) for pattern in server.tools)


def _full_name(server: str, tool: str) -> str:
    """Makes a name that model servers accept, and that is still different for each tool."""
    exact = f"mcp_{server}_{tool}"
    name = re.sub(r"[^A-Za-z0-9_-]", "_", exact)
    if name == exact and len(name) <= _MAX_NAME_CHARS:
        return name
    return f"{name[: _MAX_NAME_CHARS - 7]}_{hashlib.sha256(exact.encode()).hexdigest()[:6]}"
