"""Forms that the samples lack: each keeps its meaning, or its row says what changes."""

import subprocess
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from croniter import croniter
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.importers import schedules
from bridge.importers.reading import Unusable
from bridge.importers.source import JobDraft
from cron.duration import parse_duration
from cron.expression import parse_cron
from cron.schedule import coming_slots


def cron(expression, **keys):
    return {"kind": "cron", "expr": expression, **keys}


@pytest.mark.parametrize(
    ("tool", "theirs", "ours"),
    [
        ("nanobot", "0 9 * * * 30", "30 0 9 * * *"),
        ("hermes", "0 9 * * * 30", "30 0 9 * * *"),
        ("openclaw", "30 0 9 * * *", "30 0 9 * * *"),
        ("nanobot", "*/90 * * * *", "0 * * * *"),
        ("nanobot", "0 9-9 * * *", "0 * * * *"),
        ("nanobot", "0 9 */2 * 1", "0 9 */2 * 1"),
        ("nanobot", "0 9 */10 2 0-0", "0 9 1,11,21,31 2 0,1,2,3,4,5,6"),
        ("hermes", "0 9 * * 5#2", "0 9 * * 5#2"),
        ("hermes", "*/15 9-17 L * *", "*/15 9-17 L * *"),
        ("nanobot", "@daily", "@daily"),
        ("openclaw", "0 9 * * +MON", "0 9 * * MON"),
        ("openclaw", "0 0 9 * * 1 *", "0 0 9 * * 1"),
    ],
)
def test_a_cron_expression_keeps_its_slots_in_our_spelling(move, tool, theirs, ours):
    row = move.job(tool, schedule=cron(theirs))
    assert (row.status, row.job.schedule) == ("imported", ours)


def field(low, high):
    number = st.integers(low, high)
    ranges = st.builds("{}-{}".format, number, number)
    return st.just("*") | number.map(str) | ranges | st.integers(1, high + 9).map("*/{}".format)


@settings(max_examples=120, deadline=None)
@given(st.tuples(field(0, 59), field(0, 23), field(1, 31), field(1, 12), field(0, 7)).map(" ".join))
def test_an_expression_that_is_taken_has_croniters_slots(expression):
    try:
        ours = parse_cron(schedules.from_croniter(JobDraft("a", "a"), expression), UTC)
    except (Unusable, ValueError):
        return
    start = datetime(2029, 3, 3, 3, 3, tzinfo=UTC)
    theirs = croniter(expression, start)
    assert coming_slots(ours, start, 30) == [theirs.get_next(datetime) for _ in range(30)]


@given(st.integers(1, 10**12))
def test_an_interval_is_exact(milliseconds):
    assert parse_duration(schedules.duration(milliseconds)) == timedelta(milliseconds=milliseconds)


@pytest.mark.parametrize(
    ("planned", "status", "zone"),
    [
        (None, "imported", "UTC"),
        ("2026-12-26T09:00:00+01:00", "imported", "Europe/Berlin"),
        ("2026-12-26T09:00:00+08:00", "imported paused", "UTC"),
    ],
)
def test_the_stored_next_run_tells_the_zone_of_a_job_that_names_none(move, planned, status, zone):
    row = move.job("hermes", next_run_at=planned)
    assert (row.status, str(row.job.timezone)) == (status, zone)
    assert "names no time zone" in row.reasons[0]


def test_a_zone_from_the_command_line_serves_only_jobs_that_name_none(move):
    rows = move.sample("nanobot-0.1.5", zone=ZoneInfo("Asia/Tokyo"))
    assert [str(rows[name].job.timezone) for name in ("no target", "每周报告")] == ["Asia/Tokyo", "Europe/Berlin"]


