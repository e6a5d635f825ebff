import os

import pytest

from tests.support.brokers import eventually
from tests.support.model import call, calls, error
from tests.support.pids import has_ended

ALLOW = {"exec": True}
LINGER = "sleep 600 & echo $! > pid.tmp; mv pid.tmp pid; wait"


async def started(home):
    await home.until((home.folder / "workspace/pid").exists)
    return int((home.folder / "workspace/pid").read_text())


async def test_runs_in_the_workspace_without_the_bridges_environment_and_with_bounded_output(house, home, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "swordfish")
    await house.start(allow=ALLOW)
    commands = ('pwd -P; echo "[$MODEL_KEY]"', "echo broken >&2; exit 3", "yes | head -n 900000")
    await house.run(calls(*(call("exec", command=each) for each in commands)), "Done.")
    assert house.outputs[0] == f"{os.path.realpath(home.folder / 'workspace')}\n[]"
    assert house.outputs[1] == "Error: the command exited with 3: broken"
    assert len(house.outputs[2]) <= 8000
    assert "[cut: " in house.outputs[2]


@pytest.mark.parametrize("by_timeout", [False, True])
async def test_a_cancel_or_the_timeout_ends_all_that_a_command_started(house, home, model, by_timeout):
    await house.start(allow=ALLOW)
    model.reply(call("exec", command=LINGER), "It hung.")
    home.hung = 1
    await home.ask("job/run", id="task")
    pid = await started(home)
    await (home.advance("3m") if by_timeout else home.ask("job/cancel", id="task"))
    (result,) = await home.until(lambda: home.results("task"))
    assert "timed out after 2m" in result["error"] if by_timeout else result["status"] == "cancelled"
    await home.until(lambda: has_ended(pid))


async def test_a_background_command_wakes_the_heartbeat_when_it_ends(house, home, model):
    await house.start(allow=ALLOW, heartbeat={"mode": "ack"})
    await home.advance("1m")
    command = "until [ -e go ]; do sleep 0.05; done; echo Backed up $((6 * 7)) files"
    await house.run(call("exec", command=command, background=True), "NO_REPLY")
    model.reply("The backup is done.")
    home.write("workspace/go", "")
    await home.until(lambda: home.results("heartbeat", trigger="wake"))
    assert "Backed up 42 files" in model.requests[-1].text
    assert home.notifications(message="The backup is done.")


async def test_without_a_heartbeat_the_user_is_told_of_its_end(house, home):
    await house.start(allow=ALLOW)
    await house.chat("Back up", call("exec", command="echo Disk full; exit 1", background=True), "Started.")
    (notice,) = await home.until(lambda: home.notifications(kind="notice", to="12345"))
    assert notice["message"].endswith("Disk full")


async def test_a_background_command_ends_with_a_run_that_fails(house, home, model):
    def fail_once_it_runs(request):
        eventually((home.folder / "workspace/pid").exists)
        return error(400)

    await house.start(allow=ALLOW)
    await house.run(call("exec", command=LINGER, background=True), fail_once_it_runs)
    pid = await started(home)
    await home.until(lambda: has_ended(pid))
    assert not home.notifications()


async def test_agent_ask_starts_nothing_whose_end_would_notify(house, home, model):
    await house.start(allow=ALLOW)
    model.reply(call("exec", command="echo hi", background=True), "Done.")
    assert "without background" in await home.refusal("agent/ask", prompt="Hi")
    assert not home.notifications()
