"""The command line, with and without a running bridge."""

import json
import subprocess

import pytest


@pytest.mark.parametrize("running", [True, False])
def test_a_jobs_life(installation, broker, running):
    installation.configure("data_dir: " + "a-folder-whose-path-no-socket-address-could-hold/" * 3)
    if running:
        installation.start()
    added = installation.json("job", "create", "--schedule", "@daily", "--message", "[b]Tea", "--set", "repeat=3")
    job = added["id"]
    installation.run("job", "edit", job, "--name", "Tea time", "--set", "repeat=")
    assert installation.json("job", "show", job)["definition"] == {
        "schedule": "@daily",
        "message": "[b]Tea",
        "name": "Tea time",
    }
    assert "until" in installation.run("job", "pause", job, "--until", "2d").stdout
    assert "paused" in installation.run("job", "list").stdout
    assert ["paused", "yes"] in [line.split() for line in installation.run("job", "show", job).stdout.splitlines()]
    assert installation.json("job", "resume", job)["next_run"] == added["next_run"]
    assert installation.run("job", "run", job).stdout.startswith("ok: [b]Tea")
    assert "asks no model" in installation.run("job", "preview", job).stdout
    installation.run("job", "remove", job)
    assert "[b]Tea" in installation.run("job", "history", job).stdout
    assert "there is no job" in installation.run("job", "show", job, status=1).stderr


def test_a_run_without_a_bridge_acts_now_and_is_published_later(installation, broker):
    client = broker.client()
    installation.configure("jobs: {fan: {schedule: '@yearly', publish: {topic: fan/set, payload: OFF}}}")
    run_id = installation.json("job", "run", "fan")["run_id"]
    assert client.wait("/fan/set") == "OFF"
    installation.start()
    assert client.wait("job/fan/result")["run_id"] == run_id


def test_a_run_without_output_prints_only_its_status_and_the_reason(installation, broker):
    installation.configure("jobs: {morning: {schedule: manual, digest: 24h}}")
    assert installation.run("job", "run", "morning").stdout == "ok\nThere was no output.\n"


def test_commands_reach_a_bridge_whose_config_has_a_mistake(installation, broker):
    installation.start("data_dir: elsewhere\njobs: {a: {schedule: '@daily', message: x}}")
    installation.configure("data_dir: elsewhere\njobs: [")
    assert installation.json("job", "list")["total"] == 1


def test_watch_shows_a_run(installation, broker):
    installation.start("jobs: {a: {schedule: every 1s, message: Tick}}")
    command = [*installation.command, "watch", "--json"]
    with subprocess.Popen(command, cwd=installation.folder, env=installation.env, stdout=subprocess.PIPE) as watch:
        topics = [json.loads(watch.stdout.readline())["topic"] for _ in range(3)]
        watch.terminate()
    assert topics == ["notify/default", "job/a/result", "job/a/decision"]


def test_init_overwrites_nothing(installation):
    mine = installation.write("new/config.yaml", "# mine")
    installation.run("init", "new")
    assert mine.read_text() == "# mine"
    assert (installation.folder / "new/workspace/HEARTBEAT.md").exists()


def test_check_covers_job_files_and_writes_nothing(installation):
    installation.configure("jobs: {a: {schedule: '@daily', script: gone.sh}}")
    assert "no script gone.sh" in installation.json("check")["warnings"][0]
    installation.write("jobs.d/b.yaml", "schedule: 30m\nmessage: x")
    assert "jobs.d/b.yaml:1: schedule" in installation.run("check", status=1).stdout
    assert not (installation.folder / "data").exists()


@pytest.mark.parametrize(
    ("history", "rule", "warning"),
    [
        ("false", "t > 1", None),
        ("false", "steady(t) > 60", "it looks at the past, but `history` is off"),
        ("{keep: 2d}", "avg(t, '2d') > 1", None),
        ("{keep: 2d}", "t > usual(t)", "it looks back 7d, but `history.keep` is 2d"),
    ],
)
def test_check_warns_of_a_job_for_which_too_little_history_is_kept(installation, history, rule, warning):
    job = f'{{schedule: manual, message: x, watch: {{t: a/b}}, when: "{rule}"}}'
    installation.configure(f"history: {history}\njobs: {{j: {job}}}")
    assert installation.json("check")["warnings"] == ([f"j: {warning}"] if warning else [])


def test_next_needs_no_config_and_no_zone_database_of_the_host(installation):
    arguments = ["next", "15 7 * * *", "--from", "2027-03-27 00:00", "--count", "2"]
    expected = ["2027-03-27T07:15:00+01:00", "2027-03-28T07:15:00+02:00"]
    installation.env |= {"PYTHONTZPATH": "", "TZ": "UTC"}
    assert installation.json(*arguments, "--timezone", "Europe/Madrid") == expected
    installation.env["TZ"] = "Europe/Madrid"
    assert installation.json(*arguments) == expected
    assert "never fires" in installation.run("next", "0 0 30 2 *", status=1).stderr


def test_without_a_zone_the_hosts_counts(installation):
    installation.write("config.yaml", "jobs: {a: {schedule: 2099-07-01 07:15, message: x}}")
    installation.env["TZ"] = "Europe/Madrid"
    assert installation.json("job", "show", "a")["next_run"] == "2099-07-01T07:15:00+02:00"
