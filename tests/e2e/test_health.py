"""The real process, with something wrong."""

import os
import resource
import signal
import sys
import time

import pytest

from bridge.cli.client import ask
from tests.support.brokers import eventually, free_port

CONFIG = """
notify: {blind_after: 1s}
heartbeat: {tasks: [{name: leak, watch: {wet: sensor/leak}, when: wet == 1, message: Water}]}
"""
# Longer than `blind_after` and one poll. A frozen process can only be given real time.
FROZEN_SECONDS = 1.5


def backdate_last_sign_of_life(installation):
    """Has the next start find that the bridge was away for a minute."""
    moment = time.time() - 60
    os.utime(installation.folder / "data/alive", (moment, moment))


def test_a_bad_config_at_the_start_is_replaced_by_the_last_good_one(installation, broker):
    client = broker.client()
    assert installation.start(CONFIG + "data_dir: elsewhere").stop() == 0
    installation.write("config.yaml", "jobs: {{{")
    assert "config.yaml" in installation.run("run", "--strict", status=1).stderr
    installation.start()
    client.publish("/sensor/leak", "1", retain=True)
    client.wait("notify/default", kind="alert")
    client.wait("notify/default", kind="failure", tag="problem.file-config")
    assert "Healthy" not in installation.run("health").stdout
    assert installation.json("health", "--strict", status=1)["problems"][0]["id"] == "file-config"
    assert "leak" in installation.run("alert", "list").stdout
    assert "bridge: A file has a mistake" in installation.run("doctor", status=1).stdout
    installation.configure(CONFIG + "data_dir: elsewhere")
    client.wait("notify/default", kind="recovery", tag="problem.file-config")
    assert "Healthy" in installation.run("health", "--strict").stdout


def test_a_strict_start_ends_on_a_bad_job_file(installation):
    installation.configure("")
    installation.write("jobs.d/a.yaml", "{schedule: '@daily', mesage: x}")
    assert "a.yaml" in installation.run("run", "--strict", status=1).stderr


def test_a_wrong_port_is_told_through_the_broker_from_before(installation, broker):
    client, port = broker.client(), free_port()
    installation.start(CONFIG).configure(CONFIG + f"mqtt: {{url: 'mqtt://127.0.0.1:{port}'}}")
    assert str(port) in client.wait("notify/default", tag="problem.broker")["message"]


def test_the_gap_after_a_kill_is_told(installation, broker):
    client = broker.client()
    installation.start(CONFIG)
    eventually((installation.folder / "data/alive").exists)
    installation.kill()
    backdate_last_sign_of_life(installation)
    installation.start()
    assert "was not running" in client.wait("notify/default", tag="problem.gap")["message"]


def test_the_notice_of_a_gap_says_that_the_broker_kept_the_messages(mosquitto, installation, broker):
    client = broker.client()
    installation.start(CONFIG)
    client.publish("/sensor/leak", "1", retain=True)
    client.wait("notify/default", kind="alert")
    installation.stop()
    backdate_last_sign_of_life(installation)
    installation.start()
    assert "kept meanwhile have been checked" in client.wait("notify/default", tag="problem.gap")["message"]


def test_with_no_bridge_that_is_the_problem(installation):
    installation.configure("")
    assert [each["id"] for each in ask(installation.config_path, "bridge/problems")["problems"]] == ["not-running"]


def test_a_time_in_which_it_was_frozen_is_told(installation, broker):
    client = broker.client()
    installation.start(CONFIG)
    eventually((installation.folder / "data/alive").exists)
    installation.process.send_signal(signal.SIGSTOP)
    time.sleep(FROZEN_SECONDS)
    installation.process.send_signal(signal.SIGCONT)
    assert "was suspended" in client.wait("notify/default", tag="problem.gap")["message"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_after_a_kill_it_starts_on_a_full_disk_with_all_that_was_stored(installation, broker):
    client, (_, hard) = broker.client(), resource.getrlimit(resource.RLIMIT_FSIZE)
    installation.start(CONFIG + "jobs: {a: {schedule: '@daily', message: x}}").run("job", "pause", "a")
    installation.kill()
    installation.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, hard)))
    client.publish("/sensor/leak", "1", retain=True)
    client.wait("notify/default", kind="alert")
    client.wait("notify/default", kind="failure", tag="problem.store")
    assert installation.json("job", "show", "a")["paused"]
    resource.prlimit(installation.process.pid, resource.RLIMIT_FSIZE, (hard, hard))
    client.wait("notify/default", kind="recovery", tag="problem.store")


def test_after_a_rollback_it_starts_afresh_but_not_for_ever(installation, broker):
    fault = "from bridge.notify.reminders import Reminders; Reminders.end = lambda *_: 1 / 0"
    installation.command = [sys.executable, "-c", f"{fault}; from bridge.cli import main; main()"]
    client = broker.client()
    installation.start("jobs: {a: {schedule: '@daily', message: x}}")
    for starts in (2, 3, 4):
        installation.run("job", "pause", "a", status=1)
        installation.wait_for_log(" is connected", starts)
        assert not client.request("job/get", id="a")["data"]["paused"]
    installation.run("job", "pause", "a", status=1)
    assert "Restart it" in client.wait("notify/default", 2, tag="problem.internal")["message"]
    assert installation.log.count("is starting") == 4


def test_the_log_has_one_line_for_an_alert_and_one_for_a_change(installation, broker):
    client = broker.client()
    installation.env["TZ"] = "UTC"
    installation.start(CONFIG + "timezone: Asia/Kolkata")
    client.publish("/sensor/leak", "1", retain=True)
    alert = client.wait("notify/default", kind="alert")
    assert "alert mute" in installation.run("job", "pause", "heartbeat").stderr
    installation.wait_for_log("change    job/pause: id heartbeat")
    installation.wait_for_log("leak: alert")
    (line,) = (each for each in installation.log.splitlines() if "Water" in each or "result " in each)
    assert "leak: alert" in line
    assert line[:15] == alert["time"][:15].replace("T", " ")


def test_a_template_in_a_payload_draws_a_warning(installation):
    installation.configure("jobs: {a: {schedule: '@daily', publish: {topic: a, payload: '{{ t }}'}}}")
    done = installation.run("check")
    assert "no template" in done.stdout + done.stderr
