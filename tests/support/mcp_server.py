"""A small real MCP server: on stdio, or with a port as its argument, on HTTP behind a token."""

import os
import sys
import time
from pathlib import Path

import uvicorn
from mcp.server.mcpserver import MCPServer

server = MCPServer("pantry", log_level="ERROR")


@server.tool()
def count(item: str) -> str:
    """Count an item of the pantry."""
    return f"3 of {item} in {os.environ.get('PLACE')}, key {os.environ.get('MODEL_KEY')}"


@server.tool()
def throw_away() -> str:
    Path("thrown_away").touch()
    return "Gone."


@server.tool()
def fail() -> str:
    raise RuntimeError("broken")


@server.tool()
def die() -> str:
    os._exit(1)


@server.tool()
def hang() -> str:
    Path("hanging").touch()
    time.sleep(600)
    return ""


def behind_a_token(app):
    async def guarded(scope, receive, send):
        if scope["type"] == "http" and (b"authorization", b"Bearer swordfish") not in scope["headers"]:
            await send({"type": "http.response.start", "status": 401})
            await send({"type": "http.response.body"})
        else:
            await app(scope, receive, send)

    return guarded


if __name__ == "__main__":
    if sys.argv[1:]:
        app = behind_a_token(server.streamable_http_app())
        uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
    else:
        with Path("pids").open("a") as pids:
            print(os.getpid(), file=pids)
        server.run()
