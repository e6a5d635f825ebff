"""Whatever a store holds, the result is a clear error, or rows and files that pass `check`."""

import copy
import json
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bridge.config.job import MAX_JOBS
from bridge.config.load import load_config
from bridge.importers.reading import MAX_STORE_BYTES, CannotImport
from bridge.jobs.folder import JOB_FILES

STORES = {
    "nanobot": "nanobot-0.3.5/cron/jobs.json",
    "hermes": "hermes-0.19.0/cron/jobs.json",
    "openclaw": "openclaw/cron-list.json",
}
each_tool = pytest.mark.parametrize("tool", STORES)
seeded = settings(max_examples=80, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])

AWKWARD = ["", " ", "../../x", "/x", "a\nb: c", "\0", "\ud800", "\x85#", "!secret x", "~", "é" * 300, "heartbeat", "0"]
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from([*AWKWARD, 10**400])
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=4)
paths = st.lists(st.sampled_from(["..", ".", "", "scripts", "skills", "a.sh", "~", "x\0", "\\"])).map("/".join)


def places(value):
    for key, item in value.items():
        yield value, key
        if isinstance(item, dict):
            yield from places(item)


def import_soundly(move, tool):
    shutil.rmtree(move.folder)
    move.configure("")
    move.run(tool)
    config = load_config(move.config)
    files = JOB_FILES.read_all(config)
    assert {file.id: file.defined for file in files} == {row.id: row.job for row in move.plan.rows if row.job}
    assert all(row.reasons for row in move.plan.rows if row.status != "imported")
    return move.plan.rows


@each_tool
@seeded
@given(data=st.data())
def test_a_mistyped_value_costs_at_most_its_own_job(move, tool, data):
    job = copy.deepcopy(data.draw(st.sampled_from(json.loads((move.samples / STORES[tool]).read_text())["jobs"])))
    holder, key = data.draw(st.sampled_from(list(places(job))))
    holder[key] = data.draw(values)
    move.write("cron/jobs.json", {"jobs": [move.plain(tool), job]})
    rows = import_soundly(move, tool)
    assert len(rows) == 2 and rows[0].status == "imported"


@each_tool
@seeded
@given(data=st.data())
def test_a_store_that_is_cut_off_writes_nothing(move, tool, data):
    content = (move.samples / STORES[tool]).read_bytes().strip()
    move.write("cron/jobs.json", content[: data.draw(st.integers(0, len(content) - 1))])
    with pytest.raises(CannotImport, match=r"jobs\.json is (empty|not valid JSON|not UTF-8)"):
        move.run(tool)
    assert list(move.folder.iterdir()) == [move.config]


@seeded
@given(data=st.data())
def test_a_damaged_database_gives_an_error_or_sound_jobs(move, data):
    content = bytearray((move.samples / "openclaw/openclaw.sqlite").read_bytes())
    start = data.draw(st.integers(0, len(content) - 1))
    noise = data.draw(st.binary(min_size=1, max_size=20))
    content[start : start + len(noise) if data.draw(st.booleans()) else None] = noise
    move.write("openclaw.sqlite", bytes(content))
    with suppress(CannotImport):
        import_soundly(move, "openclaw")


@seeded
@given(job_id=paths, name=paths, script=paths, skill=paths)
def test_ids_scripts_and_skills_lead_out_of_no_folder(move, job_id, name, script, skill):
    move.write("scripts/a.sh", "echo inside")
    move.write("a.sh", "echo outside")
    move.write(
        "cron/jobs.json", [move.plain("hermes") | {"id": job_id, "name": name, "script": script, "skill": skill}]
    )
    before = move.snapshot(move.old)
    import_soundly(move, "hermes")
    written = {path.relative_to(move.folder).as_posix() for path in move.folder.rglob("*") if path.is_file()}
    assert all(path in ("config.yaml", "scripts/a.sh") or path.startswith("jobs.d/") for path in written)
    assert "echo outside" not in str(move.snapshot())
    assert move.snapshot(move.old) == before and set(move.old.parent.iterdir()) == {move.old, move.folder}


