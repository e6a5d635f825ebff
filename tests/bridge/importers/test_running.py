"""Imported jobs in a bridge."""

from datetime import UTC, datetime, timedelta

import pytest

from bridge.importers.run_import import run_import
from tests.support.brokers import eventually
from tests.support.model import say


def bring(home, move, tool, sample):
    return {row.name: row for row in run_import(tool, move.samples / sample, home.config_path, home.clock.now()).rows}


async def test_nothing_that_passed_before_the_import_fires(home, move):
    home.configure()
    for tool, sample in (("nanobot", "nanobot-0.1.5"), ("hermes", "hermes-0.19.0"), ("openclaw", "openclaw")):
        assert any(row.status == "imported" for row in bring(home, move, tool, sample).values())
    await home.start()
    await home.advance("1m")
    assert home.results() == []


async def test_a_job_with_both_day_fields_runs_only_when_both_match(home, move, model):
    model.always(say("It is Monday."))
    home.configure(f"models: {{main: {model.config()}}}")
    job = bring(home, move, "openclaw", "openclaw/legacy-inline")["six fields (seconds first)"].id
    await home.start()
    assert (await home.ask("job/resume", id=job))["state"] == "scheduled"
    await home.advance("36d")
    runs = [(result["due"][:19], result["status"]) for result in home.results(job)]
    assert runs == [("2027-01-15T09:00:30", "skipped"), ("2027-02-15T09:00:30", "ok")]


@pytest.mark.parametrize(
    ("name", "status", "told"),
    [("disk.sh", "ok", True), ("gate.py", "ok", False), ("Analyse the changes", "skipped", False)],
)
async def test_hermes_scripts_speak_and_stay_silent_as_they_did(home, move, model, name, status, told):
    home.configure(f"models: {{main: {model.config()}}}")
    job = bring(home, move, "hermes", "hermes-0.19.0")[name].id
    await home.start()
    await home.ask("job/run", id=job)
    await home.until(lambda: home.results(job))
    assert home.results(job)[0]["status"] == status
    assert home.decisions(job)[0]["notify"] == told
    assert model.requests == []


def test_a_running_bridge_takes_up_a_one_shot_and_a_second_import_does_not_repeat_it(installation, broker, move):
    installation.start("")
    move.write("scripts/hello.sh", "echo hello")
    at = datetime.now(UTC) + timedelta(seconds=1)
    job = {"id": "a1", "name": "Soon", "schedule": at.isoformat(), "script": "hello.sh", "no_agent": True}
    move.write("cron/jobs.json", [job])
    (row,) = run_import("hermes", move.old, installation.config_path, at - timedelta(seconds=1)).rows
    file = installation.folder / f"jobs.d/{row.id}.yaml"
    assert file.exists()
    eventually(lambda: not file.exists(), lambda: installation.log)
    assert [run["output"] for run in installation.json("job", "history", row.id)["runs"]] == ["hello"]

    move.write("cron/jobs.json", [job | {"schedule": "2999-01-01T00:00:00Z"}])
    output = installation.run("import", "hermes", str(move.old)).stdout
    assert "already imported" in output and not file.exists()
