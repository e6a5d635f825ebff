"""The ntfy channel in the real bridge, against the real ntfy server."""

import asyncio
import json
import urllib.request
from datetime import UTC, datetime

import pytest
import requests

from bridge.channels import services
from bridge.channels.diagnose import diagnose
from bridge.channels.ntfy_address import read_address
from bridge.channels.transport import ChannelMessage
from bridge.config.channels import Channel
from bridge.config.load import load_config
from bridge.store.notifications import Notification
from tests.support.answering import PICTURE, alert_of, answerable_home, problem_of
from tests.support.ntfy import PASSWORD, PRIVATE, TOKEN
from tests.support.receivers import deliveries_settle, delivery, pass_time, say


@pytest.fixture
def start(home, ntfy):
    home.clock.jump(datetime.now(UTC) - home.clock.now())  # the server stamps each press with the real time

    async def start(login="", more="", leak=None, **server):
        ntfy.start(**server)
        await home.start(answerable_home(f"{{url: 'ntfy://{login}{ntfy.address}/home'}}", more, **leak or {}))

    return start


async def raise_alert(home, ntfy):
    before = len(ntfy.messages())
    await home.publish("sink", "ON")
    return await message_after(home, ntfy, before)


async def message_after(home, ntfy, count):
    await deliveries_settle(home)
    return (await home.until(lambda: ntfy.messages()[count:]))[0]


async def press(home, ntfy, card, label):
    """Returns the message that it brings."""
    before = len(ntfy.messages())
    ntfy.press(card, label)
    return await message_after(home, ntfy, before)


def labels(message):
    return [action["label"] for action in message.get("actions", [])]


async def test_on_a_public_topic_an_alert_is_acknowledged_but_no_job_is_offered(home, ntfy, start):
    await start(f"{TOKEN}@")
    card = await raise_alert(home, ntfy)
    assert (card["priority"], labels(card)) == (5, ["Acknowledge", "Snooze 4h"])
    update = await press(home, ntfy, card, "Acknowledge")
    assert (await alert_of(home))["acknowledged"]
    assert update["message"] == "Water under the sink!\n\nAcknowledged by ntfy."
    assert (update["sequence_id"], update["priority"], labels(update)) == (card["sequence_id"], 2, [])
    await home.publish("sink", "OFF")
    assert "priority" not in await message_after(home, ntfy, 2)
    assert len(ntfy.messages()) == 3


async def test_a_reminder_shows_that_it_is_done(home, ntfy, start):
    await start()
    await home.ask("job/run", id="pills")
    card = await message_after(home, ntfy, 0)
    await home.ask("job/done", id="pills", by="Kim")
    update = await message_after(home, ntfy, 1)
    assert (update["message"], labels(update)) == ("Take your pills.\n\nAcknowledged by Kim.", [])
    assert update["sequence_id"] == card["sequence_id"]


@pytest.mark.parametrize("login", [f"{TOKEN}@", f"ann:{PASSWORD}@"])
async def test_on_a_private_topic_a_job_runs_once_and_no_login_is_shown(home, ntfy, start, login):
    await start(login, **PRIVATE)
    card = await raise_alert(home, ntfy)
    assert labels(card) == ["Acknowledge", "Close it", "Snooze 4h"]
    assert {key for action in card["actions"] for key in action} == {"id", "action", "label", "clear", "url", "body"}
    assert not any(secret in json.dumps(card) for secret in (TOKEN, PASSWORD, "ann:"))
    assert (await press(home, ntfy, card, "Close it"))["message"] == '"Close it" was started.'
    assert "pressed that already" in (await press(home, ntfy, card, "Close it"))["message"]
    await home.restart()
    ntfy.press(card, "Close it")
    assert (await press(home, ntfy, card, "Acknowledge"))["message"].endswith("Acknowledged by ntfy.")
    assert len(home.results("close-valve")) == 1


async def test_a_server_that_takes_no_answers_gets_the_text_without_buttons(home, ntfy, start, caplog):
    await start(f"{TOKEN}@", default="deny-all")
    card = await raise_alert(home, ntfy)
    await home.ask("check/ack", id="leak")
    await pass_time(home, "5m")
    assert (ntfy.messages(), labels(card), problem_of(home)) == ([card], [], None)
    [finding] = await diagnose(load_config(home.config_path), send_test=False)
    assert "let everyone write" in finding.message
    assert caplog.text.count("let everyone write") == 1


async def test_an_empty_allow_from_leaves_the_buttons_out(home, ntfy):
    await home.start(answerable_home(f"{{url: 'ntfy://{ntfy.start().address}/home', allow_from: []}}"))
    assert labels(await raise_alert(home, ntfy)) == []


@pytest.mark.parametrize(("down_for", "runs"), [("1m", 1), ("1h", 0)])
async def test_a_press_waits_for_the_bridge_but_a_late_one_runs_no_job(home, ntfy, start, down_for, runs):
    await start(f"{TOKEN}@", **PRIVATE)
    card = await raise_alert(home, ntfy)
    await home.stop()
    ntfy.press(card, "Close it")
    ntfy.press(card, "Acknowledge")
    await home.restart(down_for=down_for)
    await home.until(lambda: any("Acknowledged by" in each["message"] for each in ntfy.messages()))
    await home.until(lambda: len(home.results("close-valve")) == runs)
    assert any("too late" in each["message"] for each in home.notifications(kind="reply")) == (not runs)


