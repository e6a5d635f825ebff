"""Each sampled job, against what it meant in its tool."""

import json
from datetime import datetime

import pytest

from cron.schedule import coming_slots

ON, PAUSED = "imported", "imported paused"

NANOBOT = {
    "每日天气播报": (PAUSED, "2026-12-26T08:00+08:00", "2026-12-27T08:00+08:00"),
    "standup (paused)": (PAUSED, "2026-12-28T09:30-05:00", "2026-12-29T09:30-05:00"),
    "每周报告": (ON, "2026-12-28T10:00+01:00", "2027-01-04T10:00+01:00"),
    "expired one-shot": "has passed",
    "dream": "'dream' section",
}
MONTHLY = ("2027-01-01T02:00Z", "2027-02-01T02:00Z")
OPENCLAW_LEGACY = {
    "每日简报": (PAUSED, "2026-12-28T07:00+08:00", "2026-12-29T07:00+08:00"),
    "会议提醒": (ON, "2028-02-01T08:00Z"),
    "inbox": (PAUSED, "2026-12-25T17:49:18Z", "2026-12-25T18:19:18Z"),
    # test_running.py shows that of these, only a Monday runs.
    "six fields (seconds first)": (PAUSED, "2027-01-15T09:00:30Z", "2027-02-15T09:00:30Z"),
}
OPENCLAW = OPENCLAW_LEGACY | {
    "disk": (ON, "2026-12-25T17:24:18Z", "2026-12-25T17:29:18Z"),
    "watcher": "JavaScript",
    "script": "JavaScript",
    "build done": "on-exit",
    "events": "stream",
    "Heartbeat (main)": "'heartbeat' section",
}
MEANINGS = {
    "nanobot-0.1.5": NANOBOT
    | {
        "会议提醒": (ON, "2028-01-29T17:19:18.786Z"),
        "kept one-shot": (PAUSED, "2026-12-25T18:19:18.786Z"),
        "no target": (ON, *MONTHLY),
    },
    "nanobot-0.3.5": NANOBOT
    | {
        "会议提醒": (ON, "2028-01-29T17:19:18.435Z"),
        "kept one-shot": (PAUSED, "2026-12-25T18:19:18.435Z"),
        "no target": (PAUSED, *MONTHLY),
        "heartbeat": "'heartbeat' section",
    },
    "hermes-0.19.0": {
        "每日简报": (PAUSED, "2026-12-26T09:00+08:00", "2026-12-27T09:00+08:00"),
        "Check the build": (PAUSED, "2026-12-26T03:19:19.444+08:00", "2026-12-26T05:19:19.444+08:00"),
        "提醒我开会 🌙": (ON, "2026-12-26T01:49:19.233+08:00"),
        "Renew the domain": (ON, "2028-03-01T09:00Z"),
        "Weekly report": (PAUSED, "2027-01-01T17:00+08:00", "2027-01-08T17:00+08:00"),
        "Analyse the changes": (ON, "2026-12-26T01:49:19.262+08:00", "2026-12-26T02:19:19.262+08:00"),
        "disk.sh": (ON, "2026-12-26T01:24:19.409+08:00", "2026-12-26T01:29:19.409+08:00"),
        "gate.py": (ON, "2026-12-26T01:24:19.432+08:00", "2026-12-26T01:29:19.432+08:00"),
        "bad.sh": (ON, "2026-12-26T01:24:19.406+08:00", "2026-12-26T01:29:19.406+08:00"),
    },
    "hermes-documented": {
        "Garden report": (PAUSED, "2026-12-26T06:15Z", "2026-12-27T06:15Z"),
        "Pantry list": (PAUSED, "2026-12-25T19:20Z", "2026-12-25T21:20Z"),
    },
    "openclaw/openclaw.sqlite": OPENCLAW,
    "openclaw/cron-list.json": OPENCLAW,
    "openclaw/legacy-inline": OPENCLAW_LEGACY,
    "openclaw/legacy-split": OPENCLAW_LEGACY,
}


@pytest.mark.parametrize("sample", MEANINGS)
def test_each_job_keeps_its_slots_or_is_left_out_with_the_reason(move, sample):
    rows = move.sample(sample)
    assert rows.keys() == MEANINGS[sample].keys()
    for name, meaning in MEANINGS[sample].items():
        row = rows[name]
        if isinstance(meaning, str):
            assert row.status == "left out" and meaning in row.reasons[0], row
            continue
        status, *slots = meaning
        assert (row.status, row.job.enabled) == (status, status == ON), row
        assert status == ON or row.reasons
        ours = coming_slots(row.job.timing.slots(move.now), move.now, 2)
        assert ours == list(map(datetime.fromisoformat, slots)), name


@pytest.mark.parametrize("sample", MEANINGS)
def test_the_result_passes_check_also_with_the_printed_sections(move, sample):
    rows = move.sample(sample)
    move.configure("".join(f"{key}: {json.dumps(section)}\n" for key, section in move.plan.sections.items()))
    checked = json.loads(move.command("check", "--json"))
    assert set(checked["jobs"]) == {row.id for row in rows.values() if row.job} | move.plan.sections.keys()
    assert not any(
        "not carried over: " in reason and "attach" not in reason for r in rows.values() for reason in r.reasons
    )


