"""The agent in the real process, through a real broker and the command line."""

import sys

from tests.support import mcp_server
from tests.support.brokers import eventually
from tests.support.model import HANG, call
from tests.support.pids import has_ended


def config(model, more=""):
    return f"models: {{main: {{base_url: '{model.url}', model: scripted}}}}\n{more}"


def test_remind_me_works_from_a_chat_and_ask_answers(installation, broker, model):
    client = broker.client()
    installation.start(config(model))
    client.wait("bridge/state", state="online")
    model.reply(call("cron", action="add", schedule="in 1s", message="Tea is ready."), "I will.")
    client.publish("chat/telegram", {"text": "Remind me of the tea", "chat": 12345})
    assert client.wait("notify/telegram", kind="reply", to="12345")["message"] == "I will."
    assert client.wait("notify/telegram", kind="message", to="12345")["message"] == "Tea is ready."
    model.reply(call("answer", warm=True))
    schema = {"type": "object", "properties": {"warm": {"type": "boolean"}}}
    assert client.request("agent/ask", prompt="Is tea warm?", schema=schema)["data"]["output"] == {"warm": True}


def test_the_chat_command_keeps_its_session_with_and_without_a_bridge(installation, broker, model):
    client = broker.client()
    installation.configure(config(model))
    model.reply(call("cron", action="add", schedule="in 1s", message="Tea is ready."), "I will.\x1b[2J")
    assert installation.run("chat", "Remind", "me").stdout == "I will.[2J\n"
    installation.start()
    assert client.wait("notify/default")["message"] == "Tea is ready."
    model.reply("One.", "Two.")
    assert installation.run("chat", input="First\n\nSecond\n").stdout == "One.\nTwo.\n"
    assert "Remind me" in model.requests[-1].text
    assert "scripted no reply" in installation.run("chat", "Third", status=1).stderr
    assert not client.on("notify/+", kind="reply")


def test_a_crash_during_a_turn_that_published_does_not_publish_again(installation, broker, model):
    client = broker.client()
    job = "allow: {publish: [fan/set]}\njobs: {fan: {schedule: '@yearly', prompt: Air the room.}}"
    installation.start(config(model, job))
    client.wait("bridge/state", state="online")
    model.reply(call("mqtt_publish", topic="fan/set", payload="TOGGLE"), HANG)
    client.request("job/run", id="fan")
    client.wait("/fan/set")
    installation.kill()
    installation.start()
    assert "is not repeated" in client.wait("job/fan/result", status="interrupted")["reason"]
    assert client.on("/fan/set") == ["TOGGLE"]


def test_a_busy_mcp_server_ends_with_the_bridge_and_the_chat_is_told(installation, broker, model):
    client = broker.client()
    server = f"mcp: {{pantry: {{command: '{sys.executable}', args: ['{mcp_server.__file__}'], tools: [hang]}}}}"
    installation.start(config(model, server))
    client.wait("bridge/state", state="online")
    model.reply(call("mcp_pantry_hang"))
    client.publish("chat/telegram", {"text": "Count it all", "chat": "1"})
    eventually((installation.folder / "hanging").exists)
    installation.kill()
    eventually(lambda: has_ended(int((installation.folder / "pids").read_text())))
    installation.start()
    assert "stopped" in client.wait("notify/telegram", kind="reply", to="1")["message"]
