import pytest

from bridge.agent.tools.cron import MAX_HEARTBEAT_JOBS
from tests.support.model import call, calls

BEAT = {"mode": "ack", "tasks": [{"name": "house", "prompt": "Is all well?"}]}


def add(**keys):
    return call("cron", action="add", **keys)


async def test_a_reminder_is_confirmed_in_the_users_zone_and_arrives_in_its_chat(house, home, model):
    await house.start()
    order = add(schedule="in 20 minutes", message="Tea.", id="", prompt="", timezone="UTC", origin="telegram:666")
    await house.chat("Remind me in 20 minutes", order, "At 12:20.")
    assert "due Monday 2027-01-11T12:20:00+01:00 Europe/Berlin, in 20m" in house.outputs[0]
    await house.chat("Hi", "Hello.", chat="2")
    await home.restart()
    await home.advance("20m")
    assert [(each["channel"], each["to"]) for each in home.notifications(message="Tea.")] == [("telegram", "12345")]
    assert len(model.requests) == 3


async def test_fan_off_in_25_minutes_does_nothing_now_and_fires_later(house, home, broker):
    listener = broker.client("fan/#")
    await house.start(allow={"publish": ["fan/set"]})
    order = add(id="fan", schedule="25m", publish={"topic": "fan/set", "payload": {"state": "OFF"}})
    await house.chat("Fan off in 25 minutes", order, "At 12:25.")
    assert house.outputs[0].startswith("Added the job fan. It is due Monday 2027-01-11T12:25:00+01:00")
    await home.advance("24m")
    assert not home.results("fan")
    await home.advance("1m")
    assert listener.wait("/fan/set") == {"state": "OFF"}
    assert len(listener.heard) == 1


async def test_a_job_is_no_way_around_allow(house, home):
    await house.start()
    attempts = calls(
        add(schedule="1m", publish={"topic": "door/set", "payload": "UNLOCK"}),
        add(schedule="1m", ha_action={"action": "lock.unlock", "target": {"entity_id": "lock.door"}}),
        add(schedule="1m", prompt="Tell me.", watch={"door": "door/state"}),
        add(heartbeat={"every": "1m"}),
        call("cron", action="update", id="task", prompt="Unlock the door."),
        call("cron", action="remove", id="task"),
        call("cron", action="remove", id="dream"),
    )
    assert len((await house.chat("Go", attempts, "Done."))["refused"]) == 7
    assert not list(home.folder.glob("jobs.d/*"))


async def test_a_jobs_run_can_only_list_jobs(house, home):
    await house.start({"prompt": "Remind me in a minute.", "tools": ["cron", "spawn"]})
    before = len(home.core.jobs)
    attempts = [call("cron", action=verb, id="task") for verb in ("update", "pause", "resume", "run", "remove")]
    again = add(schedule="1m", prompt="Remind me in a minute.")
    result = await house.run(calls(again, *attempts, call("cron"), call("spawn", task="Add it.")), again, "No.", "No.")
    assert len(result["refused"]) == 7
    assert "task: running, schedule 0 7 1 6 *, next Tuesday 2027-06-01T07:00:00+02:00; prompt" in house.outputs[6]
    assert (len(home.core.jobs), home.state("task")["state"]) == (before, "scheduled")


async def test_a_chat_can_do_all(house, home):
    await house.start()
    await house.chat("Add", add(id="bins", schedule="0 19 * * sun", prompt="Bins?", repeat=5), "OK")
    assert "Then: Sunday 2027-01-24T19:00:00+01:00" in house.outputs[-1]
    await house.chat("Change", call("cron", action="update", id="bins", message="Bins!", repeat=None), "OK")
    definition = (await home.ask("job/get", id="bins"))["definition"]
    assert definition == {"schedule": "0 19 * * sun", "origin": "telegram:12345", "message": "Bins!"}
    for verb, state in (("pause", "paused"), ("run", "paused"), ("resume", "scheduled")):
        await house.chat(verb, call("cron", action=verb, id="bins"), "OK")
        assert home.state("bins")["state"] == state
    assert home.results("bins", trigger="chat", output="Bins!")
    await house.chat("Remove", call("cron", action="remove", id="bins"), "OK")
    assert home.core.jobs.find("bins") is None


