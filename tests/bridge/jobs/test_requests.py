import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.config.job import JOB
from bridge.operations.table import Transactions

BINS = "jobs: {bins: {schedule: '0 19 * * *', message: Bins}}"


def files(home):
    return sorted(path.name for path in (home.folder / "jobs.d").iterdir())


async def test_a_reminder_from_now_is_stored_as_a_time_and_deleted_once_done(home):
    await home.start("")
    added = await home.ask("job/add", schedule="in 20m", message="Tea {{ is }} ready")
    assert added["next_run"] == "2027-01-11T12:20:00+01:00"
    assert "2027-01-11T12:20:00+01:00" in (home.folder / "jobs.d" / f"{added['id']}.yaml").read_text()
    await home.restart(down_for="10m")
    await home.advance("10m")
    assert [each["message"] for each in home.notifications()] == ["Tea {{ is }} ready"]
    await home.until(lambda: not files(home))
    assert (await home.ask("job/list"))["total"] == 0
    assert (await home.ask("job/history", id=added["id"]))["runs"][0]["decision"]["rule"] == "always"


async def test_the_log_names_a_job_that_was_added_without_an_id(home, caplog):
    caplog.set_level("INFO")
    await home.start("")
    added = await home.ask("job/add", id=None, schedule="in 20m", message="Tea")
    assert f"change    job/add: id {added['id']}" in caplog.messages