async def test_an_answer_is_good_only_for_its_own_button_and_its_own_alert(home, ntfy, start):
    await start()
    old = await raise_alert(home, ntfy)
    await home.publish("sink", "OFF")
    await pass_time(home, "1m")
    new = await raise_alert(home, ntfy)
    action = old["actions"][0]
    signature = action["body"].rpartition(".")[2]
    for body in (f"{new['sequence_id']}.ack.{signature}", f"{new['sequence_id']}.1", "ack", "ж..", "x" * 5000):
        ntfy.press({"actions": [action | {"body": body}]}, "Acknowledge")
    assert (await press(home, ntfy, old, "Acknowledge"))["message"] == "This alert is over."
    assert not (await alert_of(home))["acknowledged"]
    ntfy.press(old, "Acknowledge")
    assert "Snoozed by" in (await press(home, ntfy, new, "Snooze 4h"))["message"]


async def test_a_server_that_stays_away_is_a_problem_and_is_heard_again(home, ntfy, start):
    await start()
    card = await raise_alert(home, ntfy)
    listener = home.features.channels.transports.get("default")
    ntfy.stop()
    while not problem_of(home):
        await home.until(lambda: home.clock.sleeping)
        await pass_time(home, "30s")
    ntfy.start()
    ntfy.press(card, "Acknowledge")
    while problem_of(home):
        await home.until(lambda: home.clock.sleeping or not listener.failed_tries)
        await pass_time(home, "30s")
    await home.until(lambda: any("Acknowledged by" in each["message"] for each in ntfy.messages()))


async def test_the_picture_follows_as_a_quiet_attachment(home, ntfy, start, receiver):
    receiver.body = PICTURE
    await start(more=f"homeassistant: {{url: '{receiver.url}', token: sesame99}}", leak={"image": "camera.sink"})
    assert (await raise_alert(home, ntfy))["message"] == "Water under the sink!"
    picture = await message_after(home, ntfy, 1)
    with urllib.request.urlopen(picture["attachment"]["url"]) as response:
        assert (response.read(), picture["priority"], picture["title"]) == (PICTURE, 2, "Leak")


@pytest.mark.parametrize("options", ["", "?cto=5"], ids=["built in", "by Apprise"])
async def test_long_text_in_any_script_arrives_as_text(home, ntfy, options):
    await home.start(f"channels: {{default: {{url: 'ntfy://{ntfy.start().address}/home{options}'}}}}")
    await say(home, text := "ж" * 1800 + "😀" * 1500, "default")
    assert "".join(each["message"] for each in ntfy.messages()) == text


@pytest.mark.parametrize(
    ("login", "server", "words"),
    [("ann:wrong@", {}, "401 Unauthorized"), ("", {"visitor_message_daily_limit": 1}, "daily message quota")],
)
async def test_a_wrong_login_and_the_end_of_the_days_messages_are_problems(home, start, login, server, words):
    await start(login, **server)
    await say(home, "One", "default")
    await say(home, "Two", "default")
    assert words in problem_of(home)


async def test_a_login_that_the_server_loses_once_is_no_refusal(home, receiver):
    receiver.script.append(403)
    await home.start(f"channels: {{default: {{url: 'ntfy://{TOKEN}@{receiver.address}/home'}}}}")
    assert await delivery(home, await say(home, "Bins", "default")) == ("delivered", None)
    assert not home.problem_notices("channel")


async def test_a_recipient_is_one_topic(home, ntfy):
    await home.start(f"channels: {{push: {{url: 'ntfy://{ntfy.start().address}/home-{{to}}'}}}}")
    assert (await delivery(home, await say(home, "Bins", "push:a,b")))[0] == "failed"
    await say(home, "Bins", "push:ann")
    assert len(ntfy.messages("home-ann")) == 1


@pytest.mark.parametrize(
    "url",
    [
        "ntfy://mine",
        "ntfys://mine?priority=high",
        "https://ntfy.sh/mine",
        "ntfys://ntfy.sh/mine/",
        "ntfy://nas:8080/mine?mode=private&tags=house,warning&click=https://example.org/a",
        "NTFYS://ann:p%40ss%3Aword@push.example.org/mine?verify=no",
        "ntfys://tk_abc@push.example.org:8443/mine?avatar_url=https://example.org/a.png",
        "ntfys://push.example.org/mine?token=abc&image=no&avatar_url=https://example.org/a.png",
        "ntfys://abc@push.example.org/mine?auth=token",
        "ntfys://:tk_abc@push.example.org/mine",
        "ntfy://[::1]:8080/mine",
    ],
)
async def test_a_url_means_what_it_does_to_apprise(url, monkeypatch, tmp_path):
    asked = []

    def note(session, request, **options):
        asked.append((request, options))
        raise requests.ConnectionError

    monkeypatch.setattr(requests.Session, "send", note)
    fields = dict.fromkeys(("id", "title", "message", "channel", "tag", "time"), "x")
    message = ChannelMessage(
        Channel(url=url), Notification(**fields, kind="message", to=None, priority="normal"), tmp_path
    )
    with pytest.raises(Exception, match="Connection error"):
        await asyncio.to_thread(services.send, message)
    [(request, options)], address = asked, read_address(url)
    assert (request.url, json.loads(request.body)["topic"]) == (f"{address.server}/", address.topic)
    assert bool(options["verify"]) == address.verify
    ours = {f"X-{name.title()}": value for name, value in (address.options | {"priority": address.priority}).items()}
    theirs = {name: value for name, value in request.headers.items() if name.startswith(("X-", "Authorization"))}
    assert theirs == {name: value for name, value in (ours | address.login).items() if value}


@pytest.mark.parametrize("url", ["ntfy://nas/a/b", "ntfy://nas/a?delay=1h", "ntfy://nas/a?mode=cloud", "json://nas/a"])
def test_any_other_url_is_left_to_apprise(url):
    assert read_address(url) is None
