import pytest

from bridge.agent.chat import MAX_REFUSALS_A_MINUTE, MAX_WAITING
from tests.support.model import HANG, call, error

TOPIC = "heartbeat2mqtt/chat/telegram"


def replies(home):
    return [(each["to"], each["message"]) for each in home.notifications(kind="reply", channel="telegram")]


@pytest.mark.parametrize(
    ("payload", "to"),
    [({"text": "Hi", "chat": -100123}, "-100123"), ({"text": "Hi", "chat": "@a:b.org"}, "@a:b.org"), ("Hi", None)],
)
async def test_the_reply_goes_to_the_chat_also_in_quiet_hours(house, home, model, payload, to):
    await house.start(notify={"quiet_hours": "11:00-13:00", "wrap": True})
    model.reply("<think>Greet.</think>Hello.")
    await home.publish(TOPIC, payload)
    assert replies(home) == [(to, "Hello.")]
    assert home.results("agent.chat", trigger="chat", status="ok")


async def test_each_chat_has_its_own_history_which_no_notification_enters(house, home, model):
    await house.start(jobs={"bins": {"schedule": "@yearly", "message": "Bins tonight.", "deliver": "last"}})
    await house.chat("I am Ada.", "Hello Ada.", chat="1")
    await house.run(job="bins")
    await house.chat("Who am I?", "No idea.", chat="2")
    assert "Ada" not in model.requests[-1].text
    await home.restart()
    await house.run(job="bins")
    await house.chat("Who am I?", "Ada.", chat="1")
    assert "Hello Ada." in model.requests[-1].text
    assert "Bins" not in model.requests[-1].text
    assert [each["to"] for each in home.notifications(job="bins", channel="telegram")] == ["1", "2"]
    await house.chat("/new", chat="1")
    await house.chat("Who am I?", "No idea.", chat="1")
    assert "Ada" not in model.requests[-1].text


async def test_a_stranger_gets_no_turn_no_reply_and_does_not_become_last(house, home, model):
    last = {"schedule": "@yearly", "message": "Away until Friday.", "deliver": "last"}
    await house.start(channels={"telegram": {"allow_from": [12345]}}, jobs={"away": last})
    await house.chat("Hi", "Hello.", chat=12345)
    for channel, chat in (("telegram", "666"), ("telegram", None), ("Telegram", "666")):
        assert "allow_from" in (await house.chat("Hi", channel=channel, chat=chat))["reason"]
    await house.run(job="away")
    assert len(model.requests) == 1
    assert [each["to"] for each in home.notifications()] == ["12345", "12345"]


async def test_chat_needs_commands_all(house, home, model):
    await house.start(mqtt={"url": home.broker.url, "commands": "control"})
    assert "commands: all" in (await house.chat("Hi"))["reason"]
    assert not model.requests
    assert not home.notifications()


@pytest.mark.parametrize(
    ("payload", "cause", "answered"),
    [
        ({"chat": "1", "message": "Hi"}, "no text", True),
        ({"chat": "1", "text": "x" * 20_001}, "longer than 20,000", True),
        ({"chat": "1", "text": "x" * 300_000}, "larger than 256 KiB", True),
        ({"chat": ["1"], "text": "Hi"}, "'chat' must be", False),
        ('{"chat": "1", "text": "He said "hi""}', "not valid", False),
    ],
)
async def test_a_bad_message_gets_a_result_and_a_known_sender_a_reply(house, home, model, payload, cause, answered):
    await house.start()
    await home.publish(TOPIC, payload)
    assert cause in home.results("agent.chat")[0]["reason"]
    assert [cause in text for _, text in replies(home)] == [True] * answered
    assert not model.requests


async def test_a_flood_of_bad_messages_is_not_a_flood_of_results(house, home):
    await house.start()
    for _ in range(MAX_REFUSALS_A_MINUTE + 5):
        await home.publish(TOPIC, {"chat": "1"})
    assert len(home.results()) == MAX_REFUSALS_A_MINUTE


