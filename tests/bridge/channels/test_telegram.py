"""The Telegram channel in the real bridge, against a stand-in for the Bot API."""

import re

import pytest

from bridge.channels.diagnose import diagnose
from bridge.config.load import load_config
from bridge.config.mistakes import ConfigError
from tests.support.answering import PICTURE, alert_of, answerable_home, problem_of
from tests.support.model import say as model_says
from tests.support.receivers import HANG, deliveries_settle, delivery, pass_time, say
from tests.support.telegram import ANN, BEN, GROUP, STRANGER, TOKEN, Refusal, labels, too_many_requests

BUTTONS = ["Acknowledge", "Close it", "Snooze 4h"]


@pytest.fixture
def start(home, telegram):
    telegram.now = lambda: home.clock.now().timestamp()

    async def start(more="", leak=None, **channel):
        await home.start(answerable_home(telegram.channel(**channel), more, **leak or {}))
        await home.until(lambda: telegram.is_polled)

    return start


@pytest.fixture
def handled(home, telegram):
    """Waits until the bridge has confirmed an update, and has sent all that came of it."""

    async def handled(update):
        await home.until(lambda: update in telegram.confirmed)
        await deliveries_settle(home)
        return update

    return handled


@pytest.fixture
def reply_to(telegram, handled):
    async def reply_to(text, **options):
        before = len(telegram.sent)
        await handled(telegram.write(text, **options))
        return "\n".join(telegram.texts()[before:])

    return reply_to


@pytest.fixture
def toast_for(home, telegram, handled):
    async def toast_for(card, label, **options):
        update = await handled(telegram.press(card, label, **options))
        await home.until(lambda: update in telegram.toasts)
        return telegram.toasts[update]

    return toast_for


async def raise_alert(home, telegram, topic="sink"):
    await home.publish(topic, "ON")
    await deliveries_settle(home)
    return telegram.sent[-1]


async def test_a_card_says_who_answered_and_loses_its_buttons(home, telegram, start, toast_for):
    await start()
    card = await raise_alert(home, telegram)
    assert (card["text"], labels(card), card["silent"]) == ("Water under the sink!", BUTTONS, False)
    assert await toast_for(card, "Acknowledge") == "Acknowledged by Ann."
    assert (await alert_of(home))["acknowledged"]
    assert telegram.texts() == ["Water under the sink!\n\nAcknowledged by Ann."]
    assert labels(telegram.sent[0]) == ["Close it"]
    await home.publish("sink", "OFF")
    await deliveries_settle(home)
    assert (telegram.texts()[0], labels(telegram.sent[0])) == ("Water under the sink!\n\nThis alert is over.", [])


async def test_reminders_follow_too_and_an_answer_that_is_taken_back_can_be_given_again(
    home, telegram, start, toast_for
):
    await start(leak={"remind": "10m"})
    await raise_alert(home, telegram)
    await pass_time(home, "10m")
    await toast_for(telegram.sent[0], "Acknowledge")
    assert [labels(each) for each in telegram.sent] == [["Close it"]] * 2
    await home.ask("check/unack", id="leak")
    await deliveries_settle(home)
    assert (telegram.texts()[0], labels(telegram.sent[0])) == ("Water under the sink!", BUTTONS)
    assert await toast_for(telegram.sent[0], "Acknowledge") == "Acknowledged by Ann."


async def test_an_old_button_says_that_its_alert_is_over_and_leaves_the_next_alone(home, telegram, start, toast_for):
    await start()
    old = await raise_alert(home, telegram)
    await home.publish("sink", "OFF")
    await pass_time(home, "1m")
    await raise_alert(home, telegram)
    for label in BUTTONS:
        assert await toast_for(old, label) == "This alert is over."
    assert not (await alert_of(home))["acknowledged"]
    assert (home.results("close-valve"), labels(telegram.sent[-1]), problem_of(home)) == ([], BUTTONS, None)


async def test_a_job_runs_once_for_its_button(home, telegram, start, toast_for):
    await start(to=str(GROUP))
    card = await raise_alert(home, telegram)
    assert await toast_for(card, "Close it") == '"Close it" was started.'
    assert await toast_for(card, "Close it", user=BEN) == "Ann has pressed that already."
    await home.until(lambda: home.results("close-valve"))
    assert len(home.results("close-valve")) == 1


