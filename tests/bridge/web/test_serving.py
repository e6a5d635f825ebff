import socket
import subprocess
import sys

from tests.support.brokers import free_port, is_listening
from tests.support.process import ROOT


async def problems(home):
    return {each["id"]: each["message"] for each in (await home.ask("bridge/problems"))["problems"]}


async def test_a_port_that_is_taken_is_a_problem_and_is_tried_again(site, home):
    with socket.create_server(("127.0.0.1", site.port)):
        await site.start("jobs: {tea: {schedule: every 1m, message: Tea}}")
        assert f"port {site.port}: Address already in use" in (await problems(home))["web"]
        await home.advance("3m")
        assert len(home.results("tea")) >= 2
    await home.advance("10s")
    assert (await site.get()).status == 200
    assert await problems(home) == {}
    await home.advance("5m")
    assert [each["kind"] for each in home.problem_notices("web")] == ["failure", "recovery"]


async def test_an_edit_turns_it_on_moves_it_and_turns_it_off(site, home):
    await home.start("history: true")
    assert not is_listening(site.port)
    await home.reload(site.config())
    assert (await site.get()).status == 200
    other = free_port()
    await home.reload(f"web: {{port: {other}}}")
    await home.until(lambda: is_listening(other) and not is_listening(site.port))
    await home.reload("history: true")
    await home.until(lambda: not is_listening(other))


def test_its_server_is_not_loaded_with_the_bridge():
    code = "import sys, bridge.app.features; print({'ruamel.yaml', 'starlette', 'bridge.web.site'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "set()\n"