async def test_a_stop_before_the_file_is_deleted_repeats_nothing(home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("bridge.jobs.folder.JobsFolder.sweep", lambda self: self._finished.clear())
        await home.start("")
        await home.ask("job/add", id="tea", schedule="1m", message="Tea")
        await home.advance("1m")
        await home.stop()
    assert files(home) == ["tea.yaml"]
    await home.start()
    await home.until(lambda: not files(home))
    assert len(home.notifications()) == 1


async def test_keep_leaves_a_finished_one_shot_that_can_be_set_again(home):
    await home.start("")
    await home.ask("job/add", id="tea", schedule="1m", message="Tea", keep=True)
    await home.advance("1m")
    await home.restart()
    assert home.state("tea")["state"] == "completed"
    await home.ask("job/update", id="tea", schedule="1m")
    await home.advance("1m")
    assert len(home.notifications()) == 2


async def test_a_past_time_is_refused_with_the_current_time(home):
    await home.start("")
    assert "it is now 2027-01-11 12:00:00+01:00" in await home.refusal(
        "job/add", schedule="2027-01-10 09:00", message="x"
    )


async def test_the_answer_previews_the_next_slots(home):
    await home.start("")
    added = await home.ask("job/add", schedule="0 8 * * 4#3", message="x", timezone="UTC")
    assert added["slots"][:2] == ["2027-01-21T08:00:00+00:00", "2027-02-18T08:00:00+00:00"]


async def test_update_changes_keys_and_null_removes_one(home):
    await home.start("")
    await home.ask("job/add", id="tea", schedule="every 1h", message="Tea", priority="low")
    await home.advance("10m")
    assert (await home.ask("job/update", id="tea", message="off", priority=None))["next_run"][11:16] == "13:00"
    assert "needs an action" in await home.refusal("job/update", id="tea", message=None)
    assert "did you mean 'priority'" in await home.refusal("job/update", id="tea", priorty=None)
    assert (await home.ask("job/get", id="tea"))["definition"] == {"schedule": "every 1h", "message": "off"}


async def test_get_gives_a_definition_that_can_be_added_again(home):
    definition = {"schedule": "every 1h", "repeat": 3, "keep": True, "publish": {"topic": "a", "payload": {"n": 1}}}
    await home.start("allow: {publish: a}")
    await home.ask("job/add", id="a", **definition)
    await home.restart()
    assert (await home.ask("job/get", id="a"))["definition"] == definition


async def test_a_job_of_the_config_is_edited_only_there(home):
    await home.start(BINS)
    assert "config.yaml" in await home.refusal("job/update", id="bins", message="x")
    assert "config.yaml" in await home.refusal("job/remove", id="bins")
    assert "already a job" in await home.refusal("job/add", id="bins", schedule="1h", message="x")
    assert "did you mean 'bins'" in await home.refusal("job/run", id="bin")


@pytest.mark.parametrize("enabled", ["true", "false"])
async def test_running_by_hand_changes_neither_state_nor_slot(home, enabled):
    await home.start(BINS.replace("message", f"enabled: {enabled}, message"))
    before = home.state("bins")
    answer = await home.ask("job/run", id="bins")
    assert home.results(trigger="manual", status="ok")[0]["run_id"] == answer["run_id"]
    assert [answer[key] for key in ("state", "next_run", "enabled")] == [
        before[k] for k in ("state", "next_run", "enabled")
    ]


async def test_run_in_the_mode_due_skips_a_job_that_is_not(home):
    await home.start(BINS)
    answer = await home.ask("job/run", id="bins", mode="due")
    assert home.results(status="skipped")[0]["run_id"] == answer["run_id"]
    assert home.notifications() == []


async def test_resume_enables_a_job_file(home):
    home.write("jobs.d/tea.yaml", "{schedule: every 1h, message: Tea, enabled: false}")
    await home.start("")
    assert (await home.ask("job/resume", id="tea"))["state"] == "scheduled"


async def test_list_is_paged(home):
    await home.start("jobs: {a: &a {schedule: '@daily', message: x}, b: *a, c: *a}")
    page = await home.ask("job/list", offset=1, limit=1)
    assert ([job["id"] for job in page["jobs"]], page["total"]) == (["b"], 3)


async def test_a_transaction_changes_nothing_twice_for_ten_minutes(home):
    await home.start("")
    body = {"schedule": "in 1h", "message": "Tea", "transaction": 7}
    first = await home.respond("job/add", **body)
    await home.restart(down_for="9m")
    assert await home.respond("job/add", **body) == first
    assert len(files(home)) == 1
    await home.advance("2m")
    await home.ask("job/add", **body)
    assert len(files(home)) == 2


async def test_a_retry_finds_the_file_of_an_attempt_that_never_answered(home, monkeypatch):
    await home.start("")
    body = {"schedule": "in 1h", "message": "Tea", "transaction": "t"}
    with monkeypatch.context() as patch:
        patch.setattr(Transactions, "finish", lambda *_: 1 / 0)
        await home.refusal("job/add", **body)
    await home.restart(down_for="1m")
    assert (await home.ask("job/add", **body))["next_run"][11:16] == "13:00"
    assert len(files(home)) == 1


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"publish": {"topic": "lock/set"}}, 'allow: {publish: ["lock/set"]}'),
        ({"publish": {"topic": "heartbeat2mqtt/job/bins/set"}}, "only config.yaml"),
        ({"publish": {"topic": "homeassistant/x/config"}}, "only config.yaml"),
        ({"heartbeat": {}}, "only config.yaml can define a heartbeat"),
        ({"script": "/bin/ls"}, "inside scripts_dir"),
        ({"message": "x", "id": "../x"}, "a-z"),
        ({"message": "x", "id": "heartbeat"}, "reserved"),
        ({"message": "x", "deliver": "a/#"}, "not a target"),
    ],
)
async def test_a_request_is_not_trusted(home, keys, cause):
    await home.start("allow: {publish: ['heartbeat2mqtt/#', 'homeassistant/#', fan/set]}")
    assert cause in await home.refusal("job/add", schedule="every 1h", **keys)
    assert not list(home.folder.rglob("jobs.d/*"))


async def test_a_grant_that_is_taken_back_stops_the_job(home):
    await home.start("allow: {publish: fan/+}")
    await home.ask("job/add", id="fan", schedule="every 1h", publish={"topic": "fan/set"})
    await home.reload("")
    await home.advance("1h")
    assert "allow.publish" in home.results("fan", status="error")[0]["error"]


VALUES = st.recursive(
    st.sampled_from([None, True, 0, -1, 1.5, 10**30, "", " ", "bins", "1h", "every 1h", "@daily", "a/b", "{{", "\0"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["topic", "action", "a"]), inner),
    max_leaves=3,
)
BODIES = st.dictionaries(
    st.sampled_from([*JOB.json_schema["properties"], "until", "limit", "mode"]), VALUES, max_size=2
)