async def test_an_update_whose_confirmation_was_lost_does_not_act_again(home, telegram, start, handled):
    await start()
    telegram.outage = Refusal(502, "Bad Gateway")
    update = telegram.write("/mute 2h")
    await home.until(lambda: home.notifications(kind="reply"))
    await home.ask("heartbeat/unmute")
    await home.stop()
    assert update not in telegram.confirmed
    telegram.outage = None
    await home.start()
    await handled(update)
    assert (len(home.notifications(kind="reply")), (await home.ask("check/list"))["muted"]) == (1, False)


async def test_a_press_that_waited_for_the_bridge_counts_though_it_is_too_old_for_a_word(
    home, telegram, start, handled
):
    await start()
    card = await raise_alert(home, telegram)
    await home.stop()
    update = telegram.press(card, "Acknowledge")
    await home.restart(down_for="2m")
    await handled(update)
    await home.until(lambda: telegram.count("answerCallbackQuery"))
    assert (telegram.toasts, problem_of(home)) == ({}, None)
    assert telegram.texts()[0].endswith("Acknowledged by Ann.")


async def test_nothing_is_confirmed_and_no_job_is_run_while_the_disk_takes_nothing(home, telegram, start, monkeypatch):
    await start()
    card = await raise_alert(home, telegram)
    with monkeypatch.context() as patch:
        patch.setattr(type(home.core.database), "is_durable", False)
        for label in ("Close it", "Acknowledge"):
            update = telegram.press(card, label)
            await until_time_brings(home, lambda update=update: update in telegram.toasts)
        polls = telegram.count("getUpdates")
        await until_time_brings(home, lambda: telegram.count("getUpdates") > polls + 1)
        assert (telegram.confirmed, home.results("close-valve")) == ([], [])
    await until_time_brings(home, lambda: update in telegram.confirmed)
    assert "cannot write to its disk" in telegram.toasts[update - 1]
    assert (await alert_of(home))["acknowledged"]


async def until_time_brings(home, condition):
    """Lets time pass only while the listener waits for it, so that a slow call does not use it up."""
    while not condition():
        await home.until(lambda: condition() or home.clock.sleeping)
        if not condition():
            await pass_time(home, "1s")


async def test_updates_are_heard_when_their_ids_start_anew(home, telegram, start, reply_to):
    telegram.longest_poll = 0.01
    await start()
    await reply_to("/status")
    await home.until(lambda: telegram.calls[-1][1].get("offset") == 0)
    telegram.next_update = 5
    assert await reply_to("/status")


@pytest.mark.parametrize(
    ("channel", "heard", "ignored"),
    [
        ({}, [{}], [{"user": STRANGER}, {"user": BEN, "chat": GROUP}]),
        ({"to": str(GROUP)}, [{"user": BEN, "chat": GROUP}, {"chat": GROUP, "thread": 7}], [{"user": BEN}]),
        ({"to": f"{GROUP}:7"}, [{"chat": GROUP, "thread": 7}], [{"chat": GROUP}, {"chat": GROUP, "thread": 8}]),
        ({"to": str(GROUP), "allow_from": [ANN]}, [{"chat": GROUP}, {}], [{"user": BEN, "chat": GROUP}]),
        ({"allow_from": []}, [], [{}]),
    ],
)
async def test_only_allow_from_is_heard(telegram, start, reply_to, caplog, channel, heard, ignored):
    await start(**channel)
    for sender in heard:
        assert await reply_to("/status", **sender)
        reply = telegram.sent[-1]
        place = (sender.get("chat") or sender.get("user", ANN), sender.get("thread"))
        assert (reply["chat"]["id"], reply.get("message_thread_id")) == place
    for sender in ignored * 2:
        assert not await reply_to("/mute", **sender)
    assert caplog.text.count("allow_from would grant it") == len(ignored)


async def test_a_press_by_somebody_else_does_nothing(home, telegram, start, toast_for):
    await start(to=str(GROUP), allow_from=[ANN])
    card = await raise_alert(home, telegram)
    for label in BUTTONS:
        assert f"{BEN}, is not in" in await toast_for(card, label, user=BEN)
    assert not (await alert_of(home))["acknowledged"]
    assert not home.results("close-valve")