@pytest.mark.parametrize(
    ("tool", "folder", "files"),
    [
        ("nanobot", "nanobot-0.3.5", ["cron", "cron/jobs.json", "cron/action.jsonl"]),
        ("hermes", "hermes-0.19.0", ["cron", "cron/jobs.json"]),
        ("openclaw", "openclaw", ["openclaw.sqlite", "cron-list.json"]),
        ("openclaw", "openclaw/legacy-split", ["jobs.json", "../legacy-inline/jobs.json"]),
    ],
)
def test_a_file_gives_the_same_jobs_as_its_folder(move, tool, folder, files):
    expected = move.run(tool, move.samples / folder, dry_run=True)
    for file in files:
        assert move.run(tool, move.samples / folder / file, dry_run=True) == expected


def test_a_newer_nanobot_job_reports_to_the_chat_that_made_it(move):
    job = move.sample("nanobot-0.3.5")["会议提醒"].job
    assert (job.deliver, job.origin, job.session) == (("slack:C0EXAMPLE",), "slack:C0EXAMPLE", "current")
    assert job.prompt == '10分钟后开周会\n带上"季度报告"'
    assert move.plan.sections == {
        "heartbeat": {"every": "30m", "mode": "decide", "deliver": "last"},
        "dream": {"schedule": "every 2h"},
    }


def test_an_older_nanobot_job_keeps_its_session_and_its_gate(move):
    rows = move.sample("nanobot-0.1.5")
    job = rows["kept one-shot"].job
    assert (job.deliver, job.notify, job.session) == (("telegram:12345678",), "gate", "session:cron-bb541e03")
    assert job.keep and not rows["会议提醒"].job.keep
    assert rows["no target"].job.deliver == ("none",)


@pytest.mark.parametrize(
    ("sample", "target", "first"),
    [("nanobot-0.3.5", "telegram:12345678:7", "17:39:18.556"), ("nanobot-0.1.5", "telegram:12345678", "17:39:18.893")],
)
def test_without_its_log_a_nanobot_store_has_the_job_that_the_log_deletes(move, sample, target, first):
    (move.copy(sample) / "cron/action.jsonl").unlink()
    rows = move.run("nanobot")
    assert (rows["drink water"].job.deliver, rows["drink water"].job.schedule) == ((target,), "every 20m")
    assert datetime.fromisoformat(rows["drink water"].next_run) == datetime.fromisoformat(f"2026-12-25T{first}Z")
    assert rows["每日天气播报"].status == ON


def test_a_nanobot_log_may_stand_alone(move):
    (move.copy("nanobot-0.3.5") / "cron/jobs.json").unlink()
    assert {name: row.status for name, row in move.run("nanobot").items()} == {"每周报告": ON, "每日天气播报": PAUSED}


def test_hermes_jobs_keep_their_settings(move):
    move.copy("hermes-0.19.0")
    for skill in ("news/ai-news", "summarize", "bundled/unused"):
        move.write(f"skills/{skill}/SKILL.md", skill)
    move.configure("models: {small: {model: stub, base_url: 'http://127.0.0.1:18210/v1'}}\nchannels: {a: {}, b: {}}")
    jobs = {name: row.job for name, row in move.run("hermes").items()}
    brief, build, analysis = jobs["每日简报"], jobs["Check the build"], jobs["Analyse the changes"]
    assert brief.enabled and brief.wrap and brief.skills == ("ai-news", "summarize")
    assert brief.deliver == ("telegram:-1001234567890:17585",)
    assert build.enabled and (build.model, build.repeat, build.deliver) == ("small", 3, ("discord:42",))
    assert build.tools == ("web_search", "web_fetch", "exec")
    assert (analysis.kind, analysis.script, analysis.context_from) == ("prompt", "gate.py", (brief.id,))
    assert (jobs["disk.sh"].kind, jobs["disk.sh"].deliver) == ("script", ("local",))
    assert jobs["Renew the domain"].deliver == ("default", "a", "b")
    assert sorted(path.name for path in (move.folder / "workspace/skills").iterdir()) == ["ai-news", "summarize"]
    assert any("unused" in note for note in move.plan.notes)


def test_the_documented_hermes_shape_keeps_its_skill_and_its_remaining_repeats(move):
    rows = move.sample("hermes-documented")
    assert rows["Garden report"].job.skills == ("gardening",)
    assert rows["Pantry list"].job.repeat == 3


def test_openclaw_jobs_keep_their_settings(move):
    move.configure("models: {main: {model: small}}\nchannels: {hook: {webhook: 'https://hooks.example.invalid/cron'}}")
    jobs = {name: row.job for name, row in move.sample("openclaw").items()}
    brief, reminder = jobs["每日简报"], jobs["会议提醒"]
    assert brief.enabled and brief.light_context and brief.deliver == ("telegram:-1001234567890:123",)
    assert (brief.model, brief.thinking, brief.timeout.seconds, brief.failure_after) == ("main", "low", 120, 3)
    assert brief.tools == ("read_file", "list_dir")
    assert (reminder.event, reminder.wake, reminder.keep) == ("15 分钟后开会", "next-heartbeat", False)
    assert (jobs["inbox"].session, jobs["inbox"].deliver) == ("session:inbox", ("hook",))
    assert (jobs["disk"].deliver, jobs["disk"].script_timeout.seconds) == (("slack:C0EXAMPLE",), 30)
    assert (move.folder / "workspace/HEARTBEAT.md").read_text() == "# 检查项\n- 有没有紧急邮件？\n"
    assert move.plan.sections["heartbeat"]["anchor"] == "2026-12-25T18:19:18+01:00"
