"""Jobs that run after another."""

import pytest

from bridge.config.mistakes import ConfigError
from bridge.runs.runner import Runner

CHAIN = """
jobs:
  backup: {schedule: every 1h, script: backup.sh, notify: never, failure_after: 9}
  copy: {schedule: after backup, script: copy.sh, notify: never}
  tell: {schedule: after copy, message: "Done: {{ output }}"}
"""


@pytest.fixture(autouse=True)
def scripts(home):
    home.write("scripts/backup.sh", "echo '$(3) {{ GB }}'")
    home.write("scripts/copy.sh", 'echo "copied $HEARTBEAT2MQTT_OUTPUT"')


def messages(home):
    return [each["message"] for each in home.notifications()]


async def test_each_has_the_output_of_the_one_before_as_text(home):
    await home.start(CHAIN)
    await home.advance("1h")
    assert messages(home) == ["Done: copied $(3) {{ GB }}"]
    backup, copy, _ = home.results()
    assert (copy["trigger"], copy["after_run_id"]) == ("after", backup["run_id"])


async def test_nothing_follows_a_failure_and_a_paused_job_is_skipped(home):
    await home.start(CHAIN)
    await home.ask("job/pause", id="copy")
    await home.advance("1h")
    await home.ask("job/resume", id="copy")
    home.write("scripts/backup.sh", "exit 1")
    await home.advance("1h")
    assert [(each["job"], each["status"]) for each in home.results()] == [
        ("backup", "ok"),
        ("copy", "skipped"),
        ("backup", "error"),
    ]


async def test_a_stop_between_two_loses_and_doubles_nothing(home, monkeypatch):
    await home.start(CHAIN.replace("script: backup.sh", "message: saved"))
    with monkeypatch.context() as patch:
        patch.setattr(Runner, "_perform", lambda *_: home.clock.sleep(home.core.jobs.job("copy").timeout))
        await home.ask("job/run", id="backup")
    await home.restart()
    await home.restart()
    assert messages(home) == ["Done: copied saved"]
    assert [each["status"] for each in home.results("copy")] == ["interrupted", "ok"]


@pytest.mark.parametrize("leader", ["backup", "tell"])
async def test_a_cycle_in_the_config_is_a_mistake_with_its_line(home, leader):
    with pytest.raises(ConfigError, match=r"config.yaml:\d+: jobs.backup.schedule: this is a cycle: backup after "):
        await home.start(CHAIN.replace("every 1h", f"after {leader}"))


async def test_a_cycle_through_a_file_is_a_mistake_and_does_not_spin(home):
    home.write("jobs.d/b.yaml", "message: b\nschedule: after a\n")
    await home.start("jobs: {a: {schedule: after b, message: a}}")
    await home.ask("job/run", id="a")
    assert messages(home) == ["a"]
    assert "b.yaml:2: schedule: this is a cycle: b after a after b" in home.core.current_config.mistakes[-1]
    await home.reload("jobs: {a: {schedule: manual, message: a}}")
    await home.ask("job/run", id="a")
    assert (messages(home), home.core.current_config.mistakes) == (["a", "a", "b"], [])


async def test_requests_cannot_make_a_cycle_and_a_leader_that_is_gone_is_a_mistake(home):
    await home.start("")
    assert "no job 'a'" in await home.refusal("job/add", id="b", schedule="after a", message="b")
    await home.ask("job/add", id="a", schedule="manual", message="a")
    await home.ask("job/add", id="b", schedule="after a", message="b")
    assert "cycle" in await home.refusal("job/update", id="a", schedule="after b")
    await home.ask("job/remove", id="a")
    assert "b.yaml:1: schedule: there is no job 'a'" in home.core.current_config.mistakes[0]


async def test_a_chain_has_a_limit(home):
    jobs = "".join(f"  j{number + 1}: {{schedule: after j{number}, message: m}}\n" for number in range(30))
    with pytest.raises(ConfigError, match="at most 20 jobs"):
        await home.start(f"jobs:\n  j0: {{schedule: manual, message: m}}\n{jobs}")
