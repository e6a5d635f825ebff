"""What an import writes, and what it leaves alone."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from bridge.importers import plan, source
from bridge.importers.reading import CannotImport

FOLDERS = {"nanobot": "nanobot-0.3.5", "hermes": "hermes-0.19.0", "openclaw": "openclaw"}


@pytest.mark.parametrize("tool", FOLDERS)
def test_the_source_stays_and_a_second_import_changes_nothing(move, tool):
    original = move.snapshot(move.copy(FOLDERS[tool]))
    first = move.run(tool)
    written = move.snapshot()
    second = move.run(tool)
    assert {name for name in second if second[name].status == "already imported"} == {n for n in first if first[n].job}
    assert move.snapshot() == written
    assert move.snapshot(move.old) == original


def test_what_the_user_edited_or_deleted_stays_so(move):
    move.copy("hermes-0.19.0")
    move.write("SOUL.md", "Be brief.")
    rows = move.run("hermes")
    (move.folder / f"jobs.d/{rows['disk.sh'].id}.yaml").write_text("schedule: every 1h\nscript: disk.sh\n")
    (move.folder / "scripts/disk.sh").write_text("echo mine")
    for name in (f"jobs.d/{rows['bad.sh'].id}.yaml", "scripts/bad.sh", "workspace/SOUL.md"):
        (move.folder / name).unlink()
    before = move.snapshot()
    assert "--again" in move.run("hermes")["bad.sh"].reasons[0]
    assert move.snapshot() == before

    assert [name for name, row in move.run("hermes", again=True).items() if row.job] == ["bad.sh"]
    assert (move.folder / "scripts/bad.sh").exists() and (move.folder / "workspace/SOUL.md").exists()
    assert (move.folder / "scripts/disk.sh").read_text() == "echo mine"


def test_a_later_import_brings_only_the_new_jobs_even_if_one_was_renamed(move):
    move.job("hermes")
    move.run("hermes")
    move.write("cron/jobs.json", [move.plain("hermes") | keys for keys in ({"name": "Renamed"}, {"id": "b2"})])
    assert [row.status for row in move.run("hermes").values()] == ["already imported", "imported"]


def test_an_import_that_was_cut_short_is_finished_by_the_next(move, monkeypatch):
    write_new, written = plan.write_new, []

    def fill_the_disk(path, *rest):
        if len(written) == 5:
            raise OSError(28, "No space left on device", str(path))
        written.append(write_new(path, *rest))

    with monkeypatch.context() as patch, pytest.raises(CannotImport, match="No space left"):
        patch.setattr(plan, "write_new", fill_the_disk)
        move.sample("hermes-0.19.0")
    statuses = [row.status for row in move.sample("hermes-0.19.0").values()]
    assert statuses.count("already imported") == 2
    assert len(json.loads(move.command("check", "--json"))["jobs"]) == 9


def test_a_file_that_the_user_saves_while_it_is_being_copied_is_kept(move, monkeypatch):
    move.write("cron/jobs.json", [])
    move.write("SOUL.md", "Theirs.")
    monkeypatch.setattr(os, "fsync", lambda _: move.write(move.folder / "workspace/SOUL.md", "Mine."))
    with pytest.raises(CannotImport, match="appeared during the import"):
        move.run("hermes")
    assert (move.folder / "workspace/SOUL.md").read_text() == "Mine."


def test_a_dry_run_shows_the_same_and_writes_nothing(move):
    shutil.rmtree(move.folder)
    arguments = ("import", "openclaw", move.samples / "openclaw", "--json")
    shown = json.loads(move.command(*arguments, "--dry-run"))
    assert not move.folder.exists()
    done = json.loads(move.command(*arguments))
    assert [(job["id"], job["status"]) for job in shown["jobs"]] == [(job["id"], job["status"]) for job in done["jobs"]]
    assert shown["files"] == done["files"]
    assert json.loads(move.command("check", "--json"))["valid"]


def test_the_workspace_comes_along_and_overwrites_nothing(move):
    names = ["AGENTS.md", "SOUL.md", "USER.md", "HEARTBEAT.md", "memory/MEMORY.md", "skills/tides/SKILL.md"]
    for name in (*names, "TOOLS.md", "sessions/chat.jsonl"):
        move.write(f"workspace/{name}", f"old {name}")
    for name in ("SOUL.md", "HEARTBEAT.md"):
        move.write(move.folder / "workspace" / name, "mine")
    move.run("nanobot")
    root = move.folder / "workspace"
    found = {path.relative_to(root).as_posix(): path.read_text() for path in root.rglob("*.*")}
    kept = {"SOUL.md": "mine", "HEARTBEAT.md": "mine", "HEARTBEAT-nanobot.md": "old HEARTBEAT.md"}
    assert found == {name: f"old {name}" for name in names} | kept
    assert [copy.name for copy in move.plan.copies if copy.status == "left out"] == ["SOUL.md"]
    assert any("TOOLS.md" in note for note in move.plan.notes)
    move.run("nanobot")
    assert move.plan.sections["heartbeat"]["file"] == "HEARTBEAT-nanobot.md"


def test_a_job_never_gets_another_script_of_the_same_name(move):
    move.command("init")
    (move.folder / "scripts").mkdir()
    (move.folder / "scripts/disk.sh").write_text(own := "#!/bin/sh\ndf /\n")
    job = move.sample("hermes-0.19.0")["disk.sh"].job
    assert "91%" in (move.folder / "scripts" / job.script).read_text()
    assert (move.folder / "scripts/disk.sh").read_text() == own


def test_links_bring_nothing_in_and_take_nothing_out(move, tmp_path):
    secret = move.write(tmp_path / "elsewhere/secret", "hush")
    move.write("workspace/skills/a/SKILL.md", "A")
    (move.old / "workspace/USER.md").symlink_to(secret)
    (move.old / "workspace/memory").symlink_to(secret.parent)
    (move.old / "workspace/SOUL.md").write_text("Be brief.")
    (move.folder / "workspace").mkdir()
    (move.folder / "workspace/skills").symlink_to(secret.parent)
    move.run("nanobot")
    assert sorted(path.name for path in (move.folder / "workspace").iterdir()) == ["SOUL.md", "skills"]
    assert list(secret.parent.iterdir()) == [secret]
    assert sum("leads out" in note for note in move.plan.notes) == 2


def test_files_past_the_limits_are_named_and_stop_no_job(move, monkeypatch):
    monkeypatch.setattr(source, "MAX_FILES", 2)
    for name in "abc":
        move.write(f"workspace/memory/{name}.md", name)
    move.write("workspace/SOUL.md", "x" * (source.MAX_FILE_BYTES + 1))
    assert move.job("nanobot").status == "imported"
    assert move.plan.copies == []
    assert sum(note.startswith("Not copied") for note in move.plan.notes) == 2


def test_the_tools_own_folder_is_not_taken_for_ours(move):
    before = move.snapshot(move.copy("nanobot-0.3.5"))
    move.config = move.old / "config.yaml"
    assert "nanobot's folder" in move.command("import", "nanobot", move.old, status=1)
    assert move.snapshot(move.old) == before


def test_a_live_database_is_read_with_its_wal_and_not_touched(move):
    path = move.write("state/openclaw.sqlite", (move.samples / "openclaw/openclaw.sqlite").read_bytes())
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("UPDATE cron_jobs SET enabled = 0 WHERE name = 'disk'")
        before = move.snapshot(move.old)
        assert path.with_name("openclaw.sqlite-wal") in before
        assert move.run("openclaw", dry_run=True)["disk"].status == "imported paused"
        assert move.snapshot(move.old) == before
    before = move.snapshot(move.old)
    move.run("openclaw")
    assert move.snapshot(move.old) == before


def test_a_database_without_jobs_gives_way_to_the_older_store(move):
    with closing(sqlite3.connect(move.write("state/openclaw.sqlite", b""))) as database:
        database.execute("CREATE TABLE other (a)")
    assert move.job("openclaw").status == "imported"


def test_a_damaged_record_of_imports_is_named(move):
    move.write(move.folder / "jobs.d/.imported.json", '{"jobs": [')
    with pytest.raises(CannotImport, match=r"\.imported\.json.*delete it"):
        move.sample("nanobot-0.3.5")