async def test_no_body_causes_an_internal_error(home):
    await home.start(BINS)
    bodies = []
    settings(max_examples=300)(given(BODIES)(lambda body: bodies.append(body)))()
    for body in bodies:
        for name in (name for name in home.core.operations.names if name.startswith("job/")):
            base = {"schedule": "every 1h", "message": "x"} if name == "job/add" else {"id": "bins"}
            response = await home.core.operations.respond(name, base | body)
            assert response.code != "internal", (name, body)
    assert home.core.current_config.mistakes == []


async def test_the_id_of_a_finished_one_shot_is_free_at_once(home):
    await home.start("")
    for _ in range(2):
        await home.ask("job/add", id="tea", schedule="1m", message="Tea", remind="10m")
        await home.advance("1m")
    assert [each["kind"] for each in home.notifications()] == ["message", "message"]


async def test_a_new_job_inherits_no_pause_from_a_deleted_file(home):
    path = home.write("jobs.d/tea.yaml", "{schedule: every 1h, message: Tea}")
    await home.start("")
    await home.ask("job/pause", id="tea")
    path.unlink()
    await home.reload()
    assert (await home.ask("job/add", id="tea", schedule="1m", message="Tea"))["state"] == "scheduled"


async def test_an_update_past_the_limits_of_a_file_leaves_the_file_alone(home):
    await home.start("allow: {publish: a}")
    await home.ask("job/add", id="a", schedule="every 1h", publish={"topic": "a"})
    assert "10,000 values" in await home.refusal("job/update", id="a", publish={"topic": "a", "payload": [1] * 11_000})
    await home.restart()
    assert home.state("a")["state"] == "scheduled"


async def test_an_environment_variable_can_be_a_message(home, monkeypatch):
    monkeypatch.setenv("GREETING", "Good morning")
    await home.start("jobs: {a: {schedule: every 1m, message: !env_var GREETING}}")
    await home.advance("1m")
    assert home.notifications()[0]["message"] == "Good morning"
    assert (await home.ask("job/get", id="a"))["definition"]["message"] == "[secret]"


async def test_repeat_counts_from_when_it_is_set(home):
    await home.start("")
    await home.ask("job/add", id="tea", schedule="every 1m", message="Tea")
    await home.advance("5m")
    await home.ask("job/update", id="tea", repeat=3)
    await home.advance("1h")
    assert len(home.results()) == 8


async def test_a_finished_one_shot_goes_when_keep_is_taken_away(home):
    await home.start("")
    await home.ask("job/add", id="tea", schedule="1m", message="Tea", keep=True)
    await home.advance("1m")
    await home.ask("job/update", id="tea", keep=None)
    await home.until(lambda: not files(home))


async def test_another_zone_cannot_move_a_one_shot_into_the_past(home):
    await home.start("")
    await home.ask("job/add", id="tea", schedule="2027-01-11 13:00", message="Tea")
    assert "in the past" in await home.refusal("job/update", id="tea", timezone="Asia/Tokyo")


async def test_the_answer_warns_of_what_cannot_work(home):
    await home.start("")
    assert "needs a model" in (await home.ask("job/add", schedule="1h", prompt="Hi"))["warnings"][0]


@pytest.mark.parametrize(
    ("keys", "title"),
    [
        ({"message": "Tea"}, "Reminder"),
        ({"message": "Tea", "name": "Kitchen"}, "Kitchen"),
        ({"message": "Tea", "id": "tea-20270111"}, "tea-20270111"),
        ({"message": "Tea", "id": "tea-1735200000"}, "tea-1735200000"),
        ({"script": "missing.sh"}, "Scheduled job"),
    ],
)
async def test_an_id_that_nobody_chose_is_no_title(home, keys, title):
    await home.start("")
    await home.ask("job/add", schedule="in 1m", **keys)
    await home.advance("1m")
    assert [each["title"] for each in home.notifications()] == [title]


async def test_the_title_of_a_reminder_without_a_name_is_in_the_language_of_the_home(home):
    await home.start("language: de")
    await home.ask("job/add", schedule="in 1m", message="Tee")
    await home.advance("1m")
    assert [each["title"] for each in home.notifications()] == ["Erinnerung"]