@each_tool
@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param("[" * 100_000, "nested more than 32", id="very deep"),
        pytest.param("[" * 40 + "]" * 40, "nested more than 32", id="deep"),
        pytest.param([{}] * (MAX_JOBS + 1), "more than 20,000", id="many"),
        pytest.param({"jobs": {}}, "no list called 'jobs'", id="no list"),
        pytest.param('{"jobs": []}'.encode("utf-16"), "save it as UTF-8", id="UTF-16"),
    ],
)
def test_a_store_past_the_limits_is_refused_with_the_cause(move, tool, content, message):
    move.write("cron/jobs.json", content)
    assert message in move.command("import", tool, move.old, status=1)


def test_a_huge_store_is_refused_unread(move):
    with move.write("cron/jobs.json", "").open("wb") as file:
        file.truncate(MAX_STORE_BYTES + 1)
    assert "larger than" in move.command("import", "hermes", move.old, status=1)


def test_a_huge_prompt_leaves_out_its_job(move):
    assert "larger than 256 KiB" in move.job("hermes", prompt="字" * 99_000).reasons[0]


def test_an_emoji_that_was_cut_in_half_costs_only_itself(move):
    assert move.job("hermes", prompt="Good night \ud83c").job.prompt == "Good night ?"


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(move):
    expected = move.sample("nanobot-0.3.5", dry_run=True)
    for path in (move.copy("nanobot-0.3.5") / "cron").iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert move.run("nanobot") == expected


def test_a_bad_line_of_nanobots_log_has_a_row_and_the_others_apply(move):
    log = move.copy("nanobot-0.3.5") / "cron/action.jsonl"
    log.write_text('{"action": "add", "par\n' + log.read_text())
    rows = move.run("nanobot")
    assert "每周报告" in rows
    assert sum("line 1 of action.jsonl" in "".join(row.reasons) for row in rows.values()) == 1


def test_a_bad_row_of_the_database_leaves_out_its_job(move):
    with closing(sqlite3.connect(move.copy("openclaw") / "openclaw.sqlite")) as database, database:
        database.execute("UPDATE cron_jobs SET job_json = '{' WHERE name = 'disk'")
    rows = move.run("openclaw")
    assert len(rows) == 10 and "000000000005 is not valid JSON" in rows["entry 5"].reasons[0]


def test_of_two_jobs_with_one_id_the_second_is_left_out(move):
    move.write("cron/jobs.json", [move.plain("hermes"), move.plain("hermes") | {"name": "Twin"}])
    assert [row.status for row in move.run("hermes").values()] == ["imported", "left out"]


@each_tool
def test_a_wrong_path_or_tool_gets_a_hint(move, tool):
    assert "no file or folder" in move.command("import", tool, move.old, status=1)
    move.old.mkdir()
    assert f"~/.{tool}" in move.command("import", tool, move.old, status=1)
    for other in STORES.keys() - {tool}:
        assert f"try 'import {other}'" in move.command("import", tool, move.samples / STORES[other], status=1)


@pytest.mark.parametrize(
    ("tool", "name", "content"),
    [
        ("nanobot", "config.json", '{"gateway": 3}'),
        ("hermes", "config.yaml", "timezone: [a"),
        ("hermes", "config.yaml", "timezone: Nowhere"),
        ("openclaw", "openclaw.json", "{agents: "),
        ("openclaw", "openclaw.json", "[" * 500),
        ("openclaw", "cron/jobs-state.json", "[]"),
    ],
)
def test_settings_that_cannot_be_read_stop_the_import(move, tool, name, content):
    move.write(name, content)
    with pytest.raises(CannotImport, match=f"{name}|settings of {tool}"):
        move.job(tool)
