"""Check files and their requests, on the whole bridge."""

import shutil

import pytest

from bridge.checks.editing import CheckFiles

ALLOW = "allow: {read: [z/#]}\n"
LEAK = "name: Leak\nwatch: {wet: z/leak}\nwhen: wet == 1\n"
KEYS = {"name": "Leak", "watch": {"wet": "z/leak"}, "when": "wet == 1"}


def checks(home):
    return home.features.checks.registry.checks


def told(home):
    return [(each["check"], each["kind"]) for each in home.notifications()]


def mistakes(home):
    return home.core.current_config.mistakes


async def test_without_files_there_is_no_heartbeat_and_no_folder(home):
    home.write("checks.d/leak.yaml~", LEAK)
    home.write("checks.d/.leak.yaml.swp", LEAK)
    await home.start(ALLOW)
    assert (len(home.core.jobs), checks(home), mistakes(home)) == (0, {}, [])


async def test_a_file_needs_no_heartbeat_and_starts_no_checklist(home):
    home.write("checks.d/leak.yaml", LEAK)
    home.write("workspace/HEARTBEAT.md", "- Look at the garden\n")
    await home.start(ALLOW)
    await home.publish("z/leak", 1)
    await home.advance("1h")
    assert (list(checks(home)), told(home)) == (["leak"], [("leak", "alert")])
    await home.restart()
    assert home.features.checks.state_of("leak")["status"] == "alert"
    assert len(told(home)) == 1


async def test_files_are_followed_as_they_come_change_and_go(home):
    await home.start(ALLOW)
    path = home.write("checks.d/leak.yaml", LEAK)
    await home.until(lambda: "leak" in checks(home))
    path.write_text(LEAK + "priority: urgent\n")
    await home.until(lambda: checks(home)["leak"].priority == "urgent")
    path.unlink()
    await home.until(lambda: not checks(home))
    assert (len(home.core.jobs), mistakes(home)) == (0, [])


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "checks.d/leak.yaml:1: must hold one check's keys"),
        (LEAK + "prioriti: urgent\n", "checks.d/leak.yaml:4: prioriti: unknown key"),
        (LEAK + "message: !secret token\n", "work only in config.yaml"),
        (LEAK + "id: other\n", "leak.yaml:4: id: differs"),
        (LEAK.replace("z/leak", "door/code"), "leak.yaml:2: watch: 'door/code' is not in allow.read"),
        ("leak:\n  watch: {wet: z/leak}\n  when: wet\n", "leave out the line above"),
    ],
)
async def test_a_mistake_keeps_the_last_good_version_also_across_a_restart(home, text, says):
    home.write("checks.d/leak.yaml", LEAK)
    await home.start(ALLOW)
    home.write("checks.d/leak.yaml", text)
    await home.reload()
    await home.restart()
    await home.publish("z/leak", 1)
    assert told(home) == [("leak", "alert")]
    assert says in mistakes(home)[0]
    assert "file-checks_dir" in [problem.id for problem in home.core.problems]
    assert says in (await home.ask("check/get", id="leak"))["errors"][0]


async def test_the_last_good_version_needs_allow_too(home):
    home.write("checks.d/leak.yaml", LEAK)
    await home.start(ALLOW)
    await home.reload("")
    assert not checks(home)
    assert "allow.read" in mistakes(home)[0]


@pytest.mark.parametrize("in_its_place", [None, "a file"])
async def test_a_folder_that_cannot_be_read_removes_nothing(home, in_its_place):
    home.write("checks.d/leak.yaml", LEAK)
    await home.start(ALLOW)
    await home.publish("z/leak", 1)
    shutil.move(home.folder / "checks.d", home.folder / "away")
    if in_its_place:
        home.write("checks.d", in_its_place)
    await home.until(lambda: mistakes(home))
    await home.restart()
    assert list(checks(home)) == ["leak"]
    (home.folder / "checks.d").unlink(missing_ok=True)
    shutil.move(home.folder / "away", home.folder / "checks.d")
    await home.until(lambda: not mistakes(home))
    assert (home.features.checks.state_of("leak")["status"], told(home)) == ("alert", [("leak", "alert")])