async def test_a_button_that_was_never_sent_does_nothing(home, telegram, start, handled):
    await start()
    card = await raise_alert(home, telegram)
    [notification] = home.notifications(kind="alert")
    for data in ("", "ack", f"{notification['id']}:resolve", f"{notification['id']}:2", "0" * 20 + ":ack"):
        await handled(telegram.press_data(card, data))
    await handled(telegram.press_data({}, f"{notification['id']}:ack"))
    await handled(telegram.write("/ack", reply_to={"from": None}))
    assert not (await alert_of(home))["acknowledged"]


async def test_commands_need_no_model(home, telegram, start, reply_to):
    await start()
    assert await reply_to("/ack") == "Nothing here is waiting for that answer."
    leak = await raise_alert(home, telegram)
    await raise_alert(home, telegram, "door")
    assert "Water under the sink!" in await reply_to("/status@Home_Bot")
    assert not await reply_to("/ack@other_bot")
    assert (await reply_to("/ack")).startswith("Several are waiting.")
    assert re.match("Leak: Snoozed by Ann until .*13:30", await reply_to("/snooze 90 minutes", reply_to=leak))
    assert await reply_to("/ack") == "Door: Acknowledged by Ann."
    await home.ask("job/run", id="pills")
    await deliveries_settle(home)
    assert await reply_to("/done") == "Pills: Acknowledged by Ann."
    assert "Take your pills.\n\nAcknowledged by Ann." in telegram.texts()
    await pass_time(home, "31m")
    assert len(home.notifications(job="pills")) == 1
    assert "muted for 2" in await reply_to("/mute 2h")
    assert (await home.ask("check/list"))["muted_until"] == "2027-01-11T14:31:00+01:00"
    await reply_to("/unmute")
    assert not (await home.ask("check/list"))["muted"]


async def test_a_command_takes_an_id_or_all_and_a_wrong_one_changes_nothing(home, telegram, start, reply_to):
    await start()
    await raise_alert(home, telegram)
    await raise_alert(home, telegram, "door")
    for wrong in ("/start", "/", "/mute leak", "/mute 0s", "/mute 5", "/snooze leak 99999w", "/ack leak now", "/pause"):
        assert (await reply_to(wrong)).startswith("/status shows")
    assert "lek" in await reply_to("/ack lek")
    assert "3d-printer" in await reply_to("/snooze 3d-printer 1h")
    assert await reply_to("/ack " + "ж\0" * 2000)
    assert "nothing" in await reply_to("/done nothing")
    assert not (await home.ask("check/list"))["muted"]
    assert await reply_to("/done pills") == "Marked as done by Ann."
    assert (await reply_to("/ack all")).count("Acknowledged by Ann.") == 2
    assert (await reply_to("/snooze door 1h")).startswith("Snoozed for 1")


async def test_what_waited_through_a_long_stop_touches_nothing_that_its_sender_had_not_seen(
    home, telegram, start, handled
):
    await start()
    await raise_alert(home, telegram, "door")
    await home.stop()
    updates = [telegram.write(text) for text in ("/mute 1d", "Open the garage", "/ack all")]
    telegram.script["getMe"].append(Refusal(502, "Bad Gateway"))
    await home.restart(down_for="1h")
    await raise_alert(home, telegram)
    await until_time_brings(home, lambda: updates[-1] in telegram.confirmed)
    await handled(updates[-1])
    assert sum("too late" in text for text in telegram.texts()) == 2
    assert [bool((await alert_of(home, each))["acknowledged"]) for each in ("door", "leak")] == [True, False]


async def test_other_text_goes_to_the_agent_with_the_message_that_it_answers(home, telegram, start, reply_to, model):
    model.always(model_says("Turn it clockwise."))
    await start(f"models: {{main: {model.config()}}}", to=str(GROUP))
    card = await raise_alert(home, telegram)
    assert not await reply_to("Who is at home?", chat=GROUP)
    assert await reply_to("How do I shut it?", chat=GROUP, reply_to=card) == "Turn it clockwise."
    [request] = model.requests
    assert "How do I shut it?" in request.text
    assert "> Water under the sink!" in request.text
    assert await reply_to("@home_bot and then?", chat=GROUP) == "Turn it clockwise."
    assert (await reply_to("/new@home_bot", chat=GROUP)).startswith("Starting afresh")
    assert await reply_to("", chat=GROUP, reply_to=card) == "I can read only text."


