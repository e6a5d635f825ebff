from tests.support.model import call, calls

TASKS = [
    {"name": "Batteries", "watch": {"all": "b/+"}, "for_each": "all", "when": "value < 15"},
    {"name": "Leak", "watch": {"wet": "z/leak"}, "when": "wet == 1", "message": "Water in the cellar."},
    {"name": "Freezer", "watch": {"temp": "z/freezer"}, "when": "temp > -12"},
]


async def start(house, job=None):
    await house.start(job, heartbeat={"tasks": TASKS})
    await house.home.publish("z/leak", 1)


def alert(home):
    return home.features.checks.state_of("leak")["alerts"][0]


async def test_a_chat_has_what_is_wrong_within_bounds_and_does_not_keep_it(house, home, model):
    await start(house)
    for number in range(40):
        home.core.broker.send(f"b/{number}", "3")
    await home.publish("b/last", 3)
    home.core.problems.report("test", "The disk is full.")
    await house.chat("What is wrong in the house?", "Much.")
    data = model.requests[-1].messages[-1]["content"].partition("<data>")[2]
    assert "Leak [id leak] (since Mon 11 Jan 12:00): Water in the cellar." in data
    assert all(each in data for each in ("- and 27 more", "Unknown:\n- Freezer [id freezer]", "The disk is full."))
    await house.chat("Thanks", "Welcome.")
    assert str(model.requests[-1].messages).count("Water in the cellar.") == 1


async def test_a_chat_lists_acknowledges_and_snoozes(house, home):
    await start(house)
    await house.chat(
        "I know of the leak",
        call("checks", action="list"),
        call("checks", action="ack", id="leak", key="", until=""),
        call("checks", action="snooze", id="leak", until="tomorrow 9:00"),
        call("checks", action="ack", id="lek"),
        "Done.",
    )
    assert house.outputs[0].startswith("leak (Leak): alert, 1 open, 0 acknowledged; Water in the cellar.\n")
    assert "1 open, 1 acknowledged" in house.outputs[1]
    assert "snoozed until 2027-01-12T09:00:00+01:00" in house.outputs[2]
    assert "no check 'lek'" in house.outputs[3]
    assert alert(home)["snoozed_until"] == "2027-01-12T09:00:00+01:00"


async def test_a_chat_explains_and_the_history_says_who_acknowledged(house, home):
    await start(house)
    await house.chat(
        "Why?", call("checks", action="explain", id="leak"), call("checks", action="ack", id="leak"), "So."
    )
    assert '"when":"wet == 1"' in house.outputs[0]
    assert (await home.ask("alert/history"))["events"][0]["by"] == "the model, in the chat telegram:12345"


async def test_a_job_may_only_read_and_pays_for_nothing_that_it_did_not_ask_for(house, home, model):
    await start(house)
    tries = calls(*(call("checks", action=verb, id="leak", until="1h") for verb in ("list", "ack", "snooze")))
    assert len((await house.run(tries, "Fine."))["refused"]) == 2
    assert (alert(home)["acknowledged"], alert(home)["snoozed_until"]) == (False, None)
    assert "checks" not in [tool["function"]["name"] for tool in model.requests[0].body["tools"]]
    assert "cellar" not in str(model.requests[0].messages)
