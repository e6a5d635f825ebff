"""The silence rules on ordinary jobs, and the heartbeat beside chats, sessions and the budget."""

import json

import pytest

from tests.support.model import HANG, call, error

OK = call("report", checks=[{"check": "checklist", "status": "ok"}])


@pytest.fixture
def start(home, model):
    async def start(config):
        home.write("workspace/HEARTBEAT.md", "Check the door.")
        await home.start(f"models: {json.dumps({'main': model.config()})}\n{config}")

    return start


@pytest.mark.parametrize("token", ["HEARTBEAT_OK", "NO_REPLY"])
async def test_a_job_that_finds_nothing_tells_nothing_and_wakes_nothing(home, model, start, token):
    await start("heartbeat: {every: 7d}\njobs: {look: {schedule: every 15m, prompt: Look around.}}")
    model.always(token)
    await home.advance("5h")
    assert (len(home.results("look", status="ok")), len(home.results()), home.notifications()) == (20, 20, [])


async def test_a_reminder_never_meets_the_gate(home, model, start):
    await start("jobs: {bins: {schedule: every 1h, message: take the bins out}}")
    await home.advance("1h")
    assert ([each["message"] for each in home.notifications()], model.requests) == (["take the bins out"], [])


async def test_notify_gate_asks_the_model_and_tells_if_that_fails(home, model, start):
    home.write("scripts/disk.sh", "echo The disk is at 40%")
    await start("jobs: {disk: {schedule: every 1h, script: disk.sh, notify: gate}}")
    model.reply(call("evaluate_notification", should_notify=False, reason="Routine."), error(403))
    await home.advance("2h")
    assert [(each["rule"], each["notify"]) for each in home.decisions()] == [("gate", False), ("gate_failed", True)]


async def test_notify_never_also_stops_the_message_tool(home, model, start):
    await start("jobs: {look: {schedule: every 1h, prompt: Look around., notify: never}}")
    model.reply(call("message", text="Hello"), "Done.")
    await home.advance("1h")
    assert home.notifications() == []
    assert "never" in json.dumps([home.results(), home.decisions()])


async def test_a_beat_waits_for_a_chat_turn(home, model, start):
    await start("heartbeat: {every: 1m}")
    model.reply(HANG, "Hello.", OK)
    home.hung = 2
    await home.publish("heartbeat2mqtt/chat/web", "Hi")
    await model.asked()
    await home.advance("1m")
    assert (home.state("heartbeat")["state"], len(model.requests)) == ("running", 1)
    model.release()
    await home.until(lambda: home.decisions("heartbeat", rule="all_clear"))


async def test_an_event_for_a_session_goes_to_its_next_turn_only(home, model, start):
    jobs = {
        "note": {"schedule": "2027-01-11T12:10", "event": "A parcel came.", "session": "session:post"},
        "post": {"schedule": "every 1h", "prompt": "Any news?", "session": "session:post"},
    }
    await start(f"heartbeat: {{every: 45m}}\njobs: {json.dumps(jobs)}")
    model.reply(OK, "NO_REPLY")
    await home.advance("1h")
    assert ["A parcel came." in request.text for request in model.requests] == [False, True]


async def test_a_spent_budget_skips_beats_with_one_notice(home, model, start):
    await start("heartbeat:\nbudget: {tokens_per_day: 5000}")
    model.always(OK.using(5000, 10))
    await home.advance("3h")
    assert [each["status"] for each in home.results()] == ["ok", *["skipped"] * 5]
    assert (len(home.notifications()), home.features.checks.state_of("checklist")["status"]) == (1, "unknown")