async def test_a_failure_is_a_reply_and_the_next_message_works(house, home):
    await house.start()
    await house.chat("Hi", error(400, "Unknown model"))
    await house.chat("Is the tank full?", call("read_file", path="tank.md"), "It is full.")
    await house.chat("Hi", "Hello.")
    first, second, third = (text for _, text in replies(home))
    assert "Unknown model" in first
    assert second == "It is full.\n\n(Every tool call failed: read_file: tank.md does not exist.)"
    assert third == "Hello."


async def test_what_the_message_tool_sent_is_not_sent_again(house, home):
    await house.start()
    await house.chat("Hi", call("message", text="Hello."), "Hello.")
    await house.chat("Look it up", call("message", text="One moment."), "It is 42.")
    assert [text for _, text in replies(home)] == ["Hello.", "One moment.", "It is 42."]


async def send_while_the_model_hangs(home, model, *texts):
    home.hung = 1
    model.reply(HANG)
    for text in texts:
        await home.publish(TOPIC, {"text": text, "chat": "1"})
        await model.asked(1)


async def test_messages_of_one_chat_are_answered_in_order_up_to_a_limit(house, home, model):
    await house.start()
    model.always(lambda request: f"Got {request.messages[-1]['content'].split()[-1]}")
    await send_while_the_model_hangs(home, model, *map(str, range(MAX_WAITING + 2)))
    model.release()
    await home.until(lambda: len(replies(home)) == MAX_WAITING + 2)
    refusal, *answers = (text for _, text in replies(home))
    assert "still waiting" in refusal
    assert answers == [f"Got {number}" for number in range(MAX_WAITING + 1)]


async def test_stop_ends_the_turn_and_drops_what_waits(house, home, model):
    await house.start()
    await send_while_the_model_hangs(home, model, "One", "Two", "/stop")
    await home.until(lambda: home.results("agent.chat", status="cancelled"))
    await home.settle()
    assert not home.core.runner.active
    assert len(replies(home)) == len(model.requests) == 1
    assert replies(home)[0][1].endswith("waiting messages that were dropped: 1.")


async def test_messages_that_a_restart_cut_off_are_not_lost_in_silence(house, home, model):
    await house.start()
    await send_while_the_model_hangs(home, model, "One", "Two")
    await home.restart()
    assert [(to, "the bridge stopped" in text.lower()) for to, text in replies(home)] == [("1", True), ("1", True)]
    assert len(model.requests) == 1


async def test_a_beat_waits_for_a_chat_turn(house, home, model):
    await house.start(heartbeat={"mode": "ack", "tasks": [{"name": "house", "prompt": "Is all well?"}]})
    await home.advance("1m")
    await send_while_the_model_hangs(home, model, "Hi")
    home.hung = 2
    await home.ask("job/run", id="heartbeat")
    assert [active.job.id for active in home.core.runner.active if "tools" in active.run.details] == ["agent.chat"]
    model.reply("Hello.", "HEARTBEAT_OK")
    model.release()
    await home.until(lambda: home.results("heartbeat"))
    assert [each["job"] for each in home.results()] == ["agent.chat", "heartbeat"]
    assert replies(home) == [("1", "Hello.")]


async def test_an_unusable_reply_is_not_shown_to_the_model_again(house, model):
    await house.start()
    assert (await house.chat("One", "<tool_call>garbage</tool_call>"))["status"] == "error"
    await house.chat("Two", "Hello.")
    assert "garbage" not in model.requests[-1].text


@pytest.mark.parametrize(("key", "shown"), [("ollama", "ollama"), ("sesame99", "[secret]")])
async def test_a_key_is_blanked_but_a_placeholder_stays_a_word(house, model, key, shown):
    await house.start(models={"main": model.config(api_key=key)})
    assert (await house.chat("How?", f"Run {key} pull."))["output"] == f"Run {shown} pull."
    assert model.requests[0].key == key
