"""The example adapter as a process, between a real broker and a stand-in for the Bot API."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.support.brokers import eventually
from tests.support.receivers import Receiver

ADAPTER = Path(__file__).parents[2] / "examples/telegram_adapter.py"
TOKEN = "123:secret"


class BotApi(Receiver):
    def __init__(self):
        super().__init__()
        self.updates, self.sent, self.failures = [], [], []
        self._news = threading.Condition()

    def write(self, **message):
        with self._news:
            self.updates.append({"update_id": len(self.updates) + 1, "message": message})
            self._news.notify_all()

    def answer(self, request):
        if request.path == f"/bot{TOKEN}/getUpdates":
            start = max(request.json["offset"] - 1, 0)
            with self._news:
                self._news.wait_for(lambda: self.updates[start:], timeout=1)
                return 200, {"ok": True, "result": self.updates[start:]}
        status = self.failures.pop(0) if self.failures else 200
        if request.path != f"/bot{TOKEN}/sendMessage" or len(request.json["text"].encode("utf-16-le")) > 8192:
            status = 400
        if status == 200:
            self.sent.append(request.json)
        return status, {"ok": status == 200, "result": {}}


@pytest.fixture
def telegram(broker, tmp_path):
    log = tmp_path / "adapter.log"
    with BotApi() as api, log.open("w") as output:
        env = {"TELEGRAM_TOKEN": TOKEN, "TELEGRAM_API": api.url, "MQTT_PORT": str(broker.port)}
        process = subprocess.Popen([sys.executable, ADAPTER], env=os.environ | env, stderr=output)
        try:
            eventually(lambda: "Listening" in log.read_text(), log.read_text)
            yield api
        finally:
            process.kill()
            process.wait()
    assert TOKEN not in log.read_text()


def test_a_chat_gets_its_reply_and_a_stranger_gets_none(telegram, installation, broker, model):
    listener = broker.client()
    installation.start(f"""
        models: {{main: {{base_url: '{model.url}', model: m}}}}
        channels: {{telegram: {{require_receipt: true, allow_from: ['-100:7']}}}}
    """)
    listener.wait("bridge/state", state="online")
    model.reply("It is <b>warm</b>.")
    telegram.write(chat={"id": 666}, text="Let me in")
    telegram.write(chat={"id": -100}, photo=[])
    telegram.write(chat={"id": -100}, text="How is it?", is_topic_message=True, message_thread_id=7)
    listener.wait("receipt/telegram", status="delivered")
    assert telegram.sent == [{"chat_id": "-100", "message_thread_id": "7", "text": "It is <b>warm</b>."}]
    assert ["Let me in" in request.text for request in model.requests] == [False]


def test_its_receipts_reach_the_history(telegram, installation, broker):
    listener = broker.client()
    installation.start("""
        channels: {telegram: {require_receipt: true, to: '5'}}
        jobs: {bins: {schedule: '@yearly', message: Bins, deliver: ['telegram:6', telegram]}}
    """)
    listener.wait("bridge/state", state="online")
    telegram.failures.append(403)
    listener.request("job/run", id="bins")
    listener.wait("receipt/telegram", 2)
    [run] = listener.request("job/history", id="bins")["data"]["runs"]
    assert [(each["to"], each["status"]) for each in run["deliveries"]] == [("6", "failed"), ("5", "delivered")]


def test_a_repeat_sends_only_what_has_not_arrived(telegram, broker):
    listener, text = broker.client(), "😀" * 3000 + "end"
    telegram.failures += [200, 502]
    listener.publish("notify/telegram", "not JSON")
    for _ in range(3):
        listener.publish("notify/telegram", {"id": "a", "to": "5", "message": text})
    listener.wait("receipt/telegram", 3)
    assert [each["status"] for each in listener.on("receipt/telegram")] == ["failed", "delivered", "delivered"]
    assert "".join(each["text"] for each in telegram.sent) == text
