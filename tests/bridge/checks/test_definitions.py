"""Mistakes in checks, and HEARTBEAT.md as a file that is edited and not trusted."""

import pytest

from bridge.checks.hints import explain_checks
from bridge.config.load import load_config
from bridge.config.mistakes import ConfigError
from tests.support.home import Folder

ALLOW = "allow: {read: [z/#]}\nheartbeat:"
LEAK = "# Home\ntasks:\n- name: leak\n  watch: {wet: z/leak}\n  when: wet\n"


@pytest.fixture
def folder(tmp_path, idle_broker):
    return Folder(tmp_path, idle_broker)


def explained(folder, checklist):
    folder.configure(ALLOW)
    folder.write("workspace/HEARTBEAT.md", checklist)
    checks, mistakes, _ = explain_checks(load_config(folder.config_path), {})
    return [check["id"] for check in checks], [str(problem) for problem in mistakes]


@pytest.mark.parametrize(
    ("heartbeat", "words"),
    [
        ("active_hours: 08:00-08:00", "starts when it ends"),
        ("tasks: [{name: a}]", "needs a `prompt`"),
        ("tasks: [{prompt: a}]", "needs a 'name'"),
        ("tasks: [{name: a, prompt: b, for: 5m}]", "for: needs a `when`"),
        ("tasks: [{name: a, watch: {temp: t}, when: tmep > 1}]", "did you mean 'temp'"),
        ("tasks: [{name: a, watch: {temp: t}, when: temp, message: '{{ value }}'}]", "unknown name 'value'"),
        ("tasks: [{name: a, watch: {t: t}, when: t, for_each: t}]", "has a wildcard"),
        ("tasks: [{name: a, watch: {front-door: t}, prompt: b}]", "front_door"),
        ("tasks: [{name: a, watch: {t: 'a/#/b'}, prompt: b}]", "whole level"),
        ("tasks: [{name: a, watch: {t: {field: x}}, prompt: b}]", "exactly one of the keys 'topic'"),
        ("tasks: [{name: a, watch: {t: “z/t”}, prompt: b}]", "curly quotes"),
        ("tasks: [{name: a, watch: {t: 'https://nas.local'}, prompt: b}]", "write {http: URL}"),
        ("tasks: [{name: A b, prompt: b}, {name: a-b, prompt: c}]", "another check has the id 'a-b'"),
    ],
)
def test_a_mistake_in_config_yaml_has_its_line(folder, heartbeat, words):
    folder.configure(f"heartbeat:\n  {heartbeat}")
    with pytest.raises(ConfigError) as raised:
        load_config(folder.config_path)
    assert str(raised.value).startswith("config.yaml:2: heartbeat.") and words in str(raised.value)


@pytest.mark.parametrize(
    ("entry", "line", "words"),
    [
        ("- name: b\n  promt: x", 7, "did you mean 'prompt'"),
        ("- name: b\n  prompt: x\n  interval: soon", 8, "not a duration"),
        ("- name: b\n  prompt: Look: there", 7, "needs quotes"),
        ("- name: b\n  prompt: !secret key", 7, "only in config.yaml"),
        ("- name: b\n  prompt: x\n  script: ../x.sh", 8, "inside scripts_dir"),
        ("- name: b\n  prompt: x\n  watch: {a: private/x}", 6, 'allow: {read: ["private/x"]}'),
        ("- name: b\n  prompt: x\n  watch: {a: lock.front}", 6, "allow.entities"),
        ("- name: b\n  prompt: x\n  watch: {a: heartbeat2mqtt/#}", 6, "only config.yaml"),
        ("- name: Leak\n  prompt: x", 6, "another check has the id"),
    ],
)
def test_a_bad_entry_has_its_line_and_spoils_no_other(folder, entry, line, words):
    ids, [problem] = explained(folder, f"{LEAK}{entry}\n\nCheck the door.\n")
    assert ids == ["leak", "checklist"]
    assert problem.startswith(f"workspace/HEARTBEAT.md:{line}: ") and words in problem