@pytest.mark.parametrize(
    ("schedule", "seconds"), [(cron("0 */2 * * *"), 300), (cron("0 7 * * *"), 0), (cron("0 * * * *", staggerMs=0), 0)]
)
def test_openclaw_spreads_jobs_that_run_at_the_top_of_each_hour(move, schedule, seconds):
    assert move.job("openclaw", schedule=schedule).job.stagger.seconds == seconds


@pytest.mark.parametrize(
    ("tool", "keys", "status", "reason"),
    [
        ("hermes", {"repeat": {"times": 2, "completed": 2}}, "left out", "all its runs"),
        ("hermes", {"state": "completed"}, "left out", "completed"),
        ("hermes", {"schedule": "30m", "next_run": "2020-01-01T00:00:00Z"}, "left out", "has passed"),
        ("hermes", {"script": "gone.sh"}, "imported paused", "gone.sh is not a file"),
        ("hermes", {"provider": "other"}, "imported paused", "provider of its own"),
        ("hermes", {"enabled_toolsets": ["browser"]}, "imported", "browser"),
        ("hermes", {"context_from": "b2"}, "imported", "not imported: b2"),
        ("hermes", {"novelty": 1}, "imported", "not carried over: novelty"),
        ("nanobot", {"schedule": cron("0 0 30 2 *")}, "left out", "never fires"),
        ("nanobot", {"schedule": cron("0 9 * * *", tz="Mars/Olympus")}, "left out", "not a time zone"),
        ("nanobot", {"schedule": {"kind": "every", "everyMs": 500}}, "left out", "shortest interval"),
        ("nanobot", {"enabled": "false"}, "imported paused", "disabled"),
        ("openclaw", {"schedule": cron("0 0 9 * * * 2030")}, "left out", "names years"),
        ("openclaw", {"schedule": cron("0 9 1-7 * +5#2")}, "left out", "no cron expression here"),
        ("openclaw", {"pacing": {"min": "1m"}}, "imported", "not carried over: pacing"),
        ("openclaw", {"activeHours": {"start": "08:00"}}, "imported paused", "active hours"),
        ("openclaw", {"delivery": {"mode": "announce", "to": "123"}}, "imported paused", "no channel"),
        ("openclaw", {"delivery": {"channel": "slack", "accountId": "b"}}, "imported", "delivery.accountId"),
        ("openclaw", {"agentId": "ops"}, "imported", "agent 'ops'"),
    ],
)
def test_what_has_no_counterpart_shows_in_the_row(move, tool, keys, status, reason):
    row = move.job(tool, **keys)
    assert row.status == status and reason in "; ".join(row.reasons), row


@pytest.mark.parametrize("name", ["Müll raus!", "Mu\u0308ll raus!"])
def test_an_id_is_made_from_the_name_without_its_accents(move, name):
    assert move.job("hermes", name=name).id.startswith("mull-raus-")


@pytest.mark.parametrize("chat", ["42", 42, 42.0])
def test_a_chat_may_be_a_number(move, chat):
    row = move.job("hermes", deliver="origin", origin={"platform": "discord", "chat_id": chat})
    assert row.job.deliver == ("discord:42",)


def test_a_recipient_that_its_channel_cannot_heed_is_named(move):
    move.configure("channels: {discord: {url: 'discord://1234567890/TOKEN'}}")
    move.job("hermes", deliver="discord:42, signal")
    assert [note.rpartition(": ")[2] for note in move.plan.notes[-2:]] == ["signal.", "discord:42."]


@pytest.mark.parametrize(("path", "hinted"), [("{to}", True), ("+{to}", False)])
def test_slack_ids_get_a_hint_until_the_url_takes_ids(move, path, hinted):
    move.configure(f"channels: {{slack: {{url: 'slack://xoxb-1234-5678-TOKEN/{path}'}}}}")
    move.job("hermes", deliver="slack:C0EXAMPLE")
    assert any("+{to}" in note for note in move.plan.notes) == hinted


