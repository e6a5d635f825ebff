import subprocess
import sys

from tests.support import mcp_server
from tests.support.brokers import eventually, free_port, is_listening
from tests.support.model import call, calls
from tests.support.pids import has_ended


def pantry(*tools):
    server = {"command": sys.executable, "args": [mcp_server.__file__], "env": {"PLACE": "the cellar"}}
    return {"pantry": server | {"tools": list(tools)}}


def started(home):
    return [int(pid) for pid in (home.folder / "pids").read_text().split()]


async def test_stdio_offers_only_the_listed_tools_and_runs_only_while_it_is_used(house, home, model, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "swordfish")
    await house.start({"tools": ["mcp_*"]}, mcp=pantry("count", "f*"))
    assert "pantry" in (await home.ask("job/preview", id="task"))["reason"]
    attempts = calls(call("mcp_pantry_count", item="tea"), call("mcp_pantry_throw_away"), call("mcp_pantry_fail"))
    result = await house.run(attempts, "Three.")
    assert model.requests[0].tools == ["mcp_pantry_count", "mcp_pantry_fail"]
    assert model.requests[0].body["tools"][0]["function"]["parameters"]["required"] == ["item"]
    assert [each["status"] for each in result["tools"]] == ["ok", "refused", "failed"]
    assert house.outputs[0] == "3 of tea in the cellar, key None"
    assert "mcp.pantry.tools" in house.outputs[1]
    assert not (home.folder / "thrown_away").exists()
    await house.run("Nothing to look up.")
    assert model.requests[-1].tools == model.requests[0].tools
    assert [has_ended(pid) for pid in started(home)] == [True]


async def test_a_server_that_dies_fails_its_call_and_not_the_turn(house):
    await house.start(mcp=pantry("*"))
    result = await house.run(call("mcp_pantry_die"), call("list_dir"), "The pantry is away.")
    assert house.outputs[0].startswith("Error: the MCP server 'pantry' failed")
    assert result["status"] == "ok"


async def test_a_cancel_ends_a_server_that_hangs(house, home, model):
    await house.start(mcp=pantry("hang"))
    model.reply(call("mcp_pantry_hang"))
    home.hung = 1
    await home.ask("job/run", id="task")
    await home.until((home.folder / "hanging").exists)
    await home.ask("job/cancel", id="task")
    await home.until(lambda: home.results("task", status="cancelled"))
    assert has_ended(started(home)[0])


async def test_servers_that_do_not_start_are_warnings_with_their_causes(house):
    servers = {
        "absent": {"command": "./no-such-program", "tools": "*"},
        "crashing": {"command": "sh", "args": ["-c", "echo Set PLACE first >&2"], "tools": "*"},
    }
    await house.start(mcp=servers)
    result = await house.run("Fine.")
    assert result["status"] == "ok"
    assert "no-such-program" in result["warnings"][0]
    assert "Set PLACE first" in result["warnings"][1]


async def test_http_with_a_header(house, home):
    port = free_port()
    server = {"url": f"http://127.0.0.1:{port}/mcp", "tools": ["count"]}
    with subprocess.Popen([sys.executable, mcp_server.__file__, str(port)]) as process:
        try:
            eventually(lambda: is_listening(port))
            await house.start(mcp={"a": server | {"headers": {"Authorization": "Bearer swordfish"}}, "b": server})
            result = await house.run(call("mcp_a_count", item="tea"), "Three.")
        finally:
            process.kill()
    assert house.outputs[0].startswith("3 of tea")
    (warning,) = result["warnings"]
    assert "'b' failed" in warning
    assert "401" in warning
    assert "'a' failed" in (await house.run(call("mcp_a_count", item="tea"), "No idea."))["error"]
