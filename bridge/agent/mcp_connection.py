"""One connection to an MCP server. It imports mcp, so load it lazily."""

import asyncio
import json
import os
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import anyio
import httpx2
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from bridge.agent.tool import Arguments, ToolError
from bridge.config.agent import McpServer
from bridge.models.messages import ToolSpec
from bridge.util.text import one_line

MAX_PAGES = 20
_STDERR_TAIL = 4096
# A busy server does not notice that its input has closed. So a guard in its process group waits on a pipe from the
# bridge, and ends the group when the connection is over, or the bridge is, even by `kill -9`.
_GUARDED = """exec 3<"$0"; (trap '' TERM; read _ <&3; kill -9 0) </dev/null >/dev/null 2>&1 & exec "$@" 3<&-"""


class McpConnection:
    """A task of its own holds the client, whose task groups would otherwise cancel the run when the server dies."""

    def __init__(self, name: str, server: McpServer, folder: Path) -> None:
        self._name = name
        self._server = server
        self._folder = folder
        self._client: Client | None = None
        self._fault = "the connection is closed"
        self._http_status = ""
        self._settled = asyncio.Event()
        self._scope = anyio.CancelScope()
        self._holder = asyncio.create_task(self._hold())

    async def tools(self) -> list[ToolSpec]:
        client = await self._connected()
        specs, cursor = [], None
        try:
            for _ in range(MAX_PAGES):
                page = await client.list_tools(cursor=cursor)
                specs += [ToolSpec(tool.name, tool.description or "", tool.input_schema) for tool in page.tools]
                cursor = page.next_cursor
                if not cursor:
                    break
        except Exception as error:  # Each transport and protocol version has errors of its own.
            raise self._failure(_cause(error)) from None
        return specs

    async def call(self, tool: str, arguments: Arguments) -> str:
        client = await self._connected()
        try:
            result = await client.call_tool(tool, arguments)
        except Exception as error:
            raise self._failure(_cause(error)) from None
        text = "\n".join(map(_as_text, result.content))
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content, ensure_ascii=False)
        if result.is_error:
            raise ToolError(text or "the tool failed, and gave no reason")
        return text

    async def close(self) -> None:
        self._scope.cancel()
        await asyncio.shield(self._holder)

    async def _connected(self) -> Client:
        await self._settled.wait()
        if self._client is None:
            raise self._failure(self._fault)
        return self._client

    async def _hold(self) -> None:
        # Not the bridge's log: a server may print the secrets that it was given.
        with tempfile.TemporaryFile("w+") as stderr, self._scope:
            try:
                async with AsyncExitStack() as stack:
                    self._client = await stack.enter_async_context(Client(await self._transport(stack, stderr)))
                    self._settled.set()
                    await anyio.sleep_forever()
            except Exception as error:
                self._fault = f"{_cause(error)}{_last_stderr_line(stderr.fileno())}"
            finally:
                self._client = None
                self._settled.set()

    async def _transport(self, stack: AsyncExitStack, stderr: Any) -> Any:
        server = self._server
        if server.url:
            timeout = httpx2.Timeout(None, connect=10)
            http = await asyncio.to_thread(httpx2.AsyncClient, headers=server.headers, timeout=timeout)
            http.event_hooks["response"].append(self._note_status)
            return streamable_http_client(server.url, http_client=await stack.enter_async_context(http))
        arguments = ["-c", _GUARDED, _guard_pipe(stack), server.command or "", *server.args]
        program = StdioServerParameters(command="/bin/sh", args=arguments, env=server.env, cwd=self._folder)
        return stdio_client(program, stderr)

    async def _note_status(self, response: httpx2.Response) -> None:
        """Keeps the HTTP status. mcp's errors leave it out, so a refused token would look like any other fault."""
        if response.request.method == "POST":
            self._http_status = f" ({response.status_code} {response.reason_phrase})" if response.is_error else ""

    def _failure(self, cause: str) -> ToolError:
        return ToolError(f"the MCP server '{self._name}' failed: {cause}{self._http_status}")


def _guard_pipe(stack: AsyncExitStack) -> str:
    """Makes a named pipe, because mcp passes no further descriptor on to a server."""
    path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "mcp"
    os.mkfifo(path)
    stack.callback(os.close, os.open(path, os.O_RDWR))
    return str(path)


def _as_text(block: Any) -> str:
    text = getattr(getattr(block, "resource", block), "text", None)
    return text if isinstance(text, str) else f"[{block.type} content, which is not shown]"


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__


def _last_stderr_line(descriptor: int) -> str:
    start = max(os.fstat(descriptor).st_size - _STDERR_TAIL, 0)
    lines = os.pread(descriptor, _STDERR_TAIL, start).decode(errors="replace").strip().splitlines()
    return f"; its last words: {one_line(lines[-1], _STDERR_TAIL)}" if lines else ""