async def test_misnamed_files_and_taken_ids_are_mistakes(home):
    for name in ("Leak.yaml", "a.yaml", "a.yml", "mine.yaml", "b.yaml.txt"):
        home.write(f"checks.d/{name}", LEAK)
    await home.start(ALLOW + "heartbeat: {tasks: [{name: mine, watch: {x: y/x}, when: x > 1}]}")
    assert (sorted(checks(home)), checks(home)["mine"].name) == (["a", "mine"], "mine")
    assert [each.partition(":")[0][9:] for each in mistakes(home)] == ["Leak.yaml", "a.yml", "b.yaml.txt", "mine.yaml"]


async def test_requests_add_change_and_remove_at_once(home):
    await home.start(ALLOW)
    added = await home.ask("check/add", **KEYS, transaction="t")
    assert (added["id"], added["source"], added["definition"]) == ("leak", "checks.d/leak.yaml", KEYS)
    assert await home.ask("check/add", **KEYS, transaction="t") == added
    assert "already a check" in await home.refusal("check/add", **KEYS)
    await home.publish("z/leak", 1)
    changed = await home.ask("check/update", id="leak", priority="urgent", name=None)
    assert (changed["priority"], changed["name"], changed["status"]) == ("urgent", "leak", "alert")
    assert not (await home.ask("check/update", id="leak", enabled=False))["in_service"]
    await home.ask("check/remove", id="leak")
    assert (list((home.folder / "checks.d").iterdir()), len(home.core.jobs)) == ([], 0)
    assert "no check 'leak'" in await home.refusal("check/get", id="leak")


@pytest.mark.parametrize(
    ("name", "body", "says"),
    [
        ("add", KEYS | {"id": "../up"}, "id: "),
        ("add", KEYS | {"id": "b", "watch": {"wet": "door/code"}}, "would grant it"),
        ("add", KEYS | {"id": "b", "unless": "lek"}, "no check 'lek'"),
        ("add", KEYS | {"id": "b", "escalate": {"run": "valve"}}, "no job 'valve'"),
        ("add", KEYS | {"id": "mine"}, "already a check"),
        ("add", {"when": "1"}, "'name' or an 'id'"),
        ("update", {"id": "leak", "prioriti": None}, "unknown key"),
        ("update", {"id": "leak", "unless": "mine"}, "cycle"),
        ("update", {"id": "mine", "for": "1m"}, "belongs to config.yaml"),
        ("remove", {"id": "mine"}, "belongs to config.yaml"),
        ("remove", {"id": "../config"}, "id: "),
        ("remove", {"id": "lek"}, "no check 'lek'"),
    ],
)
async def test_a_refused_request_changes_nothing(home, name, body, says):
    path = home.write("checks.d/leak.yaml", LEAK)
    await home.start(ALLOW + "heartbeat: {tasks: [{name: mine, watch: {x: y/x}, when: x > 1, unless: leak}]}")
    assert says in await home.refusal(f"check/{name}", **body)
    assert (list(path.parent.iterdir()), path.read_text(), mistakes(home)) == ([path], LEAK, [])


async def test_a_leak_is_told_once_while_other_checks_are_redefined(home):
    home.write("checks.d/leak.yaml", LEAK)
    await home.start(ALLOW)
    await home.publish("z/leak", 0)
    for round_ in range(5):
        home.core.broker.send("z/leak", "1")
        home.core.broker.send("z/leak", "0")
        await home.ask("check/add", id=f"c{round_}", watch={"x": f"z/{round_}"}, when="x > 1")
    await home.publish("z/leak", 0)
    assert told(home) == [("leak", "alert"), ("leak", "resolved")] * 5


@pytest.mark.parametrize("stops_before", [False, True])
async def test_the_file_of_a_once_check_goes_after_it_has_told(home, monkeypatch, stops_before):
    path = home.write("checks.d/leak.yaml", LEAK + "once: true\n")
    if stops_before:
        monkeypatch.setattr(CheckFiles, "remove", lambda *_: None)
    await home.start(ALLOW)
    await home.publish("z/leak", 1)
    if stops_before:
        monkeypatch.undo()
        await home.restart()
    await home.until(lambda: not path.exists())
    assert (len(told(home)), checks(home)) == (1, {})
    await home.ask("check/add", **KEYS, once=True)
    await home.publish("z/leak", 1)
    assert len(told(home)) == 2


