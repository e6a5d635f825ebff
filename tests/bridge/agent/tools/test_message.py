from bridge.agent.tools.message import MAX_MESSAGES
from tests.support.model import call, calls


async def test_what_the_tool_sent_is_not_followed_by_the_reply(house, home):
    await house.start()
    await house.run(call("message", text="<think>Hm.</think>The garage is open."), "I told the user.")
    assert [each["message"] for each in home.notifications()] == ["The garage is open."]
    assert home.decisions("task", rule="already_sent", notify=True)


async def test_a_job_that_never_notifies_sends_nothing_and_records_why(house, home, model):
    await house.start({"notify": "never", "failure_after": 1})
    result = await house.run(call("message", text="Hello."), "Sent.")
    assert "message" not in model.requests[0].tools
    assert "notify: never" in result["refused"][0]["reason"]
    assert result["status"] == "ok"
    assert not home.notifications()


async def test_the_model_picks_among_the_owners_channels_and_never_a_recipient(house, home):
    await house.start({"deliver": "telegram:1"}, channels={"panel": {}})
    targets = ("panel", "telegram", "telegram:666", "panel:666", "other")
    result = await house.run(calls(*(call("message", text="Hi", channel=each) for each in targets)), "Sent.")
    assert [(each["channel"], each["to"]) for each in home.notifications()] == [("panel", None), ("telegram", "1")]
    assert len(result["refused"]) == 3


async def test_messages_are_capped_and_wait_for_the_quiet_hours(house, home):
    await house.start(notify={"quiet_hours": "11:00-13:00"})
    await house.run(calls(*(call("message", text=f"Number {number}") for number in range(9))), "Sent.")
    assert not home.notifications()
    await home.advance("1h")
    assert len(home.notifications()) == MAX_MESSAGES