def test_a_file_from_windows_reads_the_same(folder):
    assert explained(folder, LEAK.replace("\n", "\r\n").encode("utf-8-sig")) == (["leak"], [])


@pytest.mark.parametrize(
    ("content", "words"), [(LEAK.encode("utf-16"), "UTF-8"), (b"Caf\xe9", "UTF-8"), (b"x" * 70_000, "64 KiB")], ids=len
)
def test_an_unreadable_file_is_not_an_empty_one(folder, content, words):
    assert words in explained(folder, content)[1][0]


async def test_a_bad_edit_keeps_the_last_good_check_and_its_alert(home):
    home.write("workspace/HEARTBEAT.md", LEAK)
    await home.start(ALLOW)
    home.write("workspace/HEARTBEAT.md", LEAK.replace("when: wet", "when: wte"))
    await home.reload()
    assert "HEARTBEAT.md:5" in home.core.status.info()["config_errors"][0]
    await home.publish("z/leak", "ON")

    await home.restart()
    home.write("workspace/HEARTBEAT.md", LEAK)
    await home.reload()
    assert [each["kind"] for each in home.notifications()] == ["alert"]
    assert (home.features.checks.state_of("leak")["status"], home.core.current_config.mistakes) == ("alert", [])


async def test_taking_a_permission_away_stops_the_check(home):
    home.write("workspace/HEARTBEAT.md", LEAK)
    await home.start(ALLOW)
    await home.reload("heartbeat:")
    await home.publish("z/leak", "ON")
    assert (home.notifications(), home.features.checks.states()) == ([], {})


async def test_the_retained_state_of_a_check_that_went_during_a_stop_is_cleared(home, broker):
    home.write("workspace/HEARTBEAT.md", LEAK)
    await home.start(ALLOW)
    await home.flush()
    listener = broker.client("heartbeat2mqtt/check/#")
    assert listener.wait("check/leak/state")["status"] == "unknown"
    await home.stop()
    home.write("workspace/HEARTBEAT.md", "")
    await home.start()
    await home.until(lambda: "" in listener.on("check/leak/state"))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("interval: 5m", "only every 2h"),
        ("active_hours: 23:00-06:00", "is never checked"),
        ("active_hours: 08:00-08:30", "may never be checked"),
        ("interval: 2h, active_hours: 05:00-10:00", None),
    ],
)
def test_a_check_that_the_beats_cannot_serve_gets_a_hint(folder, keys, words):
    folder.configure(f"heartbeat: {{every: 2h, active_hours: 07:00-22:00, tasks: [{{name: a, prompt: b, {keys}}}]}}")
    *_, hints = explain_checks(load_config(folder.config_path), {})
    assert [words in str(hint) for hint in hints if "checked" in str(hint)] == [True] * bool(words)


async def test_a_hint_is_logged_once_by_the_running_bridge(home, caplog):
    await home.start(ALLOW)
    home.write("workspace/HEARTBEAT.md", "Check the door.\n## Active Tasks\n")
    await home.reload()
    await home.reload()
    assert caplog.text.count("HEARTBEAT.md:1: this was read as an introduction") == 1


@pytest.mark.parametrize(("after", "left"), [(LEAK.replace("when", "wehn"), []), (b"Caf\xe9", ["checklist"])])
async def test_prose_outlasts_an_unreadable_file_but_not_its_removal_beside_a_bad_entry(home, after, left):
    home.write("workspace/HEARTBEAT.md", f"{LEAK}\nCheck the door.")
    await home.start(ALLOW)
    home.write("workspace/HEARTBEAT.md", after)
    await home.reload()
    assert list(home.features.checks.states()) == ["leak", *left]


@pytest.mark.parametrize(("key", "hints"), [("every: 1h", 0), ("file: MINE.md", 1)])
def test_beside_tasks_a_missing_file_is_worth_a_hint_only_if_it_was_named(folder, key, hints):
    folder.configure(f"heartbeat: {{{key}, tasks: [{{name: a, when: now.hour > 22}}]}}")
    assert len(explain_checks(load_config(folder.config_path), {})[2]) == hints