async def test_wrong_references_are_left_out_and_the_check_stays(home):
    home.write(
        "checks.d/leak.yaml",
        LEAK + "unless: [power, nothing]\nescalate: [{run: valve, deliver: partner}, {run: valve}]\n",
    )
    home.write("workspace/HEARTBEAT.md", "tasks:\n- name: Door\n  watch: {x: z/door}\n  when: x > 1\n  unless: gone\n")
    await home.start(
        ALLOW + "heartbeat:\n  tasks:\n  - name: power\n    watch: {x: y/x}\n    when: x > 1\n    unless: leak"
    )
    assert [each.split(": ")[0] for each in mistakes(home)] == [
        *("config.yaml:7", "workspace/HEARTBEAT.md:5"),
        *("checks.d/leak.yaml:4", "checks.d/leak.yaml:4", "checks.d/leak.yaml:5"),
    ]
    await home.publish("y/x", 2)
    await home.publish("z/leak", 1)
    await home.advance("1s")
    assert [each["channel"] for each in home.notifications(check="leak")] == ["default", "partner"]


async def test_a_further_heartbeat_may_leave_out_its_prefix(home):
    tasks = "[{name: a, watch: {x: y/x}, when: x > 1}, {name: b, watch: {x: y/x}, when: x > 1, unless: a}]"
    await home.start(f"jobs: {{garden: {{heartbeat: {{tasks: {tasks}}}}}}}")
    assert (checks(home)["garden-b"].unless, mistakes(home)) == (("garden-a",), [])


async def test_a_run_follows_its_job_and_needs_allow(home):
    home.write("checks.d/leak.yaml", LEAK + "escalate: {run: valve}\n")
    await home.start(ALLOW)
    await home.ask("job/add", id="valve", schedule="every 1d", message="Shut")
    assert (checks(home)["leak"].escalate[0].run, mistakes(home)) == ("valve", [])
    await home.ask("job/remove", id="valve")
    assert "no job 'valve'" in mistakes(home)[0]

    valve = "jobs: {valve: {schedule: every 1d, publish: {topic: z/valve/set, payload: 'OFF'}}}"
    await home.reload(ALLOW + valve)
    assert checks(home)["leak"].escalate[0].run is None
    assert mistakes(home)[0].endswith('allow: {publish: ["z/valve/set"]}')
    await home.reload("allow: {read: [z/#], publish: [z/valve/set]}\n" + valve)
    await home.publish("z/leak", 1)
    await home.advance("1s")
    assert [each["status"] for each in home.results("valve")] == ["ok"]


async def test_another_checks_dir_takes_the_place_of_the_first(home):
    home.write("checks.d/leak.yaml", LEAK)
    home.write("other/second.yaml", LEAK)
    await home.start(ALLOW)
    await home.reload(ALLOW + "checks_dir: other")
    assert (list(checks(home)), mistakes(home)) == (["second"], [])


async def test_an_open_alert_outlasts_declaring_the_heartbeat_and_taking_it_out(home):
    home.write("checks.d/leak.yaml", LEAK)
    await home.start(ALLOW)
    await home.publish("z/leak", 1)
    await home.reload(ALLOW + "heartbeat: {priority: urgent}")
    assert checks(home)["leak"].priority == "urgent"
    await home.reload(ALLOW)
    await home.publish("z/leak", 0)
    assert (told(home), home.state("heartbeat")["state"]) == ([("leak", "alert"), ("leak", "resolved")], "scheduled")


async def test_a_request_whose_first_attempt_was_cut_short_can_be_sent_again(home):
    await home.start(ALLOW)
    for name, body in (("check/add", KEYS), ("check/remove", {"id": "leak"})):
        await home.ask(name, **body, transaction="t")
        home.core.database.execute("UPDATE transactions SET response = NULL")
        assert (await home.ask(name, **body, transaction="t"))["id"] == "leak"
    assert not checks(home)


async def test_a_watch_by_type_needs_no_allow(home):
    home.write("checks.d/leak.yaml", "watch: {wet: {type: leak}}\nfor_each: wet\nwhen: value\n")
    await home.start("devices: {zigbee2mqtt: zigbee2mqtt}")
    assert (list(checks(home)), mistakes(home)) == (["leak"], [])