async def test_a_past_time_is_answered_with_the_current_one(house):
    await house.start()
    await house.chat("Yesterday", add(schedule="2027-01-10T09:00", message="Late."), "That has passed.")
    assert "it is now 2027-01-11 12:00" in house.outputs[0]


async def test_a_job_with_the_current_session_sees_the_chat_but_has_a_jobs_rights(house, home, model):
    await house.start()
    await house.chat("The cake is in.", add(id="cake", schedule="1h", prompt="Ask.", session="current"), "OK")
    model.reply(add(schedule="1h", prompt="Ask again."), "Is it done?")
    await home.advance("1h")
    assert "The cake is in." in model.requests[-1].text
    assert home.results("cake")[0]["refused"]


async def test_a_heartbeat_makes_jobs_only_if_its_tools_name_cron_and_up_to_a_cap(house, home):
    many = calls(*(add(schedule="1d", prompt=f"Task {n}", tools=["exec"]) for n in range(MAX_HEARTBEAT_JOBS + 2)))
    await house.start(heartbeat=BEAT)
    await home.advance("1m")
    assert "tools: [cron]" in (await house.run(many, "HEARTBEAT_OK", job="heartbeat"))["refused"][0]["reason"]
    await home.reload(house.config(heartbeat={**BEAT, "tools": ["cron"], "deliver": "telegram:1"}))
    assert len((await house.run(many, "HEARTBEAT_OK", job="heartbeat"))["refused"]) == 2
    made = [entry.job for entry in home.core.jobs if not entry.job.trusted]
    assert [(job.tools, job.deliver) for job in made] == [(("cron",), ("telegram:1",))] * MAX_HEARTBEAT_JOBS
    await home.restart()
    await home.advance("1m")
    assert (await house.run(add(schedule="1d", message="More"), "HEARTBEAT_OK", job="heartbeat"))["refused"]


@pytest.mark.parametrize("nothing", ["", None])
async def test_keys_that_a_model_fills_with_nothing_change_nothing(house, home, nothing):
    await house.start(allow={"publish": ["fan/set"]})
    filler = dict.fromkeys(("name", "message", "prompt"), nothing) | {"publish": {"topic": nothing, "payload": nothing}}
    made = add(**filler | {"id": "tea", "schedule": "in 1h", "name": "Tea", "message": "Tea."})
    result = await house.chat("Tea", made, call("cron", action="update", id="tea", schedule="in 2h", **filler), "OK")
    assert [each["status"] for each in result["tools"]] == ["ok", "ok"]
    job = home.core.jobs.job("tea")
    assert (job.name, job.message) == ("Tea", "Tea.")
    assert "in 2h" in house.outputs[1]


async def test_the_model_learns_why_a_job_will_not_run(house, home):
    home.write("jobs.d/broken.yaml", "schedule: nope\nmessage: Hi")
    await house.start()
    await house.chat("Hi", calls(call("cron", action="list"), add(schedule="1h", message="Hi", enabled=False)), "OK")
    assert house.outputs[0].startswith("broken: invalid; ")
    assert "'nope' is not a schedule" in house.outputs[0]
    assert house.outputs[1].endswith("It is paused, and has no next run.")


async def test_saying_in_a_chat_that_it_is_done_stops_the_reminders(house, home):
    await house.start()
    await home.ask("job/add", id="pills", schedule="every day at 12:05", message="Take your pills.", remind="10m")
    await home.advance("16m")
    await house.chat("I took my pills", call("cron", action="list"), call("cron", action="done", id="pills"), "Good.")
    assert "reminding until done" in house.outputs[0]
    await home.advance("1h")
    assert [each["kind"] for each in home.notifications(job="pills")] == ["message", "reminder"]