async def test_text_stays_text_in_parts_that_fit_and_low_is_silent(home, telegram, start):
    await start()
    text = " ".join(f"😀<b>*{number}" for number in range(1500))
    await say(home, text, f"default:{GROUP}:7", priority="low", remind="1h")
    assert " ".join(telegram.texts()) == text
    assert {(each["message_thread_id"], each["silent"]) for each in telegram.sent} == {(7, True)}
    assert [labels(each) for each in telegram.sent if labels(each)] == [labels(telegram.sent[-1])] == [["Done"]]


@pytest.mark.parametrize(("status", "picture"), [(200, PICTURE), (HANG, PICTURE), (500, b""), (200, b"no picture")])
async def test_the_picture_follows_the_text_and_never_holds_it_up(home, telegram, start, receiver, status, picture):
    receiver.status, receiver.body = status, picture
    await start(f"homeassistant: {{url: '{receiver.url}', token: sesame99}}", leak={"image": "camera.sink"})
    card = await raise_alert(home, telegram)
    await home.until(lambda: any(each.path == "/api/camera_proxy/camera.sink" for each in receiver.requests))
    assert (card["text"], problem_of(home)) == ("Water under the sink!", None)
    receiver.released.set()
    if picture == PICTURE:
        [photo] = await home.until(lambda: telegram.photos)
        assert (photo["photo"], photo["reply_to"], photo["silent"]) == (PICTURE, card["message_id"], True)


async def test_retry_after_is_followed(home, telegram, start):
    await start()
    telegram.script["sendMessage"].append(too_many_requests(40))
    job = await say(home, "Smoke", "default", priority="urgent")
    await pass_time(home, "39s")
    assert telegram.count("sendMessage") == 1
    await pass_time(home, "1s")
    assert await delivery(home, job) == ("delivered", None)


async def test_a_revoked_token_is_a_problem_at_once_and_reaches_no_log(home, telegram, caplog):
    caplog.set_level("DEBUG")
    telegram.outage = Refusal(401, f"Unauthorized: {TOKEN}")
    await home.start(answerable_home(telegram.channel()))
    assert "token is wrong" in await home.until(lambda: problem_of(home))
    job = await say(home, "Bins", "default")
    assert "secretToken" not in str([caplog.text, home.posted, await delivery(home, job), problem_of(home)])
    telegram.outage = None
    await until_time_brings(home, lambda: telegram.is_polled)
    await pass_time(home, "10s")
    assert not problem_of(home)


async def test_a_second_reader_of_the_bot_is_one_problem_until_it_is_gone(home, telegram, start, reply_to):
    await start()
    for count in (1, 2, 3):
        telegram.end_poll()
        await home.until(lambda: home.clock.sleeping)
        assert ("another program" in (problem_of(home) or "")) == (count > 1)
        await until_time_brings(home, lambda: telegram.is_polled)
    telegram.longest_poll = 0.01
    await reply_to("/status")
    await home.until(lambda: not problem_of(home))
    assert len(home.problem_notices("channel", kind="failure")) == 1


@pytest.mark.parametrize(
    ("channel", "webhook", "status", "words"),
    [
        ({}, "", "ok", "@home_bot"),
        ({"to": "777"}, "", "error", "write to the bot from that chat first"),
        ({"telegram": "1:wrong"}, "", "error", "token is wrong"),
        ({}, "https://example.org/hook", "error", "a bot of its own"),
    ],
)
async def test_doctor_tries_the_bot_without_disturbing_its_reader(home, telegram, channel, webhook, status, words):
    telegram.webhook = webhook
    home.configure(answerable_home(telegram.channel(**channel)))
    [finding] = await diagnose(load_config(home.config_path), send_test=False)
    assert (finding.status, words in finding.message) == (status, True)
    assert not telegram.count("getUpdates") + telegram.count("sendMessage")


@pytest.mark.parametrize(
    ("channels", "words"),
    [
        ("{a: {telegram: 'bot 123/x'}}", "as @BotFather gave it"),
        ("{a: {api: 'http://127.0.0.1:1'}}", "needs 'telegram' beside it"),
        (f"{{a: {{telegram: '{TOKEN}'}}, b: {{telegram: '{TOKEN}'}}}}", "deliver to a:CHAT"),
    ],
)
def test_a_mistake_in_the_channel_is_named(home, channels, words):
    home.configure(f"channels: {channels}")
    with pytest.raises(ConfigError, match=words) as error:
        load_config(home.config_path)
    assert "secretToken" not in str(error.value)