def test_a_webhooks_token_reaches_neither_the_output_nor_a_file(move):
    move.job("openclaw", delivery={"mode": "webhook", "to": "https://me:hush@hooks.example.invalid/hush?key=hush"})
    output = move.command("import", "openclaw", move.old, "--json")
    assert "hooks.example.invalid" in output
    assert "hush" not in output + str(move.snapshot())


def test_a_command_gets_its_arguments_folder_variables_and_input_as_text(move):
    tricky = "a b'; echo $(id) \"\n"
    argv = ["sh", "-c", 'pwd; printf "%s|%s|" "$1" "$my_Key"; cat', "-", tricky]
    payload = {"kind": "command", "argv": argv, "cwd": str(move.old), "env": {"my_Key": tricky}, "input": tricky}
    move.job("openclaw", payload=payload)
    script = move.folder / "scripts" / move.run("openclaw")["Plain"].job.script
    assert subprocess.check_output(["bash", script], text=True) == f"{move.old}\n{tricky}|{tricky}|{tricky}"
    assert script.stat().st_mode & 0o077 == 0


def test_openclaws_heartbeat_settings_become_the_section(move):
    move.write("workspace/HEARTBEAT.md", "- Any mail?")
    move.write(
        "openclaw.json",
        """// as people write it
        {agents: {
          defaults: {userTimezone: 'Asia/Tokyo', heartbeat: {
            every: '1h', target: 'telegram', to: 'telegram:group:-100:topic:7', includeReasoning: true,
            activeHours: {start: '08:00', end: '24:00'},
          }},
          list: [{id: 'main', heartbeat: {every: '45'}}, {id: 'ops'}],
        }}""",
    )
    move.run("openclaw")
    assert move.plan.sections["heartbeat"] == {
        "every": "45m",
        "mode": "ack",
        "ack_max_chars": 300,
        "deliver": "telegram:-100:7",
        "active_hours": "08:00-24:00",
        "timezone": "Asia/Tokyo",
    }
    notes = " ".join(move.plan.notes)
    assert "includeReasoning" in notes and "ops" in notes and "mend" not in notes


def test_jobs_are_paused_if_openclaw_had_cron_turned_off(move):
    move.write("openclaw.json", "{cron: {enabled: false}}")
    assert move.job("openclaw").status == "imported paused"


def test_nanobots_settings_give_the_workspace_and_the_heartbeat(move):
    beat = {"enabled": False, "intervalS": 900}
    move.write("config.json", {"agents": {"defaults": {"workspace": "desk"}}, "gateway": {"heartbeat": beat}})
    move.write("desk/cron/jobs.json", {"jobs": [move.plain("nanobot")]})
    assert move.run("nanobot")["Plain"].status == "imported"
    assert move.plan.sections["heartbeat"] == {"enabled": False, "every": "15m", "mode": "decide", "deliver": "last"}


@pytest.mark.parametrize(
    "keys",
    [
        {"declarationKey": "memory-core:memory-dreaming-promotion"},
        {"declarationKey": "skill-collection-review:main"},
        {"payload": {"kind": "systemEvent", "text": "__openclaw_memory_core_short_term_promotion_dream__"}},
    ],
)
def test_openclaws_own_maintenance_is_left_out(move, keys):
    row = move.job("openclaw", **keys)
    assert row.job is None
    assert "OpenClaw's own" in str(row)


def test_a_job_that_its_owner_declared_is_imported(move):
    assert move.job("openclaw", declarationKey="garden.digest").status == "imported"


@pytest.mark.parametrize("beat", [{"target": "owner"}, {}])
def test_what_openclaw_told_only_its_owner_does_not_follow_the_latest_chat(move, beat):
    move.write("openclaw.json", {"agents": {"defaults": {"heartbeat": beat}}})
    row = move.job("openclaw", delivery={"mode": "announce", "channel": "last", "target": "owner"})
    assert (row.job.deliver, move.plan.sections["heartbeat"]["deliver"]) == (("default",), "default")
