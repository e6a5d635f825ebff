"""Apprise's own plug-ins, with their requests turned to a stand-in on loopback."""

import re
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import requests

from bridge.channels import services
from bridge.channels.transport import ChannelMessage, NotSent
from bridge.config.channels import Channel
from bridge.config.load import load_config
from bridge.store.notifications import Notification
from tests.support.receivers import delivery, mail_server, pass_time, say

DOCS = (Path(__file__).parents[3] / "docs/channels.md").read_text(encoding="utf-8")
MARKUP = "*a* <b>b</b> [c](d) @everyone <@1> <!channel> @room"
TELEGRAM = "tgram://123456789:AAE4-secretTokenOfTheBot/{to}"
# For each documented entry: Apprise's name of the service, and what its request must hold.
DOCUMENTED = {
    "telegram": ("Telegram", '"chat_id": 12345}'),
    "discord": ("Discord", "discord.com/api/webhooks/1234567890/WEBHOOK_TOKEN"),
    "slack": ("Slack", '"channel": "#general"'),
    "whatsapp": ("WhatsApp", '"to": "+15551234567"'),
    "signal": ("Signal API", '"recipients": ["+15551234567"]'),
    "matrix": ("Matrix", "/join/%23home%3Aexample.org"),
    "mattermost": ("Mattermost", '"channel": "town-square"'),
    "sms": ("Twilio", "To=%2B15551234567"),
    "dingtalk": ("DingTalk", "access_token=ACCESSTOKEN&timestamp="),
    "feishu": ("Feishu", "open.feishu.cn/open-apis/bot/v2/hook/HOOK-TOKEN"),
    "wecom": ("WeCom Bot", "webhook/send?key=BOT-KEY"),
    "wechat": ("WxPusher", '"uids": ["UID_abc123"]'),
}


@pytest.fixture
def addresses(receiver, monkeypatch):
    """Where the requests were meant to go."""
    meant, send = [], requests.Session.send

    def divert(session, request, **options):
        meant.append(request.url)
        request.url = receiver.url + urlsplit(request.url).path
        return send(session, request, **options | {"proxies": {}})

    monkeypatch.setattr(requests.Session, "send", divert)
    monkeypatch.setattr(services, "time", SimpleNamespace(sleep=lambda _: None))
    receiver.body = {"ok": True, "user_id": "@bot:example.org", "room_id": "!a:example.org"}
    receiver.body["m.homeserver"] = {"base_url": "https://matrix.example.org"}
    return meant


@pytest.fixture
def documented(tmp_path):
    channels = {}
    for block in re.findall(r"(?s)```yaml\n(channels:.*?)```", DOCS):
        (tmp_path / "secrets.yaml").write_text(
            "".join(f"{n}: '1:sesame'\n" for n in re.findall(r"!secret (\w+)", block))
        )
        (tmp_path / "config.yaml").write_text(block, encoding="utf-8")
        channels |= load_config(tmp_path / "config.yaml").channels
    return channels


def message(channel, folder, text="Hello", to=None, sent=0, priority="normal"):
    fields = {
        "id": "1",
        "channel": "c",
        "kind": "message",
        "title": "Title",
        "priority": priority,
        "tag": "",
        "time": "",
    }
    return ChannelMessage(channel, Notification(**fields, message=text, to=to), folder, sent)


def test_each_documented_url_parses(documented, tmp_path):
    names = {
        name: str(services.open_service(message(channel, tmp_path)).service_name)
        for name, channel in documented.items()
        if channel.url
    }
    assert names == {name: service for name, (service, _) in DOCUMENTED.items()} | {
        "email": "E-Mail",
        "default": "ntfy",
        "private": "ntfy",
    }
    assert documented["imessage"].bluebubbles


@pytest.mark.parametrize("name", DOCUMENTED)
def test_each_documented_entry_addresses_its_recipient(name, documented, receiver, addresses, tmp_path):
    receiver.body["code"] = 1000 if name == "wechat" else 0
    assert services.send(message(documented[name], tmp_path)) is None
    assert DOCUMENTED[name][1] in " ".join([*addresses, *(request.body.decode() for request in receiver.requests)])
    assert b"Hello" in receiver.requests[-1].body


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("telegram", "*a* &lt;b&gt;b&lt;/b&gt; [c](d) @everyone &lt;@1&gt; &lt;!channel&gt; @room"),
        ("slack", "*a* &lt;b&gt;b&lt;/b&gt; [c](d) @everyone &lt;@1&gt; &lt;!channel&gt; @room"),
        ("discord", r"\*a\* \<b>b\</b> \[c\](d) @|everyone \<@|1> \<!channel> @|room"),
        ("mattermost", r"\*a\* \<b>b\</b> \[c\](d) @|everyone \<@|1> \<!channel> @|room"),
        ("feishu", "*a* <|b>b<|/b> [c](d) @|everyone <|@|1> <!channel> @|room"),
        ("matrix", "*a* <b>b</b> [c](d) @|everyone <@|1> <!channel> @|room"),
        ("signal", MARKUP),
    ],
)
def test_markup_stays_text_and_no_title_is_added(name, expected, documented, receiver, addresses, tmp_path):
    services.send(message(documented[name], tmp_path, MARKUP))
    assert repr(expected.replace("|", "\u200b")) in repr(receiver.requests[-1].json)


def test_telegram_gets_blank_lines_and_indentation_as_written(documented, receiver, addresses, tmp_path):
    services.send(message(documented["telegram"], tmp_path, text := 'Today:\n\n  - it\'s "warm"'))
    assert receiver.taken("text") == [text]


