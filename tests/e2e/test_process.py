"""How the real process starts and ends."""

import signal
import sys
from contextlib import closing

import psutil

from tests.support.brokers import PATIENCE, Listener, eventually, free_port
from tests.support.process import ROOT

HANGING = "jobs: {slow: {schedule: '@yearly', script: slow.sh}}"


def start_hanging(installation):
    installation.write("scripts/slow.sh", "trap '' TERM; echo $$ >> started; sleep 1000")
    installation.start(HANGING).run("job", "run", "slow", "--no-wait")
    started = installation.folder / "scripts/started"
    return psutil.Process(int(eventually(lambda: started.exists() and started.read_text())))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_starter_config_runs_on_the_embedded_broker(installation):
    assert (ROOT / "bridge/starter/config.yaml").read_text() == (ROOT / "config.yaml").read_text()
    installation.run("init", "--broker", f"embedded://127.0.0.1:{free_port()}")
    installation.start().wait_for_log("decision  hello: tell")
    assert all(words in installation.log for words in ("result    hello: ok", "mosquitto_sub", "Edit next"))
    assert installation.stop(signal.SIGINT) == 0


def test_the_readmes_config_can_be_pasted_over_the_starter_while_it_runs(installation):
    port = free_port()
    installation.run("init", "--broker", f"embedded://127.0.0.1:{port}")
    installation.start()
    pasted = (ROOT / "README.md").read_text().partition("```yaml\n")[2].partition("```")[0]
    installation.write("config.yaml", pasted.replace(":1883", f":{port}"))
    with closing(Listener(port, ["#"])) as client:
        client.wait("job/bins/state")
        client.publish("/zigbee2mqtt/freezer", {"temperature": -18}, retain=True)
        client.wait("check/freezer/state", status="ok")


def test_a_taken_port_comes_with_the_line_that_uses_its_broker(installation, broker):
    installation.configure(f"mqtt: {{url: 'embedded://127.0.0.1:{broker.port}'}}")
    assert f"url: {broker.url}" in installation.run("run", status=1).stderr


def test_a_bad_config_ends_it_with_all_mistakes(installation):
    installation.configure("concurency: 2\nscript_timeout: 5")
    error = installation.run("run", status=1).stderr
    assert "config.yaml:1" in error
    assert "config.yaml:2" in error


def test_a_second_bridge_on_the_same_folder_is_refused(installation, broker):
    installation.start("")
    assert "already running" in installation.run("run", status=1).stderr
    assert installation.json("health")["healthy"]


def test_a_command_leaves_an_unreadable_database_and_the_bridge_sets_it_aside(installation, broker):
    installation.configure("")
    database = installation.write("data/heartbeat2mqtt.db", "rubbish" * 100)
    assert "cannot be opened" in installation.run("job", "list", status=1).stderr
    client = broker.client()
    installation.start()
    assert "corrupt" in client.wait("notify/default", kind="failure")["message"]
    assert [each.read_text() for each in database.parent.glob("*.corrupt-*")] == ["rubbish" * 100]


def test_sigterm_reports_and_ends_a_hung_run(installation, broker):
    client, script = broker.client(), start_hanging(installation)
    assert installation.stop() == 0
    assert client.wait("job/slow/result")["status"] == "interrupted"
    assert has_ended(script)


def test_a_run_that_was_killed_is_reported_once_and_leaves_no_orphan(installation, broker):
    client, script = broker.client(), start_hanging(installation)
    installation.kill()
    eventually(lambda: has_ended(script))
    for _ in range(3):
        installation.start()
        client.wait("job/slow/result", status="interrupted")
        installation.kill()
    assert len({result["run_id"] for result in client.on("job/slow/result")}) == 1
    assert len((installation.folder / "scripts/started").read_text().split()) == 1


def test_the_process_dies_with_its_scheduler_loop(installation, broker):
    fault = "from cron.scheduler import Scheduler; Scheduler._claim = lambda *_: 1 / 0"
    installation.command = [sys.executable, "-c", f"{fault}; from bridge.cli import main; main()"]
    installation.start("jobs: {a: {schedule: every 1s, message: x}}", wait=False)
    assert installation.process.wait(PATIENCE) == 1
    assert "ZeroDivisionError" in installation.log


def test_health_is_bad_without_a_bridge_and_with_a_frozen_one(installation, broker):
    installation.configure("")
    assert "no bridge" in installation.run("health", status=1).stderr
    installation.start().process.send_signal(signal.SIGSTOP)
    assert "does not answer" in installation.run("health", status=1).stderr


def test_a_new_base_topic_takes_effect_and_the_old_one_is_cleared(mosquitto, installation, broker):
    client, job = broker.client(), "jobs: {a: {schedule: '@daily', message: x}}\n"
    installation.start(job)
    client.wait("job/a/state")
    installation.configure(job + f"mqtt: {{url: '{broker.url}', base_topic: attic}}")
    client.wait("/attic/job/a/state")
    eventually(lambda: client.on("job/a/state")[-1] == "")


def test_a_new_broker_that_cannot_start_leaves_the_old_one_in_use(installation, broker):
    client = broker.client()
    installation.start("")
    installation.configure(f"mqtt: {{url: 'embedded://127.0.0.1:{broker.port}'}}")
    eventually(lambda: any("is taken" in str(info["config_errors"]) for info in client.on("bridge/info")))
    assert client.request("job/list")["status"] == "ok"


def test_a_home_with_only_home_assistant_is_not_told_to_get_a_broker(installation):
    installation.config_path.write_text(
        f"mqtt: {{url: 'embedded://127.0.0.1:{free_port()}'}}\n"
        f"homeassistant: {{url: 'http://127.0.0.1:{free_port()}', token: secret-token}}\n"
    )
    assert installation.start().stop() == 0
    assert "first look" not in installation.log