@pytest.mark.parametrize(
    ("form", "expected"), [("html", "&lt;i&gt;*a*"), ("markdown", r"\*a\*")], ids=["html", "markdown"]
)
def test_a_url_that_asks_for_a_format_gets_the_text_escaped_for_it(form, expected, receiver, tmp_path):
    services.send(message(Channel(url=f"json://{receiver.address}?format={form}"), tmp_path, "<i>*a*"))
    assert receiver.taken()[0].endswith(expected)


@pytest.mark.parametrize(("name", "field", "limit"), [("telegram", "text", 4096), ("discord", "content", 2000)])
def test_long_text_arrives_whole_in_parts_that_fit(name, field, limit, documented, receiver, addresses, tmp_path):
    text, sent = " ".join(f"😀_{number}" for number in range(1500)), 0
    while sent is not None:
        sent = services.send(message(documented[name], tmp_path, text, sent=sent))
    assert all(len(part.encode("utf-16-le")) <= 2 * limit for part in receiver.taken(field))
    assert " ".join(receiver.taken(field)).replace("\\_", "_") == text


@pytest.mark.parametrize("to", ["1/2", "1?format=markdown", "1&to=2", "1,2", "1;2", "1 2", "1%2F2", "1\n2", "..", "*"])
def test_a_recipient_cannot_add_recipients_or_options(to, tmp_path):
    with pytest.raises(NotSent) as error:
        services.open_service(message(Channel(url=TELEGRAM), tmp_path, to=to))
    assert error.value.fault == "permanent"


@pytest.mark.parametrize("to", ["a@127.0.0.2", "a:b@127.0.0.2:1", "#x", "a=b"])
def test_a_recipient_cannot_change_the_server(to, tmp_path):
    service = services.open_service(
        message(Channel(url="json://me:pw@127.0.0.1:8/in/{to}?method=put"), tmp_path, to=to)
    )
    assert (service.user, service.host, service.port, service.method) == ("me", "127.0.0.1", 8, "PUT")


def test_a_bad_address_does_not_send_the_mail_to_someone_else(documented, tmp_path):
    with pytest.raises(NotSent, match="nobody"):
        services.open_service(message(documented["email"], tmp_path, to="nobody"))


async def test_a_token_that_the_service_repeats_reaches_no_log_topic_or_history(home, receiver, addresses, caplog):
    receiver.status, receiver.body = 401, {"description": "no bot 123456789:AAE4-secretTokenOfTheBot"}
    caplog.set_level("DEBUG", "bridge")
    await home.start(f"channels: {{telegram: {{url: '{TELEGRAM}'}}}}")
    job = await say(home, "It printed AAE4-secretTokenOfTheBot", "telegram:5")
    await pass_time(home, "30s")
    status, error = await delivery(home, job)
    assert (status, "no bot [secret]:[secret], error=401" in error) == ("failed", True)
    assert home.notifications(kind="failure")
    logged = [record.getMessage() for record in caplog.records if record.name.startswith("bridge")]
    assert "secretToken" not in str([home.posted, logged, await home.ask("job/history", id=job)])


@pytest.mark.parametrize(
    ("code", "status", "tries"), [("not_in_channel", "failed", 1), ("internal_error", "pending", 2)]
)
async def test_slacks_error_code_is_shown_and_decides_on_a_retry(home, receiver, addresses, code, status, tries):
    receiver.body = {"ok": False, "error": code}
    await home.start("channels: {slack: {url: 'slack://xoxb-1234-5678-BOTTOKEN/{to}', to: '#general'}}")
    job = await say(home, "Bins", "slack")
    await pass_time(home, "2s")
    shown, error = await delivery(home, job)
    assert (shown, sum(b"Bins" in request.body for request in receiver.requests)) == (status, tries)
    assert error.startswith(f"Slack answered {code}")


def test_a_services_own_address_works_as_a_url(tmp_path):
    channel = Channel(url="https://discord.com/api/webhooks/1234567890/WEBHOOK_TOKEN")
    assert services.open_service(message(channel, tmp_path)).service_name == "Discord"


@pytest.mark.parametrize(
    ("url", "sent"),
    [
        ("pover://USERKEY@APPTOKEN", ["priority=-1&", "priority=0&", "priority=1&"]),
        ("gotify://push.example.org/APPTOKEN", ['"priority": 3,', '"priority": 5,', '"priority": 8,']),
        ("gotify://push.example.org/APPTOKEN?priority=emergency", ['"priority": 10,'] * 3),
    ],
)
def test_the_priority_becomes_the_services_own_unless_the_url_has_one(url, sent, receiver, addresses, tmp_path):
    for priority, expected in zip(("low", "normal", "urgent"), sent, strict=True):
        services.send(message(Channel(url=url), tmp_path, priority=priority))
        assert expected in receiver.requests[-1].body.decode()


async def test_a_services_retry_after_is_followed(home, receiver):
    receiver.script.append(429)
    receiver.headers["Retry-After"] = "90"
    await home.start(f"channels: {{push: {{url: 'gotify://{receiver.address}/APPTOKEN'}}}}")
    job = await say(home, "Smoke", "push", priority="urgent")
    await pass_time(home, "89s")
    assert len(receiver.requests) == 1
    await pass_time(home, "1s")
    assert await delivery(home, job) == ("delivered", None)


def test_a_wrong_login_for_mail_is_a_refusal_and_is_not_hammered(tmp_path):
    with mail_server() as (port, _), pytest.raises(NotSent, match=r"refused the login \(535\)") as error:
        services.send(message(Channel(url=f"mailto://ann:wrong@127.0.0.1:{port}?from=ann@example.org"), tmp_path))
    assert (error.value.fault, error.value.retry_after) == ("refused", "300")
